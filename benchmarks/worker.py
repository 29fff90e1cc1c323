"""Times one workload on one library, in a process that has imported no other."""

import importlib
import json
import os
import pickle
import re
import sys
import time
import zlib
from pathlib import Path
from shutil import rmtree
from typing import Any

import numpy as np

from workloads import Timed

SECONDS_FOR_REPEATS = 6  # no further run starts after this


def digest(value: Any, crc: int = 0) -> int:
    """Return a checksum of types, shapes and values."""
    if isinstance(value, dict):
        return digest(sorted(value.items()), crc)
    if isinstance(value, np.dtype):
        return digest(value.str, crc)
    if isinstance(value, list | tuple):
        for item in value:
            crc = digest(item, crc)
        return zlib.crc32(b"]", crc)
    if isinstance(value, np.ndarray | np.generic):
        crc = zlib.crc32(f"{value.dtype.str}{value.shape}".encode(), crc)
        if value.dtype.hasobject:
            return zlib.crc32(repr(value.tolist()).encode(), crc)
        return zlib.crc32(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data, crc)
    return zlib.crc32(repr(value).encode(), crc)


def remove(path: Path) -> None:
    """Delete a file or, for stores that are folders, a tree."""
    if path.is_dir():
        rmtree(path)
    else:
        path.unlink(missing_ok=True)


def evict(path: Path) -> None:
    """Drop a file from the page cache."""
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def peak_memory(reset: bool = False) -> int:
    """Return the most bytes that have been resident since the last reset. Linux only."""
    if reset:
        Path("/proc/self/clear_refs").write_text("5")
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])


def main(order_file: str, library_name: str) -> None:
    """Carry out what measure() pickled, and print the measurements."""
    order = pickle.loads(Path(order_file).read_bytes())
    library = importlib.import_module(library_name)
    path = Path(order["path"])
    report: dict[str, Any] = {"seconds": [], "digests": [], "memory": 0}
    began = time.perf_counter()
    for _ in range(order["repeats"]):
        if order["writes"]:
            remove(path)
        if order["cold"]:
            evict(path)
        resident = peak_memory(reset=True) if order["memory"] else 0

        start = time.perf_counter()
        result = order["work"](library, str(path), **order["arguments"])
        seconds = time.perf_counter() - start

        if order["memory"]:
            report["memory"] = max(report["memory"], peak_memory() - resident)
        if isinstance(result, Timed):
            result, seconds = result
        report["seconds"].append(seconds)
        report["digests"].append(digest(result))
        del result
        if time.perf_counter() - began > SECONDS_FOR_REPEATS:
            break
    print(json.dumps(report))


if __name__ == "__main__":
    main(*sys.argv[1:])
