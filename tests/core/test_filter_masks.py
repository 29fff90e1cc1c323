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


def test_a_stream_as_long_as_the_raw_chunk_that_it_replaces(path):
    """Some number of zeros makes LZF's stream about as long as its input."""
    before = noise((64, 256))
    after = before.copy()
    for row in range(64):
        after[row].view("u1")[100 : 100 + row] = 0
    with h5py.File(path, "w") as file:
        file.create_dataset("d", data=before, chunks=(1, 256), compression="lzf")
    with h5bind.File(path, "r+") as file, engine_switched(False):
        file["d"][...] = after
    assert_same(as_h5py_reads(path), after)


@layouts
@pytest.mark.parametrize("way", ["dataset", "virtual", "shrink"])
def test_libhdf5_changes_a_chunk_that_skipped_its_shuffle(path, libver, shape, maxshape, way):
    """Shuffling keeps the size, so libhdf5 would keep the mask too."""
    values = noise(shape)
    with h5py.File(path, "w", libver=libver) as file:
        dataset = file.create_dataset(
            "d", data=values, chunks=(1, 256), maxshape=maxshape, shuffle=True
        )
        dataset.id.write_direct_chunk((0, 0), values[0].tobytes() + b"more", 1)
        dataset.id.write_direct_chunk((0, 0), values[0].tobytes(), 1)
        layout = h5py.VirtualLayout(shape, "u4")
        layout[...] = h5py.VirtualSource(dataset)
        if way == "virtual":
            file.create_virtual_dataset("v", layout)
    with h5bind.File(path, "r+") as file, engine_switched(False):
        if way == "shrink":
            file["d"].resize(100, axis=1)
            values = values[:, :100]
        else:
            file["v" if way == "virtual" else "d"][0, 3] = values[0, 3] = 5
    assert_same(as_h5py_reads(path), values)


@pytest.mark.skipif(not h5bind.h5z.filter_avail(h5bind.h5z.FILTER_SZIP), reason="no szip")
def test_szip_gives_up_on_some_values_and_not_on_others(path):
    """Around the point where it gives up, its stream has the length of the raw chunk."""
    before = noise((80, 256))
    after = before.copy()
    for row in range(80):
        after[row, :row] >>= 6
    with h5py.File(path, "w") as file:
        file.create_dataset("d", data=before, chunks=(1, 256), compression="szip")
    for values in after, before:
        with h5bind.File(path, "r+") as file:
            file["d"][...] = values
        assert_same(as_h5py_reads(path), values)


@pytest.mark.skipif(not h5bind.h5z.filter_avail(h5bind.h5z.FILTER_SZIP), reason="no szip")
@pytest.mark.parametrize(
    "store",
    [
        lambda dataset: dataset.file.flush(),
        lambda dataset: dataset.flush(),
        lambda dataset: dataset.id.get_storage_size(),
        lambda dataset: dataset.id.get_chunk_info(0),
        lambda dataset: dataset.file.copy(dataset, "copy"),
    ],
)
def test_szip_chunks_are_stored_between_two_writes(path, store):
    before = noise((80, 256))
    after = before.copy()
    for row in range(80):
        after[row, :row] >>= 6
    with h5bind.File(path, "w") as file:
        dataset = file.create_dataset("d", data=before, chunks=(1, 256), compression="szip")
        store(dataset)
        dataset[...] = after
    assert_same(as_h5py_reads(path), after)


@pytest.mark.parametrize("libver", ["earliest", NEWER_FORMAT])
@pytest.mark.parametrize("mask", [1, 0xFFFFFFFF])
def test_a_mask_on_a_dataset_without_filters_harms_no_other_chunk(path, libver, mask):
    with h5py.File(path, "w", libver=libver) as file:
        dataset = file.create_dataset("x", (8,), "u1", chunks=(2,))
        for start in range(0, 8, 2):
            dataset.id.write_direct_chunk((start,), bytes([7, 7]), mask * (start == 0))
    with h5bind.File(path, "r+") as file:
        file["x"][:2] = [1, 2]
        file["x"].id.write_direct_chunk((4,), bytes([3, 4]), mask)
    with h5py.File(path) as file:
        assert file["x"][:].tolist() == [1, 2, 7, 7, 3, 4, 7, 7]
    with h5bind.File(path) as file:
        assert file["x"][:].tolist() == [1, 2, 7, 7, 3, 4, 7, 7]
