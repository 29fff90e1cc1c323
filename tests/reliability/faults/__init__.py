"""Faults injected from outside the product, by the preloaded library inject.c."""

import ctypes
import functools
import os
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

from support.compiling import shared_library

NONE, KILL, FAIL_ONCE, FAIL_FROM_THEN_ON, FILL_UP, FAIL_A_READ = range(6)

HERE = Path(__file__).resolve().parent


@functools.cache
def _built(name):
    folder = tempfile.TemporaryDirectory()
    flags = ["-Wall", "-Wextra", "-Werror", "-U_FORTIFY_SOURCE", "-ldl"]
    source = (HERE / f"{name}.c").read_text()
    return folder, shared_library(source, f"{folder.name}/{name}.so", *flags)


def on_node(name, shares_locks=False):
    """Return the environment of a process on a cluster's node, as node.c imitates one."""
    return {"LD_PRELOAD": _built("node")[1], "NODE": name, "SHARES_LOCKS": "1" * shares_locks}


def run_preloaded(module, function, *arguments):
    """Call a function in a Python that has the library, and return what it prints."""
    folders = [*map(str, HERE.parents[:2]), os.environ.get("PYTHONPATH")]
    search = os.pathsep.join(filter(None, folders))
    # Large blocks then come zeroed from the kernel. From the heap, each fork would copy them first.
    allocator = {"MALLOC_MMAP_THRESHOLD_": str(128 << 10)}
    done = subprocess.run(
        [sys.executable, "-c", f"from {module} import {function}; {function}(*{arguments!r})"],
        env=os.environ | allocator | {"LD_PRELOAD": _built("inject")[1], "PYTHONPATH": search},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def arm(folder, fault, number=0, log=-1):
    """From now on, watch `folder`, with a fault at its call of this number."""
    ctypes.CDLL(None).inject_arm(os.fsencode(folder), fault, ctypes.c_long(number), log)


def calls_seen():
    return ctypes.CDLL(None).inject_calls()


def in_child(function, *arguments):
    """Call a function in a fork, and return the exit code: its result, or minus a signal."""
    pid = os.fork()
    if pid == 0:
        try:
            os._exit(function(*arguments) or 0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(99)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
