"""Whoever stored a chunk, raw or compressed, overwriting and reading it are right."""

import h5py
import numpy as np
import pytest
from support.strategies import assert_same, engine_switched

import h5bind

NEWER_FORMAT = ("v110", "v110")
# By the kind of index: a B-tree, a single chunk, a fixed and an extensible array, a newer B-tree.
LAYOUTS = [
    ("earliest", (3, 256), None),
    ("earliest", (1, 256), None),
    (NEWER_FORMAT, (1, 256), None),
    (NEWER_FORMAT, (3, 256), None),
    (NEWER_FORMAT, (1, 256), (None, 256)),
    (NEWER_FORMAT, (1, 256), (1, None)),
    (NEWER_FORMAT, (3, 256), (None, None)),
]
layouts = pytest.mark.parametrize(("libver", "shape", "maxshape"), LAYOUTS, ids=str)
routes = pytest.mark.parametrize("engine", [True, False])


def noise(shape, seed=0):
    return np.random.default_rng(seed).integers(0, 2**32, shape, "u4")


def as_h5py_reads(path):
    with h5py.File(path) as file:
        return file["d"][...]


@layouts
@routes
def test_a_chunk_that_h5py_left_raw_is_overwritten(path, libver, shape, maxshape, engine):
    values = noise(shape)
    with h5py.File(path, "w", libver=libver) as file:
        file.create_dataset("d", data=values, chunks=(1, 256), maxshape=maxshape, compression="lzf")
    with h5bind.File(path, "r+") as file:
        dataset = file["d"]
        assert dataset.id.read_direct_chunk((0, 0))[0] == 1
        dataset[0] = values[0] = noise(256, 1)
        file.flush()
        with engine_switched(engine):
            assert_same(dataset[0], values[0])
            dataset[0, -1] = values[0, -1] = 5
    assert_same(as_h5py_reads(path), values)


@layouts
@routes
def test_direct_chunks_keep_each_mask_that_they_are_given(path, libver, shape, maxshape, engine):
    values = np.zeros(shape, "u4")
    with h5bind.File(path, "w", libver=libver) as file, engine_switched(engine):
        dataset = file.create_dataset(
            "d", shape, "u4", chunks=(1, 256), maxshape=maxshape, shuffle=True
        )
        for turn, mask in enumerate([1, 0, 1, 1, 0, 0, 1]):
            values[0] = noise(256, turn)
            stored = (
                values[0].tobytes() if mask else values[0].view("u1").reshape(-1, 4).T.tobytes()
            )
            dataset.id.write_direct_chunk((0, 0), stored, mask)
            assert dataset.id.read_direct_chunk((0, 0)) == (mask, stored)
            assert_same(dataset[...], values)
    assert_same(as_h5py_reads(path), values)
