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

ctypedef ssize_t (*source_name_getter_t)(hid_t, size_t, char *, size_t) noexcept nogil

cdef enum:
    MAX_FILTER_VALUES = 256  # libhdf5 refuses to report more


cdef class PropCopyID(PropInstanceID):
    """Options for copying an object."""

    def set_copy_object(self, unsigned flags):
        """Say what to copy, with the `h5o.COPY_` flags."""
        with lock:
            check(H5P.H5Pset_copy_object(self.hid, flags))

    def get_copy_object(self):
        """Return the `h5o.COPY_` flags."""
        cdef unsigned flags
        with lock:
            check(H5P.H5Pget_copy_object(self.hid, &flags))
        return flags


cdef class PropCreateID(PropInstanceID):
    """Options for creating something."""


cdef class PropLCID(PropCreateID):
    """Options for creating a link."""

    def set_char_encoding(self, int encoding):
        """Mark the link's name as `h5t.CSET_ASCII` or `h5t.CSET_UTF8`."""
        with lock:
            check(H5P.H5Pset_char_encoding(self.hid, <H5T_cset_t>encoding))

    def get_char_encoding(self):
        """Return the character set of the link's name."""
        cdef H5T_cset_t encoding
        with lock:
            check(H5P.H5Pget_char_encoding(self.hid, &encoding))
        return encoding

    def set_create_intermediate_group(self, bint create):
        """Say whether missing groups on the way to the link are created."""
        with lock:
            check(H5P.H5Pset_create_intermediate_group(self.hid, create))

    def get_create_intermediate_group(self):
        """Return whether missing groups on the way to the link are created."""
        cdef unsigned create
        with lock:
            check(H5P.H5Pget_create_intermediate_group(self.hid, &create))
        return create != 0


cdef class PropOCID(PropCreateID):
    """Options for creating any object."""

    def set_attr_creation_order(self, unsigned flags):
        """Keep the order of attributes, with the `h5p.CRT_ORDER_` flags."""
        with lock:
            check(H5P.H5Pset_attr_creation_order(self.hid, flags))

    def get_attr_creation_order(self):
        """Return the `h5p.CRT_ORDER_` flags for attributes."""
        cdef unsigned flags
        with lock:
            check(H5P.H5Pget_attr_creation_order(self.hid, &flags))
        return flags

    def set_attr_phase_change(self, unsigned max_compact=8, unsigned min_dense=6):
        """Set the numbers of attributes at which they leave the object's header, and return."""
        with lock:
            check(H5P.H5Pset_attr_phase_change(self.hid, max_compact, min_dense))

    def get_attr_phase_change(self):
        """Return (max_compact, min_dense)."""
        cdef unsigned max_compact, min_dense
        with lock:
            check(H5P.H5Pget_attr_phase_change(self.hid, &max_compact, &min_dense))
        return max_compact, min_dense

    def set_obj_track_times(self, bint track_times):
        """Say whether the object records when it was created and changed."""
        with lock:
            check(H5P.H5Pset_obj_track_times(self.hid, track_times))

    def get_obj_track_times(self):
        """Return whether the object records times."""
        cdef hbool_t track_times
        with lock:
            check(H5P.H5Pget_obj_track_times(self.hid, &track_times))
        return track_times


cdef class PropTCID(PropOCID):
    """Options for committing a datatype."""


cdef class PropGCID(PropOCID):
    """Options for creating a group."""

    def set_link_creation_order(self, unsigned flags):
        """Keep the order of members, with the `h5p.CRT_ORDER_` flags."""
        with lock:
            check(H5P.H5Pset_link_creation_order(self.hid, flags))

    def get_link_creation_order(self):
        """Return the `h5p.CRT_ORDER_` flags for members."""
        return link_creation_order(self)


cdef class PropFCID(PropOCID):
    """Options for creating a file and its root group."""

    def set_link_creation_order(self, unsigned flags):
        """Keep the order of the root group's members, with the `h5p.CRT_ORDER_` flags."""
        with lock:
            check(H5P.H5Pset_link_creation_order(self.hid, flags))

    def get_link_creation_order(self):
        """Return the `h5p.CRT_ORDER_` flags for the root group's members."""
        return link_creation_order(self)

    def get_version(self):
        """Return the versions of the superblock, free list, symbol table and shared headers."""
        cdef unsigned superblock, free_list, symbols, headers
        with lock:
            check(H5P.H5Pget_version(self.hid, &superblock, &free_list, &symbols, &headers))
        return superblock, free_list, symbols, headers

    def set_userblock(self, hsize_t size):
        """Leave bytes free at the start of the file: 0, or a power of two from 512."""
        with lock:
            check(H5P.H5Pset_userblock(self.hid, size))

    def get_userblock(self):
        """Return the size of the user block in bytes."""
        cdef hsize_t size
        with lock:
            check(H5P.H5Pget_userblock(self.hid, &size))
        return size

    def set_sizes(self, size_t addr, size_t size):
        """Set the bytes that an address and a length take in the file; 0 keeps a setting."""
        with lock:
            check(H5P.H5Pset_sizes(self.hid, addr, size))

    def get_sizes(self):
        """Return the bytes that an address and a length take in the file."""
        cdef size_t address, size
        with lock:
            check(H5P.H5Pget_sizes(self.hid, &address, &size))
        return address, size

    def set_file_space_strategy(self, unsigned strategy, bint persist, hsize_t threshold):
        """Choose an `h5f.FSPACE_STRATEGY_`.

        Free space of at least `threshold` bytes is tracked; with `persist`, also after a close.
        """
        with lock:
            check(H5P.H5Pset_file_space_strategy(
                self.hid, <H5F_fspace_strategy_t>strategy, persist, threshold
            ))

    def get_file_space_strategy(self):
        """Return (strategy, persist, threshold)."""
        cdef H5F_fspace_strategy_t strategy
        cdef hbool_t persist
        cdef hsize_t threshold
        with lock:
            check(H5P.H5Pget_file_space_strategy(self.hid, &strategy, &persist, &threshold))
        return strategy, persist, threshold

    def set_file_space_page_size(self, hsize_t fsp_size):
        """Set the bytes in a page, for the paged strategy."""
        with lock:
            check(H5P.H5Pset_file_space_page_size(self.hid, fsp_size))

    def get_file_space_page_size(self):
        """Return the bytes in a page."""
        cdef hsize_t size
        with lock:
            check(H5P.H5Pget_file_space_page_size(self.hid, &size))
        return size


cdef class PropDCID(PropOCID):
    """Options for creating a dataset."""

    # Storage

    def set_layout(self, int layout_code):
        """Choose `h5d.COMPACT`, `CONTIGUOUS`, `CHUNKED` or `VIRTUAL` storage."""
        with lock:
            check(H5P.H5Pset_layout(self.hid, <H5D_layout_t>layout_code))

    def get_layout(self):
        """Return the kind of storage."""
        with lock:
            return check(H5P.H5Pget_layout(self.hid))

    def set_chunk(self, chunksize):
        """Choose chunked storage, with chunks of this shape."""
        cdef hsize_t sizes[H5S_MAX_RANK]
        cdef int rank = fill_sizes(chunksize, sizes, "chunksize")
        with lock:
            check(H5P.H5Pset_chunk(self.hid, rank, sizes))

    def get_chunk(self):
        """Return the shape of a chunk."""
        cdef hsize_t sizes[H5S_MAX_RANK]
        cdef int rank
        with lock:
            rank = check(H5P.H5Pget_chunk(self.hid, H5S_MAX_RANK, sizes))
        return as_tuple(sizes, min(rank, H5S_MAX_RANK))

    def set_alloc_time(self, int alloc_time):
        """Say when storage is allocated, with an `h5d.ALLOC_TIME_` constant."""
        with lock:
            check(H5P.H5Pset_alloc_time(self.hid, <H5D_alloc_time_t>alloc_time))

    def get_alloc_time(self):
        """Return when storage is allocated."""
        cdef H5D_alloc_time_t when
        with lock:
            check(H5P.H5Pget_alloc_time(self.hid, &when))
        return when

    # The fill value

    def set_fill_value(self, value):
        """Have unwritten elements read as the first element of an array."""
        with lock:
            write_fill_value(self.hid, value)

    def get_fill_value(self, value):
        """Put the fill value into the first element of an array."""
        with lock:
            read_fill_value(self.hid, value)

    def fill_value_defined(self):
        """Return `h5d.FILL_VALUE_UNDEFINED`, `FILL_VALUE_DEFAULT` or `FILL_VALUE_USER_DEFINED`."""
        cdef H5D_fill_value_t status
        with lock:
            check(H5P.H5Pfill_value_defined(self.hid, &status))
        return status

    def set_fill_time(self, int fill_time):
        """Say when new storage is filled, with an `h5d.FILL_TIME_` constant."""
        with lock:
            check(H5P.H5Pset_fill_time(self.hid, <H5D_fill_time_t>fill_time))

    def get_fill_time(self):
        """Return when new storage is filled."""
        cdef H5D_fill_time_t when
        with lock:
            check(H5P.H5Pget_fill_time(self.hid, &when))
        return when

    # Filters

    def set_filter(self, int filter_code, unsigned flags=0, values=None):
        """Append a filter, with `h5z.FLAG_` flags and a tuple of its parameters."""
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
        """Append gzip compression, at a level from 0 to 9."""
        with lock:
            check(H5P.H5Pset_deflate(self.hid, level))

    def set_shuffle(self):
        """Append the filter that groups bytes by their place in an element."""
        with lock:
            check(H5P.H5Pset_shuffle(self.hid))

    def set_fletcher32(self):
        """Append a checksum."""
        with lock:
            check(H5P.H5Pset_fletcher32(self.hid))

    def set_szip(self, unsigned options, unsigned pixels_per_block):
        """Append szip compression; `options` is an `h5z.SZIP_` mask."""
        with lock:
            check(H5P.H5Pset_szip(self.hid, options, pixels_per_block))

    def set_scaleoffset(self, int scale_type, int scale_factor):
        """Append the scale-offset filter: an `h5z.SO_` kind, and the digits or bits to keep."""
        with lock:
            check(H5P.H5Pset_scaleoffset(self.hid, <H5Z_SO_scale_type_t>scale_type, scale_factor))

    def remove_filter(self, int filter_class):
        """Remove a filter, or all of them with `h5z.FILTER_ALL`."""
        with lock:
            check(H5P.H5Premove_filter(self.hid, filter_class))

    def all_filters_avail(self):
        """Return whether libhdf5 has every filter in the list."""
        with lock:
            return check(H5P.H5Pall_filters_avail(self.hid)) > 0

    def get_nfilters(self):
        """Return the number of filters."""
        with lock:
            return check(H5P.H5Pget_nfilters(self.hid))

    def get_filter(self, int filter_idx):
        """Return (code, flags, values, name) of the filter at an index; 256 values at most."""
        if filter_idx < 0:
            raise ValueError(f"Filter index must be a non-negative integer, not {filter_idx}")
        with lock:
            return filter_at(self.hid, filter_idx)

    def get_filter_by_id(self, int filter_code):
        """Return (flags, values, name) of a filter, or None if the list does not have it."""
        cdef int index
        with lock:
            for index in range(check(H5P.H5Pget_nfilters(self.hid))):
                found = filter_at(self.hid, index)
                if found[0] == filter_code:
                    return found[1:]
        return None

    # External storage

    def set_external(self, name, int64_t offset, hsize_t size):
        """Store the next `size` bytes of the data, or `h5f.UNLIMITED`, in a plain file."""
        cdef bytes path = encode_path(name)
        with lock:
            check(H5P.H5Pset_external(self.hid, path, offset, size))

    def get_external_count(self):
        """Return the number of external pieces."""
        with lock:
            return check(H5P.H5Pget_external_count(self.hid))

    def get_external(self, int idx=0):
        """Return (name, offset, size) of an external piece."""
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
        """Map the selection `vspace` to `src_space` in a dataset; the file "." is the same one."""
        cdef bytes path = encode_path(src_file_name)
        cdef bytes name = encode_name(src_dset_name)
        with lock:
            check(H5P.H5Pset_virtual(self.hid, vspace.hid, path, name, src_space.hid))

    def get_virtual_count(self):
        """Return the number of mappings."""
        cdef size_t count
        with lock:
            check(H5P.H5Pget_virtual_count(self.hid, &count))
        return count

    def get_virtual_filename(self, size_t index=0):
        """Return the source file of a mapping, as `str`."""
        return os.fsdecode(source_name(H5P.H5Pget_virtual_filename, self, index))

    def get_virtual_dsetname(self, size_t index=0):
        """Return the source dataset of a mapping, as `str`."""
        name = source_name(H5P.H5Pget_virtual_dsetname, self, index)
        return name.decode("utf-8", "surrogateescape")

    def get_virtual_vspace(self, size_t index=0):
        """Return a mapping's selection in the virtual dataset."""
        with lock:
            return take(SpaceID, check(H5P.H5Pget_virtual_vspace(self.hid, index)))

    def get_virtual_srcspace(self, size_t index=0):
        """Return a mapping's selection in its source."""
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
