"""How long jobs tell their caller how far they are."""

from __future__ import annotations

from collections.abc import Callable

Progress = Callable[[int, int | None], None]
"""Called with the amount done so far, and the whole amount if that is known."""


def no_progress(done: int, total: int | None) -> None:
    """The `Progress` of a caller who does not watch."""
