"""Repeated work leaves nothing on the C heap, where libhdf5's identifiers live too, or Python's."""

import ctypes
import gc
import sys

import numpy as np
import pytest

import h5bind

TEXT = h5bind.string_dtype()
RECORD = np.dtype([("n", "i4"), ("names", TEXT, (2,))])
HAS_STRING_DTYPE = hasattr(np.dtypes, "StringDType")


class HeapInfo(ctypes.Structure):
    _fields_ = [(f"f{i}", ctypes.c_size_t) for i in range(10)]


mallinfo = getattr(ctypes.CDLL(None), "mallinfo2", None)
pytestmark = pytest.mark.skipif(mallinfo is None, reason="needs glibc's mallinfo2")


def in_use():
    gc.collect()
    mallinfo.restype = HeapInfo
    heap = mallinfo()
    return heap.f4 + heap.f7 + 16 * sys.getallocatedblocks()  # mapped bytes, and the others in use


def bytes_per_cycle(work, cycles):
    """The median of five stretches, since an idle worker may free its memory during any one."""
    readings = []
    for count in (200, *[cycles // 5] * 5):
        for _ in range(count):
            work()
        readings.append(in_use())
    return np.median(np.diff(readings)) / (cycles // 5)


@pytest.fixture
def filled(file):
    file.create_dataset("ragged", data=[[1], [2, 3]], dtype=h5bind.vlen_dtype("i4"))
    file.create_dataset("text", (2,), TEXT, fillvalue="nothing yet")[0] = "word"
    file.create_dataset("records", (2,), RECORD, fillvalue=(1, ["a", "b"]))
    file.attrs["text"] = ["a", "b"]
    return file


def test_the_measure_sees_a_leaked_identifier():
    kept = h5bind.h5s.create_simple((1,))
    identifiers = np.zeros(1200, "i8")
    places = iter(range(len(identifiers)))

    def leak():
        space = kept.copy()
        h5bind.h5i.inc_ref(space)
        identifiers[next(places)] = space.id

    assert bytes_per_cycle(leak, 1000) > 32
    for identifier in identifiers.tolist():
        h5bind.h5i.wrap_identifier(identifier).close()


@pytest.mark.parametrize("what", ["ragged", "StringDType", "fillvalue"])
def test_a_hundred_thousand_reads(filled, what):
    if what == "StringDType" and not HAS_STRING_DTYPE:
        pytest.skip("needs NumPy 2")
    ragged, text = filled["ragged"], filled["text"]
    work = {
        "ragged": lambda: ragged[...],
        "StringDType": lambda: text.astype("T")[...],
        "fillvalue": lambda: text.fillvalue,
    }[what]
    assert bytes_per_cycle(work, 100_000) < 1


def failing(work, *arguments):
    try:
        work(*arguments)
    except (KeyError, TypeError, ValueError):
        return
    pytest.fail("no error")


@pytest.mark.parametrize(
    "work",
    [
        lambda f: f["records"][...],
        lambda f: f["records"].fillvalue,
        lambda f: f["text"].fillvalue,
        lambda f: f["text"].asstr()[...],
        lambda f: f.attrs["text"],
        lambda f: failing(f["text"].asstr("utf-32").__getitem__, ...),
        lambda f: failing(f.create_dataset, "new", (1,), "i1", [1, 2]),
        lambda f: failing(f.attrs.__getitem__, "missing"),
    ],
)
def test_fresh_handles_and_failures(filled, work):
    assert bytes_per_cycle(lambda: work(filled), 2000) < 8


@pytest.mark.skipif(
    h5bind.version.hdf5_version_tuple[:2] == (1, 12),
    reason="in plain C too, libhdf5 1.12 loses 2 kB for each file it reads variable lengths from",
)
def test_opening_and_closing(path, filled):
    filled.close()

    def work():
        with h5bind.File(path) as file:
            dataset = file["ragged"]
            dataset[...]

    assert bytes_per_cycle(work, 2000) < 8


@pytest.mark.parametrize("chunks", [None, (1,)])
@pytest.mark.parametrize("fill", [None, (7, ["a", "bc"])])
def test_fill_value_of_a_record_with_an_array_of_strings(path, chunks, fill):
    with h5bind.File(path, "w") as file:
        file.create_dataset("d", (3,), RECORD, chunks=chunks, fillvalue=fill)[0] = (1, ["x", "y"])
    expected = (7, [b"a", b"bc"]) if fill else (0, [b"", b""])
    with h5bind.File(path, "r+") as file:
        dataset = file["d"]
        for _ in range(100):
            for record in (dataset.fillvalue, dataset[2]):
                assert (record["n"], record["names"].tolist()) == expected
            assert dataset[0]["names"].tolist() == [b"x", b"y"]
