"""Finding where a table begins, and whether its first row names the columns."""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass
from typing import NamedTuple

from h5bind._tools.tables.cells import MISSING, TRUTH, is_number
from h5bind._tools.tables.options import NO_HEADER, WHITESPACE, Note, TableError, shown
from h5bind._tools.tables.records import Record, TextFile, usual_width

_ROWS_TO_COMPARE = 50


@dataclass(frozen=True)
class Outline:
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


def find_outline(file: TextFile, note: Note) -> Outline:
    comments: dict[int, str] = {}
    sample = file.sample(comments.__setitem__)
    if not sample:
        next(file.records(), None)  # which raises if the first row is at fault
        if not comments:
            raise ValueError(f"{file.path} holds no table")
        raise TableError(
            file.path, min(comments), "all is comment: pass --comment '' if it is data"
        )
    if file.options.header:
        return _given_outline(file, sample, file.options.header)
    finder = _Finder(file, sample, note)
    outline = finder.outline()
    above = [line for line in comments if line < outline.first_line]
    if above and outline.names is None and file.options.header is None:
        cells = file.split(comments[above[-1]].lstrip("#"))
        if len(cells) == outline.width > 1 and not any(map(is_number, cells)):
            line = above[-1]
            note(f"{file.path}, line {line}: read as a comment; --header {line} names the columns")
    return outline


def _given_outline(file: TextFile, sample: list[Record], line: int) -> Outline:
    names = dict(sample).get(line)
    if names is None:
        raise TableError(file.path, line, "--header names a line on which no row begins")
    rows = [cells for number, cells in sample if number >= line and len(cells) == len(names)]
    width = max(map(used_width, rows))
    return Outline(max(width, 1), line + 1, names[: max(width, 1)])


def used_width(cells: list[str]) -> int:
    """Count the cells, apart from empty ones at the end."""
    return next((len(cells) - n for n, cell in enumerate(reversed(cells)) if cell), 0)


class _Finder:
    def __init__(self, file: TextFile, sample: list[Record], note: Note) -> None:
        self.file, self.sample, self.note = file, sample, note
        self.missing = MISSING | set(file.options.missing)
        usual = usual_width([cells for _, cells in sample])
        self.width = max(1, *(used_width(cells) for _, cells in sample if len(cells) == usual))
        self.rows = [row for row in sample if used_width(row[1]) <= self.width <= len(row[1])]

    def outline(self) -> Outline:
        if self.file.options.header == NO_HEADER:
            return Outline(self.width, 1)
        start = self._below_titles()
        line, cells = self.rows[start]
        likeness = self._likeness(start)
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
            heads_padding = is_padded and not here.repeats and (here.names or _is_no_data(below))
            heads_header = is_set_apart and below.names > len(below.numbers) and not here.numbers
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
            if _form(cell) in map(_form, others):
                repeats += 1
            elif 0 < len(others) <= 2 * sum(not _is_word(other) for other in others):
                names += 1
            else:
                words += 1
        return _Likeness(names, numbers, repeats, words)

    def _is_header(self, index: int, likeness: _Likeness) -> bool:
        line, cells = self.rows[index]
        names, numbers, repeats, words = likeness
        if names:
            self._refuse_second_header(index)
        if names > len(numbers) or (names and _heads_labels(cells[0], numbers)):
            return True
        if names or (numbers and self._may_be_labels(index, likeness)):
            raise TableError(
                self.file.path,
                line,
                f"{self._shown(cells)} could be names or data: pass --header {line} or "
                "--header none",
            )
        if numbers or not (repeats or words):
            return False
        if len(self.rows) > index + 1:
            taken, option = ("data", line) if repeats >= words else ("names", "none")
            self.note(
                f"{self.file.path}, line {line}: read as {taken}; else pass --header {option}"
            )
        return repeats < words

    def _may_be_labels(self, index: int, likeness: _Likeness) -> bool:
        """Whether numbers in the first row look like years, or like pandas' numbered columns."""
        numbers, cells = likeness.numbers, self.rows[index][1]
        if likeness.repeats or not all(n.isdecimal() and len(n) <= 4 for n in numbers):
            return False
        values = list(map(int, numbers))
        below = [row for _, row in self.rows[index + 1 : index + 1 + _ROWS_TO_COMPARE]]
        others = [cell for row in below for cell in row[1:] if is_number(cell)]
        if all(1800 <= value <= 2200 for value in values) and (
            len(values) == 1 or _ascend(numbers)
        ):
            first = cells.index(numbers[0])
            return any(is_number(row[first]) and len(row[first]) != 4 for row in below)
        counts = len(values) > 1 and values in ([*range(len(values))], [*range(1, len(values) + 1)])
        if likeness.words or not cells[0]:
            return counts
        return counts and values[0] == 0 and bool(others) and not any(map(str.isdecimal, others))

    def _refuse_second_header(self, index: int) -> None:
        if index + 2 < len(self.rows):
            second = self._likeness(index + 1)
            if second.names and not second.numbers:
                line, cells = self.rows[index + 1]
                raise TableError(
                    self.file.path,
                    line,
                    f"{self._shown(cells)} is a second row of text above the numbers: pass "
                    f"--header {line} if it names the columns, or --skip {line} (as for units)",
                )

    def _check_above(self, first_line: int, has_header: bool, is_sure: bool) -> None:
        """Make sure that what is passed over is a title, and not a row of another width."""
        above = [row for row in self.sample if row[0] < first_line]
        for line, cells in above:
            filled = [cell for cell in cells if cell]
            is_prose = len(filled) == 1 or self.file.delimiter == WHITESPACE or is_sure
            if not is_prose or not any(map(_is_word, filled)):
                raise TableError(
                    self.file.path,
                    line,
                    f"{self._shown(cells)} does not have the {self.width} columns of line "
                    f"{first_line}: pass --skip {line} if it is a title, or --header {line} "
                    "(with --pad for short rows) if it names the columns",
                )
        if not has_header and self._may_be_one_column():
            doubt = "the commas could separate columns or decimals"
            if above:  # which may be the name of the one column
                remedy = "pass --decimal . for two columns, or --decimal , for one"
                raise TableError(self.file.path, first_line, f"{doubt}: {remedy}")
            self.note(
                f"{self.file.path}, line {first_line}: {doubt}; read as two columns, and "
                "--decimal , reads one"
            )
        if above:
            first, last = above[0][0], above[-1][0]
            lines = f"line {first}" if first == last else f"lines {first} to {last}"
            self.note(
                f"{self.file.path}, {lines}: left out as a title; --header chooses the header"
            )

    def _may_be_one_column(self) -> bool:
        options = self.file.options
        if (self.file.delimiter, options.delimiter, options.decimal) != (",", None, None):
            return False
        return self.width == 2 and all(
            is_number(",".join(cells)) and cells[1].isdecimal() for _, cells in self.rows
        )

    def _shown(self, cells: list[str]) -> str:
        return shown(self.file.delimiter.join(cells))


def _is_no_data(likeness: _Likeness) -> bool:
    """Whether a row is a header or one more title."""
    return likeness.names > len(likeness.numbers) or not (likeness.numbers or likeness.repeats)


def _is_word(cell: str) -> bool:
    """Whether a cell is unlike numbers, dates, amounts and truth values."""
    if is_number(cell) or cell.lower() in TRUTH or re.match(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", cell):
        return False
    return any(map(str.isalpha, cell)) or (cell != "" and not any(map(str.isdigit, cell)))


def _heads_labels(first: str, numbers: list[str]) -> bool:
    """Whether a row is like "sample, 400, 410", and not data with a note in its first cell."""
    return _is_word(first) and not any(map(is_number, first.split())) and _ascend(numbers)


def _form(cell: str) -> str:
    return re.sub("[0-9]+", "0", cell)


def _ascend(cells: list[str]) -> bool:
    try:
        values = [float(cell.replace(",", ".")) for cell in cells]
    except ValueError:
        return False
    return len(values) > 1 and all(a < b for a, b in itertools.pairwise(values))
