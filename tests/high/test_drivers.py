"""File drivers, file objects and files in memory."""

import io
import os

import h5py
import numpy as np
import pytest

import h5bind
from h5bind import File

DATA = np.arange(5000)


@pytest.mark.parametrize(
    ("driver", "options", "reported"),
    [
        (None, {}, "sec2"),
        ("sec2", {}, "sec2"),
        ("stdio", {}, "stdio"),
        ("core", {"block_size": 1024}, "core"),
        ("family", {"memb_size": 16384}, "family"),
        ("split", {}, "unknown"),
    ],
)
def test_create_append_and_read(tmp_path, driver, options, reported):
    path = tmp_path / ("part%d.h5" if driver == "family" else "test.h5")
    for name in ("first", "second"):
        with File(path, "a", driver=driver, **options) as file:
            assert file.driver == reported
            file[name] = DATA
    for library in (h5bind, h5py):
        with library.File(path, driver=driver, **options) as file:
            assert list(file) == ["first", "second"]
            np.testing.assert_array_equal(file["first"], DATA)


def test_core_without_backing_store_leaves_the_disk_alone(path):
    with File(path, "w", driver="core", backing_store=False) as file:
        file["data"] = DATA
    assert not path.exists()


def test_file_object():
    stream = io.BytesIO()
    for name in ("first", "second"):
        with File(stream, "a") as file:
            assert (file.driver, file.libver[0]) == ("fileobj", "v108")
            file[name] = DATA
    with h5py.File(stream) as oracle:
        np.testing.assert_array_equal(oracle["second"], DATA)
    with File("any name", driver="fileobj", fileobj=stream) as file:
        assert (file.filename, list(file)) == ("any name", ["first", "second"])


def test_file_object_with_another_driver():
    with pytest.raises(ValueError, match="must be 'fileobj'"):
        File(io.BytesIO(), "w", driver="core")
    with pytest.raises(ValueError, match="differs"):
        File(io.BytesIO(), "w", fileobj=io.BytesIO())


@pytest.mark.parametrize("libver", [None, "earliest", "latest"])
def test_in_memory(tmp_path, monkeypatch, libver):
    monkeypatch.chdir(tmp_path)
    with File.in_memory(libver=libver) as file, File.in_memory() as other:
        file["data"] = DATA
        assert not len(other)
        file.flush()
        image = file.id.get_file_image()
    with File.in_memory(image, block_size=4096) as copy:
        copy["more"] = 1
        np.testing.assert_array_equal(copy["data"], DATA)
    with h5py.File.in_memory(image) as oracle:
        assert list(oracle) == ["data"]
    assert not os.listdir()


def test_in_memory_refuses():
    with pytest.raises(OSError, match="zip archive"):
        File.in_memory(b"PK\x03\x04" + bytes(200))
    with pytest.raises(TypeError, match="'driver'"):
        File.in_memory(driver="sec2")


def test_registered_driver(path):
    def in_steps(plist, *, step):
        plist.set_fapl_core(step, False)

    h5bind.register_driver("steps", in_steps)
    try:
        assert "steps" in h5bind.registered_drivers()
        with File(path, "w", driver="steps", step=2048) as file:
            assert file.id.get_access_plist().get_fapl_core() == (2048, False)
    finally:
        h5bind.unregister_driver("steps")
    with pytest.raises(ValueError, match="Unknown driver type 'steps'"):
        File(path, "w", driver="steps")
