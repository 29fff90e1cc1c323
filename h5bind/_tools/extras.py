"""Optional dependencies, which are imported when they are used."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator


def install_command(extra: str) -> str:
    return f"pip install 'h5bind[{extra}]'"


@contextlib.contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Put this around the import of an optional package, to say how to get it if it is missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or extra).partition(".")[0]
        message = f"{purpose} needs the package {package}: {install_command(extra)}"
        raise ModuleNotFoundError(message, name=error.name) from error
