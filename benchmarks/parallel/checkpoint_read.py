"""Times the ranks' reading of a gzip checkpoint through MPI-IO, with h5py and with h5bind.

The checkpoint has four float32 variables of the same shape. Each rank reads its slab of each.
"""

from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

import data
import h5bind
from parallel.rounds import OURS, PEER, Times, comm, take_turns, timed
from workloads import Array

TITLE = "Read a gzip checkpoint"
MEBIBYTES = 128
TARGETS = {PEER: 2.0}
VARIABLES = ["density", "energy", "pressure", "velocity"]


def read(library: Any, path: Path, slab: slice) -> list[Array]:
    with library.File(path, "r", driver="mpio", comm=comm) as file:
        return [file[name][slab] for name in VARIABLES]


def measure(path: Path, mebibytes: int, rounds: int) -> Times:
    field = data.field(comm.size * mebibytes / len(VARIABLES) / 64)  # 64 MiB at a scale of 1
    arrays = [field * np.float32(1 + n / 3) for n in range(len(VARIABLES))]
    if comm.rank == 0:
        with h5py.File(path, "w") as file:
            for name, array in zip(VARIABLES, arrays, strict=True):
                file.create_dataset(name, data=array, **data.GZIP_FIELD)
    slab = slice(len(field) * comm.rank // comm.size, len(field) * (comm.rank + 1) // comm.size)

    def run(library: Any) -> float:
        found, seconds = timed(partial(read, library, path, slab))
        if not all(
            np.array_equal(it, array[slab]) for it, array in zip(found, arrays, strict=True)
        ):
            raise SystemExit(f"{library.__name__} read wrong values")
        return seconds

    return take_turns({PEER: partial(run, h5py), OURS: partial(run, h5bind)}, rounds)
