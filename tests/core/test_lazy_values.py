"""The user's code in a value runs once, and never under the library lock."""

import collections.abc

import numpy as np
import pytest

import h5bind
from h5bind._core.runtime.lock import library_lock

RAGGED = h5bind.vlen_dtype("i4")
RECORD = np.dtype([("n", "i4"), ("pair", "i4", 2)])
RECORD_WITH_ROW = np.dtype([("n", "i4"), ("row", RAGGED)])


class Lazy:
    """Notes, for each time that it is computed, whether the lock was held."""

    def __init__(self, values, calls):
        self.values, self.calls = values, calls

    def __array__(self, dtype=None, copy=None):
        self.calls.append(library_lock._is_owned())
        return np.asarray(self.values, dtype)


class LazySequence(collections.abc.Sequence):
    def __init__(self, values, calls):
        self.values, self.calls = values, calls

    def __len__(self):
        return len(self.values)

    def __getitem__(self, index):
        if index == 0:
            self.calls.append(library_lock._is_owned())
        return self.values[index]


def objects(*items):
    return np.fromiter(items, object)


def records_with(row):
    records = np.zeros(2, RECORD_WITH_ROW)
    records["row"] = objects(row, np.array([3]))
    return records


# The dtype and shape, and the value around something that stands for [1, 2].
PLACES = {
    "itself": ("i4", (2,), lambda pair: pair),
    "list": ("f4", (2, 2), lambda pair: [pair, [3, 4]]),
    "tuple": ("i4", (1, 2, 2), lambda pair: [(pair, (3, 4))]),
    "field": (RECORD, (2,), lambda pair: [(0, pair), (0, (3, 4))]),
    "rows": (RAGGED, (2,), lambda pair: [pair, [3]]),
    "objects": (RAGGED, (2,), lambda pair: objects(pair, [3])),
    "row in a tuple": (RECORD_WITH_ROW, (2,), lambda pair: [(0, pair), (0, [3])]),
    "row in a record": (RECORD_WITH_ROW, (2,), records_with),
}


def assign(file, dtype, shape, value):
    file.create_dataset("d", shape, dtype)[...] = value
    return file["d"][...]


def create(file, dtype, shape, value):
    return file.create_dataset("d", data=value, dtype=dtype)[...]


def append_first(file, dtype, shape, value):
    return file.append("d", value, dtype=dtype)[...]


def append_later(file, dtype, shape, value):
    file.create_dataset("d", (0, *shape[1:]), dtype, maxshape=(None, *shape[1:]))
    return file.append("d", value)[...]


def create_attribute(file, dtype, shape, value):
    file.attrs.create("d", value, dtype=dtype)
    return file.attrs["d"]


def modify_attribute(file, dtype, shape, value):
    file.attrs.create("d", file.create_dataset("d", shape, dtype)[...], dtype=dtype)
    file.attrs.modify("d", value)
    return file.attrs["d"]


@pytest.mark.parametrize(
    "write", [assign, create, append_first, append_later, create_attribute, modify_attribute]
)
@pytest.mark.parametrize("kind", [Lazy, LazySequence])
@pytest.mark.parametrize("place", PLACES)
def test_it_is_computed_once_without_the_lock(file, write, kind, place):
    dtype, shape, around = PLACES[place]
    calls = []
    stored = write(file.create_group("lazy"), dtype, shape, around(kind([1, 2], calls)))
    assert calls == [False]
    assert repr(stored) == repr(write(file, dtype, shape, around([1, 2])))


def test_a_fill_value(file):
    calls = []
    created = file.create_dataset("created", (1,), "i4", fillvalue=Lazy(7, calls))
    appended = file.append("appended", 1, fillvalue=Lazy(7, calls))
    assert calls == [False, False]
    assert created.fillvalue == appended.fillvalue == 7


def test_a_loss_does_not_compute_it_again(file):
    calls = []
    with pytest.warns(h5bind.DataLossWarning):
        file.create_dataset("d", data=Lazy([300], calls), dtype="u1")
    assert calls == [False]


def test_a_dataset_as_a_value_is_clipped(file):
    file["wide"] = [300, -1]
    with pytest.warns(h5bind.DataLossWarning):
        narrow = file.create_dataset("narrow", data=file["wide"], dtype="u1")
    assert narrow[...].tolist() == [255, 0]


def test_the_value_that_was_given_stays_as_it_is(file):
    lazy = Lazy([1, 2], [])
    rows, records = objects(lazy, [3]), records_with(lazy)
    file.create_dataset("rows", data=rows, dtype=RAGGED)
    file["records"] = records
    assert rows.tolist() == [lazy, [3]]
    assert records["row"][0] is lazy


def test_numbers_of_the_users_own_in_a_row(file):
    calls = []

    class Number:
        def __float__(self):
            calls.append(library_lock._is_owned())
            return 1.5

    file.append("rows", objects([Number()], [2, 3]), dtype=h5bind.vlen_dtype("f8"))
    assert calls == [False]
    assert file["rows"][0].tolist() == [1.5]


def test_an_integer_of_the_users_own_in_an_index(file):
    calls = []

    class Position(int):
        def __int__(self):
            calls.append(library_lock._is_owned())
            return 1

    file["d"] = [5, 6]
    assert file["d"][Position(1)] == 6
    assert calls == [False]


def test_no_method_of_a_string_is_called(file):
    class Text(str):
        def isascii(self):
            raise AssertionError

    dataset = file.create_dataset("d", data=objects(Text("a")), dtype=h5bind.string_dtype("ascii"))
    assert dataset[0] == b"a"


def test_a_list_that_holds_itself(file):
    circle = []
    circle += [circle, circle]
    with pytest.raises(ValueError, match="holds itself"):
        file["d"] = circle
