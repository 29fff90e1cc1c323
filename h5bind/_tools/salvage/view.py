"""A damaged file as libhdf5 is to see it: closed, whole, and with a sound root."""

from __future__ import annotations

import os

from h5bind._core.storage import driver
from h5bind._low import h5f, h5fd, h5p
from h5bind._tools.superblock import Superblock

# A file opens only if its root does. So it is given an empty one, at an address within the
# superblock that no object can have, and the true root is opened like any other group.
_STAND_IN = 1


class View:
    """A read-only file object, which claims to be `length` bytes long.

    It has another superblock than the file, and fails where it has no bytes to give.
    """

    def __init__(self, descriptor: int, superblock: Superblock, length: int, is_bare: bool) -> None:
        self.last_read = (0, 0)  # its start and its end
        self._descriptor, self._length, self._offset = descriptor, length, 0
        self._base = superblock.position
        self._superblock = superblock.rewritten(end=length, root=_STAND_IN, is_bare=is_bare)
        self._root = _empty_group(superblock.address_size)
        self._is_opening = False

    def open(self, name: str) -> h5f.FileID:
        fapl = h5p.create(h5p.FILE_ACCESS)
        fapl.set_fileobj_driver(h5fd.fileobj_driver, self)
        self._is_opening = True
        try:
            return h5f.open(os.fsencode(name), h5f.ACC_RDONLY, fapl)
        finally:
            self._is_opening = False

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._offset = offset + (self._length if whence == os.SEEK_END else 0)
        return self._offset

    def tell(self) -> int:
        return self._offset

    def readinto(self, buffer: memoryview) -> int:
        start, size = self._offset, len(buffer)
        within = start - self._base
        self.last_read = start, start + size
        if self._is_opening and 0 <= within < len(self._superblock):
            data = self._root if within == _STAND_IN else self._superblock[within:]
            buffer[:] = data[:size].ljust(size, b"\0")
        elif not (size := os.preadv(self._descriptor, [buffer], start)):
            raise OSError("it reaches beyond the end of the file")
        self._offset += size
        return size


def _empty_group(address_size: int) -> bytes:
    """Return an object header of version 2 with a link info and a group info message."""
    messages = b""
    for kind, body in (0x02, bytes(2) + b"\xff" * 2 * address_size), (0x0A, bytes(2)):
        messages += bytes([kind, len(body), 0, 0]) + body
    header = b"OHDR" + bytes([2, 0, len(messages)]) + messages
    return header + driver.checksum(header).to_bytes(4, "little")
