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

from workloads import Array, Timed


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
            return _digest_objects(np.ravel(value), crc)
        return zlib.crc32(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data, crc)
    return zlib.crc32(repr(value).encode(), crc)


def _digest_objects(array: Array, crc: int) -> int:
    if array.dtype.names:
        return digest({name: array[name] for name in array.dtype.names}, crc)
    items = array.tolist()
    if items and isinstance(items[0], np.ndarray):  # whose repr is slow, and leaves values out
        dtypes = sorted(dtype.str for dtype in {item.dtype for item in items})
        return digest([dtypes, np.array([len(item) for item in items]), np.concatenate(items)], crc)
    return zlib.crc32(repr(items).encode(), crc)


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


def run_once(order: dict[str, Any], library: Any) -> dict[str, float]:
    """Carry out what measure() pickled, and return the measurements."""
    path = Path(order["path"])
    if order["writes"]:
        remove(path)
    if order["cold"]:
        evict(path)
    resident = peak_memory(reset=True) if order["memory"] else 0

    start = time.perf_counter()
    result = order["work"](library, str(path), **order["arguments"])
    seconds = time.perf_counter() - start

    memory = peak_memory() - resident if order["memory"] else 0
    if isinstance(result, Timed):
        result, seconds = result
    return {"seconds": seconds, "memory": memory, "digest": digest(result)}


def main(order_file: str, library_name: str, *packages: str) -> None:
    """Make one run, and another for each line of input."""
    library = importlib.import_module(library_name)
    if packages and library_name == "h5bind":
        library.replace_h5py()
    for package in packages:
        importlib.import_module(package)
    order = pickle.loads(Path(order_file).read_bytes())  # last, since it may import a package
    while True:
        print(json.dumps(run_once(order, library)), flush=True)
        if not sys.stdin.readline():
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
