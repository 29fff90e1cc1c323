"""Deleting, moving and copying, with the checks that keep libhdf5 from losing anything."""

from __future__ import annotations

import contextlib
from typing import Any

from h5bind._core.runtime.lock import library_lock
from h5bind._core.runtime.names import encode_name
from h5bind._high.links import create_linked
from h5bind._high.operations import nesting, paths, walk
from h5bind._low import h5g, h5l, h5o, h5p


def delete(group: h5g.GroupID, name: str | bytes) -> None:
    """Remove a link."""
    path = encode_name(name)
    paths.refuse_if_restricted(KeyError, "delete", group, path)
    try:
        nesting.check_deletion(group, path)
        group.unlink(path)
    except paths.LOOKUP_ERRORS as error:
        cause = paths.why_unwritable(group) or paths.why_missing(group, path)
        if cause is None:
            raise
        kind = KeyError if group and path else ValueError
        raise paths.failure(kind, "delete", group, path, cause, error) from None


def move(group: h5g.GroupID, source: str | bytes, dest: str | bytes) -> None:
    """Give a link another path."""
    old, new = encode_name(source), encode_name(dest)
    if old == new:
        return

    def make(path: bytes, lcpl: h5p.PropLCID | None) -> None:
        group.links.move(old, group, path, lcpl=lcpl)

    with library_lock:
        if old not in group:
            cause = paths.why_missing(group, old) or "it doesn't exist"
            raise paths.failure(ValueError, "move", group, old, cause)
        if _lies_inside(group, new, old):
            cause = f"{paths.quoted(new)} lies inside it, so it would be lost"
            raise paths.failure(ValueError, "move", group, old, cause)
        create_linked(group, dest, make, f"move {paths.quoted(old)} to", inherit_order=True)


def copy(origin: Any, path: bytes, target: h5g.GroupID, name: str | bytes, flags: int) -> None:
    """Copy the object at `path` from `origin` to `name` in `target`, with h5o's COPY_ flags."""
    target_path = encode_name(name)
    options = h5p.create(h5p.OBJECT_COPY)
    options.set_copy_object(flags)

    with library_lock:
        if cause := paths.why_missing(origin, path):
            raise paths.failure(RuntimeError, "copy", origin, path, cause)
        # libhdf5 notices too late, and then cannot close the file.
        if cause := paths.why_unwritable(target):
            raise paths.failure(RuntimeError, "copy to", target, target_path, cause)
        if not flags & h5o.COPY_SHALLOW_HIERARCHY_FLAG:
            nesting.check_copy(
                origin,
                path,
                bool(flags & h5o.COPY_EXPAND_SOFT_LINK_FLAG),
                bool(flags & h5o.COPY_EXPAND_EXT_LINK_FLAG),
                bool(flags & h5o.COPY_EXPAND_REFERENCE_FLAG),
            )
        holder = None
        if _would_copy_own_way(origin, path, target, target_path):
            holder = h5g.create(target, None)
            h5o.copy(origin, path, holder, b"copy", options, None)

        def place(link: bytes, lcpl: h5p.PropLCID | None) -> None:
            if holder is None:
                h5o.copy(origin, path, target, link, options, lcpl)
            else:
                holder.links.move(b"copy", target, link, lcpl=lcpl)

        create_linked(target, name, place, "copy to", RuntimeError, inherit_order=True)


def _lies_inside(group: h5g.GroupID, path: bytes, link: bytes) -> bool:
    """Whether the way from the root to `path` leads through the hard link at `link`.

    Objects are compared and not paths, since a group may have many.
    """
    if not paths.split(link) or paths.link_type(group, link) != h5l.TYPE_HARD:
        return False
    if group._object_type(link) != h5o.TYPE_GROUP:
        return False
    holder = h5o.open(group, list(paths.steps(link))[-1][0])
    target = _deepest_group(group, path)
    if target is None or target == holder:
        return False
    way = paths.hard_links_to(target)
    if way is not None:
        return (holder, paths.split(link)[-1]) in way
    moved = h5g.open(group, link)
    return target == moved or any(oid == target for _, oid in walk.objects(moved, opened=True))


def _deepest_group(group: h5g.GroupID, path: bytes) -> h5g.GroupID | None:
    """Open the last group that exists on the way to `path`."""
    for above, _ in reversed(list(paths.steps(path))):
        with contextlib.suppress(*paths.LOOKUP_ERRORS):
            return h5g.open(group, above)
    return None


def _would_copy_own_way(origin: Any, source: bytes, target: h5g.GroupID, path: bytes) -> bool:
    """Whether groups have to be made on the way to `path` that could end up in the copy."""
    along = list(paths.steps(path))
    if len(along) < 2 or along[-2][1] in target or paths.why_taken(target, path):
        return False
    copied, above = h5o.open(origin, source), _deepest_group(target, path)
    same_file = above is not None and above.fileno == copied.fileno == target.fileno
    return same_file and isinstance(copied, h5g.GroupID)
