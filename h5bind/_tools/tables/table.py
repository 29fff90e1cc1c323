"""A table in a file, which is read twice: to choose its types, and then for its values."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from h5bind._tools.progress import Progress
from h5bind._tools.tables.cells import unguarded
from h5bind._tools.tables.columns import Column, settle_types
from h5bind._tools.tables.header import Outline, find_outline, used_width
from h5bind._tools.tables.options import WHITESPACE, Note, TableError, TableOptions, shown
from h5bind._tools.tables.records import Record, TextFile
from h5bind._tools.text import counted

_BLOCK_CELLS = 200_000
_BLOCK_BYTES = 4 << 20
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|average:?|mean:?", re.IGNORECASE)


def rows_of(file: TextFile, outline: Outline) -> Iterator[Record]:
    """Yield the rows of data, each with exactly the table's number of cells."""
    width, first_line = outline.width, outline.first_line

    def refuse_if_like_a_row(line: int, text: str) -> None:
        if file.options.comment is not None or file.delimiter == WHITESPACE:
            return
        if (line < first_line and outline.is_sure) or text[1:2].strip() in ("", "#", "!"):
            return
        cells = file.split(text)
        if len(cells) == width and used_width(cells) > (width > 1):
            raise TableError(
                file.path,
                line,
                f"{shown(text.strip())} could be a comment or a row: pass --comment '#' for a "
                "comment, or --comment '' for a row",
            )

    for line, cells in file.records(refuse_if_like_a_row):
        if line < first_line or (width > 1 and cells == [""]):
            continue
        if len(cells) != width:
            if used_width(cells) > width or (len(cells) < width and not file.options.pad):
                remedy = "--pad" if len(cells) < width else "another --delimiter"
                raise TableError(
                    file.path,
                    line,
                    f"{shown(file.delimiter.join(cells))} has {counted(len(cells), 'cell')}, but "
                    f"the table has {counted(width, 'column')}: pass --skip {line}, or {remedy}",
                )
            cells = cells[:width] + [""] * (width - len(cells))
        if cells == outline.names and outline.is_sure:
            raise TableError(file.path, line, f"the header comes again: pass --skip {line}")
        yield line, cells


class Table:
    """With a header, or with text beside numbers, it is an array of records; otherwise plain."""

    def __init__(self, path: str, options: TableOptions, note: Note, progress: Progress) -> None:
        self._file = TextFile(path, options, note)
        self._outline = find_outline(self._file, note)
        self._progress, self._size = progress, os.path.getsize(path)
        given = self._outline.names or [""] * self._outline.width
        names = _field_names(given)
        if unknown := set(options.text) - set(names):
            known = shown(", ".join(names))
            raise ValueError(f"--text {min(unknown)!r} is not among the columns of {path}: {known}")
        columns = [Column(name, options, is_text=name in options.text) for name in names]

        self._length = 0
        last: Record = (0, [])
        for lines, cells in self._blocks(done=0):
            last = lines[-1], [its_cells[-1] for its_cells in cells]
            self._length += len(lines)
            for column, its_cells in zip(columns, cells, strict=True):
                column.watch(its_cells, lines)
        if _TOTAL.fullmatch(word := next(filter(None, last[1]), "")):
            line = last[0]
            note(f"{path}, line {line}: {shown(word)} is kept as a row; else pass --skip {line}")
        # A spreadsheet's table need not begin in its first column.
        first = next((n for n, it in enumerate(columns) if given[n] or not it.is_blank), 0)
        self._first, self._columns = first, columns[first:]
        settle_types(path, self._file.delimiter, self._columns, note)

        plain = self._plain_type() if self._outline.names is None else None
        self.dtype = plain or np.dtype([(column.name, column.dtype) for column in self._columns])
        self.shape: tuple[int, ...] = (self._length,)
        if plain is not None and len(self._columns) > 1:
            self.shape += (len(self._columns),)
        elif plain is None and self._outline.names is None:
            note(
                f"{path}, line {self._outline.first_line}: with no header and no type that suits "
                "all columns, they become fields f0, f1 and so on; --header LINE names them"
            )

    def _plain_type(self) -> np.dtype[Any] | None:
        kinds = {column.dtype.kind for column in self._columns}
        if len(kinds) == 1:
            return self._columns[0].dtype
        if kinds == {"i", "f"} and all(column.fits_float for column in self._columns):
            return np.dtype("f8")
        return None

    def arrays(self) -> Iterator[NDArray[Any]]:
        """Yield the values, some rows at a time."""
        length = 0
        for lines, cells in self._blocks(done=self._size):
            length += len(lines)
            if length > self._length:
                break
            array = np.empty((len(lines), *self.shape[1:]), self.dtype)
            for index, column in enumerate(self._columns):
                values = column.convert(cells[self._first + index])
                if self.dtype.names:
                    array[column.name] = values
                else:
                    array.reshape(len(lines), -1)[:, index] = values
            yield array
        if length != self._length or os.path.getsize(self._file.path) != self._size:
            raise OSError(f"{self._file.path} changed while it was being read")

    def _blocks(self, done: int) -> Iterator[tuple[list[int], list[Sequence[str]]]]:
        """Yield the line numbers of some rows, and their cells by column."""
        file, most = self._file, max(_BLOCK_CELLS // self._outline.width, 1)
        lines: list[int] = []
        rows: list[list[str]] = []
        limit = _BLOCK_BYTES
        for line, cells in rows_of(file, self._outline):
            lines.append(line)
            rows.append(cells)
            if len(rows) == most or file.position > limit:
                yield lines, list(zip(*rows, strict=True))
                self._progress(done + file.position, 2 * self._size)
                lines, rows, limit = [], [], file.position + _BLOCK_BYTES
        if rows:
            yield lines, list(zip(*rows, strict=True))


def _field_names(given: list[str]) -> list[str]:
    """Return the names with gaps filled as NumPy fills them, and repeats numbered."""
    names: dict[str, None] = {}
    taken, repeats = set(given), dict.fromkeys(given, 1)
    for index, text in enumerate(given):
        name = stem = unguarded(text) or f"f{index}"
        while name in names or (name != text and name in taken):
            repeats[text] += 1
            name = f"{stem}_{repeats[text]}"
        names[name] = None
    return list(names)
