"""What a cell means."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

import numpy as np

NOT_A_NUMBER = frozenset({"", "nan", "NaN", "NAN", "-nan", "NA", "N/A", "n/a", "#N/A", "<NA>"})
MISSING = NOT_A_NUMBER | {"na", "null", "NULL", "None", "\\N", "-", "--", "–", "—", "?", "."}
TRUTH = {"true": True, "false": False}

# Each of these has an entry for either decimal mark. A leading zero makes an identifier, not a
# number. Fortran's D needs its sign, or part numbers such as 12D3 would be taken for it.
THOUSANDS = {".": ", '’\xa0\u2009\u202f", ",": ". '’\xa0\u2009\u202f"}
INTEGER, NUMBER, TO_PYTHON = {}, {}, {}
for _mark, _between in THOUSANDS.items():
    _whole = f"(?:0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:[{_between}][0-9]{{3}})+)"
    _digits = f"(?:{_whole}(?:[{_mark}][0-9]*)?|[{_mark}][0-9]+)(?:(?:[eE][-+]?|[dD][-+])[0-9]+)?"
    INTEGER[_mark] = re.compile(f"[-+−]?{_whole}").fullmatch
    NUMBER[_mark] = re.compile(f"[-+−]?(?:{_digits}|(?i:inf|infinity|nan))").fullmatch
    TO_PYTHON[_mark] = str.maketrans(f"{_mark}−dD", ".-ee", _between)

_PLAIN_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?")
# Spreadsheets take what begins so for a formula, unless an apostrophe comes first. Text that has
# apostrophes there already gets one more, so that reading can undo the guard.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[-+=@＝＋－＠])")


def is_number(cell: str) -> bool:
    """Whether a cell is a number with either decimal mark."""
    return bool(NUMBER["."](cell) or NUMBER[","](cell))


def form_of(text: str) -> str:
    """Make each digit a 1, apart from a leading 0 or 9: a column of numbers has few such forms."""
    codes = np.frombuffer(b" " + text.encode(), np.uint8)
    before, after = codes[:-1], codes[1:]
    is_within = (before - ord("0") <= 9) | (before == ord("."))
    is_changed = (after - ord("1") <= 7) | (is_within & (after - ord("0") <= 9))
    return str((after + is_changed.view("u1") * (ord("1") - after)).data, "utf-8")


def forms_of(cells: Sequence[str]) -> list[str]:
    return form_of("\0".join(cells)).split("\0")[: len(cells)]


def plain_numbers(texts: Iterable[str], mark: str) -> list[Decimal]:
    """Return the values of those texts that are finite numbers without thousands.

    Options are often typed with a point, so one marks decimals unless it could mark thousands.
    """
    plain = (it for it in texts if not INTEGER[mark](it) or {*it}.isdisjoint(THOUSANDS[mark]))
    spelled = (text.replace("−", "-").replace(mark, ".") for text in plain)
    return [Decimal(text) for text in spelled if _PLAIN_NUMBER.fullmatch(text)]


def guarded(text: str) -> str:
    """Return text that no spreadsheet will evaluate."""
    return "'" + text if _FORMULA.match(text) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def shown(text: str) -> str:
    """Quote a cell or a line for a message."""
    return repr(text if len(text) <= 50 else text[:47] + "...")
