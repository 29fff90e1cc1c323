"""`h5bind.save` and `h5bind.load`."""

import os
import signal
import subprocess
import sys
import zlib
from collections import deque

import h5py
import numpy as np
import pytest

import h5bind

RECORD = np.dtype([("id", ">u2"), ("inner", [("name", "U3"), ("xy", "f4", 2)]), ("tags", "U2", 2)])
VALUES = {
    "large": np.arange(30_000.0).reshape(100, 300),
    "fortran": np.asfortranarray(np.arange(6000, dtype=">i4").reshape(20, 300)),
    "small": np.array([True, False]),
    "no rows": np.zeros((0, 3), "f2"),
    "0-d": np.array(1 + 2j),
    "dates": np.array(["2024-02-29", "NaT"], "M8[D]"),
    "unicode": np.array([["a", "折り紙"], ["", "x\0y"]], "U7"),
    "long 0-d": np.array("é" * 70_000),
    "fixed bytes": np.array([b"\xff", b"abcd"]),
    "declared bytes": np.array(["é".encode()], h5bind.string_dtype("utf-8", 4)),
    "objects": np.array([["a", "é"], ["", "long" * 9]], object),
    "records": np.array([(1, ("é", (1, 2)), ("a", "ü"))] * 500, RECORD),
    "numpy scalars": {"f": np.float32(0.1), "d": np.float64(2), "t": np.timedelta64(3, "s")},
    "numbers": {"int": -3, "float": 0.1, "bool": True, "complex": 1j, "huge": -(7**9000)},
    "text": {"plain": "crème", "empty": "", "nul": "a\0\0", "long": "é" * 70_000},
    "bytes": {"some": b"\0\xff\0", "empty": b"", "long": bytes(70_000)},
    "nothing": {"none": None, "dict": {}},
    "keys": dict.fromkeys(["z", "a/b", "/", "", ".", "..", "%", "%2F", "x\0", "é"], 1),
    "generator": np.random.default_rng(0).bit_generator.state,
}


def same(actual, expected):
    if type(actual) is not type(expected):
        return False
    if isinstance(expected, dict):
        return list(actual) == list(expected) and all(same(actual[k], expected[k]) for k in actual)
    if isinstance(expected, np.ndarray):
        if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
            return False
        if expected.dtype.hasobject:
            return actual.tolist() == expected.tolist()
        return actual.tobytes() == expected.tobytes()
    return bool(actual == expected)


@pytest.mark.parametrize("compression", [None, "gzip", "lzf"])
def test_values_come_back_as_they_were(path, compression):
    h5bind.save(path, VALUES, compression=compression)
    loaded = h5bind.load(path)
    assert list(loaded) == list(VALUES)
    assert [key for key in VALUES if not same(loaded[key], VALUES[key])] == []
    assert os.listdir(path.parent) == [path.name]


def test_sequences_become_arrays(path, file):
    file["dataset"] = [1, 2]
    saved = path.with_name("saved.h5")
    h5bind.save(saved, {"list": [[1, 2]], "names": ("a", "bc"), "dataset": file["dataset"]})
    expected = {
        "list": np.array([[1, 2]]),
        "names": np.array(["a", "bc"], object),
        "dataset": np.array([1, 2]),
    }
    assert same(h5bind.load(saved), expected)


def test_the_layout_is_plain_hdf5_and_stays_as_documented(path):
    h5bind.save(path, VALUES, attrs={"epoch": 3, "note": "é"}, compression="gzip")
    with h5py.File(path) as file:
        assert dict(file.attrs) == {"h5bind_layout": 1, "epoch": 3, "note": "é"}
        large = file["large"]
        assert (large.compression, large.shuffle, large.fletcher32) == ("gzip", True, True)
        assert np.array_equal(large, VALUES["large"]) and not large.attrs
        assert file["text/plain"].asstr()[()] == "crème"
        assert file["unicode"].asstr()[0, 1] == "折り紙" and file["unicode"].dtype == "S28"
        assert file["numbers/float"][()] == 0.1
        assert int(file["numbers/huge"][0], 16) == VALUES["numbers"]["huge"]
        assert file["objects"].attrs["h5bind_crc32"] == zlib.crc32(
            f"a\0é\0\0{'long' * 9}\0".encode()
        )
        assert list(file["keys"])[:8] == ["z", "a%2Fb", "%2F", "%", "%2E", "..", "%25", "%252F"]
        kinds = {
            "0-d": b"array0d",
            "numpy scalars/f": b"scalar",
            "numbers/bool": b"number",
            "numbers/huge": b"int",
            "text/nul": b"str",
            "bytes/some": b"bytes",
            "nothing/none": b"none",
            "objects": b"strings",
        }
        assert {name: file[name].attrs["h5bind_kind"] for name in kinds} == kinds


def test_a_later_layout_is_refused(path):
    h5bind.save(path, {})
    with h5py.File(path, "r+") as file:
        file.attrs["h5bind_layout"] = 2
    with pytest.raises(OSError, match="layout 2.*upgrade"):
        h5bind.load(path)


def cycle():
    mapping = {}
    mapping["again"] = mapping
    return mapping


@pytest.mark.parametrize(
    ("value", "complaint"),
    [
        (object(), "pickled"),
        ({1, 2}, "set.*pickled"),
        ([{"a": 1}], "dict.*pickled"),
        (["a", 1], "int.*pickled"),
        (np.zeros(1, "i4,O"), "pickled"),
        ([[1], [2, 3]], "inhomogeneous"),
        ([2**63 + 1, -1], "rounded"),
        (deque([2**53 + 1, 0.5]), "rounded"),
        ([2**53 + 1, 1j], "rounded"),
        (deque(["a", 1]), "int.*pickled"),
        ([1, None], "NoneType.*pickled"),
        ([np.array(["a"]), np.array([1.5])], "turned into text"),
        (np.ma.array([1], mask=True), "mask"),
        ([[np.ma.array([1, 2], mask=[False, True])]], "mask"),
        ("\udc80", "surrogate"),
        ({"caf\udce9": 1}, "surrogate"),
        ({"caf\udce9": {}}, "surrogate"),
        ({1: 2}, r"\[1\].*keys must be strings"),
        (cycle(), "contains itself"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isascii() else "",
)
def test_a_refused_value_is_named_and_the_old_file_stays(path, value, complaint):
    h5bind.save(path, {"old": 1})
    with pytest.raises((TypeError, ValueError), match=complaint) as caught:
        h5bind.save(path, {"fine": np.zeros(9999), "bad": value})
    assert "['bad']" in str(caught.value) and str(path) in str(caught.value)
    assert h5bind.load(path) == {"old": 1}
    assert os.listdir(path.parent) == [path.name]


def test_bad_arguments(path):
    for options in [{"compression": "zip"}, {"attrs": {"h5bind_layout": 0}}]:
        with pytest.raises(ValueError, match="zip|reserved"):
            h5bind.save(path, {"a": 1}, **options)
    with pytest.raises(TypeError, match=r"attrs\['seed'\] in .*"):
        h5bind.save(path, {}, attrs={"seed": None})
    with pytest.raises(TypeError, match="mapping"):
        h5bind.save(path, np.zeros(3))
    with pytest.raises(FileNotFoundError, match="absent/a.h5"):
        h5bind.save(path.parent / "absent/a.h5", {})
    assert os.listdir(path.parent) == []


def test_a_killed_save_leaves_the_old_file(path):
    h5bind.save(path, {"old": 1})
    program = """if True:
        import os, signal, sys, h5bind, numpy
        class Fatal:
            def __array__(self, *args, **options):
                os.kill(os.getpid(), signal.SIGKILL)
        h5bind.save(sys.argv[1], {"new": numpy.ones(10**6), "fatal": Fatal()})
    """
    assert subprocess.run([sys.executable, "-c", program, path]).returncode == -signal.SIGKILL
    assert h5bind.load(path) == {"old": 1}


def test_saving_over_a_file_that_is_being_read(path):
    h5bind.save(path, {"data": np.arange(9999)})
    with h5bind.File(path) as old:
        h5bind.save(path, {"data": old["data"], "more": 1})
        assert old["data"][-1] == h5bind.load(path)["data"][-1] == 9998


@pytest.mark.parametrize(
    "value",
    [
        np.frombuffer(b"needle", "u1"),
        np.frombuffer(b"needle" * 9999, "u1"),
        int.from_bytes(b"needle", "little"),
        "needle",
        "needle" * 9999,
        b"needle",
        ["a needle"],
        np.array(["needle"]),
        {"needle": 1},
    ],
    ids=lambda value: type(value).__name__,
)
def test_damage_to_any_kind_of_value_is_noticed(path, value):
    h5bind.save(path, {"value": value})
    path.write_bytes(path.read_bytes().replace(b"needle", b"noodle", 1))
    with pytest.raises(OSError, match="checksum"):
        h5bind.load(path)


def test_any_other_file_loads_too(path):
    with h5py.File(path, "w") as file:
        file["a%2F/numbers"], file["text"], file["pickle"] = [1, 2], "é", np.bytes_(b"I1\n.")
        file["link"], file["a%2F/up"] = h5py.SoftLink("/a%2F/numbers"), file["/"]
    loaded = h5bind.load(path)
    assert (loaded["text"], loaded["pickle"]) == ("é", b"I1\n.")
    assert loaded["link"].tolist() == loaded["a%2F"]["numbers"].tolist() == [1, 2]
    assert loaded["a%2F"]["up"] is loaded


def test_importing_h5bind_imports_no_tool():
    program = "import sys, h5bind; sys.exit(any('_tools' in name for name in sys.modules))"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
    assert {"batches", "load", "save"} <= set(dir(h5bind))
