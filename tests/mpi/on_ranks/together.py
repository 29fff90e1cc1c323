"""What the checks share."""

import contextlib

import h5py
import pytest
from mpi4py import MPI

import h5bind
from h5bind._core.mpi import mpi_files

comm = MPI.COMM_WORLD
rank, size = comm.rank, comm.size
last = size - 1
is_last = rank == last

several_ranks = pytest.mark.skipif(size == 1, reason="one rank cannot disagree")


def open_file(path, mode="r", **options):
    return h5bind.File(path, mode, driver="mpio", **{"comm": comm} | options)


@contextlib.contextmanager
def by_h5py(file, path):
    """Close a parallel file, and open it with serial h5py."""
    file.close()
    assert not h5py.get_config().mpi
    comm.Barrier()
    with h5py.File(path, "r") as serial:
        yield serial
    comm.Barrier()


@contextlib.contextmanager
def collective_calls(obj, count=1):
    """Assert that the block makes so many transfers, and that libhdf5 kept the last collective."""
    shared, _ = mpi_files.locate(obj.id)
    before = shared.collective_transfers
    yield
    assert shared.collective_transfers - before == count
    mode, cause_here, cause_anywhere = shared.last_transfer()
    assert (cause_here, cause_anywhere) == (0, 0)
    assert comm.allreduce(mode != 0, MPI.LOR)


def synchronize(file):
    """MPI's recipe for seeing what another rank wrote."""
    file.flush()
    comm.Barrier()
    file.flush()
