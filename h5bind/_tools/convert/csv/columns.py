"""The type of each column, which is settled only after every row has been seen."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from h5bind import string_dtype
from h5bind._tools.convert.csv import cells as syntax
from h5bind._tools.convert.csv.cells import shown
from h5bind._tools.convert.csv.records import DelimitedFile

Place = tuple[int, str]  # a line, and a cell on it
_VAST = r"[eEdD][-+]?(?:[19]|0\d)\d\d"  # an exponent that may be out of range
_NOT_PLAIN = f"[^-+.0-9eE]|{_VAST}"  # in a number that NumPy is not given to parse


class Column:
    """Watches the cells of a column go by, and afterwards converts them."""

    def __init__(self, name: str, file: DelimitedFile, *, is_text: bool = False) -> None:
        self.name, self.file, options = name, file, file.options
        self.missing = syntax.MISSING | set(options.missing)
        if not is_text:  # `--missing -999.0` is also the integer -999
            numbers = syntax.plain_numbers(options.missing, options.decimal or ".")
            self.missing |= {str(int(number)) for number in numbers if number == int(number)}
        self.marks = [] if is_text else list(options.decimal or ".,")  # that suit all cells so far
        self._forms: dict[str, Place] = {}  # the first number of each form
        self._oddity: Place | None = None  # text among what are mostly numbers
        self._gaps: set[str] = set()
        self._first_gap = self._count = self._low = self._high = 0
        self._is_truth, self._mark = not is_text, "."
        self.dtype: np.dtype[Any] = string_dtype()

    @property
    def is_blank(self) -> bool:
        return not self._count and self._gaps <= {""}

    @property
    def fits_float(self) -> bool:
        return self.dtype.kind == "f" or max(-self._low, self._high) <= 2**53

    @property
    def is_near_limit(self) -> bool:
        """Whether integers of one form may differ in the types that hold them."""
        largest = max(-self._low, self._high)
        return 9 * 10**15 <= largest <= 2**53 or largest >= 9 * 10**18

    @property
    def type_to_read(self) -> Any:
        """The column's type if NumPy can convert its cells as they stand, or else `object`."""
        is_special = self._gaps or self.file.options.missing or self.first_with(_NOT_PLAIN)
        is_plain = self.dtype.kind in "iuf" and self._mark == "." and not is_special
        return self.dtype if is_plain else object

    def first_with(self, pattern: str) -> Place | None:
        """Return the first number in whose form a pattern is found."""
        return self._forms.get(next(filter(re.compile(pattern).search, self._forms), "\0"))

    def watch(self, cells: Sequence[str], lines: Sequence[int]) -> None:
        if gaps := self.missing.intersection(cells):
            given = [cell not in gaps for cell in cells]
            self._gaps |= gaps
            self._first_gap = self._first_gap or lines[given.index(False)]
            cells, lines = list(compress(cells, given)), list(compress(lines, given))
        self._is_truth = self._is_truth and {*map(str.lower, cells)} <= syntax.TRUTH.keys()
        if cells and self.marks:
            self._watch_numbers(cells, lines)
        self._count += len(cells)

    def _watch_numbers(self, cells: Sequence[str], lines: Sequence[int]) -> None:
        forms = syntax.forms_of(cells)
        for form in (form for form in dict.fromkeys(forms) if form not in self._forms):
            index = forms.index(form)
            self._forms[form] = lines[index], cells[index]
            self.marks = [mark for mark in self.marks if syntax.NUMBER[mark](form)]
            if not self.marks:
                numbers = self._count + sum(map(syntax.is_number, cells))
                # Digits alone, such as 007, are an identifier and need no note.
                if 2 * numbers > self._count + len(cells) and form.strip("019"):
                    self._oddity = self._forms[form]
                return
        # Only integers of 16 digits or more can be too large, and 30 digits are too many.
        for mark in self.marks if max(map(len, self._forms)) >= 16 else ():
            if all(map(syntax.INTEGER[mark], self._forms)):
                values = [int(cell[:30]) for cell in _in_python(cells, mark)]
                self._low, self._high = min(self._low, *values), max(self._high, *values)
                break

    def settle(self, evidence: set[str]) -> None:
        """Choose the type, given the table's `decimal_marks`."""
        name, note, mark = shown(self.name), self.file.note, self._decimal_mark(evidence)
        if not self._count:
            if self.marks and self._gaps <= {*syntax.NOT_A_NUMBER, *self.file.options.missing}:
                self.dtype = np.dtype("f8")
        elif self._is_truth and not self._gaps:
            self.dtype = np.dtype(bool)
        elif mark is not None:
            self._mark, is_whole = mark, all(map(syntax.INTEGER[mark], self._forms))
            self.dtype = self._integer_type(name) if is_whole else np.dtype("f8")
            doubts = {f"[{syntax.THOUSANDS[mark]}]": "a number with thousands"}
            doubts[r"^\+\d{8,}$|^\d+E\d+$"] = "a number, though it looks like a code"
            if not is_whole:
                doubts[r"^\W?\d{16,}$"] = "a float, which may not keep all its digits"
            if mark == self.file.delimiter and not self.file.options.decimal:
                doubts[f"[{mark}]"] = "a number with decimals, not as a list"
            for pattern, reading in doubts.items() if self.dtype.kind != "O" else ():
                if place := self.first_with(pattern):
                    remark = f"is read as {reading}; --text {name} keeps it text"
                    note(place[0], f"{shown(place[1])} {remark}")
        elif self._oddity is not None:
            line, cell = self._oddity
            remedy = f"see --missing, --skip {line} and --text"
            note(line, f"{shown(cell)} makes the column {name} text; {remedy}")

    def _decimal_mark(self, evidence: set[str]) -> str | None:
        delimiter = self.file.delimiter
        if not self.marks or (self.marks == [delimiter] and len(evidence) == 2):
            return None  # text, or lists such as "1,2" beside numbers such as 1.5
        if len(self.marks) == 1 or not (place := self.first_with("[.,]")):
            return self.marks[0]
        (line, cell), customary = place, "," if delimiter == ";" else "."
        own, other = (".", ",") if "." in cell else (",", ".")
        if evidence == {own} or (own == customary and other not in evidence):
            return own
        if evidence == {other} and (other == customary or delimiter not in ",;"):
            return other
        remedy = f"pass --decimal {own} for decimals, or --decimal {other} for thousands"
        raise self.file.error(line, f"{shown(cell)} could have decimals or thousands: {remedy}")

    def _integer_type(self, name: str) -> np.dtype[Any]:
        fill = self.file.options.fill if self._gaps else 0
        low = min(self._low, fill or 0, -bool(self.first_with("[-−]")))
        high = max(self._high, fill or 0)
        if low < -(2**63) or high >= (2**63 if low else 2**64):
            return string_dtype()  # identifiers
        if fill is not None:
            return np.dtype("i8" if high < 2**63 else "u8")
        if not self.fits_float:
            cause = f"a value is missing in {name}, whose integers are too large to become floats"
            raise self.file.error(self._first_gap, f"{cause}: pass --fill NUMBER or --text {name}")
        remark = f"a missing value makes the integers in {name} floats, with NaN"
        self.file.note(self._first_gap, f"{remark}; --fill NUMBER keeps them integers")
        return np.dtype("f8")

    def convert(self, cells: Sequence[str] | NDArray[Any], lines: Sequence[int]) -> NDArray[Any]:
        kind, options = self.dtype.kind, self.file.options
        if isinstance(cells, np.ndarray):
            return cells
        if kind == "O":
            if options.missing or "'" in "".join(cells):
                cells = ["" if it in options.missing else syntax.unguarded(it) for it in cells]
            return np.array(cells, self.dtype)
        if kind == "b":
            return np.fromiter(map("true".__eq__, map(str.lower, cells)), bool)
        if self._gaps:
            gap = "nan" if kind == "f" else str(options.fill)
            cells = [gap if cell in self._gaps else cell for cell in cells]
        cells = _in_python(cells, self._mark)
        values = np.fromiter(map(float if kind == "f" else int, cells), self.dtype, len(cells))
        if self.first_with(_VAST):
            remark = f"numbers beyond float64 become inf or 0; --text {shown(self.name)} keeps them"
            for row in np.flatnonzero(np.isinf(values) | (values == 0)).tolist():
                if re.match("[^eE]*[1-9]", cells[row]):
                    self.file.note(lines[row], remark)
        if kind == "f":  # `--missing -999` is also -999.00 and -9.99e+02
            for number in syntax.plain_numbers(options.missing, self._mark):
                values[values == float(number)] = np.nan
        return values


def _in_python(numbers: Sequence[str], mark: str) -> Sequence[str]:
    """Spell numbers as `int` and `float` take them."""
    joined = "\0".join(numbers)
    plain = joined.translate(syntax.TO_PYTHON[mark])
    return numbers if plain == joined else plain.split("\0")


def decimal_marks(columns: Iterable[Column]) -> set[str]:
    """Return the marks of columns that leave no doubt of theirs, and so speak for the others."""
    return {it.marks[0] for it in columns if len(it.marks) == 1 and it.first_with("[.,]")}
