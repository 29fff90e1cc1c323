"""Moves particles on many ranks, writes a checkpoint, and restarts on any other number of ranks.

Usage: mpirun -n 3 python -m mpi4py checkpoint.py FOLDER [STEPS]
       mpirun -n 2 python -m mpi4py checkpoint.py FOLDER [STEPS]    (carries on)
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

import h5bind

PARTICLES = 10_000
STEPS_PER_CHECKPOINT = 10
TIME_STEP = 0.01

Particles = dict[str, NDArray[Any]]
comm = MPI.COMM_WORLD


def initial_particles() -> Particles:
    """Each rank starts with those in its slab of the unit cube, so their numbers differ."""
    position, velocity = np.random.default_rng(0).random((2, PARTICLES, 3))
    (mine,) = np.nonzero((position[:, 0] * comm.size).astype(int) == comm.rank)
    return {"id": mine, "position": position[mine], "velocity": velocity[mine]}


def advance(particles: Particles) -> None:
    """Every particle swings around the centre."""
    particles["velocity"] -= TIME_STEP * (particles["position"] - 0.5)
    particles["position"] += TIME_STEP * particles["velocity"]


def write_checkpoint(path: Path, step: int, particles: Particles) -> None:
    """The last checkpoint is replaced only by a whole one, in case the job is killed meanwhile."""
    partial = path.with_suffix(".partial")
    with h5bind.File(partial, "w", driver="mpio", comm=comm) as file:
        file.attrs["step"] = step
        for name, values in particles.items():
            file.create_distributed(name, values)
        file.flush()
    comm.Barrier()
    if comm.rank == 0:
        partial.replace(path)
    comm.Barrier()


def read_checkpoint(path: Path) -> tuple[int, Particles]:
    """Each rank gets an even share, however many wrote it."""
    with h5bind.File(path, "r", driver="mpio", comm=comm) as file:
        return int(file.attrs["step"]), {name: file[name].read_distributed() for name in file}


def main(folder: Path, steps: int) -> None:
    path = folder / "checkpoint.h5"
    folder.mkdir(parents=True, exist_ok=True)
    resuming = comm.bcast(path.exists())
    first, particles = read_checkpoint(path) if resuming else (0, initial_particles())
    for step in range(first + 1, first + steps + 1):
        advance(particles)
        if step % STEPS_PER_CHECKPOINT == 0 or step == first + steps:
            write_checkpoint(path, step, particles)
    counts = comm.gather(len(particles["id"]))
    if comm.rank == 0:
        print(f"Steps {first} to {first + steps} on {comm.size} ranks, with {counts} particles")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) == 3 else 20)
