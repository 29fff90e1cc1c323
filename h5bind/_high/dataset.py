"""Datasets: arrays in a file, indexed as in NumPy."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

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


@wraps(h5d.DatasetID)
class Dataset(HLObject):
    """An array in a file. Indexing reads from it, and assigning to an index writes to it."""

    # What cannot change is looked up once and then, as in h5py, outlives the file.
    _fixed_shape: tuple[int, ...] | None = None
    _last_shape: tuple[int, ...] | None = None  # in a read-only file, even one that has changed
    _known_dtype: np.dtype[Any] | None = None
    _creation_plist: h5p.PropDCID | None = None

    def __init__(self, bind: h5d.DatasetID, *, readonly: bool = False) -> None:
        """Wrap a low-level identifier. `readonly` is h5py's hint to cache, and not needed here."""
        if not isinstance(bind, h5d.DatasetID):
            raise ValueError(f"{bind!r} is not a DatasetID")
        self._id = bind

    # ---- Shape and type ----

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis; None if the dataset is `Empty`. Setting it resizes."""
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
        """How far each axis can be resized, with None for no limit."""
        limits: Any = self.id.get_space().get_simple_extent_dims(True)
        return limits and tuple(None if n == h5s.UNLIMITED else n for n in limits)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape or ())

    @property
    def size(self) -> int:
        """The number of elements; None if the dataset is `Empty`."""
        shape: Any = self.shape
        size: int = None if shape is None else math.prod(shape)  # type: ignore[assignment]
        return size

    @property
    def nbytes(self) -> int:
        """The size of the whole dataset as an array."""
        return (self.size or 0) * self.dtype.itemsize

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements."""
        dtype = self._known_dtype
        if dtype is None:
            dtype = self._known_dtype = resizing.dtype_of(self._id)
        return dtype

    @marks.collective("resize")
    def resize(self, size: Any, axis: int | None = None) -> None:
        """Change the shape to `size` or, given an `axis`, that axis to the length `size`.

        Elements keep their indices: new ones hold the fill value, and those cut off are lost.
        """
        resizing.resize(self._id, size, axis)

    @marks.collective("append to", marks.renamed(rows="data"))
    def append(self, rows: Any) -> None:
        """Add one item, or an array of them, at the end of the first axis.

        Threads may append at once. If it fails, the length stays as it was.
        """
        if HAS_MPI and mpi_files.locate(self._id):
            with self.collective:
                appending.append(self, rows)
        else:
            appending.append(self, rows)

    def len(self) -> int:
        """Return the length of the first axis."""
        shape = self.shape
        if not shape:
            raise TypeError(f"Attempt to take len() of scalar dataset {describe_object(self.id)}")
        return shape[0]

    def __len__(self) -> int:
        return self.len()

    # ---- Reading and writing ----

    __getitem__ = marks.collective_in_block(writes=False)(reading.get_item)

    @marks.collective_in_block(writes=False)
    def _read(self, key: Any, **how: Any) -> Any:
        if type(key) is RegionReference:
            key, how["orthogonal"] = self._region_index(key)
            if key is None:
                return Empty(self.dtype)
        return _read(self._id, key, **how)

    __setitem__ = marks.collective_in_block(writes=True)(writing.set_item)

    def _region_index(self, ref: RegionReference) -> tuple[Any, bool]:
        from h5bind._high.regions import region_index

        return region_index(self.id, ref)

    def __iter__(self) -> Iterator[Any]:
        if not self.shape:
            raise TypeError(f"Can't iterate over a scalar dataset: {describe_object(self.id)}")
        if type(self).__getitem__ is not Dataset.__getitem__:  # which may treat each row itself
            return (self[row] for row in range(self.shape[0]))
        return row_blocks.rows_of(self, self.shape[0])

    @marks.collective_in_block(writes=False)
    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        refuse_to_share(self, copy)
        if self.shape is None:
            raise TypeError(f"{describe_object(self.id)} is Empty, which no array can stand for")
        values: NDArray[Any] = self._read(..., dtype=None if dtype is None else np.dtype(dtype))
        return values

    @property
    def oindex(self) -> OrthogonalIndex:
        """Indexing in which each list or mask selects along its own axis.

        `ds.oindex[[0, 2], [1, 3]]` is the 2 by 2 array where those rows and columns cross.
        """
        return OrthogonalIndex(self)

    def astype(self, dtype: DTypeLike) -> Any:
        """Return a view that converts to `dtype` while it reads: `ds.astype("f4")[:10]`."""
        dtype = np.dtype(dtype)
        if dtype.kind == "T":
            self._string_info("astype('T')")
        return self if dtype == self.dtype else AsTypeView(self, dtype)

    def asstr(self, encoding: str | None = None, errors: str = "strict") -> AsStrView:
        """Return a view that reads strings as `str`, by default in their declared encoding."""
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
        """Return a view of one field of a compound type, or of a list of them."""
        return FieldsView(self, self.dtype if _prior_dtype is None else _prior_dtype, names)

    @marks.collective_in_block(writes=False)
    def read_direct(self, dest: NDArray[Any], source_sel: Any = None, dest_sel: Any = None) -> None:
        """Do `dest[dest_sel] = self[source_sel]`, where possible without an array in between."""
        self._check_direct(dest)
        if not dest.flags.writeable:
            raise TypeError("Array must be C-contiguous and writable")
        source = ... if source_sel is None else source_sel
        place = ... if dest_sel is None else numpy_index(dest.shape, dest_sel)
        part = np.asarray(dest[place])
        values = self._read(source, dtype=dest.dtype, out=part)
        if values is not part or not np.may_share_memory(part, dest):
            try:
                dest[place] = values
            except ValueError:
                shapes = f"{np.shape(values)} -> {part.shape}"
                raise TypeError(f"Can't broadcast {shapes} ({describe_object(self.id)})") from None

    @marks.collective_in_block(writes=True)
    def write_direct(
        self, source: NDArray[Any], source_sel: Any = None, dest_sel: Any = None
    ) -> None:
        """Do `self[dest_sel] = source[source_sel]`."""
        self._check_direct(source)
        if source_sel is not None:
            source = np.asanyarray(source[numpy_index(source.shape, source_sel)], source.dtype)
        self[... if dest_sel is None else dest_sel] = source

    def _check_direct(self, array: NDArray[Any]) -> None:
        if self.shape is None:
            raise TypeError(f"{describe_object(self.id)} is Empty, which no array can stand for")
        if not isinstance(array, np.ndarray) or not array.flags.c_contiguous:
            raise TypeError("Array must be C-contiguous")

    def mmap(self, mode: Literal["r", "r+"] = "r") -> np.memmap[Any, Any]:
        """Return a NumPy memory map of a contiguous dataset, or say why there can be none.

        It sees the dataset's writes and, with mode "r+", the dataset sees its writes.
        """
        from h5bind._high import memory_maps

        return memory_maps.map_dataset(self, mode)

    def iter_chunks(self, sel: Any = None) -> Iterator[tuple[slice, ...]]:
        """Iterate over the chunks, or over their parts within `sel`, as tuples of slices."""
        chunks = self.chunks
        if chunks is None:
            raise TypeError(f"Chunked dataset required, but {describe_object(self.id)} is not")
        return chunk_slices(self.shape, chunks, sel)

    @marks.collective("flush the file of")
    def flush(self) -> None:
        """Put this dataset's data and shape in the file, where SWMR readers can see them.

        While there is an undo file, the whole file is flushed, so that a kill keeps them.
        """
        if mpi_files.locate(self.id):
            h5f.flush(self.id)  # libhdf5 cannot flush less in parallel
        else:
            self.id.flush()

    def refresh(self) -> None:
        """Take notice of what an SWMR writer, or one that ignores the lock, has flushed since."""
        self.id.refresh()
        self._fixed_shape = None

    def follow(self, timeout: float | None = None) -> Iterator[NDArray[Any]]:
        """Yield the rows that are there and then those that are added, in blocks, each row once.

        It ends when nothing has come for `timeout` seconds, or when nothing can: the dataset is at
        its `maxshape`, or the file is read without `swmr=True` or `locking=False`.
        """
        from h5bind._high import following

        return following.follow(self, self, timeout)

    # ---- MPI ----

    @property
    def collective(self) -> AbstractContextManager[None]:
        """A `with` block in which each read and write of this dataset is one call of all ranks."""
        from h5bind._high.mpi.collective import CollectiveBlock

        return CollectiveBlock(self)

    def read_distributed(self, axis: int = 0) -> Any:
        """Return this rank's even share along `axis`, collectively; in a serial file, all."""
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
        """The shape of a chunk, or None if the dataset has none."""
        return self._dcpl.get_chunk() if self._dcpl.get_layout() == h5d.CHUNKED else None

    @property
    def compression(self) -> str | None:
        """One of "gzip", "lzf", "szip", None, or "unknown" for another filter."""
        return pipelines.compression_of(self._filters)

    @property
    def compression_opts(self) -> Any:
        """The gzip level or the szip settings, or None."""
        return self._filters.get(self.compression or "")

    @property
    def filter_ids(self) -> tuple[int, ...]:
        """The numbers of the filters, in the order in which they encode."""
        return tuple(number for number, *_ in pipelines.pipeline(self._dcpl))

    @property
    def filter_names(self) -> tuple[str, ...]:
        """The names of the filters, in the order in which they encode."""
        return pipelines.names_in(self._dcpl)

    @property
    def shuffle(self) -> bool:
        """Whether bytes are shuffled before they are compressed."""
        return "shuffle" in self._filters

    @property
    def fletcher32(self) -> bool:
        """Whether each chunk has a checksum."""
        return "fletcher32" in self._filters

    @property
    def scaleoffset(self) -> int | None:
        """The bits or decimal digits that the scale-offset filter keeps, or None."""
        settings = self._filters.get("scaleoffset")
        return settings[1] if settings else None

    @property
    def external(self) -> list[tuple[str, int, int]] | None:
        """The name, offset and size of each raw file that holds the data, or None."""
        entries = map(self._dcpl.get_external, range(self._dcpl.get_external_count()))
        return [(os.fsdecode(name), offset, size) for name, offset, size in entries] or None

    @property
    def fillvalue(self) -> Any:
        """What an element holds until it is written."""
        dtype, dcpl = self.dtype, self._dcpl
        is_set = dcpl.fill_value_defined() == h5d.FILL_VALUE_USER_DEFINED
        if dtype.kind == "O" and check_string_dtype(dtype) is None and not is_set:
            return None
        return buffers.get_fill(dcpl if is_set else None, self.id.get_type())

    @property
    def is_virtual(self) -> bool:
        """Whether the data is mapped from other datasets."""
        return self._dcpl.get_layout() == h5d.VIRTUAL

    def virtual_sources(self) -> list[Any]:
        """Return a virtual dataset's mappings: (vspace, file_name, dset_name, src_space)."""
        dcpl = self.id.get_create_plist()
        if dcpl.get_layout() != h5d.VIRTUAL:
            raise RuntimeError(f"Not a virtual dataset: {describe_object(self.id)}")
        return mappings_in(dcpl)

    # ---- Dimension scales ----

    @property
    def dims(self) -> DimensionManager:
        """The labels and dimension scales of the axes."""
        from h5bind._high.dims import DimensionManager

        return DimensionManager(self)

    @marks.collective("make a scale of")
    def make_scale(self, name: str | bytes = "") -> None:
        """Make this a dimension scale, which can be attached to other datasets' axes."""
        h5ds.set_scale(self.id, encode_name(name))

    @property
    def is_scale(self) -> bool:
        """Whether this is a dimension scale."""
        return h5ds.is_scale(self.id)

    def __repr__(self) -> str:
        if not self:
            return "<Closed HDF5 dataset>"
        name = self._shown_name(whole=False)
        return f'<HDF5 dataset {name}: shape {self.shape}, type "{self.dtype.str}">'
