"""What the user says of a table, and how a table is refused."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

Note = Callable[[str], None]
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
    fill: int | None = None
    pad: bool = False


class TableError(ValueError):
    def __init__(self, filename: str, line: int, complaint: str) -> None:
        super().__init__(f"{filename}, line {line}: {complaint}")


def shown(text: str) -> str:
    """Quote a cell or a line for a message."""
    return repr(text if len(text) <= 50 else text[:47] + "...")
