from h5bind._libhdf5.H5I cimport hid_t

cimport cython


@cython.final
cdef class Sources:
    cdef int descriptor  # of the virtual dataset's own file, or -1
    cdef list unchecked  # mappings whose source has not been found yet
    cdef list filters  # (id, name) of those that have

    cdef int find(self, hid_t dataset, hid_t selection, bint warns) except -1


cdef Sources sources_of(hid_t dataset, int descriptor)
