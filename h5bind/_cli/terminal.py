"""The command's output goes through here, so that a file's text cannot act on a terminal."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import time
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from h5bind._core.fetching import urls
from h5bind._tools.extras import needs_extra
from h5bind._tools.progress import Progress, no_progress
from h5bind._tools.text import printable

_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "cyan": 36}
_IN_ASCII = str.maketrans({"│": "|", "├": "|", "└": "`", "─": "-", "…": "...", "∞": "inf"})
_SECONDS_BEFORE_BAR = 0.5
_bars: list[Any] = []  # the progress bars on the screen
_urls: dict[str, str] = {}  # each URL on the command line, and its form without secrets

Piece = str | tuple[str, str]
"""Text, or text and the name of its style."""


def hide_secrets_in(words: Iterable[str]) -> None:
    """Have the URLs among the command's arguments printed without passwords and signatures."""
    _urls.clear()
    _urls.update({word: urls.shown(word) for word in words if urls.as_url(word)})


def safe(text: str) -> str:
    """Return text as it may be printed."""
    for url, shown in _urls.items():
        text = text.replace(url, shown)
    return printable(text)


def say(*pieces: Piece, stream: TextIO | None = None) -> None:
    """Print one line. Control characters are escaped, and styles apply only on a terminal."""
    stream = stream or sys.stdout
    if _bars and stream.isatty():
        _bars[-1].clear()  # its next update draws it again
    colour = _has_colour(stream)
    line = ""
    for piece in pieces:
        text, style = (piece, "") if isinstance(piece, str) else piece
        text = safe(text)
        line += f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if colour and style and text else text
    try:
        stream.write(line + "\n")
    except UnicodeEncodeError:
        encoded = line.translate(_IN_ASCII).encode(stream.encoding, "backslashreplace")
        stream.write(encoded.decode(stream.encoding) + "\n")


def place(path: str, attribute: str | None) -> list[Piece]:
    """Return the start of a line about an object, or about one of its attributes."""
    return [(path, "bold"), ("" if attribute is None else f" @{attribute}", "yellow"), ": "]


def note(message: str) -> None:
    """Print a remark about a report on standard error, after the report."""
    sys.stdout.flush()
    say("h5bind: ", ("note: ", "cyan"), message, stream=sys.stderr)


def warn(message: str) -> None:
    say("h5bind: ", ("warning: ", "yellow"), message, stream=sys.stderr)


def error(message: str) -> None:
    say("h5bind: ", ("error: ", "red"), " ".join(message.splitlines()), stream=sys.stderr)


def say_json(report: object) -> None:
    """Print a report as JSON, in ASCII, in which control characters are escaped."""
    sys.stdout.write(_as_json(report, indent=2) + "\n")


def say_json_list(items: Iterable[object]) -> None:
    """Print a JSON array, an item a line, without holding it in memory."""
    separator = "\n"
    sys.stdout.write("[")
    for item in items:
        sys.stdout.write(separator + _as_json(item))
        separator = ",\n"
    sys.stdout.write("\n]\n")


def _as_json(value: object, indent: int | None = None) -> str:
    text = json.dumps(value, indent=indent, allow_nan=False)
    for url, shown in _urls.items():
        text = text.replace(json.dumps(url)[1:-1], json.dumps(shown)[1:-1])
    return text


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
                _bars.append(bar)
            except ModuleNotFoundError as missing:  # no reason to give up the work
                warn(str(missing))
                due = float("inf")

    try:
        yield show
    finally:
        if bar is not None:
            _bars.pop().close()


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
        miniters=0,
        dynamic_ncols=True,
    )
