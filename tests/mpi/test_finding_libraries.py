"""Which libhdf5 and which MPI a build picks, on a machine that has a parallel one."""

import os
import sysconfig
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parents[2]


@pytest.fixture
def libraries(monkeypatch):
    monkeypatch.syspath_prepend(TOP)
    from build_support import libraries

    return libraries


@pytest.fixture
def serial_prefix(tmp_path):
    for folder in ("include", "lib"):
        (tmp_path / folder).mkdir()
    (tmp_path / "lib" / "libhdf5.so").touch()
    (tmp_path / "include" / "hdf5.h").touch()
    (tmp_path / "include" / "H5pubconf.h").write_text("/* #undef H5_HAVE_PARALLEL */\n")
    return tmp_path


@pytest.mark.skipif("HDF5_DIR" in os.environ, reason="the parallel library is not the system's")
def test_a_plain_build_stays_serial(libraries, monkeypatch):
    assert libraries.is_parallel(libraries.find_hdf5())
    monkeypatch.delenv("HDF5_MPI")
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    assert not libraries.is_parallel(libraries.find_hdf5())


def test_hdf5_mpi_refuses_a_serial_library(libraries, monkeypatch, serial_prefix):
    monkeypatch.setenv("HDF5_MPI", "ON")
    monkeypatch.setenv("HDF5_DIR", str(serial_prefix))
    with pytest.raises(libraries.MissingLibraryError, match="only the serial .*libhdf5.so"):
        libraries.find_hdf5()


def test_the_flags_come_from_mpicc_or_the_build_says_what_was_tried(libraries, monkeypatch):
    from build_support.mpi import find_mpi

    hdf5 = libraries.find_hdf5()
    compiler = sysconfig.get_config_var("CC").split()[:1]
    assert any(flag.startswith("-lmpi") for flag in find_mpi(hdf5, compiler).link_flags)
    with pytest.raises(libraries.MissingLibraryError, match=r"CC=/path/to/mpicc(.|\n)*mpicc -show"):
        find_mpi(hdf5, ["false"])
