"""Keeps the ranks' sessions in step, and ends them all when one fails."""

import faulthandler
import gc
import os
import shutil
import sys
from pathlib import Path

import pytest
from together import comm, open_file, rank

from h5bind import h5f
from h5bind._core.mpi import mpi_files

SECONDS_FOR_ONE_CHECK = 240


def pytest_sessionstart():
    # The launcher of another MPI would start as many jobs of one rank.
    assert comm.size == int(os.environ["EXPECTED_RANKS"])


def pytest_runtest_logreport(report):
    if report.failed:  # the others may be waiting for this rank
        print(f"\nRank {rank}, {report.nodeid}:\n{report.longrepr}", file=sys.stderr, flush=True)
        comm.Abort(1)


@pytest.fixture(autouse=True)
def folder():
    shared = Path(os.environ["SHARED_FOLDER"], "files")
    faulthandler.dump_traceback_later(SECONDS_FOR_ONE_CHECK, exit=True)
    if rank == 0:
        shared.mkdir()
    comm.Barrier()
    yield shared
    assert mpi_files.open_files() == []
    if h5f.get_obj_count(h5f.OBJ_ALL, h5f.OBJ_FILE):
        gc.collect()
        assert h5f.get_obj_count(h5f.OBJ_ALL, h5f.OBJ_FILE) == 0
    comm.Barrier()
    if rank == 0:
        shutil.rmtree(shared)
    faulthandler.cancel_dump_traceback_later()


@pytest.fixture
def path(folder):
    return folder / "test.h5"


@pytest.fixture
def file(path):
    with open_file(path, "w") as opened:
        yield opened
