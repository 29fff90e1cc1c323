"""What makes an array of the user's data runs outside the library lock."""

import threading

import dask.array
import numpy as np
import pytest

import h5bind
from h5bind._core.runtime.lock import library_lock

RAGGED = h5bind.vlen_dtype("i8")
RECORD = np.dtype([("count", "i4"), ("row", RAGGED)])


class Witness:
    """Makes lazy values, and notes for each use of one whether the lock was held."""

    def __init__(self):
        self.locked = []

    def __call__(self, value):
        def use():
            self.locked.append(library_lock._is_owned())
            return value

        class Lazy:
            def __array__(self, dtype=None, copy=None):
                return np.asarray(use(), dtype)

            def __int__(self):
                return int(use())

        return Lazy()


def cells(items, dtype, field=None):
    array = np.zeros(len(items), dtype)
    for at, item in enumerate(items):
        (array if field is None else array[field])[at] = item
    return array


def virtual(file, fillvalue):
    return file.create_virtual_dataset("x", h5bind.VirtualLayout(2, "i4"), fillvalue)


# Each leaves a dataset "x" that holds two sevens.
DATASETS = {
    "assignment": lambda f, lazy: f.__setitem__("x", lazy([7, 7])),
    "assignment to a path": lambda f, lazy: f.__setitem__("/x", lazy([7, 7])),
    "assignment of a list": lambda f, lazy: f.__setitem__("/x", [lazy([7]), lazy([7])]),
    "data": lambda f, lazy: f.create_dataset("x", data=lazy([7, 7])),
    "data and dtype": lambda f, lazy: f.create_dataset("x", 2, "f4", lazy([7, 7]), chunks=True),
    "fill value": lambda f, lazy: f.create_dataset("x", 2, "i4", fillvalue=lazy(7)),
    "shape": lambda f, lazy: f.create_dataset("x", (lazy(2),), "i4", [7, 7], maxshape=(lazy(3),)),
    "required data": lambda f, lazy: f.require_dataset("x", 2, "i4", data=lazy([7, 7])),
    "required fill": lambda f, lazy: f.require_dataset("x", 2, "i4", fillvalue=lazy(7)),
    "like": lambda f, lazy: f.create_dataset_like("x", f["model"], data=lazy([7, 7])),
    "virtual fill value": lambda f, lazy: virtual(f, lazy(7)),
    "distributed": lambda f, lazy: f.create_distributed("x", lazy([7, 7])),
    "first append": lambda f, lazy: f.append("x", lazy([7, 7])),
    "append": lambda f, lazy: f.append("x", [7]).append(lazy([7])),
    "index": lambda f, lazy: f.create_dataset("x", 2, "i4").__setitem__(..., lazy([7, 7])),
    "oindex": lambda f, lazy: f.create_dataset("x", 2, "i4").oindex.__setitem__([0, 1], lazy(7)),
}


@pytest.mark.parametrize("call", DATASETS.values(), ids=DATASETS)
def test_datasets(file, call):
    file["model"], lazy = [1, 2], Witness()
    call(file, lazy)
    assert set(lazy.locked) == {False}
    assert file["x"][...].ravel().tolist() == [7, 7]


def test_rows_of_a_ragged_array_and_fields_of_a_record(file):
    lazy = Witness()
    file["g/rows"] = cells([lazy([1]), lazy([2, 3])], RAGGED)
    file["records"] = cells([lazy([4, 5])], RECORD, "row")
    file.create_dataset("filled", 1, "i4,f4", fillvalue=(lazy(6), 0.5))
    assert set(lazy.locked) == {False}
    assert [row.tolist() for row in file["g/rows"]] == [[1], [2, 3]]
    assert (file["records"][0]["row"].tolist(), file["filled"][0].tolist()) == ([4, 5], (6, 0.5))


@pytest.mark.parametrize("method", ["__setitem__", "create", "modify"])
def test_new_attributes(file, method):
    lazy = Witness()
    getattr(file.attrs, method)("x", lazy([7, 7]))
    assert (set(lazy.locked), file.attrs["x"].tolist()) == ({False}, [7, 7])


def test_an_attribute_that_exists(file):
    file.attrs["x"], lazy = [1, 2], Witness()
    file.attrs.modify("x", lazy([7, 7]))
    assert (set(lazy.locked), file.attrs["x"].tolist()) == ({False}, [7, 7])


def test_a_lazy_index(file):
    dataset, lazy = file.create_dataset("x", data=[1, 2, 3]), Witness()
    dataset[lazy([0, 2])] = 7
    assert dataset[lazy([1, 2])].tolist() == [2, 7]
    assert set(lazy.locked) == {False}


def test_a_dask_graph_that_reads_the_same_file(file):
    file["x"] = np.arange(100)
    graph = dask.array.from_array(file["x"], chunks=10) + 1
    lazy = Witness()
    file["first"] = lazy(0)
    assert set(lazy.locked) == {False}  # or else what follows would never end
    file["y"] = file["g/y"] = graph
    assert file["y"][-1] == file["g/y"][-1] == 100


def test_require_dataset_takes_the_one_that_another_thread_made_meanwhile(file):
    class Overtaken:
        def __array__(self, dtype=None, copy=None):
            other = threading.Thread(target=file.__setitem__, args=("x", [1, 2]), daemon=True)
            other.start()
            other.join(10)
            return np.array([3, 4])

    assert file.require_dataset("x", 2, "i8", data=Overtaken())[:].tolist() == [1, 2]
