from libc.stdint cimport uint64_t

from h5bind._core.storage.driver cimport h5b_range
from h5bind._libhdf5.H5I cimport hid_t

cimport cython


@cython.final
cdef class OpenFile:
    cdef unsigned long fileno
    cdef bint writable
    cdef bint shared_live  # SWMR: another process works on it too, so nothing may be cached
    cdef bint is_parallel  # open through MPI-IO
    cdef int descriptor  # for reading behind libhdf5's back; -1 if that is not safe
    cdef const h5b_range *stale  # the driver's; valid while an object in the file is open
    cdef const uint64_t *length  # likewise; NULL unless the file is writable
    cdef uint64_t userblock
    cdef int address_size
    cdef int length_size
    cdef object failure  # of a write that was held back, until it has been raised
    cdef int datasets  # how many dataset states refer to it

    cdef int raise_failure(self) except -1
    cdef int require_writable(self, str action, hid_t where) except -1

    cdef inline bint is_stale(self, uint64_t address, uint64_t size) noexcept:
        """Whether the driver may give other data for a range than `descriptor` does.

        It holds some writes back, and has zeros for space that the file has not yet grown to.
        """
        if self.length != NULL and address + size > self.length[0]:
            return True
        return self.stale != NULL and address < self.stale.end and address + size > self.stale.start


cdef OpenFile file_of(hid_t where, unsigned long fileno)
cdef list known_files()
cdef int forget_file(unsigned long fileno) except -1
