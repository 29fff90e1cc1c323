"""What the user says of a table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

NO_HEADER = 0
WHITESPACE = " "


@dataclass(frozen=True)
class TableOptions:
    """The command's options of the same names. What is None is found out from the file."""

    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    comment: str | None = None
    header: int | None = None  # a line number, or NO_HEADER
    skip: Sequence[range] = ()
    missing: Sequence[str] = ()
    text: Sequence[str] = ()
    time: Sequence[str] = ()
    time_format: str | None = None
    fill: int | None = None
    pad: bool = False
