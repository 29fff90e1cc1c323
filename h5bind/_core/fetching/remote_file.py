"""A remote file as ranges of bytes: cached, read ahead, and fetched together.

The caller holds the library lock, except in `Fetch.wait` where the transport is concurrent.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from h5bind._core.fetching import neighbours, urls
from h5bind._core.fetching.blocks import METADATA, READ_AHEAD, Block, BlockCache, Budget
from h5bind._core.fetching.failures import Failure
from h5bind._core.fetching.ranges import Range, length_of, merged, shared_out, united
from h5bind._core.fetching.transports import Transport

_WIDEST_GAP = 1 << 20  # that a request covers: it takes about as long as a round trip
_FIRST_BYTES = 128 << 10
# What a miss also fetches, before and after. libhdf5 puts related things near each other.
_METADATA_MARGINS = 4 << 10, 60 << 10
_DATA_MARGINS = 0, 16 << 10
_EXPECTED_MARGINS = 2 << 10, 6 << 10  # narrow, since `expect` takes many ranges at once
_LONGEST_CACHED = 1 << 20  # of one read that is no part of a series
_LONGEST_FETCH = 32 << 20

_MOST_AHEAD = 16 << 20
_LEAST_AHEAD = 32 << 10
_SKIPPED_IN_SERIES = 16 << 10
_MOST_SERIES = 8
_MOST_NEIGHBOURS = 1024


class Fetch:
    """Ranges that are on their way."""

    def __init__(self, file: RemoteFile, blocks: list[Block]) -> None:
        self._file, self._blocks = file, blocks

    def length(self) -> int:
        """Return the bytes that it will hold, with the gaps that its requests cover."""
        return sum(block.end - block.start for block in self._blocks)

    def wait(self, action: str = "read") -> list[tuple[int, bytes]]:
        """Return the blocks that hold the ranges, with their addresses: sorted, and apart."""
        try:
            awaited = [block for block in self._blocks if block.data is None]
            if awaited:
                self._file.transport.require_other_thread()
            answers = [(block, block.wait()) for block in awaited]
            if answers:
                self._file.transport.confirm()
        except Failure as failure:
            error = failure.error(action, self._file.name)
            # Requests that are still on their way may fail too, and must not fail a later read.
            self._file._cache.give_up_awaited()
        except KeyboardInterrupt:
            for block in self._blocks:
                block.is_given_up = True
            self._blocks = []
            raise
        else:
            for block, data in answers:
                block.data = data
            return sorted((block.start, block.data or b"") for block in self._blocks)
        self._blocks = []  # dropping them cancels their requests
        raise error  # outside the handler, so that it has no context with the whole URL in it


@dataclass
class _Series:
    """Reads of which each begins about where the last ended."""

    start: int  # of the latest
    end: int
    length: int  # of all
    count: int = 1


class RemoteFile:
    """One version of a file. It can be pickled."""

    def __init__(self, transport: Transport, name: str) -> None:
        """`name` holds no secret. Nothing is asked for until `prepare`."""
        self.transport, self.name = transport, name
        self.size = 0
        self.first_bytes = b""  # a few, which tell what kind of file it is
        self.is_concurrent = transport.is_concurrent
        self._cache = BlockCache()
        self._series: deque[_Series] = deque(maxlen=_MOST_SERIES)
        self._family: dict[str, RemoteFile] = {}  # this file and its neighbours, by path
        self._held_open: deque[RemoteFile] = deque()
        self._openings = 0
        self._is_prepared = False

    def __reduce__(self) -> tuple[Any, ...]:
        return RemoteFile, (self.transport, self.name)

    def __repr__(self) -> str:
        return self.name

    def prepare(self) -> None:
        """Learn the size, along with the first bytes."""
        if not self._is_prepared:
            first = Block(0, _FIRST_BYTES, self.transport.request(0, _FIRST_BYTES))
            [(_, data)] = Fetch(self, [first]).wait("open")
            first.end, self.first_bytes = len(data), data[:512]
            assert self.transport.version is not None
            self.size = self.transport.version.size
            self._cache.clear()
            if first.end:
                self._cache.add(first, METADATA)
            self._is_prepared = True

    def open(self) -> None:
        """Each success needs a `close`."""
        self.prepare()
        self._openings += 1

    def close(self) -> None:
        self._openings -= 1
        if not self._openings:
            self._is_prepared = False
            self._cache.clear()
            self.transport.close()
            self._family.pop(self.transport.path, None)
            while self._held_open:
                self._held_open.pop().close()

    def neighbour(self, name: str, own_name: str) -> RemoteFile | None:
        """Return the file that a link or a virtual dataset names, if it is there and may be read.

        The names are libhdf5's: see `neighbours.path_of`.
        """
        path = neighbours.path_of(name, own_name, self.transport.path)
        if path is None:
            return None
        self._family.setdefault(self.transport.path, self)
        if path not in self._family:
            found = RemoteFile(self.transport.beside(path), urls.shown(name))
            try:
                found.open()  # so it keeps its cache, although libhdf5 closes it after each use
            except FileNotFoundError:
                return None
            found._family, self._family[path] = self._family, found
            self._held_open.append(found)
            if len(self._held_open) > _MOST_NEIGHBOURS:
                self._held_open.popleft().close()
        return self._family[path]

    def has_neighbour(self, name: str, own_name: str) -> bool:
        """Whether `neighbour` has found that file."""
        return neighbours.path_of(name, own_name, self.transport.path) in self._family

    def fetch(self, ranges: Iterable[Range], is_whole_read: bool) -> Fetch:
        """Begin to fetch data. Only whole reads can form a series, ahead of which more is read."""
        needed = united(ranges)
        length = length_of(needed)
        if is_whole_read and len(needed) == 1 and length <= _LONGEST_CACHED:
            fetch = self._fetch_with_margins(needed[0], _DATA_MARGINS, READ_AHEAD)
        else:
            fetch = self._fetch(needed, None)
        if is_whole_read and needed and 2 * length >= needed[-1][1] - needed[0][0]:
            self._read_ahead(needed[0][0], needed[-1][1], READ_AHEAD)
        return fetch

    def read_into(
        self, address: int, target: memoryview, is_metadata: bool, may_read_ahead: bool = True
    ) -> None:
        """Fill `target` from within the file."""
        for offset in range(0, len(target), _LONGEST_FETCH):
            start, part = address + offset, target[offset : offset + _LONGEST_FETCH]
            wanted = start, start + len(part)
            if is_metadata and len(part) <= _LONGEST_CACHED:
                fetch = self._fetch_with_margins(wanted, _METADATA_MARGINS, METADATA)
                self._read_ahead(*wanted, METADATA)
            else:
                fetch = self.fetch([wanted], may_read_ahead and len(target) <= _LONGEST_FETCH)
            for at, data in fetch.wait():
                first, end = max(at, start), min(at + len(data), wanted[1])
                if first < end:
                    part[first - start : end - start] = memoryview(data)[first - at : end - at]

    def read(self, address: int, size: int) -> bytes:
        """Return metadata, as far as the file has it."""
        data = bytearray(max(min(size, self.size - address), 0))
        self.read_into(address, memoryview(data), True)
        return bytes(data)

    def has_come(self, start: int, end: int) -> bool:
        """Whether a read would be answered from the cache, without waiting."""
        found, missing = self._cache.look_up([(start, min(end, self.size))])
        return not missing and all(block.data is not None for block in found)

    def expect(self, ranges: Iterable[Range], is_metadata: bool) -> Fetch:
        """Bring ranges that are about to be read into the cache, all at the same time."""
        inside = ((max(start, 0), min(end, self.size)) for start, end in ranges)
        found, missing = self._cache.look_up(united(inside))
        wider = united(self._widened(lacking, _EXPECTED_MARGINS) for lacking in missing)
        fetch = self._fetch(wider, METADATA if is_metadata else READ_AHEAD)
        return Fetch(self, list(dict.fromkeys(found + fetch._blocks)))

    def _fetch_with_margins(self, wanted: Range, margins: tuple[int, int], budget: Budget) -> Fetch:
        found, missing = self._cache.look_up([wanted])
        if not missing:
            return Fetch(self, found)
        return self._fetch([self._widened(wanted, margins)], budget)

    def _widened(self, wanted: Range, margins: tuple[int, int]) -> Range:
        return max(wanted[0] - margins[0], 0), min(wanted[1] + margins[1], self.size)

    def _fetch(self, needed: list[Range], budget: Budget | None) -> Fetch:
        """Ask for what the cache lacks. With a budget, that is kept."""
        found, missing = self._cache.look_up(needed)
        if len(missing) > 1:  # a gap that the cache holds is not covered
            kept, missing = self._cache.look_up(united(needed + merged(missing, _WIDEST_GAP)))
            # Another thread may have given up a block meanwhile, which a new one would overlap.
            still_kept = set(kept)
            found = [block for block in found if block in still_kept]
        requests = shared_out(missing) if self.is_concurrent else missing
        new = [Block(start, end, self.transport.request(start, end)) for start, end in requests]
        if budget is not None:
            for block in new:
                self._cache.add(block, budget)
        return Fetch(self, found + new)

    def _read_ahead(self, start: int, end: int, budget: Budget) -> None:
        """From the third read of a series on, keep as much ahead of it as it has read so far."""
        for series in self._series:
            if series.start <= start <= series.end + _SKIPPED_IN_SERIES:
                break
        else:
            self._series.appendleft(_Series(start, end, end - start))
            return
        if end <= series.end:
            return
        series.length += end - series.end
        series.start, series.end, series.count = start, end, series.count + 1
        ahead = min(series.length, _MOST_AHEAD, self.size - end)
        if series.count < 3 or ahead < _LEAST_AHEAD:
            return
        halfway = end + ahead // 2
        if self._cache.look_up([(halfway, halfway + 1)])[1]:
            self._fetch([(end, end + ahead)], budget)
