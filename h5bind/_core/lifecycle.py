"""Every handler that Python calls for h5bind around a fork or at exit, in the order that they run.

Three more are C functions, which also see forks that Python does not make: the engine's workers
leave (`pool.c`), and the child disowns the files that its parent writes (`driver.c`) and frees the
lock's critical section (`lock.pyx`).
"""

from __future__ import annotations

import atexit
from collections.abc import Callable

from h5bind._core.mpi import mpi_files
from h5bind._core.routes import read_ahead
from h5bind._core.runtime import system
from h5bind._core.runtime.lock import LastCall, library_lock
from h5bind._core.storage import chunk_cache, driver, guards, streams, timed_flushes, worker_exit


def _before_fork() -> None:
    timed_flushes.finish_before_fork()
    # A child must not inherit libhdf5 in the middle of another thread's call.
    library_lock.acquire()
    # The child has no workers to finish an encoding, and must not store its parent's chunks again.
    guards.store_pending_writes(raising=False)
    read_ahead.stop()
    streams.note_positions()


def _in_child() -> None:
    timed_flushes.forget_in_child()
    library_lock._reset_in_child()
    streams.reopen_in_child()
    worker_exit.flush_when_worker_ends()


def _store_what_is_held_back() -> None:
    chunk_cache.stop_holding_writes_back()
    guards.store_pending_writes(raising=True)


def flush_before_file_objects_end(flush: Callable[[], None]) -> None:
    """Have `flush` called at exit, before the handlers of all that is imported by now.

    Those handlers may close the file objects, or stop the threads that serve them.
    """
    atexit.register(flush)


# Each function is registered separately, so that one which fails does not stop the others.
_AT_EXIT: list[Callable[[], object]] = [
    timed_flushes.stop_at_exit,
    mpi_files.close_at_exit,
    _store_what_is_held_back,
    driver.report_losses_directly,  # since a finalizer's exception would now go unnoticed
    LastCall(),
]
while _AT_EXIT:
    # atexit runs the latest first. It must hold the only reference to LastCall, which acts when it
    # is freed.
    atexit.register(_AT_EXIT.pop())

system.on_fork(_before_fork, library_lock.release, _in_child)
worker_exit.flush_when_worker_ends()
