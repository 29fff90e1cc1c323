"""Going through a table in blocks of rows, of which only what is asked for is read."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from h5bind._high.dataset import Dataset
from h5bind._tools import blocks
from h5bind._tools.frames import numpy_values
from h5bind._tools.frames.layout import Column, TableLayout, naming_column
from h5bind._tools.frames.numpy_values import Array

# A block may be this much larger than usual if it then holds whole chunks of every column.
_ROOM_FOR_CHUNKS = 8


class Scan:
    """Some columns of a table during one operation, which does not see rows appended later."""

    def __init__(self, layout: TableLayout, columns: Sequence[Column]) -> None:
        self.layout = layout
        self.columns = columns
        self.length = layout.length(columns)
        self.rows = range(self.length)  # those that `blocks` covers
        self._categories: dict[str, Array] = {}
        self._labels: dict[str, Array] = {}

    def blocks(self) -> Iterator[RowBlock]:
        """Cover the rows. An empty table has one empty block, to carry types and categories."""
        if not self.rows:
            yield RowBlock(self, slice(0, 0))
            return
        region = (slice(self.rows.start, self.rows.stop),)
        for (rows,) in blocks.tiles(region, (self._block_length(),)):
            yield RowBlock(self, rows)

    def _block_length(self) -> int:
        if isinstance(self.layout.source, Dataset):
            return blocks.block_shape(self.layout.source)[0]
        datasets = [column.values for column in self.columns]
        row_bytes = sum(blocks.element_bytes(it) * math.prod(it.shape[1:]) for it in datasets)
        length = max(blocks.BLOCK_BYTES // max(row_bytes, 1), 1)
        if length >= self.length:
            return length
        chunk = max((chunks[0] for it in datasets if (chunks := it.chunks)), default=1)
        return length if chunk > _ROOM_FOR_CHUNKS * length else max(length // chunk, 1) * chunk

    def categories(self, column: Column) -> Array:
        """Return a column's categories as they are stored."""
        assert column.categories is not None
        if column.name not in self._categories:
            self._categories[column.name] = column.categories[...]
        return self._categories[column.name]

    def labels(self, column: Column) -> Array:
        """Return a column's categories for NumPy, and a last item that the code -1 finds."""
        assert column.categories is not None
        if column.name not in self._labels:
            labels = numpy_values.readable(self.categories(column), column.categories.dtype)
            spare = np.zeros((1, *labels.shape[1:]), labels.dtype)
            self._labels[column.name] = np.concatenate([labels, spare])
        return self._labels[column.name]


class RowBlock:
    """Some rows of a scan, given as a slice or an array of positions."""

    def __init__(self, scan: Scan, rows: slice | Array) -> None:
        self.scan = scan
        self._rows = rows
        self._stored: dict[str, Array] = {}
        self._records: Array | None = None

    def __len__(self) -> int:
        rows = self._rows
        return len(
            range(rows.start, rows.stop, rows.step or 1) if isinstance(rows, slice) else rows
        )

    def stored(self, column: Column) -> Array:
        """Return a column's values, or its codes, as they are in the file."""
        if column.link is None:
            return self._read_records(column.values)[column.name]
        if column.name not in self._stored:
            self._stored[column.name] = self._read(column.values)
        return self._stored[column.name]

    def _read_records(self, dataset: Dataset) -> Array:
        if self._records is None:
            names = [column.name for column in self.scan.columns]
            takes_all = len(names) == len(dataset.dtype.names or ())
            self._records = self._read(dataset if takes_all else dataset.fields(names))
        return self._records

    def _read(self, dataset: Any) -> Array:
        values: Array = dataset[self._rows]
        if len(values) != len(self):
            raise self.scan.layout.refusal("it became shorter while it was read", RuntimeError)
        return values

    def missing(self, column: Column) -> Array | None:
        """Return the rows that a mask or a code marks as missing, if the column has either."""
        if column.categories is None:
            return None if column.mask is None else self._read(column.mask).astype(bool)
        codes, count = self.stored(column), len(self.scan.categories(column))
        if len(codes) and (codes.min() < -1 or codes.max() >= count):
            raise ValueError(f"it has codes that none of its {count:,} categories has")
        return codes < 0

    def readable(self, column: Column, positions: Array | None = None) -> Array:
        """Return a column for NumPy, or its values at some positions in the block."""
        with naming_column(column.name, "read", self.scan.layout.source):
            values, missing = self.stored(column), self.missing(column)
            if positions is not None:
                values, missing = values[positions], None if missing is None else missing[positions]
            if column.categories is not None:
                values = self.scan.labels(column)[values]
            else:
                values = numpy_values.readable(values, column.dtype)
            return values if missing is None else numpy_values.with_missing(values.copy(), missing)

    def records(self) -> Array:
        """Return all columns as a structured array."""
        columns = {column.name: self.readable(column) for column in self.scan.columns}
        return numpy_values.records(columns, (len(self),))
