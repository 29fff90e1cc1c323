"""Links: the classes that describe them, and the making of new ones."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from typing import Any, TypeVar

from h5bind._core.runtime.config import config
from h5bind._core.runtime.identifiers import restricted_files
from h5bind._core.runtime.lock import library_lock
from h5bind._core.runtime.names import decode_name, encode_name
from h5bind._core.storage import driver
from h5bind._high.operations import paths
from h5bind._low import h5g, h5l, h5p, h5t

_Made = TypeVar("_Made")

_TRACKED = h5p.CRT_ORDER_TRACKED | h5p.CRT_ORDER_INDEXED


class HardLink:
    """Stands for an ordinary link, in what `Group.get(getlink=True)` returns."""


class SoftLink:
    """A link that holds a path, which is looked up in the same file each time it is used."""

    def __init__(self, path: Any) -> None:
        self._path = _link_target(path)

    @property
    def path(self) -> str:
        """Where the link points. Nothing need be there."""
        return self._path

    def __repr__(self) -> str:
        return f'<SoftLink to "{self.path}">'


class ExternalLink:
    """A link that holds the name of another file and a path in it."""

    def __init__(self, filename: str | bytes | os.PathLike[Any], path: Any) -> None:
        self._filename = os.fsdecode(filename)
        self._path = _link_target(path)

    @property
    def filename(self) -> str:
        """The other file."""
        return self._filename

    @property
    def path(self) -> str:
        """The path in the other file."""
        return self._path

    def __repr__(self) -> str:
        return f'<ExternalLink to "{self.path}" in file "{self.filename}">'


Link = HardLink | SoftLink | ExternalLink

_CLASSES: dict[int, type[Link]] = {
    h5l.TYPE_HARD: HardLink,
    h5l.TYPE_SOFT: SoftLink,
    h5l.TYPE_EXTERNAL: ExternalLink,
}


def _link_target(path: Any) -> str:
    # encode_name turns the escapes back into the same bytes.
    return path.decode("utf-8", "surrogateescape") if isinstance(path, bytes) else str(path)


def link_class(kind: int, path: bytes) -> type[Link]:
    """Return the class for an `h5l.TYPE_*` value."""
    if kind not in _CLASSES:
        raise TypeError(f"{decode_name(path)!r} is a link of the user-defined type {kind}")
    return _CLASSES[kind]


def read_link(group: h5g.GroupID, path: bytes, kind: int, lapl: h5p.PropLAID | None = None) -> Link:
    """Describe the link at `path`, whose type is `kind`, without following it."""
    cls = link_class(kind, path)
    if cls is HardLink:
        return HardLink()
    target: Any = group.links.get_val(path, lapl=lapl)
    return SoftLink(target) if cls is SoftLink else ExternalLink(*target)


def set_tracking(
    plist: h5p.PropGCID | h5p.PropFCID, link_order: bool, attr_order: bool, times: bool
) -> None:
    """Set what a new group, or the root of a new file, keeps track of."""
    if link_order:
        plist.set_link_creation_order(_TRACKED)
    if attr_order:
        plist.set_attr_creation_order(_TRACKED)
    plist.set_obj_track_times(times)


def tracking(track_order: bool | None, track_times: bool | None) -> tuple[bool, bool, bool]:
    """Turn a user's options into the arguments of `set_tracking` and `group_plist`."""
    if track_times not in (None, True, False):
        raise TypeError(f"track_times must be either True, False, or None, not {track_times!r}")
    order = bool(config.track_order if track_order is None else track_order)
    return order, order, bool(track_times)


@functools.cache
def group_plist(link_order: bool, attr_order: bool, times: bool) -> h5p.PropGCID:
    """Return a shared group creation list, which must not be changed."""
    gcpl: h5p.PropGCID = h5p.create(h5p.GROUP_CREATE)
    set_tracking(gcpl, link_order, attr_order, times)
    return gcpl


@functools.cache
def _utf8_plist() -> h5p.PropLCID:
    lcpl: h5p.PropLCID = h5p.create(h5p.LINK_CREATE)
    lcpl.set_char_encoding(h5t.CSET_UTF8)
    return lcpl


def create_linked(
    parent: h5g.GroupID,
    name: str | bytes | None,
    make: Callable[[Any, h5p.PropLCID | None], _Made],
    action: str = "create dataset",
    kind: type[Exception] = ValueError,
    inherit_order: bool = False,
) -> _Made:
    """Call `make(path, lcpl)` to put something at `name`, with the groups on the way there.

    If that fails, those groups are removed again. Where the fault lies with the name or the
    file, the error is a `kind` that says so. With `inherit_order`, a new group that is to hold the
    link tracks the order of its links if its own parent does.
    """
    if name is None:
        # libhdf5 notices too late, and then cannot close the file.
        if cause := paths.why_unwritable(parent):
            raise paths.failure(kind, action, parent, None, cause)
        return make(None, None)

    path = encode_name(name)
    if restricted_files:
        paths.refuse_if_restricted(kind, action, parent, path)
    lcpl = None if path.isascii() or isinstance(name, bytes) else _utf8_plist()
    added: list[bytes] = []
    with library_lock:
        try:
            if b"/" in path:
                _add_groups_above(parent, path, lcpl, inherit_order, added)
            return make(path, lcpl)
        except BaseException as error:
            if driver.takes_no_changes(parent):  # closing the file undoes what was made
                raise
            for group in reversed(added):
                parent.unlink(group)
            if isinstance(error, paths.LOOKUP_ERRORS) and (
                cause := paths.why_unwritable(parent) or paths.why_taken(parent, path)
            ):
                raise paths.failure(kind, action, parent, path, cause, error) from None
            raise


def _add_groups_above(
    parent: h5g.GroupID,
    path: bytes,
    lcpl: h5p.PropLCID | None,
    inherit_order: bool,
    added: list[bytes],
) -> None:
    # libhdf5 could make these itself, but it would stamp them with the time, and the same
    # program would never write the same bytes twice.
    missing = []
    for above, here in reversed(list(paths.steps(path))[:-1]):
        if here in parent:
            break
        missing.append((above, here))
    if not missing:
        return
    inherited = bool(h5g.open(parent, missing[-1][0]).get_create_plist().get_link_creation_order())
    default = bool(config.track_order)
    while missing:
        _, here = missing.pop()
        link_order = inherited if missing or inherit_order else default
        gcpl = group_plist(link_order, default, False)
        h5g.create(parent, here, lcpl=None if here.isascii() else lcpl, gcpl=gcpl)
        added.append(here)
