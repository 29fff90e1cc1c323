"""The type of each column, which is settled only after every row has been seen."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from h5bind import string_dtype
from h5bind._tools.tables import cells as syntax
from h5bind._tools.tables.options import Note, TableError, TableOptions, shown

Place = tuple[int, str]  # a line, and a cell on it
_MARKS = (".", ",")
_EXACT_IN_FLOAT = 2**53
_MOST_DIGITS = 30  # more than any integer type holds, and few enough for `int`


@functools.cache
def _misfit_finder(pattern: str) -> re.Pattern[str]:
    return re.compile(f"^(?!(?:{pattern})$)", re.MULTILINE)


def _first_misfit(pattern: str, joined: str) -> int | None:
    """Return the index of the first line that is not of the pattern. One search is quickest."""
    match = _misfit_finder(pattern).search(joined)
    return None if match is None else joined.count("\n", 0, match.start())


def _first_with(
    pattern: str, joined: str, cells: Sequence[str], lines: Sequence[int]
) -> Place | None:
    if (match := re.search(pattern, joined)) is None:
        return None
    index = joined.count("\n", 0, match.start())
    return lines[index], cells[index]


class Column:
    """Watches the cells of a column go by, and afterwards converts them."""

    def __init__(self, name: str, options: TableOptions, *, is_text: bool = False) -> None:
        self.name, self._options = name, options
        self._missing = syntax.MISSING | set(options.missing)
        if not is_text:  # `--missing -999.0` is also the integer -999
            numbers = syntax.plain_numbers(options.missing, options.decimal or ".")
            self._missing |= {str(int(number)) for number in numbers if number == int(number)}
        # The decimal marks with which all cells so far are numbers, and whether whole ones.
        self.marks = {} if is_text else dict.fromkeys(options.decimal or _MARKS, True)
        self.marked: Place | None = None  # the first number with a point or a comma
        self.oddity: Place | None = None  # text among what are mostly numbers
        self.first_gap: Place | None = None
        self._grouped: dict[str, Place] = {}  # for each mark, the first number with thousands
        self._gaps: set[str] = set()
        self._values = 0
        self._is_truth, self._is_text = not is_text, is_text
        self._low = self._high = 0
        self.mark = "."
        self.dtype: np.dtype[Any] = string_dtype()

    @property
    def is_blank(self) -> bool:
        return not self._values and self._gaps <= {""}

    @property
    def fits_float(self) -> bool:
        return self.dtype.kind == "f" or max(-self._low, self._high) <= _EXACT_IN_FLOAT

    def watch(self, cells: Sequence[str], lines: Sequence[int]) -> None:
        if not self._missing.isdisjoint(cells):
            self._gaps |= self._missing.intersection(cells)
            pairs = list(zip(lines, cells, strict=True))
            self.first_gap = self.first_gap or next(p for p in pairs if p[1] in self._missing)
            lines = [line for line, cell in pairs if cell not in self._missing]
            cells = [cell for cell in cells if cell not in self._missing]
        if cells and self._is_truth:
            self._is_truth = all(cell.lower() in syntax.TRUTH for cell in cells)
        if cells and self.marks:
            self._watch_numbers(cells, lines)
        self._values += len(cells)

    def _watch_numbers(self, cells: Sequence[str], lines: Sequence[int]) -> None:
        joined = "\n".join(cells)
        if joined.count("\n") >= len(cells):
            joined = "\n".join(cell.replace("\n", "\\n") for cell in cells)
        if _first_misfit(syntax.PLAIN_INTEGER, joined) is not None:
            misfits = []
            for mark, whole in list(self.marks.items()):
                if whole and _first_misfit(syntax.integer_pattern(mark), joined) is None:
                    continue
                self.marks[mark] = False
                if (misfit := _first_misfit(syntax.number_pattern(mark), joined)) is not None:
                    del self.marks[mark]
                    misfits.append(misfit)
            if not self.marks:
                cell = cells[index := max(misfits)]
                numbers = self._values + sum(map(syntax.is_number, cells))
                if 2 * numbers > self._values + len(cells) and not cell.isdecimal():
                    self.oddity = lines[index], cell
            else:
                self.marked = self.marked or _first_with("[.,]", joined, cells, lines)
            for mark in self.marks.keys() - self._grouped:
                if place := _first_with(syntax.grouping_pattern(mark), joined, cells, lines):
                    self._grouped[mark] = place
        for mark, whole in self.marks.items():
            if whole:
                self._watch_range(cells, mark, "-" in joined or "−" in joined)
                break

    def _watch_range(self, cells: Sequence[str], mark: str, has_sign: bool) -> None:
        """Keep the extremes, as far as they decide the type."""
        self._low = min(self._low, -has_sign)
        if max(map(len, cells)) >= len(str(_EXACT_IN_FLOAT)):
            table = syntax.to_python_syntax(mark)
            values = [int(cell.translate(table)[:_MOST_DIGITS]) for cell in cells]
            self._low, self._high = min(self._low, *values), max(self._high, *values)

    def settle(self, path: str, mark: str | None, note: Note) -> None:
        """Choose the type. `mark` is the decimal mark, or None if the cells are no numbers."""
        name = shown(self.name)
        if not self._values:
            if not self._is_text and self._gaps <= syntax.NOT_A_NUMBER | {*self._options.missing}:
                self.dtype = np.dtype("f8")
        elif self._is_truth and self.first_gap is None:
            self.dtype = np.dtype(bool)
        elif mark is not None:
            self.mark = mark
            self.dtype = self._integer_type(path, note) if self.marks[mark] else np.dtype("f8")
            if mark in self._grouped and self.dtype.kind != "O":
                line, cell = self._grouped[mark]
                note(
                    f"{path}, line {line}: {shown(cell)} is read as a number with thousands; "
                    f"--text {name} keeps it text"
                )
        elif self.oddity is not None:
            line, cell = self.oddity
            note(
                f"{path}, line {line}: {shown(cell)} makes the column {name} text; see --missing, "
                f"--skip {line} and --text"
            )

    def _integer_type(self, path: str, note: Note) -> np.dtype[Any]:
        fill, low, high = self._options.fill, self._low, self._high
        if self.first_gap is not None and fill is not None:
            low, high = min(low, fill), max(high, fill)
        if not (low >= -(2**63) and high < 2**63) and not (low >= 0 and high < 2**64):
            return string_dtype()  # identifiers
        if self.first_gap is None or fill is not None:
            return np.dtype("i8" if high < 2**63 else "u8")
        line, name = self.first_gap[0], shown(self.name)
        if not self.fits_float:
            raise TableError(
                path,
                line,
                f"a value is missing in {name}, whose integers are too large to become floats "
                f"with NaN: pass --fill NUMBER or --text {name}",
            )
        note(
            f"{path}, line {line}: a missing value makes the integers in {name} floats, with NaN; "
            "--fill NUMBER keeps them integers"
        )
        return np.dtype("f8")

    def convert(self, cells: Sequence[str]) -> NDArray[Any]:
        kind = self.dtype.kind
        if kind == "O":
            given = self._options.missing
            text = ["" if cell in given else syntax.unguarded(cell) for cell in cells]
            return np.array(text, self.dtype)
        if kind == "b":
            return np.array([syntax.TRUTH[cell.lower()] for cell in cells], bool)
        if self.first_gap is not None:
            gap = "nan" if kind == "f" else str(self._options.fill)
            cells = [gap if cell in self._missing else cell for cell in cells]
        joined = "\n".join(cells)
        if (plain := joined.translate(syntax.to_python_syntax(self.mark))) != joined:
            cells = plain.split("\n")
        values = np.fromiter(map(float if kind == "f" else int, cells), self.dtype, len(cells))
        if kind == "f":  # `--missing -999` is also -999.00 and -9.99e+02
            for number in syntax.plain_numbers(self._options.missing, self.mark):
                values[values == float(number)] = np.nan
        return values


def settle_types(path: str, delimiter: str, columns: list[Column], note: Note) -> None:
    """Give each column its type. Those whose decimal mark is plain speak for the others."""
    evidence = {
        mark
        for column in columns
        if column.marked and len(column.marks) == 1
        for mark in column.marks
    }
    for column in columns:
        marks = list(column.marks)
        mark = marks[0] if marks else None
        if column.marked is not None and len(marks) == 2:
            mark = _decimal_mark(path, delimiter, column.marked, evidence)
        elif marks == [delimiter] and len(evidence) == 2:
            mark = None  # lists such as "1,2" beside numbers such as 1.5
        column.settle(path, mark, note)


def _decimal_mark(path: str, delimiter: str, place: Place, evidence: set[str]) -> str:
    """Decide whether a number such as 1.234 has decimals or thousands."""
    line, cell = place
    own, other = (".", ",") if "." in cell else (",", ".")
    customary = "," if delimiter == ";" else "."
    if evidence == {own} or (own == customary and other not in evidence):
        return own
    if evidence == {other} and (other == customary or delimiter not in ",;"):
        return other
    raise TableError(
        path,
        line,
        f"{shown(cell)} could have decimals or thousands: pass --decimal {own} for decimals, or "
        f"--decimal {other} for thousands",
    )
