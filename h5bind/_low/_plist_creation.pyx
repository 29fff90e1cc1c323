"""Property lists for creating and copying files, objects and links."""

from libc.stdint cimport int64_t

from h5bind._core.routes.buffers cimport read_fill_value, write_fill_value
from h5bind._core.runtime.errors cimport check
from h5bind._core.runtime.identifiers cimport take
from h5bind._core.runtime.lock cimport lock
from h5bind._core.runtime.names cimport encode_name
from h5bind._libhdf5 cimport H5P
from h5bind._libhdf5.H5 cimport hbool_t, hsize_t
from h5bind._libhdf5.H5D cimport H5D_alloc_time_t, H5D_fill_time_t, H5D_fill_value_t, H5D_layout_t
from h5bind._libhdf5.H5F cimport H5F_fspace_strategy_t
from h5bind._libhdf5.H5I cimport hid_t
from h5bind._libhdf5.H5S cimport H5S_MAX_RANK
from h5bind._libhdf5.H5T cimport H5T_cset_t
from h5bind._libhdf5.H5Z cimport H5Z_SO_scale_type_t
from h5bind._low._arguments cimport encode_path, fill_sizes
from h5bind._low._dimensions cimport as_tuple
from h5bind._low.h5s cimport SpaceID

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from posix.types cimport off_t

import os

from h5bind._core.runtime.warning_types import DataLossWarning, warn

ctypedef ssize_t (*source_name_getter_t)(hid_t, size_t, char *, size_t) noexcept nogil

cdef enum:
    MAX_FILTER_VALUES = 256  # libhdf5 refuses to report more


cdef class PropCopyID(PropInstanceID):
    """Options for `h5o.copy`, from `h5p.create(h5p.OBJECT_COPY)`.

    Examples
    --------
    >>> f.create_group("run").attrs["gain"] = 1.5
    >>> (copypl := h5p.create(h5p.OBJECT_COPY)).set_copy_object(h5o.COPY_WITHOUT_ATTR_FLAG)
    >>> h5o.copy(f.id, b"run", f.id, b"bare", copypl)
    >>> list(f["bare"].attrs)
    []
    """

    def set_copy_object(self, unsigned flags):
        """Say what a copy includes (H5Pset_copy_object).

        Parameters
        ----------
        flags : int
            Any of h5o's COPY_SHALLOW_HIERARCHY_FLAG, COPY_EXPAND_SOFT_LINK_FLAG,
            COPY_EXPAND_EXT_LINK_FLAG, COPY_EXPAND_REFERENCE_FLAG, COPY_WITHOUT_ATTR_FLAG and
            COPY_PRESERVE_NULL_FLAG, combined.

        Examples
        --------
        >>> copypl = h5p.create(h5p.OBJECT_COPY)
        >>> copypl.set_copy_object(h5o.COPY_WITHOUT_ATTR_FLAG)
        >>> copypl.get_copy_object() == h5o.COPY_WITHOUT_ATTR_FLAG
        True
        """
        with lock:
            check(H5P.H5Pset_copy_object(self.hid, flags))

    def get_copy_object(self):
        """Return what a copy includes (H5Pget_copy_object).

        Returns
        -------
        int
            The h5o.COPY_ flags, combined.

        Examples
        --------
        >>> copypl = h5p.create(h5p.OBJECT_COPY)
        >>> copypl.set_copy_object(h5o.COPY_WITHOUT_ATTR_FLAG)
        >>> copypl.get_copy_object() == h5o.COPY_WITHOUT_ATTR_FLAG
        True
        """
        cdef unsigned flags
        with lock:
            check(H5P.H5Pget_copy_object(self.hid, &flags))
        return flags


cdef class PropCreateID(PropInstanceID):
    """The base of the options for creating a link, a file or an object.

    Examples
    --------
    >>> isinstance(h5p.create(h5p.LINK_CREATE), h5p.PropCreateID)
    True
    """


cdef class PropLCID(PropCreateID):
    """Options for creating a link, from `h5p.create(h5p.LINK_CREATE)`.

    Examples
    --------
    >>> lcpl = h5p.create(h5p.LINK_CREATE)
    >>> lcpl.set_create_intermediate_group(True)
    >>> h5i.get_name(h5g.create(f.id, b"2024/june/run", lcpl))
    b'/2024/june/run'
    """

    def set_char_encoding(self, int encoding):
        """Mark the character set of the link's name (H5Pset_char_encoding).

        Parameters
        ----------
        encoding : int
            h5t.CSET_ASCII or h5t.CSET_UTF8.

        Examples
        --------
        >>> lcpl = h5p.create(h5p.LINK_CREATE)
        >>> lcpl.set_char_encoding(h5t.CSET_UTF8)
        >>> lcpl.get_char_encoding() == h5t.CSET_UTF8
        True
        """
        with lock:
            check(H5P.H5Pset_char_encoding(self.hid, <H5T_cset_t>encoding))

    def get_char_encoding(self):
        """Return the character set of the link's name (H5Pget_char_encoding).

        Returns
        -------
        int
            h5t.CSET_ASCII or h5t.CSET_UTF8.

        Examples
        --------
        >>> lcpl = h5p.create(h5p.LINK_CREATE)
        >>> lcpl.set_char_encoding(h5t.CSET_UTF8)
        >>> lcpl.get_char_encoding() == h5t.CSET_UTF8
        True
        """
        cdef H5T_cset_t encoding
        with lock:
            check(H5P.H5Pget_char_encoding(self.hid, &encoding))
        return encoding

    def set_create_intermediate_group(self, bint create):
        """Have missing groups on a link's path created (H5Pset_create_intermediate_group).

        Parameters
        ----------
        create : bool
            Whether to create them; otherwise a missing group is an error.

        Examples
        --------
        >>> lcpl = h5p.create(h5p.LINK_CREATE)
        >>> lcpl.set_create_intermediate_group(True)
        >>> h5i.get_name(h5g.create(f.id, b"2024/june/run", lcpl))
        b'/2024/june/run'
        """
        with lock:
            check(H5P.H5Pset_create_intermediate_group(self.hid, create))

    def get_create_intermediate_group(self):
        """Return whether missing groups are created (H5Pget_create_intermediate_group).

        Returns
        -------
        bool

        Examples
        --------
        >>> h5p.create(h5p.LINK_CREATE).get_create_intermediate_group()
        False
        """
        cdef unsigned create
        with lock:
            check(H5P.H5Pget_create_intermediate_group(self.hid, &create))
        return create != 0


cdef class PropOCID(PropCreateID):
    """The options that creating a file, a group, a dataset and a committed type share.

    Examples
    --------
    >>> isinstance(h5p.create(h5p.GROUP_CREATE), h5p.PropOCID)
    True
    """

    def set_attr_creation_order(self, unsigned flags):
        """Keep the order in which attributes are created (H5Pset_attr_creation_order).

        Parameters
        ----------
        flags : int
            0, h5p.CRT_ORDER_TRACKED, or that combined with h5p.CRT_ORDER_INDEXED.

        Examples
        --------
        >>> gcpl = h5p.create(h5p.GROUP_CREATE)
        >>> gcpl.set_attr_creation_order(h5p.CRT_ORDER_TRACKED)
        >>> gcpl.get_attr_creation_order() == h5p.CRT_ORDER_TRACKED
        True
        """
        with lock:
            check(H5P.H5Pset_attr_creation_order(self.hid, flags))

    def get_attr_creation_order(self):
        """Return whether the order of attributes is kept (H5Pget_attr_creation_order).

        Returns
        -------
        int
            h5p.CRT_ORDER_TRACKED and h5p.CRT_ORDER_INDEXED, combined as they apply.

        Examples
        --------
        >>> gcpl = h5p.create(h5p.GROUP_CREATE)
        >>> gcpl.set_attr_creation_order(h5p.CRT_ORDER_TRACKED)
        >>> gcpl.get_attr_creation_order() == h5p.CRT_ORDER_TRACKED
        True
        """
        cdef unsigned flags
        with lock:
            check(H5P.H5Pget_attr_creation_order(self.hid, &flags))
        return flags

    def set_attr_phase_change(self, unsigned max_compact=8, unsigned min_dense=6):
        """Say when attributes move from the object's header to a heap (H5Pset_attr_phase_change).

        Parameters
        ----------
        max_compact : int, optional
            The most attributes that stay in the header.
        min_dense : int, optional
            With fewer than this, they move back. At most `max_compact`.

        Examples
        --------
        >>> gcpl = h5p.create(h5p.GROUP_CREATE)
        >>> gcpl.set_attr_phase_change(20, 10)
        >>> gcpl.get_attr_phase_change()
        (20, 10)
        """
        with lock:
            check(H5P.H5Pset_attr_phase_change(self.hid, max_compact, min_dense))

    def get_attr_phase_change(self):
        """Return when attributes move between header and heap (H5Pget_attr_phase_change).

        Returns
        -------
        tuple of int
            (max_compact, min_dense), as `set_attr_phase_change` takes them.

        Examples
        --------
        >>> gcpl = h5p.create(h5p.GROUP_CREATE)
        >>> gcpl.set_attr_phase_change(20, 10)
        >>> gcpl.get_attr_phase_change()
        (20, 10)
        """
        cdef unsigned max_compact, min_dense
        with lock:
            check(H5P.H5Pget_attr_phase_change(self.hid, &max_compact, &min_dense))
        return max_compact, min_dense

    def set_obj_track_times(self, bint track_times):
        """Say whether the object records when it is created and changed (H5Pset_obj_track_times).

        Parameters
        ----------
        track_times : bool
            False lets the same program write the same bytes each time.

        Examples
        --------
        >>> dcpl = h5p.create(h5p.DATASET_CREATE)
        >>> dcpl.set_obj_track_times(False)
        >>> dcpl.get_obj_track_times()
        False
        """
        with lock:
            check(H5P.H5Pset_obj_track_times(self.hid, track_times))

    def get_obj_track_times(self):
        """Return whether the object records times (H5Pget_obj_track_times).

        Returns
        -------
        bool

        Examples
        --------
        >>> dcpl = h5p.create(h5p.DATASET_CREATE)
        >>> dcpl.set_obj_track_times(False)
        >>> dcpl.get_obj_track_times()
        False
        """
        cdef hbool_t track_times
        with lock:
            check(H5P.H5Pget_obj_track_times(self.hid, &track_times))
        return track_times


cdef class PropTCID(PropOCID):
    """The options of a committed type, from `h5t.TypeID.get_create_plist`.

    Examples
    --------
    >>> f["sample"] = np.dtype("i2")
    >>> type(f["sample"].id.get_create_plist()).__name__
    'PropTCID'
    """


cdef class PropGCID(PropOCID):
    """Options for creating a group, from `h5p.create(h5p.GROUP_CREATE)`.

    Examples
    --------
    >>> (gcpl := h5p.create(h5p.GROUP_CREATE)).set_link_creation_order(h5p.CRT_ORDER_TRACKED)
    >>> group = h5bind.Group(h5g.create(f.id, b"run", gcpl=gcpl))
    >>> group.update(z=1, a=2)
    >>> list(group)
    ['z', 'a']
    """

    def set_link_creation_order(self, unsigned flags):
        """Keep the order in which members are created (H5Pset_link_creation_order).

        Parameters
        ----------
        flags : int
            0, h5p.CRT_ORDER_TRACKED, or that combined with h5p.CRT_ORDER_INDEXED.

        Examples
        --------
        >>> gcpl = h5p.create(h5p.GROUP_CREATE)
        >>> gcpl.set_link_creation_order(h5p.CRT_ORDER_TRACKED)
        >>> gcpl.get_link_creation_order() == h5p.CRT_ORDER_TRACKED
        True
        """
        with lock:
            check(H5P.H5Pset_link_creation_order(self.hid, flags))

    def get_link_creation_order(self):
        """Return whether the order of members is kept (H5Pget_link_creation_order).

        Returns
        -------
        int
            h5p.CRT_ORDER_TRACKED and h5p.CRT_ORDER_INDEXED, combined as they apply.

        Examples
        --------
        >>> gcpl = h5p.create(h5p.GROUP_CREATE)
        >>> gcpl.set_link_creation_order(h5p.CRT_ORDER_TRACKED)
        >>> gcpl.get_link_creation_order() == h5p.CRT_ORDER_TRACKED
        True
        """
        return link_creation_order(self)


cdef class PropFCID(PropOCID):
    """Options for creating a file and its root group, from `h5p.create(h5p.FILE_CREATE)`.

    Examples
    --------
    >>> fcpl = h5p.create(h5p.FILE_CREATE)
    >>> fcpl.set_userblock(512)
    >>> h5bind.File(h5f.create(b"new.h5", fcpl=fcpl)).userblock_size
    512
    """

    def set_link_creation_order(self, unsigned flags):
        """Keep the order of the root group's members (H5Pset_link_creation_order).

        Parameters
        ----------
        flags : int
            0, h5p.CRT_ORDER_TRACKED, or that combined with h5p.CRT_ORDER_INDEXED.

        Examples
        --------
        >>> fcpl = h5p.create(h5p.FILE_CREATE)
        >>> fcpl.set_link_creation_order(h5p.CRT_ORDER_TRACKED)
        >>> fcpl.get_link_creation_order() == h5p.CRT_ORDER_TRACKED
        True
        """
        with lock:
            check(H5P.H5Pset_link_creation_order(self.hid, flags))

    def get_link_creation_order(self):
        """Return whether the root group keeps its members' order (H5Pget_link_creation_order).

        Returns
        -------
        int
            h5p.CRT_ORDER_TRACKED and h5p.CRT_ORDER_INDEXED, combined as they apply.

        Examples
        --------
        >>> fcpl = h5p.create(h5p.FILE_CREATE)
        >>> fcpl.set_link_creation_order(h5p.CRT_ORDER_TRACKED)
        >>> fcpl.get_link_creation_order() == h5p.CRT_ORDER_TRACKED
        True
        """
        return link_creation_order(self)

    def get_version(self):
        """Return the versions of the file's basic structures (H5Pget_version).

        Returns
        -------
        tuple of int
            Those of the superblock, the free list, the symbol table and shared headers.

        Examples
        --------
        >>> with h5bind.File("new.h5", "w", libver="v110") as new:
        ...     new.id.get_create_plist().get_version()[0]
        3
        """
        cdef unsigned superblock, free_list, symbols, headers
        with lock:
            check(H5P.H5Pget_version(self.hid, &superblock, &free_list, &symbols, &headers))
        return superblock, free_list, symbols, headers

    def set_userblock(self, hsize_t size):
        """Leave room at the start of the file for data that is not HDF5's (H5Pset_userblock).

        Parameters
        ----------
        size : int
            In bytes: 0, or a power of two from 512.

        Examples
        --------
        >>> fcpl = h5p.create(h5p.FILE_CREATE)
        >>> fcpl.set_userblock(512)
        >>> fcpl.get_userblock()
        512
        """
        with lock:
            check(H5P.H5Pset_userblock(self.hid, size))

    def get_userblock(self):
        """Return the bytes that are left free at the start of the file (H5Pget_userblock).

        Returns
        -------
        int

        Examples
        --------
        >>> fcpl = h5p.create(h5p.FILE_CREATE)
        >>> fcpl.set_userblock(512)
        >>> fcpl.get_userblock()
        512
        """
        cdef hsize_t size
        with lock:
            check(H5P.H5Pget_userblock(self.hid, &size))
        return size

    def set_sizes(self, size_t addr, size_t size):
        """Set the bytes that an address and a length take in the file (H5Pset_sizes).

        Parameters
        ----------
        addr, size : int
            2, 4, 8 or 16, or 0 to keep the setting. 16 gives a `DataLossWarning`: libhdf5 may
            crash on such a file, or be unable to open it again.

        Examples
        --------
        >>> fcpl = h5p.create(h5p.FILE_CREATE)
        >>> fcpl.set_sizes(4, 0)
        >>> fcpl.get_sizes()
        (4, 8)
        """
        if addr == 16 or size == 16:
            warn(
                "libhdf5 may crash on a file with addresses or lengths of 16 bytes, or be unable "
                "to open it again: use 8",
                DataLossWarning,
            )
        with lock:
            check(H5P.H5Pset_sizes(self.hid, addr, size))

    def get_sizes(self):
        """Return the bytes that an address and a length take in the file (H5Pget_sizes).

        Returns
        -------
        tuple of int

        Examples
        --------
        >>> f.id.get_create_plist().get_sizes()
        (8, 8)
        """
        cdef size_t address, size
        with lock:
            check(H5P.H5Pget_sizes(self.hid, &address, &size))
        return address, size

    def set_file_space_strategy(self, unsigned strategy, bint persist, hsize_t threshold):
        """Choose how room in the file is allocated and reused (H5Pset_file_space_strategy).

        Parameters
        ----------
        strategy : int
            h5f.FSPACE_STRATEGY_FSM_AGGR or h5f.FSPACE_STRATEGY_PAGE, which track free space; or
            h5f.FSPACE_STRATEGY_AGGR or h5f.FSPACE_STRATEGY_NONE, which do not.
        persist : bool
            Whether free space is remembered after the file is closed.
        threshold : int
            The bytes of the smallest gap that is tracked.

        Examples
        --------
        >>> fcpl = h5p.create(h5p.FILE_CREATE)
        >>> fcpl.set_file_space_strategy(h5f.FSPACE_STRATEGY_PAGE, True, 1)
        >>> fcpl.get_file_space_strategy() == (h5f.FSPACE_STRATEGY_PAGE, True, 1)
        True
        """
        with lock:
            check(H5P.H5Pset_file_space_strategy(
                self.hid, <H5F_fspace_strategy_t>strategy, persist, threshold
            ))

    def get_file_space_strategy(self):
        """Return how room in the file is allocated and reused (H5Pget_file_space_strategy).

        Returns
        -------
        tuple
            (strategy, persist, threshold), as `set_file_space_strategy` takes them.

        Examples
        --------
        >>> fcpl = h5p.create(h5p.FILE_CREATE)
        >>> fcpl.set_file_space_strategy(h5f.FSPACE_STRATEGY_PAGE, True, 1)
        >>> fcpl.get_file_space_strategy() == (h5f.FSPACE_STRATEGY_PAGE, True, 1)
        True
        """
        cdef H5F_fspace_strategy_t strategy
        cdef hbool_t persist
        cdef hsize_t threshold
        with lock:
            check(H5P.H5Pget_file_space_strategy(self.hid, &strategy, &persist, &threshold))
        return strategy, persist, threshold

    def set_file_space_page_size(self, hsize_t fsp_size):
        """Set the size of a page, for the paged strategy (H5Pset_file_space_page_size).

        Parameters
        ----------
        fsp_size : int
            In bytes, from 512 to 2**30.

        Examples
        --------
        >>> fcpl = h5p.create(h5p.FILE_CREATE)
        >>> fcpl.set_file_space_page_size(65536)
        >>> fcpl.get_file_space_page_size()
        65536
        """
        with lock:
            check(H5P.H5Pset_file_space_page_size(self.hid, fsp_size))

    def get_file_space_page_size(self):
        """Return the bytes in a page of the paged strategy (H5Pget_file_space_page_size).

        Returns
        -------
        int

        Examples
        --------
        >>> fcpl = h5p.create(h5p.FILE_CREATE)
        >>> fcpl.set_file_space_page_size(65536)
        >>> fcpl.get_file_space_page_size()
        65536
        """
        cdef hsize_t size
        with lock:
            check(H5P.H5Pget_file_space_page_size(self.hid, &size))
        return size


cdef class PropDCID(PropOCID):
    """Options for creating a dataset, from `h5p.create(h5p.DATASET_CREATE)`.

    Filters need chunks, and are applied in the order in which they are added.

    Examples
    --------
    >>> dcpl = f.create_dataset("x", (100,), "f4", chunks=(10,), shuffle=True).id.get_create_plist()
    >>> dcpl.get_chunk(), dcpl.get_nfilters()
    ((10,), 1)
    """

    # Storage

    def set_layout(self, int layout_code):
        """Choose how the values are stored (H5Pset_layout).

        Parameters
        ----------
        layout_code : int
            h5d.CONTIGUOUS, h5d.CHUNKED, h5d.VIRTUAL, or h5d.COMPACT, which keeps less than 64 KiB
            in the dataset's header.

        Examples
        --------
        >>> dcpl = h5p.create(h5p.DATASET_CREATE)
        >>> dcpl.set_layout(h5d.COMPACT)
        >>> dcpl.get_layout() == h5d.COMPACT
        True
        """
        with lock:
            check(H5P.H5Pset_layout(self.hid, <H5D_layout_t>layout_code))

    def get_layout(self):
        """Return how the values are stored (H5Pget_layout).

        Returns
        -------
        int
            h5d.CONTIGUOUS, h5d.CHUNKED, h5d.VIRTUAL or h5d.COMPACT.

        Examples
        --------
        >>> h5p.create(h5p.DATASET_CREATE).get_layout() == h5d.CONTIGUOUS
        True
        """
        with lock:
            return check(H5P.H5Pget_layout(self.hid))

    def set_chunk(self, chunksize):
        """Choose chunked storage (H5Pset_chunk).

        Parameters
        ----------
        chunksize : tuple of int
            The shape of a chunk, with the dataset's rank.

        Examples
        --------
        >>> dcpl = h5p.create(h5p.DATASET_CREATE)
        >>> dcpl.set_chunk((10, 20))
        >>> dcpl.get_chunk()
        (10, 20)
        """
        cdef hsize_t sizes[H5S_MAX_RANK]
        cdef int rank = fill_sizes(chunksize, sizes, "chunksize")
        with lock:
            check(H5P.H5Pset_chunk(self.hid, rank, sizes))

    def get_chunk(self):
        """Return the shape of a chunk, if the layout is chunked (H5Pget_chunk).

        Returns
        -------
        tuple of int

        Examples
        --------
        >>> dcpl = h5p.create(h5p.DATASET_CREATE)
        >>> dcpl.set_chunk((10, 20))
        >>> dcpl.get_chunk()
        (10, 20)
        """
        cdef hsize_t sizes[H5S_MAX_RANK]
        cdef int rank
        with lock:
            rank = check(H5P.H5Pget_chunk(self.hid, H5S_MAX_RANK, sizes))
        return as_tuple(sizes, min(rank, H5S_MAX_RANK))

    def set_alloc_time(self, int alloc_time):
        """Say when room for the values is allocated (H5Pset_alloc_time).

        Parameters
        ----------
        alloc_time : int
            h5d.ALLOC_TIME_EARLY (on creation), h5d.ALLOC_TIME_LATE (on the first write),
            h5d.ALLOC_TIME_INCR (chunk by chunk) or h5d.ALLOC_TIME_DEFAULT (by the layout).

        Examples
        --------
        >>> dcpl = h5p.create(h5p.DATASET_CREATE)
        >>> dcpl.set_alloc_time(h5d.ALLOC_TIME_EARLY)
        >>> h5d.create(f.id, b"x", h5t.STD_U8LE, h5s.create_simple((50,)), dcpl).get_storage_size()
        50
        """
        with lock:
            check(H5P.H5Pset_alloc_time(self.hid, <H5D_alloc_time_t>alloc_time))

    def get_alloc_time(self):
        """Return when room for the values is allocated (H5Pget_alloc_time).

        Returns
        -------
        int
            h5d.ALLOC_TIME_EARLY, h5d.ALLOC_TIME_LATE or h5d.ALLOC_TIME_INCR.

        Examples
        --------
        >>> h5p.create(h5p.DATASET_CREATE).get_alloc_time() == h5d.ALLOC_TIME_LATE
        True
        """
        cdef H5D_alloc_time_t when
        with lock:
            check(H5P.H5Pget_alloc_time(self.hid, &when))
        return when

    # The fill value

    def set_fill_value(self, value):
        """Set the value that unwritten elements have (H5Pset_fill_value).

        Parameters
        ----------
        value : numpy.ndarray
            Its first element is taken.

        Examples
        --------
        >>> dcpl = h5p.create(h5p.DATASET_CREATE)
        >>> dcpl.set_fill_value(np.array(-1))
        >>> dcpl.get_fill_value(out := np.empty(1))
        >>> out
        array([-1.])
        """
        with lock:
            write_fill_value(self.hid, value)

    def get_fill_value(self, value):
        """Read the value that unwritten elements have into an array (H5Pget_fill_value).

        Parameters
        ----------
        value : numpy.ndarray
            Its first element receives the value, converted to its dtype.

        Examples
        --------
        >>> dcpl = h5p.create(h5p.DATASET_CREATE)
        >>> dcpl.set_fill_value(np.array(-1))
        >>> dcpl.get_fill_value(out := np.empty(1))
        >>> out
        array([-1.])
        """
        with lock:
            read_fill_value(self.hid, value)

    def fill_value_defined(self):
        """Return whether a fill value has been set (H5Pfill_value_defined).

        Returns
        -------
        int
            h5d.FILL_VALUE_USER_DEFINED, h5d.FILL_VALUE_DEFAULT or h5d.FILL_VALUE_UNDEFINED.

        Examples
        --------
        >>> h5p.create(h5p.DATASET_CREATE).fill_value_defined() == h5d.FILL_VALUE_DEFAULT
        True
        """
        cdef H5D_fill_value_t status
        with lock:
            check(H5P.H5Pfill_value_defined(self.hid, &status))
        return status

    def set_fill_time(self, int fill_time):
        """Say whether new storage is filled with the fill value (H5Pset_fill_time).

        Parameters
        ----------
        fill_time : int
            h5d.FILL_TIME_ALLOC (always), h5d.FILL_TIME_IFSET (if a value has been set) or
            h5d.FILL_TIME_NEVER.

        Examples
        --------
        >>> dcpl = h5p.create(h5p.DATASET_CREATE)
        >>> dcpl.set_fill_time(h5d.FILL_TIME_NEVER)
        >>> dcpl.get_fill_time() == h5d.FILL_TIME_NEVER
        True
        """
        with lock:
            check(H5P.H5Pset_fill_time(self.hid, <H5D_fill_time_t>fill_time))

    def get_fill_time(self):
        """Return whether new storage is filled with the fill value (H5Pget_fill_time).

        Returns
        -------
        int
            h5d.FILL_TIME_ALLOC, h5d.FILL_TIME_IFSET or h5d.FILL_TIME_NEVER.

        Examples
        --------
        >>> dcpl = h5p.create(h5p.DATASET_CREATE)
        >>> dcpl.set_fill_time(h5d.FILL_TIME_NEVER)
        >>> dcpl.get_fill_time() == h5d.FILL_TIME_NEVER
        True
        """
        cdef H5D_fill_time_t when
        with lock:
            check(H5P.H5Pget_fill_time(self.hid, &when))
        return when

    # Filters

    def set_filter(self, int filter_code, unsigned flags=0, values=None):
        """Add a filter by its number (H5Pset_filter).

        Parameters
        ----------
        filter_code : int
            An h5z.FILTER_ constant, or the number of a registered filter.
        flags : int, optional
            h5z.FLAG_MANDATORY, or h5z.FLAG_OPTIONAL to store a chunk without the filter if it
            fails.
        values : tuple of int, optional
            The filter's parameters, each an unsigned 32-bit integer.

        Examples
        --------
        >>> dcpl = h5p.create(h5p.DATASET_CREATE)
        >>> dcpl.set_filter(h5z.FILTER_DEFLATE, h5z.FLAG_OPTIONAL, (4,))
        >>> dcpl.get_filter(0)
        (1, 1, (4,), b'deflate')
        """
        if values is None:
            values = ()
        elif not isinstance(values, tuple):
            raise ValueError(f"values must be a tuple or None, not {type(values).__name__}")
        cdef size_t index, count = len(values)
        cdef unsigned *numbers = <unsigned *>PyMem_Malloc(count * sizeof(unsigned))
        if numbers == NULL:
            raise MemoryError()
        try:
            for index in range(count):
                numbers[index] = values[index]
            with lock:
                check(H5P.H5Pset_filter(self.hid, filter_code, flags, count, numbers))
        finally:
            PyMem_Free(numbers)

    def set_deflate(self, unsigned level=5):
        """Add gzip compression (H5Pset_deflate).

        Parameters
        ----------
        level : int, optional
            From 0, which does not compress, to 9, which is slowest and smallest.

        Examples
        --------
        >>> dcpl = h5p.create(h5p.DATASET_CREATE)
        >>> dcpl.set_deflate(4)
        >>> dcpl.get_filter_by_id(h5z.FILTER_DEFLATE)
        (1, (4,), b'deflate')
        """
        with lock:
            check(H5P.H5Pset_deflate(self.hid, level))

    def set_shuffle(self):
        """Add the filter that regroups bytes, so that they compress better (H5Pset_shuffle).

        Examples
        --------
        >>> dcpl = h5p.create(h5p.DATASET_CREATE)
        >>> dcpl.set_shuffle()
        >>> dcpl.get_filter(0)[0] == h5z.FILTER_SHUFFLE
        True
        """
        with lock:
            check(H5P.H5Pset_shuffle(self.hid))

    def set_fletcher32(self):
        """Add a checksum, so that reading a damaged chunk fails (H5Pset_fletcher32).

        Examples
        --------
        >>> dcpl = h5p.create(h5p.DATASET_CREATE)
        >>> dcpl.set_fletcher32()
        >>> dcpl.get_filter(0)[0] == h5z.FILTER_FLETCHER32
        True
        """
        with lock:
            check(H5P.H5Pset_fletcher32(self.hid))

    def set_szip(self, unsigned options, unsigned pixels_per_block):
        """Add szip compression, if libhdf5 has its encoder (H5Pset_szip).

        Parameters
        ----------
        options : int
            h5z.SZIP_NN_OPTION_MASK for smooth data, or h5z.SZIP_EC_OPTION_MASK.
        pixels_per_block : int
            An even number, at most 32.

        Examples
        --------
        >>> dcpl = h5p.create(h5p.DATASET_CREATE)
        >>> dcpl.set_szip(h5z.SZIP_NN_OPTION_MASK, 16)
        >>> dcpl.get_filter(0)[0] == h5z.FILTER_SZIP
        True
        """
        with lock:
            check(H5P.H5Pset_szip(self.hid, options, pixels_per_block))

    def set_scaleoffset(self, int scale_type, int scale_factor):
        """Add the filter that keeps only the bits a chunk's range needs (H5Pset_scaleoffset).

        Parameters
        ----------
        scale_type : int
            h5z.SO_INT for integers, or h5z.SO_FLOAT_DSCALE for floats, which it rounds.
        scale_factor : int
            For integers the bits to keep, or h5z.SO_INT_MINBITS_DEFAULT to lose none. For floats
            the digits to keep after the point.

        Examples
        --------
        >>> dcpl = h5p.create(h5p.DATASET_CREATE)
        >>> dcpl.set_scaleoffset(h5z.SO_FLOAT_DSCALE, 3)
        >>> dcpl.get_filter(0)[0] == h5z.FILTER_SCALEOFFSET
        True
        """
        with lock:
            check(H5P.H5Pset_scaleoffset(self.hid, <H5Z_SO_scale_type_t>scale_type, scale_factor))

    def remove_filter(self, int filter_class):
        """Remove a filter from the list (H5Premove_filter).

        Parameters
        ----------
        filter_class : int
            The filter's number, or h5z.FILTER_ALL.

        Examples
        --------
        >>> dcpl = h5p.create(h5p.DATASET_CREATE)
        >>> dcpl.set_shuffle()
        >>> dcpl.remove_filter(h5z.FILTER_SHUFFLE)
        >>> dcpl.get_nfilters()
        0
        """
        with lock:
            check(H5P.H5Premove_filter(self.hid, filter_class))

    def all_filters_avail(self):
        """Return whether libhdf5 has every filter in the list (H5Pall_filters_avail).

        Returns
        -------
        bool

        Examples
        --------
        >>> dcpl = h5p.create(h5p.DATASET_CREATE)
        >>> dcpl.set_shuffle()
        >>> dcpl.get_nfilters(), dcpl.all_filters_avail()
        (1, True)
        """
        with lock:
            return check(H5P.H5Pall_filters_avail(self.hid)) > 0

    def get_nfilters(self):
        """Return the number of filters in the list (H5Pget_nfilters).

        Returns
        -------
        int

        Examples
        --------
        >>> dcpl = h5p.create(h5p.DATASET_CREATE)
        >>> dcpl.set_shuffle()
        >>> dcpl.get_nfilters(), dcpl.all_filters_avail()
        (1, True)
        """
        with lock:
            return check(H5P.H5Pget_nfilters(self.hid))

    def get_filter(self, int filter_idx):
        """Return the filter at a position (H5Pget_filter2).

        Parameters
        ----------
        filter_idx : int
            From 0, and below `get_nfilters()`.

        Returns
        -------
        tuple
            (filter_code, flags, values) as `set_filter` takes them, with at most 256 values, and
            then the filter's name as bytes.

        Examples
        --------
        >>> dcpl = h5p.create(h5p.DATASET_CREATE)
        >>> dcpl.set_filter(h5z.FILTER_DEFLATE, h5z.FLAG_OPTIONAL, (4,))
        >>> dcpl.get_filter(0)
        (1, 1, (4,), b'deflate')
        """
        if filter_idx < 0:
            raise ValueError(f"Filter index must be a non-negative integer, not {filter_idx}")
        with lock:
            return filter_at(self.hid, filter_idx)

    def get_filter_by_id(self, int filter_code):
        """Return the settings of a filter by its number, as H5Pget_filter_by_id2 does.

        Parameters
        ----------
        filter_code : int
            An h5z.FILTER_ constant, or the number of a registered filter.

        Returns
        -------
        tuple or None
            (flags, values, name) as in `get_filter`, or None if the list lacks the filter.

        Examples
        --------
        >>> dcpl = h5p.create(h5p.DATASET_CREATE)
        >>> dcpl.set_deflate(4)
        >>> dcpl.get_filter_by_id(h5z.FILTER_DEFLATE)
        (1, (4,), b'deflate')
        """
        cdef int index
        with lock:
            for index in range(check(H5P.H5Pget_nfilters(self.hid))):
                found = filter_at(self.hid, index)
                if found[0] == filter_code:
                    return found[1:]
        return None

    # External storage

    def set_external(self, name, int64_t offset, hsize_t size):
        """Store the next part of contiguous data in a plain file (H5Pset_external).

        Parameters
        ----------
        name : bytes, str or path-like
            The file.
        offset : int
            The byte of that file at which the part starts.
        size : int
            The bytes of the part, or h5f.UNLIMITED for all the rest.

        Examples
        --------
        >>> dcpl = h5p.create(h5p.DATASET_CREATE)
        >>> dcpl.set_external(b"frames.raw", 128, 4096)
        >>> dcpl.get_external_count(), dcpl.get_external(0)
        (1, (b'frames.raw', 128, 4096))
        """
        cdef bytes path = encode_path(name)
        with lock:
            check(H5P.H5Pset_external(self.hid, path, offset, size))

    def get_external_count(self):
        """Return the number of parts that are stored in plain files (H5Pget_external_count).

        Returns
        -------
        int

        Examples
        --------
        >>> dcpl = h5p.create(h5p.DATASET_CREATE)
        >>> dcpl.set_external(b"frames.raw", 128, 4096)
        >>> dcpl.get_external_count(), dcpl.get_external(0)
        (1, (b'frames.raw', 128, 4096))
        """
        with lock:
            return check(H5P.H5Pget_external_count(self.hid))

    def get_external(self, int idx=0):
        """Return where a part of the data is stored in a plain file (H5Pget_external).

        Parameters
        ----------
        idx : int, optional
            The part's position, below `get_external_count()`.

        Returns
        -------
        tuple
            (name, offset, size), as `set_external` takes them.

        Examples
        --------
        >>> dcpl = h5p.create(h5p.DATASET_CREATE)
        >>> dcpl.set_external(b"frames.raw", 128, 4096)
        >>> dcpl.get_external_count(), dcpl.get_external(0)
        (1, (b'frames.raw', 128, 4096))
        """
        cdef bytearray name
        cdef size_t room = 256
        cdef off_t offset
        cdef hsize_t size
        if idx < 0:
            raise ValueError(f"External file index must be a non-negative integer, not {idx}")
        with lock:
            while True:  # libhdf5 does not tell the length of the name
                name = bytearray(room)
                check(H5P.H5Pget_external(self.hid, idx, room, name, &offset, &size))
                if name[room - 1] == 0:
                    return <bytes><char *>name, offset, size
                room *= 8

    # Virtual storage

    def set_virtual(
        self, SpaceID vspace not None, src_file_name, src_dset_name, SpaceID src_space not None
    ):
        """Map a part of a virtual dataset to a part of another dataset (H5Pset_virtual).

        Parameters
        ----------
        vspace : h5s.SpaceID
            The selection in the virtual dataset.
        src_file_name : bytes, str or path-like
            The source's file, or "." for that of the virtual dataset.
        src_dset_name : bytes or str
            The source's path in that file.
        src_space : h5s.SpaceID
            The selection in the source, with as many elements as `vspace` selects.

        Examples
        --------
        >>> dcpl, space = h5p.create(h5p.DATASET_CREATE), h5s.create_simple((3,))
        >>> dcpl.set_virtual(space, b"day1.h5", b"/x", space)
        >>> dcpl.get_layout() == h5d.VIRTUAL
        True
        """
        cdef bytes path = encode_path(src_file_name)
        cdef bytes name = encode_name(src_dset_name)
        with lock:
            check(H5P.H5Pset_virtual(self.hid, vspace.hid, path, name, src_space.hid))

    def get_virtual_count(self):
        """Return the number of a virtual dataset's mappings (H5Pget_virtual_count).

        Returns
        -------
        int

        Examples
        --------
        >>> dcpl, space = h5p.create(h5p.DATASET_CREATE), h5s.create_simple((3,))
        >>> dcpl.set_virtual(space, b"day1.h5", b"/x", space)
        >>> dcpl.get_virtual_count()
        1
        """
        cdef size_t count
        with lock:
            check(H5P.H5Pget_virtual_count(self.hid, &count))
        return count

    def get_virtual_filename(self, size_t index=0):
        """Return the name of a mapping's source file (H5Pget_virtual_filename).

        Parameters
        ----------
        index : int, optional
            The mapping's position, below `get_virtual_count()`.

        Returns
        -------
        str

        Examples
        --------
        >>> dcpl, space = h5p.create(h5p.DATASET_CREATE), h5s.create_simple((3,))
        >>> dcpl.set_virtual(space, b"day1.h5", b"/x", space)
        >>> dcpl.get_virtual_filename(0)
        'day1.h5'
        """
        return os.fsdecode(source_name(H5P.H5Pget_virtual_filename, self, index))

    def get_virtual_dsetname(self, size_t index=0):
        """Return the path of a mapping's source dataset (H5Pget_virtual_dsetname).

        Parameters
        ----------
        index : int, optional
            The mapping's position, below `get_virtual_count()`.

        Returns
        -------
        str

        Examples
        --------
        >>> dcpl, space = h5p.create(h5p.DATASET_CREATE), h5s.create_simple((3,))
        >>> dcpl.set_virtual(space, b"day1.h5", b"/x", space)
        >>> dcpl.get_virtual_dsetname(0)
        '/x'
        """
        name = source_name(H5P.H5Pget_virtual_dsetname, self, index)
        return name.decode("utf-8", "surrogateescape")

    def get_virtual_vspace(self, size_t index=0):
        """Return a mapping's selection in the virtual dataset (H5Pget_virtual_vspace).

        Parameters
        ----------
        index : int, optional
            The mapping's position, below `get_virtual_count()`.

        Returns
        -------
        h5s.SpaceID

        Examples
        --------
        >>> dcpl, space = h5p.create(h5p.DATASET_CREATE), h5s.create_simple((3,))
        >>> dcpl.set_virtual(space, b"day1.h5", b"/x", space)
        >>> dcpl.get_virtual_vspace(0).get_select_npoints()
        3
        """
        with lock:
            return take(SpaceID, check(H5P.H5Pget_virtual_vspace(self.hid, index)))

    def get_virtual_srcspace(self, size_t index=0):
        """Return a mapping's selection in its source (H5Pget_virtual_srcspace).

        Parameters
        ----------
        index : int, optional
            The mapping's position, below `get_virtual_count()`.

        Returns
        -------
        h5s.SpaceID

        Examples
        --------
        >>> dcpl, space = h5p.create(h5p.DATASET_CREATE), h5s.create_simple((3,))
        >>> dcpl.set_virtual(space, b"day1.h5", b"/x", space)
        >>> dcpl.get_virtual_srcspace(0).get_select_npoints()
        3
        """
        with lock:
            return take(SpaceID, check(H5P.H5Pget_virtual_srcspace(self.hid, index)))


cdef object link_creation_order(PropOCID plist):
    cdef unsigned flags
    with lock:
        check(H5P.H5Pget_link_creation_order(plist.hid, &flags))
    return flags


cdef tuple filter_at(hid_t dcpl, unsigned index):
    cdef unsigned values[MAX_FILTER_VALUES]
    cdef size_t count = MAX_FILTER_VALUES
    cdef unsigned flags
    cdef char name[1024]
    name[0] = 0
    code = check(H5P.H5Pget_filter2(dcpl, index, &flags, &count, values, sizeof(name), name, NULL))
    count = min(count, <size_t>MAX_FILTER_VALUES)
    return code, flags, tuple([value for value in values[:count]]), <bytes>name


cdef bytes source_name(source_name_getter_t getter, PropDCID dcpl, size_t index):
    cdef bytearray name
    with lock:
        name = bytearray(check(getter(dcpl.hid, index, NULL, 0)) + 1)
        check(getter(dcpl.hid, index, name, len(name)))
    return <bytes><char *>name
