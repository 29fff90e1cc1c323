"""The settings of the C engine, and the registration of its codecs with libhdf5."""

from h5bind._core.runtime.errors cimport check
from h5bind._core.runtime.lock cimport lock


cdef extern from "engine/engine.h" nogil:
    void h5b_set_threads(int)
    bint h5b_has_filter(int)

cdef extern from "filters.h":
    int h5b_register_filters()
    void h5b_set_decoded_length(size_t)


def features():
    """Say which optional codecs this build has."""
    return {"libdeflate": h5b_has_filter(H5B_DEFLATE), "zstd": h5b_has_filter(H5B_ZSTD)}


def set_decoded_length(size_t length):
    h5b_set_decoded_length(length)


def set_threads(int count):
    with nogil:
        h5b_set_threads(count)


def get_threads():
    return threads()


with lock:
    check(h5b_register_filters())
