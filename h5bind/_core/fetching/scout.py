"""Fetching the metadata that libhdf5 is about to read, which would ask for one piece at a time.

Listing a group fetches its index, and makes its members expected. When libhdf5 comes to the header
of an expected object, the following ones are fetched with it: more of them each time.
"""

from __future__ import annotations

import contextlib
import itertools

from h5bind._core.fetching.remote_file import RemoteFile
from h5bind._core.fetching.structures import Message, Place, Reader, Structures, together

_GROWTH, _MOST_OBJECTS = 24, 512  # that are fetched together
_MOST_EXPECTED = 1 << 18
# One `_run` stops at these limits, even if a damaged file leads it in a circle.
_MOST_BYTES, _MOST_ROUNDS = 16 << 20, 256
_MOST_LEVELS = 16  # of groups in one `_run`, each of which deepens Python's stack
_MALFORMED = (IndexError, ZeroDivisionError)


class Scout:
    """Addresses count from the superblock, as libhdf5's do. The caller holds the library lock."""

    def __init__(self, file: RemoteFile, base: int) -> None:
        self._file, self._base = file, base
        superblock = file.read(base, 16).ljust(16, b"\0")
        at = 9 if superblock[8] >= 2 else 13
        self._structures = Structures(superblock[at], superblock[at + 1])
        self._expected: dict[int, None] = {}  # in the order in which they are likely to be opened
        self._listed: set[int] = set()
        self._window = 1  # how many expected objects are fetched with the next header
        self._allowance = 0  # how many more objects the present `_run` may fetch
        self._latest_header: list[Place] = []

    def before_listing(self, group: int, is_walk: bool) -> None:
        """Prepare for a group's links to be listed and, in a walk, for all below to be opened."""
        if is_walk:
            self._window = _MOST_OBJECTS
        if group not in self._listed:
            self._allowance = _MOST_OBJECTS if is_walk else 0
            self._run(self._listing(group))

    def before_header(self, address: int) -> None:
        """Prepare for a read of an object's header.

        All parts of the header are fetched now. If a later one failed, libhdf5 would keep the
        first in its cache, and from then on take it for the whole object.
        """
        if any(start <= address < start + size for start, size in self._latest_header):
            return
        if address in self._expected and self._file.is_concurrent:
            window, self._window = self._window, min(self._window * _GROWTH, _MOST_OBJECTS)
            del self._expected[address]
            if window > 1:
                self._allowance = window
                self._run(self._objects([address, *itertools.islice(self._expected, window)], 0))
        parts: list[Place] = []
        self._run(self._structures.header(address, parts))
        self._latest_header = parts

    def _listing(self, group: int) -> Reader[None]:
        yield from self._members(group, (yield from self._structures.header(group, [])), 0)

    def _members(self, group: int, header: list[Message], level: int) -> Reader[None]:
        if group in self._listed:
            return
        members = yield from self._structures.members(header)
        if members:
            if len(self._listed) + len(self._expected) > _MOST_EXPECTED:
                self._listed, self._expected = set(), {}
            self._listed.add(group)
            self._expected.update(dict.fromkeys(members))
            yield from self._objects(members, level + 1)

    def _objects(self, addresses: list[int], level: int) -> Reader[None]:
        chosen = addresses[: self._allowance]
        self._allowance -= len(chosen)
        for address in chosen:
            self._expected.pop(address, None)
        yield from together([_or_nothing(self._object(address, level)) for address in chosen])

    def _object(self, address: int, level: int) -> Reader[None]:
        header = yield from self._structures.header(address, [])
        readers = [self._structures.attributes(header)]
        if self._allowance and level < _MOST_LEVELS:
            readers.append(self._members(address, header, level))
        yield from together([_or_nothing(reader) for reader in readers])

    def _run(self, reader: Reader[object]) -> None:
        left = _MOST_BYTES
        with contextlib.suppress(StopIteration, *_MALFORMED):
            places = next(reader)
            for _ in range(_MOST_ROUNDS):
                left -= sum(max(size, 1) for _, size in places)
                if left < 0:
                    return
                ranges = [(self._base + at, self._base + at + size) for at, size in places]
                if len(ranges) > 1:  # one alone is read with the usual, wider margins
                    self._file.expect(ranges, True).wait()
                places = reader.send([self._file.read(start, end - start) for start, end in ranges])


def _or_nothing(reader: Reader[None]) -> Reader[None]:
    """Let the others go on after a structure that is damaged, or of a kind that is not known."""
    with contextlib.suppress(*_MALFORMED):
        yield from reader
