"""Epochs over datasets, in batches.

The rows are cut into blocks that begin and end where chunks do. An epoch takes the blocks in some
order, a window of them at a time, and a thread reads the next window while this one is handed out.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from h5bind._high.dataset import Dataset
from h5bind._high.views import AbstractView

Batch = tuple[NDArray[Any], ...]
Rows = NDArray[np.int64]
_Item = TypeVar("_Item")

_IN_ORDER_BYTES = 16 << 20  # enough chunks at a time for the engine's threads
_SMALLEST_BLOCK_BYTES = 32 << 10  # below this, seeking costs more than reading
_FEWEST_BLOCKS = 8  # in a window, wherever there is a choice
_INDEX_BYTES = 16  # what it takes to name a row and to give it its place
_ROWS_TO_SAMPLE = 8


def batches(
    *datasets: Any,
    size: int,
    shuffle: bool = False,
    seed: Any = None,
    drop_last: bool = False,
    shard: tuple[int, int] | None = None,
    buffer_bytes: int = 256 << 20,
) -> Generator[Batch, None, None]:
    """Go once through datasets of one length, and yield tuples with `size` rows of each.

    datasets
        Datasets, views of them such as `ds.asstr()`, or NumPy's arrays.
    shuffle, seed
        Take the chunks in random order and mix their rows. A seed is what
        `numpy.random.default_rng` takes, such as the number of the epoch.
    drop_last
        Leave out the rows that do not fill a batch. All shards then have as many batches.
    shard
        `(index, count)`: yield one of `count` even shares of the epoch. All need the same seed.
    buffer_bytes
        About the most memory to take. The more there is, the better a large dataset is mixed.
    """
    size = _positive("size", size)
    buffer_bytes = _positive("buffer_bytes", buffer_bytes)
    index, count = _checked_shard(shard)
    if shuffle and seed is None and count > 1:
        raise ValueError("Shards of a shuffled epoch need a seed, the same one for all of them")
    length = _common_length(datasets)
    columns = [_Column(dataset) for dataset in datasets]

    first, stop = length * index // count, length * (index + 1) // count
    if drop_last:
        stop = first + length // count // size * size
    if shuffle:
        rng = np.random.default_rng(seed)
        parts = _shuffled(columns, length, range(first, stop), buffer_bytes, rng)
    else:
        parts = _in_order(columns, range(first, stop), min(buffer_bytes // 2, _IN_ORDER_BYTES))
    return _cut(_ahead(parts), size)


def _positive(name: str, value: int) -> int:
    if operator.index(value) < 1:
        raise ValueError(f"{name} must be at least 1, not {value}")
    return operator.index(value)


def _checked_shard(shard: tuple[int, int] | None) -> tuple[int, int]:
    try:
        index, count = (0, 1) if shard is None else map(operator.index, shard)
    except (TypeError, ValueError):
        raise TypeError(f"shard must be (index, count), not {shard!r}") from None
    if not 0 <= index < count:
        raise ValueError(f"shard must be (index, count) with 0 <= index < count, not {shard!r}")
    return index, count


def _common_length(datasets: tuple[Any, ...]) -> int:
    if not datasets:
        raise TypeError("batches() needs at least one dataset")
    for dataset in datasets:
        # What only looks like an array may take a list of rows for labels, as a pandas Series does.
        if _stored(dataset) is None and not isinstance(dataset, np.ndarray):
            raise TypeError(
                "batches() takes h5bind's datasets, their views and NumPy's arrays, not "
                f"{type(dataset).__name__}: see numpy.asarray()"
            )
        if not dataset.shape:
            raise TypeError(f"batches() takes datasets with an axis, unlike {_name_of(dataset)}")
        if hasattr(dataset, "mask") and isinstance(dataset, np.ma.MaskedArray):
            raise TypeError("batches() would drop an array's mask: pass it as one more dataset")
    if len({dataset.shape[0] for dataset in datasets}) > 1:
        lengths = (f"{_name_of(dataset)} has {dataset.shape[0]}" for dataset in datasets)
        raise ValueError(f"The datasets differ in their number of rows: {', '.join(lengths)}")
    return int(datasets[0].shape[0])


def _stored(source: Any) -> Dataset | None:
    source = source._dset if isinstance(source, AbstractView) else source
    return source if isinstance(source, Dataset) else None


def _name_of(source: Any) -> str:
    dataset = _stored(source)
    return "an array" if dataset is None else repr(dataset.name)


class _Column:
    """One of the datasets, and what it costs to read."""

    def __init__(self, source: Any) -> None:
        self.source = source
        self.row_bytes = _row_bytes(source)
        dataset = _stored(source)
        # The rows that are decoded together.
        self.unit = (dataset.chunks or (1,))[0] if dataset is not None and dataset.filter_ids else 1


def _row_bytes(source: Any) -> int:
    size: int = math.prod(source.shape[1:]) * source.dtype.itemsize
    if source.dtype.hasobject and (length := source.shape[0]):
        rows = range(0, length, -(-length // _ROWS_TO_SAMPLE))
        size += sum(_object_bytes(source[row : row + 1]) for row in rows) // len(rows)
    return max(size, 1)


def _object_bytes(value: Any) -> int:
    """Estimate the memory that strings and ragged rows take. All shards must get the same."""
    if not isinstance(value, np.ndarray):
        return 64 + len(value) if isinstance(value, str | bytes) else 64
    if value.dtype.names and value.dtype.hasobject:
        return sum(_object_bytes(value[name]) for name in value.dtype.names)
    return sum(map(_object_bytes, value.flat)) if value.dtype.hasobject else 128 + value.nbytes


class _Window:
    """Rows in memory, and the order in which to hand them out (None for as they are)."""

    def __init__(self, arrays: Batch, order: Rows | None = None) -> None:
        self.arrays, self.order = arrays, order

    def __len__(self) -> int:
        return len(self.arrays[0])

    def take(self, start: int, stop: int) -> Batch:
        # Copies, so that a batch that is kept does not keep the whole window.
        if self.order is None:
            return tuple([array[start:stop].copy() for array in self.arrays])
        rows = self.order[start:stop]
        return tuple([array.take(rows, axis=0) for array in self.arrays])


def _in_order(columns: list[_Column], rows: range, room: int) -> Iterator[_Window]:
    """Read each dataset in whole chunks, keeping for the next window what is not yet due."""
    step = max(room // sum(column.row_bytes for column in columns), 1)
    widest = max(columns, key=lambda column: column.row_bytes)
    if widest.unit <= _FEWEST_BLOCKS * step:
        step = _round_up(step, widest.unit)
    readers = [_sequential_reader(column, rows, _FEWEST_BLOCKS * room) for column in columns]
    start = rows.start
    while start < rows.stop:
        stop = min(_round_up(start + 1, step), rows.stop)
        yield _Window(tuple(read(start, stop) for read in readers))
        start = stop


def _sequential_reader(column: _Column, rows: range, room: int) -> Callable[[int, int], Any]:
    unit = column.unit if column.unit * column.row_bytes <= room else 1
    left = column.source[:0]

    def read(start: int, stop: int) -> Any:
        nonlocal left
        if start + len(left) < stop:
            more = column.source[start + len(left) : min(_round_up(stop, unit), rows.stop)]
            left = _joined([left, more]) if len(left) else more
        due, left = left[: stop - start], left[stop - start :]
        return due

    return read


def _shuffled(
    columns: list[_Column], length: int, places: range, buffer: int, rng: np.random.Generator
) -> Iterator[_Window]:
    """Yield the rows at some places in the epoch. Up to those, all shards compute the same."""
    if not places:
        return
    # Narrow datasets such as labels have long chunks, which would make every block as long.
    widest = max(columns, key=lambda column: column.row_bytes)
    spare = buffer // 4
    for column in sorted(columns, key=lambda column: column.row_bytes):
        if column is not widest and column.unit > 1 and length * column.row_bytes <= spare:
            column.source, column.unit = column.source[:], 1
            spare -= length * column.row_bytes
            buffer -= length * column.row_bytes

    row_bytes = sum(column.row_bytes for column in columns) + _INDEX_BYTES
    capacity = max(buffer // 2 // row_bytes, 1)
    block = _block_length(columns, capacity, -(-_SMALLEST_BLOCK_BYTES // row_bytes))
    starts = rng.permutation(-(-length // block)) * block
    starts, lengths = _share(starts, np.minimum(block, length - starts), places)
    rng = np.random.default_rng([int(rng.integers(2**63)), places.start])

    # Windows of even size, so that the last is mixed as well as the others.
    count = -(-len(starts) // (capacity // block))
    for blocks in np.array_split(np.arange(len(starts)), count):
        blocks = blocks[np.argsort(starts[blocks])]
        rows = _rows_of(starts[blocks], lengths[blocks])
        yield _Window(tuple(column.source[rows] for column in columns), rng.permutation(len(rows)))


def _block_length(columns: list[_Column], capacity: int, shortest: int) -> int:
    """Choose a number of rows that splits as few chunks as `capacity` rows leave room for."""
    units = [column.unit for column in columns]
    widest = max(columns, key=lambda column: (column.unit > 1, column.row_bytes))
    longest = max(capacity // _FEWEST_BLOCKS, 1)
    for unit, limit in [
        (math.lcm(*units), longest),
        (_round_up(max(units), widest.unit), longest),
        (widest.unit, capacity),
    ]:
        if unit <= limit:
            return unit * max(min(shortest, longest) // unit, 1)
    return longest


def _share(starts: Rows, lengths: Rows, places: range) -> tuple[Rows, Rows]:
    """Return what lies at `places` when the blocks are laid end to end."""
    begins = np.cumsum(lengths) - lengths
    low, high = np.maximum(begins, places.start), np.minimum(begins + lengths, places.stop)
    kept = low < high
    return (starts + low - begins)[kept], (high - low)[kept]


def _rows_of(starts: Rows, lengths: Rows) -> Rows:
    rows = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    rows += np.arange(len(rows))
    return rows


def _round_up(number: int, unit: int) -> int:
    return -(-number // unit) * unit


def _ahead(items: Iterator[_Item]) -> Generator[_Item, None, None]:
    """Yield the items, each of which is made in another thread while the one before is in use."""
    pool = ThreadPoolExecutor(1, "h5bind-batches")
    try:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
            del item
    finally:
        # No waiting: the garbage collector may call this in a thread that holds the library lock.
        pool.shutdown(wait=False, cancel_futures=True)


def _cut(windows: Generator[_Window, None, None], size: int) -> Generator[Batch, None, None]:
    begun: list[Batch] = []  # the parts of a batch that spans windows
    missing = size
    with closing(windows):
        for window in windows:
            start, length = 0, len(window)
            while start + missing <= length:
                batch = window.take(start, start + missing)
                yield _merged([*begun, batch]) if begun else batch
                start, missing, begun = start + missing, size, []
            if start < length:
                begun.append(window.take(start, length))
                missing -= length - start
            del window
    if begun:
        yield _merged(begun)


def _merged(parts: list[Batch]) -> Batch:
    return tuple(_joined(arrays) for arrays in zip(*parts, strict=True))


def _joined(arrays: Iterable[NDArray[Any]]) -> NDArray[Any]:
    first, *others = arrays
    # Left to itself, NumPy would change the byte order and the padding.
    return np.concatenate([first, *others], dtype=first.dtype)
