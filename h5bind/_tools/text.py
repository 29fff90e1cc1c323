"""Text from files, made fit to show."""

from __future__ import annotations

import re

# Control characters, line separators, overrides of the writing direction, and undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def decoded(text: str | bytes) -> str:
    """Return a name or string as `str`, keeping bytes that are not UTF-8 as surrogates."""
    return text.decode("utf-8", "surrogateescape") if isinstance(text, bytes) else text


def printable(text: str | bytes) -> str:
    """Return one line on which a terminal acts in no way: control characters become `\\x1b`."""
    return _UNPRINTABLE.sub(_escape, decoded(text))


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    return f"\\x{code - 0xDC00:02x}" if 0xDC80 <= code <= 0xDCFF else ascii(match[0])[1:-1]


def byte_size(count: float) -> str:
    """Return "512 B", "1.5 kB", "20.0 GB" and so on."""
    if count < 1000:
        return f"{count:.0f} B"
    for prefix in "kMGTPE":
        count /= 1000
        if count < 999.95:
            return f"{count:.1f} {prefix}B"
    return f"{count:.3g} EB"


def counted(count: int, noun: str) -> str:
    """Return "1 group" or "1,200 groups"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def describe_error(error: BaseException) -> str:
    """Return an exception's message without Python's decorations."""
    if isinstance(error, OSError) and error.strerror:
        if error.filename is None or str(error.filename) in error.strerror:
            return error.strerror
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, KeyError) and len(error.args) == 1:
        return str(error.args[0])
    if isinstance(error, MemoryError):
        return f"out of memory ({error})" if str(error) else "out of memory"
    return str(error) or type(error).__name__
