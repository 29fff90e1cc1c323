"""Every kind of value, in datasets and attributes, in both directions between h5py and h5bind."""

import h5py
import numpy as np
import pytest
from support.comparison import assert_equivalent, described
from support.strategies import random_array

import h5bind
from h5bind import h5a, h5d, h5s, h5t
from h5bind._core.runtime.lock import library_lock

needs_numpy_2 = pytest.mark.skipif(not hasattr(np.dtypes, "StringDType"), reason="needs NumPy 2")
lossy = pytest.mark.filterwarnings("ignore::h5bind.DataLossWarning")


def objects(items, dtype):
    array = np.empty(len(items), dtype)
    for index, item in enumerate(items):
        array[index] = item
    return array


TEXT = h5bind.string_dtype()
RECORD = np.dtype(
    [
        ("flag", "?"),
        ("name", TEXT),
        ("row", h5bind.vlen_dtype(np.dtype("i2"))),
        ("inner", [("z", "c16"), ("tags", TEXT, (2,)), ("code", "S3")]),
    ]
)
NUMBERS = [
    order + code
    for order in "<>"
    for code in ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]
]
FIXED = [
    *NUMBERS,
    "g",
    "G",
    "?",
    "S5",
    "V3",
    h5bind.string_dtype("utf-8", 6),
    h5bind.enum_dtype({"b": 2, "a": 1}, ">i2"),
    h5bind.opaque_dtype("M8[ms]"),
    np.dtype([("a", "u1"), ("b", "f8"), ("c", "i2", (2, 2))], align=True),
    np.dtype(
        {"names": ["late", "early"], "formats": ["i4", "f4"], "offsets": [8, 0], "itemsize": 16}
    ),
]
VALUES = [
    *(random_array(np.random.default_rng(0), (2, 3), dtype) for dtype in FIXED),
    objects(["", "ü", "日本語"], TEXT),
    objects([b"", b"plain"], h5bind.string_dtype("ascii")),
    objects([np.arange(n, dtype="f4") for n in (0, 3, 1)], h5bind.vlen_dtype("f4")),
    np.array([(True, "é", np.arange(3, dtype="i2"), (1j, ["x", "y"], b"abc"))] * 2, RECORD),
    np.zeros((0, 3)),
    1,
    2.5,
    True,
    1 + 2j,
    "ü",
    b"bytes",
    np.bytes_(b"fixed"),
    np.void(b"\0raw"),
    ["a", "bc"],
    [[b"a"], [b"bc"]],
    [1, 2.5],
    [],
]


def store(library, path, value):
    with library.File(path, "w") as file:
        file["d"] = value
        file.attrs["a"] = value


@pytest.mark.parametrize("value", VALUES, ids=lambda value: str(getattr(value, "dtype", value)))
def test_each_library_reads_both_files_alike(tmp_path, value):
    store(h5py, tmp_path / "theirs", value)
    store(h5bind, tmp_path / "ours", value)
    with h5py.File(tmp_path / "theirs") as expected:
        for library, name in ((h5bind, "theirs"), (h5bind, "ours"), (h5py, "ours")):
            with library.File(tmp_path / name) as file:
                assert_equivalent(file["d"][()], expected["d"][()])
                assert_equivalent(file["d"][...], expected["d"][...])
                assert_equivalent(file["d"].dtype, expected["d"].dtype)
                assert_equivalent(file.attrs["a"], expected.attrs["a"])


@pytest.mark.parametrize("stored", ["u1", "i2", ">u4", "i8", "u8", "f4", ">f8"])
@pytest.mark.parametrize("given", ["i1", ">i4", "u8", "i8", "f2", "f4", "f8", "?"])
@lossy
def test_numbers_convert_as_in_h5py(tmp_path, stored, given):
    with np.errstate(all="ignore"):
        extremes = np.array([0, 1.9, -1.9, 100, -100, 300, 6e4, -7e4, 3e9, 1e15]).astype(given)
    extremes = extremes[np.isfinite(extremes)]  # libhdf5 turns float16's infinity into any integer
    results = []
    for library in (h5bind, h5py):
        if library is h5py and given == "f2":
            extremes = extremes.astype("f4")  # and lets a negative float16 wrap around in uint64
        with library.File(tmp_path / library.__name__, "w") as file:
            written = file.create_dataset("written", data=extremes, dtype=stored)
            as_given = file.create_dataset("given", data=extremes)
            results.append((written[...], as_given.astype(stored)[...]))
    for ours, theirs in zip(*results, strict=True):
        assert_equivalent(ours, theirs)


def test_unicode_arrays_are_stored_as_utf8(path):
    text = np.array([["a", "日本"], ["", "ü"]])
    records = np.array([("é", 1)], [("name", "U10"), ("n", "i2")])
    with h5bind.File(path, "w") as file:
        file["text"] = file.attrs["text"] = text
        file["records"] = records
        file.attrs["scalar"] = np.str_("ü")
        file.create_dataset("later", (2,), "U3")[:] = text[0]
    with h5py.File(path) as file:
        assert h5py.check_string_dtype(file["text"].dtype) == ("utf-8", None)
        assert file["text"].asstr()[...].tolist() == file.attrs["text"].tolist() == text.tolist()
        assert file["records"][0].tolist() == ("é".encode(), 1)
        assert file.attrs["scalar"] == "ü"
        assert file["later"].asstr()[1] == "日本"


@needs_numpy_2
def test_string_dtype_of_numpy_2(file):
    text = np.array(["a", "日本", ""], "T")
    file["d"] = file.attrs["a"] = text
    assert file["d"].astype("T")[::-1].tolist() == text[::-1].tolist()
    assert file["d"].astype("T")[...].dtype == text.dtype
    assert file.attrs["a"].tolist() == text.tolist()
    fixed = file.create_dataset("fixed", (3,), "S6")
    fixed[...] = text
    assert np.array(fixed, "T").tolist() == text.tolist()


@pytest.mark.parametrize("dtype", ["M8[ns]", ">M8[D]", "m8[15s]"])
def test_times_are_stored_as_h5py_reads_them(path, dtype):
    times = np.array([0, 12345, "NaT"], dtype)
    with h5bind.File(path, "w") as file:
        file["d"] = file.attrs["a"] = times
        file["records"] = np.array([(time,) for time in times], [("t", dtype)])
    for library in (h5py, h5bind):
        with library.File(path) as file:
            for values in (file["d"][...], file.attrs["a"], file["records"]["t"]):
                assert values.dtype == times.dtype
                assert values.tobytes() == times.tobytes()


@pytest.mark.parametrize("base", ["<i4", ">i4", ">f8"])
def test_ragged_rows(file, base):
    dtype = h5bind.vlen_dtype(base)
    even = file.create_dataset("even", data=[[1, 2], [3, 4]], dtype=dtype)
    assert even.shape == (2,)
    assert [row.tolist() for row in even] == [[1, 2], [3, 4]]
    even[:] = np.array([[5, 6], [7, 8]])
    assert [row.tolist() for row in even[[1, 1, 0]]] == [[7, 8], [7, 8], [5, 6]]
    even[:] = [9]
    assert [row.tolist() for row in even] == [[9], [9]]
    uneven = file.create_dataset("uneven", data=[[[1], []], [[2, 3], [4]]], dtype=dtype)
    assert [row.tolist() for row in uneven[...].flat] == [[1], [], [2, 3], [4]]
    for bad in (5, np.ones((2, 2)), "text"):
        with pytest.raises((TypeError, ValueError)):
            even[0] = bad


@lossy
def test_fields(file):
    records = file.create_dataset("d", (3,), RECORD, chunks=(2,))
    records["name"] = ["a", "b", "c"]
    records[1, "flag"] = True
    records[0, "row"] = [1, 2]
    records[2:] = np.array([("z", 1.0)], [("name", TEXT), ("unknown", "f4")])
    assert records["name", "flag"].tolist() == [(b"a", False), (b"b", True), (b"z", False)]
    assert records.fields("row")[0].tolist() == [1, 2]
    assert records.fields(["flag"])[::-1].dtype.names == ("flag",)
    with pytest.raises(ValueError, match="does not appear"):
        records["nmae"]


@pytest.mark.parametrize("chunks", [None, (2,)])
def test_array_type(file, chunks):
    values = np.arange(24, dtype="i4").reshape(4, 2, 3)
    dataset = file.create_dataset("d", data=values, dtype="(2,3)i4", chunks=chunks)
    assert dataset.shape == (4,)
    dataset[1:3] = values[1:3] = values[0, :, ::-1].copy()
    assert np.array_equal(dataset[[3, 1]], values[[3, 1]])
    assert np.array_equal(np.array(dataset, "f8"), values)


@pytest.mark.parametrize(
    ("dtype", "fill", "expected"),
    [
        ("u1", 300, 255),
        ("S3", "ab", b"ab"),
        (h5bind.string_dtype("utf-8", 4), "é", "é".encode()),
        (TEXT, "é", "é".encode()),
        ("i2,f4", (1, 2), (1, 2)),
    ],
)
@lossy
def test_fill_values(path, dtype, fill, expected):
    with h5bind.File(path, "w") as file:
        file.create_dataset("d", (2,), dtype, fillvalue=fill, chunks=(1,))
    with h5bind.File(path) as ours:
        assert np.asarray(ours["d"].fillvalue).tolist() == expected
    for library in (h5bind, h5py):
        with library.File(path, "r+") as file:
            assert file["d"][...].tolist() == [expected] * 2


def stored_as(file, datatype, raw):
    """Make a dataset and an attribute of a low-level type, with these bytes."""
    space = h5s.create_simple((len(raw) // datatype.get_size(),))
    data = np.frombuffer(raw, f"V{datatype.get_size()}")
    h5d.create(file.id, b"d", datatype, space).write(h5s.ALL, h5s.ALL, data, datatype)
    h5a.create(file["d"].id, b"a", datatype, space).write(data, datatype)
    values = file["d"][...]
    assert_equivalent(file["d"].attrs["a"], values)
    return values


def small_float(size, exponent, mantissa):
    datatype = h5t.IEEE_F32LE.copy()
    datatype.set_fields(exponent + mantissa, mantissa, exponent, 0, mantissa)
    datatype.set_size(size)
    datatype.set_ebias(2 ** (exponent - 1) - 1)
    return datatype


def resized(datatype, size):
    datatype = datatype.copy()
    datatype.set_size(size)
    datatype.set_precision(8 * size)
    return datatype


def tagged(tag, size):
    datatype = h5t.create(h5t.OPAQUE, size)
    datatype.set_tag(tag)
    return datatype


def padded(strpad):
    datatype = h5t.C_S1.copy()
    datatype.set_size(4)
    datatype.set_strpad(strpad)
    return datatype


@pytest.mark.parametrize(
    ("make", "raw", "dtype", "expected"),
    [
        (lambda: tagged(b"anything", 2), b"ab", "V2", [b"ab"]),
        (lambda: tagged(b"NUMPY:|O", 8), b"12345678", "V8", [b"12345678"]),
        (lambda: tagged(b"NUMPY:<f8", 2), b"ab", "V2", [b"ab"]),
        (lambda: h5t.STD_B16BE, b"\1\2", ">u2", [0x102]),
        (lambda: h5t.UNIX_D32BE, b"\0\0\1\0", ">i4", [256]),
        (lambda: resized(h5t.STD_I32LE, 3), b"\xff\xff\xff\0\0\1", "<i4", [-1, 65536]),
        (lambda: small_float(2, 8, 7), b"\xc0\x3f\x00\xff", "<f4", [1.5, -(2.0**127)]),
        (lambda: small_float(1, 4, 3), b"\x3c\xc0", "<f2", [1.5, -2]),
        (lambda: small_float(1, 5, 2), b"\x3e", "<f2", [1.5]),
        (lambda: padded(h5t.STR_SPACEPAD), b"ab  ", "S4", [b"ab"]),
        (lambda: padded(h5t.STR_NULLTERM), b"a\0xx", "S4", [b"a"]),
    ],
)
def test_types_of_other_programs(file, make, raw, dtype, expected):
    values = stored_as(file, make(), raw)
    assert values.dtype == dtype
    assert values.tolist() == expected


def test_numbers_too_wide_for_numpy_are_bytes_that_convert(file):
    raw = (-5).to_bytes(16, "little", signed=True) + (2**100).to_bytes(16, "little")
    assert stored_as(file, resized(h5t.STD_I64LE, 16), raw).tobytes() == raw
    assert file["d"].astype("i8")[...].tolist() == [-5, 2**63 - 1]

    quad = resized(h5t.IEEE_F64LE, 16)
    quad.set_fields(127, 112, 15, 0, 112)
    quad.set_ebias(16383)
    stored_as(file.create_group("quad"), quad, bytes(13) + b"\x80\xff\x3f")
    assert file["quad/d"].astype("f8")[0] == 1.5


def test_member_that_needs_more_room_and_a_name_that_is_not_utf8(file):
    compound = h5t.create(h5t.COMPOUND, 3)
    compound.insert(b"caf\xe9", 0, small_float(2, 8, 7))
    compound.insert(b"n", 2, h5t.STD_U8LE)
    values = stored_as(file, compound, b"\xc0\x3f\x07")
    assert values.dtype.names == ("caf\udce9", "n")
    assert values.tolist() == [(1.5, 7)]
    assert file["d"]["caf\udce9"].tolist() == [1.5]


@pytest.mark.skipif(not h5bind.get_config().has_native_complex, reason="needs HDF5 2.0")
def test_native_complex(path):
    with h5bind.File(path, "w") as file:
        file.create_dataset("d", data=np.array([1 + 2j, -3j]), dtype=h5t.COMPLEX_IEEE_F32BE)
    for library in (h5py, h5bind):
        with library.File(path) as file:
            assert file["d"].id.get_type().get_class() == h5t.COMPLEX
            assert file["d"][...].tolist() == [1 + 2j, -3j]


def test_empty(file):
    file["d"] = file.attrs["a"] = h5bind.Empty("i2")
    assert file["d"][()] == file.attrs["a"] == h5bind.Empty("i2")
    assert (file["d"].shape, file["d"].size, file["d"].maxshape) == (None, None, None)


def test_special_dtypes_are_h5pys():
    for make in (
        lambda h5: h5.string_dtype("ascii", 3),
        lambda h5: h5.special_dtype(vlen=str),
        lambda h5: h5.special_dtype(enum=("i2", {"a": 1})),
        lambda h5: h5.special_dtype(ref=h5.RegionReference),
        lambda h5: h5.opaque_dtype("m8[s]"),
        lambda h5: h5.complex_compat_dtype(">c16"),
    ):
        assert described(make(h5bind)) == described(make(h5py))


def test_an_enum_on_another_enum_has_its_own_names():
    dtype = h5bind.enum_dtype({"new": 2}, h5bind.enum_dtype({"old": 1}, ">i2"))
    assert (dtype, h5bind.check_enum_dtype(dtype)) == (">i2", {"new": 2})


@pytest.mark.skipif(np.finfo("g").maxexp <= 1024, reason="long double is a double here")
def test_an_integer_beyond_any_double_fits_a_long_double(file):
    dataset = file.create_dataset("d", (1,), "g")
    dataset[0] = 2**1100
    assert dataset[0] == np.longdouble(2) ** 1100


PAIR = np.dtype([("a", "i4"), ("b", "f8")])


def pair_within(dtype):
    dtype = dtype.base
    return dtype if "a" in dtype.names else pair_within(dtype[0])


@pytest.mark.parametrize(
    "dtype", [PAIR, [("in", PAIR)], [("in", PAIR, (2,)), ("s", TEXT)], (PAIR, (2,))], ids=str
)
@pytest.mark.parametrize(
    "take",
    [
        lambda dataset: dataset,
        lambda dataset: dataset[...],
        lambda dataset: dataset[0],
        lambda dataset: (
            dataset.fields(list(dataset.dtype.names))[...] if dataset.dtype.names else dataset[:1]
        ),
    ],
)
def test_renaming_the_fields_of_a_result_changes_no_other(file, dtype, take):
    dataset = file.create_dataset("d", (2, 2), dtype)
    values = dataset[...]
    pairs = values["in"] if "in" in values.dtype.names else values
    pairs["a"], pairs["b"] = 1, 2.5
    dataset[...] = values
    expected = repr(values)
    assert repr(dataset[...]) == expected
    pair_within(take(dataset).dtype).names = ("b", "a")
    assert repr(file["d"][...]) == repr(values) == expected
    assert pair_within(file["d"].dtype) == PAIR


def test_fields_that_were_renamed_are_written_by_their_new_names(file):
    dataset = file.create_dataset("d", data=np.array([(1, 2.0)], PAIR))
    values = dataset[...]
    values.dtype.names = ("b", "a")
    dataset[...] = values
    assert dataset[...].tolist() == [(2, 1.0)]


def test_renaming_the_fields_of_a_ragged_row_changes_no_other(file):
    dataset = file.create_dataset("d", (1,), h5bind.vlen_dtype(PAIR))
    dataset[0] = np.array([(1, 2.5)], PAIR)
    dataset[0].dtype.names = ("b", "a")
    assert dataset[0]["a"].tolist() == [1]


def test_attribute_of_an_array_type_of_strings_is_text(file):
    file.attrs.create("a", np.array([["x", "é"]], object), dtype=np.dtype((TEXT, (2,))))
    assert file.attrs["a"].tolist() == [["x", "é"]]


def test_attribute_that_is_read_and_replaced_under_the_lock(file):
    file.attrs["n"] = 0
    with library_lock:  # h5py's `phil`
        assert file.attrs.get_id("n").dtype.kind == "i"
        del file.attrs["n"]
        file.attrs["n"] = "text"
        assert file.attrs["n"] == "text"
        file.attrs["n"] = 0
        for _ in range(3):
            file.attrs["n"] += 1
    assert file.attrs["n"] == 3


@pytest.mark.parametrize("shape", [(), (1,), (2, 3)])
@pytest.mark.parametrize("by_name", [True, False])
def test_first_write_of_one_field_leaves_the_fill_value_in_the_others(file, shape, by_name):
    dataset = file.create_dataset("d", shape, PAIR, fillvalue=np.array((1, 2.5), PAIR))
    if by_name:
        dataset["a"] = 7
    else:
        dataset[...] = np.full(shape, 7, [("a", "i4")])
    assert dataset[...].tolist() == np.full(shape, np.array((7, 2.5), PAIR)).tolist()
