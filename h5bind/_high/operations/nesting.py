"""Refusing a copy or a deletion that would overflow the stack: libhdf5 does both by recursion."""

from __future__ import annotations

import collections
import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from h5bind._core.routes import attributes, transfer
from h5bind._core.types.references import Reference
from h5bind._core.types.special_dtypes import check_ref_dtype
from h5bind._high.operations import paths
from h5bind._low import h5a, h5d, h5g, h5l, h5o, h5r

# A level of a copy takes libhdf5 less than 2 KiB of stack, and a thread on Linux has 2 MiB or more.
MAX_DEPTH = 1000


def check_copy(
    origin: Any, path: bytes, soft_links: bool, external_links: bool, references: bool
) -> None:
    """Raise if a copy that follows these, besides hard links, would go too deep."""
    followed = {h5l.TYPE_HARD: True, h5l.TYPE_SOFT: soft_links, h5l.TYPE_EXTERNAL: external_links}
    seen = set()

    def below(oid: Any) -> Iterator[Callable[[], Any]]:
        if isinstance(oid, h5g.GroupID):
            for name, kind, _ in oid._links():
                if followed.get(kind):
                    yield functools.partial(h5o.open if references else _open_if_group, oid, name)
        if references:
            for reference in _references_in(oid):
                yield functools.partial(h5r.dereference, reference, oid)

    def is_entered(oid: Any) -> bool:
        info = h5o.get_info(oid)
        is_new = (info.fileno, info.addr) not in seen
        seen.add((info.fileno, info.addr))
        return is_new

    if _is_too_deep(functools.partial(h5o.open, origin, path), below, is_entered):
        raise _refusal("copy", origin, path, "copy it in parts, with shallow=True")


def check_deletion(group: h5g.GroupID, path: bytes) -> None:
    """Raise if removing a link would delete groups that lie too deep."""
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
        raise _refusal("delete", group, path, "delete the deepest groups first")


def _is_too_deep(
    open_top: Callable[[], Any],
    below: Callable[[Any], Iterator[Callable[[], Any]]],
    is_entered: Callable[[Any], bool],
) -> bool:
    stack: list[Iterator[Callable[[], Any]]] = [iter([open_top])]
    while 0 < len(stack) <= MAX_DEPTH + 1:
        # What dangles or is damaged is for libhdf5 to pass over or to report.
        with contextlib.suppress(*paths.LOOKUP_ERRORS, TypeError):
            open_next = next(stack[-1], None)
            if open_next is None:
                stack.pop()
            elif (oid := open_next()) is not None and is_entered(oid):
                stack.append(below(oid))
    return bool(stack)


def _open_if_group(group: h5g.GroupID, name: bytes) -> h5g.GroupID | None:
    return h5g.open(group, name) if group._object_type(name) == h5o.TYPE_GROUP else None


def _references_in(oid: Any) -> Iterator[Reference]:
    holders: list[Any] = [h5a.open(oid, index=i) for i in range(h5a.get_num_attrs(oid))]
    for holder in [*holders, oid] if isinstance(oid, h5d.DatasetID) else holders:
        with contextlib.suppress(TypeError):  # a type that NumPy lacks
            if holder.shape is not None and check_ref_dtype(holder.dtype):
                is_data = holder is oid
                values = transfer.read(oid, ...) if is_data else attributes.value_of(holder)
                yield from np.ravel(values)


def _refusal(action: str, where: Any, path: bytes, remedy: str) -> Exception:
    cause = f"it is nested more than {MAX_DEPTH} deep, which would crash libhdf5: {remedy}"
    return paths.failure(RecursionError, action, where, None if path == b"." else path, cause)
