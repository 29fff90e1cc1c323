"""Runs a job in a process of its own, and checks what it read or wrote."""

import json
import os
import pickle
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from worker import digest, remove


@dataclass(frozen=True)
class Job:
    """A call `work(library, path, **arguments)`, and the values that must come of it."""

    work: Callable[..., Any]
    path: Path
    arguments: dict[str, Any]
    expected: Any
    read_back: Callable[[str], Any] | None = None  # if the work writes: gets the values back
    environment: dict[str, str] = field(default_factory=dict)
    cold: bool = False  # drop the file from the page cache before each run


@dataclass(frozen=True)
class Measurement:
    """The time of each run, and sizes in bytes."""

    runs: list[float]
    memory: int
    file_size: int

    @property
    def seconds(self) -> float:
        return statistics.median(self.runs)


class BenchmarkError(Exception):
    """A workload failed, or gave a wrong result."""


def measure(
    job: Job, library: str, repeats: int, python: str = sys.executable, memory: bool = False
) -> Measurement:
    """Time the job on the module named `library`."""
    order = {
        "work": job.work,
        "path": str(job.path),
        "arguments": job.arguments,
        "writes": job.read_back is not None,
        "cold": job.cold,
        "repeats": repeats,
        "memory": memory,
    }
    order_file = job.path.with_name("order.pickle")
    order_file.write_bytes(pickle.dumps(order))
    os.sync()  # so that writing the inputs back to disk does not compete with the job
    process = subprocess.run(
        [python, Path(__file__).with_name("worker.py"), order_file, library],
        env=os.environ | job.environment,
        cwd=job.path.parent,
        stdout=subprocess.PIPE,
    )
    if process.returncode:
        raise BenchmarkError(f"{library} ended with status {process.returncode}")
    report = json.loads(process.stdout.splitlines()[-1])

    files = job.path.rglob("*") if job.path.is_dir() else [job.path]
    file_size = sum(file.stat().st_size for file in files if file.is_file())
    digests = report["digests"]
    if job.read_back:
        digests = [digest(job.read_back(str(job.path)))]
        remove(job.path)
    if set(digests) != {digest(job.expected)}:
        raise BenchmarkError(f"{library} gave a wrong result")
    return Measurement(report["seconds"], report["memory"], file_size)
