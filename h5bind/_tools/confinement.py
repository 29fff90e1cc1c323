"""The child's side of `watching`: it works under caps, and reports in lines of JSON."""

from __future__ import annotations

import contextlib
import json
import os
import re
import resource
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn, TextIO

from h5bind._core.runtime.threads import get_num_threads, set_num_threads
from h5bind._tools.blocks import small_cache
from h5bind._tools.watching import Caps

_MOST_THREADS = 8  # their stacks count as memory
_OUT_OF_MEMORY = re.compile(r"memory allocation failed|can't allocate|unable to allocate", re.I)


class Parent:
    """The process that watches this one."""

    def __init__(self, caps: Caps, pipe: TextIO) -> None:
        self._seconds, self._pipe = caps.seconds, pipe
        self.lack_of_memory = f"it needs more than {caps.memory / 1e6:,.0f} MB (--memory)"

    def send(self, *message: object) -> None:
        """Report, and start the clock anew. Its signal ends the process even within libhdf5."""
        signal.setitimer(signal.ITIMER_REAL, 0)  # the parent may be waiting for a pager
        try:
            print(json.dumps(message), file=self._pipe, flush=True)
        except BrokenPipeError:
            os._exit(1)
        signal.setitimer(signal.ITIMER_REAL, self._seconds)

    def refuse(self, reason: str) -> NoReturn:
        """Give the job up: the parent raises an OSError."""
        self.send("refused", reason)
        os._exit(0)

    def finish(self) -> NoReturn:
        self.send("end")
        os._exit(0)  # libhdf5 may not survive closing a damaged file


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError) or bool(_OUT_OF_MEMORY.search(str(error)))


def serve(work: Callable[[dict[str, Any], Parent], None]) -> NoReturn:
    """Be the child of a `watching.Child`, and call `work` with the fields of its order."""
    caps = Caps(**json.loads(sys.argv[1]))
    parent = Parent(caps, os.fdopen(os.dup(1), "w"))
    os.dup2(2, 1)  # some filters print
    _confine(caps.memory)
    with small_cache():
        work(json.loads(sys.argv[2]), parent)
    parent.finish()


def _confine(memory: int) -> None:
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    set_num_threads(min(get_num_threads(), _MOST_THREADS))
    with contextlib.suppress(OSError):  # only Linux has this file, and enforces the limit
        in_use = 1024 * int(
            re.findall(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())[0]
        )
        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if in_use + memory < (sys.maxsize if soft == resource.RLIM_INFINITY else soft):
            resource.setrlimit(resource.RLIMIT_DATA, (in_use + memory, hard))
