"""A walk over every link below a group, which carries on past whatever is damaged.

It goes depth first, in the order in which groups list their members. Only hard links are followed,
and an object is opened at the first link that leads to it.
"""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from h5bind._high.base import HLObject
from h5bind._high.group import Group
from h5bind._low import _addresses, _custom_links, h5i, h5l
from h5bind._tools.text import decoded

# What reading a damaged or unsupported object can raise.
READ_ERRORS = (OSError, RuntimeError, KeyError, ValueError, TypeError, OverflowError, MemoryError)

Member = tuple[bytes, int, int]  # a link's name, its type, and its address if it is hard


@dataclass(slots=True)
class Entry:
    """A link, or the object at which the walk starts. The walk enters a group once it is listed."""

    path: bytes
    name: bytes
    depth: int
    parent: Group | None
    link_type: int
    address: int
    is_last: bool = True
    first_path: bytes | None = None  # of an earlier link to the same object
    object: Any = None
    members: list[Member] = field(default_factory=list)

    @property
    def is_new_object(self) -> bool:
        return self.link_type == h5l.TYPE_HARD and self.first_path is None

    def open(self) -> Any:
        if self.object is None and self.parent is not None:
            self.object = self.parent[self.name]
        return self.object

    def enter(self) -> None:
        """Have the walk go on with the members of this group."""
        self.members = members_of(self.open())

    def link_value(self) -> Any:
        assert self.parent is not None
        return link_value(self.parent, self.name, self.link_type)


def survey(top: HLObject) -> Iterator[Entry]:
    """Yield `top`, and then the links in each group on whose entry the caller calls `enter()`."""
    path = h5i.get_name(top.id) or b""
    entry = Entry(path, path, 0, None, h5l.TYPE_HARD, _addresses.address_of(top.id), object=top)
    first_paths = {entry.address: path}
    stack: list[Entry] = []
    while True:
        yield entry
        if entry.members:
            entry.members.reverse()
            stack.append(entry)
        while stack and not stack[-1].members:
            stack.pop()
        if not stack:
            return
        above = stack[-1]
        name, kind, address = above.members.pop()
        path = posixpath.join(above.path, name)
        entry = Entry(path, name, len(stack), above.object, kind, address, not above.members)
        if kind == h5l.TYPE_HARD:
            entry.first_path = first_paths.get(address)
            first_paths.setdefault(address, path)


def members_of(group: Group) -> list[Member]:
    by_name = {member[0]: member for member in group.id._links()}
    return [by_name[name] for name in group.id._names()]


def link_value(group: Group, name: bytes, kind: int) -> Any:
    """Return a soft link's path, an external link's file and path, or another's bytes."""
    if kind in (h5l.TYPE_SOFT, h5l.TYPE_EXTERNAL):
        return group.id.links.get_val(name)
    return _custom_links.read_custom_link(group.id, name, kind)


def describe_link(kind: int, value: Any) -> str:
    if kind == h5l.TYPE_SOFT:
        return f"soft link to {decoded(value)}"
    if kind == h5l.TYPE_EXTERNAL:
        return f"external link to {decoded(value[1])} in {os.fsdecode(value[0])}"
    return f"link of the user-defined class {kind}"
