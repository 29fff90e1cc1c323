"""The arithmetic of regular hyperslabs along one axis, which makes arrays only where it must."""

from h5bind._core.selection.indices cimport multiply_overflows

cimport cython
cimport numpy as cnp

import numpy as np

cnp.import_array()

cdef int64_t FAR = 1LL << 61  # no coordinate lies beyond it, so that sums of a few cannot overflow


@cython.final
@cython.no_gc
@cython.freelist(16)
cdef class Run:
    """One or more integers: evenly spaced ones, or else those of an array."""

    cdef cnp.ndarray as_array(self):
        if self.values is not None:
            return self.values
        return np.arange(self.count, dtype=np.int64) * self.step + self.start

    cdef object as_index(self):
        return slice(self.start, self.last() + 1, self.step) if self.values is None else self.values

    cdef Run part(self, int64_t first, int64_t stop):
        if self.values is not None and stop - first == 1:
            return strided((<int64_t *>self.values.data)[first], 1, 1)
        if self.values is not None:
            return listed(self.values[first:stop])
        return strided(self.start + first * self.step, self.step, stop - first)

    cdef int64_t last(self) noexcept:
        if self.values is not None:
            return (<int64_t *>self.values.data)[self.count - 1]
        return self.start + (self.count - 1) * self.step


cdef Run strided(int64_t start, int64_t step, int64_t count):
    cdef Run run = Run.__new__(Run)
    run.start, run.step, run.count = start, step if count > 1 else 1, count
    return run


cdef Run listed(cnp.ndarray values):
    values = cnp.PyArray_FROM_OTF(values, cnp.NPY_INT64, cnp.NPY_ARRAY_IN_ARRAY)
    cdef const int64_t *numbers = <const int64_t *>values.data
    cdef Py_ssize_t count = cnp.PyArray_SIZE(values), i
    cdef Run run = strided(numbers[0], numbers[1] - numbers[0] if count > 1 else 1, count)
    for i in range(1, count):
        if run.step < 1 or numbers[i] - numbers[i - 1] != run.step:
            run.values, run.step = values, 1
            break
    return run


cdef Py_ssize_t first_from(cnp.ndarray rising, int64_t value) noexcept:
    cdef Py_ssize_t low = 0, high = cnp.PyArray_SIZE(rising), middle
    while low < high:
        middle = (low + high) // 2
        if (<const int64_t *>rising.data)[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


cdef bint set_pattern(
    Pattern *pattern, int64_t start, int64_t stride, int64_t count, int64_t block
) noexcept:
    cdef int64_t span
    pattern.is_endless = count < 0 or block < 0
    if not (0 <= start < FAR and 0 < stride < FAR and count and block and block < FAR):
        return False
    if block < 0:
        count, stride, block = -1, 1, 1
    if count < 0:
        count = FAR // stride
    if count == 1:
        stride = block
    if stride < block or multiply_overflows(count, stride, &span) or span > FAR:
        return False
    if stride == block:
        count, stride, block = span, 1, 1
    pattern.start, pattern.stride, pattern.count, pattern.block = start, stride, count, block
    return True


cdef int64_t length_of(const Pattern *pattern) noexcept:
    return -1 if pattern.is_endless else pattern.count * pattern.block


cdef int64_t count_below(const Pattern *pattern, int64_t end) noexcept:
    cdef int64_t span = max(min(end, last_of(pattern) + 1) - pattern.start, 0)
    return span // pattern.stride * pattern.block + min(span % pattern.stride, pattern.block)


cdef bint may_share(const Pattern *one, const Pattern *other) noexcept:
    if last_of(one) < other.start or last_of(other) < one.start:
        return False
    cdef int64_t phase = (other.start - one.start) % one.stride
    return one.stride != other.stride or phase < one.block or one.stride - phase < other.block


cdef tuple meet(Run coordinates, const Pattern *pattern):
    cdef int64_t first, stop, offset, skipped, count
    cdef int64_t start = coordinates.start, step = coordinates.step, stride = pattern.stride
    if coordinates.values is None:
        first = max((pattern.start - start + step - 1) // step, 0)
        stop = min((last_of(pattern) - start) // step + 1, coordinates.count)
    else:
        first = first_from(coordinates.values, pattern.start)
        stop = first_from(coordinates.values, last_of(pattern) + 1)
    if stop <= first:
        return None
    cdef Run near = coordinates.part(first, stop)
    offset, count = near.start - pattern.start, near.count
    if near.values is None and pattern.block == 1:
        if count == 1 or near.step % stride == 0:
            if offset % stride:
                return None
            return strided(first, 1, count), strided(offset // stride, near.step // stride, count)
        if near.step == 1:
            skipped = -offset % stride
            count = (count - skipped + stride - 1) // stride
            if count <= 0:
                return None
            offset += skipped
            return strided(first + skipped, stride, count), strided(offset // stride, 1, count)
    if stride == 1:
        return strided(first, 1, count), listed(near.values - pattern.start)
    mask, ordinals = ordinals_of(near.as_array(), pattern)
    which = mask.nonzero()[0]
    return (listed(which + first), listed(ordinals[which])) if len(which) else None


cdef tuple ordinals_of(coordinates, const Pattern *pattern):
    offsets = coordinates - pattern.start
    mask = (offsets >= 0) & (coordinates <= last_of(pattern))
    if pattern.stride == 1:
        return mask, offsets
    blocks, within = np.divmod(offsets, pattern.stride)
    return mask & (within < pattern.block), blocks * pattern.block + within


cdef Run coordinates_at(Run ordinals, const Pattern *pattern):
    cdef int64_t stride = pattern.stride
    if ordinals.values is None and pattern.block == 1:
        return strided(
            pattern.start + ordinals.start * stride, ordinals.step * stride, ordinals.count
        )
    if pattern.block == 1:
        return listed(ordinals.values * stride + pattern.start)
    blocks, within = np.divmod(ordinals.as_array(), pattern.block)
    return listed(blocks * stride + within + pattern.start)


cdef Run folded(Run outer, Run inner, int64_t length):
    cdef int64_t start = outer.start * length + inner.start
    if outer.values is None and inner.values is None:
        if inner.count == 1:
            return strided(start, outer.step * length, outer.count)
        if outer.count == 1 or inner.count * inner.step == outer.step * length:
            return strided(start, inner.step, outer.count * inner.count)
    return listed(np.add.outer(outer.as_array() * length, inner.as_array()).ravel())
