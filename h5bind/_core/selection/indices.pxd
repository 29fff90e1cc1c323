from libc.stdint cimport int64_t, uint32_t

cimport cython
cimport numpy as cnp


cdef extern from *:
    bint multiply_overflows "__builtin_mul_overflow" (int64_t, int64_t, int64_t *)

cdef enum:
    MAX_RANK = 32


# Of one axis of the dataset. Without an index array, the coordinates are start + i * step.
cdef struct Axis:
    int64_t start
    int64_t step  # at least 1
    int64_t count
    int place  # the axis of the array that it runs along, or -1
    bint flipped  # the array holds it last coordinate first


@cython.final
@cython.no_gc
cdef class Selection:
    cdef int rank
    cdef Axis axes[MAX_RANK]
    cdef list indices  # None, or for each axis None or its int64 coordinates, in the array's order
    cdef uint32_t coupled  # a bit for each axis whose index array runs in step with the others
    cdef cnp.ndarray points  # if not None, all there is to it: one row of coordinates an element

    # The array that is transferred. The result is that array, given `final_shape` if there is one.
    cdef int ndim
    cdef cnp.npy_intp dims[MAX_RANK]
    cdef tuple final_shape

    cdef readonly int64_t size
    cdef tuple fields  # the names among the index, or None
    cdef bint keeps_array  # a result of no dimensions stays an array

    cdef cnp.ndarray index_array(self, int axis)
    cdef tuple array_shape(self)
    cdef tuple result_shape(self)
    cdef Selection copy(self)
    cdef void count_elements(self) noexcept
    cdef bint is_everything(self, const int64_t *extent) noexcept


cdef Selection parse(int rank, const int64_t *extent, object key, bint orthogonal)
cdef bint is_increasing(cnp.ndarray array) noexcept
cdef int make_points(Selection self) except -1  # in place of coupled index arrays
cdef object plain_index(object key)
cdef tuple sort_points(Selection selection, tuple shape)
cdef tuple shape_from(int rank, const cnp.npy_intp *lengths)
