"""Opening and creating files, so that a failure leaves everything as it was."""

from __future__ import annotations

import errno
import fcntl
import io
import os
import stat
from typing import Any

from h5bind._core.runtime.lock import library_lock
from h5bind._core.storage import driver as own_driver
from h5bind._high.opening import diagnosis, file_options, transactions
from h5bind._high.opening.file_options import Access, Creation
from h5bind._low import h5f, h5p

# Drivers whose file is the one file on disk that has its name.
_OWN_DRIVER = (None, "sec2")
_OTHER_SINGLE_FILE_DRIVERS = ("stdio", "core", "direct")
_SINGLE_FILE_DRIVERS = _OWN_DRIVER + _OTHER_SINGLE_FILE_DRIVERS


class Request:
    """A file, and how it is to be opened."""

    def __init__(
        self,
        name: bytes,
        driver: str | None,
        driver_options: dict[str, Any],
        access: Access,
        creation: Creation,
    ) -> None:
        self.name = name
        self.driver = driver
        self.driver_options = driver_options
        self.access = access
        self.creation = creation
        self.fileobj = driver_options.get("fileobj") if driver == "fileobj" else None
        self.transactional = False

    def open(self, mode: str, swmr: bool, transactional: bool | None) -> h5f.FileID:
        """Open or create the file as `mode` says. None leaves transactions to the environment."""
        demanded = bool(transactional)
        if not (demanded or (transactional is None and mode != "r" and transactions.by_default())):
            return self._open(mode, swmr)
        obstacle = self._obstacle_to_transaction(mode, swmr)
        if obstacle is None:
            self.transactional = mode != "r"
            file = self._open(mode, swmr)
            if mode == "r" or (obstacle := transactions.obstacle_in(file)) is None:
                return file
            file._close_all(commit=False)
            self.transactional = False
        transactions.decline(self.name, obstacle, demanded)
        return self._open(mode, swmr)

    def _obstacle_to_transaction(self, mode: str, swmr: bool) -> str | None:
        if self.driver not in _OWN_DRIVER:
            return f"the {self.driver!r} driver has none"
        if swmr:
            return transactions.NO_SWMR
        if not self._locks_on_disk():
            return "it needs the file lock, which locking=False or HDF5_USE_FILE_LOCKING turns off"
        if self.creation.fs_persist:
            return "fs_persist=True cannot be combined with one"
        return None if mode == "r" else transactions.obstacle_at(self.name)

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
            return self._new(h5f.ACC_TRUNC, replacing=size is not None)
        if mode in ("w-", "x"):
            if size and self.fileobj is not None:
                raise diagnosis.already_exists(self.name)
            return self._new(h5f.ACC_EXCL)
        # As tempfile makes them. A file also looks empty until its transaction's first commit.
        if size == 0 and not own_driver.is_writing(self.name):
            return self._new(h5f.ACC_TRUNC, replacing=True)
        if mode == "a" and size is None:
            return self._new_or_existing()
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

    def _new_or_existing(self) -> h5f.FileID:
        if self.driver in _SINGLE_FILE_DRIVERS:
            try:
                return self._new(h5f.ACC_EXCL)
            except FileExistsError:  # another process was quicker
                return self._existing(h5f.ACC_RDWR)
        try:
            return self._existing(h5f.ACC_RDWR)
        except OSError as error:
            try:
                return self._new(h5f.ACC_EXCL)
            except OSError:
                raise error from None

    def _existing(self, flags: int) -> h5f.FileID:
        access = self.access.for_writing() if flags & h5f.ACC_RDWR else self.access
        fapl = file_options.access_plist(access, self.driver, self.driver_options, new=False)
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

    def _new(self, flags: int, replacing: bool = False) -> h5f.FileID:
        access = self.access.for_writing()
        fapl = file_options.access_plist(access, self.driver, self.driver_options, new=True)
        fcpl = file_options.creation_plist(self.creation)
        try:
            if self.creation.fs_strategy or self.access.page_buf_size or self._aligns_userblock():
                self._rehearse(fcpl)
            if replacing and self.driver not in _OWN_DRIVER and self._locks_on_disk():
                refuse_if_locked(self.name)
            return h5f._create(self.name, flags, fcpl, fapl, self.transactional)
        except OSError as error:
            raise self._explained(error, creating=True) from None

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

    def _locks_on_disk(self) -> bool:
        if self.driver not in _SINGLE_FILE_DRIVERS:
            return False
        if not self.driver_options.get("backing_store", True):
            return False
        return self.wants_lock()

    def wants_lock(self) -> bool:
        """Whether the options and the environment leave file locking on."""
        forced = os.environ.get("HDF5_USE_FILE_LOCKING")
        if forced in ("FALSE", "0", "TRUE", "1", "BEST_EFFORT"):
            return forced not in ("FALSE", "0")
        return self.access.locking not in (False, "false")

    def _explained(self, error: OSError, creating: bool) -> OSError:
        if self.fileobj is not None:
            return diagnosis.of_file_object(error, self.name, self.fileobj, creating)
        if (image := self.driver_options.get("_image")) is not None:
            return diagnosis.of_file_object(error, self.name, io.BytesIO(image), creating)
        if self.driver in _SINGLE_FILE_DRIVERS:
            return diagnosis.of_path(error, self.name, creating)
        return error


def refuse_if_locked(name: bytes) -> None:
    """libhdf5's own drivers empty a file before they ask for the lock, so ask first."""
    try:
        descriptor = os.open(name, os.O_RDWR | os.O_NONBLOCK)
    except OSError:
        return  # libhdf5 will run into the same, and report it
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # a child forked meanwhile would keep it
    except OSError as error:
        if error.errno == errno.EWOULDBLOCK:
            raise
    finally:
        os.close(descriptor)
