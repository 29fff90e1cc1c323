import copy
import pickle

import h5py
import numpy as np
import pytest

from h5bind import h5t

PREDEFINED = [name for name, value in vars(h5t).items() if isinstance(value, h5t.TypeID)]
GETTERS = (
    *("class", "size", "order", "precision", "offset", "pad", "sign", "fields", "ebias", "norm"),
    *("inpad", "cset", "strpad", "tag", "nmembers", "array_ndims", "array_dims"),
)


def facts(datatype):
    getters = {name: getattr(datatype, f"get_{name}", None) for name in GETTERS}
    return type(datatype).__name__, {name: get() for name, get in getters.items() if get}


def record(h5):
    datatype = h5.h5t.create(h5.h5t.COMPOUND, 32)
    datatype.insert(b"n", 2, h5.h5t.STD_I16BE)
    datatype.insert(b"x", 16, h5.h5t.array_create(h5.h5t.IEEE_F32LE, (1, 3)))
    return datatype


def colours(h5):
    datatype = h5.h5t.enum_create(h5.h5t.STD_I16BE)
    for name, value in [(b"red", -3), (b"green", 258), (b"clipped", 10**6)]:
        datatype.enum_insert(name, value)
    return datatype


@pytest.mark.parametrize("name", PREDEFINED)
def test_predefined_types_are_h5pys(name):
    assert facts(getattr(h5t, name)) == facts(getattr(h5py.h5t, name))
    assert getattr(h5t, name).locked


@pytest.mark.parametrize(
    ("name", "setter", "values"),
    [
        ("STD_I32LE", "order", (h5t.ORDER_BE,)),
        ("STD_I32LE", "sign", (h5t.SGN_NONE,)),
        ("STD_I32LE", "precision", (12,)),
        ("STD_I32LE", "offset", (8,)),
        ("STD_I32LE", "pad", (h5t.PAD_ONE, h5t.PAD_BACKGROUND)),
        ("IEEE_F32LE", "fields", (30, 22, 8, 0, 22)),
        ("IEEE_F32LE", "ebias", (100,)),
        ("IEEE_F32LE", "norm", (h5t.NORM_NONE,)),
        ("IEEE_F32LE", "inpad", (h5t.PAD_ONE,)),
        ("C_S1", "size", (9,)),
        ("C_S1", "size", (h5t.VARIABLE,)),
        ("C_S1", "cset", (h5t.CSET_UTF8,)),
        ("C_S1", "strpad", (h5t.STR_SPACEPAD,)),
        ("PYTHON_OBJECT", "tag", (b"mine",)),
    ],
)
def test_setters(same, name, setter, values):
    def change(h5, _):
        datatype = getattr(h5.h5t, name).copy()
        getattr(datatype, f"set_{setter}")(*values)
        return facts(datatype)

    assert same(change) != facts(getattr(h5t, name))


def test_compound(same):
    def examine(h5, _):
        datatype = record(h5)
        members = [
            (
                datatype.get_member_name(index),
                datatype.get_member_class(index),
                datatype.get_member_offset(index),
                facts(datatype.get_member_type(index)),
            )
            for index in range(datatype.get_nmembers())
        ]
        datatype.pack()
        found = [datatype.detect_class(kind) for kind in (h5t.FLOAT, h5t.STRING)]
        return members, datatype.get_member_index(b"x"), found, datatype.dtype

    assert same(examine)[-1].itemsize == 14


def test_enumeration(same):
    def examine(h5, _):
        datatype = colours(h5)
        return (
            [datatype.get_member_value(index) for index in range(3)],
            datatype.enum_valueof(b"green"),
            datatype.enum_nameof(-3),
            facts(datatype.get_super()),
            datatype.dtype.metadata["enum"],
        )

    assert same(examine)[:3] == ([-3, 258, 32767], 258, b"red")


def test_enumeration_takes_long_names_and_all_of_uint64():
    datatype = h5t.enum_create(h5t.STD_U64BE)
    datatype.enum_insert(b"n" * 5000, 2**64 - 1)
    assert datatype.enum_nameof(2**64 - 1) == b"n" * 5000
    assert datatype.get_member_value(0) == 2**64 - 1


@pytest.mark.parametrize("logical", [False, True])
@pytest.mark.parametrize(
    "dtype",
    [
        *("?", ">u2", "<f2", "g", "S5", "V3", "(2,3)i1", "i1,f8"),
        h5py.string_dtype(),
        h5py.vlen_dtype("i4"),
        h5py.enum_dtype({"a": 1}),
        h5py.ref_dtype,
    ],
    ids=repr,
)
def test_py_create(same, dtype, logical):
    same(lambda h5, _: facts(h5.h5t.py_create(dtype, logical=logical)))


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda t: pickle.loads(pickle.dumps(t))]
)
@pytest.mark.parametrize("dtype", ["i1,(2,)f8", "?", ">f4", h5py.vlen_dtype("i4")], ids=repr)
def test_clones_are_equal(clone, dtype):
    datatype = h5t.py_create(dtype, logical=True)
    assert type(clone(datatype)) is type(datatype)
    assert clone(datatype) == datatype
    assert clone(datatype) != h5t.STD_I8LE


def test_decode_reads_h5pys_encoding_and_refuses_every_truncation():
    encoded = record(h5py).encode()
    assert h5t.decode(encoded).dtype == record(h5py).dtype
    for length in range(len(encoded)):
        with pytest.raises(RuntimeError):
            h5t.decode(encoded[:length])


def test_only_locked_and_committed_types_hash(file):
    datatype = h5t.STD_I32LE.copy()
    with pytest.raises(TypeError):
        hash(datatype)
    datatype.commit(file.id, b"int")
    assert datatype.committed()
    assert hash(datatype) == hash(h5t.open(file.id, b"int"))
    locked = datatype.copy()
    locked.lock()
    assert not locked.committed()
    assert hash(locked) == hash(h5t.STD_I32LE)


def test_find(same):
    def find(h5, _):
        source = h5.h5t.STD_I32LE
        return h5.h5t.find(source, h5.h5t.IEEE_F64BE), h5.h5t.find(source, record(h5))

    assert same(find) == ((h5t.BKG_NO,), None)


def test_convert_widens_in_place():
    buffer = np.zeros(3, "<f8")
    buffer.view(">i2")[:3] = 1, -2, 3
    h5t.convert(h5t.STD_I16BE, h5t.IEEE_F64LE, 3, buffer)
    assert buffer.tolist() == [1, -2, 3]


@pytest.mark.parametrize("with_background", [False, True])
def test_convert_compounds(with_background):
    source, target = np.dtype([("a", "<i4"), ("b", "<i4")]), np.dtype([("b", ">i4"), ("c", "<i4")])
    buffer = np.array([(1, 2), (3, 4)], source)
    background = np.array([(0, 8), (0, 9)], target) if with_background else None
    h5t.convert(h5t.py_create(source), h5t.py_create(target), 2, buffer, background)
    expected = [(2, 8), (4, 9)] if with_background else [(2, 2), (4, 4)]
    assert buffer.view(target).tolist() == expected


@pytest.mark.parametrize(
    ("kind", "count", "buffer", "background"),
    [
        (ValueError, 3, np.ones(23, "u1"), None),
        (ValueError, 2**61, np.ones(24, "u1"), None),
        (ValueError, 3, np.ones(24, "u1"), np.ones(23, "u1")),
        (TypeError, 3, np.ones(48, "u1")[::2], None),
        (TypeError, 3, np.frombuffer(bytes(24), "u1"), None),
        (TypeError, 3, np.ones(3, object), None),
    ],
)
def test_convert_refuses_unfit_buffers(kind, count, buffer, background):
    before = buffer.copy()
    with pytest.raises(kind):
        h5t.convert(h5t.STD_I16BE, h5t.IEEE_F64LE, count, buffer, background)
    np.testing.assert_array_equal(buffer, before)


@pytest.mark.parametrize(
    "dtype", [h5py.string_dtype(), h5py.vlen_dtype("i4"), [("a", h5py.string_dtype(), 2)]], ids=repr
)
def test_convert_refuses_pointers(dtype):
    datatype = h5t.py_create(dtype, logical=True)
    with pytest.raises(TypeError, match="pointers"):
        h5t.convert(datatype, datatype, 1, np.ones(64, "u1"))


@pytest.mark.parametrize(
    ("kind", "call"),
    [
        (ValueError, lambda h5, f: h5.h5t.create(h5t.INTEGER, 4)),
        (ValueError, lambda h5, f: h5.h5t.create(h5t.COMPOUND, 0)),
        (ValueError, lambda h5, f: h5.h5t.create(h5t.OPAQUE, 1).set_tag(b"x" * 300)),
        (ValueError, lambda h5, f: h5.h5t.array_create(h5.h5t.STD_I8LE, (0,))),
        (ValueError, lambda h5, f: h5.h5t.array_create(h5.h5t.STD_I8LE, [1])),
        (ValueError, lambda h5, f: h5.h5t.array_create(h5.h5t.STD_I8LE, (1,) * 33)),
        (ValueError, lambda h5, f: h5.h5t.STD_I8LE.copy().set_order(9)),
        (ValueError, lambda h5, f: h5.h5t.STD_I8LE.copy().set_pad(9, 0)),
        (ValueError, lambda h5, f: h5.h5t.STD_I8LE.copy().set_sign(9)),
        (ValueError, lambda h5, f: h5.h5t.C_S1.copy().set_cset(99)),
        (ValueError, lambda h5, f: record(h5).get_member_name(2)),
        (ValueError, lambda h5, f: record(h5).get_member_type(-1)),
        (ValueError, lambda h5, f: record(h5).insert(b"late", 40, h5.h5t.STD_I8LE)),
        (ValueError, lambda h5, f: record(h5).insert(b"overlap", 3, h5.h5t.STD_I8LE)),
        (RuntimeError, lambda h5, f: record(h5).get_member_index(b"absent")),
        (TypeError, lambda h5, f: colours(h5).enum_nameof(0)),
        (TypeError, lambda h5, f: colours(h5).enum_valueof(b"absent")),
        (TypeError, lambda h5, f: colours(h5).enum_insert(b"red", 0)),
        (TypeError, lambda h5, f: h5.h5t.STD_I8LE.set_size(2)),
        (KeyError, lambda h5, f: h5.h5t.open(f.id, b"group")),
        (KeyError, lambda h5, f: record(h5).commit(f.id, b"group")),
    ],
)
def test_errors(both_raise, kind, call):
    both_raise(kind, call)


@pytest.mark.parametrize(
    "call",
    [
        lambda: h5t.array_create(h5t.STD_I64LE, (2**31, 2**31)),
        lambda: h5t.create(h5t.COMPOUND, 8).insert(b"x", 2**64 - 2, h5t.STD_I32LE),
        lambda: h5t.create(h5t.COMPOUND, 8).get_member_offset(0),
        lambda: h5t.STD_I32LE.copy().set_offset(2**64 - 8),
        lambda: h5t.IEEE_F32LE.copy().set_fields(31, 2**64 - 4, 8, 0, 23),
    ],
)
def test_numbers_that_libhdf5_would_not_catch(call):
    with pytest.raises(ValueError, match=r"\d"):
        call()
