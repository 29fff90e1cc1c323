"""Times one collective write with raw MPI-IO, with h5py built for MPI, and with h5bind.

Each rank writes its block of one contiguous float64 array to a new file. Nothing is synced to
the disk.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

import h5bind
from parallel.rounds import OURS, PEER, Times, comm, take_turns, timed

Block = NDArray[np.float64]
RAW = "MPI.File.Write_at_all"
TITLE = "Write one array collectively"
MEBIBYTES = 256
TARGETS = {RAW: 1 / 1.1, PEER: 1.0}


def write_raw(path: Path, block: Block) -> None:
    file = MPI.File.Open(comm, str(path), MPI.MODE_CREATE | MPI.MODE_RDWR)
    file.Write_at_all(comm.rank * block.nbytes, block)
    file.Close()


def write_hdf5(library: Any, path: Path, block: Block) -> None:
    with library.File(path, "w", driver="mpio", comm=comm) as file:
        dataset = file.create_dataset("x", (comm.size * len(block),), block.dtype)
        with dataset.collective:
            dataset[comm.rank * len(block) : (comm.rank + 1) * len(block)] = block


def run(name: str, write: Callable[[Path, Block], None], path: Path, block: Block) -> float:
    _, seconds = timed(partial(write, path, block))

    offset = 0
    if name != RAW:
        with h5py.File(path, "r") as file:
            offset = file["x"].id.get_offset()
    stored = np.memmap(path, block.dtype, "r", offset + comm.rank * block.nbytes, block.shape)
    if not np.array_equal(stored, block):
        raise SystemExit(f"{name} wrote wrong values")
    del stored
    comm.Barrier()
    if comm.rank == 0:
        path.unlink()
    return seconds


def measure(path: Path, mebibytes: int, rounds: int) -> Times:
    block = np.random.default_rng(comm.rank).random(mebibytes * 2**17)
    writers: dict[str, Callable[[Path, Block], None]] = {
        RAW: write_raw,
        PEER: partial(write_hdf5, h5py),
        OURS: partial(write_hdf5, h5bind),
    }
    return take_turns(
        {name: partial(run, name, write, path, block) for name, write in writers.items()}, rounds
    )
