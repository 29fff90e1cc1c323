"""Checking a file from a safe distance: damage can make libhdf5 crash, hang or take all memory.

A child process (`check_child`) does the reading, and announces each step before it takes it. If it
dies, that step is to blame, and a new child carries on after it.
"""

from __future__ import annotations

import dataclasses
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from typing import Any

from h5bind._tools.progress import Progress, no_progress

DAMAGED = "damaged"
DANGLING = "dangling link"
MISSING = "missing source"
UNCHECKED = "not checked"

_MOST_DEATHS = 20  # each can cost the whole timeout


@dataclass(frozen=True)
class Problem:
    path: str
    attribute: str | None
    kind: str
    message: str


@dataclass
class Order:
    """What a child is to do."""

    file: str
    memory: int  # bytes, beyond what it needs to start
    seconds: float  # for one step
    fatal_steps: list[list[int]] = field(default_factory=list)  # number of the link, and stage


class Check:
    """Iterating gives the problems, after which `objects` says how many were looked at."""

    def __init__(
        self, file: str, *, memory: int, seconds: float, progress: Progress = no_progress
    ) -> None:
        self.objects = 0
        self._order = Order(file, memory, seconds)
        self._progress = progress
        self._done, self._total = 0, os.path.getsize(file)

    def __iter__(self) -> Iterator[Problem]:
        fatal_steps = self._order.fatal_steps
        while death := (yield from self._run_child()):
            status, (step, path) = death
            yield Problem(path, None, *self._cause(status))
            if step is None or len(fatal_steps) + 1 == _MOST_DEATHS:
                yield Problem("/", None, UNCHECKED, "the rest of the file is out of reach")
                return
            fatal_steps.append(step)

    def _run_child(self) -> Generator[Problem, None, tuple[int, Any] | None]:
        """Return the status and the last step of a child that did not finish."""
        order = json.dumps(dataclasses.asdict(self._order))
        last_step: list[Any] | None = None
        with (
            tempfile.TemporaryFile() as complaints,
            subprocess.Popen(
                [sys.executable, "-P", "-m", "h5bind._tools.check_child", order],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=complaints,
            ) as child,
        ):
            assert child.stdout is not None
            try:
                for line in child.stdout:
                    match json.loads(line) if line.endswith(b"\n") else None:
                        case ["step", *last_step]:
                            pass
                        case ["done", objects, size]:
                            self.objects += objects
                            self._done += size
                            self._progress(min(self._done, self._total), self._total)
                        case ["problem", *fields]:
                            yield Problem(*fields)
                        case ["refused", message]:
                            raise OSError(message)
                        case ["end"]:
                            return None
                status = child.wait()
            finally:
                child.kill()
            if last_step is None:
                complaints.seek(0)
                said = complaints.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise RuntimeError(f"The reading process did not start: {said or status}")
        return status, last_step

    def _cause(self, status: int) -> tuple[str, str]:
        if status == -signal.SIGALRM:
            return (
                UNCHECKED,
                f"reading it made no progress in {self._order.seconds:g} s (--timeout)",
            )
        if status == -signal.SIGKILL:
            return UNCHECKED, "the reading process was killed, perhaps for lack of memory"
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return DAMAGED, f"reading it ended the process ({how})"
