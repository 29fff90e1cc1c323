"""A write that the system refuses is an error, and costs nothing that had been flushed."""

import errno
import gc
import os
import resource
import sys

import faults
import h5py
import numpy as np
import pytest
from support.processes import python

import h5bind

ROOM = 200_000
NOISE = np.random.default_rng(0).random(100_000)


def contiguous(file):
    file["new"] = NOISE


def in_small_pieces(file):
    dataset = file.create_dataset("new", NOISE.shape, NOISE.dtype)
    for start in range(0, len(NOISE), 100):
        dataset[start : start + 100] = NOISE[start : start + 100]


def chunked(file):
    file.create_dataset("new", data=NOISE, chunks=(1000,))


def appended_gzip(file):
    for piece in np.split(NOISE, 40):
        file["rows"].append(piece)


def through_libhdf5(file):
    file.create_dataset("new", data=NOISE, chunks=(1000,), scaleoffset=12)


def attributes(file):
    for number in range(100):
        file["rows"].attrs[f"a{number}"] = NOISE[:1000]


def strings(file):
    file["new"] = [f"{number:0100}" for number in range(5000)]


def small_datasets(file):
    for number in range(1500):
        file[f"group/{number}"] = NOISE[:10]


def in_freed_space(file):
    del file["plain"]
    file["heir"] = NOISE[:2000]
    file["new"] = NOISE


def copies(file):
    for number in range(30):
        file.copy("plain", f"copy{number}")


def beyond_what_is_held_in_memory(file):
    file["new"] = np.broadcast_to(NOISE, (100, len(NOISE)))


WORK = [
    contiguous,
    in_small_pieces,
    chunked,
    appended_gzip,
    through_libhdf5,
    attributes,
    strings,
    small_datasets,
    in_freed_space,
    copies,
    beyond_what_is_held_in_memory,
]


def start(path, **options):
    file = h5bind.File(path, "w", **options)
    file.create_dataset("rows", data=NOISE[:1500], chunks=(1000,), maxshape=(None,), compression=4)
    file["plain"], file["group/words"] = -NOISE[:2000], ["kept", "too"]
    file.flush()
    return file


def assert_as_flushed(path):
    assert os.listdir(os.path.dirname(path)) == [os.path.basename(path)]
    for library in (h5bind, h5py):
        with library.File(path) as file:
            assert set(file) == {"rows", "plain", "group"} and not file["rows"].attrs
            assert list(file["group"]) == ["words"]
            assert file["group/words"][...].tolist() == [b"kept", b"too"]
            assert np.array_equal(file["rows"], NOISE[:1500])
            assert np.array_equal(file["plain"], -NOISE[:2000])


def limit_size(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))


def run_out_of_room(folder, number):
    path = os.path.join(folder, "full.h5")
    limit_size(ROOM) if number == errno.EFBIG else faults.arm(folder, faults.FILL_UP, ROOM)
    for options in ({}, {"libver": "latest"}, {"transactional": True}):
        for work in WORK:
            print(work.__name__, options, file=sys.stderr)
            file = start(path, **options)
            with pytest.raises(OSError, match=r"full\.h5") as failure:
                work(file)
                file.flush()
            assert failure.value.errno == number
            for change in (file.flush, lambda f=file: f.create_group("late")):
                with pytest.raises(OSError, match="takes no more changes"):
                    change()
            with pytest.raises(OSError, match="since its last flush are lost") as failure:
                file.close()
            assert failure.value.errno == number and not file
            assert_as_flushed(path)

            with pytest.raises(OSError) as failure, start(path, **options) as file:
                work(file)
            assert failure.value.errno == number
            assert_as_flushed(path)


@pytest.mark.skipif(sys.platform != "linux", reason="it preloads a library into glibc")
@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EFBIG], ids=errno.errorcode.get)
def test_every_kind_of_write(tmp_path, number):
    faults.run_preloaded(__name__, "run_out_of_room", os.path.realpath(tmp_path), number)


class little_room:
    def __init__(self, size=ROOM):
        self.size = size

    def __enter__(self):
        self.before = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
        limit_size(self.size)

    def __exit__(self, *_):
        limit_size(self.before)


@pytest.mark.parametrize("chunks", [None, (1000,)])
def test_reads_and_other_files_go_on(tmp_path, chunks):
    file, other = start(tmp_path / "full.h5"), h5bind.File(tmp_path / "other.h5", "w")
    dataset = file.create_dataset("new", NOISE.shape, NOISE.dtype, chunks=chunks)
    with little_room(), pytest.raises(OSError):
        dataset[...] = NOISE
        file.flush()
    values = dataset[...]  # what the disk refused is not read from the disk
    written = np.count_nonzero(values)
    assert written > ROOM // 8 and np.array_equal(values[:written], NOISE[:written])
    with other:
        other["rescued"] = file["plain"][...]
    with pytest.raises(OSError):
        file.close()
    with h5py.File(tmp_path / "other.h5") as other:
        assert np.array_equal(other["rescued"], -NOISE[:2000])


def test_each_writing_handle_hears_of_the_loss(path):
    first, second = start(path), h5bind.File(path, "a")
    with little_room(), pytest.raises(OSError):
        contiguous(first)
    for handle in (second, first):
        with pytest.raises(OSError) as failure:
            handle.close()
        assert failure.value.errno == errno.EFBIG and not handle
    assert_as_flushed(path)


def test_every_change_is_refused_after_a_failure(path):
    file = start(path)
    file.attrs["old"] = 1
    rows = file["rows"]
    with little_room(), pytest.raises(OSError):
        contiguous(file)
    for change in [
        lambda: rows.__setitem__(0, 1),
        lambda: rows.resize((10,)),
        lambda: rows.id.write_direct_chunk((0,), b"bytes"),
        lambda: rows.make_scale(),
        lambda: rows.flush(),
        lambda: file.create_dataset("more", (1,), "i1"),
        lambda: file.attrs.create("new", 1),
        lambda: file.attrs.modify("old", 2),
        lambda: file.attrs.__delitem__("old"),
        lambda: file.__delitem__("plain"),
        lambda: file.__setitem__("link", h5bind.SoftLink("/rows")),
        lambda: file.__setitem__("type", np.dtype("i4")),
        lambda: file.move("plain", "moved"),
        lambda: file.copy("plain", "copied"),
        file.close,
    ]:
        with pytest.raises(OSError) as failure:
            change()
        assert failure.value.errno == errno.EFBIG
    assert_as_flushed(path)


@pytest.mark.parametrize("transactional", [False, True])
def test_no_room_even_to_create(path, transactional):
    with little_room(10), pytest.raises(OSError, match=r"test\.h5") as failure:
        h5bind.File(path, "w", transactional=transactional).close()
    assert failure.value.errno == errno.EFBIG
    assert not path.exists() if transactional else path.stat().st_size == 0


def test_the_garbage_collector_reports_the_loss(path, monkeypatch):
    reports = []
    monkeypatch.setattr(sys, "unraisablehook", lambda report: reports.append(report.exc_value))
    file = start(path)
    with little_room(path.stat().st_size):
        file.attrs["pending"] = NOISE[:5000]
        del file
        gc.collect()
    assert [error.errno for error in reports] == [errno.EFBIG]
    assert str(path) in str(reports[0]) and "are lost" in str(reports[0])
    assert_as_flushed(path)


@pytest.mark.parametrize("keeper", ["", "ctypes.pythonapi.Py_IncRef(ctypes.py_object(file))"])
@pytest.mark.parametrize(
    "pending", ["file.attrs['a'] = np.arange(5000)", "rows.append(np.random.rand(400))"]
)
def test_exit_reports_the_loss_and_fails(path, pending, keeper):
    start(path).close()
    done = python(
        f"""
        import ctypes, os, resource, sys, h5bind, numpy as np
        file, other = h5bind.File(sys.argv[1], "a"), h5bind.File(sys.argv[1] + "2", "w")
        resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(sys.argv[1]),) * 2)
        rows, other["fits"] = file["rows"], 1
        {pending}
        {keeper}
        """,
        path,
    )
    assert done.returncode == 120
    assert f"[Errno {errno.EFBIG}] Unable to write file '{path}'" in done.stderr
    with h5py.File(f"{path}2") as other:
        assert other["fits"][()] == 1
    os.remove(f"{path}2")
    assert_as_flushed(path)


@pytest.mark.parametrize("reopened", [False, True])
@pytest.mark.parametrize("libver", [None, "latest"])
@pytest.mark.parametrize(
    ("undo", "loss"),
    [("0", r"values that were overwritten or deleted .* may be wrong"), ("1", "as it was then")],
)
def test_deleted_groups_return_from_under_more_values_than_memory_saves(
    path, monkeypatch, libver, reopened, undo, loss
):
    monkeypatch.setenv("H5BIND_UNDO", undo)
    file = h5bind.File(path, "w", libver=libver)
    file["large"] = np.zeros(5 << 20)
    for number in range(40):
        file.create_group(f"late/{number}").attrs["number"] = number
    file.flush()
    if reopened:
        file.close()
        file = h5bind.File(path, "a")
    with little_room(path.stat().st_size), pytest.raises(OSError, match=loss), file:
        del file["late"], file["large"]
        file["heir"] = np.ones(6 << 20)
    with h5py.File(path) as file:
        assert list(file) == ["large", "late"] and file["large"].shape == (5 << 20,)
        assert [file[f"late/{number}"].attrs["number"] for number in range(40)] == list(range(40))
        assert undo == "0" or not file["large"][...].any()
