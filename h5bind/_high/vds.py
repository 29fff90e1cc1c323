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

    Parameters
    ----------
    path_or_dataset : Dataset or path
        An open dataset, with no other argument; or the name of a file, which need not exist yet.
    name : str or bytes, optional
        With a file's name, the path of the dataset in it.
    shape : int or tuple of int, optional
        With a file's name, the shape of that dataset.
    dtype, maxshape : optional
        With a file's name, the type and the limits of that dataset. They are only kept as
        attributes of this object.

    Raises
    ------
    TypeError
        If a file's name comes without `name` or `shape`, or a dataset with other arguments.

    Examples
    --------
    >>> with h5bind.File("raw.h5", "w") as raw:
    ...     raw["counts"] = [1, 2, 3, 4]
    >>> with f.build_virtual_dataset("even", (2,), "i8") as layout:
    ...     layout[:] = h5bind.VirtualSource("raw.h5", "counts", (4,))[1::2]
    >>> f["even"][:]
    array([2, 4])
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
        """The shape of the selected part.

        Examples
        --------
        >>> h5bind.VirtualSource("raw.h5", "images", (100, 48, 64))[0].shape
        (48, 64)
        """
        return self._shape

    def __getitem__(self, key: Any) -> VirtualSource:
        """Return a source for a part of the dataset. No data is read.

        Parameters
        ----------
        key : index
            Integers, slices, increasing lists or `MultiBlockSlice`. A slice that stops at
            `h5bind.UNLIMITED` grows with the dataset.

        Returns
        -------
        VirtualSource

        Raises
        ------
        RuntimeError
            If this source is itself the result of indexing.

        Examples
        --------
        >>> h5bind.VirtualSource("raw.h5", "images", (100, 48, 64))[::2, :8].shape
        (50, 8, 64)
        """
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
    """The plan of a virtual dataset, which shows parts of other datasets as one.

    Assign a `VirtualSource` to each part, and then call `Group.create_virtual_dataset`.

    Parameters
    ----------
    shape : int or tuple of int
        The shape of the virtual dataset.
    dtype : dtype-like
        Its type, to which the sources are converted as they are read.
    maxshape : tuple of int or None, optional
        How far it can grow, with None for an axis without limit.
    filename : path, optional
        The file that will hold the virtual dataset. Any other file then refuses the layout.

    Examples
    --------
    >>> f["a"], f["b"] = [1, 2], [3, 4]
    >>> layout = h5bind.VirtualLayout((4,), "i8")
    >>> layout[:2] = h5bind.VirtualSource(f["a"])
    >>> layout[2:] = h5bind.VirtualSource(f["b"])
    >>> f.create_virtual_dataset("joined", layout)[:]
    array([1, 2, 3, 4])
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
        """Map a source to a part of the virtual dataset.

        Parameters
        ----------
        key : index
            Integers, slices, increasing lists or `MultiBlockSlice`. A slice that stops at
            `h5bind.UNLIMITED` grows with a source that has such a slice too.
        source : VirtualSource
            It must have as many elements as that part.

        Raises
        ------
        ValueError
            If the numbers of elements differ.
        TypeError
            If `source` is no `VirtualSource`.

        Examples
        --------
        >>> layout = h5bind.VirtualLayout((3, 100), "f4")
        >>> for row in range(3):
        ...     layout[row] = h5bind.VirtualSource(f"run{row}.h5", "signal", (100,))
        """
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
        """Do `Group.create_virtual_dataset`, but return the low-level identifier.

        Parameters
        ----------
        parent : Group
            The group that gets the dataset.
        name, fillvalue
            As for `Group.create_virtual_dataset`.

        Returns
        -------
        h5d.DatasetID

        Examples
        --------
        >>> h5bind.VirtualLayout((3, 100), "f4").make_dataset(f, "x").shape
        (3, 100)
        """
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
            dcpl.set_layout(h5d.VIRTUAL)  # setting the layout again clears the mappings
            for space, file_name, dset_name, source_space in mappings_in(self.dcpl):
                file = os.fsencode(file_name)
                file = _SAME_FILE if file == own_name else file
                dcpl.set_virtual(space, file, encode_name(dset_name), source_space)
        return dcpl


def _escaped(name: bytes) -> bytes:
    # In the name of a source, libhdf5 takes "%" for the start of a pattern.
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
        # libhdf5's selection of everything would grow with the dataset, so name the extent.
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
        elif hasattr(index, "__index__") and np.ndim(index) == 0:
            axes.append((operator.index(index) % length, 1, 1, 1))
        elif not isinstance(index, slice) or (index.step or 1) < 0:
            raise TypeError(f"An unlimited selection cannot be combined with the index {index!r}")
        elif _is_unlimited(index):
            start = operator.index(index.start or 0)  # which may lie beyond the present end
            start = start if start >= 0 else max(start + length, 0)
            axes.append((start, index.step or 1, h5s.UNLIMITED, 1))
        else:
            span = range(*index.indices(length))
            axes.append((span.start, span.step, len(span), 1))
    return axes
