"""Virtual datasets, which show parts of other datasets as one."""

from __future__ import annotations

import copy
import operator
import os
from typing import TYPE_CHECKING, Any

import numpy as np

from h5bind._core.runtime.names import encode_name
from h5bind._core.selection import hyperslabs
from h5bind._core.selection.indices import Selection
from h5bind._core.selection.multiblock import MultiBlockSlice
from h5bind._high.dataset import Dataset
from h5bind._high.opening.file_options import encode_filename
from h5bind._high.operations import creation
from h5bind._high.operations.virtual_mappings import mappings_in
from h5bind._low import h5d, h5f, h5p, h5s

if TYPE_CHECKING:
    from h5bind._high.group import Group

_SAME_FILE = b"."


class VirtualSource:
    """A dataset, or after indexing a part of it, to assign to a part of a `VirtualLayout`.

    Pass either a dataset alone, or the name of a file with the `name` and `shape` of a dataset
    in it, neither of which need exist yet. A slice that stops at `UNLIMITED` grows with it.
    """

    def __init__(
        self,
        path_or_dataset: Any,
        name: str | bytes | None = None,
        shape: Any = None,
        dtype: Any = None,
        maxshape: Any = None,
    ) -> None:
        self._names_are_literal = isinstance(path_or_dataset, Dataset)
        if self._names_are_literal:
            given = {"name": name, "shape": shape, "dtype": dtype, "maxshape": maxshape}
            if extra := [key for key, value in given.items() if value is not None]:
                raise TypeError(f"A source made from a dataset takes no {' or '.join(extra)}")
            dataset = path_or_dataset
            path_or_dataset, name = dataset.file.filename, dataset.name
            shape, dtype, maxshape = dataset.shape, dataset.dtype, dataset.maxshape
        if name is None or shape is None:
            missing = "name" if name is None else "shape"
            raise TypeError(f"A virtual source needs the {missing} of its dataset")

        self.path = path_or_dataset
        self.name = name
        self.dtype = dtype
        self._shape = as_shape(shape)
        self.maxshape = self._shape if maxshape is None else _limits(as_shape(maxshape))
        self._space = h5s.create_simple(self._shape)
        self._indexed = False

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the selected part."""
        return self._shape

    def __getitem__(self, key: Any) -> VirtualSource:
        if self._indexed:
            raise RuntimeError("VirtualSource objects can only be sliced once")
        part = copy.copy(self)
        part._space, part._shape = _select(self._shape, key)
        part._indexed = True
        return part

    def _stored_names(self) -> tuple[bytes, bytes]:
        file, dataset = encode_filename(self.path), encode_name(self.name)
        if self._names_are_literal:
            return _escaped(file), _escaped(dataset)
        return file, dataset


class VirtualLayout:
    """The plan of a virtual dataset: assign sources to its parts, then create it in a group.

    `maxshape` has None for an axis without limit. `filename` is the file that will hold the
    dataset, if that is known. Sources in that same file are still found after it is renamed.
    """

    def __init__(
        self,
        shape: Any,
        dtype: Any,
        maxshape: Any = None,
        filename: str | bytes | os.PathLike[Any] | None = None,
    ) -> None:
        self.shape = as_shape(shape)
        self.dtype = dtype
        self.maxshape = None if maxshape is None else as_shape(maxshape)
        self.dcpl: h5p.PropDCID = h5p.create(h5p.DATASET_CREATE)
        self.dcpl.set_layout(h5d.VIRTUAL)
        self._filename = None if filename is None else encode_filename(filename)
        self._source_files: set[bytes] = set()

    def __setitem__(self, key: Any, source: VirtualSource) -> None:
        if not isinstance(source, VirtualSource):
            raise TypeError(f"A layout takes a VirtualSource, not {type(source).__name__}")
        space, shape = _select(self.shape, key)
        file, dataset = source._stored_names()
        if self._filename is not None and file == _escaped(self._filename):
            file = _SAME_FILE
        try:
            self.dcpl.set_virtual(space, file, dataset, source._space)
        except ValueError as error:
            error.args = (f"Can't map a source of shape {source.shape} to {shape}: {error}",)
            raise
        self._source_files.add(file)

    def make_dataset(
        self, parent: Group, name: str | bytes | None, fillvalue: Any = None
    ) -> h5d.DatasetID:
        """Create the dataset in `parent`, and return its low-level identifier."""
        return creation.create_dataset(
            parent.id,
            name,
            self.shape,
            np.dtype(None) if self.dtype is None else self.dtype,
            maxshape=self.maxshape,
            fillvalue=fillvalue,
            dcpl=self._plist_for(h5f.get_name(parent.id)),
        )

    def _compared_across_ranks(self) -> tuple[Any, ...]:
        return self.shape, self.dtype, self.maxshape, self.dcpl

    def _plist_for(self, destination: bytes) -> h5p.PropDCID:
        if self._filename and os.path.realpath(self._filename) != os.path.realpath(destination):
            raise ValueError(
                f"This layout is for the file {os.fsdecode(self._filename)!r}, "
                f"not for {os.fsdecode(destination)!r}"
            )
        dcpl: h5p.PropDCID = self.dcpl.copy()
        own_name = _escaped(destination)
        if own_name in self._source_files:
            dcpl.set_layout(h5d.VIRTUAL)  # which forgets the mappings
            for space, file_name, dset_name, source_space in mappings_in(self.dcpl):
                file = os.fsencode(file_name)
                file = _SAME_FILE if file == own_name else file
                dcpl.set_virtual(space, file, encode_name(dset_name), source_space)
        return dcpl


def _escaped(name: bytes) -> bytes:
    # libhdf5 reads the names of sources as patterns.
    return name.replace(b"%", b"%%")


def as_shape(shape: Any) -> tuple[Any, ...]:
    """Return a shape as a tuple, where a number stands for one axis."""
    return tuple(shape) if np.iterable(shape) else (operator.index(shape),)


def _limits(maxshape: tuple[int | None, ...]) -> tuple[int, ...]:
    return tuple(h5s.UNLIMITED if limit is None else limit for limit in maxshape)


def _is_unlimited(index: Any) -> bool:
    return isinstance(index, slice) and index.stop == h5s.UNLIMITED


def _select(shape: tuple[int, ...], key: Any) -> tuple[h5s.SpaceID, tuple[int, ...]]:
    """Return a dataspace in which `key` is selected, and the present shape of that part."""
    indices = key if isinstance(key, tuple) else (key,)
    bounded = tuple(slice(i.start, None, i.step) if _is_unlimited(i) else i for i in indices)
    selection = Selection(shape, bounded)
    space = h5s.create_simple(shape)
    if any(map(_is_unlimited, indices)):
        starts, strides, counts, blocks = zip(*_hyperslab(shape, indices), strict=True)
        space.select_hyperslab(starts, counts, strides, blocks)
        return space, selection.shape
    hyperslabs.select(space, selection)
    if shape and space.get_select_type() == h5s.SEL_ALL:
        # "All" would come to mean more when the dataset grows.
        space.select_hyperslab((0,) * len(shape), shape)
    return space, selection.shape


def _hyperslab(shape: tuple[int, ...], indices: tuple[Any, ...]) -> list[tuple[int, ...]]:
    """Return (start, stride, count, block) for each axis of an index with an unlimited slice."""
    gap = next((at for at, index in enumerate(indices) if index is Ellipsis), len(indices))
    before, after = indices[:gap], indices[gap + 1 :]
    whole = (slice(None),) * (len(shape) - len(before) - len(after))
    axes: list[tuple[int, ...]] = []
    for length, index in zip(shape, before + whole + after, strict=False):
        if isinstance(index, MultiBlockSlice):
            axes.append(index.indices(length))
        elif isinstance(index, int | np.integer):
            axes.append((int(index) % length, 1, 1, 1))
        elif not isinstance(index, slice) or (index.step or 1) < 0:
            raise TypeError(f"An unlimited selection cannot be combined with the index {index!r}")
        elif _is_unlimited(index):
            start = index.start or 0  # which may lie beyond the present end
            start = start if start >= 0 else max(start + length, 0)
            axes.append((start, index.step or 1, h5s.UNLIMITED, 1))
        else:
            span = range(*index.indices(length))
            axes.append((span.start, span.step, len(span), 1))
    return axes
