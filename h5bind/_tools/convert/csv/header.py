"""Finding where a table begins, and whether its first row names the columns."""

from __future__ import annotations

import re
from typing import NamedTuple

from h5bind._tools.convert.csv.cells import MISSING, TRUTH, is_number, plain_numbers, shown
from h5bind._tools.convert.csv.options import NO_HEADER, WHITESPACE
from h5bind._tools.convert.csv.records import DelimitedFile, Record, usual_width

_ROWS_TO_COMPARE = 50


class Outline(NamedTuple):
    width: int
    first_line: int  # rows above it are not data
    names: list[str] | None = None
    is_sure: bool = True  # that the names are such, and no comment above them is the header


class _Likeness(NamedTuple):
    """How the cells of a row compare with the columns below them."""

    names: int  # words above numbers
    numbers: list[str]  # numbers above numbers
    repeats: int  # text of a form that comes again
    words: int  # other text


def find_outline(file: DelimitedFile) -> Outline:
    comments: dict[int, str] = {}
    if not (sample := file.sample(comments.__setitem__)):
        for piece in (pieces := file.pieces()):
            next(file.records(piece, pieces), None)  # which raises if the first row is at fault
        if not comments:
            raise ValueError(f"{file.path} holds no table")
        raise file.error(min(comments), "all is comment: pass --comment '' if it is data")
    if line := file.options.header:
        if (names := dict(sample).get(line)) is None:
            raise file.error(line, "--header names a line on which no row begins")
        width = max(used_width(it) for at, it in sample if at >= line and len(it) == len(names))
        return Outline(width, line + 1, names[:width])
    outline = _Finder(file, sample).outline()
    line = max((line for line in comments if line < outline.first_line), default=0)
    if line and outline.names is None and file.options.header is None:
        cells = file.split(comments[line].lstrip("#"))
        if len(cells) == outline.width > 1 and not any(map(is_number, cells)):
            file.note(line, f"read as a comment; --header {line} names the columns")
    return outline


def used_width(cells: list[str]) -> int:
    """Count the cells, apart from empty ones at the end."""
    return next((len(cells) - n for n, cell in enumerate(reversed(cells)) if cell), 0)


class _Finder:
    def __init__(self, file: DelimitedFile, sample: list[Record]) -> None:
        self.file, self.sample = file, sample
        self.missing = MISSING | set(file.options.missing)
        usual = usual_width([cells for _, cells in sample])
        self.width = max(1, *(used_width(cells) for _, cells in sample if len(cells) == usual))
        self.rows = [row for row in sample if used_width(row[1]) <= self.width <= len(row[1])]

    def outline(self) -> Outline:
        if self.file.options.header == NO_HEADER:
            return Outline(self.width, 1)
        start = self._below_titles()
        (line, cells), likeness = self.rows[start], self._likeness(start)
        has_header = self._is_header(start, likeness)
        self._check_above(line, has_header, is_sure=has_header and likeness.names > 0)
        if has_header:
            return Outline(self.width, line + 1, cells[: self.width], likeness.names > 0)
        return Outline(self.width, line, is_sure=False)

    def _below_titles(self) -> int:
        """Pass over titles that have the table's width, by chance or padded by a spreadsheet."""
        start = 0
        while start + 1 < min(len(self.rows), _ROWS_TO_COMPARE):
            line, cells = self.rows[start]
            is_padded = 2 * used_width(cells) <= self.width and _is_word(cells[0])
            is_set_apart = self.rows[start + 1][0] > line + 1
            here, below = self._likeness(start), self._likeness(start + 1)
            is_above_names = below.names > len(below.numbers)
            is_above_text = is_above_names or not (below.numbers or below.repeats)
            heads_padding = is_padded and not here.repeats and (here.names or is_above_text)
            heads_header = is_set_apart and is_above_names and not here.numbers
            if not (heads_padding or heads_header):
                break
            start += 1
        return start

    def _likeness(self, index: int) -> _Likeness:
        names = repeats = words = 0
        numbers = []
        row, *below = (cells for _, cells in self.rows[index : index + 1 + _ROWS_TO_COMPARE])
        below = [cells for cells in below if cells != row]  # files that were joined repeat a header
        for column, cell in enumerate(row[: self.width]):
            if cell in self.missing:
                continue
            if not _is_word(cell):
                numbers.append(cell)
                continue
            others = [cells[column] for cells in below if cells[column] not in self.missing]
            form, *forms = (re.sub("[0-9]+", "0", it) for it in (cell, *others))
            if form in forms:
                repeats += 1
            elif 0 < len(others) <= 2 * sum(not _is_word(other) for other in others):
                names += 1
            else:
                words += 1
        return _Likeness(names, numbers, repeats, words)

    def _is_header(self, index: int, likeness: _Likeness) -> bool:
        line, cells = self.rows[index]
        names, numbers, repeats, words = likeness
        if names and index + 2 < len(self.rows):
            second, (below, its_cells) = self._likeness(index + 1), self.rows[index + 1]
            if second.names and not second.numbers:
                remedy = f"pass --header {below} if it names the columns, or --skip {below}"
                cause = "is a second row of text above the numbers"
                raise self._error(below, its_cells, f"{cause}: {remedy} (as for units)")
        # "sample, 400, 410" is a header, but "about 1, 2, 3" may be data with a note in it.
        is_named = _is_word(cells[0]) and not any(map(is_number, cells[0].split()))
        if names > len(numbers) or (names and is_named and _ascend(numbers)):
            return True
        if names or (numbers and self._may_be_labels(index, likeness)):
            remedy = f"pass --header {line} or --header none"
            raise self._error(line, cells, f"could be names or data: {remedy}")
        if numbers or not (repeats or words):
            return False
        taken, option = ("data", line) if repeats >= words else ("names", "none")
        self.file.note(line, f"read as {taken}; else pass --header {option}")
        return repeats < words

    def _may_be_labels(self, index: int, likeness: _Likeness) -> bool:
        """Whether numbers in the first row look like years, or like pandas' numbered columns."""
        numbers, cells = likeness.numbers, self.rows[index][1]
        if likeness.repeats or not all(n.isdecimal() and len(n) <= 4 for n in numbers):
            return False
        values = list(map(int, numbers))
        below = [row for _, row in self.rows[index + 1 : index + 1 + _ROWS_TO_COMPARE]]
        others = [cell for row in below for cell in row[1:] if is_number(cell)]
        if values == sorted({value for value in values if 1800 <= value <= 2200}):
            first = cells.index(numbers[0])
            return any(is_number(row[first]) and len(row[first]) != 4 for row in below)
        counts = len(values) > 1 and values in ([*range(len(values))], [*range(1, len(values) + 1)])
        if likeness.words or not cells[0]:
            return counts
        return counts and values[0] == 0 and bool(others) and not any(map(str.isdecimal, others))

    def _check_above(self, first_line: int, has_header: bool, is_sure: bool) -> None:
        """Make sure that what is passed over is a title, and not a row of another width."""
        above = [row for row in self.sample if row[0] < first_line]
        for line, cells in above:
            filled = [cell for cell in cells if cell]
            is_prose = len(filled) == 1 or self.file.delimiter == WHITESPACE or is_sure
            if not is_prose or not any(map(_is_word, filled)):
                cause = f"does not have the {self.width} columns of line {first_line}"
                remedy = f"pass --skip {line} if it is a title, or --header {line} (with --pad for"
                raise self._error(line, cells, f"{cause}: {remedy} short rows) if it is the header")
        options = self.file.options
        is_open = (self.file.delimiter, options.delimiter, options.decimal) == (",", None, None)
        halves = (is_number(",".join(cells)) and cells[1].isdecimal() for _, cells in self.rows)
        if is_open and self.width == 2 and not has_header and all(halves):
            doubt = "the commas could separate columns or decimals"
            remedy = "pass --decimal . for two columns, or --decimal , for one"
            if above:  # which may be the name of the one column
                raise self.file.error(first_line, f"{doubt}: {remedy}")
            self.file.note(first_line, f"{doubt}; read as two columns, and --decimal , reads one")
        if above:
            rest = f", down to line {above[-1][0]}" * (len(above) > 1)
            self.file.note(above[0][0], f"left out as a title{rest}; --header chooses the header")

    def _error(self, line: int, cells: list[str], complaint: str) -> ValueError:
        return self.file.error(line, f"{shown(self.file.delimiter.join(cells))} {complaint}")


def _is_word(cell: str) -> bool:
    """Whether a cell is unlike numbers, dates, amounts and truth values."""
    if is_number(cell) or cell.lower() in TRUTH or re.match(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", cell):
        return False
    return any(map(str.isalpha, cell)) or (cell != "" and not any(map(str.isdigit, cell)))


def _ascend(cells: list[str]) -> bool:
    values = plain_numbers([cell.replace(",", ".") for cell in cells], ".")
    return len(values) == len(cells) > 1 and values == sorted({*values})
