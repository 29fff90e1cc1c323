"""Read damaged copies of a file of h5bind's, each in a process capped in memory and time.

Prints how many met each outcome, as JSON. A crash or a hang is laid to libhdf5 or to h5bind by
which of them is innermost on the native stack.
"""

import argparse
import collections
import ctypes
import json
import os
import random
import re
import resource
import signal
import subprocess
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

import numpy as np

import h5bind

MEMORY_BYTES = 512 << 20  # beyond what the interpreter has
CPU_SECONDS = 3
WALL_SECONDS = 120
OUTCOMES = ["intact", "error", "other values", "other values despite a checksum", "odd exception"]
EXPECTED_ERRORS = (OSError, KeyError, ValueError, TypeError, RuntimeError, MemoryError)


def write_original(path, libver):
    table = np.arange(24 * 20, dtype="i4").reshape(24, 20) // 3
    words = [f"wörd {n}" for n in range(300)]
    chunked = {"data": table, "chunks": (8, 16)}
    with h5bind.File(path, "w", libver=libver) as file:
        file["plain"], file["words"] = table, words
        file.create_dataset("chunked", **chunked, maxshape=(None, 20), fillvalue=7)
        file.create_dataset("lzf", **chunked, compression="lzf", shuffle=True)
        file.create_dataset("checked/gzip", **chunked, compression="gzip", shuffle=True)
        file.create_dataset("checked/plain", **chunked, fletcher32=True)
        file.create_dataset("checked/lzf", **chunked, compression="lzf", fletcher32=True)
        if h5bind.h5z.filter_avail(32015):
            file.create_dataset("zstd", **chunked, compression="zstd", maxshape=(None, None))
        file.create_dataset("lzf words", data=words, chunks=(200,), compression="lzf")
        file.create_dataset("rows", data=[[1], [2, 3]], dtype=h5bind.vlen_dtype("i2"))
        file["records"] = np.ones(9, [("n", "u2"), ("x", "f8", (2,)), ("s", "S3"), ("b", "?")])
        file.attrs["text"], file["plain"].attrs["numbers"] = "words", [1.5, 2.5]
        file["soft"] = h5bind.SoftLink("/plain")


def parts_of(path):
    """Return the offsets of the bytes of each part of a file."""
    content = path.read_bytes()
    chunks, heap, plain = set(), set(), set()
    for found in re.finditer(b"GCOL", content):
        size = int.from_bytes(content[found.start() + 8 :][:8], "little")
        heap.update(range(found.start(), found.start() + size))

    def note(name, found):
        if isinstance(found, h5bind.Dataset) and found.chunks:
            for index in range(found.id.get_num_chunks()):
                info = found.id.get_chunk_info(index)
                chunks.update(range(info.byte_offset, info.byte_offset + info.size))
        elif isinstance(found, h5bind.Dataset):
            start = found.id.get_offset()
            place = range(start, start + found.id.get_storage_size())
            (heap if name == "words" else plain).update(place)

    with h5bind.File(path) as file:
        file.visititems(note)
    # Most of a B-tree's node is unused: bytes count if there is anything near them.
    used = {at for at in range(len(content)) if any(content[max(at - 8, 0) : at + 8])}
    parts = {"chunks": chunks, "strings": heap & used, "metadata": used - chunks - heap - plain}
    return {name: sorted(offsets) for name, offsets in parts.items()}


def damaged(content, offsets, chance):
    if offsets is None:
        return content[: chance.randrange(len(content))]
    copy = bytearray(content)
    for _ in range(chance.choice([1, 1, 3])):
        copy[chance.choice(offsets)] ^= 1 << chance.randrange(8)
    return copy


def read_everything(path, names):
    """Return what each dataset holds, or None for one that raises."""
    results = dict.fromkeys(names)
    with h5bind.File(path) as file:
        for name in names:
            try:
                found = file[name]
                values = [np.asarray(value) for value in found.attrs.values()]
                if isinstance(found, h5bind.Dataset):
                    values += [np.asarray(found[key]) for key in (..., np.s_[1::2])]
                    values.append(np.asarray(found.fillvalue))
                results[name] = [summary(each) for each in values]
            except EXPECTED_ERRORS:
                pass
        file.visit(lambda name: None)
    return results


def summary(values):
    first = values.reshape(-1)[:1000]
    return values.shape, repr(first.tolist()) if values.dtype.hasobject else first.tobytes()


def judge(path, original):
    try:
        results = read_everything(path, original)
    except EXPECTED_ERRORS:
        return "error"
    wrong = [name for name in original if results[name] not in (None, original[name])]
    if any(name.startswith("checked/") for name in wrong):
        return "other values despite a checksum"
    return "other values" if wrong else "intact" if results == original else "error"


def in_capped_process(work, log):
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return OUTCOMES[status] if status in range(len(OUTCOMES)) else blame(status, log)
    try:
        os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
        pages = int(Path("/proc/self/statm").read_text().split()[0])
        memory = pages * resource.getpagesize() + MEMORY_BYTES
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, 2 * CPU_SECONDS))
        signal.alarm(WALL_SECONDS)
        os._exit(OUTCOMES.index(work()))
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(OUTCOMES.index("odd exception"))


def blame(status, log):
    what = "hang" if status - 128 in (signal.SIGXCPU, signal.SIGALRM) else "crash"
    stack = re.findall(r"^(\S+?)\(.*\) ?\[0x", log.read_text(errors="replace"), re.MULTILINE)
    for library in map(Path, stack):
        if library.name.startswith("libhdf5"):
            return f"{what} in libhdf5"
        if library.parent.parent.name == "h5bind":
            return f"{what} in h5bind"
    return f"{what} elsewhere"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["end", "chunks", "strings", "metadata"])
    parser.add_argument("copies", type=int)
    parser.add_argument("--libver", choices=["earliest", "latest"])
    parser.add_argument("--keep", type=Path, help="a folder for the copies that end badly")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    h5bind.set_num_threads(2)

    with tempfile.TemporaryDirectory() as folder:
        path, log, library = (Path(folder, name) for name in ("copy.h5", "log", "last_words.so"))
        source = Path(__file__).with_name("last_words.c")
        subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
        ctypes.CDLL(str(library))

        write_original(path, options.libver)
        content, offsets, names = path.read_bytes(), parts_of(path).get(options.part), ["/"]
        with h5bind.File(path) as file:
            file.visit_links(names.append)
        if options.part == "strings":  # the other objects of the heap are read by libhdf5
            names = ["words", "lzf words"]
        original = read_everything(path, names)
        assert None not in original.values()

        counts = collections.Counter()
        for seed in range(options.copies):
            path.write_bytes(damaged(content, offsets, random.Random(seed)))
            outcome = in_capped_process(lambda: judge(path, original), log)
            counts[outcome] += 1
            if options.keep and outcome not in OUTCOMES[:3]:
                kept = options.keep / f"{outcome.replace(' ', '-')}-{seed}"
                kept.parent.mkdir(parents=True, exist_ok=True)
                kept.with_suffix(".h5").write_bytes(path.read_bytes())
                kept.with_suffix(".log").write_bytes(log.read_bytes())
    json.dump(counts, sys.stdout, sort_keys=True)
    print()


if __name__ == "__main__":
    main()
