"""The engine, the library route and h5py give the same values, whatever the dataset and index."""

import contextlib

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.strategies import (
    assert_same,
    cache_budget,
    dataset_options,
    engine_switched,
    h5py_indices,
    numpy_indices,
    random_array,
    route,
    threads,
)

import h5bind

FILE_OPTIONS = st.fixed_dictionaries(
    {
        # The newest format that both libraries know.
        "libver": st.sampled_from([("earliest", "v110"), ("v108", "v110"), ("v110", "v110")]),
        "userblock_size": st.sampled_from([0, 0, 512]),
    }
)


def read_by(name, dataset, key, expected):
    with engine_switched(name == "engine"):
        with route(name) if np.size(expected) else contextlib.nullcontext():
            assert_same(dataset[key], expected)


@settings(max_examples=300)
@given(options=dataset_options(), file_options=FILE_OPTIONS, data=st.data())
def test_reading_what_h5py_wrote(path, options, file_options, data):
    shape = options["shape"]
    with h5py.File(path, "w", **file_options) as theirs:
        dataset = theirs.create_dataset("d", **options)
        dataset[(0,) * len(shape)] = np.zeros((), options["dtype"])
        written = data.draw(h5py_indices(shape))
        part = np.empty(shape)[written].shape
        dataset[written] = random_array(np.random.default_rng(0), part, options["dtype"])

    with h5py.File(path) as theirs, h5bind.File(path) as ours:
        whole = theirs["d"][...]
        for _ in range(3):
            key = data.draw(h5py_indices(shape))
            for name in ("engine", "library"):
                read_by(name, ours["d"], key, theirs["d"][key])
            key = data.draw(numpy_indices(shape))
            for name in ("engine", "library"):
                read_by(name, ours["d"], key, whole[key])


@pytest.mark.parametrize("engine", [True, False])
@settings(max_examples=200)
@given(options=dataset_options(), file_options=FILE_OPTIONS, data=st.data())
def test_writing_for_h5py(path, engine, options, file_options, data):
    rng = np.random.default_rng(0)
    shape = options["shape"]
    model = np.zeros(shape, options["dtype"])
    if "fillvalue" in options:
        model[...] = options["fillvalue"]
    with (
        threads(data.draw(st.integers(1, 3))),
        cache_budget(data.draw(st.sampled_from([0, 2000, 2**20]))),
        engine_switched(engine),
        h5bind.File(path, "w", **file_options) as ours,
    ):
        dataset = ours.create_dataset("d", **options)
        for _ in range(3):
            key = data.draw(h5py_indices(shape) | numpy_indices(shape))
            part = np.shape(model[key])
            broadcast = part[data.draw(st.integers(0, len(part))) :]
            dataset[key] = model[key] = random_array(rng, broadcast, model.dtype)
            key = data.draw(numpy_indices(shape))
            assert_same(dataset[key], model[key])
    with h5py.File(path) as theirs:
        assert_same(theirs["d"][...], model)


@pytest.mark.parametrize("engine", [True, False])
@given(options=dataset_options(), data=st.data())
def test_orthogonal_indexing(path, engine, options, data):
    rng = np.random.default_rng(0)
    model = random_array(rng, options["shape"], options["dtype"])
    key = tuple(data.draw(st.lists(st.integers(0, n - 1), max_size=6)) for n in model.shape)
    crossed = np.ix_(*(np.array(indices, int) for indices in key))
    with engine_switched(engine), h5bind.File(path, "w") as ours:
        dataset = ours.create_dataset("d", data=model, **options)
        assert_same(dataset.oindex[key], model[crossed])
        dataset.oindex[key] = model[crossed] = random_array(rng, model[crossed].shape, model.dtype)
        assert_same(dataset[...], model)


@pytest.mark.parametrize("engine", [True, False])
@pytest.mark.parametrize("chunks", [None, (64, 50, 7), (1, 300, 40)])
def test_transfers_of_many_blocks_and_batches(file, engine, chunks):
    rng = np.random.default_rng(1)
    model = rng.integers(0, 1000, (400, 300, 40)).astype("f4")
    rows = rng.permutation(400)[:300]
    with engine_switched(engine):
        dataset = file.create_dataset("d", model.shape, "f4", chunks=chunks)
        dataset[::-1] = model[::-1].astype("f8")
        assert_same(dataset[...], model)
        assert_same(dataset.astype("i8")[::-2, 3:], model[::-2, 3:].astype("i8"))
        assert_same(dataset.astype(">f8")[rows], model[rows].astype(">f8"))
        assert_same(dataset[model > 990], model[model > 990])
        assert_same(dataset[rows, :, rows % 40], model[rows, :, rows % 40])
        dataset[rows, 1:] = model[rows, 1:] = np.arange(40, dtype="i2")
        assert_same(dataset[...], model)


@pytest.mark.parametrize("engine", [True, False])
def test_long_irregular_index_lists(file, engine):
    model = np.arange(40_000).reshape(10_000, 4)
    rows = np.flatnonzero(np.random.default_rng(2).random(10_000) < 0.3)
    dataset = file.create_dataset("d", data=model, chunks=(128, 3))
    with engine_switched(engine):
        assert_same(dataset[rows, 1:], model[rows, 1:])
        dataset[rows] = model[rows] = -model[rows]
        assert_same(dataset[...], model)
