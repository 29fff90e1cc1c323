"""Compares h5bind with h5py built for MPI, on two or more ranks. `make bench-mpi` runs this.

A time is that of the slowest rank, from before opening the file until after closing it. The
contenders take turns, and every result is checked.
"""

import argparse
import tempfile
from pathlib import Path

import h5py
from mpi4py import MPI

import h5bind
from parallel import checkpoint_read, collective_write
from parallel.rounds import comm, report

JOBS = {"write": collective_write, "read": checkpoint_read}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="write or read (default: both)")
    parser.add_argument("--mebibytes", type=int, help="for each rank (default: 256; 128 to read)")
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--folder", type=Path, default=Path(), help="where the file is written")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in JOBS]:
        parser.error(f"the jobs are write and read, not {unknown[0]}")
    if (options.mebibytes is not None and options.mebibytes < 1) or options.rounds < 2:
        parser.error("it takes at least one mebibyte and two rounds")
    if comm.size < 2 or not h5py.get_config().mpi:
        parser.error("it takes two or more ranks, and an h5py built for MPI")

    if comm.rank == 0:
        vendor, version = MPI.get_vendor()
        print(
            f"Medians of {options.rounds} rounds; {vendor} {'.'.join(map(str, version))}, "
            f"HDF5 {h5bind.version.hdf5_version}, h5py {h5py.__version__}"
        )
    for job in (JOBS[name] for name in options.names or JOBS):
        mebibytes = options.mebibytes or job.MEBIBYTES
        with tempfile.TemporaryDirectory(dir=options.folder) as own_folder:
            path = comm.bcast(Path(own_folder, "data").resolve())
            times = job.measure(path, mebibytes, options.rounds)
        if comm.rank == 0:
            report(f"{job.TITLE}: {comm.size} ranks × {mebibytes} MiB", times, job.TARGETS)


if __name__ == "__main__":
    main()
