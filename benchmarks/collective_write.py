"""Times one collective write with raw MPI-IO, with h5py built for MPI, and with h5bind.

Each rank writes its block of one contiguous float64 array to a new file. The time is that of the
slowest rank, from before opening until after closing; nothing is synced to the disk. The writers
take turns, in an order that rotates, and every file is checked. `make bench-mpi` runs this.
"""

import argparse
import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

import h5bind

Block = NDArray[np.float64]
RAW, PEER, OURS = "MPI.File.Write_at_all", "h5py", "h5bind"
LIMITS = {RAW: 1.1, PEER: 1.0}  # of h5bind's time, as a multiple of theirs
comm = MPI.COMM_WORLD


def write_raw(path: Path, block: Block) -> None:
    file = MPI.File.Open(comm, str(path), MPI.MODE_CREATE | MPI.MODE_RDWR)
    file.Write_at_all(comm.rank * block.nbytes, block)
    file.Close()


def write_hdf5(library: Any, path: Path, block: Block) -> None:
    with library.File(path, "w", driver="mpio", comm=comm) as file:
        dataset = file.create_dataset("x", (comm.size * len(block),), block.dtype)
        with dataset.collective:
            dataset[comm.rank * len(block) : (comm.rank + 1) * len(block)] = block


def timed(name: str, write: Callable[[Path, Block], None], path: Path, block: Block) -> float:
    comm.Barrier()
    start = MPI.Wtime()
    write(path, block)
    seconds: float = comm.allreduce(MPI.Wtime() - start, MPI.MAX)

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


def measure(path: Path, mebibytes: int, rounds: int) -> dict[str, list[float]]:
    block = np.random.default_rng(comm.rank).random(mebibytes * 2**17)
    writers: list[tuple[str, Callable[[Path, Block], None]]] = [
        (RAW, write_raw),
        (PEER, partial(write_hdf5, h5py)),
        (OURS, partial(write_hdf5, h5bind)),
    ]
    times: dict[str, list[float]] = {name: [] for name, _ in writers}
    for _ in range(rounds + 1):
        for name, write in writers:
            times[name].append(timed(name, write, path, block))
        writers.append(writers.pop(0))
    return {name: runs[1:] for name, runs in times.items()}  # the first round warms up


def report(times: dict[str, list[float]]) -> None:
    for name, runs in times.items():
        line = f"{name:<22}{1000 * statistics.median(runs):>8.1f} ms"
        if name in LIMITS:
            ratios = [ours / theirs for ours, theirs in zip(times[OURS], runs, strict=True)]
            low, ratio, high = statistics.quantiles(ratios)
            line += f"   h5bind takes {ratio:.3f}× that (quartiles {low:.3f} and {high:.3f}), "
            line += f"limit {LIMITS[name]:g}×{'' if ratio <= LIMITS[name] else '  MISSED'}"
        print(line)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mebibytes", type=int, default=256, help="that each rank writes")
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--folder", type=Path, default=Path(), help="where the file is written")
    options = parser.parse_args()
    if options.mebibytes < 1 or options.rounds < 2:
        parser.error("it takes at least one mebibyte and two rounds")
    if comm.size < 2 or not h5py.get_config().mpi:
        parser.error("it takes two or more ranks, and an h5py built for MPI")

    with tempfile.TemporaryDirectory(dir=options.folder) as own_folder:
        path = comm.bcast(Path(own_folder, "data").resolve())
        times = measure(path, options.mebibytes, options.rounds)
    if comm.rank == 0:
        vendor, version = MPI.get_vendor()
        print(
            f"{comm.size} ranks × {options.mebibytes} MiB, medians of {options.rounds} rounds; "
            f"{vendor} {'.'.join(map(str, version))}, HDF5 {h5bind.version.hdf5_version}, "
            f"h5py {h5py.__version__}"
        )
        report(times)


if __name__ == "__main__":
    main()
