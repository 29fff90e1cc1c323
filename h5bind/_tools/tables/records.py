"""From a text file to rows of cells, through the standard library's CSV reader."""

from __future__ import annotations

import csv
import itertools
import re
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress

from h5bind._tools.tables.cells import MISSING, is_number
from h5bind._tools.tables.encoding import HAS_NUL, find_encoding
from h5bind._tools.tables.options import WHITESPACE, Note, TableError, TableOptions

Line = tuple[int, str]
Record = tuple[int, list[str]]  # the number of its first line, and its cells
OnComment = Callable[[int, str], None]

LONGEST_ROW = 16 << 20
_SAMPLE_LINES = 2000
_SAMPLE_CHARACTERS = 1 << 20
_DELIMITERS = ("\t", ";", "|", ",", WHITESPACE)  # where two fit equally well, the earlier wins
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_COMMENT_AFTER_NUMBER = re.compile(r"(?<![^\s,;|])([-+.0-9][-+.0-9eE]*)\s+#\s.*")
_COMMENT_AFTER_WORD = re.compile(r"\s#(?:\s.*)?$")


class TextFile:
    """A file whose encoding and delimiter are known."""

    def __init__(self, path: str, options: TableOptions, note: Note) -> None:
        self.path, self.options = path, options
        self.encoding = find_encoding(path, options.encoding, note)
        self.position = 0  # how many characters have been read
        self._hinted: str | None = None
        self._start = self._first_lines()
        self.delimiter = options.delimiter or self._hinted or self._guess_delimiter()

    def sample(self, on_comment: OnComment | None = None) -> list[Record]:
        """Return the first records, and leave complaints to `records`."""
        return self._sample(self.delimiter, on_comment)

    def records(self, on_comment: OnComment | None = None) -> Iterator[Record]:
        """Yield the records that are not blank."""
        return self._parse(self._lines(), self.delimiter, on_comment)

    def split(self, line: str) -> list[str]:
        """Return the cells of one line."""
        line = _spaced(line) if self.delimiter == WHITESPACE else line
        cells = next(csv.reader([line], delimiter=self.delimiter, skipinitialspace=True), [])
        return [cell.strip() for cell in cells]

    def _lines(self) -> Generator[Line, None, None]:
        skip, self.position = self.options.skip, 0
        with open(self.path, encoding=self.encoding) as file:
            for number, line in enumerate(iter(lambda: file.readline(LONGEST_ROW), ""), 1):
                if len(line) == LONGEST_ROW:
                    complaint = f"a line may have at most {LONGEST_ROW:,} characters"
                    raise TableError(self.path, number, complaint)
                if "\0" in line:
                    raise TableError(self.path, number, HAS_NUL)
                self.position += len(line)
                if number == 1:
                    line = line.lstrip("\ufeff")
                    if hint := _EXCEL_HINT.fullmatch(line):
                        self._hinted = hint[1]
                        continue
                if not (skip and any(number in lines for lines in skip)):
                    yield number, line.removesuffix("\x1a")  # DOS marks the end so

    def _first_lines(self) -> list[Line]:
        found: list[Line] = []
        size = count = 0
        with closing(self._lines()) as lines:
            for number, line in lines:
                found.append((number, line))
                # However long, comments and what lies above a given header are no sample.
                if number > (self.options.header or 0) and line.strip()[:1] not in ("", "#"):
                    size, count = size + len(line), count + 1
                    if count == _SAMPLE_LINES or (size > _SAMPLE_CHARACTERS and count > 3):
                        break
                elif len(found) > 100 * _SAMPLE_LINES:
                    break
        return found

    def _sample(self, delimiter: str, on_comment: OnComment | None = None) -> list[Record]:
        found: list[Record] = []
        with suppress(TableError):
            found.extend(self._parse(self._start, delimiter, on_comment))
        return found

    def _guess_delimiter(self) -> str:
        """Choose the one that gives the most even rows, and the most numbers."""
        best, best_score = ",", 0.0
        for delimiter in _DELIMITERS:
            rows = [
                cells
                for line, cells in self._sample(delimiter)
                if line >= (self.options.header or 0)
            ]
            if not rows or (width := usual_width(rows)) == 1:
                continue
            even = [cells for cells in rows if len(cells) == width]
            cells = list(itertools.islice(itertools.chain.from_iterable(reversed(even)), 2000))
            numeric = sum(len(cell) for cell in cells if is_number(cell))
            score = len(even) / len(rows) + numeric / max(sum(map(len, cells)), 1)
            if delimiter == WHITESPACE and not self._may_be_spaced(len(even) == len(rows), numeric):
                continue
            if delimiter == self.options.decimal:
                score /= 4
            if score > best_score:
                best, best_score = delimiter, score
        if best == self.options.decimal and not any('"' in line for _, line in self._start):
            return ";"  # one column of numbers with decimal commas
        return best

    def _may_be_spaced(self, all_even: bool, numeric: int) -> bool:
        """Tell columns between spaces from one column of text that has spaces in it."""
        if self.path.lower().endswith((".csv", ".tsv")):
            rows = [cells for _, cells in self._sample(WHITESPACE)]
            return numeric > 0 and (all_even or all(map(is_number, rows[-1])))
        return all_even or numeric > 0

    def _parse(
        self, lines: Iterable[Line], delimiter: str, on_comment: OnComment | None
    ) -> Iterator[Record]:
        first, size = 0, 0
        held: list[str] = []  # the lines of the record that the reader is in

        def feed() -> Iterator[str]:
            nonlocal first, size
            for number, line in lines:
                if held:
                    size += len(line)
                    if size > LONGEST_ROW:
                        break
                else:
                    first, size = number, 0
                    if "#" in line or self.options.comment:
                        line = self._without_comment(number, line, delimiter, on_comment)
                held.append(_spaced(line, bool(held)) if delimiter == WHITESPACE else line)
                yield held[-1]
            if held:
                raise TableError(self.path, first, _UNCLOSED)

        csv.field_size_limit(max(csv.field_size_limit(), 2 * LONGEST_ROW))
        for cells in csv.reader(feed(), delimiter=delimiter, skipinitialspace=True):
            text = held[0] if len(held) == 1 else self._checked(first, held, delimiter)
            held.clear()
            if '"' in text:
                cells = [_trimmed(cell, text) for cell in cells]
            elif " " in text or "\t" in text or "\xa0" in text:
                cells = list(map(str.strip, cells))
            if any(cells) or text.strip() == '""':
                yield first, cells

    def _checked(self, number: int, lines: list[str], delimiter: str) -> str:
        """Make sure that it is not a stray quote that joins these lines."""
        try:
            next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
        except csv.Error:
            raise TableError(self.path, number, _UNCLOSED) from None
        return "".join(lines)

    def _without_comment(
        self, number: int, line: str, delimiter: str, on_comment: OnComment | None
    ) -> str:
        given = self.options.comment
        marker, text = "#" if given is None else given, line.lstrip(" ")
        if not marker:
            return line
        if not text.startswith(marker):
            if marker != "#" or '"' in line:
                return line
            if delimiter == WHITESPACE:
                return _COMMENT_AFTER_WORD.sub("", line)
            return _COMMENT_AFTER_NUMBER.sub(r"\1", line)
        first_cell = text.split(None if delimiter == WHITESPACE else delimiter, 1)[0].strip()
        # The heading of a column of row numbers, or a spreadsheet's missing value.
        is_cell = first_cell in MISSING or (
            first_cell == "#" and delimiter != WHITESPACE and text.strip(f"#{delimiter} \n") != ""
        )
        if number == self.options.header:
            return line if is_cell else text.lstrip(marker + " ")
        if is_cell and given is None:
            return line
        if on_comment is not None:
            on_comment(number, text)
        return "\n"


_UNCLOSED = "a quote is opened and not properly closed: mend the line, or leave it out with --skip"


def _spaced(line: str, begins_in_quotes: bool = False) -> str:
    """Outside quotes, make spaces of tabs, and strip the ends."""
    if '"' not in line and not begins_in_quotes:
        return line.replace("\t", " ").strip() + "\n"
    parts = line.split('"')
    outside = range(begins_in_quotes, len(parts), 2)
    for index in outside:
        parts[index] = parts[index].replace("\t", " ")
    if 0 in outside:
        parts[0] = parts[0].lstrip()
    if len(parts) - 1 in outside:
        parts[-1] = parts[-1].rstrip() + "\n"
    return '"'.join(parts)


def _trimmed(cell: str, record: str) -> str:
    """Strip a cell of spaces that are not within its quotes."""
    bare = cell.strip()
    if bare == cell or '"' + cell.replace('"', '""') + '"' in record:
        return cell
    return bare


def usual_width(rows: list[list[str]]) -> int:
    """Return the number of cells in most rows. The later count more, being below any title."""
    late, overall = Counter(map(len, rows[len(rows) // 2 :])), Counter(map(len, rows))
    return max(late, key=lambda width: (late[width], overall[width], width))
