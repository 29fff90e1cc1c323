"""How many threads the engine uses."""

from __future__ import annotations

import math
import operator
import os

from h5bind._core import engine

MAX_THREADS = 1024


def set_num_threads(count: int | None) -> None:
    """Use `count` threads, the calling one included, for each read or write.

    None restores the default: `H5BIND_NUM_THREADS`, or else the CPUs this process may use.
    """
    count = _default_count() if count is None else operator.index(count)
    if not 1 <= count <= MAX_THREADS:
        raise ValueError(f"The number of threads must be from 1 to {MAX_THREADS}, not {count}")
    engine.set_threads(count)


def get_num_threads() -> int:
    """Return how many threads a read or write may use."""
    return engine.get_threads()


def integer_setting(variable: str) -> int | None:
    """Return the whole number in an environment variable, or None if it is unset or blank."""
    text = os.environ.get(variable, "").strip()
    if text and not text.isdecimal():
        raise ValueError(f"{variable} must be a whole number, not {text!r}")
    return int(text) if text else None


def _default_count() -> int:
    return integer_setting("H5BIND_NUM_THREADS") or min(usable_cpus(), MAX_THREADS)


def usable_cpus(proc: str = "/proc/self/cgroup", root: str = "/sys/fs/cgroup") -> int:
    """Count the CPUs that affinity and the quotas of this process's control groups allow."""
    affinity = getattr(os, "sched_getaffinity", None)
    cpus = len(affinity(0)) if affinity else os.cpu_count() or 1
    for line in _read(proc).splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        # A quota on any ancestor binds too, and in a container the group itself is the root.
        parts = [part for part in group.split("/") if part]
        for depth in range(len(parts) + 1):
            cpus = min(cpus, _quota(os.path.join(root, controllers, *parts[:depth])) or cpus)
    return cpus


def _quota(folder: str) -> int | None:
    words = _read(f"{folder}/cpu.max") or " ".join(
        _read(f"{folder}/cpu.cfs_{name}_us") for name in ("quota", "period")
    )
    numbers = [int(word) for word in words.split() if word.isdecimal()]
    return math.ceil(numbers[0] / numbers[1]) if len(numbers) == 2 else None


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


set_num_threads(None)
