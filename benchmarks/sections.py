"""Each kind of measurement: takes it, prints it beside its target, and keeps it."""

import importlib
import math
import os
import subprocess
import sys
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import data
import jobs
import peers
import workloads
from measure import Contender, Job, Measurement, measure
from rows import (
    COMMAND_MEMORY_LIMIT,
    EPOCHS,
    GROWTH,
    GROWTH_LIMIT,
    LOAD_TARGET,
    REPACK_TARGET,
    REPACKS,
    SAVE_TARGET,
    SHUFFLING_LIMIT,
    TABLE,
    TRANSACTION_LIMIT,
    Peer,
    Row,
)

MB = 1_000_000
_PEAK_OF_CHILDREN = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def count_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def duration(seconds: float) -> str:
    milliseconds = 1000 * seconds
    return f"{milliseconds:,.{0 if milliseconds >= 100 else 1 if milliseconds >= 1 else 2}f} ms"


@dataclass
class Benchmark:
    """One run's settings and findings. Each method takes an empty folder to work in."""

    scale: float
    repeats: int
    system_python: str | None
    measurements: dict[str, Any] = field(default_factory=dict)
    ratios: dict[str, float] = field(default_factory=dict)
    system_ratios: dict[str, float] = field(default_factory=dict)
    missed: list[str] = field(default_factory=list)

    def report(self, name: str, text: str, met: bool) -> None:
        print(f"{name:<25}{text}{'' if met else '  MISSED'}", flush=True)
        if not met:
            self.missed.append(name)

    def _measure(self, key: str, *contenders: Contender, memory: bool = False) -> list[Measurement]:
        measurements = measure(list(contenders), 1 if memory else self.repeats, memory)
        self.measurements[key] = [
            {"library": contender.library} | asdict(measurement)
            for contender, measurement in zip(contenders, measurements, strict=True)
        ]
        return measurements

    def _both(self, key: str, job: Job, python: str = sys.executable) -> list[Measurement]:
        return self._measure(key, Contender(job, "h5py", python), Contender(job, "h5bind", python))

    def _peak(self, key: str, job: Job) -> int:
        return self._measure(key, Contender(job, "h5bind"), memory=True)[0].memory

    def against_h5py(self, row: Row, folder: Path) -> None:
        job = row.prepare(folder / "data.h5", self.scale)
        theirs, ours = self._both(row.name, job)
        ratio = self.ratios[row.name] = theirs.seconds / ours.seconds
        met = ratio >= row.target
        text = f"{duration(theirs.seconds):>10}{duration(ours.seconds):>11}"
        text += f"{ratio:>8.2f}×{row.target:>7g}×"
        if self.system_python:
            beside, system = self._both(f"{row.name} system", job, self.system_python)
            self.system_ratios[row.name] = beside.seconds / system.seconds
            met = met and system.seconds <= beside.seconds
            text += f"{self.system_ratios[row.name]:>8.2f}×"
        text += f"  {row.title}"
        if row.largest_file:
            size = ours.file_size / theirs.file_size
            met = met and size <= row.largest_file
            text += f" (file {size - 1:+.1%}, limit {row.largest_file - 1:+.0%})"
        self.report(row.name, text, met)

    def against_peer(self, peer: Peer, folder: Path) -> None:
        name = f"{peer.row}-{peer.library}"
        library = importlib.import_module(peer.library)
        job = next(row for row in TABLE if row.name == peer.row).prepare(
            folder / "data.h5", self.scale
        )
        if peer.write is None:
            their_job = replace(job, work=peer.read, arguments={})
        elif job.read_back:
            arguments = {"data": job.expected}
            read_back = partial(peer.read, library)
            their_job = Job(peer.write, folder / "peer", arguments, job.expected, read_back)
        else:
            peer.write(library, str(folder / "peer"), job.expected)
            their_job = Job(peer.read, folder / "peer", {}, job.expected)
        self._compare(name, their_job, peer.library, job, peer.target)

    def _compare(self, name: str, their_job: Job, library: str, job: Job, target: float) -> None:
        theirs, ours = self._measure(name, Contender(their_job, library), Contender(job, "h5bind"))
        ratio = theirs.seconds / ours.seconds
        text = f"{duration(theirs.seconds):>10}{duration(ours.seconds):>11}{ratio:>8.2f}×"
        text += f"{target:>7.2g}×  stored in {theirs.file_size / MB:.1f} MB"
        self.report(name, f"{text} and {ours.file_size / MB:.1f} MB", ratio >= target)

    def save(self, folder: Path) -> None:
        arrays = data.arrays_to_save(self.scale)
        path, arguments = folder / "saved", {"arrays": arrays}
        theirs = Job(peers.numpy_save, path, arguments, arrays, partial(peers.numpy_load, np))
        ours = Job(workloads.save, path, arguments, arrays, jobs.read_saved)
        self._compare("save", theirs, "numpy", ours, SAVE_TARGET)

    def load(self, folder: Path) -> None:
        arrays = data.arrays_to_save(self.scale)
        theirs = Job(peers.numpy_load, folder / "saved.npz", {}, arrays)
        ours = Job(workloads.load, folder / "saved.h5", {}, arrays)
        peers.numpy_save(np, str(theirs.path), arrays)
        workloads.save(importlib.import_module("h5bind"), str(ours.path), arrays)
        self._compare("load", theirs, "numpy", ours, LOAD_TARGET)

    def repack(self, name: str, folder: Path) -> None:
        theirs, ours = jobs.repacking(folder / "data.h5", self.scale, **REPACKS[name])
        self._compare(name, theirs, "subprocess", ours, REPACK_TARGET)

    def _overhead(self, name: str, plain: Job, other: Job, limit: float) -> None:
        both = self._measure(name, Contender(plain, "h5bind"), Contender(other, "h5bind"))
        before, after = (measurement.seconds for measurement in both)
        text = f"{duration(before):>10}{duration(after):>11}{after / before:>8.2f}×{limit:>7}×"
        self.report(name, text, after / before <= limit)

    def shuffling(self, name: str, folder: Path) -> None:
        self._overhead(name, *EPOCHS[name](folder / "data.h5", self.scale), SHUFFLING_LIMIT)

    def transaction(self, row_name: str, folder: Path) -> None:
        row = next(row for row in TABLE if row.name == row_name)
        job = row.prepare(folder / "data.h5", self.scale)
        inside, plain = jobs.with_and_without_transaction(job)
        self._overhead(f"transaction-{row_name}", plain, inside, TRANSACTION_LIMIT)

    def threads(self, folder: Path) -> None:
        three = jobs.two_datasets(folder / "data.h5", self.scale)
        for library in ("h5py", "h5bind"):
            found = self._measure(f"threads {library}", *(Contender(j, library) for j in three))
            serial, parallel, small = (measurement.seconds for measurement in found)
            is_judged = library == "h5bind"
            self.report(
                f"overlap-{library}",
                f"two reads take {duration(serial)} in turn and {duration(parallel)} from two "
                f"threads: {serial / parallel:.2f}×",
                not is_judged or serial / parallel >= 1.5,
            )
            self.report(
                f"latency-{library}",
                f"the slowest small read beside a long one takes {duration(small)}",
                not is_judged or small <= serial / 20,  # a tenth of the long read on one thread
            )

    def growth(self, what: str, folder: Path) -> None:
        small, large = (
            GROWTH[what](folder / f"{factor}.h5", self.scale, factor) for factor in (1, 10)
        )
        self._overhead(f"growth-{what}", small, large, GROWTH_LIMIT)

    def memory_of_read(self, folder: Path) -> None:
        # Large enough that a second copy of the result could not hide in the allowance.
        job = jobs.read_field(folder / "data.h5", 4 * self.scale)
        peak = self._peak("memory-read", job)
        result = job.expected.nbytes
        chunk = math.prod(data.FIELD_CHUNKS) * job.expected.itemsize
        limit = result + 64 * MB + 2 * chunk * count_cpus()
        text = f"{peak / MB:.0f} MB to read {result / MB:.0f} MB (limit {limit / MB:.0f} MB)"
        self.report("memory-read", text, peak <= limit)

    def memory_of_append(self, folder: Path) -> None:
        sizes = [data.scaled(megabytes, self.scale) for megabytes in (1000, 10_000)]
        short, long = (
            self._peak(f"memory-append {size}", jobs.long_append(folder / "data.h5", size))
            for size in sizes
        )
        text = f"{short / MB:.0f} MB to append {sizes[0]:,} MB, {long / MB:.0f} MB for {sizes[1]:,}"
        self.report("memory-append", f"{text} (limit 16 MB more)", long <= short + 16 * MB)

    def memory_of_commands(self, folder: Path) -> None:
        megabytes = data.scaled(10_000, self.scale)
        job = jobs.long_append(folder / "data.h5", megabytes)
        job.work(importlib.import_module("h5bind"), str(job.path), **job.arguments)
        for line in (
            "check data.h5",
            "repack data.h5 copy.h5 --compression zstd",
            "diff data.h5 copy.h5",
            "show data.h5 data --plot plot.png",
        ):
            name, command = f"memory-{line.split()[0]}", [sys.executable, "-m", "h5bind"]
            # A child's peak starts at that of its parent, so a small process stands between.
            output = subprocess.check_output(
                [sys.executable, "-c", _PEAK_OF_CHILDREN, *command, *line.split()], cwd=folder
            )
            peak = self.measurements[name] = 1024 * int(output.split()[-1])
            text = f"{peak / MB:.0f} MB for a dataset of {megabytes:,} MB"
            limit = COMMAND_MEMORY_LIMIT
            self.report(name, f"{text} (limit {limit / MB:.0f} MB)", peak <= limit)
