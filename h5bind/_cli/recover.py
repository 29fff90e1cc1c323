"""Make a file whose writer died open again.

An interrupted transaction is rolled back, and the flag that says "open for write" is cleared.
Damage done by a writer that had no transaction is not repaired.
"""

from __future__ import annotations

import argparse

import h5bind
from h5bind._cli import terminal
from h5bind._cli.status import OK


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument(
        "-f",
        "--force",
        action="store_true",
        help="give your word that the writer is dead, where no lock can show it (SWMR)",
    )


def run(args: argparse.Namespace) -> int:
    changed = h5bind.recover(args.file, force=args.force)
    terminal.say(f"{args.file}: {'recovered' if changed else 'nothing to recover'}")
    return OK
