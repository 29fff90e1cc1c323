"""Walking everything below a group, depth first and sorted by name.

Only hard links are followed, and no group is entered twice. The caller may change the file between
steps: a group is listed as it is entered, and links that have gone since are passed over.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from h5bind._core.runtime.names import decode_name
from h5bind._high.operations import paths
from h5bind._low import _addresses, h5g, h5l, h5o

# (group, link name, whether it is the first hard link to its object)
#   -> (what to yield for it, whether it leads to a group that is to be entered)
_Examine = Callable[[h5g.GroupID, bytes, bool], tuple[Any, bool]]


def objects(top: h5g.GroupID, *, opened: bool) -> Iterator[tuple[Any, Any]]:
    """Yield the path of each object once, with its identifier if `opened` and otherwise None."""
    return _walk(top, _open_object if opened else _note_object, every_link=False)


def links(
    top: h5g.GroupID, read: Callable[[h5g.GroupID, bytes, int], Any] | None
) -> Iterator[tuple[Any, Any]]:
    """Yield the path of each link, with what `read(group, name, type of link)` makes of it."""

    def examine(group: h5g.GroupID, name: bytes, first: bool) -> tuple[Any, bool]:
        if read is None and first:
            return None, group._object_type(name) == h5o.TYPE_GROUP
        kind = group.links.get_info(name).type
        link = None if read is None else read(group, name, kind)
        return link, first and group._object_type(name) == h5o.TYPE_GROUP

    return _walk(top, examine, every_link=True)


def _open_object(group: h5g.GroupID, name: bytes, first: bool) -> tuple[Any, bool]:
    oid = h5o.open(group, name)
    return oid, isinstance(oid, h5g.GroupID)


def _note_object(group: h5g.GroupID, name: bytes, first: bool) -> tuple[None, bool]:
    return None, group._object_type(name) == h5o.TYPE_GROUP


def _walk(top: h5g.GroupID, examine: _Examine, *, every_link: bool) -> Iterator[tuple[Any, Any]]:
    seen = {_addresses.address_of(top)}
    stack = [(top, b"", iter(top._links()))]
    while stack:
        group, prefix, members = stack[-1]
        for name, kind, address in members:
            first = kind == h5l.TYPE_HARD and address not in seen
            if not (first or every_link):
                continue
            try:
                found, enter = examine(group, name, first)
            except paths.LOOKUP_ERRORS:
                if group.links.exists(name):
                    raise
                continue
            if first:
                seen.add(address)
            yield decode_name(prefix + name), found
            if enter and group.links.exists(name):
                below = h5o.open(group, name)
                if isinstance(below, h5g.GroupID):
                    stack.append((below, prefix + name + b"/", iter(below._links())))
                    break
        else:
            stack.pop()
