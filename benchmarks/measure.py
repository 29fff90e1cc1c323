"""Runs jobs in turn, each in a process of its own, and checks what they read or wrote."""

import json
import os
import pickle
import statistics
import subprocess
import sys
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from worker import digest, remove

ORDER_FILE = "order.pickle"
SECONDS_FOR_REPEATS = 6  # no further run of a job starts once its runs have taken this long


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
    packages: tuple[str, ...] = ()  # imported before the timing, with the library as their h5py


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


class Contender(NamedTuple):
    """A job, the module that it is given, and the Python that runs it."""

    job: Job
    library: str
    python: str = sys.executable


def measure(contenders: list[Contender], repeats: int, memory: bool = False) -> list[Measurement]:
    """Time the contenders a run at a time, so that the machine's slow spells fall on all alike."""
    os.sync()  # so that writing the inputs back to disk does not compete with the jobs
    with ExitStack() as stack:
        turns = [stack.enter_context(closing(_runs(each, repeats, memory))) for each in contenders]
        results: dict[int, Measurement] = {}
        while len(results) < len(turns):
            for index, turn in enumerate(turns):
                if index not in results and (result := next(turn)):
                    results[index] = result
    return [results[index] for index in range(len(turns))]


def leave_order(contender: Contender, memory: bool = False) -> list[str]:
    """Write down the job beside its file, and return the command that carries it out."""
    job, library, python = contender
    order = {
        "work": job.work,
        "path": str(job.path),
        "arguments": job.arguments,
        "writes": job.read_back is not None,
        "cold": job.cold,
        "memory": memory,
    }
    order_file = job.path.with_name(ORDER_FILE)
    with order_file.open("wb") as file:
        pickle.dump(order, file)
    worker = Path(__file__).resolve().with_name("worker.py")
    return [python, str(worker), str(order_file), library, *job.packages]


def _runs(
    contender: Contender, repeats: int, memory: bool
) -> Generator[Measurement | None, None, None]:
    """Make one run at each step, and yield the measurement after the last."""
    job, library, _ = contender
    reports = []
    with subprocess.Popen(
        leave_order(contender, memory),
        env=os.environ | job.environment,
        cwd=job.path.parent,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as worker:
        assert worker.stdin and worker.stdout
        while True:
            if not (line := worker.stdout.readline()):
                raise BenchmarkError(f"{library} ended with status {worker.wait()}")
            job.path.with_name(ORDER_FILE).unlink(missing_ok=True)
            reports.append(json.loads(line))
            runs = [report["seconds"] for report in reports]
            if len(runs) == repeats or sum(runs) > SECONDS_FOR_REPEATS:
                break
            yield None
            os.write(worker.stdin.fileno(), b"again\n")

    files = job.path.rglob("*") if job.path.is_dir() else [job.path]
    file_size = sum(file.stat().st_size for file in files if file.is_file())
    digests = {report["digest"] for report in reports}
    if job.read_back:
        digests = {digest(job.read_back(str(job.path)))}
        remove(job.path)
    if digests != {digest(job.expected)}:
        raise BenchmarkError(f"{library} gave a wrong result")
    yield Measurement(runs, max(report["memory"] for report in reports), file_size)
