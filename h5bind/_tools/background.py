"""Reading in other threads. They overlap, since a read gives up the library lock and the GIL.

These are plain threads, since `concurrent.futures` refuses work once the main thread has ended.
"""

from __future__ import annotations

import os
import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any, TypeVar

from h5bind._core.runtime.lock import library_lock
from h5bind._core.runtime.threads import get_num_threads

_Item = TypeVar("_Item")

_SMALLEST_SHARED_READ = 64 << 10  # bytes; a smaller read is mostly Python, which holds the GIL
_BYTES_WORTH_A_THREAD = 1 << 20


def ahead(items: Iterator[_Item]) -> Generator[_Item, None, None]:
    """Yield the items, each of which is made in another thread while the one before is in use.

    No item may be None.
    """
    wishes: queue.SimpleQueue[bool] = queue.SimpleQueue()
    results: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def serve() -> None:
        while wishes.get():
            try:
                results.put(next(items, None))
            except BaseException as error:
                results.put(error)

    def received() -> Any:
        if os.getpid() != owner and results.empty():  # a fork has left the thread behind
            raise RuntimeError(
                "These batches were begun before this process was forked: call batches() in the "
                "process that reads them, such as in a dataset's __iter__()"
            )
        return results.get()

    owner = os.getpid()
    try:  # after Ctrl-C during its start, the thread must still end, or the files stay open
        if (thread := _started(serve, "h5bind-batches")) is None:
            yield from items
            return
        wishes.put(True)
        while (item := received()) is not None:
            if isinstance(item, BaseException):
                raise item
            wishes.put(True)
            yield item
            del item
    finally:
        # No waiting: the garbage collector may call this in a thread that holds the library lock.
        wishes.put(False)
    thread.join()  # it holds the datasets, which would keep a linked file locked after `close()`


def read_each(read: Callable[[_Item], None], parts: Sequence[_Item], total_bytes: int) -> None:
    """Call `read` on all parts, several at a time: one part has too few chunks for all cores."""
    count = min(get_num_threads(), len(parts), total_bytes // _BYTES_WORTH_A_THREAD)
    would_block_helpers = library_lock._is_owned()  # type: ignore[attr-defined]
    if count < 2 or total_bytes < _SMALLEST_SHARED_READ * len(parts) or would_block_helpers:
        for part in parts:
            read(part)
        return
    waiting = deque(parts)  # without the GIL, threads that share an iterator may skip items
    errors: list[BaseException] = []

    def serve() -> None:
        try:
            while not errors:
                try:
                    part = waiting.popleft()
                except IndexError:
                    break
                read(part)
        except BaseException as error:
            errors.append(error)

    helpers = [_started(serve, "h5bind-parts") for _ in range(count - 1)]
    serve()
    for helper in filter(None, helpers):
        helper.join()
    if errors:
        raise errors[0]


def _started(work: Callable[[], None], name: str) -> threading.Thread | None:
    """Start a thread, or return None if Python refuses to, as it does while it shuts down."""
    thread = threading.Thread(target=work, name=name, daemon=True)
    try:
        thread.start()
    except RuntimeError:
        return None
    return thread
