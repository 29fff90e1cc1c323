"""The length of a chunk without its filters, which libhdf5 neither says nor checks.

h5bind's filters are told it, so that they can refuse a chunk that decodes to another.
"""

from h5bind._core.runtime.engine cimport H5B_SHUFFLE, provides_filter, set_decoded_length
from h5bind._core.runtime.errors cimport check_at
from h5bind._core.storage.layout cimport CHUNKED, Layout
from h5bind._core.types.elements cimport (
    ARRAY,
    COMPOUND,
    NEW_REFERENCE,
    OBJECT_REFERENCE,
    RAGGED,
    REGION_REFERENCE,
    STRING,
    Element,
)
from h5bind._libhdf5.compat cimport H5B_HAVE_NEW_REFERENCES
from h5bind._libhdf5.H5 cimport haddr_t
from h5bind._libhdf5.H5D cimport H5Dget_type
from h5bind._libhdf5.H5T cimport H5Tclose, H5Tget_size, hvl_t


cdef enum:
    # A chunk holds a descriptor of each string or row: a heap's address, a length and an index.
    DESCRIPTOR_FIELDS = 8  # the bytes of the last two
    NEW_REFERENCE_FIELDS = 10  # those, and the reference's kind and flags
    NEW_REFERENCE_IN_MEMORY = 64

cdef bint is_expecting = False


cdef int expect_chunks_of(DatasetState state, hid_t dataset) except -1:
    global is_expecting
    cdef Layout layout = state.layout(dataset)
    if layout.storage != CHUNKED or not codec_gives_whole_chunk(layout.filters):
        return expect_any_chunks()
    cdef size_t size = size_in_file(dataset, state.element(dataset), state.file.address_size)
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
    """Return the bytes that an element takes in a chunk. Its type gives only those in memory."""
    cdef hid_t datatype = check_at(H5Dget_type(dataset), dataset, None)
    cdef Py_ssize_t in_memory = H5Tget_size(datatype)
    H5Tclose(datatype)
    return in_memory + growth_in_file(element, address_size)


cdef Py_ssize_t growth_in_file(Element element, Py_ssize_t address_size) except? -1:
    """Return how many more bytes an element takes in a chunk than its type says."""
    if element.form == STRING:
        return address_size + DESCRIPTOR_FIELDS - <Py_ssize_t>sizeof(char *)
    if element.form == RAGGED:
        return address_size + DESCRIPTOR_FIELDS - <Py_ssize_t>sizeof(hvl_t)
    if element.form in (OBJECT_REFERENCE, REGION_REFERENCE):
        # HDF5 1.10 stores these at their size in memory, however short the file's addresses are.
        return address_size - <Py_ssize_t>sizeof(haddr_t) if H5B_HAVE_NEW_REFERENCES else 0
    if element.form == NEW_REFERENCE:
        return address_size + NEW_REFERENCE_FIELDS - NEW_REFERENCE_IN_MEMORY
    if element.form == ARRAY:
        count = <Py_ssize_t>(element.itemsize // element.inner.itemsize)
        return growth_in_file(element.inner, address_size) * count
    if element.form == COMPOUND:
        return sum([growth_in_file(member, address_size) for member in element.members.values()])
    return 0
