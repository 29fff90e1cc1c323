"""A table in a file, which is read twice: to choose its types, and then for its values."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from h5bind._tools.convert.csv.cells import shown, unguarded
from h5bind._tools.convert.csv.columns import Column, decimal_marks
from h5bind._tools.convert.csv.header import find_outline
from h5bind._tools.convert.csv.records import DelimitedFile
from h5bind._tools.convert.csv.rows import blocks_of
from h5bind._tools.convert.csv.times import TimeColumn
from h5bind._tools.progress import Progress

_MOST_FORMS = 50_000  # of rows that are remembered
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|average:?|mean:?", re.IGNORECASE)


class TextTable:
    """A table's shape, type and values: records if it has a header or no type fits all columns."""

    def __init__(self, file: DelimitedFile, progress: Progress) -> None:
        self._file, self._outline = file, (outline := find_outline(file))
        self._progress, self._size = progress, os.path.getsize(file.path)
        given = outline.names or [""] * outline.width
        self._columns = columns = named_columns(file, given)
        length, line, last, seen = 0, 0, [""], set[str]()
        for count, lines, cells in blocks_of(file, outline, seen=seen):
            length, line, last = length + count, lines[-1], [it[-1] for it in cells]
            for column, its_cells in zip(columns, cells, strict=True):
                column.watch(its_cells, lines)
            # A row of a form that was seen tells nothing new, unless its very digits matter.
            digits_matter = file.options.missing or any(it.is_near_limit for it in columns)
            if digits_matter or len(seen) > _MOST_FORMS:
                seen.clear()
            progress(file.position, 2 * self._size)
        if _TOTAL.fullmatch(word := next(filter(None, last), "")):
            file.note(line, f"{shown(word)} is kept as a row; else pass --skip {line}")
        # A spreadsheet's table need not begin in its first column.
        self._first = next((n for n, it in enumerate(columns) if given[n] or not it.is_blank), 0)
        marks = decimal_marks(columns := columns[self._first :])
        for column in columns:
            column.settle(marks)

        self.shape: tuple[int, ...] = (length,)
        self.dtype: np.dtype[Any] = np.dtype([(it.name, it.dtype) for it in columns])
        if outline.names is None:
            kinds = {column.dtype.str[1:] for column in columns}
            if len(kinds) == 1 or (kinds == {"i8", "f8"} and all(it.fits_float for it in columns)):
                self.dtype = np.dtype("f8") if "f8" in kinds else columns[0].dtype
                self.shape += (len(columns),) * (len(columns) > 1)
            else:
                remark = "with no header and no type that suits all columns, they become fields"
                remedy = "--header LINE names them"
                file.note(outline.first_line, f"{remark} f0, f1 and so on; {remedy}")

    def arrays(self) -> Iterator[NDArray[Any]]:
        """Yield the values, some rows at a time."""
        file, columns, length = self._file, self._columns, 0
        types = [column.type_to_read for column in columns]
        for count, lines, cells in blocks_of(file, self._outline, types):
            if (length := length + count) > self.shape[0]:
                break
            array = np.zeros((count, *self.shape[1:]), self.dtype)
            targets = [array[name] for name in self.dtype.names or ()] or np.atleast_2d(array.T)
            for place, target in enumerate(targets, self._first):
                target[:] = columns[place].convert(cells[place], lines)
            yield array
            self._progress(self._size + file.position, 2 * self._size)
        if length != self.shape[0] or os.path.getsize(file.path) != self._size:
            raise OSError(f"{file.path} changed while it was being read")


def named_columns(file: DelimitedFile, header: list[str]) -> list[Column]:
    """Return the columns, with gaps in their names filled as NumPy does, and repeats numbered."""
    names: dict[str, None] = {}
    taken, repeats = set(header), dict.fromkeys(header, 1)
    for index, text in enumerate(header):
        name = stem = unguarded(text) or f"f{index}"
        while name in names or (name != text and name in taken):
            repeats[text] += 1
            name = f"{stem}_{repeats[text]}"
        names[name] = None
    texts, times = file.options.text, file.options.time
    if unknown := {*texts, *times} - names.keys():
        known = shown(", ".join(names))
        raise ValueError(f"{min(unknown)!r} is not among the columns of {file.path}: {known}")
    return [
        TimeColumn(name, file) if name in times else Column(name, file, is_text=name in texts)
        for name in names
    ]
