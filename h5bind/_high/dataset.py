"""Datasets: arrays in a file, indexed as in NumPy."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np

from h5bind._core.mpi import mpi_files
from h5bind._core.routes import buffers, reading, resizing, row_blocks, writing
from h5bind._core.runtime.build import HAS_MPI
from h5bind._core.runtime.errors import ClosedError, describe_object
from h5bind._core.runtime.names import encode_name
from h5bind._core.types.empty import Empty
from h5bind._core.types.references import RegionReference
from h5bind._core.types.special_dtypes import check_string_dtype, string_info
from h5bind._high import appending
from h5bind._high.base import HLObject
from h5bind._high.mpi import marks
from h5bind._high.operations import pipelines
from h5bind._high.operations.chunking import chunk_slices
from h5bind._high.operations.virtual_mappings import mappings_in
from h5bind._high.views import (
    AsStrView,
    AsTypeView,
    FieldsView,
    OrthogonalIndex,
    broadcast_into,
    numpy_index,
    refuse_to_share,
)
from h5bind._high.wrapping import wraps
from h5bind._low import h5d, h5ds, h5f, h5s

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from numpy.typing import DTypeLike, NDArray

    from h5bind._high.dims import DimensionManager
    from h5bind._low import h5p

__all__ = ["AsStrView", "AsTypeView", "Dataset", "FieldsView"]

_read = reading.read

_Compiled = TypeVar("_Compiled", bound=Callable[..., Any])

_GETITEM_DOC = """Read a part of the dataset into a new array: `dataset[index]`.

One index for many rows is much quicker than a loop over them.

Parameters
----------
args : index
    What NumPy takes: integers, slices, `...`, None, lists or arrays of integers in any order, and
    masks. Also names of fields, a `MultiBlockSlice` or a `RegionReference`. `dataset[()]` reads
    everything, and is the way to get the value of a scalar dataset.
new_dtype : dtype-like, optional
    The type to convert to. `astype` passes it.

Returns
-------
ndarray or scalar
    Strings come as `bytes`, for which see `asstr`. An `Empty` dataset gives an `Empty`.

Raises
------
IndexError
    If an integer is out of range.
ValueError
    If there are more indices than axes, or there is no such field.
TypeError
    If the index is of another kind, or a mask has the wrong shape.
OSError
    If the data is damaged, or needs a filter that is not installed.
ClosedError
    If the file is closed.

Notes
-----
Unlike in NumPy, a single increasing list keeps its axis in place: of a dataset with the shape (3,
4, 5), `dataset[0, :, [1, 2]]` has the shape (4, 2).

Examples
--------
>>> grid = f.create_dataset("grid", data=np.arange(12).reshape(3, 4))
>>> grid[1, ::2]
array([4, 6])
>>> grid[[2, 0], -1]
array([11,  3])
"""

_SETITEM_DOC = """Write to a part of the dataset: `dataset[index] = values`.

Use one index for all axes: `dataset[0][1] = 5` changes only a copy of the row.

Parameters
----------
args : index
    As for reading.
val : array-like
    It is broadcast to the selection, and converted to the dataset's type.

Raises
------
BroadcastError
    If the values do not fit the shape of the selection.
ConversionError
    If an array has a type that cannot be converted to the dataset's.
OverflowError
    If a Python number does not fit an integer type. An array is clipped instead.
IndexError
    If an integer is out of range. Writing never makes a dataset grow, but `append` does.
OSError
    If the file is read-only, or the disk is full. Chunks are stored later, so that error may come
    from a later call, at the latest `File.flush` or `File.close`.
ClosedError
    If the file is closed.

Warns
-----
DataLossWarning
    If the dataset's type cannot hold the values.

Examples
--------
>>> grid = f.create_dataset("grid", (2, 3), "i8")
>>> grid[0] = [1, 2, 3]
>>> grid[:, -1] = 9
>>> grid[:].tolist()
[[1, 2, 9], [0, 0, 9]]
"""


def _as_method(name: str, function: _Compiled, doc: str) -> _Compiled:
    """Present a compiled function as a method of Dataset, which spares each call a Python frame."""
    function.__name__, function.__qualname__ = name, f"Dataset.{name}"
    function.__module__, function.__doc__ = __name__, doc
    return function


@wraps(h5d.DatasetID)
class Dataset(HLObject):
    """An array in a file. Indexing reads from it, and assigning to an index writes to it.

    Get one from `Group.create_dataset`, or by indexing a file or group. Its values stay in the file
    until they are read: `dataset[...]` reads them all.

    Parameters
    ----------
    bind : h5d.DatasetID
        The low-level identifier to wrap.
    readonly : bool
        Accepted for h5py's sake, and without effect.

    Raises
    ------
    ValueError
        If `bind` is no identifier of a dataset.

    Examples
    --------
    >>> grid = f.create_dataset("grid", (2, 3), "i8")
    >>> grid[0] = [1, 2, 3]
    >>> grid[:, 1:].tolist()
    [[2, 3], [0, 0]]
    """

    # What cannot change is looked up once. As in h5py, it can still be read after a close.
    _fixed_shape: tuple[int, ...] | None = None
    _last_shape: tuple[int, ...] | None = None  # for a closed read-only file, even if resizable
    _known_dtype: np.dtype[Any] | None = None
    _creation_plist: h5p.PropDCID | None = None

    def __init__(self, bind: h5d.DatasetID, *, readonly: bool = False) -> None:
        if not isinstance(bind, h5d.DatasetID):
            raise ValueError(f"{bind!r} is not a DatasetID")
        self._id = bind

    # ---- Shape and type ----

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis, or None if the dataset is `Empty`. Setting it calls `resize`.

        Examples
        --------
        >>> f.create_dataset("x", (4, 5), "f4").shape
        (4, 5)
        """
        shape = self._fixed_shape
        if shape is None:
            try:
                shape, can_change, is_writable = resizing.shape_of(self._id)
            except ClosedError:
                if self._last_shape is None:
                    raise
                return self._last_shape
            if not can_change:
                self._fixed_shape = shape
            if not is_writable:
                self._last_shape = shape
        return shape

    @shape.setter
    def shape(self, shape: tuple[int, ...]) -> None:
        self.resize(shape)

    @property
    def maxshape(self) -> tuple[int | None, ...]:
        """How far each axis can be resized, with None for no limit.

        Examples
        --------
        >>> f.create_dataset("x", (4, 5), "f4", maxshape=(None, 5)).maxshape
        (None, 5)
        """
        limits: Any = self.id.get_space().get_simple_extent_dims(True)
        return limits and tuple(None if n == h5s.UNLIMITED else n for n in limits)

    @property
    def ndim(self) -> int:
        """The number of axes.

        Examples
        --------
        >>> f.create_dataset("x", (4, 5), "f4").ndim
        2
        """
        return len(self.shape or ())

    @property
    def size(self) -> int:
        """The number of elements, or None if the dataset is `Empty`.

        Examples
        --------
        >>> f.create_dataset("x", (4, 5), "f4").size
        20
        """
        shape: Any = self.shape
        size: int = None if shape is None else math.prod(shape)  # type: ignore[assignment]
        return size

    @property
    def nbytes(self) -> int:
        """The bytes of the whole dataset as an array. `id.get_storage_size()` gives those on disk.

        Examples
        --------
        >>> f.create_dataset("x", (4, 5), "f4").nbytes
        80
        """
        return (self.size or 0) * self.dtype.itemsize

    @property
    def dtype(self) -> np.dtype[Any]:
        """The NumPy dtype of the elements.

        Examples
        --------
        >>> print(f.create_dataset("x", (4, 5), "f4").dtype)
        float32
        """
        dtype = self._known_dtype
        if dtype is None:
            dtype = self._known_dtype = resizing.dtype_of(self._id)
        return dtype

    @marks.collective("resize")
    def resize(self, size: Any, axis: int | None = None) -> None:
        """Change the shape, within `maxshape`. The number of axes stays the same.

        Elements keep their indices, unlike in NumPy. New ones hold the fill value, and those that
        are cut off are lost.

        Parameters
        ----------
        size : tuple of int, or int
            The new shape or, with `axis`, the new length of that axis.
        axis : int, optional
            The one axis to change.

        Raises
        ------
        TypeError
            If the dataset has no chunks, or `size` has another number of axes.
        RuntimeError
            If the shape exceeds `maxshape`, or the file is read-only.

        Examples
        --------
        >>> x = f.create_dataset("x", data=[1, 2], maxshape=(None,))
        >>> x.resize(4, axis=0)
        >>> x[:]
        array([1, 2, 0, 0])
        """
        resizing.resize(self._id, size, axis)

    @marks.collective("append to", marks.renamed(rows="data"))
    def append(self, rows: Any) -> None:
        """Add one item, or an array of them, at the end of the first axis.

        Threads may append at once. If it fails, the length stays as it was.

        Parameters
        ----------
        rows : array-like
            Of the shape `shape[1:]` for one item, or with one more axis in front for many.

        Raises
        ------
        ValueError
            If the rows have another shape, or `maxshape` leaves no room for them.
        TypeError
            If the dataset has no axis.
        OSError
            If the file is read-only.

        Warns
        -----
        DataLossWarning
            If the dataset's type cannot hold the values.

        Examples
        --------
        >>> track = f.create_dataset("track", (0, 3), "f8", maxshape=(None, 3))
        >>> track.append([1, 2, 3])
        >>> track.append(np.zeros((10, 3)))
        >>> track.shape
        (11, 3)
        """
        if HAS_MPI and mpi_files.locate(self._id):
            with self.collective:
                appending.append(self, rows)
        else:
            appending.append(self, rows)

    def len(self) -> int:
        """Return the length of the first axis, as `len(dataset)` does.

        Raises
        ------
        TypeError
            If the dataset has no axis.

        Examples
        --------
        >>> f.create_dataset("x", (4, 5), "f4").len()
        4
        """
        shape = self.shape
        if not shape:
            raise TypeError(f"Attempt to take len() of scalar dataset {describe_object(self.id)}")
        return shape[0]

    def __len__(self) -> int:
        """Return the length of the first axis.

        Raises
        ------
        TypeError
            If the dataset has no axis.

        Examples
        --------
        >>> len(f.create_dataset("x", (4, 5), "f4"))
        4
        """
        return self.len()

    # ---- Reading and writing ----

    __getitem__ = marks.collective_in_block(writes=False)(
        _as_method("__getitem__", reading.get_item, _GETITEM_DOC)
    )

    @marks.collective_in_block(writes=False)
    def _read(self, key: Any, **how: Any) -> Any:
        if type(key) is RegionReference:
            key, how["orthogonal"] = self._region_index(key)
            if key is None:
                return Empty(self.dtype)
        return _read(self._id, key, **how)

    __setitem__ = marks.collective_in_block(writes=True)(
        _as_method("__setitem__", writing.set_item, _SETITEM_DOC)
    )

    def _region_index(self, ref: RegionReference) -> tuple[Any, bool]:
        from h5bind._high.regions import region_index

        return region_index(self.id, ref)

    def __iter__(self) -> Iterator[Any]:
        """Iterate over the first axis. Each row is a copy: changing it does not change the file.

        Raises
        ------
        TypeError
            If the dataset has no axis.

        Examples
        --------
        >>> f["x"] = [[1, 2], [3, 4]]
        >>> list(f["x"])
        [array([1, 2]), array([3, 4])]
        """
        if not self.shape:
            raise TypeError(f"Can't iterate over a scalar dataset: {describe_object(self.id)}")
        if type(self).__getitem__ is not Dataset.__getitem__:  # an override must see each row
            return (self[row] for row in range(self.shape[0]))
        return row_blocks.rows_of(self, self.shape[0])

    @marks.collective_in_block(writes=False)
    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """Read the whole dataset. NumPy calls this, as in `np.asarray(dataset)`.

        Parameters
        ----------
        dtype : dtype-like, optional
            The type to convert to while reading.
        copy : bool, optional
            It cannot be False, since reading always makes a new array.

        Returns
        -------
        ndarray

        Raises
        ------
        TypeError
            If the dataset is `Empty`.
        ValueError
            If `copy` is False.

        Examples
        --------
        >>> f["x"] = [1, 2]
        >>> np.asarray(f["x"], "f4")
        array([1., 2.], dtype=float32)
        """
        refuse_to_share(self, copy)
        if self.shape is None:
            raise TypeError(f"{describe_object(self.id)} is Empty, so it has no array of values")
        values: NDArray[Any] = self._read(..., dtype=None if dtype is None else np.dtype(dtype))
        return values

    @property
    def oindex(self) -> OrthogonalIndex:
        """Indexing in which each list or mask selects along its own axis, to read or to write.

        Examples
        --------
        >>> x = f.create_dataset("x", data=np.arange(12).reshape(3, 4))
        >>> x.oindex[[0, 2], [1, 3]].tolist()  # where those rows and columns cross
        [[1, 3], [9, 11]]
        >>> x[[0, 2], [1, 3]].tolist()  # two points
        [1, 11]
        """
        return OrthogonalIndex(self)

    def astype(self, dtype: DTypeLike) -> Any:
        """Return a view that converts while it reads, without a whole array in the stored type.

        Numbers beyond the range of an integer type become its least or greatest value.

        Parameters
        ----------
        dtype : dtype-like
            The type to read as. With NumPy 2, "T" reads strings as `StringDType`.

        Returns
        -------
        AsTypeView
            Or the dataset itself, if it has that type already.

        Raises
        ------
        TypeError
            If "T" is asked of a dataset that holds no strings.

        Examples
        --------
        >>> f["x"] = [1, 2, 300]
        >>> f["x"].astype("u1")[1:]
        array([  2, 255], dtype=uint8)
        """
        dtype = np.dtype(dtype)
        if dtype.kind == "T":
            self._string_info("astype('T')")
        return self if dtype == self.dtype else AsTypeView(self, dtype)

    def asstr(self, encoding: str | None = None, errors: str = "strict") -> AsStrView:
        """Return a view that reads strings as `str`. The dataset itself gives `bytes`.

        Parameters
        ----------
        encoding : str, optional
            By default the one that the dataset declares: "utf-8" or "ascii".
        errors : str
            What to do with bytes that do not decode, as for `bytes.decode`.

        Returns
        -------
        AsStrView

        Raises
        ------
        TypeError
            If the dataset holds no strings.

        Examples
        --------
        >>> f["names"] = ["Ada", "Emmy"]
        >>> f["names"][0], f["names"].asstr()[0]
        (b'Ada', 'Ada')
        """
        declared = self._string_info("asstr()")
        return AsStrView(self, encoding or declared.encoding, errors)

    def _string_info(self, call: str) -> string_info:
        declared = check_string_dtype(self.dtype)
        if declared is None:
            raise TypeError(
                f"{call} needs an HDF5 string datatype, but {describe_object(self.id)} holds "
                f"{self.dtype}"
            )
        return declared

    def fields(self, names: Any, *, _prior_dtype: np.dtype[Any] | None = None) -> FieldsView:
        """Return a view that reads only some fields of a dataset of records.

        Parameters
        ----------
        names : str or list of str
            One name gives plain arrays of that field, and a list gives records of those fields.

        Returns
        -------
        FieldsView

        Raises
        ------
        ValueError
            If the dataset has no such field.

        Examples
        --------
        >>> f["events"] = np.array([(1, 0.5), (2, 1.5)], [("id", "i4"), ("mass", "f8")])
        >>> f["events"].fields("mass")[:]
        array([0.5, 1.5])
        """
        return FieldsView(self, self.dtype if _prior_dtype is None else _prior_dtype, names)

    @marks.collective_in_block(writes=False)
    def read_direct(self, dest: NDArray[Any], source_sel: Any = None, dest_sel: Any = None) -> None:
        """Read into an array that exists: `dest[dest_sel] = dataset[source_sel]`.

        Where it can, it does so without an array in between.

        Parameters
        ----------
        dest : ndarray
            A writable, C-contiguous array. The values are converted to its dtype.
        source_sel : index, optional
            The part of the dataset to read, such as `np.s_[2:5]`; all by default.
        dest_sel : index, optional
            The part of `dest` to fill; all by default.

        Raises
        ------
        TypeError
            If `dest` is no such array, the shapes do not broadcast, or the dataset is `Empty`.

        Examples
        --------
        >>> f["x"] = [1, 2, 3, 4]
        >>> out = np.zeros(3)
        >>> f["x"].read_direct(out, np.s_[2:], np.s_[:2])
        >>> out
        array([3., 4., 0.])
        """
        self._check_direct(dest)
        if not dest.flags.writeable:
            raise TypeError(f"Array must be C-contiguous and writable ({describe_object(self.id)})")
        source = ... if source_sel is None else source_sel
        place = ... if dest_sel is None else numpy_index(dest.shape, dest_sel)
        dest = np.asarray(dest)  # a subclass may index in its own way
        part = dest[place]
        values = self._read(source, dtype=dest.dtype, out=part)
        if values is not part:
            try:
                broadcast_into(part, values, self.dtype)
            except ValueError:
                shapes = f"{np.shape(values)} -> {part.shape}"
                raise TypeError(f"Can't broadcast {shapes} ({describe_object(self.id)})") from None
        if not np.may_share_memory(part, dest):
            dest[place] = part

    @marks.collective_in_block(writes=True)
    def write_direct(
        self, source: NDArray[Any], source_sel: Any = None, dest_sel: Any = None
    ) -> None:
        """Write from an array: `dataset[dest_sel] = source[source_sel]`.

        Parameters
        ----------
        source : ndarray
            A C-contiguous array.
        source_sel : index, optional
            The part of `source` to write, such as `np.s_[2:5]`; all by default.
        dest_sel : index, optional
            The part of the dataset to write to; all by default.

        Raises
        ------
        TypeError
            If `source` is no such array, the shapes do not broadcast, or the dataset is `Empty`.
        OSError
            If the file is read-only.

        Examples
        --------
        >>> x = f.create_dataset("x", (3,), "i8")
        >>> x.write_direct(np.array([1, 2, 3, 4]), np.s_[2:], np.s_[:2])
        >>> x[:]
        array([3, 4, 0])
        """
        self._check_direct(source)
        if source_sel is not None:
            source = source[numpy_index(source.shape, source_sel)]
        self[... if dest_sel is None else dest_sel] = source

    def _check_direct(self, array: NDArray[Any]) -> None:
        if self.shape is None:
            raise TypeError(f"{describe_object(self.id)} is Empty, so it has no array of values")
        if not isinstance(array, np.ndarray) or not array.flags.c_contiguous:
            raise TypeError(f"Array must be C-contiguous ({describe_object(self.id)})")

    def mmap(self, mode: Literal["r", "r+"] = "r") -> np.memmap[Any, Any]:
        """Return a NumPy memory map of the dataset's bytes in the file.

        The map and the dataset see each other's writes, and the map outlives `File.close`. Let go
        of it before another process deletes the dataset or replaces the file.

        Parameters
        ----------
        mode : {"r", "r+"}
            Whether the map is read-only or writable.

        Returns
        -------
        numpy.memmap

        Raises
        ------
        ValueError
            Unless the dataset has no chunks, has been written to, has elements of fixed size, and
            lies in an ordinary local file without a transaction. The message says which.

        Examples
        --------
        >>> f["x"] = [1, 2, 3]
        >>> mapped = f["x"].mmap("r+")
        >>> mapped[0] = 10
        >>> f["x"][:]
        array([10,  2,  3])
        """
        from h5bind._high import memory_maps

        return memory_maps.map_dataset(self, mode)

    def iter_chunks(self, sel: Any = None) -> Iterator[tuple[slice, ...]]:
        """Iterate over the chunks as indices, so that a loop decodes each chunk only once.

        Parameters
        ----------
        sel : tuple of slices and integers, optional
            A region to keep within, with an entry for every axis. Steps are ignored.

        Yields
        ------
        tuple of slices
            The part of one chunk that lies in the region, whether or not it has been written.

        Raises
        ------
        TypeError
            If the dataset has no chunks.
        ValueError
            If `sel` is empty, or does not lie within the dataset.

        Examples
        --------
        >>> x = f.create_dataset("x", data=np.arange(5), chunks=(3,))
        >>> [x[part] for part in x.iter_chunks()]
        [array([0, 1, 2]), array([3, 4])]
        """
        chunks = self.chunks
        if chunks is None:
            raise TypeError(
                f"Chunked dataset required, but {describe_object(self.id)} has no chunks"
            )
        return chunk_slices(self.shape, chunks, sel)

    @marks.collective("flush the file of")
    def flush(self) -> None:
        """Put this dataset's values and shape in the file, where SWMR readers can see them.

        In an ordinary file, without SWMR or a transaction, the whole file is flushed, so that they
        survive a kill. A transaction is committed only by `File.flush`.

        Raises
        ------
        OSError
            If a write fails, as on a full disk.

        Examples
        --------
        >>> log = f.append("log", 0.5)
        >>> log.flush()
        """
        if mpi_files.locate(self.id):
            h5f.flush(self.id)  # in parallel, libhdf5 can flush only the whole file
        else:
            self.id.flush()

    def refresh(self) -> None:
        """Take notice of the values and the shape that another process has flushed since.

        It serves a reader that opened the file with `swmr=True` or `locking=False`. `follow` calls
        it for you.

        Examples
        --------
        >>> with h5bind.File("live.h5", "w", libver="latest") as file:
        ...     _ = file.append("log", [0.5, 1.5])
        >>> with h5bind.File("live.h5", swmr=True) as file:
        ...     log = file["log"]
        ...     log.refresh()
        ...     log.shape
        (2,)
        """
        self.id.refresh()
        self._fixed_shape = None

    def follow(self, timeout: float | None = None) -> Iterator[NDArray[Any]]:
        """Yield the rows that are there, and then those that a thread or process appends.

        It ends after `timeout`, or when no more can come: the dataset is at its `maxshape`, or the
        file is read-only and was opened without `swmr=True` or `locking=False`.

        Parameters
        ----------
        timeout : float, optional
            How many seconds to wait for a new row; for ever by default.

        Yields
        ------
        ndarray
            A block of rows. Each row comes once, and in order.

        Raises
        ------
        TypeError
            If the dataset has no axis.
        RuntimeError
            If it shrinks below the rows that were yielded.

        Examples
        --------
        >>> log = f.append("log", [0.5, 1.5])
        >>> for block in log.follow(timeout=0.01):
        ...     print(block)
        [0.5 1.5]
        """
        from h5bind._high import following

        return following.follow(self, self, timeout)

    # ---- MPI ----

    @property
    def collective(self) -> AbstractContextManager[None]:
        """A `with` block in which all MPI ranks read or write this dataset together.

        Every rank must enter it. In a file that is not parallel, it does nothing.

        Examples
        --------
        >>> x = f.create_dataset("x", (4,), "i8")
        >>> rank = 0  # under MPI, comm.rank
        >>> with x.collective:
        ...     x[rank] = 7
        """
        from h5bind._high.mpi.collective import CollectiveBlock

        return CollectiveBlock(self)

    def read_distributed(self, axis: int = 0) -> Any:
        """Read this MPI rank's even share of the dataset. All ranks must call it.

        Parameters
        ----------
        axis : int
            The axis to split. If it does not divide evenly, the first ranks get one more.

        Returns
        -------
        ndarray
            In a file that is not parallel, the whole dataset.

        Raises
        ------
        ValueError
            If there is no such axis.

        Examples
        --------
        >>> f["x"] = [1, 2, 3]
        >>> f["x"].read_distributed()
        array([1, 2, 3])
        """
        from h5bind._high.mpi import distributed

        return distributed.read_share(self, axis)

    # ---- Storage ----

    @property
    def _dcpl(self) -> h5p.PropDCID:
        plist = self._creation_plist
        if plist is None:
            plist = self._creation_plist = self.id.get_create_plist()
        return plist

    @property
    def _filters(self) -> dict[str, Any]:
        return pipelines.get_filters(self._dcpl)

    @property
    def chunks(self) -> tuple[int, ...] | None:
        """The shape of a chunk, or None if the dataset is not stored in chunks.

        Examples
        --------
        >>> f.create_dataset("x", (100, 8), "f4", chunks=(10, 8)).chunks
        (10, 8)
        """
        return self._dcpl.get_chunk() if self._dcpl.get_layout() == h5d.CHUNKED else None

    @property
    def compression(self) -> Literal["gzip", "lzf", "szip"] | Any | None:
        """One of "gzip", "lzf", "szip" and None, or "unknown" for any other, such as zstd.

        `filter_names` and `filter_ids` tell the others apart.

        Examples
        --------
        >>> f.create_dataset("x", (100,), "f4", compression="gzip").compression
        'gzip'
        """
        # `Any` stands for "unknown", so that type checkers let the result go to `compression=`.
        return pipelines.compression_of(self._filters)

    @property
    def compression_opts(self) -> Any:
        """The level of gzip or the settings of szip; otherwise None.

        Examples
        --------
        >>> f.create_dataset("x", (100,), "f4", compression="gzip").compression_opts
        4
        """
        return self._filters.get(self.compression or "")

    @property
    def filter_ids(self) -> tuple[int, ...]:
        """HDF5's numbers of the filters, in the order in which they are applied when writing.

        Examples
        --------
        >>> f.create_dataset("x", (100,), "f4", compression="gzip", shuffle=True).filter_ids
        (2, 1)
        """
        return tuple(number for number, *_ in pipelines.pipeline(self._dcpl))

    @property
    def filter_names(self) -> tuple[str, ...]:
        """The stored names of the filters, in the order in which they are applied when writing.

        Examples
        --------
        >>> f.create_dataset("x", (100,), "f4", compression="gzip", shuffle=True).filter_names
        ('shuffle', 'deflate')
        """
        return pipelines.names_in(self._dcpl)

    @property
    def shuffle(self) -> bool:
        """Whether the bytes of numbers are grouped by significance before compression.

        Examples
        --------
        >>> f.create_dataset("x", (100,), "f4", compression="gzip", shuffle=True).shuffle
        True
        """
        return "shuffle" in self._filters

    @property
    def fletcher32(self) -> bool:
        """Whether each chunk has a checksum.

        Examples
        --------
        >>> f.create_dataset("x", (100,), "f4", fletcher32=True).fletcher32
        True
        """
        return "fletcher32" in self._filters

    @property
    def scaleoffset(self) -> int | None:
        """The decimals of floats, or bits of integers, that the scale-offset filter keeps; or None.

        Examples
        --------
        >>> f.create_dataset("x", (100,), "f4", scaleoffset=2).scaleoffset
        2
        """
        settings = self._filters.get("scaleoffset")
        return settings[1] if settings else None

    @property
    def external(self) -> list[tuple[str, int, int]] | None:
        """The name, offset and size of each raw file that holds the data, or None.

        Examples
        --------
        >>> f.create_dataset("x", (100,), "f4", external=[("x.raw", 0, 400)]).external
        [('x.raw', 0, 400)]
        """
        entries = map(self._dcpl.get_external, range(self._dcpl.get_external_count()))
        return [(os.fsdecode(name), offset, size) for name, offset, size in entries] or None

    @property
    def fillvalue(self) -> Any:
        """What an element holds until it is written.

        Examples
        --------
        >>> print(f.create_dataset("x", (100,), "i4", fillvalue=-1).fillvalue)
        -1
        """
        dtype, dcpl = self.dtype, self._dcpl
        is_set = dcpl.fill_value_defined() == h5d.FILL_VALUE_USER_DEFINED
        if dtype.kind == "O" and check_string_dtype(dtype) is None and not is_set:
            return None
        return buffers.get_fill(dcpl if is_set else None, self.id.get_type())

    @property
    def is_virtual(self) -> bool:
        """Whether this is a virtual dataset, whose values lie in other datasets.

        Examples
        --------
        >>> f.create_virtual_dataset("x", h5bind.VirtualLayout(4, "f4")).is_virtual
        True
        """
        return self._dcpl.get_layout() == h5d.VIRTUAL

    def virtual_sources(self) -> list[Any]:
        """Return which sources fill which parts of a virtual dataset.

        Returns
        -------
        list of named tuples
            Each has `vspace`, `file_name`, `dset_name` and `src_space`. The two spaces are
            low-level selections, of this dataset and of the source. The file "." is this one.

        Raises
        ------
        RuntimeError
            If the dataset is not virtual.

        Examples
        --------
        >>> with f.build_virtual_dataset("x", (4,), "f4") as layout:
        ...     layout[:] = h5bind.VirtualSource("raw.h5", "/counts", (4,))
        >>> [(source.file_name, source.dset_name) for source in f["x"].virtual_sources()]
        [('raw.h5', '/counts')]
        """
        dcpl = self.id.get_create_plist()
        if dcpl.get_layout() != h5d.VIRTUAL:
            raise RuntimeError(f"Not a virtual dataset: {describe_object(self.id)}")
        return mappings_in(dcpl)

    # ---- Dimension scales ----

    @property
    def dims(self) -> DimensionManager:
        """The axes, each with its label and dimension scales: a `DimensionManager`.

        Examples
        --------
        >>> x = f.create_dataset("x", (4, 5), "f4")
        >>> x.dims[0].label = "time"
        >>> [axis.label for axis in x.dims]
        ['time', '']
        """
        from h5bind._high.dims import DimensionManager

        return DimensionManager(self)

    @marks.collective("make a scale of")
    def make_scale(self, name: str | bytes = "") -> None:
        """Make this a dimension scale: coordinates to attach to the axes of other datasets.

        Parameters
        ----------
        name : str or bytes
            The name by which an axis finds this scale. It need not be the dataset's own.

        Raises
        ------
        RuntimeError
            If the dataset has scales of its own, or the file is read-only.

        Examples
        --------
        >>> f["t"], f["x"] = [0.0, 0.5], [7, 8]
        >>> f["t"].make_scale("seconds")
        >>> f["x"].dims[0].attach_scale(f["t"])
        >>> f["x"].dims[0]["seconds"][:]
        array([0. , 0.5])
        """
        h5ds.set_scale(self.id, encode_name(name))

    @property
    def is_scale(self) -> bool:
        """Whether this is a dimension scale.

        Examples
        --------
        >>> f["t"] = [0.0, 0.5]
        >>> f["t"].make_scale()
        >>> f["t"].is_scale
        True
        """
        return h5ds.is_scale(self.id)

    def __repr__(self) -> str:
        if not self:
            return "<Closed HDF5 dataset>"
        name = self._shown_name(whole=False)
        return f'<HDF5 dataset {name}: shape {self.shape}, type "{self.dtype.str}">'
