"""How each file that is open for reading was opened, so that another process can do the same.

libhdf5 does not give all options back. Only files with some option of their own are recorded, so
a plain opening costs nothing.
"""

from __future__ import annotations

import contextlib
import fcntl
import io
import os
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from h5bind._core.runtime.identifiers import ObjectID
from h5bind._core.runtime.lock import library_lock
from h5bind._high.opening.file_options import Access
from h5bind._low import h5f

PLAIN_ACCESS = Access()

# Their options are not for other processes: open objects, or secrets.
_UNREPEATABLE = ("fileobj", "mpio", "ros3")


class Origin(NamedTuple):
    """The absolute path and the arguments of `File`."""

    path: bytes
    options: dict[str, Any]
    # For a driver that reads by seeking: its descriptor, as long as there is one.
    seeker: Callable[[], int | None] | None = None


_origins: dict[Any, Origin] = {}  # by file number, which no later opening gets again
_sweep_at = 64


def record(
    file: h5f.FileID, name: bytes, driver: str | None, driver_options: Any, access: Access
) -> None:
    """Note how a file has just been opened for reading."""
    global _sweep_at
    if driver is None and access == PLAIN_ACCESS:
        return
    options = {
        option: value
        for option, value, default in zip(access._fields, access, PLAIN_ACCESS, strict=True)
        if value != default
    }
    if driver is not None:
        options |= {"driver": driver} | ({} if driver in _UNREPEATABLE else driver_options)
    origin = Origin(absolute(name), options, _seeker(file, driver, driver_options))
    with library_lock:
        if len(_origins) >= _sweep_at:
            _sweep()
            _sweep_at = 64 + 2 * len(_origins)
        _origins.setdefault(file.fileno, origin)


def origin_of(where: ObjectID) -> Origin | None:
    """Return what was recorded of the file that an object is in."""
    return _origins.get(where.fileno)


def absolute(name: bytes) -> bytes:
    """Unlike `abspath`, this leaves ".." alone, which after a symbolic link cannot be cancelled."""
    try:
        return name if os.path.isabs(name) else os.path.join(os.getcwdb(), name)
    except FileNotFoundError:  # the working directory has been removed
        return name


def path_of(descriptor: int, expected: bytes) -> bytes | None:
    """Find an open file: it may have moved, or the working directory have changed."""
    candidates = [expected]
    with contextlib.suppress(OSError):
        candidates.append(os.readlink(b"/proc/self/fd/%d" % descriptor))
    for path in candidates:
        with contextlib.suppress(OSError):
            if os.path.samestat(os.stat(path), os.fstat(descriptor)):
                return path
    return None


def _sweep() -> None:
    kinds = h5f.OBJ_FILE | h5f.OBJ_GROUP | h5f.OBJ_DATASET
    still_open = {identifier.fileno for identifier in h5f.get_obj_ids(types=kinds)}
    for fileno in _origins.keys() - still_open:
        del _origins[fileno]


# ---- Files that unpickling has opened ----

# (path, options) -> (identifier, stamp), least recently used first.
arrived: dict[tuple[bytes, bytes], tuple[Any, Any]] = {}


def let_go(name: bytes) -> None:
    """Stop keeping a file open for further arrivals, since this process is about to write it."""
    with library_lock:
        for key in list(arrived):
            with contextlib.suppress(OSError):
                if os.path.samefile(key[0], name):
                    del arrived[key]


# ---- Forking ----
# A child shares each descriptor's position with its parent. The default driver never uses that,
# but streams do, so a child gets descriptors of its own for them.


def _seeker(file: h5f.FileID, driver: str | None, options: Any) -> Callable[[], int | None] | None:
    if driver == "stdio":
        descriptor = file._stream_descriptor()
        return lambda: descriptor
    stream = options.get("fileobj")
    raw = getattr(stream, "raw", stream) if isinstance(stream, io.IOBase) else None
    if not isinstance(raw, io.FileIO):
        return None
    reference = weakref.ref(raw)
    return lambda: None if (it := reference()) is None or it.closed else it.fileno()


def _positions() -> Iterator[tuple[int, int, bytes]]:
    if any(origin.seeker for origin in _origins.values()):
        _sweep()
    for origin in _origins.values():
        if origin.seeker and (descriptor := origin.seeker()) is not None:
            yield descriptor, os.lseek(descriptor, 0, os.SEEK_CUR), origin.path


_at_fork: list[tuple[int, int, bytes]] = []


def _before_fork() -> None:
    library_lock.acquire()
    _at_fork.clear()
    _at_fork.extend(_positions())


def _in_child() -> None:
    library_lock.release()
    for descriptor, position, path in _at_fork:
        access = fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_ACCMODE | os.O_APPEND)
        for name in (b"/proc/self/fd/%d" % descriptor, path):
            with contextlib.suppress(FileNotFoundError):
                own = os.open(name, access)
                if os.path.sameopenfile(own, descriptor):
                    os.lseek(own, position, os.SEEK_SET)
                    os.dup2(own, descriptor, os.get_inheritable(descriptor))
                os.close(own)
                break


os.register_at_fork(
    before=_before_fork, after_in_parent=library_lock.release, after_in_child=_in_child
)
