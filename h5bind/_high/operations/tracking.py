"""What a new group keeps track of: the order of its links and attributes, and times."""

from __future__ import annotations

import functools

from h5bind._core.runtime.config import config
from h5bind._low import h5p

_TRACKED = h5p.CRT_ORDER_TRACKED | h5p.CRT_ORDER_INDEXED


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
