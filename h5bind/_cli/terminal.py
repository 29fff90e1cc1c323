"""All that the command prints goes through here, so that text from a file stays text."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import time
from collections.abc import Iterator
from typing import Any, TextIO

from h5bind._tools.extras import needs_extra
from h5bind._tools.progress import Progress, no_progress
from h5bind._tools.text import printable

_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "cyan": 36}
_SECONDS_BEFORE_BAR = 0.5

Piece = str | tuple[str, str]
"""Text, or text and the name of its style."""


def say(*pieces: Piece, stream: TextIO | None = None) -> None:
    """Print one line. Control characters are escaped, and styles apply only on a terminal."""
    stream = stream or sys.stdout
    colour = _has_colour(stream)
    line = ""
    for piece in pieces:
        text, style = (piece, "") if isinstance(piece, str) else piece
        text = printable(text)
        line += f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if colour and style and text else text
    try:
        stream.write(line + "\n")
    except UnicodeEncodeError:
        stream.write(line.encode(stream.encoding, "backslashreplace").decode(stream.encoding))
        stream.write("\n")


def warn(message: str) -> None:
    say("h5bind: ", ("warning: ", "yellow"), message, stream=sys.stderr)


def error(message: str) -> None:
    say("h5bind: ", ("error: ", "red"), " ".join(message.splitlines()), stream=sys.stderr)


def say_json(report: object) -> None:
    """Print a report as JSON, in ASCII, in which control characters are escaped."""
    json.dump(report, sys.stdout, indent=2, allow_nan=False)
    sys.stdout.write("\n")


def _has_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


@contextlib.contextmanager
def progress_bar(label: str, unit: str = "B") -> Iterator[Progress]:
    """Give a `Progress` that draws a bar for long work, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    due = time.monotonic() + _SECONDS_BEFORE_BAR
    bar: Any = None

    def show(done: int, total: int | None) -> None:
        nonlocal bar, due
        if bar is not None:
            bar.total = total
            bar.update(done - bar.n)
        elif time.monotonic() >= due:
            try:
                bar = _new_bar(label, unit, done, total)
            except ModuleNotFoundError as missing:  # no reason to give up the work
                warn(str(missing))
                due = float("inf")

    try:
        yield show
    finally:
        if bar is not None:
            bar.close()


def _new_bar(label: str, unit: str, done: int, total: int | None) -> Any:
    with needs_extra("progress", "A progress bar"):
        from tqdm import tqdm
    return tqdm(
        desc=printable(label),
        initial=done,
        total=total,
        unit=unit,
        unit_scale=unit == "B",
        leave=False,
        dynamic_ncols=True,
    )
