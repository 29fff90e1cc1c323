"""Finding the values that the scale-offset filter changes by more than its rounding.

The filter stores each value as its distance from the least one in the chunk. It sets the fill value
apart, by giving it the greatest distance.
"""

from h5bind._core.runtime.errors cimport check
from h5bind._core.runtime.lock cimport lock
from h5bind._core.types.conversion cimport assign
from h5bind._core.types.extension_numbers cimport is_extension, stand_in
from h5bind._core.types.number_ranges cimport is_real
from h5bind._libhdf5.H5 cimport hsize_t
from h5bind._libhdf5.H5D cimport H5Dget_create_plist, H5Dget_space
from h5bind._libhdf5.H5P cimport H5Pclose, H5Pget_chunk
from h5bind._libhdf5.H5S cimport H5S_MAX_RANK, H5Sclose, H5Sget_simple_extent_dims

cimport numpy as cnp

import numpy as np

cnp.import_array()

cdef enum:  # places among the filter's stored parameters
    FACTOR = 1  # the decimals of a float, or the bits of an integer
    HAS_FILL_VALUE = 7
    FILL_VALUE = 8  # in words of 32 bits, the lowest first


cdef str scale_offset_loss(cnp.ndarray values, cnp.dtype dtype, tuple parameters, hid_t dataset):
    """Say what is lost of values that go into a dataset of `dtype`, or return None."""
    if is_extension(values.descr) and stand_in(values.descr) is not None:
        values = values.astype(stand_in(values.descr))
    if len(parameters) <= FACTOR or not values.size or not is_real(values.descr):
        return None
    if dtype.kind == b"f":
        return loss_of_floats(values, dtype, parameters[FACTOR])
    if dtype.kind in b"iu" and 0 < parameters[FACTOR] < 8 * dtype.itemsize:
        return loss_of_integers(values, dtype, parameters, dataset)
    return None


cdef str loss_of_floats(values, dtype, decimals):
    least, greatest = values.min(), values.max()
    if not (np.isfinite(least) and np.isfinite(greatest)):
        return "the scale-offset filter does not reliably keep NaN and infinity"
    if decimals >> 31:  # a negative number, stored as unsigned
        return None
    if max(-int(least), int(greatest)) * 10 ** min(decimals, 400) > int(np.finfo(dtype).max):
        return f"a number overflows {dtype.name} when the scale-offset filter scales it"
    return None


cdef cnp.ndarray clear_of_fill_value(cnp.ndarray values, cnp.dtype dtype, tuple parameters):
    """Return the values, or a copy in which some have moved by their last bit.

    For a float32 that is just one step from the fill value, the filter makes two comparisons in
    different precisions. It leaves the value out of the chunk's range, and then stores garbage.
    """
    if dtype.char != "f" or not is_real(values.descr) or len(parameters) <= FACTOR:
        return values
    fill, exact_step = fill_value(dtype, parameters), 10.0 ** -parameters[FACTOR]
    step = np.float32(exact_step)
    if fill is None or float(step) >= exact_step:
        return values
    with np.errstate(all="ignore"):
        stored = values.astype("f4", copy=False)
        at_risk = abs(stored - fill) == step
        if not at_risk.any():
            return values
        bit = np.spacing(np.maximum(abs(stored), step))
        return np.where(at_risk, stored + np.copysign(bit, stored - fill), stored)


cdef str loss_of_integers(values, dtype, tuple parameters, hid_t dataset):
    bits, fill = parameters[FACTOR], fill_value(dtype, parameters)
    widest = (1 << bits) - (1 if fill is None else 2)
    if values.min() >= 0 and values.max().item() <= widest:
        return None
    stored = np.empty(values.shape, dtype.newbyteorder("="))
    assign(stored, values)
    counted = np.ones(stored.shape, bool) if fill is None else stored != fill
    extent, chunk = extent_and_chunk(dataset)
    if stored.shape == extent:
        if widest_span(stored, counted, chunk) <= widest:
            return None
        return f"integers of one chunk lie further apart than {bits} bits of scale-offset reach"
    # The other values of these chunks are unknown, so only a range common to all writes is safe.
    stored = stored[counted]
    if not stored.size or (stored.min() >= 0 and int(stored.max()) <= widest):
        return None
    return f"{bits} bits of scale-offset are sure to keep only the integers from 0 to {widest}"


cdef object fill_value(dtype, tuple parameters):
    if len(parameters) < FILL_VALUE + 2 or not parameters[HAS_FILL_VALUE]:
        return None
    words = np.array(parameters[FILL_VALUE : FILL_VALUE + 2], "<u4")
    return words.view(dtype.newbyteorder("<"))[0]


cdef object widest_span(values, counted, tuple chunk):
    """Return the greatest distance between two counted values of one chunk."""
    limits = np.iinfo(values.dtype)
    least = np.where(counted, values, values.dtype.type(limits.max))
    greatest = np.where(counted, values, values.dtype.type(limits.min))
    for axis, length in enumerate(chunk):
        starts = np.arange(0, values.shape[axis], length)
        least = np.minimum.reduceat(least, starts, axis)
        greatest = np.maximum.reduceat(greatest, starts, axis)
    spans = greatest.astype("u8") - least.astype("u8")  # right for signed values too
    return int(spans[least <= greatest].max(initial=0))


cdef tuple extent_and_chunk(hid_t dataset):
    cdef hsize_t extent[H5S_MAX_RANK]
    cdef hsize_t chunk[H5S_MAX_RANK]
    cdef hid_t space, dcpl
    cdef int rank
    with lock:
        space = check(H5Dget_space(dataset))
        try:
            check(H5Sget_simple_extent_dims(space, extent, NULL))
        finally:
            H5Sclose(space)
        dcpl = check(H5Dget_create_plist(dataset))
        try:
            rank = check(H5Pget_chunk(dcpl, H5S_MAX_RANK, chunk))
        finally:
            H5Pclose(dcpl)
    return tuple([extent[i] for i in range(rank)]), tuple([chunk[i] for i in range(rank)])
