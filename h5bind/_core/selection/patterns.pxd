from libc.stdint cimport int64_t

cimport cython
cimport numpy as cnp


# What a regular hyperslab selects along one axis: `count` blocks, `stride` apart. The number of a
# coordinate among those is its ordinal. Blocks that touch are given as single coordinates.
cdef struct Pattern:
    int64_t start, stride, count, block
    bint is_endless  # it goes on as far as its dataset does


@cython.final
@cython.no_gc
@cython.freelist(16)
cdef class Run:
    cdef int64_t start, step, count  # with a step of at least 1
    cdef cnp.ndarray values  # if not None, they stand for the step

    cdef cnp.ndarray as_array(self)
    cdef object as_index(self)
    cdef Run part(self, int64_t first, int64_t stop)
    cdef int64_t last(self) noexcept


cdef Run strided(int64_t start, int64_t step, int64_t count)
cdef Run listed(cnp.ndarray values)  # strided, if they are
cdef Py_ssize_t first_from(cnp.ndarray rising, int64_t value) noexcept  # its position

# False if a coordinate would not fit. A negative `count` or `block` means no end.
cdef bint set_pattern(
    Pattern *pattern, int64_t start, int64_t stride, int64_t count, int64_t block
) noexcept

cdef inline int64_t last_of(const Pattern *pattern) noexcept:
    return pattern.start + (pattern.count - 1) * pattern.stride + pattern.block - 1

cdef int64_t length_of(const Pattern *pattern) noexcept  # -1 if it is endless
cdef int64_t count_below(const Pattern *pattern, int64_t end) noexcept
cdef bint may_share(const Pattern *one, const Pattern *other) noexcept

# Which of some coordinates, which never decrease, the pattern has, and their ordinals; or None.
cdef tuple meet(Run coordinates, const Pattern *pattern)

# For coordinates in any order: a mask of those that the pattern has, and an ordinal for each.
cdef tuple ordinals_of(coordinates, const Pattern *pattern)
cdef Run coordinates_at(Run ordinals, const Pattern *pattern)

# The ordinals of all pairs, if each outer one stands for `length` inner ones.
cdef Run folded(Run outer, Run inner, int64_t length)
