"""Any sequence of calls on one dataset leaves it as it leaves a NumPy array."""

import contextlib
import tempfile
from pathlib import Path

import h5py
import numpy as np
from core.test_routes_agree import FILE_OPTIONS
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule
from support.strategies import (
    assert_same,
    cache_budget,
    dataset_options,
    engine_switched,
    h5py_indices,
    numpy_indices,
    random_array,
)

import h5bind
from h5bind import h5s

HANDLES = st.sampled_from(["first", "second", "through another File", "fresh"])


class OneDataset(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.cleanup = contextlib.ExitStack()
        self.path = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory())) / "f.h5"
        self.rng = np.random.default_rng(0)
        self.files = []

    @initialize(
        options=dataset_options(),
        file_options=FILE_OPTIONS,
        budget=st.sampled_from([0, 3000, 2**20]),
    )
    def create(self, options, file_options, budget):
        self.cleanup.enter_context(cache_budget(budget))
        # Or else libhdf5 lets a contiguous dataset show what a deleted one left in its place.
        self.options = options if "chunks" in options else options | {"fill_time": "alloc"}
        self.model = self.filled(options["shape"])
        with h5bind.File(self.path, "w", **file_options) as file:
            file.create_dataset("d", **self.options)
        self.open()

    def filled(self, shape):
        array = np.zeros(shape, self.options["dtype"])
        if "fillvalue" in self.options:
            array[...] = self.options["fillvalue"]
        return array

    def open(self):
        self.files = [h5bind.File(self.path, "r+", libver=("v108", "v110")) for _ in range(2)]
        self.handles = {}

    def close_and_compare(self):
        while self.files:
            self.files.pop().close()
        with h5py.File(self.path) as file:
            assert_same(file["d"][...], self.model)

    def teardown(self):
        with self.cleanup:
            if self.files:
                self.close_and_compare()

    def dataset(self, handle):
        if handle == "fresh":
            return self.files[0]["d"]
        if handle not in self.handles:
            self.handles[handle] = self.files[handle == "through another File"]["d"]
        return self.handles[handle]

    def index(self, data):
        return data.draw(h5py_indices(self.model.shape) | numpy_indices(self.model.shape))

    def values(self, shape):
        return random_array(self.rng, shape, self.model.dtype)

    @rule(handle=HANDLES, engine=st.sampled_from([True, True, False]), data=st.data())
    def write(self, handle, engine, data):
        key = self.index(data)
        with engine_switched(engine):
            self.dataset(handle)[key] = self.model[key] = self.values(np.shape(self.model[key]))

    @rule(handle=HANDLES, engine=st.sampled_from([True, True, False]), data=st.data())
    def read(self, handle, engine, data):
        key = self.index(data)
        with engine_switched(engine):
            assert_same(self.dataset(handle)[key], self.model[key])

    @rule(handle=HANDLES)
    def read_all(self, handle):
        assert_same(self.dataset(handle)[...], self.model)

    @precondition(lambda self: "chunks" in self.options)
    @rule(handle=HANDLES, low_level=st.booleans(), data=st.data())
    def resize(self, handle, low_level, data):
        shape = list(self.model.shape)
        axis = data.draw(st.integers(0, len(shape) - 1))
        shape[axis] = data.draw(st.integers(0, self.options["maxshape"][axis] or 14))
        if low_level:
            self.dataset(handle).id.set_extent(tuple(shape))
        else:
            self.dataset(handle).resize(shape[axis], axis=axis)
        kept = tuple(map(slice, np.minimum(shape, self.model.shape)))
        old, self.model = self.model, self.filled(shape)
        self.model[kept] = old[kept]

    @precondition(lambda self: self.options.get("maxshape", [0])[0] is None)
    @rule(handle=HANDLES)
    def append(self, handle):
        dataset, row = self.dataset(handle), self.values((1, *self.model.shape[1:]))
        dataset.resize(len(dataset) + 1, axis=0)
        dataset[-1:] = row
        self.model = np.concatenate([self.model, row], dtype=self.model.dtype)

    @rule(handle=HANDLES)
    def write_low_level(self, handle):
        self.model = self.values(self.model.shape)
        self.dataset(handle).id.write(h5s.ALL, h5s.ALL, self.model)

    @rule(handle=HANDLES)
    def read_low_level(self, handle):
        values = np.zeros_like(self.model)
        self.dataset(handle).id.read(h5s.ALL, h5s.ALL, values)
        assert_same(values, self.model)

    @rule(handle=HANDLES)
    def drop_handle(self, handle):
        self.handles.pop(handle, None)

    @rule()
    def copy(self):
        self.files[0].copy("d", "copy")
        assert_same(self.files[0]["copy"][...], self.model)
        del self.files[0]["copy"]

    @rule()
    def replace(self):
        self.handles.clear()
        del self.files[0]["d"]
        self.model = self.filled(self.options["shape"])
        self.files[0].create_dataset("d", **self.options)

    @rule()
    def flush(self):
        self.files[0].flush()

    @rule()
    def reopen(self):
        self.close_and_compare()
        self.open()


TestOneDataset = OneDataset.TestCase
TestOneDataset.settings = settings(max_examples=150, stateful_step_count=30)
