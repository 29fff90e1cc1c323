"""Opening files: modes, names, formats and options."""

import os
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import h5bind
from h5bind import File, h5f

LARGE_ATTRIBUTE = np.zeros(10_000)


@pytest.fixture
def existing(path):
    with File(path, "w") as file:
        file.create_group("old")
    return path


def superblock_version(path):
    return path.read_bytes()[8]


@pytest.mark.parametrize(
    ("mode", "reported", "members"),
    [("r", "r", ["old"]), ("r+", "r+", ["old"]), ("a", "r+", ["old"]), ("w", "r+", [])],
)
def test_modes_on_an_existing_file(existing, mode, reported, members):
    with File(existing, mode) as file:
        assert (file.mode, list(file)) == (reported, members)


@pytest.mark.parametrize("mode", ["w", "w-", "x", "a"])
def test_modes_that_create(path, mode):
    with File(path, mode) as file:
        file.create_group("new")
    with h5py.File(path) as oracle:
        assert list(oracle) == ["new"]
    assert superblock_version(path) == 2


@pytest.mark.parametrize("mode", ["a", "r+"])
def test_a_file_of_no_bytes_is_treated_as_new(path, mode):
    path.touch()
    with File(path, mode, track_order=True) as file:
        file.create_group("b")
        file.create_group("a")
        assert list(file) == ["b", "a"]
    assert superblock_version(path) == 2


@pytest.mark.parametrize("kind", [str, os.fsencode, Path])
@pytest.mark.parametrize("name", ["plain.h5", "данные 数据 🙂.h5", "caf\udce9.h5", "100%d.h5"])
def test_names_in_any_script(tmp_path, kind, name):
    with File(kind(tmp_path / name), "w") as file:
        assert file.filename == str(tmp_path / name)
    assert os.listdir(tmp_path) == [name]
    assert h5bind.is_hdf5(kind(tmp_path / name))


def test_is_hdf5_is_false_for_anything_else(tmp_path):
    (tmp_path / "text").write_text("hello")
    assert not any(h5bind.is_hdf5(tmp_path / name) for name in ["text", "absent", "."])


def test_an_old_file_keeps_its_format(path):
    h5py.File(path, "w", libver="earliest").close()
    with File(path, "a") as file:
        assert file.libver[0] == "earliest"
        file.create_group("new")["data"] = np.arange(3)
    assert superblock_version(path) == 0
    assert b"OHDR" not in path.read_bytes()  # the signature of the 1.8 object header


def test_a_reopened_file_keeps_the_new_format(existing):
    with File(existing, "r+") as file:
        assert file.libver[0] == "v108"
        file.create_group("new").attrs["large"] = LARGE_ATTRIBUTE
    with h5py.File(existing) as oracle:
        assert oracle["new"].attrs["large"].shape == LARGE_ATTRIBUTE.shape


@pytest.mark.parametrize(
    ("libver", "version"), [("earliest", 0), (("v108", "v110"), 2), ("v110", 3), ("latest", 3)]
)
def test_libver(path, libver, version):
    with File(path, "w", libver=libver) as file:
        bounds = file.libver
    assert superblock_version(path) == version
    with File(path, "w", libver=bounds) as file:
        assert file.libver == bounds


def test_no_timestamps_unless_asked_for(tmp_path):
    with File(tmp_path / "a.h5", "w") as file:
        file["a/b/data"] = np.arange(3)
        file["c/link"] = h5bind.SoftLink("/a")
        file.create_dataset("d/e/data", (2,), "f4")
        file.move("c/link", "f/link")
        names = ["/"]
        file.visit(names.append)
        assert {h5bind.h5o.get_info(file[name].id).ctime for name in names} == {0}
        assert h5bind.h5o.get_info(file.create_group("timed", track_times=True).id).ctime > 0


def test_options_reach_libhdf5(path):
    with File(
        path,
        "w",
        rdcc_nslots=1009,
        rdcc_w0=0.5,
        alignment_threshold=64,
        alignment_interval=512,
        meta_block_size=8192,
        userblock_size=1024,
    ) as file:
        access = file.id.get_access_plist()
        assert access.get_cache()[1::2] == (1009, 0.5)
        assert access.get_alignment() == (64, 512)
        assert (file.meta_block_size, file.userblock_size) == (8192, 1024)
        assert file.create_dataset("data", data=np.arange(100)).id.get_offset() % 512 == 0


@pytest.mark.skipif(h5bind.get_config().mpi, reason="a parallel libhdf5 has no page buffer")
def test_paged_file(path):
    options = {"fs_strategy": "page", "fs_page_size": 8192, "fs_persist": True, "fs_threshold": 4}
    with File(path, "w", page_buf_size=16384, min_meta_keep=20, **options) as file:
        assert file.id.get_access_plist().get_page_buffer_size()[0] == 0
    with File(path, page_buf_size=16384, min_meta_keep=20) as file:
        assert file.id.get_access_plist().get_page_buffer_size() == (16384, 20, 0)
    with h5py.File(path) as oracle:
        creation = oracle.id.get_create_plist()
        assert creation.get_file_space_strategy() == (h5f.FSPACE_STRATEGY_PAGE, True, 4)
        assert creation.get_file_space_page_size() == 8192


def test_close_closes_the_objects_of_that_handle_only(existing):
    with File(existing) as first, File(existing) as second:
        mine, theirs = first["old"], second["old"]
        first.close()
        first.close()
        assert not first and not mine
        assert theirs.name == "/old"
        assert (repr(first), repr(mine)) == ("<Closed HDF5 file>", "<Closed HDF5 group>")


def test_file_from_an_identifier(file):
    group = file.create_group("group")
    assert File(group.id) == group.file == file == file["/"]
    assert hash(group.file) == hash(file)
    assert repr(file) == '<HDF5 file "test.h5" (mode r+)>'
    assert file, "dropping those handles must not close the file"


def test_flush_makes_a_copy_readable(file, path, tmp_path):
    file["data"] = np.arange(5)
    file.flush()
    (tmp_path / "copy.h5").write_bytes(path.read_bytes())
    with h5py.File(tmp_path / "copy.h5") as oracle:
        assert oracle["data"][:].tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("reopen", [False, True])
def test_another_process_reads_beside_an_swmr_writer(path, reopen):
    file = File(path, "w", libver="latest")
    file.create_dataset("data", data=[1, 2], maxshape=(None,))
    if reopen:
        file.close()
        file = File(path, "r+")
    with file:
        assert not file.swmr_mode
        file.swmr_mode = True
        assert file.swmr_mode and file.mode == "r+"
        data = file["data"]
        data.resize((3,))
        data[2] = 3
        data.flush()
        reader = (
            "import sys, h5bind; file = h5bind.File(sys.argv[1], swmr=True);"
            "print(file.swmr_mode, file['data'][:])"
        )
        seen = subprocess.check_output([sys.executable, "-c", reader, path], text=True)
    assert seen == "True [1 2 3]\n"


def test_swmr_in_the_default_format_names_the_remedy(file):
    with pytest.raises(RuntimeError, match="libver='latest'"):
        file.swmr_mode = True
    with pytest.raises(ValueError, match="cannot be switched off"):
        file.swmr_mode = False


def test_swmr_option_warns_in_a_writing_mode(path):
    with pytest.warns(UserWarning, match="swmr_mode"), File(path, "w", swmr=True) as file:
        assert not file.swmr_mode


@pytest.mark.parametrize("driver", [None, "sec2", "core"])
def test_a_communicator_without_its_driver(path, driver):
    with pytest.raises(TypeError, match="'comm' .*pass driver='mpio'"):
        h5bind.File(path, "w", driver=driver, comm=object())
    assert not path.exists()
