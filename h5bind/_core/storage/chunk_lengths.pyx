"""The length of a chunk without its filters, which libhdf5 neither says nor checks.

h5bind's filters are told it, so that they can refuse a chunk that decodes to another.
"""

from libc.stdint cimport uint32_t

from h5bind._core.runtime.engine cimport H5B_SHUFFLE, provides_filter, set_decoded_length
from h5bind._core.runtime.errors cimport check_at
from h5bind._core.storage.layout cimport CHUNKED, Layout
from h5bind._core.types.elements cimport (
    ARRAY,
    COMPOUND,
    OBJECT_REFERENCE,
    PLAIN,
    RAGGED,
    REGION_REFERENCE,
    STRING,
    Element,
)
from h5bind._libhdf5.H5 cimport haddr_t
from h5bind._libhdf5.H5D cimport H5Dget_type
from h5bind._libhdf5.H5T cimport H5Tclose, H5Tget_size, hvl_t


cdef bint is_expecting = False


cdef int expect_chunks_of(DatasetState state, hid_t dataset) except -1:
    global is_expecting
    cdef Layout layout = state.layout(dataset)
    if layout.storage != CHUNKED or not codec_gives_whole_chunk(layout.filters):
        return expect_any_chunks()
    cdef size_t size = size_in_file(dataset, state.known_element, state.file.address_size)
    if not size:
        return expect_any_chunks()
    set_decoded_length(size * <size_t>layout.chunk_elements)
    is_expecting = True
    return 0


cdef int expect_any_chunks() except -1:
    global is_expecting
    if is_expecting:
        set_decoded_length(0)
        is_expecting = False
    return 0


cdef bint codec_gives_whole_chunk(list filters) except -1:
    """Whether there is one codec of ours, with nothing before it that changes a chunk's length."""
    ours = [provides_filter(number) for number, _, _ in filters if number != H5B_SHUFFLE]
    return bool(ours) and ours[0] and sum(ours) == 1


cdef size_t size_in_file(hid_t dataset, Element element, size_t address_size) except? 0:
    """Return the bytes that an element takes in a chunk, or 0 if that cannot be known."""
    growth = None if element is None else growth_in_file(element, address_size)
    if growth is None:
        return 0
    cdef hid_t datatype = check_at(H5Dget_type(dataset), dataset, None)
    cdef Py_ssize_t in_memory = H5Tget_size(datatype)
    H5Tclose(datatype)
    return in_memory + <Py_ssize_t>growth


cdef object growth_in_file(Element element, Py_ssize_t address_size):
    """Return how many more bytes an element takes in a chunk than its type says, or None."""
    # A chunk holds a descriptor of each string or row: its length, a heap's address and an index.
    cdef Py_ssize_t descriptor = address_size + 2 * <Py_ssize_t>sizeof(uint32_t)
    if element.form == PLAIN:
        return 0
    if element.form == STRING:
        return descriptor - <Py_ssize_t>sizeof(char *)
    if element.form == RAGGED:
        return descriptor - <Py_ssize_t>sizeof(hvl_t)
    if element.form in (OBJECT_REFERENCE, REGION_REFERENCE):
        # With shorter addresses, the size of a reference depends on the version of libhdf5.
        return 0 if address_size == <Py_ssize_t>sizeof(haddr_t) else None
    if element.form == ARRAY:
        growth = growth_in_file(element.inner, address_size)
        return growth and growth * (element.itemsize // element.inner.itemsize)
    if element.form == COMPOUND:
        parts = [growth_in_file(member, address_size) for member in element.members.values()]
        return None if None in parts else sum(parts)
    return None
