"""The checksum of a file's superblock."""

import struct

_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_MASK = 0xFFFFFFFF


def with_valid_checksum(image: bytes) -> bytes:
    """Return a file image whose superblock has the right checksum.

    When libhdf5 1.x takes an image it clears the "open for writing" flags, but may keep the old
    checksum, and then refuses to open the image.
    """
    if not image.startswith(_SIGNATURE) or image[8] not in (2, 3):
        return image
    end = 12 + 4 * image[9]  # four addresses follow the first twelve bytes
    checksum = struct.pack("<I", _lookup3(image[:end]))
    if image[end : end + 4] == checksum:
        return image
    whole = memoryview(image)
    return b"".join((whole[:end], checksum, whole[end + 4 :]))


def _lookup3(data: bytes) -> int:
    """Return Jenkins's lookup3 hash of non-empty data, which the HDF5 format prescribes."""
    state = [(0xDEADBEEF + len(data)) & _MASK] * 3
    blocks = list(struct.iter_unpack("<3I", data + bytes(-len(data) % 12)))
    for number, block in enumerate(blocks, 1):
        state = [(word + added) & _MASK for word, added in zip(state, block, strict=True)]
        if number < len(blocks):
            for step, bits in enumerate((4, 6, 8, 16, 19, 4)):
                this, following, previous = step % 3, (step + 1) % 3, (step + 2) % 3
                state[this] = (state[this] - state[previous]) & _MASK ^ _rotl(state[previous], bits)
                state[previous] = (state[previous] + state[following]) & _MASK
    for step, bits in enumerate((14, 11, 25, 16, 4, 14, 24)):
        this, previous = (step + 2) % 3, state[(step + 1) % 3]
        state[this] = ((state[this] ^ previous) - _rotl(previous, bits)) & _MASK
    return state[2]


def _rotl(word: int, bits: int) -> int:
    return (word << bits | word >> (32 - bits)) & _MASK
