"""From lines to rows of cells, through the standard library's CSV reader."""

from __future__ import annotations

import csv
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress

from h5bind._tools.convert.csv.cells import MISSING, is_number
from h5bind._tools.convert.csv.lines import LONGEST_ROW, Lines, TextFile, split_lines
from h5bind._tools.convert.csv.options import WHITESPACE, TableOptions

Record = tuple[int, list[str]]  # the number of its first line, and its cells
OnComment = Callable[[int, str], object]

SPACES = " \t\xa0"  # around a cell, they are no part of it
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 2000, 1 << 20
DELIMITERS = ("\t", ";", "|", ",", WHITESPACE)  # where two fit equally well, the earlier wins
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[ \t]*[\r\n]', re.IGNORECASE)
_COMMENT_AFTER_NUMBER = re.compile(r"((?:^|[\t,;|]) *[-+.0-9][-+.0-9eE]*)\s+#\s.*")
_COMMENT_AFTER_WORD = re.compile(r"\s#(?:\s.*)?$")
_UNCLOSED = "a quote is opened and not properly closed: mend the line, or leave it out with --skip"


class DelimitedFile(TextFile):
    """A text file whose delimiter is known."""

    def __init__(self, path: str, options: TableOptions, note: Callable[[str], None]) -> None:
        super().__init__(path, options, note)
        numbers, text = next(self.pieces(), ([], ""))
        self._hint = hint = _EXCEL_HINT.match(text) if 1 in numbers else None
        self.report = lambda _: None  # a wrong delimiter would make wrong notes
        self.delimiter = options.delimiter or (hint[1] if hint else self._guess_delimiter(text))
        self.report, self._remarks = note, set()

    def sample(self, on_comment: OnComment | None = None) -> list[Record]:
        """Return the first records that have a value, up to any that is at fault."""
        found, pieces, below = [], self.pieces(), 0
        with suppress(ValueError):
            for piece in pieces:
                for line, cells in self.records(piece, pieces, on_comment):
                    if any(cells):
                        found.append((line, cells))
                        below += line > (self.options.header or 0)
                    if below == _SAMPLE_ROWS or (below > 3 and self.position > _SAMPLE_CHARACTERS):
                        return found
        return found

    def split(self, line: str) -> list[str]:
        """Return the cells of one line."""
        line = _spaced(line, False) if self.delimiter == WHITESPACE else line
        cells = next(csv.reader([line], delimiter=self.delimiter, skipinitialspace=True), [])
        return [cell.strip() for cell in cells]

    def _guess_delimiter(self, start: str) -> str:
        """Choose the one that gives the most even rows, and the most numbers."""
        best, best_score, is_even = ",", 0.0, False
        for delimiter in DELIMITERS:
            self.delimiter = delimiter
            rows = [cells for line, cells in self.sample() if line >= (self.options.header or 0)]
            if not rows or (width := usual_width(rows)) == 1:
                continue
            even = [cells for cells in rows if len(cells) == width]
            cells = list(itertools.islice(itertools.chain.from_iterable(reversed(even)), 2000))
            numeric = sum(len(cell) for cell in cells if is_number(cell))
            score = len(even) / len(rows) + numeric / max(sum(map(len, cells)), 1)
            if delimiter == WHITESPACE:  # or is it one column of text that has spaces in it?
                if self.path.lower().endswith((".csv", ".tsv")):
                    is_titled = not is_even and all(map(is_number, rows[-1]))
                    score *= bool(numeric) and (even == rows or is_titled)
                score *= even == rows or bool(numeric)
            if (score := score / 4 if delimiter == self.options.decimal else score) > best_score:
                best, best_score, is_even = delimiter, score, even == rows
        if best == self.options.decimal and '"' not in start:
            return ";"  # one column of numbers with decimal commas
        return best

    def records(
        self, start: Lines, rest: Iterator[Lines], on_comment: OnComment | None = None
    ) -> Iterator[Record]:
        """Yield a piece's records that are not blank. If it ends in quotes, take the next too."""
        first, size, delimiter = 0, 0, self.delimiter
        held: list[str] = []  # the lines of the record that the reader is in

        def feed() -> Iterator[str]:
            nonlocal first, size
            for numbers, text in itertools.chain([start], rest):
                for number, line in zip(numbers, split_lines(text), strict=True):
                    if not held:
                        first, size, line = number, 0, self._uncommented(number, line, on_comment)
                    elif (size := size + len(line)) > LONGEST_ROW:
                        raise self.error(first, _UNCLOSED)
                    held.append(_spaced(line, bool(held)) if delimiter == WHITESPACE else line)
                    yield held[-1]
                if not held:
                    return
            raise self.error(first, _UNCLOSED)

        csv.field_size_limit(max(csv.field_size_limit(), 2 * LONGEST_ROW))
        for cells in csv.reader(feed(), delimiter=delimiter, skipinitialspace=True):
            if '"' in (text := "".join(held)):
                self._check_quotes(first, held, len(cells))
            held.clear()
            bare = [cell.strip(SPACES) for cell in cells]
            if bare != cells and '"' in text:  # spaces within quotes are kept
                quoted = ['"' + cell.replace('"', '""') + '"' in text for cell in cells]
                bare = [cells[n] if it else bare[n] for n, it in enumerate(quoted)]
            if any(bare) or '"' in text:
                yield first, bare

    def _check_quotes(self, first: int, lines: list[str], width: int) -> None:
        """Make sure that quotes enclose whole cells, and are no stray marks within them."""
        delimiter = self.delimiter
        if len(lines) > 1 < width and all(it.count(delimiter) == width - 1 for it in lines):
            self.note(first, "quotes join lines that look like rows; --skip leaves out stray ones")
        bare = lines if delimiter == WHITESPACE else [re.sub('" +', '"', it) for it in lines]
        try:
            next(csv.reader(bare, delimiter=delimiter, skipinitialspace=True, strict=True))
        except csv.Error:
            if len(lines) > 1:
                raise self.error(first, _UNCLOSED) from None
            self.note(first, 'a cell goes on after its quotes, which are dropped; "" keeps one')

    def _uncommented(self, number: int, line: str, on_comment: OnComment | None) -> str:
        given, delimiter = self.options.comment, self.delimiter
        if number == 1 and self._hint:
            return ""
        if not (marker := "#" if given is None else given) or marker not in line:
            return line
        if not (text := line.lstrip(" ")).startswith(marker):
            if marker != "#" or '"' in line:
                return line
            if delimiter == WHITESPACE:
                return _COMMENT_AFTER_WORD.sub("", line)
            if (rest := _COMMENT_AFTER_NUMBER.sub(r"\1", line)) != line and given is None:
                self.note(number, "what follows # is left out as a comment; --comment '' keeps it")
            return rest
        first_cell = text.split(None if delimiter == WHITESPACE else delimiter, 1)[0].strip()
        # A spreadsheet's missing value, or the heading of a column of row numbers.
        is_cell = first_cell in MISSING or (
            first_cell == "#" and delimiter != WHITESPACE and text.strip(f"#{delimiter} \r\n") != ""
        )
        if number == self.options.header:
            return line if is_cell else text.lstrip(marker + " ")
        if is_cell and given is None:
            return line
        if on_comment is not None:
            on_comment(number, text)
        return ""


def _spaced(line: str, begins_in_quotes: bool) -> str:
    """Outside quotes, make spaces of tabs, and strip the ends."""
    parts = ('"' * begins_in_quotes + line).split('"')
    parts[::2] = [part.replace("\t", " ") for part in parts[::2]]
    line = '"'.join(parts).lstrip()[begins_in_quotes:]
    return line.rstrip() if len(parts) % 2 else line


def usual_width(rows: list[list[str]]) -> int:
    """Return the number of cells in most rows. The later count more, being below any title."""
    late, overall = Counter(map(len, rows[len(rows) // 2 :])), Counter(map(len, rows))
    return max(late, key=lambda width: (late[width], overall[width], width))
