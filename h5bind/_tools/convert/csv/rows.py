"""The rows of data, in blocks: from NumPy where each line is simply a row, else from records."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby, repeat
from operator import contains
from typing import Any

import numpy as np

from h5bind._tools.convert.csv.cells import form_of, is_number, shown
from h5bind._tools.convert.csv.header import Outline, used_width
from h5bind._tools.convert.csv.lines import Lines
from h5bind._tools.convert.csv.options import WHITESPACE
from h5bind._tools.convert.csv.records import DELIMITERS, SPACES, DelimitedFile, Record
from h5bind._tools.text import counted

# A piece's number of rows, then the line numbers and the cells (by column) of those not left out.
Block = tuple[int, Sequence[int], list[Any]]

PIECE = 1 << 18  # characters at a time, and more in a wide table
_LONGEST_FORM = 200  # of a row that is remembered; longer ones seldom come again
# Quotes around whole cells, with no line end in them and no space at their ends.
_QUOTED = r'(?<![^{0}\r\n])"(?!\s)[^"\r\n]*+(?:""[^"\r\n]*+)*+(?<!\s)"(?![^{0}\r\n])'
_load = partial(np.loadtxt, comments=None, quotechar='"', encoding=None, ndmin=1, unpack=True)
# Between spaces, NumPy would also split at these, and the reader of records would not.
_RARE_SPACES = [it for it in map(chr, range(0x3001)) if it.isspace() and it not in " \t\r\n"]


def blocks_of(
    file: DelimitedFile, outline: Outline, types: Sequence[Any] = (), seen: set[str] | None = None
) -> Iterator[Block]:
    """Yield all rows, or leave out some whose form is in `seen`, which grows.

    A form is what `form_of` makes of a row: rows of one form tell the same of the columns' types.
    A column may come as an array of its entry in `types`, instead of as text.
    """
    for piece in (pieces := file.pieces(min(PIECE + PIECE // 256 * outline.width, 8 * PIECE))):
        if block := _read_by_numpy(file, outline, piece, types or [object] * outline.width, seen):
            yield block
            continue
        for _, rows in groupby(_rows(file, outline, piece, pieces), lambda _: file.position):
            numbers, cells = zip(*rows, strict=True)
            yield len(numbers), numbers, list(zip(*cells, strict=True))


def _read_by_numpy(
    file: DelimitedFile, outline: Outline, piece: Lines, types: Sequence[Any], seen: set[str] | None
) -> Block | None:
    """Return None for a piece that the reader of records might read otherwise."""
    (numbers, text), delimiter, width = piece, file.delimiter, outline.width
    if not numbers or numbers[0] <= outline.first_line or delimiter not in DELIMITERS:
        return None
    if (file.options.comment or "#") in text:
        return None
    if '"' in text and not re.fullmatch(f'(?:[^"]++|{_QUOTED.format(delimiter)})*+', text):
        return None
    if delimiter == WHITESPACE and any(it in text for it in _RARE_SPACES):
        return None
    end, forms = "\n" if "\n" in text else "\r", list[str]()
    if seen is None:
        lines = text.split(end)[: len(numbers)]
    else:  # the last row is kept too, as it may be a total
        forms = form_of(text).split(end)[: len(numbers) - 1]
        new = [] if seen.issuperset(forms) else [n for n, it in enumerate(forms) if it not in seen]
        first = text.split(end, new[-1] + 1) if new else []
        lines = [*(first[n] for n in new), text.removesuffix(end).rpartition(end)[2]]
        numbers = [*(numbers[n] for n in new), numbers[-1]]
        forms = [forms[n] for n in new if len(forms[n]) <= _LONGEST_FORM]
    unsure = lines if {*types} == {object} else lines[:1]  # a blank row is no row of numbers
    if not all(map(str.strip, unsure, repeat(f'{delimiter}{SPACES}"\r'))):
        return None
    try:  # some programs end each row with a delimiter
        fields = [("", it) for it in [*types, *[object] * (len(file.split(lines[0])) - width)]]
        between = None if delimiter == WHITESPACE else delimiter
        arrays = _load(lines, fields, delimiter=between)
    except (ValueError, csv.Error):
        return None
    columns = [it.tolist() if it.dtype == object else it for it in arrays]
    for place, cells in enumerate(columns) if any(it in text for it in SPACES) else ():
        if isinstance(cells, list):
            columns[place] = list(map(str.strip, cells, repeat(SPACES)))
    may_have_header = outline.names and all(map(contains, columns, outline.names))
    if may_have_header or len(columns[0]) != len(numbers) or any(map(any, columns[width:])):
        return None
    if seen is not None:
        seen.update(forms)
    return len(piece[0]), numbers, columns[:width]


def _rows(
    file: DelimitedFile, outline: Outline, piece: Lines, rest: Iterator[Lines]
) -> Iterator[Record]:
    """Yield the rows of data, each with exactly the table's number of cells."""
    width, first_line, names, is_sure = outline

    def check_comment(line: int, text: str) -> None:
        if file.options.comment is not None or file.delimiter == WHITESPACE:
            return
        if (line < first_line and is_sure) or text[1:2] in ("#", "!"):
            return
        if len(cells := file.split(text)) != width or used_width(cells) <= (width > 1):
            return
        remedy = "pass --comment '#' for a comment, or --comment '' for a row"
        if text[1:2].strip():
            raise file.error(line, f"{shown(text.strip())} could be a comment or a row: {remedy}")
        if width > 1 and (line >= first_line or is_number(cells[-1])):
            file.note(line, f"a comment has as many cells as a row, and is left out: {remedy}")

    for line, cells in file.records(piece, rest, check_comment):
        is_title = line < first_line and (names or any(cells))
        if is_title or (len(cells) != width and not any(cells)):
            continue
        if len(cells) != width:
            if used_width(cells) > width or (len(cells) < width and not file.options.pad):
                found = f"{shown(file.delimiter.join(cells))} has {counted(len(cells), 'cell')}"
                remedy = "--pad" if len(cells) < width else "another --delimiter"
                raise file.error(line, f"{found}, not {width:,}: pass --skip {line}, or {remedy}")
            cells = cells[:width] + [""] * (width - len(cells))
        if cells == names and is_sure:
            raise file.error(line, f"the header comes again: pass --skip {line}")
        yield line, cells
