"""Seeded data of the jobs from the field."""

from functools import lru_cache

import numpy as np

from workloads import Array

FRAME = (1024, 1024)
GENES = 20_000


@lru_cache(maxsize=1)
def _exposures() -> Array:
    rng = np.random.default_rng(20)
    y, x = np.indices(FRAME, sparse=True)
    radius = np.hypot(y - 500, x - 530)
    background = 1 + 30 * np.exp(-radius / 150) + 6 * np.exp(-(((radius - 330) / 25) ** 2))
    stack = rng.poisson(background, (16, *FRAME)).astype(np.uint16)
    for frame in stack:
        for top, left in rng.integers(FRAME[0] - 3, size=(300, 2)):
            spot = rng.poisson(min(rng.lognormal(5, 1.5), 30_000), (3, 3))
            frame[top : top + 3, left : left + 3] = spot
    return stack


def frames(count: int) -> Array:
    """1024×1024 uint16: photon counts of 1 to 30 with a ring, and 300 bright spots.

    Sixteen exposures repeat. No chunk holds two frames, so no codec gains by that.
    """
    return _exposures()[np.arange(count) % len(_exposures())]


def ragged_rows(count: int) -> Array:
    """Rows of 1 to some hundred int32, 30 on average, as the tokens of sentences are."""
    rng = np.random.default_rng(21)
    ends = np.cumsum(rng.geometric(1 / 30, count))
    values = rng.integers(50_000, size=ends[-1], dtype=np.int32)
    return np.fromiter(np.split(values, ends[:-1]), object, count)


def variants(count: int) -> Array:
    """Records of three numbers and a name of any length, which is bytes as h5py reads it."""
    rng = np.random.default_rng(22)
    array = np.empty(count, [("position", "i8"), ("quality", "f4"), ("depth", "i4"), ("id", "O")])
    array["position"] = np.cumsum(rng.geometric(1 / 300, count))
    array["quality"] = rng.gamma(4, 12, count).round(1)
    array["depth"] = rng.poisson(30, count)
    array["id"] = [b"rs%d" % number for number in 10 ** rng.uniform(3, 10, count)]
    return array


def readings(count: int, channels: int) -> Array:
    """A row of float32 for each moment: sensors that drift, read to three decimals."""
    rng = np.random.default_rng(23)
    drift = rng.normal(0, 0.02, (count, channels)).cumsum(axis=0)
    values: Array = (rng.uniform(10, 100, channels) + drift).round(3).astype(np.float32)
    return values


def sparse_counts(cells: int) -> tuple[Array, Array, Array]:
    """The values, columns and row starts of a matrix with some 1,200 of 20,000 genes to a cell.

    Most counts are 1 or 2, and some genes are far more common than others.
    """
    rng = np.random.default_rng(24)
    abundance = rng.lognormal(-3.9, 1.6, GENES).astype(np.float32)
    chance = 1 - np.exp(-abundance)
    rows = [np.flatnonzero(rng.random(GENES, np.float32) < chance) for _ in range(cells)]
    columns = np.concatenate(rows).astype(np.int32)
    values = (1 + rng.poisson(abundance[columns] / 2)).astype(np.float32)
    return values, columns, np.cumsum([0, *map(len, rows)]).astype(np.int32)


def weather(days: int) -> dict[str, Array]:
    """Two float32 variables on a grid of one degree: smooth with noise, and mostly dry."""
    rng = np.random.default_rng(25)
    shape = (days, 180, 360)
    day, y, x = (axis.astype(np.float32) for axis in np.indices(shape, sparse=True))
    fronts = np.sin(x / 17 + day / 3) * np.cos(y / 11 + day / 7)
    noise = rng.standard_normal(shape, np.float32)
    return {
        "temperature": 250 + 50 * np.sin(y / 57.3) + 6 * fronts + 0.2 * noise,
        "precipitation": np.maximum(0, 20 * fronts + noise - 6),
    }
