"""DataLossWarning: for every way of writing, before anything is written, and only for loss."""

import itertools
import warnings
from pathlib import PurePath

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
NANOSECONDS = h5bind.opaque_dtype("M8[ns]")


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
    ("V2", [np.void(b"abc"), np.void(b"def")], "cut to 2 bytes"),
    ("V2", [b"ab", b"abc"], "cut to 2 bytes"),
    ("V4", [np.void(b"abc"), np.void(b"def")], "padded with zeros to 4 bytes"),
    ([("n", "u1"), ("v", "V2")], [(1, b"ab"), (2, b"abc")], "field 'v', an opaque"),
    ("S2", [np.int64(1), np.int64(123)], "cut to 2 bytes"),
    ("S2", [b"a", None], "cut to 2 bytes"),
    ([("s", "S4"), ("t", "S2")], [b"ab", b"abc"], "field 't', a string"),
    ([("s", "S4"), ("t", "S2")], ["ab", None], "field 't', a string"),
    (NANOSECONDS, [np.datetime64("2024"), np.datetime64("3000")], "outside the range"),
    (NANOSECONDS, ["2024-01-01", "3000-01-01"], "outside the range"),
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
        ("f8", [2**53 + 1, 0.5]),
        ("c8", [1, 2j]),
        ("V2", [b"a\0", np.void(b"ab")]),
        (NANOSECONDS, [np.datetime64("2024"), np.datetime64("NaT", "D")]),
        (h5bind.opaque_dtype("M8[D]"), [np.datetime64("2024-01-01T12:30")] * 2),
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


def stored_as(file, datatype, length=1):
    return h5bind.Dataset(h5d.create(file.id, b"d", datatype, h5s.create_simple((length,))))


def test_terminated_strings_in_records_hold_one_byte_less(file):
    text = h5t.C_S1.copy()
    text.set_size(4)
    record = h5t.create(h5t.COMPOUND, 5)
    record.insert(b"n", 0, h5t.NATIVE_UINT8)
    record.insert(b"s", 1, text)
    dataset = stored_as(file, record)
    dataset[0] = (1, b"abc")
    full = np.array([(1, b"abcd")], dataset.dtype)
    for key, value in [(0, (1, b"abcd")), (0, full[0]), (..., full), ("s", b"abcd")]:
        with pytest.raises(DataLossWarning, match="cut to 3 bytes"):
            dataset[key] = value
    assert dataset[0].item() == (1, b"abc")


@pytest.mark.parametrize(
    ("base", "low", "high"), [("STD_I16LE", -2048, 2047), ("STD_U16BE", 0, 4095)]
)
def test_integers_of_fewer_bits_than_their_dtype(file, base, low, high):
    datatype = getattr(h5t, base).copy()
    datatype.set_precision(12)
    dataset = stored_as(file, datatype, 2)
    dataset[...] = [low, high]
    for value in (high + 1, dataset.dtype.type(high + 1), np.full(2, high + 1, dataset.dtype)):
        with pytest.raises(DataLossWarning, match=f"{low} to {high}"):
            dataset[...] = value
    assert dataset[...].tolist() == [low, high]


def test_floats_of_fewer_bits_than_their_dtype(file):
    datatype = h5t.IEEE_F32LE.copy()
    datatype.set_fields(23, 17, 6, 0, 17)
    datatype.set_size(3)
    datatype.set_ebias(31)
    dataset = stored_as(file, datatype, 2)
    dataset[...] = [2.0**31, np.inf]
    with pytest.raises(DataLossWarning, match="range of the stored type"):
        dataset[0] = 2.0**32
    assert dataset[...].tolist() == [2.0**31, np.inf]


def test_complex_and_real_numbers_in_each_other(file):
    with pytest.raises(DataLossWarning, match="too large for float32"):
        file.create_dataset("complex", (1,), "c8")[...] = np.array([1e300])
    with warnings.catch_warnings(), pytest.raises(DataLossWarning, match="imaginary"):
        warnings.filterwarnings("ignore", "Casting complex")
        file.create_dataset("real", (1,), "f8")[0] = np.complex128(1 + 2j)


@pytest.mark.parametrize("blob", [b"a", b"a longer one"])
def test_appending_bytes_of_another_length(file, blob):
    file.append("blobs", np.void(b"\0abc"))
    with pytest.raises(DataLossWarning, match="to 4 bytes"):
        file.append("blobs", np.void(blob))
    assert file["blobs"][...].tobytes() == b"\0abc"


INFERRING = [
    lambda file, value: file.__setitem__("new", value),
    lambda file, value: file.attrs.__setitem__("new", value),
    lambda file, value: file.append("new", value),
]


@pytest.mark.parametrize("write", INFERRING, ids=["dataset", "attribute", "append"])
@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ([2**63 + 1, -1], "an integer is rounded to float64"),
        ([[0.5], [-(2**53) - 1]], "an integer is rounded to float64"),
        ((2**53 + 1, 1j), "an integer is rounded to float64"),
        ([np.uint64(2**64 - 1), np.int64(1)], "an integer is rounded to float64"),
        ([np.array([2**53 + 1]), np.array([0.5])], "an integer is rounded to float64"),
        ([1, b"a"], "a number becomes text"),
        ([np.datetime64("3000"), np.datetime64(1, "ns")], "outside the range"),
    ],
)
def test_numpy_changes_a_value_to_find_one_dtype_for_a_list(file, write, value, cause):
    with pytest.raises(DataLossWarning, match=cause):
        write(file, value)
    assert not list(file) + list(file.attrs)


@pytest.mark.parametrize("value", [[1, 0.5], [2**63, -1], [np.int64(2**60), np.nan], [True, 2]])
def test_a_list_that_one_dtype_holds(file, value):
    file["new"] = file.attrs["new"] = value
    np.testing.assert_array_equal(file["new"], value)


needs_string_dtype = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.0.0", reason="StringDType came with NumPy 2"
)


@needs_string_dtype
@pytest.mark.parametrize("write", [assign, create, replace_attribute, modify_attribute])
@pytest.mark.parametrize("dtype", [h5bind.string_dtype(), "S5", UTF8, "T"])
@pytest.mark.parametrize("missing", [None, np.nan])
def test_missing_strings_become_empty(file, write, dtype, missing):
    prepare(file, dtype)
    strings = np.array(["a", missing], np.dtypes.StringDType(na_object=missing))
    write(file, dtype, strings[[0, 0]])
    file.pop("group", None)
    with pytest.warns(DataLossWarning, match="missing string") as caught:
        stored = write(file, dtype, strings)()
    assert (stored.astype("S").tolist(), len(caught)) == ([b"a", b""], 1)
    assert strings[1] is missing


@needs_string_dtype
def test_missing_strings_in_other_forms(file):
    dtype = np.dtypes.StringDType(na_object=None)
    strings = np.array(["a", None], dtype)
    for write in [
        lambda: file.create_dataset("inferred", data=strings),
        lambda: file.create_dataset("list", data=["a", None], dtype=dtype),
        lambda: file.create_dataset("nested", data=[strings]),
        lambda: file.append("appended", strings),
        lambda: file.append("appended", strings),
    ]:
        with pytest.warns(DataLossWarning, match="missing string") as caught:
            stored = write()[...]
        assert (stored.ravel()[-2:].tolist(), len(caught)) == ([b"a", b""], 1)
    file["named"] = np.array(["a", "NA"], np.dtypes.StringDType(na_object="NA"))
    assert file["named"][1] == b"NA"


@pytest.mark.parametrize(
    ("dtype", "values", "cause"),
    [
        ("f8", [1.25, np.nan], "NaN"),
        (">f4", np.array([1.25, 0, -np.inf], "f2")[::2], "infinity"),
        ("f4", [3e38, 2e38], "overflows float32"),
        ("i4", [100, 108], "3 bits"),
        ("u1", np.array([1.0, 8.0]), "3 bits"),
    ],
)
def test_scale_offset_changes_values(file, dtype, values, cause):
    dataset = file.create_dataset("old", (2,), dtype, chunks=(2,), scaleoffset=3)
    for write in [
        lambda: dataset.__setitem__(..., values),
        lambda: file.create_dataset("new", data=values, dtype=dtype, scaleoffset=3),
        lambda: file.append("new", values, dtype=dtype, scaleoffset=3),
    ]:
        with pytest.raises(DataLossWarning, match=cause):
            write()
    assert list(file) == ["old"]
    assert not dataset[...].any()


def test_scale_offset_may_round(file):
    file.create_dataset("floats", data=[1.234, -1e9], scaleoffset=1)
    file.create_dataset("as needed", data=[-(2**63), 2**63 - 1], scaleoffset=0)
    file.create_dataset("all bits", data=[-128, 127], dtype="i1", scaleoffset=8)
    assert len(file) == 3


def test_scale_offset_takes_parts_only_within_its_bits(file):
    dataset = file.create_dataset("d", (4,), "i4", chunks=(4,), scaleoffset=3, fillvalue=-9)
    dataset[:3] = [0, 6, -9]
    for value in (7, -1):
        with pytest.raises(DataLossWarning, match="from 0 to 6"):
            dataset[3] = value
    assert dataset[...].tolist() == [0, 6, -9, -9]


@pytest.mark.parametrize("dtype", ["i1", ">i2", "u4", "i8", "u8"])
def test_scale_offset_warns_just_when_a_whole_dataset_changes(path, dtype):
    random = np.random.default_rng(0)
    least = 100 if np.dtype(dtype).kind == "u" else -4
    arrays = (least + random.integers(0, 9, (60, 3, 3))).astype(dtype)
    warned = []
    with h5bind.File(path, "w") as file:
        for number, array in enumerate(arrays):
            options = {"chunks": (2, 2), "scaleoffset": 3, "fillvalue": least + number % 20}
            with warnings.catch_warnings(record=True, action="always") as caught:
                file.create_dataset(str(number), data=array, **options)
            warned.append(bool(caught))
    with h5py.File(path) as file:
        changed = [(file[str(number)][...] != array).any() for number, array in enumerate(arrays)]
    assert warned == changed
    assert any(changed) and not all(changed)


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


@pytest.mark.parametrize(("dtype", "half_a_step"), [("f2", 16.0), ("f4", 2.0**103)])
def test_numbers_that_round_to_the_greatest_float_are_no_loss(file, dtype, half_a_step):
    greatest = float(np.finfo(dtype).max)
    dataset = file.create_dataset("d", (2,), dtype)
    dataset[...] = np.nextafter(greatest + half_a_step, 0) * np.array([1, -1])
    assert dataset[...].tolist() == [greatest, -greatest]
    with pytest.warns(DataLossWarning, match="becomes infinite"):
        dataset[...] = np.array([greatest + half_a_step])
    assert np.isinf(dataset[0])


@pytest.mark.parametrize("decimals", range(1, 7))
@pytest.mark.parametrize("sign", [1, -1])
def test_scale_offset_keeps_a_value_one_step_from_the_fill_value(path, decimals, sign):
    values = sign * np.array([0.5, 0.6, 10.0**-decimals], "f4")
    with h5bind.File(path, "w") as file:
        file.create_dataset("d", data=values, scaleoffset=decimals)
    with h5py.File(path) as file:
        np.testing.assert_allclose(file["d"], values, rtol=0, atol=10.0**-decimals)


def test_szip_after_scale_offset(file):
    with pytest.warns(h5bind.DataLossWarning, match="szip drops"):
        file.create_dataset("d", (64,), "i4", scaleoffset=0, compression="szip")


@pytest.mark.parametrize("data", [["é", "abc"], "abc", [b"abc"], [123]])
def test_text_that_a_dtype_of_unicode_cuts(file, data):
    with pytest.warns(DataLossWarning, match="cut to 2 characters"):
        file.create_dataset("x", data=data, dtype="U2")
    for value in (data, np.array(data)):
        with pytest.warns(DataLossWarning, match="cut to 2 characters"):
            file.attrs.create("x", value, dtype="U2")


def test_a_dtype_of_unicode_counts_characters(file):
    assert file.create_dataset("x", data=["é€"], dtype="U2").asstr()[0] == "é€"
    file.attrs.create("x", np.array(["é€"], "U9"), dtype="U2")
    assert file.attrs["x"][0] == "é€"


@pytest.mark.parametrize("data", ["abc", ["abc"], np.array(["abc"]), np.array(["abc"], object)])
def test_a_dtype_of_unicode_without_a_length_cuts_nothing(file, data):
    file.attrs.create("x", data, dtype=str)
    assert np.ravel(file.attrs["x"]).tolist() == ["abc"]
    assert np.ravel(file.create_dataset("x", data=data, dtype=str)).tolist() == [b"abc"]


@pytest.mark.parametrize("dtype", [str, "U2"])
def test_the_fill_value_of_unicode_is_not_cut(file, dtype):
    assert file.create_dataset("x", (1,), dtype, fillvalue="abc")[0] == b"abc"


def test_the_fill_value_of_a_field_of_unicode_is_not_cut(file):
    fill = np.array(("abc",), [("s", "U3")])
    assert file.create_dataset("x", (1,), [("s", "U2")], fillvalue=fill)[0]["s"] == b"abc"


@pytest.mark.parametrize("item", ["abc", PurePath("abc"), np.timedelta64(100, "s")])
@pytest.mark.parametrize("dtype", ["U2", [("s", "U2")], [("s", str)]])
def test_whatever_becomes_text_is_checked_as_text(file, item, dtype):
    with pytest.raises(DataLossWarning, match="cut to [02] characters"):
        file.create_dataset("x", data=[item], dtype=dtype)
