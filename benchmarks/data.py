"""Seeded data. `scale` multiplies the length of the first axis, and nothing else."""

from functools import lru_cache
from typing import Any

import numpy as np

from workloads import Array

IMAGE = (224, 224, 3)
FIELD_CHUNKS = (32, 64, 64)  # 512 KiB
GZIP_FIELD: dict[str, Any] = {"chunks": FIELD_CHUNKS, "compression": "gzip", "shuffle": True}


def scaled(count: int, scale: float, at_least: int = 1) -> int:
    return max(at_least, round(count * scale))


@lru_cache(maxsize=1)
def field(scale: float) -> Array:
    """256×256×256 float32, 67 MB: waves of amplitude 20 around 280, and noise of 0.05."""
    shape = (scaled(256, scale, FIELD_CHUNKS[0]), 256, 256)
    z, y, x = (axis.astype(np.float32) for axis in np.indices(shape, sparse=True))
    noise = np.random.default_rng(0).standard_normal(shape, np.float32)
    values: Array = 280 + 20 * np.sin(x / 31 + z / 47) * np.cos(y / 23) + 0.05 * noise
    return values


def images(count: int) -> Array:
    """224×224×3 uint8: coloured waves with noise of a few levels, which gzip shrinks by a tenth."""
    rng = np.random.default_rng(1)
    y, x, _ = (axis.astype(np.float32) for axis in np.indices(IMAGE, sparse=True))
    stack = np.empty((count, *IMAGE), np.uint8)
    for image in stack:
        down, across, phase = rng.uniform(0.01, 0.05, (3, 3)).astype(np.float32)
        image[...] = 120 + 100 * np.sin(down * y + 100 * phase) * np.cos(across * x)
        image += rng.integers(0, 4, IMAGE, np.uint8)
    return stack


@lru_cache(maxsize=1)
def table(scale: float) -> Array:
    """1,000,000×32 float32, 128 MB, uniformly random."""
    return np.random.default_rng(2).random((scaled(1_000_000, scale, 1024), 32), np.float32)


def arrays_to_save(scale: float) -> dict[str, Array]:
    """102 MB: the field, 128 images with labels, and 16 MB of weights that hardly compress."""
    rng = np.random.default_rng(9)
    count = scaled(128, scale)
    return {
        "field": field(scale),
        "images": images(count),
        "labels": rng.integers(1000, size=count),
        "weights": rng.standard_normal((scaled(2000, scale), 2000), np.float32),
    }


def sorted_sample(length: int, count: int) -> Array:
    """Distinct random indices, in the increasing order that h5py needs."""
    return np.sort(np.random.default_rng(3).choice(length, count, replace=False))


def strings(count: int) -> Array:
    """Paths of 15 to 40 characters, a quarter of them not ASCII."""
    rng = np.random.default_rng(4)
    words = rng.choice(["cat", "golden_retriever", "bicycle", "crème_brûlée"], count)
    return np.array([f"train/{word}/{n}.jpg" for n, word in enumerate(words)], object)


def records(count: int) -> Array:
    """Records of 32 bytes, with four fields."""
    dtype = np.dtype([("time", "i8"), ("value", "f4"), ("flags", "u4"), ("name", "S16")])
    array = np.zeros(count, dtype)
    array["time"] = np.arange(count)
    array["value"] = np.random.default_rng(5).random(count)
    array["name"] = b"sensor"
    return array
