"""The mapping between NumPy dtypes and HDF5 types."""

from h5bind._core.runtime.errors cimport check, raise_failure
from h5bind._core.runtime.names cimport decode_name, encode_name
from h5bind._core.types.extension_numbers cimport is_extension
from h5bind._libhdf5 cimport H5T
from h5bind._libhdf5.compat cimport H5B_HAVE_COMPLEX
from h5bind._libhdf5.H5 cimport H5free_memory, hsize_t
from h5bind._libhdf5.H5S cimport H5S_MAX_RANK

import sys

import numpy as np

from h5bind._core.runtime.config import config
from h5bind._core.types import special_dtypes as special

# Names of the types that an opaque type's tag can carry.
cdef bytes NUMPY_TAG = b"NUMPY:"
cdef bytes OBJECT_TAG = b"PYTHON:OBJECT"

cdef str NATIVE = "<" if sys.byteorder == "little" else ">"
cdef dict INTEGERS = {
    ("i", 1): H5T.H5T_STD_I8LE, ("i", 2): H5T.H5T_STD_I16LE,
    ("i", 4): H5T.H5T_STD_I32LE, ("i", 8): H5T.H5T_STD_I64LE,
    ("u", 1): H5T.H5T_STD_U8LE, ("u", 2): H5T.H5T_STD_U16LE,
    ("u", 4): H5T.H5T_STD_U32LE, ("u", 8): H5T.H5T_STD_U64LE,
}


# ---- dtype -> HDF5 type ----

cdef hid_t create_type(object dtype, bint logical, bint aligned=False) except -1:
    dtype = np.dtype(dtype)
    cdef str kind = dtype.kind
    if dtype.names is not None:
        return compound_type(dtype, logical, aligned)
    if dtype.subdtype is not None:
        return array_type(dtype, logical)
    if kind in "Mm" or special.check_opaque_dtype(dtype):
        return opaque_type(dtype.itemsize, NUMPY_TAG + dtype.str.encode())
    # float8_e5m2 alone calls itself a float, and is stored as the float32 that holds it.
    if is_extension(dtype) and not (logical and kind == "f"):
        return opaque_type(dtype.itemsize, None)
    if kind in "iu":
        members = special.check_enum_dtype(dtype) if logical else None
        return number_type(dtype) if members is None else enum_type(dtype, members)
    if kind == "f":
        return number_type(dtype)
    if kind == "b":
        return enum_type(np.dtype("i1"), dict(zip(config.bool_names, (0, 1))))
    if kind == "c":
        return compound_type(special.complex_compat_dtype(dtype, config.complex_names), 0, 0)
    if kind == "S":
        return string_type(dtype.itemsize, special.check_string_dtype(dtype).encoding)
    if kind == "V":
        return opaque_type(dtype.itemsize, None)
    if kind == "T" or (kind == "U" and logical):
        return string_type(H5T.H5T_VARIABLE, "utf-8")
    if kind == "O":
        return object_type(dtype) if logical else opaque_type(sizeof(void *), OBJECT_TAG)
    raise TypeError(f"No conversion path for dtype: {dtype!r}")


cdef hid_t finished(hid_t datatype, int status) except -1:
    """Return a type under construction, or close it and raise if its last step failed."""
    try:
        check(status)
    except BaseException:
        H5T.H5Tclose(datatype)
        raise
    return datatype


cdef hid_t number_type(object dtype) except -1:
    cdef size_t size = dtype.itemsize
    cdef hid_t datatype
    if dtype.kind != "f":
        datatype = check(H5T.H5Tcopy(INTEGERS[dtype.kind, size]))
    elif size > 8:
        datatype = check(H5T.H5Tcopy(H5T.H5T_NATIVE_LDOUBLE))
    else:
        datatype = check(H5T.H5Tcopy(H5T.H5T_IEEE_F64LE if size == 8 else H5T.H5T_IEEE_F32LE))
        if size == 2:
            finished(datatype, H5T.H5Tset_fields(datatype, 15, 10, 5, 0, 10))
            finished(datatype, H5T.H5Tset_size(datatype, 2))
            finished(datatype, H5T.H5Tset_ebias(datatype, 15))
    big = dtype.str[0] == ">"
    return finished(
        datatype, H5T.H5Tset_order(datatype, H5T.H5T_ORDER_BE if big else H5T.H5T_ORDER_LE)
    )


cdef hid_t enum_type(object dtype, object members) except -1:
    limits = np.iinfo(dtype)
    cdef list encoded = []
    for name in sorted(members, key=lambda name: encode_name(name)):
        value = min(max(int(members[name]), limits.min), limits.max)
        if value != members[name]:
            raise OverflowError(f"The enum value {name!r}: {members[name]} does not fit {dtype}")
        encoded.append((encode_name(name), np.array(value, dtype).tobytes()))
    cdef hid_t base = number_type(dtype)
    cdef hid_t datatype
    try:
        datatype = check(H5T.H5Tenum_create(base))
    finally:
        H5T.H5Tclose(base)
    for name, value in encoded:
        finished(datatype, H5T.H5Tenum_insert(datatype, <bytes>name, <char *><bytes>value))
    return datatype


cdef hid_t string_type(size_t size, str encoding) except -1:
    cdef hid_t datatype = check(H5T.H5Tcopy(H5T.H5T_C_S1))
    finished(datatype, H5T.H5Tset_size(datatype, size))
    if size != H5T.H5T_VARIABLE:
        finished(datatype, H5T.H5Tset_strpad(datatype, H5T.H5T_STR_NULLPAD))
    if encoding == "utf-8":
        finished(datatype, H5T.H5Tset_cset(datatype, H5T.H5T_CSET_UTF8))
    return datatype


cdef hid_t opaque_type(size_t size, bytes tag) except -1:
    cdef hid_t datatype = check(H5T.H5Tcreate(H5T.H5T_OPAQUE, size))
    return datatype if tag is None else finished(datatype, H5T.H5Tset_tag(datatype, tag))


cdef hid_t object_type(object dtype) except -1:
    cdef hid_t base
    text = special.check_string_dtype(dtype)
    if text is not None:
        return string_type(H5T.H5T_VARIABLE, text.encoding)
    row = special.check_vlen_dtype(dtype)
    if row is not None:
        base = create_type(row, True)
        try:
            return check(H5T.H5Tvlen_create(base))
        finally:
            H5T.H5Tclose(base)
    reference = special.check_ref_dtype(dtype)
    if reference is None:
        raise TypeError(
            f"Object dtype {dtype!r} has no native HDF5 equivalent: "
            "say what it holds with string_dtype(), vlen_dtype() or ref_dtype"
        )
    # By name, since the class may be h5py's.
    region = reference.__name__ == "RegionReference"
    return check(H5T.H5Tcopy(H5T.H5T_STD_REF_DSETREG if region else H5T.H5T_STD_REF_OBJ))


cdef hid_t array_type(object dtype, bint logical) except -1:
    cdef hid_t base = create_type(dtype.base, logical)
    try:
        return array_of(base, dtype.shape)
    finally:
        H5T.H5Tclose(base)


cdef hid_t array_of(hid_t base, tuple shape) except -1:
    cdef hsize_t dims[H5S_MAX_RANK]
    if len(shape) > H5S_MAX_RANK:
        raise ValueError(f"An array type has at most {H5S_MAX_RANK} dimensions")
    for axis, length in enumerate(shape):
        dims[axis] = length
    return check(H5T.H5Tarray_create2(base, len(shape), dims))


cdef hid_t compound_type(object dtype, bint logical, bint aligned) except -1:
    cdef list members = []
    try:
        for name in dtype.names:
            members.append(create_type(dtype[name], logical))
        offsets = [dtype.fields[name][1] for name in dtype.names]
        sizes = [dtype[name].itemsize for name in dtype.names]
        wanted = [H5T.H5Tget_size(member) for member in members]
        offsets, size = make_room(offsets, sizes, wanted, dtype.itemsize)
        if aligned and logical and sizes != wanted and dtype.isalignedstruct:
            size += -size % dtype.alignment
        return compound_of(dtype.names, offsets, members, size)
    finally:
        for member in members:
            H5T.H5Tclose(member)


cdef tuple make_room(list offsets, list sizes, list wanted, object total):
    """Return the offsets and size of a compound whose members change from `sizes` to `wanted`.

    Members stay where they are unless an earlier one has grown into them.
    """
    cdef list moved = list(offsets)
    end = 0
    for offset, index in sorted(zip(offsets, range(len(offsets)))):
        moved[index] = max(offset, end)
        end = moved[index] + wanted[index]
    shrunk = any([new < old for new, old in zip(wanted, sizes)])
    if not shrunk:
        return moved, max(total, end)
    # NumPy's text is far wider than the pointer that replaces it, so close the gaps.
    end = 0
    for index in range(len(offsets)):
        moved[index] = end
        end += wanted[index]
    return moved, end


cdef hid_t compound_of(object names, list offsets, list members, size_t size) except -1:
    cdef list encoded = [encode_name(name) for name in names]
    cdef hid_t datatype = check(H5T.H5Tcreate(H5T.H5T_COMPOUND, size))
    for name, offset, member in zip(encoded, offsets, members):
        finished(datatype, H5T.H5Tinsert(datatype, <bytes>name, offset, member))
    return datatype


# ---- HDF5 type -> dtype ----

cdef object dtype_of(hid_t datatype):
    cdef int kind = check(H5T.H5Tget_class(datatype))
    cdef size_t size = H5T.H5Tget_size(datatype)
    if kind == H5T.H5T_INTEGER:
        signed = check(H5T.H5Tget_sign(datatype)) != H5T.H5T_SGN_NONE
        return integer_dtype(datatype, "i" if signed else "u", size)
    if kind == H5T.H5T_FLOAT:
        return float_dtype(datatype, size)
    if kind == H5T.H5T_STRING:
        utf8 = check(H5T.H5Tget_cset(datatype)) == H5T.H5T_CSET_UTF8
        variable = check(H5T.H5Tis_variable_str(datatype))
        return special.string_dtype("utf-8" if utf8 else "ascii", None if variable else size)
    if kind == H5T.H5T_COMPOUND:
        return compound_dtype(datatype, size)
    if kind == H5T.H5T_ENUM:
        return enum_dtype(datatype)
    if kind == H5T.H5T_VLEN:
        return special.vlen_dtype(base_dtype(datatype))
    if kind == H5T.H5T_ARRAY:
        return np.dtype((base_dtype(datatype), array_shape(datatype)))
    if kind == H5T.H5T_REFERENCE:
        region = check(H5T.H5Tequal(datatype, H5T.H5T_STD_REF_DSETREG))
        return special.regionref_dtype if region else special.ref_dtype
    if kind == H5T.H5T_OPAQUE:
        return opaque_dtype(datatype, size)
    if kind == H5T.H5T_BITFIELD or kind == H5T.H5T_TIME:
        if size not in (1, 2, 4, 8):
            return np.dtype(f"V{size}")
        return integer_dtype(datatype, "i" if kind == H5T.H5T_TIME else "u", size)
    if H5B_HAVE_COMPLEX and kind == H5T.H5T_COMPLEX:
        part = base_dtype(datatype)
        if part.kind != "f":
            return np.dtype(f"V{size}")
        return np.dtype(f"{part.byteorder}c{2 * max(part.itemsize, 4)}")
    raise TypeError(f"No NumPy equivalent for HDF5 type class {kind}")


cdef str byte_order(hid_t datatype):
    cdef int order = H5T.H5Tget_order(datatype)
    return "<" if order == H5T.H5T_ORDER_LE else ">" if order == H5T.H5T_ORDER_BE else NATIVE


cdef object integer_dtype(hid_t datatype, str kind, size_t size):
    cdef size_t width
    for width in (1, 2, 4, 8):
        if size <= width:
            return np.dtype(f"{byte_order(datatype)}{kind}{width}")
    return np.dtype(f"V{size}")


cdef object float_dtype(hid_t datatype, size_t size):
    """Return the narrowest float that holds every value, or raw bytes if none does."""
    cdef size_t unused, exponent_bits, mantissa_bits
    check(H5T.H5Tget_fields(datatype, &unused, &unused, &exponent_bits, &unused, &mantissa_bits))
    if H5T.H5Tget_norm(datatype) != H5T.H5T_NORM_IMPLIED:
        mantissa_bits -= 1
    bias = H5T.H5Tget_ebias(datatype)
    for candidate in (np.float16, np.float32, np.float64, np.longdouble):
        limits = np.finfo(candidate)
        if (
            limits.dtype.itemsize >= size
            and limits.nmant >= mantissa_bits
            and limits.nexp >= exponent_bits
            and limits.maxexp >= (<object>1 << exponent_bits) - bias - 1
            and limits.minexp <= 1 - bias
        ):
            return limits.dtype.newbyteorder(byte_order(datatype))
    return np.dtype(f"V{size}")


cdef object base_dtype(hid_t datatype):
    cdef hid_t base = check(H5T.H5Tget_super(datatype))
    try:
        return dtype_of(base)
    finally:
        H5T.H5Tclose(base)


cdef tuple array_shape(hid_t datatype):
    cdef hsize_t dims[H5S_MAX_RANK]
    if check(H5T.H5Tget_array_ndims(datatype)) > H5S_MAX_RANK:
        raise TypeError(f"An array type has at most {H5S_MAX_RANK} dimensions")
    cdef int rank = check(H5T.H5Tget_array_dims2(datatype, dims))
    return tuple([dims[axis] for axis in range(rank)])


cdef bytes take_string(char *text):
    if text == NULL:
        raise_failure(0, None, None, None)
    try:
        return text
    finally:
        H5free_memory(text)


cdef str member_name(hid_t datatype, unsigned index):
    return take_string(H5T.H5Tget_member_name(datatype, index)).decode("utf-8", "surrogateescape")


cdef object enum_dtype(hid_t datatype):
    base = base_dtype(datatype)
    cdef size_t size = H5T.H5Tget_size(datatype)
    if base.kind == "V" or base.itemsize != size:
        return np.dtype(f"V{size}")
    cdef char value[8]
    cdef dict members = {}
    for index in range(check(H5T.H5Tget_nmembers(datatype))):
        check(H5T.H5Tget_member_value(datatype, index, value))
        name = take_string(H5T.H5Tget_member_name(datatype, index))
        members[name] = np.frombuffer(value[:size], base).item()
    false, true = config.bool_names
    if members == {encode_name(false): 0, encode_name(true): 1}:
        return np.dtype(bool)
    return special.enum_dtype({decode_name(name): members[name] for name in members}, base)


cdef object opaque_dtype(hid_t datatype, size_t size):
    cdef bytes tag = take_string(H5T.H5Tget_tag(datatype))
    if tag.startswith(NUMPY_TAG):
        # The tag is untrusted: opaque_dtype refuses one that would make pointers of the bytes.
        try:
            dtype = special.opaque_dtype(tag[len(NUMPY_TAG):].decode("ascii"))
        except (TypeError, ValueError, SyntaxError):
            pass
        else:
            if dtype.itemsize == size:
                return dtype
    return np.dtype(f"V{size}")


cdef object compound_dtype(hid_t datatype, size_t size):
    cdef list names = [], formats = [], offsets = [], sizes = []
    cdef hid_t member
    for index in range(check(H5T.H5Tget_nmembers(datatype))):
        names.append(member_name(datatype, index))
        offsets.append(H5T.H5Tget_member_offset(datatype, index))
        member = check(H5T.H5Tget_member_type(datatype, index))
        try:
            formats.append(dtype_of(member))
            sizes.append(H5T.H5Tget_size(member))
        finally:
            H5T.H5Tclose(member)
    wanted = [max(old, field.itemsize) for old, field in zip(sizes, formats)]
    offsets, total = make_room(offsets, sizes, wanted, size)
    dtype = np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": total})
    number = special.check_complex_dtype(dtype, config.complex_names)
    return dtype if number is None else number
