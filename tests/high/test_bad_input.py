"""A mistake with a dataset or an attribute names file, object and cause, and changes nothing."""

import os
import zlib

import h5py
import numpy as np
import pytest
from support.strategies import FEATURES, assert_same, engine_switched

import h5bind

VALUES = np.arange(24, dtype="i4").reshape(6, 4)


@pytest.fixture
def dataset(file):
    return file.create_dataset("group/data", data=VALUES, chunks=(2, 4), maxshape=(8, 4))


def assert_names(caught, *parts):
    for part in ("test.h5", *parts):
        assert part in str(caught.value)


@pytest.mark.parametrize(
    ("key", "kind", "cause"),
    [
        (6, IndexError, "Index (6) out of range for (0-5)"),
        ((0, -5), IndexError, "axis 1"),
        ([0, 6], IndexError, "Index (6)"),
        (2**70, IndexError, "out of range"),
        (np.array([2**63], "u8"), IndexError, "out of range"),
        (([0, 1], [0, 1, 2]), IndexError, "could not be broadcast"),
        ((0, 0, 0), ValueError, "3 indexing arguments for 2 dimensions"),
        ((..., ...), ValueError, "Only one ellipsis"),
        (slice(0, 1, 0), ValueError, "step cannot be zero"),
        (1.0, TypeError, "can't process 1.0"),
        ([1.0], TypeError, "integer dtypes"),
        (np.ones(5, bool), TypeError, "incompatible shape"),
        (h5bind.MultiBlockSlice(0, 2, 4), ValueError, "does not fit"),
    ],
)
def test_bad_index(dataset, key, kind, cause):
    with pytest.raises(kind) as caught:
        dataset[key]
    assert_names(caught, "/group/data", cause)
    with pytest.raises(kind):
        dataset[key] = 0
    assert_same(dataset[...], VALUES)


@pytest.mark.parametrize(
    ("value", "kind", "cause"),
    [
        ([1, 2, 3], TypeError, "Can't broadcast (3,) -> (6, 4)"),
        (np.ones((2, 6, 4)), TypeError, "Can't broadcast"),
        (np.ones(4, complex), TypeError, "No conversion path"),
        (np.array([b"1"]), OSError, "No conversion path"),
        (["one"], ValueError, "invalid literal"),
    ],
)
def test_bad_value(dataset, value, kind, cause):
    with pytest.raises(kind) as caught:
        dataset[...] = value
    assert_names(caught, "/group/data", cause)
    assert_same(dataset[...], VALUES)


def test_one_bad_string_among_many_writes_none(file):
    dataset = file.create_dataset("d", data=["old"] * 600_000)
    with pytest.raises(ValueError, match="embedded NULL"):
        dataset[::-1] = ["a\0b"] + ["new"] * 599_999
    assert set(dataset[::1000]) == {b"old"}


@pytest.mark.parametrize(
    ("size", "kind"),
    [((9, 4), RuntimeError), ((3, 5), RuntimeError), ((3,), TypeError), ((-1, 4), OverflowError)],
)
def test_bad_resize(dataset, size, kind):
    with pytest.raises(kind) as caught:
        dataset.resize(size)
    assert_names(caught, "/group/data")
    assert_same(dataset[...], VALUES)


@pytest.mark.parametrize(
    ("options", "kind", "cause"),
    [
        ({"data": [{}]}, TypeError, "no native HDF5 equivalent"),
        ({"data": [1, 2], "shape": 3}, ValueError, "incompatible with data"),
        ({"data": [1], "compression": "gzp"}, ValueError, "unavailable"),
        ({"data": [1], "compression": "gzip", "compression_opts": 10}, ValueError, "0-9"),
        ({"data": [1], "chunks": (2,)}, ValueError, "greater than data shape"),
        ({"data": [1], "chunk": (1,)}, TypeError, "'chunk'"),
        ({"data": 1, "compression": "gzip"}, TypeError, "Scalar"),
        ({"data": ["a\0b"]}, ValueError, "embedded NULL"),
        ({"data": np.ones(2, complex), "dtype": "f4"}, TypeError, "No conversion path"),
    ],
)
def test_failed_creation_leaves_nothing(file, options, kind, cause):
    with pytest.raises(kind) as caught:
        file.create_dataset("new/name", **options)
    assert_names(caught, "/new/name", cause)
    assert list(file) == []


WRITES = [
    lambda dataset: dataset.__setitem__(0, 1),
    lambda dataset: dataset.resize((2, 4)),
    lambda dataset: dataset.attrs.__setitem__("new", 1),
    lambda dataset: dataset.attrs.__setitem__("unit", "km"),
    lambda dataset: dataset.attrs.modify("unit", "km"),
]


@pytest.mark.parametrize("write", WRITES)
def test_write_in_mode_r(path, file, dataset, write):
    dataset.attrs["unit"] = "m"
    file.close()
    before = path.read_bytes()
    with h5bind.File(path) as reader:
        with pytest.raises((OSError, RuntimeError)) as caught:
            write(reader["group/data"])
        assert_names(caught, "/group/data", "no write intent")
        assert_same(reader["group/data"][...], VALUES)
        assert dict(reader["group/data"].attrs) == {"unit": "m"}
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "use", [*WRITES, lambda d: d[0], lambda d: d.shape, lambda d: d.attrs["unit"], np.array]
)
def test_use_after_close(file, dataset, use):
    file.close()
    with pytest.raises(ValueError, match="the file is closed") as caught:
        use(dataset)
    assert_names(caught, "/group/data")


def test_dtype_outlives_the_file_once_it_is_known(file, dataset):
    assert dataset.dtype == "i4"
    file.close()
    assert dataset.dtype == "i4"


@pytest.mark.parametrize("track_order", [False, True])
def test_failed_replacement_keeps_the_old_attribute(path, track_order):
    with h5bind.File(path, "w", libver="earliest", track_order=track_order) as file:
        file.attrs["a"] = ["old", "value"]
        too_large = [] if track_order else [np.zeros(10_000)]
        for bad in [None, "a\0b", *too_large]:
            with pytest.raises((TypeError, ValueError, OSError)) as caught:
                file.attrs["a"] = bad
            assert_names(caught)
            assert file.attrs["a"].tolist() == ["old", "value"]


def damage(path, options):
    with h5py.File(path, "w") as file:
        values = np.arange(4096, dtype="i4").reshape(64, 64)
        dataset = file.create_dataset("d", data=values, chunks=(16, 32), **options)
        chunk = dataset.id.get_chunk_info_by_coord((32, 32))
    with path.open("r+b") as raw:
        raw.seek(chunk.byte_offset + 2)
        raw.write(b"\xff" * (chunk.size - 4))
    return values


@pytest.mark.parametrize("engine", [True, False])
@pytest.mark.parametrize(
    "options",
    [{"compression": "gzip"}, {"compression": "lzf", "shuffle": True}, {"fletcher32": True}],
)
def test_damaged_chunk_is_named(path, options, engine):
    values = damage(path, options)
    with h5bind.File(path, "r+") as file, engine_switched(engine):
        for key in (..., (40, 40), [3, 33], values % 2 == 0):
            with pytest.raises(OSError, match=r"chunk at \(32, 32\) is damaged") as caught:
                file["d"][key]
            assert_names(caught, "'/d'")
        with pytest.raises(OSError, match="'/d'"):
            file["d"][40, 40] = 0
        assert_same(file["d"][:32], values[:32])
        file["d"][32:48, 32:] = values[32:48, 32:]
        assert_same(file["d"][...], values)


@pytest.mark.skipif(not FEATURES["libdeflate"], reason="built without libdeflate")
@pytest.mark.parametrize("length", [15, 17])
def test_chunk_of_the_wrong_length(file, length):
    dataset = file.create_dataset("d", (32,), "u1", chunks=(16,), compression="gzip")
    dataset.id.write_direct_chunk((16,), zlib.compress(bytes(length)))
    with pytest.raises(OSError, match=r"chunk at \(16,\) is damaged: .* wrong length"):
        dataset[...]


@pytest.mark.parametrize("chunks", [None, (2**15,)])
def test_file_cut_short_while_it_is_open(path, chunks):
    with h5bind.File(path, "w") as file:
        file.create_dataset("d", data=np.arange(2**18), chunks=chunks)
    with h5bind.File(path) as file:
        dataset = file["d"]
        dataset[...]
        os.truncate(path, 2**20)
        with pytest.raises(OSError, match="truncated") as caught:
            dataset[-1]
    assert_names(caught, "'/d'")


def test_a_shape_mismatch_has_h5pys_very_argument(file):
    with pytest.raises(TypeError, match="'/x'") as caught:
        file.create_dataset("x", (3, 2), "i4")[:] = np.ones((5, 2))
    assert caught.value.args == ("Can't broadcast (5, 2) -> (3, 2)",)
