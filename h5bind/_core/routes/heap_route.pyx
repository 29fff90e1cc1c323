"""Variable-length strings straight from the global heap of a read-only file.

The dataset holds a locator for each string, which the engine reads like any other element. Each
collection of the heap is then read once. Whatever is merely unusual is left to libhdf5. Damage is
not, since older versions crash on it.
"""

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Free, PyMem_Malloc, PyMem_Realloc
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.unicode cimport PyUnicode_Decode, PyUnicode_DecodeUTF8
from libc.stdint cimport INT64_MAX, int64_t, uint32_t, uint64_t

from h5bind._core.routes.engine_read cimport read_with_engine
from h5bind._core.runtime.errors cimport check, check_at, describe
from h5bind._core.runtime.identifiers cimport ObjectID, take
from h5bind._core.storage.driver cimport h5b_read_at
from h5bind._core.storage.layout cimport CHUNKED, read_layout
from h5bind._core.storage.open_files cimport OpenFile
from h5bind._core.types.arrays cimport new_array
from h5bind._core.types.elements cimport STRING, Element
from h5bind._libhdf5.H5D cimport H5D_FILL_VALUE_USER_DEFINED, H5D_fill_value_t, H5Dget_create_plist
from h5bind._libhdf5.H5P cimport H5Pfill_value_defined

cimport cython
cimport numpy as cnp

import codecs

import numpy as np

cnp.import_array()


cdef extern from "heap.h" nogil:
    enum:
        H5B_HEAP_HEADER
        H5B_HEAP_OBJECTS
        H5B_HEAP_LARGEST

    ctypedef struct h5b_heap_object:
        uint32_t offset, size

    uint64_t h5b_heap_number(const unsigned char *bytes, int length)
    uint64_t h5b_heap_size(const unsigned char *header)
    size_t h5b_heap_list(const unsigned char *collection, size_t size, h5b_heap_object *objects)

cdef extern from "string.h" nogil:
    size_t strnlen(const char *string, size_t limit)

cdef enum:
    # For fewer strings, or fewer from each collection, libhdf5's cache of collections is quicker.
    MIN_STRINGS = 128
    MIN_STRINGS_PER_COLLECTION = 16
    LOCATOR_BYTES = 16

cdef Element LOCATOR = Element.__new__(Element)
LOCATOR.dtype = np.dtype([("length", "<u4"), ("collection", "<u8"), ("number", "<u4")])
LOCATOR.itemsize, LOCATOR.verbatim = LOCATOR_BYTES, True


cdef str obstacle_to_heap(DatasetState state, hid_t dataset):
    cdef OpenFile file = state.file
    if state.known_element.form != STRING:
        return "its elements vary in length, or are references"
    if file.writable or file.has_cache_image:
        return "libhdf5 may hold strings that are not in their place in the file"
    if file.descriptor < 0:
        return "its file has another driver"
    if file.address_size != 8 or file.length_size != 8:
        return "its file has short addresses"
    if state.known_layout.storage == CHUNKED and has_fill_value(dataset):
        return "it has a string for a fill value"
    return None


cdef bint has_fill_value(hid_t dataset) except -1:
    cdef H5D_fill_value_t fill
    cdef ObjectID dcpl = take(ObjectID, check_at(H5Dget_create_plist(dataset), dataset, None))
    check(H5Pfill_value_defined(dcpl.hid, &fill))
    return fill == H5D_FILL_VALUE_USER_DEFINED


cdef bint read_from_heap(
    DatasetState state, hid_t dataset, Element element, Selection selection, cnp.ndarray array,
    tuple text
) except -1:
    if selection.size < MIN_STRINGS:
        return False
    cdef cnp.ndarray locators = new_array(selection.ndim, selection.dims, LOCATOR.dtype, False)
    cdef uint64_t version = state.version
    if not read_with_engine(locators_of(state, dataset), dataset, selection, locators, False):
        return False
    order = by_collection(locators) if state.version == version else None
    return order is not None and fill_strings(state, dataset, locators, order, array, text)


cdef DatasetState locators_of(DatasetState state, hid_t dataset):
    """Return a dataset of strings as the file holds it."""
    if state.locators is None:
        layout = read_layout(dataset, state.file, LOCATOR, state.rank, state.extent, state.limit)
        state.locators = DatasetState.__new__(DatasetState)
        state.locators.file, state.locators.known_element = state.file, LOCATOR
        state.locators.known_layout = layout
    return state.locators


cdef object by_collection(locators):
    """Return the positions with those of one collection together; None if too few share one."""
    addresses = locators.reshape(-1)["collection"].astype(np.uint64)
    order = addresses.argsort(kind="stable")
    addresses = addresses[order]
    collections = 1 + np.count_nonzero(addresses[1:] != addresses[:-1])
    return order if collections * MIN_STRINGS_PER_COLLECTION <= len(order) else None


@cython.final
cdef class Collection:
    """Room for one collection after another."""

    cdef unsigned char *data
    cdef h5b_heap_object *objects
    cdef size_t count

    def __cinit__(self):
        self.objects = <h5b_heap_object *>PyMem_Malloc(H5B_HEAP_OBJECTS * sizeof(h5b_heap_object))
        if self.objects == NULL:
            raise MemoryError()

    def __dealloc__(self):
        PyMem_Free(self.data)
        PyMem_Free(self.objects)

    cdef bint load(self, OpenFile file, uint64_t address) except -1:
        """False if it is for libhdf5 to read. A damaged collection has no objects."""
        cdef unsigned char header[H5B_HEAP_HEADER]
        self.count = 0
        if address > INT64_MAX - file.userblock - H5B_HEAP_LARGEST:
            return True
        address += file.userblock
        cdef size_t got = 0
        cdef int error = h5b_read_at(file.descriptor, address, H5B_HEAP_HEADER, header, &got)
        if error or got != H5B_HEAP_HEADER:
            return not error
        if h5b_heap_size(header) > H5B_HEAP_LARGEST:
            return False
        cdef size_t size = h5b_heap_size(header)
        cdef void *room = PyMem_Realloc(self.data, size)
        if room == NULL:
            raise MemoryError()
        self.data = <unsigned char *>room
        with nogil:
            error = h5b_read_at(file.descriptor, address, size, self.data, &got)
        self.count = h5b_heap_list(self.data, size, self.objects) if got == size else 0
        return not error


cdef bint fill_strings(
    DatasetState state, hid_t dataset, cnp.ndarray locators, cnp.ndarray order, cnp.ndarray array,
    tuple text
) except -1:
    cdef Collection collection = Collection()
    cdef bytes encoding = None, errors = None
    cdef bint utf8 = False
    if text is not None:
        encoding, errors = text[0].encode(), text[1].encode()
        utf8 = codecs.lookup(text[0]).name == "utf-8"

    cdef PyObject **slots = <PyObject **>array.data
    cdef const unsigned char *locator
    cdef const char *string
    cdef uint64_t version = state.version, loaded = 0, address, number
    cdef size_t length
    cdef int64_t i, position
    for i in range(cnp.PyArray_SIZE(order)):
        position = (<cnp.npy_intp *>order.data)[i]
        locator = <unsigned char *>locators.data + position * LOCATOR_BYTES
        length, address = h5b_heap_number(locator, 4), h5b_heap_number(locator + 4, 8)
        number = h5b_heap_number(locator + 12, 4)
        if address == 0:  # never written
            string, length = "", 0
        else:
            if address != loaded:
                PyErr_CheckSignals()
                if state.version != version or not collection.load(state.file, address):
                    return False
                loaded = address
            if (
                number >= collection.count
                or collection.objects[number].offset == 0
                or collection.objects[number].size != length
            ):
                raise OSError(
                    f"Unable to read {describe(dataset)}: a string, or the heap that holds it at "
                    f"address {address}, is damaged"
                )
            string = <char *>collection.data + collection.objects[number].offset
            length = strnlen(string, length)

        if text is None:
            value = PyBytes_FromStringAndSize(string, length)
        elif utf8:
            value = PyUnicode_DecodeUTF8(<char *>string, length, errors)
        else:
            value = PyUnicode_Decode(<char *>string, length, encoding, errors)
        Py_INCREF(value)
        Py_XDECREF(slots[position])
        slots[position] = <PyObject *>value
    return True
