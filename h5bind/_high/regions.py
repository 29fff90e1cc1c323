"""Making and inspecting region references."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from h5bind._core import hyperslabs
from h5bind._core.selection import Selection
from h5bind._low import h5d, h5r, h5s

if TYPE_CHECKING:
    from h5bind._core.references import RegionReference
    from h5bind._high.base import HLObject


class RegionProxy:
    """What `regionref` gives: index it to refer to part of a dataset."""

    def __init__(self, obj: HLObject) -> None:
        self.obj = obj
        self.id = obj.id

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(self.id, h5d.DatasetID):
            raise TypeError(f"Region references can only be made to datasets, not to {self.obj!r}")
        space = self.id.get_space()
        if space.shape is None:
            raise TypeError(f"{self.obj!r} is empty, so it has no regions")
        hyperslabs.select(space, Selection(space.shape, key))
        return h5r.create(self.id, b".", h5r.DATASET_REGION, space)

    def shape(self, ref: RegionReference) -> tuple[int, ...] | None:
        """Return the shape of the dataset that `ref` points into."""
        return self._region(ref).shape

    def selection(self, ref: RegionReference) -> tuple[int, ...] | None:
        """Return the shape of the part that `ref` selects."""
        return selection_shape(self._region(ref))

    def _region(self, ref: RegionReference) -> h5s.SpaceID:
        space = h5r.get_region(ref, self.id)
        if space is None:
            raise ValueError(f"{ref!r} does not point to a region")
        return space


def selection_shape(space: h5s.SpaceID) -> tuple[int, ...] | None:
    """Return the shape of what is selected: one axis each for a grid, otherwise flat.

    None stands for a null dataspace, or a scalar one with nothing selected.
    """
    extent = space.shape
    if extent is None:
        return None
    size = space.get_select_npoints()
    if size == math.prod(extent) and space.get_select_type() != h5s.SEL_POINTS:
        return extent
    if size == 0:
        return (0,) * len(extent) or None
    if space.get_select_type() == h5s.SEL_POINTS:
        return (size,)
    if space.is_regular_hyperslab():
        _, _, counts, blocks = space.get_regular_hyperslab()
        return tuple(count * block for count, block in zip(counts, blocks, strict=True))
    corners = np.array(space.get_select_hyper_blocklist(), dtype=np.int64)
    grid = tuple(_covered(corners[:, 0, axis], corners[:, 1, axis]) for axis in range(len(extent)))
    return grid if math.prod(grid) == size else (size,)


def _covered(firsts: Any, lasts: Any) -> int:
    """Count the positions that lie in at least one of the closed intervals."""
    order = np.argsort(firsts)
    firsts, reach = firsts[order], np.maximum.accumulate(lasts[order])
    firsts[1:] = np.maximum(firsts[1:], reach[:-1] + 1)
    return int(np.maximum(reach - firsts + 1, 0).sum())
