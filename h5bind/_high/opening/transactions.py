"""Which files get a transaction, and recovery from a writer that died."""

from __future__ import annotations

import errno
import os
import stat
from typing import Any

from h5bind._core.runtime import system
from h5bind._core.runtime.warning_types import warn
from h5bind._core.storage import driver
from h5bind._high.opening import diagnosis, file_options
from h5bind._low import h5f

VARIABLE = "H5BIND_TRANSACTIONAL"
NO_SWMR = "SWMR cannot be combined with one"

_JOURNAL = os.fsencode(driver.JOURNAL_SUFFIX)
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, 524)  # the last is Linux's own ENOTSUPP


def by_default() -> bool:
    """Return whether the environment asks for transactions."""
    setting = os.environ.get(VARIABLE)
    if not setting or setting == "0":
        return False
    if setting != "1":
        raise ValueError(f"{VARIABLE} must be 0 or 1, not {setting!r}")
    return True


def obstacle_at(name: bytes, mode: str) -> str | None:
    """Say why the file at a path can have no transaction, unless it will not open in any case."""
    try:
        status = os.stat(name)
    except FileNotFoundError:
        status = None
    except OSError:
        return None
    if status is None:
        folder = os.path.dirname(os.path.realpath(name) if os.path.islink(name) else name)
        if mode == "r+" or not _may(folder or b".", os.W_OK):
            return None
    elif mode in ("x", "w-") or stat.S_ISDIR(status.st_mode) or not _may(name, os.W_OK):
        return None
    elif not stat.S_ISREG(status.st_mode):
        return "it is not a regular file"

    path = os.path.realpath(name)
    folder, base = os.path.split(path)
    if not _may(folder, os.R_OK | os.W_OK):
        return f"its folder, where the journal goes, is {_what_it_lacks(folder)}"
    longest = system.longest_name(folder)
    longest = (longest if 0 < longest < 255 else 255) - len(_JOURNAL)
    if len(base) > longest:
        return f"its name has over {longest} bytes, which leaves no room for the journal's"
    if status is not None and (mode == "w" or status.st_size == 0):
        if not system.may_remove(path):
            return (
                "its folder has the sticky bit, so only its owner may put a new file in its place"
            )
        if len({*system.mount_of(path), *system.mount_of(folder)}) > 1:
            return "it is a mount point, so no new file can be put in its place"
    return None


def obstacle_behind(error: OSError, name: bytes) -> str | None:
    """Say why an opening has failed, if only for want of what a transaction needs."""
    if error.errno in _NO_LOCKS:
        return f"it needs the file lock, which its file system refuses: {os.strerror(error.errno)}"
    return _journal_in_the_way(name) if error.errno == errno.EEXIST else None


def obstacle_in(file: h5f.FileID) -> str | None:
    """Say why a file that was opened with a request for a transaction cannot keep one."""
    if not driver.is_transactional(file):
        return "this process already has it open without one"
    if file.get_create_plist().get_file_space_strategy()[1]:
        return "it was created with fs_persist=True"
    return _journal_in_the_way(file.name)


def _journal_in_the_way(name: bytes) -> str | None:
    """For a caller that has had the lock: before that, it may be the journal of a live writer."""
    journal = os.path.realpath(name) + _JOURNAL
    if os.path.lexists(journal) and (os.path.isdir(journal) or not system.may_remove(journal)):
        return f"{os.fsdecode(journal)!r} has its journal's name, and cannot be removed"
    return None


def _may(path: bytes, access: int) -> bool:
    return os.access(path, access, effective_ids=os.access in os.supports_effective_ids)


def _what_it_lacks(folder: bytes) -> str:
    if not _may(folder, os.F_OK):
        return "out of reach by its full path"
    return "not readable" if _may(folder, os.W_OK) else "not writable"


def decline(name: str | bytes, obstacle: str, demanded: bool) -> None:
    """Raise if the program itself asked for the transaction, and warn if the environment did."""
    message = f"Unable to have a transaction on {os.fsdecode(name)!r} ({obstacle})"
    if demanded:
        raise ValueError(message)
    warn(f"{message}: it is written the ordinary way, despite {VARIABLE}", UserWarning)


def roll_back_if_torn(name: bytes) -> None:
    """Do for another driver what h5bind's own does as it opens a file."""
    _, code, cause = driver.recover(name, False, False)
    if cause is not None and code in (None, errno.EACCES, errno.EROFS) and os.access(name, os.R_OK):
        raise diagnosis.torn(name, code, cause)


def recover(path: str | bytes | os.PathLike[Any], force: bool = False) -> bool:
    """Make a file whose writer has died fit to be opened again.

    The file goes back to its last flush or commit, as it would at the next opening. The flag that
    says "open for write", which any killed writer of a `libver="latest"` file leaves, is cleared.
    Damage by a writer that kept no undo file or journal, such as h5py, is not repaired.

    Parameters
    ----------
    path : path
        A local file.
    force : bool
        Your word that the writer is dead. It is needed where h5bind cannot tell: for an SWMR
        writer, and for one on another machine whose locks this one does not see.

    Returns
    -------
    bool
        Whether anything had to be done.

    Raises
    ------
    BlockingIOError
        If the writer is known to be alive.
    OSError
        If the file is missing or cannot be recovered, or `force` is needed.

    Examples
    --------
    >>> h5bind.File("run.h5", "w").close()
    >>> h5bind.recover("run.h5")
    False
    """
    name = file_options.encode_filename(path)
    if b"://" in name:
        from h5bind._core.fetching import urls

        if url := urls.as_url(name):
            raise urls.refusal_to_write(url)
    changed, code, cause = driver.recover(name, force, True)
    if cause is None:
        return changed
    if code == errno.EWOULDBLOCK:
        cause = f"its writer is alive: {diagnosis.lock_holder(name)} has it open"
    message = f"Unable to recover file {os.fsdecode(name)!r} ({cause})"
    raise OSError(message) if code is None else OSError(code, message)
