"""Which files get a transaction, and recovery from a writer that died."""

from __future__ import annotations

import errno
import os
from typing import Any

from h5bind._core.runtime.warning_types import warn
from h5bind._core.storage import driver
from h5bind._high.opening import diagnosis, file_options
from h5bind._low import h5f

VARIABLE = "H5BIND_TRANSACTIONAL"
NO_SWMR = "SWMR cannot be combined with one"

_LONGEST_NAME = 255 - len(".h5bind-journal")


def by_default() -> bool:
    """Return whether the environment asks for transactions."""
    setting = os.environ.get(VARIABLE)
    if not setting or setting == "0":
        return False
    if setting != "1":
        raise ValueError(f"{VARIABLE} must be 0 or 1, not {setting!r}")
    return True


def obstacle_at(name: bytes) -> str | None:
    """Say why the file at a path can have no journal, if that is so."""
    path = os.path.realpath(name)
    folder, base = os.path.split(path)
    if os.path.exists(path):
        if os.path.isdir(path) or not os.access(path, os.W_OK):
            return None  # opening it fails, and says why
        if not os.path.isfile(path):
            return "it is not a regular file"
        if not os.access(folder, os.R_OK | os.W_OK):
            return "its folder, where the journal goes, is not writable"
    if len(base) > _LONGEST_NAME:
        return f"its name has over {_LONGEST_NAME} bytes, which leaves no room for the journal's"
    return None


def obstacle_in(file: h5f.FileID) -> str | None:
    """Say why a file that was opened with a request for a transaction cannot keep one."""
    if not driver.is_transactional(file):
        return "this process already has it open without one"
    if file.get_create_plist().get_file_space_strategy()[1]:
        return "it was created with fs_persist=True"
    return None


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
    """Make a file whose writer died open again, and return whether anything had to be done.

    An interrupted transaction is rolled back, as the next opening would do by itself. The flag
    that says "open for write", which any killed writer of a `libver="latest"` file leaves, is
    cleared. Damage done by a writer that had no transaction is not repaired.

    A writer that holds the file's lock is alive, and `BlockingIOError` is raised. An SWMR writer
    holds none, so its file needs `force=True`: your word that the writer is dead.
    """
    name = file_options.encode_filename(path)
    changed, code, cause = driver.recover(name, force, True)
    if cause is None:
        return changed
    if code == errno.EWOULDBLOCK:
        cause = f"its writer is alive: {diagnosis.lock_holder(name)} has it open"
    message = f"Unable to recover file {os.fsdecode(name)!r} ({cause})"
    raise OSError(message) if code is None else OSError(code, message)
