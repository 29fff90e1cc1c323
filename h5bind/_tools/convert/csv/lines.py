"""From a file to lines of text."""

from __future__ import annotations

import codecs
import io
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import dropwhile, islice

import numpy as np

from h5bind._tools.convert.csv.options import TableOptions

Lines = tuple[Sequence[int], str]  # their numbers, and their text

_FIRST_PIECE = 1 << 16  # characters
LONGEST_ROW = 16 << 20
_WIDE = ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", *_WIDE, "cp1252"]
_REMEDY = "see --encoding, such as cp1251 or shift-jis"
# Bytes that do not decode become a NUL, which is refused anyway. Its place gives the line, which a
# UnicodeDecodeError lacks.
codecs.register_error("h5bind.nul", lambda error: ("\0", error.end))


class TextFile:
    """A file whose encoding is known. Its notes and errors name the file and a line."""

    def __init__(self, path: str, options: TableOptions, note: Callable[[str], None]) -> None:
        self.path, self.options, self.report = path, options, note
        self.position = 0  # how many characters have been read
        self._remarks: set[str] = set()  # each is made once
        self.encoding = options.encoding or self._guess_encoding()
        try:
            with open(path, encoding=self.encoding, errors="h5bind.nul") as file:
                file.read(1)
        except LookupError:
            raise ValueError(f"--encoding {self.encoding!r} is not a known encoding") from None
        except UnicodeError as error:  # as for UTF-16 or 32 without a mark
            raise self.error(1, f"{error}: {_REMEDY}") from None

    def note(self, line: int, remark: str) -> None:
        if remark not in self._remarks:
            self._remarks.add(remark)
            self.report(f"{self.path}, line {line}: {remark}")

    def error(self, line: int, complaint: str) -> ValueError:
        return ValueError(f"{self.path}, line {line}: {complaint}")

    def _guess_encoding(self) -> str:
        import chardet

        with open(self.path, "rb") as file:  # its start, and where it first goes beyond ASCII
            blocks = iter(lambda: file.read(_FIRST_PIECE), b"")
            sample = b"".join([next(blocks, b""), *islice(dropwhile(bytes.isascii, blocks), 2)])
        encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
        if codecs.lookup(encoding).name == "cp1252":
            self.report(f"{self.path} is read as cp1252; --encoding chooses another")
        return encoding

    def pieces(self, size: int = _FIRST_PIECE) -> Iterator[Lines]:
        """Yield whole lines that are not to be skipped, in pieces that grow to about this size."""
        first, self.position = 1, 0
        with open(self.path, encoding=self.encoding, errors="h5bind.nul", newline="") as file:
            while text := file.read(min(size, _FIRST_PIECE + self.position)):
                text += (end := file.readline(LONGEST_ROW))
                self.position += len(text)
                # Drop a byte-order mark, and the Ctrl-Z with which DOS ends a file.
                text = text.lstrip("\ufeff" * (first == 1)).removesuffix("\x1a")
                numbers: Sequence[int] = range(first, first := first + _count_lines(text))
                if "\0" in text:
                    line = numbers[_count_lines(text[: text.index("\0") + 1]) - 1]
                    raise self.error(line, f"this is not text in {self.encoding}: {_REMEDY}")
                if len(end) == LONGEST_ROW:
                    raise self.error(first - 1, f"a line may have at most {len(end):,} characters")
                for span in self.options.skip:
                    start, stop = (bisect_left(numbers, it) for it in (span.start, span.stop))
                    if start < stop:
                        numbers, lines = [*numbers[:start], *numbers[stop:]], split_lines(text)
                        text = "".join(lines[:start] + lines[stop:])
                yield numbers, text


def split_lines(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


def _count_lines(text: str) -> int:
    lone_returns = text.count("\r") - text.count("\r\n") if "\r" in text else 0
    codes = np.frombuffer(text.encode(errors="replace"), np.uint8)  # str.count is much slower
    return int(np.count_nonzero(codes == ord("\n"))) + lone_returns + (text[-1:] not in "\r\n")
