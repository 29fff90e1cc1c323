"""The checksum of a file's superblock."""

import struct

from h5bind._core.storage import driver

_SIGNATURE = b"\x89HDF\r\n\x1a\n"


def with_valid_checksum(image: bytes) -> bytes:
    """Return a file image whose superblock has the right checksum.

    When libhdf5 1.x takes an image it clears the "open for writing" flags, but may keep the old
    checksum, and then refuses to open the image.
    """
    if not image.startswith(_SIGNATURE) or image[8] not in (2, 3):
        return image
    end = 12 + 4 * image[9]  # four addresses follow the first twelve bytes
    checksum = struct.pack("<I", driver.checksum(image[:end]))
    if image[end : end + 4] == checksum:
        return image
    whole = memoryview(image)
    return b"".join((whole[:end], checksum, whole[end + 4 :]))
