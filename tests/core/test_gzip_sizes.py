"""Whichever encoder is chosen for a chunk, gzip stores about what zlib would at that level."""

import zlib

import numpy as np
import pytest
from support.strategies import FEATURES, threads

COUNT = 50_000


def waves(rng):
    y, x, _ = np.indices((256, 224, 3))
    return (120 + 100 * np.sin(y / 30) * np.cos(x / 40) + rng.integers(0, 4, y.shape)).astype("u1")


KINDS = {
    "image": waves,
    "rounded field": lambda rng: rng.normal(280, 0.4, COUNT).round(2).astype("f4"),
    "counts": lambda rng: rng.poisson(3, 2 * COUNT).astype("u2"),
    "sparse counts": lambda rng: rng.poisson(0.05, COUNT).astype("i4"),
    "labels": lambda rng: rng.integers(10, size=COUNT),
    "mask": lambda rng: rng.random(5 * COUNT) < 0.1,
    "rising integers": lambda rng: np.arange(COUNT, dtype="i4"),
    "times": lambda rng: np.cumsum(rng.exponential(1, COUNT)),
    "repeated rows": lambda rng: np.tile(rng.normal(size=2500), 20),
    "few values": lambda rng: rng.choice(rng.normal(size=2000), COUNT),
}


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_within_five_percent_of_zlib(file, kind, shuffle):
    values = KINDS[kind](np.random.default_rng(0)).reshape(-1)
    planes = values.view("u1").reshape(-1, values.itemsize).T
    raw = (planes if shuffle else values).tobytes()
    for level in (1, 4, 6, 9 if FEATURES["zlib"] else 8):
        options = {"compression": "gzip", "compression_opts": level, "shuffle": shuffle}
        dataset = file.create_dataset(str(level), data=values, chunks=values.shape, **options)
        stored = dataset.id.read_direct_chunk((0,))[1]
        assert zlib.decompress(stored) == raw
        assert len(stored) <= 1.05 * len(zlib.compress(raw, level)), level


def test_the_bytes_depend_on_neither_thread_nor_order(file):
    images = np.array([waves(np.random.default_rng(seed)) for seed in range(12)])
    options = {"chunks": (1, *images.shape[1:]), "compression": "gzip"}
    with threads(1):
        one = file.create_dataset("one", data=images, **options)
        file.flush()
    with threads(4):
        many = file.create_dataset("many", data=images[::-1], **options)
        file.flush()
    for at in range(12):
        expected = one.id.read_direct_chunk((at, 0, 0, 0))
        assert many.id.read_direct_chunk((11 - at, 0, 0, 0)) == expected
