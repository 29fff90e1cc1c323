"""Files that will not open: the error says why, and nothing is changed."""

import errno
import gzip
import io
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

from h5bind import File, get_config


@pytest.fixture
def contents(path):
    with File(path, "w") as file:
        file["data"] = np.arange(1000)
    return path.read_bytes()


def saved(save):
    stream = io.BytesIO()
    save(stream, np.arange(100))
    return stream.getvalue()


@pytest.mark.parametrize("driver", [None, "core", "stdio"])
@pytest.mark.parametrize("mode", ["r", "r+"])
def test_missing_file(path, mode, driver):
    with pytest.raises(FileNotFoundError, match="test.h5.*No such file or directory") as caught:
        File(path, mode, driver=driver)
    assert caught.value.errno == errno.ENOENT
    assert caught.value.hdf5_stack
    assert not path.exists()


@pytest.mark.parametrize("mode", ["r", "w", "x", "a"])
def test_missing_directory(tmp_path, mode):
    with pytest.raises(FileNotFoundError, match="there is no directory .*nowhere'"):
        File(tmp_path / "nowhere" / "test.h5", mode)


@pytest.mark.parametrize("mode", ["r", "r+", "w", "a"])
def test_directory(tmp_path, mode):
    with pytest.raises(IsADirectoryError, match=tmp_path.name):
        File(tmp_path, mode)


@pytest.mark.parametrize("mode", ["r", "r+", "a"])
@pytest.mark.parametrize(
    ("data", "guess"),
    [
        (saved(np.save), r"\.npy"),
        (saved(np.savez), "zip"),
        (b"\x0e\x03\x13\x01" + bytes(200), "HDF4"),
        (b"CDF\x01" + bytes(200), "netCDF-3"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "git lfs pull"),
        (gzip.compress(b"data"), "gzip"),
        (pickle.dumps([1]), "pickle"),
        (b"\n<!DOCTYPE html><html>404", "web page"),
        (b"x,y\n1,2\n", "text, starting 'x,y"),
        (bytes(2000), "zeros"),
        (b"\xff\xfe\xfd", "not HDF5"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_named(path, data, guess, mode):
    path.write_bytes(data)
    stream = io.BytesIO(data)
    for source in (path, stream):
        with pytest.raises(OSError, match=f"file signature not found.*{guess}"):
            File(source, mode)
    assert path.read_bytes() == stream.getvalue() == data


def test_empty_file(path):
    path.touch()
    with pytest.raises(OSError, match="test.h5.*the file is empty"):
        File(path)


@pytest.mark.parametrize("mode", ["r", "r+", "a"])
@pytest.mark.parametrize("length", [4, 8, 20, 47, 48, 100, 5000])
def test_truncated_file(path, contents, length, mode):
    path.write_bytes(contents[:length])
    with pytest.raises(OSError, match=f"test.h5.*truncated file: it has (only )?{length} "):
        File(path, mode)
    assert path.read_bytes() == contents[:length]


@pytest.mark.parametrize("mode", ["x", "w-"])
def test_exclusive_modes_spare_what_exists(path, contents, mode):
    stream = io.BytesIO(contents)
    for source in (path, stream):
        with pytest.raises(FileExistsError, match="File exists"):
            File(source, mode)
    assert path.read_bytes() == stream.getvalue() == contents


def test_a_file_open_in_this_process_is_not_replaced(path, contents):
    with File(path):
        with pytest.raises(OSError, match="truncate a file which is already open"):
            File(path, "w")
        with pytest.raises(OSError, match="already open for read-only"):
            File(path, "a")
    assert path.read_bytes() == contents


@pytest.mark.parametrize("mode", ["w", "r+", "a"])
def test_a_file_open_in_another_process_is_not_replaced(path, contents, mode):
    holder = "import sys, h5py; file = h5py.File(sys.argv[1]); print(flush=True); sys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", holder, path], **pipes) as process:
        assert process.stdout.readline() == b"\n"
        with pytest.raises(BlockingIOError, match="test.h5.*unable to lock file"):
            File(path, mode)
        assert path.read_bytes() == contents
        File(path, "r+", locking=False).close()


def test_the_mark_of_a_dead_writer(path):
    with File(path.with_name("live.h5"), "w", libver="latest") as file:
        file.flush()
        path.write_bytes(path.with_name("live.h5").read_bytes())
    with pytest.raises(OSError, match="file is already open for write.*recover"):
        File(path)


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ({"mode": "rw"}, ValueError),
        ({"libver": "v999"}, KeyError),
        ({"libver": ("latest", "earliest")}, ValueError),
        ({"driver": "floppy"}, ValueError),
        ({"driver": "mpio"}, TypeError if get_config().mpi else ValueError),
        ({"driver": "core", "colour": 1}, TypeError),
        ({"colour": 1}, TypeError),
        ({"locking": "maybe"}, ValueError),
        ({"userblock_size": 100}, ValueError),
        ({"userblock_size": "large"}, ValueError),
        ({"userblock_size": 512, "mode": "r+"}, ValueError),
        ({"userblock_size": 512, "alignment_interval": 4096}, OSError),
        ({"userblock_size": 512, "fs_strategy": "page"}, OSError),
        ({"fs_strategy": "best"}, ValueError),
        ({"fs_strategy": "page", "mode": "a"}, ValueError),
        ({"page_buf_size": 4096}, OSError),
        ({"rdcc_w0": 2}, ValueError),
        ({"track_times": "yes"}, TypeError),
    ],
    ids=str,
)
def test_bad_options_change_nothing(path, contents, options, kind):
    for target in (path, path.with_name("new.h5")):
        with pytest.raises(kind):
            File(target, **{"mode": "w"} | options)
    assert path.read_bytes() == contents
    assert os.listdir(path.parent) == [path.name]


def test_another_user_block_size_in_mode_a(path, contents):
    with pytest.raises(ValueError, match=r"\(512\) does not match .*test.h5' \(0\)"):
        File(path, "a", userblock_size=512)
    assert path.read_bytes() == contents


def test_bad_names(tmp_path):
    with pytest.raises(ValueError, match="NUL"):
        File(f"{tmp_path}/a\0b", "w")
    with pytest.raises(TypeError, match="text mode"):
        File(io.StringIO(), "w")
    with pytest.raises(TypeError, match="not int"):
        File(3)
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("name", ["filename", "mode", "driver", "libver", "swmr_mode"])
def test_properties_of_a_closed_file(file, name):
    file.close()
    with pytest.raises(ValueError, match="closed"):
        getattr(file, name)


def test_options_that_conflict_are_reported_for_the_file_itself(path):
    with pytest.raises(OSError, match=r"test\.h5' \(.*[Pp]age [Bb]uffering"):
        File(path, "w", page_buf_size=65536)
    assert not path.exists()
