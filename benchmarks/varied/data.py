"""Seeded data that suits the engine less: rounded, narrow, or cut unevenly by its chunks."""

from functools import lru_cache

import numpy as np

from data import IMAGE, scaled
from workloads import Array

PHOTO = (128, 128, 3)
FIELD_CHUNKS = (24, 64, 64)  # which divide no axis


@lru_cache(maxsize=1)
def rounded_field(scale: float) -> Array:
    """365×180×180 float32, 47 MB: a year of temperatures with noise of 0.3, to two decimals."""
    shape = (scaled(365, scale, FIELD_CHUNKS[0]), 180, 180)
    day, y, x = np.indices(shape, sparse=True)
    climate = 255 + 45 * np.sin(y / 57.3) + 10 * np.cos(day / 58.1) * np.cos(y / 57.3)
    fronts = 5 * np.sin(x / 13 + day / 3) * np.cos(y / 9)
    noise = np.random.default_rng(40).normal(0, 0.3, shape)
    values: Array = (climate + fronts + noise).round(2).astype(np.float32)
    return values


def photos(count: int) -> Array:
    """128×128×3 uint8 with the statistics of photographs.

    They have detail at every scale, colours that vary less than brightness, and clipped highlights.
    """
    rng = np.random.default_rng(41)
    height, width, _ = PHOTO
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width))
    falloff = (frequency + 1 / width) ** -1.6
    stack = np.empty((count, *PHOTO), np.uint8)
    for photo in stack:
        planes = np.fft.irfft2(falloff * np.exp(2j * np.pi * rng.random((4, *falloff.shape))))
        planes /= planes.std()
        levels = rng.uniform(80, 170) + 55 * planes[0] + 12 * planes[1:]
        photo[...] = np.moveaxis(levels.clip(0, 255), 0, -1)
    return stack


def gradients(count: int) -> Array:
    """224×224×3 uint8: colour gradients with noise of a few levels, which gzip cuts by a third."""
    rng = np.random.default_rng(45)
    y, x, _ = np.indices(IMAGE, sparse=True)
    down, across = rng.uniform(0, 0.5, (2, count, 1, 1, 3))
    smooth: Array = (down * y + across * x).astype(np.uint8)
    smooth += rng.integers(0, 4, smooth.shape, np.uint8)
    return smooth


def portrait() -> Array:
    """600×512×3 uint8: a real photograph, from matplotlib's sample data."""
    from matplotlib.cbook import get_sample_data
    from matplotlib.image import imread

    return imread(str(get_sample_data("grace_hopper.jpg", asfileobj=False)))


@lru_cache(maxsize=1)
def table(scale: float) -> Array:
    """1,500,000×10 float64, 120 MB, normally distributed."""
    return np.random.default_rng(42).standard_normal((scaled(1_500_000, scale, 5000), 10))


def sentences(count: int) -> Array:
    """Strings of 1 to some hundred characters, 85 on average."""
    rng = np.random.default_rng(43)
    letters = list("etaoinshrdlcumwfgypbvké")
    vocabulary = np.array(["".join(rng.choice(letters, n)) for n in rng.integers(1, 11, 5000)])
    ends = np.cumsum(1 + rng.poisson(rng.gamma(3, 4, count)))
    words = vocabulary.astype(object)[rng.integers(len(vocabulary), size=ends[-1])]
    return np.array([" ".join(part) for part in np.split(words, ends[:-1])], object)
