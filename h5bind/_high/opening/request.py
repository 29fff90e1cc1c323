"""Opening and creating files, so that a failure leaves everything as it was."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import stat
from typing import Any

from h5bind._core.runtime.lock import library_lock
from h5bind._core.storage import driver as own_driver
from h5bind._high.opening import (
    diagnosis,
    drivers,
    file_options,
    flush_intervals,
    locks,
    transactions,
)
from h5bind._high.opening.file_options import Access, Creation
from h5bind._high.opening.flush_intervals import Interval
from h5bind._low import h5f, h5p

# Drivers whose file is the one file on disk that has its name.
_OWN_DRIVER = "sec2"
_OTHER_SINGLE_FILE_DRIVERS = ("stdio", "core", "direct")
_SINGLE_FILE_DRIVERS = (_OWN_DRIVER, *_OTHER_SINGLE_FILE_DRIVERS)

_TRIES_FOR_A_NAME = 5


class Request:
    """A file, and how it is to be opened."""

    interval: Interval | None = None  # between its flushes
    transactional = False
    is_new = False

    def __init__(
        self,
        name: bytes,
        driver: str | None,
        driver_options: dict[str, Any],
        access: Access,
        creation: Creation,
    ) -> None:
        self.name = name
        self.named_driver = driver
        self.driver = drivers.default_name() if driver is None else driver
        self.driver_options = driver_options
        self.access = access
        self.creation = creation
        self.fileobj = driver_options.get("fileobj") if driver == "fileobj" else None

    def default_interval(self) -> Interval | None:
        """Return the interval that the environment asks for, if that suits a file of this kind."""
        interval = flush_intervals.by_default()
        if interval is None or isinstance(self.fileobj, io.BytesIO):
            return None
        if self.fileobj is not None:
            interval.decline(self.name, "its file object may not expect calls from another thread")
            return None
        return interval if self.driver_options.get("backing_store", True) else None

    def open(self, mode: str, swmr: bool, transactional: bool | None) -> h5f.FileID:
        """Open or create the file as `mode` says. None leaves transactions to the environment."""
        if self.interval and self._is_parallel():
            self.interval.decline(self.name, flush_intervals.NO_MPI)
            self.interval = None
        demanded = bool(transactional)
        if demanded or (transactional is None and mode != "r" and transactions.by_default()):
            outcome = self._obstacle_to_transaction(mode, swmr) or self._in_transaction(mode)
            if not isinstance(outcome, str):
                return outcome
            self.transactional = False
            transactions.decline(self.name, outcome, demanded)
        file = self._open_patiently(mode, swmr)
        if self.interval:
            try:
                self.interval.start(file, self.is_new)
            except BaseException:
                file.close()  # which leaves a transaction that it has joined as it is
                raise
        return file

    def _is_parallel(self) -> bool:
        return self.driver == "mpio" or "comm" in self.driver_options

    def _obstacle_to_transaction(self, mode: str, swmr: bool) -> str | None:
        if self.named_driver not in (None, _OWN_DRIVER):
            return f"the {self.driver!r} driver has none"
        if swmr:
            return transactions.NO_SWMR
        if not locks.are_taken(self.access.locking):
            return "it needs the file lock, which locking=False or HDF5_USE_FILE_LOCKING turns off"
        if self.creation.fs_persist:
            return "fs_persist=True cannot be combined with one"
        if mode == "r":
            return None
        if self.driver != _OWN_DRIVER:
            return "HDF5_DRIVER has chosen a driver that has none"
        if self.interval and self.interval.is_demanded:
            return "flush_every cannot be combined with one"
        return transactions.obstacle_at(self.name, mode)

    def _in_transaction(self, mode: str) -> h5f.FileID | str:
        """Return the file, or an obstacle that shows only in opening it, which changes nothing."""
        if mode == "r":
            return self._open_patiently(mode, False)
        if self.interval:
            self.interval.decline(self.name, flush_intervals.NO_TRANSACTION)
        self.transactional = True
        try:
            file = self._open_patiently(mode, False)
        except OSError as error:
            if obstacle := transactions.obstacle_behind(error, self.name):
                return obstacle
            raise
        # A new file has none, and must not linger here: dropped by Ctrl-C, it would be committed.
        if not self.is_new and (obstacle := transactions.obstacle_in(file)):
            file._close_all(commit=False)
            return obstacle
        return file

    def _open_patiently(self, mode: str, swmr: bool) -> h5f.FileID:
        if not self._may_wait():
            return self._open(mode, swmr)
        return locks.patiently(lambda: self._open_in_turn(mode, swmr), self.access.lock_timeout)

    def _open_in_turn(self, mode: str, swmr: bool) -> h5f.FileID:
        if self.driver != _OWN_DRIVER:
            with locks.turn_at(self.name, writes=mode != "r"):
                return self._open(mode, swmr)
        # Until we have locked the empty file that holds the name for a transaction, another process
        # takes that for a dead writer's, and removes it.
        for _ in range(_TRIES_FOR_A_NAME if self.transactional else 0):
            try:
                return self._open(mode, swmr)
            except OSError as error:
                if error.errno not in (errno.ESTALE, errno.ENOENT):
                    raise
        return self._open(mode, swmr)

    def _may_wait(self) -> bool:
        """A file object has no lock, and of the ranks of MPI the first has waited already."""
        return bool(self.access.lock_timeout) and self.fileobj is None and not self._is_parallel()

    def _open(self, mode: str, swmr: bool) -> h5f.FileID:
        if self.driver in _OTHER_SINGLE_FILE_DRIVERS and self._reads_disk(mode):
            transactions.roll_back_if_torn(self.name)
        if mode == "r":
            return self._existing(h5f.ACC_RDONLY | (h5f.ACC_SWMR_READ if swmr else 0))
        size = self._size()
        if size == 0 and self.fileobj is None:  # perhaps a dead transaction's hold on the name
            transactions.roll_back_if_torn(self.name)
            size = self._size()
        if mode == "w":
            return self._new(h5f.ACC_TRUNC)
        if mode in ("w-", "x"):
            if size and self.fileobj is not None:
                raise diagnosis.already_exists(self.name)
            return self._new(h5f.ACC_EXCL)
        if mode == "a" and size is None:
            if self.driver not in _SINGLE_FILE_DRIVERS:
                return self._existing_or_new()
            with contextlib.suppress(FileExistsError):  # another process was quicker
                return self._new(h5f.ACC_EXCL)
            size = self._size()
        # As tempfile makes them. A file also looks empty until its transaction's first commit.
        if size == 0 and not own_driver.is_writing(self.name):
            if self.driver != _OWN_DRIVER:
                return self._new(h5f.ACC_TRUNC)
            try:
                return self._new(h5f.ACC_TRUNC | h5f.ACC_EXCL)
            except FileExistsError:
                if not self._size():  # or else its maker has filled it before we had the lock
                    raise
        return self._existing(h5f.ACC_RDWR)

    def _reads_disk(self, mode: str) -> bool:
        return mode in ("r", "r+", "a") and "_image" not in self.driver_options

    def _size(self) -> int | None:
        """Return the length of the file, or None if there is none or that cannot be told."""
        if self.fileobj is not None:
            self.fileobj.seek(0, os.SEEK_END)
            return int(self.fileobj.tell())
        if self.driver not in _SINGLE_FILE_DRIVERS:
            return None
        try:
            status = os.stat(self.name)
        except OSError:
            return None
        # A device has no length, but may well hold a file.
        return status.st_size if stat.S_ISREG(status.st_mode) else -1

    def _existing_or_new(self) -> h5f.FileID:
        try:
            return self._existing(h5f.ACC_RDWR)
        except BlockingIOError:
            raise
        except OSError as error:
            try:
                return self._new(h5f.ACC_EXCL)
            except OSError:
                raise error from None

    def _existing(self, flags: int) -> h5f.FileID:
        access = self.access.for_writing() if flags & h5f.ACC_RDWR else self.access
        fapl = file_options.access_plist(access, self.named_driver, self.driver_options, new=False)
        try:
            file = h5f._open(self.name, flags, fapl, self.transactional)
        except OSError as error:
            raise self._explained(error, creating=False) from None
        if flags & h5f.ACC_RDWR:
            wanted = self.creation.userblock_size
            if wanted is not None and wanted != (found := file.get_create_plist().get_userblock()):
                file.close()
                raise ValueError(
                    f"Requested userblock size ({wanted}) does not match that of the existing "
                    f"file {os.fsdecode(self.name)!r} ({found})"
                )
            if self.access.libver is None:
                file._keep_format()
        return file

    def _new(self, flags: int) -> h5f.FileID:
        access = self.access.for_writing()
        fapl = file_options.access_plist(access, self.named_driver, self.driver_options, new=True)
        fcpl = file_options.creation_plist(self.creation)
        try:
            if self.creation.fs_strategy or self.access.page_buf_size or self._aligns_userblock():
                self._rehearse(fcpl)
            if flags & h5f.ACC_TRUNC and self.driver != _OWN_DRIVER:
                self._refuse_if_locked()
            file = h5f._create(self.name, flags, fcpl, fapl, self.transactional)
        except OSError as error:
            raise self._explained(error, creating=True) from None
        self.is_new = True
        return file

    def _aligns_userblock(self) -> bool:
        return bool(self.creation.userblock_size) and self.access.alignment_interval > 1

    def _rehearse(self, fcpl: h5p.PropFCID) -> None:
        """Try the options in memory: libhdf5 empties a file before it sees that they conflict."""
        fapl = file_options.access_plist(self.access, "core", {"backing_store": False}, new=True)
        try:
            with library_lock:
                h5f.create(self.name + b"/(trial)", h5f.ACC_TRUNC, fapl=fapl, fcpl=fcpl).close()
        except OSError as error:
            if error.errno is None:
                error.args = (str(error).replace("/(trial)'", "'"),)
            raise

    def _refuse_if_locked(self) -> None:
        """libhdf5's own drivers empty a file before they ask for the lock, so ask first."""
        if self.driver in _SINGLE_FILE_DRIVERS:
            is_on_disk = self.driver_options.get("backing_store", True)
            if is_on_disk and locks.are_taken(self.access.locking):
                locks.refuse_if_locked(self.name)
        elif self._may_wait():  # only the driver knows the names of its files
            try:
                self._existing(h5f.ACC_RDWR).close()
            except (OSError, ValueError) as error:
                if isinstance(error, BlockingIOError):
                    raise

    def _explained(self, error: OSError, creating: bool) -> OSError:
        if self.fileobj is not None:
            return diagnosis.of_file_object(error, self.name, self.fileobj, creating)
        if (image := self.driver_options.get("_image")) is not None:
            return diagnosis.of_file_object(error, self.name, io.BytesIO(image), creating)
        error = locks.with_errno(error)
        if self.driver in _SINGLE_FILE_DRIVERS:
            return diagnosis.of_path(error, self.name, creating)
        return error
