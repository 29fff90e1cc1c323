"""What a single cell means."""

from __future__ import annotations

import re
from collections.abc import Iterable
from decimal import Decimal

NOT_A_NUMBER = frozenset({"", "nan", "NaN", "NAN", "-nan", "NA", "N/A", "n/a", "#N/A", "<NA>"})
MISSING = NOT_A_NUMBER | {"na", "null", "NULL", "None", "\\N", "-", "--", "–", "—", "?", "."}
TRUTH = {"true": True, "false": False}

_SIGN = "[-+−]?"
_GROUPING = " '’\xa0\u2009\u202f"
_OTHER_MARK = {".": ",", ",": "."}

# A leading zero makes an identifier, not a number.
PLAIN_INTEGER = "[-+]?(?:0|[1-9][0-9]*)"


def _whole(mark: str) -> str:
    return f"(?:0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:{grouping_pattern(mark)}[0-9]{{3}})+)"


def grouping_pattern(mark: str) -> str:
    """Return the pattern of what may stand between thousands."""
    return f"[{_OTHER_MARK[mark]}{_GROUPING}]"


def integer_pattern(mark: str) -> str:
    return _SIGN + _whole(mark)


def number_pattern(mark: str) -> str:
    digits = f"(?:{_whole(mark)}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
    # Fortran's D needs its sign, or part numbers such as 12D3 would be taken for it.
    return f"{_SIGN}(?:{digits}(?:(?:[eE][-+]?|[dD][-+])[0-9]+)?|(?i:inf|infinity|nan))"


def to_python_syntax(mark: str) -> dict[int, str | None]:
    """Return the table for `str.translate` after which `int` or `float` takes a number."""
    table: dict[str, str | None] = dict.fromkeys(_OTHER_MARK[mark] + _GROUPING)
    return str.maketrans(table | {mark: ".", "−": "-", "d": "e", "D": "e"})


_NUMBER = re.compile(f"{number_pattern('.')}|{number_pattern(',')}")
_PLAIN_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?")


def is_number(cell: str) -> bool:
    """Whether a cell is a number with either decimal mark."""
    return _NUMBER.fullmatch(cell) is not None


def plain_numbers(texts: Iterable[str], mark: str) -> list[Decimal]:
    """Return the values of those texts that are finite numbers without thousands.

    Options are often typed with a point, so one marks decimals unless it could mark thousands.
    """
    grouped = re.compile(f"(?=.*{grouping_pattern(mark)}){integer_pattern(mark)}")
    spelled = (
        text.replace("−", "-").replace(mark, ".") for text in texts if not grouped.fullmatch(text)
    )
    return [Decimal(text) for text in spelled if _PLAIN_NUMBER.fullmatch(text)]


# Spreadsheets take what begins so for a formula, unless an apostrophe comes first. Text that has
# apostrophes there already gets one more, so that reading can undo the guard.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[-+=@＝＋－＠])")


def guarded(text: str) -> str:
    """Return text that no spreadsheet will evaluate."""
    return "'" + text if _FORMULA.match(text) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell
