"""Options that several commands have."""

from __future__ import annotations

import argparse
import contextlib
import math
import re


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the report as JSON")


def add_force(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-f", "--force", action="store_true", help="replace an existing output")


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def amount(text: str) -> float:
    """A finite number that is not negative."""
    with contextlib.suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of at least 0")


def compression(text: str) -> tuple[str, int | None]:
    """A filter's name and its level, from NAME[:LEVEL]."""
    match = re.fullmatch(r"(\w+)(?:[:=](-?\d+))?", text.lower())
    if match is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not like gzip or gzip:6")
    if match[2] and match[1] not in ("gzip", "zstd"):
        raise argparse.ArgumentTypeError("only gzip and zstd take a level")
    return match[1], int(match[2]) if match[2] else None
