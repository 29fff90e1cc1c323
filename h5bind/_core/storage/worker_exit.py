"""The last flush of a `multiprocessing` worker.

A forked worker ends by `os._exit`, which runs no `atexit` handler: for a writer that is a kill.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from h5bind._core.storage import closing

_last_flush: Any = None  # the finalizer that multiprocessing runs as this worker ends


def flush_when_worker_ends() -> None:
    """If this process is or becomes a worker, have it flush the files that it leaves open."""
    if (util := sys.modules.get("multiprocessing.util")) is None:
        return

    def register(flush: Callable[[], None]) -> None:
        global _last_flush
        if _last_flush is not None:  # each fork that has led to this worker asks again
            _last_flush.cancel()
        if util.process.parent_process() is not None:
            # The lowest priority puts it after the program's own finalizers.
            _last_flush = util.Finalize(None, flush, exitpriority=-sys.maxsize)

    register(_flush_after_threads)
    # A worker that is still starting has yet to clear its finalizers.
    util.register_after_fork(_flush_after_threads, register)


def _flush_after_threads() -> None:
    """Flush a worker's files once its threads have ended: they may be amid a transaction.

    Older Pythons run a worker's finalizers before they tell its threads to end. Waiting here could
    then take for ever, so one more thread waits, and Python waits for that.
    """
    import threading

    def unfinished() -> list[threading.Thread]:
        own = (threading.main_thread(), threading.current_thread())
        others = [thread for thread in threading.enumerate() if thread not in own]
        return [thread for thread in others if not thread.daemon and thread.is_alive()]

    def wait_and_flush() -> None:
        while threads := unfinished():
            threads[0].join()
        closing.flush_own_files()

    if unfinished():
        threading.Thread(target=wait_and_flush, name="h5bind-last-flush", daemon=False).start()
    else:
        closing.flush_own_files()
