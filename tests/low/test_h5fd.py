"""The driver for Python file objects."""

import errno
import io
import subprocess
import sys
import tempfile
import threading
import weakref

import h5py
import numpy as np
import pytest

import h5bind
from h5bind import h5f, h5fd, h5p

DATA = np.arange(5000.0)


class Minimal:
    """Has no readinto, and moves at most 100 bytes in a call."""

    def __init__(self, content=b""):
        self.inner = io.BytesIO(content)
        self.seek, self.tell = self.inner.seek, self.inner.tell
        self.truncate, self.getvalue = self.inner.truncate, self.inner.getvalue

    def read(self, size):
        return self.inner.read(min(size, 100))

    def write(self, data):
        return self.inner.write(data[:100])


class ShortReadinto(io.BytesIO):
    def readinto(self, view):
        return super().readinto(view[:33])


class RawWithRead(Minimal, io.RawIOBase):
    """Inherits a readinto that is not implemented."""


class Faulty(io.BytesIO):
    failing = False

    def readinto(self, view):
        if self.failing == "read":
            raise ConnectionError("cable pulled")
        return super().readinto(view)

    def write(self, data):
        if self.failing == "write":
            raise OSError(errno.ENOSPC, "disk full")
        return super().write(data)


def access(fileobj):
    fapl = h5p.create(h5p.FILE_ACCESS)
    fapl.set_fileobj_driver(h5fd.fileobj_driver, fileobj)
    return fapl


def read_with_h5py(content):
    with h5py.File(io.BytesIO(content)) as file:
        return {name: file[name][()].tolist() for name in file}


@pytest.fixture
def image():
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        file["x"] = DATA
    return buffer.getvalue()


@pytest.mark.parametrize("kind", [io.BytesIO, Minimal, ShortReadinto, RawWithRead])
def test_reading_and_updating(kind, image):
    fileobj = kind(image)
    with h5bind.File(h5f.open(b"name", h5f.ACC_RDWR, access(fileobj))) as file:
        np.testing.assert_array_equal(file["x"], DATA)
        file.create_dataset("y", data=DATA, compression="gzip")
    assert read_with_h5py(fileobj.getvalue()) == {"x": DATA.tolist(), "y": DATA.tolist()}


def test_creating_replaces_what_was_there():
    fileobj = io.BytesIO(b"old" * 100_000)
    with h5bind.File(fileobj, "w") as file:
        file["x"] = 1
    assert b"old" not in fileobj.getvalue()
    assert read_with_h5py(fileobj.getvalue()) == {"x": 1}


def test_exclusive_creation_leaves_content_alone(image):
    fileobj = io.BytesIO(image)
    with pytest.raises(FileExistsError):
        h5f.create(b"name", h5f.ACC_EXCL, fapl=access(fileobj))
    assert fileobj.getvalue() == image


def test_space_that_was_never_written_is_part_of_the_file():
    fileobj = io.BytesIO()
    with h5bind.File(fileobj, "w") as file:
        file.create_dataset("x", (100_000,), "u1")[0] = 1
    assert read_with_h5py(fileobj.getvalue())["x"] == [1] + [0] * 99_999


def test_a_read_only_object_is_refused_for_writing(path, image):
    path.write_bytes(image)
    with path.open("rb") as fileobj, pytest.raises(io.UnsupportedOperation):
        h5f.open(b"name", h5f.ACC_RDWR, access(fileobj))


@pytest.mark.parametrize("mode", ["r+", "a", "w"])
@pytest.mark.parametrize("buffering", [0, -1])
def test_an_object_that_only_appends_is_refused_for_writing(path, image, mode, buffering):
    path.write_bytes(image)
    with path.open("a+b", buffering) as fileobj:
        with pytest.raises(io.UnsupportedOperation, match="can only append"):
            h5bind.File(fileobj, mode)
        with h5bind.File(fileobj) as file:
            np.testing.assert_array_equal(file["x"], DATA)
    assert path.read_bytes() == image


class OwnFile(io.FileIO):
    pass


class Delegating:
    def __init__(self, path, mode):
        self.buffered = io.BufferedWriter(io.FileIO(path, mode))

    def __getattr__(self, name):
        return getattr(self.buffered, name)


@pytest.mark.parametrize("opener", [open, OwnFile, Delegating])
def test_other_objects_that_only_append_are_refused_too(path, image, opener):
    path.write_bytes(image)
    fileobj = opener(path, "ab")
    with pytest.raises(io.UnsupportedOperation, match="can only append"):
        h5bind.File(fileobj, "w")
    fileobj.close()
    assert path.read_bytes() == image


def test_a_temporary_file_is_written_whatever_its_mode():
    with tempfile.TemporaryFile("a+b") as fileobj:
        with h5bind.File(fileobj, "w") as file:
            file["x"] = 1
        fileobj.seek(0)
        assert read_with_h5py(fileobj.read()) == {"x": 1}


def test_a_failed_read_raises_the_original_exception(image):
    fileobj = Faulty(image)
    with h5bind.File(fileobj) as file:
        dataset = file["x"]
        fileobj.failing = "read"
        with pytest.raises(ConnectionError, match="cable pulled"):
            dataset[:]
        fileobj.failing = False
        np.testing.assert_array_equal(dataset, DATA)


def test_an_object_that_shrinks_gives_an_error_not_zeros(image):
    fileobj = io.BytesIO(image)
    with h5bind.File(fileobj) as file:
        dataset = file["x"]
        fileobj.truncate(len(image) // 2)
        with pytest.raises(OSError, match="ends after"):
            dataset[:]


def test_failed_writes_are_reported_and_made_up_for(image):
    fileobj = Faulty(image)
    with h5bind.File(fileobj, "r+") as file:
        fileobj.failing = "write"
        with pytest.raises(OSError, match="disk full"):
            file["x"][10:20] = -1
            file.flush()
        assert file["x"][9:11].tolist() == [9, -1]
        fileobj.failing = False
    assert read_with_h5py(fileobj.getvalue())["x"][9:21] == [9] + [-1] * 10 + [20]


@pytest.mark.parametrize("libver", ["earliest", "latest"])
@pytest.mark.parametrize("from_the_start", [False, True])
def test_a_file_closes_although_writes_fail(libver, from_the_start):
    fileobj = Faulty()
    fileobj.failing = from_the_start and "write"
    with pytest.raises(OSError, match="disk full"):
        with h5bind.File(fileobj, "w", libver=libver) as file:
            file.create_group("group")
            fileobj.failing = "write"
    assert h5f.get_obj_count(h5f.OBJ_ALL, h5f.OBJ_FILE) == 0


@pytest.mark.parametrize(
    ("method", "result"), [("read", b"x" * 10**5), ("readinto", 10**5), ("readinto", -1)], ids=type
)
def test_impossible_results_are_refused(image, method, result):
    fileobj = Minimal(image)
    setattr(fileobj, method, lambda _: result)
    with pytest.raises(OSError, match="reported"):
        h5f.open(b"name", h5f.ACC_RDONLY, access(fileobj))


def test_buffers_that_the_object_keeps_stay_valid(image):
    kept = []

    class Hoarder(io.BytesIO):
        def readinto(self, view):
            count = super().readinto(view)
            kept.append((view, bytes(view)))
            return count

    with h5bind.File(Hoarder(image)) as file:
        file["x"][:].fill(0)
    assert kept
    assert all(view == content for view, content in kept)


def test_the_object_lives_exactly_as_long_as_it_is_needed(image):
    fileobj = Minimal(image)
    alive = weakref.ref(fileobj)
    file = h5f.open(b"name", h5f.ACC_RDONLY, access(fileobj).copy())
    del fileobj
    fapl = file.get_access_plist()
    assert fapl.get_driver() == h5fd.fileobj_driver
    file.close()
    assert alive() is not None
    fapl.set_fapl_sec2()
    assert alive() is None


def test_the_driver_needs_an_object():
    fapl = h5p.create(h5p.FILE_ACCESS)
    fapl.set_driver(h5fd.fileobj_driver)
    with pytest.raises(OSError, match="no file object"):
        h5f.create(b"name", fapl=fapl)


def test_an_external_link_does_not_lead_back_into_the_object():
    with h5bind.File(io.BytesIO(), "w") as file:
        file["x"] = 1
        file["link"] = h5bind.ExternalLink("elsewhere.h5", "x")
        with pytest.raises(KeyError):
            file["link"]


def test_threads_share_a_file(image):
    sums = []
    with h5bind.File(Minimal(image)) as file:
        threads = [
            threading.Thread(target=lambda: sums.append(file["x"][:].sum())) for _ in range(4)
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert sums == [DATA.sum()] * 4


@pytest.mark.parametrize("leak", ["", "h5bind.h5i.inc_ref(file.id); h5bind.h5i.inc_ref(fapl)"])
def test_a_file_left_open_at_exit_is_complete(path, leak):
    program = f"""
import h5bind
file = h5bind.File(open({str(path)!r}, "w+b"), "w")
dataset = file.create_dataset("x", data=[1, 2], compression="gzip")
fapl = file.id.get_access_plist()
{leak}
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert read_with_h5py(path.read_bytes()) == {"x": [1, 2]}
