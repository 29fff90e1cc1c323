"""Datasets (H5D): arrays in a file.

A failed read or write raises OSError, and a shape or coordinates of the wrong rank TypeError or
ValueError. A closed identifier, or a question about chunks to a dataset without them, raises
RuntimeError or ValueError with the cause.

Examples
--------
>>> dset = h5d.create(f.id, b"x", h5t.IEEE_F64LE, h5s.create_simple((3,)))
>>> dset.write(h5s.ALL, h5s.ALL, np.arange(3.0))
>>> f["x"][:]
array([0., 1., 2.])
"""

from cpython.buffer cimport (
    PyBUF_ANY_CONTIGUOUS,
    PyBUF_WRITABLE,
    PyBuffer_Release,
    PyObject_GetBuffer,
)
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint32_t

from h5bind._core.mpi.mpi_files cimport give_up
from h5bind._core.routes.buffers cimport read_dataset, write_dataset
from h5bind._core.routes.resizing cimport set_extent
from h5bind._core.runtime.errors cimport check, check_as, check_at, describe
from h5bind._core.runtime.identifiers cimport ObjectID, or_default, take
from h5bind._core.runtime.lock cimport lock
from h5bind._core.runtime.names cimport encode_name
from h5bind._core.runtime.object_paths cimport opened_below
from h5bind._core.storage.chunk_io cimport ABSENT, read_stored, stored_size, write_stored
from h5bind._core.storage.chunk_lengths cimport size_in_file
from h5bind._core.storage.closing cimport flush_file
from h5bind._core.storage.driver cimport expect_unseen_writes, has_undo_file
from h5bind._core.storage.flushing cimport flush_dataset
from h5bind._core.storage.guards cimport Guard, changing_data, creating, handing_over, looking
from h5bind._core.storage.live_files cimport follow_file_of
from h5bind._core.storage.permissions cimport with_access_of
from h5bind._core.storage.reopening cimport Reopening, handles_spoilt_by_refreshing, refresh_handle
from h5bind._core.storage.source_pool cimport refresh_sources
from h5bind._core.storage.states cimport DatasetState, state_of
from h5bind._core.storage.virtual_sources cimport look_again
from h5bind._core.types.datatypes cimport dtype_of
from h5bind._libhdf5.H5 cimport HADDR_UNDEF, haddr_t, hsize_t
from h5bind._libhdf5.H5D cimport (
    H5D_ALLOC_TIME_DEFAULT,
    H5D_ALLOC_TIME_EARLY,
    H5D_ALLOC_TIME_INCR,
    H5D_ALLOC_TIME_LATE,
    H5D_CHUNKED,
    H5D_COMPACT,
    H5D_CONTIGUOUS,
    H5D_FILL_TIME_ALLOC,
    H5D_FILL_TIME_IFSET,
    H5D_FILL_TIME_NEVER,
    H5D_FILL_VALUE_DEFAULT,
    H5D_FILL_VALUE_UNDEFINED,
    H5D_FILL_VALUE_USER_DEFINED,
    H5D_SPACE_STATUS_ALLOCATED,
    H5D_SPACE_STATUS_NOT_ALLOCATED,
    H5D_SPACE_STATUS_PART_ALLOCATED,
    H5D_VDS_FIRST_MISSING,
    H5D_VDS_LAST_AVAILABLE,
    H5D_VIRTUAL,
    H5D_chunk_index_t,
    H5D_space_status_t,
    H5Dcreate2,
    H5Dcreate_anon,
    H5Dget_access_plist,
    H5Dget_chunk_index_type,
    H5Dget_create_plist,
    H5Dget_offset,
    H5Dget_space,
    H5Dget_space_status,
    H5Dget_storage_size,
    H5Dget_type,
    H5Dopen2,
)
from h5bind._libhdf5.H5E cimport H5E_DEFAULT, H5Eget_num
from h5bind._libhdf5.H5I cimport H5Iis_valid, hid_t
from h5bind._libhdf5.H5P cimport (
    H5Pclose,
    H5Pget_chunk,
    H5Pget_external_count,
    H5Pget_layout,
    H5Pget_nfilters,
)
from h5bind._libhdf5.H5S cimport H5S_MAX_RANK, H5Sclose, H5Sget_simple_extent_dims
from h5bind._libhdf5.H5T cimport H5T_REFERENCE, H5T_STRING, H5T_VLEN, H5Tclose
from h5bind._low._chunk_queries cimport (
    all_chunks,
    chunk_at_coordinates,
    chunk_at_index,
    count_chunks,
    reveal_single_chunk,
)
from h5bind._low._dimensions cimport as_tuple, take_shape
from h5bind._low.h5p cimport PropID, wrap_plist
from h5bind._low.h5s cimport SpaceID
from h5bind._low.h5t cimport TypeID, wrap_type

from h5bind._low import _chunk_queries

COMPACT = H5D_COMPACT
CONTIGUOUS = H5D_CONTIGUOUS
CHUNKED = H5D_CHUNKED
VIRTUAL = H5D_VIRTUAL
ALLOC_TIME_DEFAULT = H5D_ALLOC_TIME_DEFAULT
ALLOC_TIME_EARLY = H5D_ALLOC_TIME_EARLY
ALLOC_TIME_LATE = H5D_ALLOC_TIME_LATE
ALLOC_TIME_INCR = H5D_ALLOC_TIME_INCR
SPACE_STATUS_NOT_ALLOCATED = H5D_SPACE_STATUS_NOT_ALLOCATED
SPACE_STATUS_PART_ALLOCATED = H5D_SPACE_STATUS_PART_ALLOCATED
SPACE_STATUS_ALLOCATED = H5D_SPACE_STATUS_ALLOCATED
FILL_TIME_ALLOC = H5D_FILL_TIME_ALLOC
FILL_TIME_NEVER = H5D_FILL_TIME_NEVER
FILL_TIME_IFSET = H5D_FILL_TIME_IFSET
FILL_VALUE_UNDEFINED = H5D_FILL_VALUE_UNDEFINED
FILL_VALUE_DEFAULT = H5D_FILL_VALUE_DEFAULT
FILL_VALUE_USER_DEFINED = H5D_FILL_VALUE_USER_DEFINED
VDS_FIRST_MISSING = H5D_VDS_FIRST_MISSING
VDS_LAST_AVAILABLE = H5D_VDS_LAST_AVAILABLE

StoreInfo = _chunk_queries.StoreInfo


cdef class DatasetID(DatasetHandle):
    """An open dataset, from `create`, `open` or `Dataset.id`.

    Examples
    --------
    >>> dset = f.create_dataset("x", data=[1, 2, 3], dtype="i4").id
    >>> h5bind.Dataset(dset).name
    '/x'
    """

    def __cinit__(self):
        self.closer = give_up

    @property
    def id(self):
        """The identifier as an integer, or 0 once the dataset is closed.

        It is for code that calls libhdf5 itself, so reading it hands libhdf5 all pending writes and
        empties h5bind's cache of this dataset. Read it anew for each such use.

        Examples
        --------
        >>> dset = f.create_dataset("x", data=[1, 2, 3], dtype="i4").id
        >>> dset.id > 0
        True
        """
        with lock:
            if self.hid > 0 and H5Iis_valid(self.hid) > 0:
                with handing_over(self, "use"):
                    return self.hid
        return 0

    @property
    def dtype(self):
        """The NumPy dtype in which values are read.

        Examples
        --------
        >>> print(f.create_dataset("x", (2, 3), "f4").id.dtype)
        float32
        """
        cdef hid_t datatype
        with lock:
            datatype = check_at(H5Dget_type(self.hid), self.hid, None)
            try:
                return dtype_of(datatype)
            finally:
                H5Tclose(datatype)

    @property
    def shape(self):
        """The current shape, or None for the null dataspace.

        Examples
        --------
        >>> f.create_dataset("x", (2, 3), "f4").id.shape
        (2, 3)
        """
        with lock:
            return take_shape(open_space(self.hid))

    @property
    def rank(self):
        """The number of axes.

        Examples
        --------
        >>> f.create_dataset("x", (2, 3), "f4").id.rank
        2
        """
        return len(self.shape or ())

    def read(
        self, SpaceID mspace not None, SpaceID fspace not None, arr_obj, TypeID mtype=None,
        PropID dxpl=None,
    ):
        """Read selected elements into an array (H5Dread).

        Parameters
        ----------
        mspace : h5s.SpaceID
            The array's shape and the selection in it, or h5s.ALL for the same as `fspace`.
        fspace : h5s.SpaceID
            The selection in the dataset, or h5s.ALL.
        arr_obj : numpy.ndarray
            Writable and C-contiguous, with room for what `mspace` selects.
        mtype : h5t.TypeID, optional
            The type of the array's elements, by default that of its dtype.
        dxpl : h5p.PropDXID, optional
            Options for the transfer.

        Examples
        --------
        >>> dset = f.create_dataset("x", data=[1, 2, 3], dtype="i4").id
        >>> dset.read(h5s.ALL, h5s.ALL, out := np.empty(3))
        >>> out
        array([1., 2., 3.])
        """
        with lock:
            read_dataset(
                self, mspace.hid, fspace.hid, arr_obj, 0 if mtype is None else mtype.hid,
                or_default(dxpl),
            )

    def write(
        self, SpaceID mspace not None, SpaceID fspace not None, arr_obj, TypeID mtype=None,
        PropID dxpl=None,
    ):
        """Write selected elements from an array (H5Dwrite).

        Parameters
        ----------
        mspace : h5s.SpaceID
            The array's shape and the selection in it, or h5s.ALL for the same as `fspace`.
        fspace : h5s.SpaceID
            The selection in the dataset, or h5s.ALL.
        arr_obj : numpy.ndarray
            C-contiguous, and large enough for what `mspace` selects.
        mtype : h5t.TypeID, optional
            The type of the array's elements, by default that of its dtype.
        dxpl : h5p.PropDXID, optional
            Options for the transfer.

        Examples
        --------
        >>> dset = f.create_dataset("x", data=[1, 2, 3], dtype="i4").id
        >>> (last := dset.get_space()).select_elements([[2]])
        >>> dset.write(h5s.create_simple((1,)), last, np.array([9]))
        >>> f["x"][:].tolist()
        [1, 2, 9]
        """
        write_dataset(
            self, mspace.hid, fspace.hid, arr_obj, 0 if mtype is None else mtype.hid,
            or_default(dxpl),
        )

    def extend(self, tuple shape not None):
        """Grow each axis that is shorter than asked for, and shrink none (H5Dset_extent).

        Parameters
        ----------
        shape : tuple of int
            The least shape, within the maximum shape.

        Examples
        --------
        >>> dset = f.create_dataset("x", (2, 3), "f4", maxshape=(None, 3)).id
        >>> dset.extend((5, 1))
        >>> dset.shape
        (5, 3)
        """
        with lock:
            current = self.shape or ()
            require_rank(self.hid, "New shape", len(shape), len(current))
            self.set_extent(tuple(map(max, shape, current)))

    def set_extent(self, tuple shape not None):
        """Change the shape of a chunked dataset, discarding data outside it (H5Dset_extent).

        Parameters
        ----------
        shape : tuple of int
            The new shape, within the maximum shape.

        Examples
        --------
        >>> dset = f.create_dataset("x", (2, 3), "f4", maxshape=(None, 3)).id
        >>> dset.set_extent((5, 1))
        >>> dset.shape
        (5, 1)
        """
        cdef int64_t extent[H5S_MAX_RANK]
        cdef hsize_t length
        with lock:
            require_rank(self.hid, "New shape", len(shape), self.rank)
            elements = 1
            for axis, length in enumerate(shape):
                extent[axis] = length
                elements *= length or 1
            if elements >> 63:
                raise OverflowError(f"The shape {shape} is too large: {describe(self.hid)}")
            set_extent(self, extent)

    def get_space(self):
        """Return a copy of the dataspace, with everything selected (H5Dget_space).

        Returns
        -------
        h5s.SpaceID

        Examples
        --------
        >>> f.create_dataset("x", (2, 3), "f4").id.get_space().get_select_npoints()
        6
        """
        with lock:
            return take(SpaceID, open_space(self.hid))

    def get_space_status(self):
        """Return how much of the storage is allocated (H5Dget_space_status).

        Returns
        -------
        int
            SPACE_STATUS_NOT_ALLOCATED, SPACE_STATUS_PART_ALLOCATED or SPACE_STATUS_ALLOCATED.

        Examples
        --------
        >>> dset = f.create_dataset("x", data=[1, 2, 3], dtype="i4").id
        >>> dset.get_space_status() == h5d.SPACE_STATUS_ALLOCATED
        True
        """
        cdef H5D_space_status_t status
        cdef Guard guard = looking(self, "examine the storage of")
        with guard:
            reveal_single_chunk(guard.state, self.hid)
            check_at(H5Dget_space_status(self.hid, &status), self.hid, None)
        return <int>status

    def get_type(self):
        """Return a copy of the datatype in the file (H5Dget_type).

        Returns
        -------
        h5t.TypeID

        Examples
        --------
        >>> f.create_dataset("x", (3,), ">i2").id.get_type() == h5t.STD_I16BE
        True
        """
        with lock:
            return wrap_type(check_at(H5Dget_type(self.hid), self.hid, None))

    def get_create_plist(self):
        """Return a copy of the options with which the dataset was created (H5Dget_create_plist).

        Returns
        -------
        h5p.PropDCID

        Examples
        --------
        >>> f.create_dataset("x", (8,), "f4", chunks=(2,)).id.get_create_plist().get_chunk()
        (2,)
        """
        with lock:
            return wrap_plist(check_at(H5Dget_create_plist(self.hid), self.hid, None))

    def get_access_plist(self):
        """Return a copy of the options with which the dataset was opened (H5Dget_access_plist).

        Returns
        -------
        h5p.PropDAID

        Examples
        --------
        >>> dset = f.create_dataset("x", (8,), "f4", chunks=(2,), rdcc_nbytes=4096).id
        >>> dset.get_access_plist().get_chunk_cache()[1]
        4096
        """
        with lock:
            return wrap_plist(check_at(H5Dget_access_plist(self.hid), self.hid, None))

    def get_offset(self):
        """Return the byte of the file at which contiguous data starts (H5Dget_offset).

        Returns
        -------
        int or None
            None if the data is chunked, compact, external or not yet written.

        Examples
        --------
        >>> dset = f.create_dataset("x", data=[1, 2, 3], dtype="i4").id
        >>> f.flush()
        >>> np.fromfile(f.filename, "i4", 3, offset=dset.get_offset()).tolist()
        [1, 2, 3]
        """
        cdef haddr_t offset
        with lock:
            if not self.valid:
                return None
            offset = H5Dget_offset(self.hid)
            # libhdf5 adds the user block's size even to HADDR_UNDEF, so check the storage too.
            if offset == HADDR_UNDEF or self.get_storage_size() == 0:
                return None
            expect_unseen_writes(self.hid)  # the caller may map the data and write to it
            return None if has_external_storage(self.hid) else offset

    def get_storage_size(self):
        """Return the bytes allocated for the data, after compression (H5Dget_storage_size).

        Returns
        -------
        int

        Examples
        --------
        >>> dset = f.create_dataset("x", data=[1, 2, 3], dtype="i4").id
        >>> dset.get_storage_size()
        12
        """
        cdef hsize_t size
        if not self.valid:
            raise ValueError("Invalid dataset identifier (the dataset or its file is closed)")
        cdef Guard guard = looking(self, "examine the storage of")
        with guard:
            reveal_single_chunk(guard.state, self.hid)
            with nogil:
                size = H5Dget_storage_size(self.hid)
            # H5Dget_storage_size returns 0 both for no storage and for a failure.
            if size == 0 and H5Eget_num(H5E_DEFAULT) > 0:
                check_at(-1, self.hid, None)
        return size

    def flush(self):
        """Write the dataset's data and metadata to the file, for SWMR readers (H5Dflush).

        Examples
        --------
        >>> dset = f.create_dataset("x", data=np.bytes_("a sample")).id
        >>> dset.flush()
        >>> b"a sample" in np.fromfile(f.filename, "u1").tobytes()
        True
        """
        cdef Guard guard = looking(self, "flush")
        with guard:
            # Recovery after a kill goes back to the last flush of the whole file.
            if has_undo_file(self.hid):
                flush_file(self, False)
            else:
                flush_dataset(self.hid)
            guard.raise_failures()

    def refresh(self):
        """Forget what is cached of the dataset, to see what a SWMR writer added (H5Drefresh).

        Examples
        --------
        >>> dset = f.create_dataset("x", data=[1, 2, 3], dtype="i4").id
        >>> dset.refresh()
        >>> dset.shape
        (3,)
        """
        with lock:
            follow_file_of(self.hid)
            refresh_sources(self.hid)
            with handing_over(self, "refresh"), Reopening(handles_spoilt_by_refreshing(self.hid)):
                refresh_handle(self.hid)
                look_again(self.hid)

    def write_direct_chunk(self, offsets, data, uint32_t filter_mask=0, PropID dxpl=None):
        """Store bytes as a chunk, without converting or filtering them (H5Dwrite_chunk).

        Parameters
        ----------
        offsets : tuple of int
            The coordinates of the chunk's first element.
        data : bytes-like
            The chunk as it is to lie in the file, already compressed. If the dataset has no
            filters, bytes beyond the size of a chunk are left out.
        filter_mask : int, optional
            Set bit i if the dataset's filter i has not been applied to `data`.
        dxpl : h5p.PropDXID, optional
            Options for the transfer.

        Raises
        ------
        ValueError
            If `data` is empty, or is unfiltered and shorter than a chunk.
        OSError
            If the dataset is not chunked, or no chunk starts at `offsets`.

        Examples
        --------
        >>> dset = f.create_dataset("x", data=[1, 2, 3, 4], dtype="u1", chunks=(2,)).id
        >>> dset.write_direct_chunk((2,), bytes([8, 9]))
        >>> f["x"][:].tolist()
        [1, 2, 8, 9]
        """
        cdef hsize_t origin[H5S_MAX_RANK]
        cdef Py_buffer view
        cdef size_t size
        cdef Guard guard
        PyObject_GetBuffer(data, &view, PyBUF_ANY_CONTIGUOUS)
        try:
            with lock:
                if not parse_origin(self.hid, offsets, origin):
                    raise OSError(
                        f"Unable to write chunk {tuple(offsets)} (offset exceeds dimensions of "
                        f"dataset): {describe(self.hid)}"
                    )
                self.require_whole_chunk(view.len, filter_mask)
                guard = changing_data(self, "write a chunk of")
                with guard:
                    guard.state.inspected = None
                    size = bytes_to_store(self, origin, view.len)
                    write_stored(self.hid, or_default(dxpl), origin, filter_mask, view.buf, size)
        finally:
            PyBuffer_Release(&view)

    cdef int require_whole_chunk(self, size_t size, unsigned filter_mask) except -1:
        """Refuse unfiltered bytes too few for a chunk, since libhdf5 would read past their end."""
        cdef hsize_t sizes[H5S_MAX_RANK]
        cdef hid_t dcpl
        if self.plain_chunk_bytes is None:
            total = element_size_in_file(self)
            dcpl = check_at(H5Dget_create_plist(self.hid), self.hid, None)
            try:
                if H5Pget_layout(dcpl) != H5D_CHUNKED:
                    raise OSError(
                        f"Unable to write chunk (not a chunked dataset): {describe(self.hid)}"
                    )
                for length in as_tuple(sizes, check(H5Pget_chunk(dcpl, H5S_MAX_RANK, sizes))):
                    total *= length
                self.filter_bits = (1ULL << check(H5Pget_nfilters(dcpl))) - 1
            finally:
                H5Pclose(dcpl)
            self.plain_chunk_bytes = total
        if size == 0:
            raise ValueError(f"A chunk cannot be empty: {describe(self.hid)}")
        if self.filter_bits & ~filter_mask == 0 and size < self.plain_chunk_bytes:
            raise ValueError(
                f"An unfiltered chunk needs {self.plain_chunk_bytes} bytes, not {size}: "
                f"{describe(self.hid)}"
            )
        return 0

    def read_direct_chunk(self, offsets, PropID dxpl=None, out=None):
        """Return a chunk as it is stored, without undoing its filters (H5Dread_chunk).

        Parameters
        ----------
        offsets : tuple of int
            The coordinates of the chunk's first element.
        dxpl : h5p.PropDXID, optional
            Options for the transfer.
        out : bytes-like, optional
            A writable, one-dimensional buffer of bytes to read into.

        Returns
        -------
        filter_mask : int
            Bit i is set if the dataset's filter i was skipped.
        data : bytes or memoryview
            The chunk; with `out`, a view of the part that was filled.

        Raises
        ------
        RuntimeError
            If the chunk has not been written.
        ValueError
            If `out` is too small.

        Examples
        --------
        >>> dset = f.create_dataset("x", data=[1, 2, 3, 4], dtype="u1", chunks=(2,)).id
        >>> mask, data = dset.read_direct_chunk((2,))
        >>> mask, list(data)
        (0, [3, 4])
        """
        cdef hsize_t origin[H5S_MAX_RANK]
        cdef Py_ssize_t size = 0
        cdef long long mask = ABSENT
        cdef Py_buffer view
        cdef H5D_chunk_index_t kind
        cdef Guard guard = looking(self, "read a chunk of")
        with guard:
            # Called only as the cheapest way to refuse a dataset that has no chunks.
            check_as(
                H5Dget_chunk_index_type(self.hid, &kind),
                RuntimeError, "read a chunk of", self.hid, None,
            )
            reveal_single_chunk(guard.state, self.hid)
            if parse_origin(self.hid, offsets, origin):
                size = stored_size(self.hid, origin)
            if size and out is None:
                out = PyBytes_FromStringAndSize(NULL, size)
                mask = read_stored(self.hid, or_default(dxpl), origin, PyBytes_AS_STRING(out), size)
            elif size:
                PyObject_GetBuffer(out, &view, PyBUF_WRITABLE)
                try:
                    out = memoryview(out)
                    if out.ndim != 1 or out.format not in ("B", "b", "c"):
                        raise ValueError("out must be a one-dimensional buffer of bytes")
                    if view.len < size:
                        raise ValueError(f"out has {view.len} bytes, but the chunk has {size}")
                    mask = read_stored(self.hid, or_default(dxpl), origin, view.buf, size)
                    out = out[:size]
                finally:
                    PyBuffer_Release(&view)
            if mask == ABSENT:
                raise RuntimeError(
                    f"Unable to read chunk {tuple(offsets)} (chunk storage is not allocated): "
                    f"{describe(self.hid)}"
                )
        return mask, out

    def get_num_chunks(self, SpaceID space=None):
        """Return how many chunks have been written (H5Dget_num_chunks).

        Parameters
        ----------
        space : h5s.SpaceID, optional
            Ignored, as in libhdf5.

        Returns
        -------
        int

        Examples
        --------
        >>> dset = f.create_dataset("x", data=[1, 2, 3, 4], dtype="u1", chunks=(2,)).id
        >>> dset.get_num_chunks()
        2
        """
        cdef Guard guard = looking(self, "examine the storage of")
        with guard:
            return count_chunks(guard.state, self.hid)

    def get_chunk_info(self, hsize_t index, SpaceID space=None):
        """Return where one of the written chunks is stored (H5Dget_chunk_info).

        Parameters
        ----------
        index : int
            Its position among them, below `get_num_chunks()`.
        space : h5s.SpaceID, optional
            Ignored, as in libhdf5.

        Returns
        -------
        StoreInfo

        Examples
        --------
        >>> dset = f.create_dataset("x", data=[1, 2, 3, 4], dtype="u1", chunks=(2,)).id
        >>> dset.get_chunk_info(1).chunk_offset
        (2,)
        """
        cdef Guard guard = looking(self, "examine the storage of")
        with guard:
            return chunk_at_index(guard.state, self.hid, index)

    def get_chunk_info_by_coord(self, tuple chunk_offset not None):
        """Return where the chunk at some coordinates is stored (H5Dget_chunk_info_by_coord).

        Parameters
        ----------
        chunk_offset : tuple of int
            The coordinates of the chunk's first element.

        Returns
        -------
        StoreInfo
            Its `size` is 0 if the chunk has not been written.

        Examples
        --------
        >>> dset = f.create_dataset("x", data=[1, 2, 3, 4], dtype="u1", chunks=(2,)).id
        >>> dset.get_chunk_info_by_coord((2,)).size
        2
        """
        cdef Guard guard = looking(self, "examine the storage of")
        with guard:
            return chunk_at_coordinates(guard.state, self.hid, chunk_offset)

    def chunk_iter(self, func, PropID dxpl=None):
        """Call a function for each written chunk (H5Dchunk_iter, also where libhdf5 lacks it).

        Parameters
        ----------
        func : callable
            Takes a StoreInfo. A result other than None ends the iteration.
        dxpl : h5p.PropDXID, optional
            Options for the transfer.

        Returns
        -------
        object
            The result that ended the iteration, or None.

        Examples
        --------
        >>> dset = f.create_dataset("x", data=[1, 2, 3, 4], dtype="u1", chunks=(2,)).id
        >>> dset.chunk_iter(lambda chunk: print(chunk.chunk_offset, chunk.size))
        (0,) 2
        (2,) 2
        """
        cdef Guard guard = looking(self, "examine the storage of")
        with guard:
            chunks = all_chunks(guard.state, self.hid, or_default(dxpl))
        for chunk in chunks:
            result = func(chunk)
            if result is not None:
                return result


def create(
    ObjectID loc not None, name, TypeID tid not None, SpaceID space not None, PropID dcpl=None,
    PropID lcpl=None, PropID dapl=None,
):
    """Create a dataset (H5Dcreate2, H5Dcreate_anon).

    Parameters
    ----------
    loc : h5g.GroupID
        The file or group at which `name` starts.
    name : bytes, str or None
        Its path. With None, it is deleted on closing unless `h5o.link` names it.
    tid : h5t.TypeID
        The type in the file.
    space : h5s.SpaceID
        The shape and the maximum shape.
    dcpl : h5p.PropDCID, optional
        Options for storage: chunks, filters and the fill value.
    lcpl : h5p.PropLCID, optional
        Options for the new link.
    dapl : h5p.PropDAID, optional
        Options for access, such as the chunk cache.

    Returns
    -------
    DatasetID

    Raises
    ------
    ValueError
        If the name is taken, or the options do not suit the type and the shape.

    Examples
    --------
    >>> h5d.create(f.id, b"x", h5t.IEEE_F32LE, h5s.create_simple((2, 3))).shape
    (2, 3)
    """
    cdef bytes link = None if name is None else encode_name(name)
    cdef hid_t dataset
    with creating(loc, "create dataset", ValueError, link):
        if link is None:
            dataset = H5Dcreate_anon(
                loc.hid, tid.hid, space.hid, or_default(dcpl), or_default(dapl)
            )
        else:
            dataset = H5Dcreate2(
                loc.hid, link, tid.hid, space.hid, or_default(lcpl), or_default(dcpl),
                or_default(dapl),
            )
        return take(DatasetID, check_as(dataset, ValueError, "create dataset", loc.hid, link))


def open(ObjectID loc not None, name, PropID dapl=None):
    """Open a dataset (H5Dopen2).

    Parameters
    ----------
    loc : h5g.GroupID
        The file or group at which `name` starts.
    name : bytes or str
        Its path.
    dapl : h5p.PropDAID, optional
        Options for access, such as the chunk cache.

    Returns
    -------
    DatasetID

    Raises
    ------
    KeyError
        If there is no such object.

    Examples
    --------
    >>> f["run/x"] = [1, 2, 3]
    >>> h5d.open(f.id, b"run/x").shape
    (3,)
    """
    cdef bytes link = encode_name(name)
    with lock:
        dataset = check_as(
            H5Dopen2(loc.hid, link, or_default(dapl)), KeyError, "open dataset", loc.hid, link
        )
        opened_below(loc.hid, link, dataset)
        return take(DatasetID, with_access_of(loc.hid, dataset, or_default(dapl)))


cdef hid_t open_space(hid_t dataset) except -1:
    return check_as(H5Dget_space(dataset), RuntimeError, "get the dataspace of", dataset, None)


cdef size_t element_size_in_file(DatasetID dataset) except? 0:
    """Return the bytes that an element takes in a chunk, or 0 if that cannot be known."""
    cdef DatasetState state = state_of(dataset.hid, "write a chunk of")
    try:
        return size_in_file(dataset.hid, state.element(dataset.hid), state.file.address_size)
    except TypeError:  # the type has no dtype
        datatype = dataset.get_type()
        may_differ = map(datatype.detect_class, (H5T_STRING, H5T_VLEN, H5T_REFERENCE))
        return 0 if any(may_differ) else datatype.get_size()


cdef size_t bytes_to_store(DatasetID dataset, const hsize_t *origin, size_t size) except? 0:
    """Return how many of a direct chunk's bytes to write, after `require_whole_chunk`.

    Without filters, libhdf5 rewrites a chunk in place, and lets a surplus overwrite what follows.
    """
    if dataset.filter_bits:
        return size
    cdef int64_t room = dataset.plain_chunk_bytes or stored_size(dataset.hid, origin)
    return min(size, <size_t>room) if room > 0 else size


cdef bint has_external_storage(hid_t dataset) except -1:
    cdef hid_t dcpl = check(H5Dget_create_plist(dataset))
    try:
        return check(H5Pget_external_count(dcpl)) > 0
    finally:
        H5Pclose(dcpl)


cdef int require_rank(hid_t dataset, str what, Py_ssize_t length, int rank) except -1:
    if length != rank:
        raise TypeError(
            f"{what} length ({length}) must match dataset rank ({rank}): {describe(dataset)}"
        )
    return 0


cdef bint parse_origin(hid_t dataset, object offsets, hsize_t *origin) except -1:
    """Fill in `origin`, and return whether a chunk can be there.

    One just past the end of an axis can, if the axis may grow.
    """
    cdef hsize_t shape[H5S_MAX_RANK]
    cdef hsize_t limits[H5S_MAX_RANK]
    cdef int axis, rank
    cdef bint inside = True
    cdef hid_t space = open_space(dataset)
    try:
        rank = check(H5Sget_simple_extent_dims(space, shape, limits))
    finally:
        H5Sclose(space)
    require_rank(dataset, "Offsets", len(offsets), rank)
    for axis in range(rank):
        origin[axis] = offsets[axis]
        inside = inside and origin[axis] <= shape[axis] and origin[axis] < limits[axis]
    return inside
