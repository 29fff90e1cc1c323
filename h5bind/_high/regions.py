"""Making and inspecting region references."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from h5bind._core.runtime.errors import describe_object
from h5bind._core.runtime.lock import library_lock
from h5bind._core.selection import hyperslabs
from h5bind._core.selection.indices import Selection
from h5bind._core.selection.multiblock import MultiBlockSlice
from h5bind._high.mpi.marks import collective, renamed
from h5bind._low import h5d, h5r, h5s

if TYPE_CHECKING:
    from h5bind._core.types.references import RegionReference
    from h5bind._high.base import HLObject


class RegionProxy:
    """What `regionref` gives: it makes references to parts of a dataset, and inspects them.

    Examples
    --------
    >>> x = f.create_dataset("x", data=[10, 11, 12, 13])
    >>> f.attrs["peak"] = x.regionref[1:3]
    >>> peak = f.attrs["peak"]
    >>> f[peak][peak]  # the first index opens the dataset, and the second reads the part
    array([11, 12])
    """

    def __init__(self, obj: HLObject) -> None:
        self.obj = obj
        self.id = obj.id

    @collective("store a region of", renamed(key="index"), changed=lambda self, key: self.id)
    def __getitem__(self, key: Any) -> Any:
        """Return a reference to a part of the dataset. This writes the selection to the file.

        Parameters
        ----------
        key : index
            As for reading, but lists must increase, without repeats, and steps must be positive.

        Returns
        -------
        RegionReference

        Raises
        ------
        TypeError
            If the object is no dataset or is `Empty`, or the index is out of order.

        Examples
        --------
        >>> x = f.create_dataset("x", data=[10, 11, 12, 13])
        >>> x[x.regionref[[0, 3]]]
        array([10, 13])
        """
        if not isinstance(self.id, h5d.DatasetID):
            raise TypeError(f"Region references can only be made to datasets, not to {self.obj!r}")
        space = self.id.get_space()
        if space.shape is None:
            raise TypeError(f"{self.obj!r} is empty, so it has no regions")
        items = key if isinstance(key, tuple) else (key,)
        # `...` and `()` leave everything selected, which stays so as the dataset grows.
        if len(items) > 1 or any(item is not Ellipsis for item in items):
            hyperslabs.select(space, Selection(space.shape, key))
        return h5r.create(self.id, b".", h5r.DATASET_REGION, space)

    def shape(self, ref: RegionReference) -> tuple[int, ...] | None:
        """Return the shape of the whole dataset that a region reference points into.

        Parameters
        ----------
        ref : RegionReference
            A reference into this file.

        Raises
        ------
        ValueError
            If it is null.

        Examples
        --------
        >>> x = f.create_dataset("x", (4, 5), "f4")
        >>> x.regionref.shape(x.regionref[:2, :3])
        (4, 5)
        """
        return self._region(ref).shape

    def selection(self, ref: RegionReference) -> tuple[int, ...] | None:
        """Return the shape of the part that a region reference selects.

        Parameters
        ----------
        ref : RegionReference
            A reference into this file.

        Raises
        ------
        ValueError
            If it is null.

        Examples
        --------
        >>> x = f.create_dataset("x", (4, 5), "f4")
        >>> x.regionref.selection(x.regionref[:2, :3])
        (2, 3)
        """
        return selection_shape(self._region(ref))

    def _region(self, ref: RegionReference) -> h5s.SpaceID:
        space = h5r.get_region(ref, self.id)
        if space is None:
            raise ValueError(f"{ref!r} does not point to a region")
        return space


def region_index(dataset: h5d.DatasetID, ref: RegionReference) -> tuple[Any, bool]:
    """Return an index that selects a dataset's region, and whether it is one for `oindex`.

    None stands for nothing of a scalar dataset, which no index can say.
    """
    with library_lock:  # if another thread closed the file in between, the two would differ
        if not ref or h5r.dereference(ref, dataset) != dataset:
            subject = describe_object(dataset)
            raise ValueError(f"Region reference must point to this dataset, {subject}")
    space: Any = h5r.get_region(ref, dataset)
    kind = space.get_select_type()
    if kind == h5s.SEL_ALL:
        return ..., False
    if space.get_select_npoints() == 0:
        return (slice(0),) * len(space.shape) or None, False
    if kind == h5s.SEL_POINTS:
        return tuple(space.get_select_elem_pointlist().T), False
    if space.is_regular_hyperslab():
        return tuple(map(_axis_index, *space.get_regular_hyperslab())), False
    corners = np.array(space.get_select_hyper_blocklist(), dtype=np.int64)
    lines = [_covered(corners[:, 0, axis], corners[:, 1, axis]) for axis in range(len(space.shape))]
    if math.prod(map(len, lines)) == space.get_select_npoints():
        return tuple(lines), True
    boxes = [
        np.indices(last - first + 1).reshape(len(first), -1).T + first for first, last in corners
    ]
    return tuple(np.unique(np.concatenate(boxes), axis=0).T), False


def _axis_index(start: int, stride: int, count: int, block: int) -> slice | MultiBlockSlice:
    if count == 1 or stride == block:
        return slice(start, start + count * block)
    if block == 1:
        return slice(start, start + count * stride, stride)
    return MultiBlockSlice(start, stride, count, block)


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
    grid = tuple(len(_covered(*corners[:, :, axis].T)) for axis in range(len(extent)))
    return grid if math.prod(grid) == size else (size,)


def _covered(firsts: Any, lasts: Any) -> Any:
    """Return the positions that lie in at least one of the closed intervals."""
    intervals = np.unique(np.stack([firsts, lasts], axis=1), axis=0)
    return np.unique(np.concatenate([np.arange(first, last + 1) for first, last in intervals]))
