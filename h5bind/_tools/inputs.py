"""Opening the file that a command reads, also while an SWMR writer has it."""

from __future__ import annotations

import os
import time

from h5bind._high.files import File
from h5bind._low import h5f, h5p
from h5bind._tools.superblock import find_superblock

# A writer that flushes states the file's new length just before it makes the file that long.
_LOOKS, _PAUSE = 10, 0.05

# libhdf5 reads metadata that fails its checksum again, after pauses that double from a nanosecond.
# These take a second, where its own 100 would never end.
_READ_ATTEMPTS = 30


def open_input(path: str | os.PathLike[str]) -> File:
    if not _is_live(path):
        try:
            return File(path)
        except OSError:
            if not _is_live(path):  # unless the writer has only just begun
                raise
    fapl = h5p.create(h5p.FILE_ACCESS)
    fapl._set_read_attempts(_READ_ATTEMPTS)
    return File(h5f.open(path, h5f.ACC_RDONLY | h5f.ACC_SWMR_READ, fapl))


def _is_live(path: str | os.PathLike[str]) -> bool:
    """Whether an SWMR writer has the file open, or had when it died.

    A truncated file is not: for an SWMR reader, libhdf5 would make up zeros beyond its end.
    """
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb", buffering=0) as file:
        for _ in range(_LOOKS):
            superblock = find_superblock(file.fileno())
            if superblock is None or not (superblock.is_understood and superblock.is_open_for_swmr):
                return False
            if superblock.is_intact and superblock.end <= os.fstat(file.fileno()).st_size:
                return True
            time.sleep(_PAUSE)
    return False
