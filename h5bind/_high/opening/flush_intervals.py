"""Which files are flushed by the clock, and how often."""

from __future__ import annotations

import math
import os

from h5bind._core.mpi import mpi_files
from h5bind._core.runtime.lock import library_lock
from h5bind._core.runtime.warning_types import warn
from h5bind._core.storage import driver, timed_flushes
from h5bind._high.opening import drivers, file_options
from h5bind._low import h5f

VARIABLE = "H5BIND_FLUSH_EVERY"
NO_TRANSACTION = "it has a transaction, which each flush would commit"
NO_MPI = "the ranks of MPI have to flush together"


class Interval:
    """How long a change may wait for a flush, and whether the program itself says so."""

    def __init__(self, seconds: float, is_demanded: bool) -> None:
        self.seconds = seconds
        self.is_demanded = is_demanded

    def decline(self, name: str | bytes, obstacle: str) -> None:
        """Raise if the program itself asked for the flushes, and warn if the environment did."""
        message = f"Unable to flush {os.fsdecode(name)!r} every {self.seconds:g} s ({obstacle})"
        if self.is_demanded:
            raise ValueError(f"{message}: leave out flush_every")
        warn(f"{message}: only the program flushes it, despite {VARIABLE}", UserWarning)

    def start(self, file: h5f.FileID, is_new: bool) -> None:
        """Have an open file flushed from now on, or decline."""
        if mpi_files.locate(file):
            return self.decline(file.name, NO_MPI)
        if driver.is_transactional(file):
            return self.decline(file.name, NO_TRANSACTION)
        with library_lock:
            file_options.restore_metadata_cache(file)
            has_file_object = drivers.driver_name(file._access_settings()) == "fileobj"
            # Through other handles, the program may have changed it already.
            is_changed = is_new or h5f.get_obj_count(file) > 1
            timed_flushes.schedule(file, self.seconds, is_changed, has_file_object)


def demanded(flush_every: object) -> Interval | None:
    """Check the argument of `File`."""
    seconds = file_options.seconds("flush_every", flush_every)
    if seconds == 0:
        raise ValueError("flush_every must be more than 0 seconds, or math.inf for never")
    return None if seconds == math.inf else Interval(seconds, True)


def by_default() -> Interval | None:
    """Return what the environment asks for."""
    setting = os.environ.get(VARIABLE)
    if not setting:
        return None
    try:
        seconds = file_options.seconds(VARIABLE, float(setting))
    except ValueError:
        raise ValueError(f"{VARIABLE} must be a number of seconds, not {setting!r}") from None
    return Interval(seconds, False) if 0 < seconds < math.inf else None
