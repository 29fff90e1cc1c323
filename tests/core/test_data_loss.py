"""DataLossWarning: for every way of writing, before anything is written, and only for loss."""

import itertools
import warnings

import h5py
import numpy as np
import pytest
from support.comparison import assert_equivalent

import h5bind
from h5bind import DataLossWarning, h5d, h5s, h5t

pytestmark = pytest.mark.filterwarnings(
    "error::h5bind.DataLossWarning", "ignore:.* encountered in cast:RuntimeWarning"
)

RECORD = np.dtype([("n", "u1"), ("s", "S2")])
UTF8 = h5bind.string_dtype("utf-8", 3)


class Foreign:
    """Stands for the arrays of dask, pandas and the like."""

    def __init__(self, values):
        self.values, self.computed = np.array(values), 0

    def __array__(self, dtype=None, copy=None):
        self.computed += 1
        return np.asarray(self.values, dtype)


def rows(*items):
    return np.fromiter(map(np.array, items), object)


LOSSES = [
    ("u1", np.array([1, 300]), "range of uint8, 0 to 255"),
    ("u1", np.array([1, -1], ">i2"), "range of uint8"),
    (">i2", np.array([1, 0, 1e6, 0])[::2], "range of int16"),
    ("i4", np.array([1, np.nan]), "NaN"),
    ("i4", np.array([1, np.inf], "f4"), "range of int32"),
    ("u1", [np.array(1), np.array(300)], "range of uint8"),
    ("u1", Foreign([1, 300]), "range of uint8"),
    ("f4", np.array([np.nan, 1e300]), "too large for float32"),
    ("f4", [1, -1e300], "too large for float32"),
    ("c8", np.array([1, 1e300j]), "too large for float32"),
    ("S3", np.array([b"a", b"four"]), "cut to 3 bytes"),
    ("S3", [b"a", b"four"], "cut to 3 bytes"),
    (UTF8, ["a", "four"], "cut to 3 bytes"),
    ("f8", np.ma.array([1.0, 2.0], mask=[0, 1]), "mask"),
    ("f4", np.ma.array([1, 2], mask=[0, 1]), "mask"),
    (RECORD, np.ma.array([(1, b"a")] * 2, RECORD, mask=[(0, 0), (0, 1)]), "mask"),
    (RECORD, [(1, b"a"), (2, b"abc")], "field 's', a string"),
    (RECORD, np.array([(1, b""), (300, b"")], [("n", "i4"), ("s", "S2")]), "field 'n', a number"),
    (h5bind.vlen_dtype("u1"), rows([1], [2, 300]), "range of uint8"),
    (h5bind.vlen_dtype("u1"), list(rows([1], [2, 300])), "range of uint8"),
]


def assign(file, dtype, value):
    file["old"][...] = value
    return lambda: file["old"][...]


def create(file, dtype, value):
    file.create_dataset("group/new", data=value, dtype=dtype)
    return lambda: file["group/new"][...]


def replace_attribute(file, dtype, value):
    file.attrs.create("old", value, dtype=dtype)
    return lambda: file.attrs["old"]


def modify_attribute(file, dtype, value):
    file.attrs.modify("old", value)
    return lambda: file.attrs["old"]


def prepare(file, dtype):
    old = file.create_dataset("old", (2,), dtype, chunks=(1,))[...]
    file.attrs.create("old", old, dtype=dtype)
    return old


@pytest.mark.parametrize("write", [assign, create, replace_attribute, modify_attribute])
@pytest.mark.parametrize(("dtype", "value", "cause"), LOSSES)
def test_loss(file, tmp_path, write, dtype, value, cause):
    old = prepare(file, dtype)
    with pytest.raises(DataLossWarning, match=cause):
        write(file, dtype, value)
    assert list(file) == ["old"]
    assert_equivalent(file["old"][...], old)
    assert_equivalent(file.attrs["old"], old)

    with pytest.warns(DataLossWarning, match=r"(old|new)'.* in '.*test\.h5'") as caught:
        ours = write(file, dtype, value)()
    assert [w.filename for w in caught if w.category is DataLossWarning] == [__file__]
    with h5py.File(tmp_path / "h5py.h5", "w") as other:
        prepare(other, dtype)
        assert_equivalent(ours, write(other, dtype, value)())


@pytest.mark.parametrize("write", [assign, create, replace_attribute, modify_attribute])
@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("u1", np.array([0, 255])),
        ("u1", np.array([-0.9, 255.9])),
        ("u8", [0, 2**64 - 1]),
        ("f4", np.array([np.nan, -np.inf])),
        ("f4", [0.1, 2**70]),
        ("c8", [1, 2j]),
        ("?", [True, False]),
        ("S3", np.array([b"a", b"abc"], "S9")),
        (UTF8, ["abc", "éa"]),
        ("f8", np.ma.array([1.0, 2.0], mask=[0, 0])),
        (RECORD, [(1, b"a"), (255, b"ab")]),
        (h5bind.string_dtype(), ["any", "length"]),
        (h5bind.vlen_dtype("u1"), rows([1], [2, 255])),
    ],
)
def test_no_loss(file, write, dtype, value):
    prepare(file, dtype)
    with warnings.catch_warnings(record=True, action="always") as caught:
        write(file, dtype, value)
    assert not caught


def test_exact_limits_of_every_pair_of_types(file):
    integers = [np.dtype(kind + size) for kind in "iu" for size in "1248"]
    for target in integers:
        dataset, limits = file.create_dataset(target.name, (1,), target), np.iinfo(target)
        ends = [limits.min - 1, limits.min, limits.max, limits.max + 1]
        for source, end in itertools.product([*integers, *map(np.dtype, "efdg")], ends):
            if source.kind == "f":
                middle = source.type(end)
                near = [middle, np.nextafter(middle, source.type(0))]
            else:
                near = [end] if np.iinfo(source).min <= end <= np.iinfo(source).max else []
            for number in near:
                with warnings.catch_warnings(record=True, action="always") as caught:
                    dataset[...] = np.array([number], source)
                fits = abs(float(number)) < np.inf and limits.min <= int(number) <= limits.max
                assert len(caught) == (not fits), (source, target, number)


def test_last_of_many_blocks_stops_the_first(file):
    dataset = file.create_dataset("d", (2**21,), "u1")
    values = np.ones(dataset.shape, "i8")
    values[-1] = 256
    with pytest.raises(DataLossWarning):
        dataset.write_direct(values)
    assert not dataset[...].any()


def test_other_ways_in(file):
    records = file.create_dataset("records", (2,), RECORD)
    floats = file.create_dataset("floats", (2,), "f2")
    growing = file.create_dataset("growing", (0,), "S3", maxshape=(None,))
    masked = np.ma.array([1.0, 2.0], mask=[0, 1])
    wider = np.zeros(2, [*RECORD.descr, ("more", "f8")])
    for write, cause in [
        (lambda: floats.write_direct(masked, np.s_[1:], np.s_[1:]), "mask"),
        (lambda: floats.__setitem__(0, np.ma.masked), "mask"),
        (lambda: floats.__setitem__(0, 70_000), "float16"),
        (lambda: floats.oindex.__setitem__([0], 1e6), "float16"),
        (lambda: file.__setitem__("new", masked), "mask"),
        (lambda: file.__setitem__("new", [masked, masked]), "mask"),
        (lambda: file.attrs.__setitem__("new", masked), "mask"),
        (lambda: file.create_dataset("new", (1,), "i4", fillvalue=np.nan), "fill value.*NaN"),
        (lambda: file.create_dataset("new", data=["éé"], dtype=UTF8), "cut to 3"),
        (lambda: file.append("new", masked), "mask"),
        (lambda: growing.append([b"four"]), "cut to 3"),
        (lambda: growing.append(np.array([b"four"])), "cut to 3"),
        (lambda: records.__setitem__("n", np.array([1, 300])), "uint8"),
        (lambda: records.__setitem__(..., wider), "no field 'more'"),
    ]:
        with pytest.raises(DataLossWarning, match=cause):
            write()
    assert sorted(file) == ["floats", "growing", "records"]
    assert len(growing) == 0
    records["n"] = wider
    records["n", "s"] = wider
    floats.write_direct(masked, np.s_[:1], np.s_[:1])


def test_terminated_strings_hold_one_byte_less(file):
    datatype = h5t.C_S1.copy()
    datatype.set_size(4)
    dataset = h5bind.Dataset(h5d.create(file.id, b"d", datatype, h5s.create_simple((1,))))
    dataset[0] = b"abc"
    with pytest.warns(DataLossWarning, match="cut to 3 bytes"):
        dataset[...] = np.array([b"abcd"])
    assert dataset[0] == b"abc"


def test_a_lazy_array_is_computed_once(file):
    lazy = Foreign([1.0, 2.0])
    dataset = file.create_dataset("d", data=lazy, dtype="f4")
    dataset[...] = lazy
    file["e"] = lazy
    assert lazy.computed == 3


def test_a_loop_warns_once(file):
    dataset = file.create_dataset("d", (9,), "u1")
    with warnings.catch_warnings(record=True, action="default") as caught:
        for i in range(9):
            dataset[i] = np.array(300 + i)
    assert len(caught) == 1
