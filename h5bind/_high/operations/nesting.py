"""How deep a copy or a deletion may go: libhdf5 does both by recursion, which needs stack."""

from __future__ import annotations

import collections
import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

from h5bind._high.operations import paths
from h5bind._low import _hierarchy, h5g, h5l, h5o

# A level of a copy takes libhdf5 less than 2 KiB of stack, and a thread on Linux has 2 MiB or more.
MAX_DEPTH = 1000


class TooDeep(Exception):
    """A copy would have more levels than it may."""


def check_deletion(group: h5g.GroupID, path: bytes) -> None:
    """Raise if removing a link would delete groups that lie too deep."""
    if _hierarchy.may_delete_too_deep(group, path, MAX_DEPTH):
        _follow_deletion(group, path)


def _follow_deletion(group: h5g.GroupID, path: bytes) -> None:
    removed: collections.Counter[int] = collections.Counter()

    def below(oid: h5g.GroupID) -> Iterator[Callable[[], Any]]:
        for name, kind, _ in oid._links():
            if kind == h5l.TYPE_HARD:
                yield functools.partial(_open_if_group, oid, name)

    def loses_last_link(oid: h5g.GroupID) -> bool:
        info = h5o.get_info(oid)
        removed[info.addr] += 1
        return removed[info.addr] == info.rc

    if paths.link_type(group, path) == h5l.TYPE_HARD and _is_too_deep(
        functools.partial(_open_if_group, group, path), below, loses_last_link
    ):
        raise refusal("delete", group, path, "delete the deepest groups first")


def _is_too_deep(
    open_top: Callable[[], Any],
    below: Callable[[Any], Iterator[Callable[[], Any]]],
    is_entered: Callable[[Any], bool],
) -> bool:
    stack: list[Iterator[Callable[[], Any]]] = [iter([open_top])]
    while 0 < len(stack) <= MAX_DEPTH + 1:
        # What dangles or is damaged is for libhdf5 to pass over or to report.
        with contextlib.suppress(*paths.LOOKUP_ERRORS):
            open_next = next(stack[-1], None)
            if open_next is None:
                stack.pop()
            elif (oid := open_next()) is not None and is_entered(oid):
                stack.append(below(oid))
    return bool(stack)


def _open_if_group(group: h5g.GroupID, name: bytes) -> h5g.GroupID | None:
    return h5g.open(group, name) if group._object_type(name) == h5o.TYPE_GROUP else None


def refusal(action: str, where: Any, path: bytes, remedy: str) -> Exception:
    """Build the error for an `action` on what lies more than MAX_DEPTH deep."""
    cause = f"it is nested more than {MAX_DEPTH} deep, which would crash libhdf5: {remedy}"
    return paths.failure(RecursionError, action, where, None if path == b"." else path, cause)
