"""Finding out how a text file is encoded."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator

from h5bind._tools.tables.options import Note, TableError, shown

HAS_NUL = "this is not text (it has a NUL), or needs another --encoding"
_PIECE = 1 << 20
# UTF-32 comes first, since its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Letters and signs on which the Western and Central European code pages agree. Where they stand
# singly among ASCII, the text is in one of those and not in Cyrillic, Greek or an Asian script.
_AGREED = "€–—‘’“”\xa0§©«®°±µ·»ÁÂÄÇÉËÍÎÓÔÖ×ÚÜßáâäçéëíîóôö÷úü".encode("cp1252")
_DOUBTFUL = re.compile(b"[^\\x00-\\x7f%s]|[\\x80-\\xff]{3}" % _AGREED)


def find_encoding(path: str, given: str | None, note: Note) -> str:
    """Return an encoding in which the whole file can be read."""
    encoding = given or _by_first_bytes(path)
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(f"--encoding {encoding!r} is not a known encoding") from None
    if (line := _first_undecodable_line(path, encoding)) is None:
        return encoding
    if given or encoding != "utf-8":
        raise TableError(path, line, f"this is not {encoding}: pass another --encoding")

    with open(path, encoding="latin-1") as file:
        for number, text in enumerate(iter(lambda: file.readline(_PIECE), ""), 1):
            if match := _DOUBTFUL.search(raw := text.encode("latin-1")):
                near = raw[max(match.start() - 15, 0) : match.end() + 15].strip()
                raise TableError(
                    path,
                    number,
                    "the text is not UTF-8: pass --encoding cp1252 if "
                    f"{shown(near.decode('cp1252', 'replace'))} is right, or else another, such "
                    "as cp1250, cp1251, mac-roman, shift-jis or gbk",
                )
    note(f"{path}, line {line}: not UTF-8, so read as cp1252; --encoding chooses another")
    return "cp1252"


def _by_first_bytes(path: str) -> str:
    with open(path, "rb") as file:
        start = file.read(4096)
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    if start.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise ValueError(f"{path} is a workbook or an archive, not text: export it as CSV")
    if start.startswith(b"\x1f\x8b"):
        raise ValueError(f"{path} is compressed with gzip: unpack it first")
    # Digits and delimiters in UTF-16 have a zero in every other byte.
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > max(len(start) // 16, 8 * min(even, odd)):
        return "utf-16-be" if even > odd else "utf-16-le"
    if even + odd:
        raise TableError(path, 1 + start.count(b"\n", 0, start.index(0)), HAS_NUL)
    return "utf-8"


def _pieces(path: str) -> Iterator[bytes]:
    with open(path, "rb") as file:
        yield from iter(lambda: file.read(_PIECE), b"")
    yield b""


def _first_undecodable_line(path: str, encoding: str) -> int | None:
    decoder = codecs.getincrementaldecoder(encoding)()
    lines = 1
    for piece in _pieces(path):
        state = decoder.getstate()
        try:
            lines += _count_lines(decoder.decode(piece, final=not piece))
        except UnicodeError as error:
            decoder.setstate(state)
            good = len(piece) - len(getattr(error, "object", piece)) + getattr(error, "start", 0)
            return lines + (_count_lines(decoder.decode(piece[:good])) if good > 0 else 0)
    return None


def _count_lines(text: str) -> int:
    return text.count("\n") or text.count("\r")
