"""The identifiers behind h5t's predefined datatypes."""

from cpython.object cimport PyObject

from h5bind._core.runtime.errors cimport check
from h5bind._core.runtime.lock cimport lock
from h5bind._libhdf5.H5I cimport hid_t
from h5bind._libhdf5.H5T cimport (
    H5T_C_S1,
    H5T_COMPLEX_IEEE_F16BE,
    H5T_COMPLEX_IEEE_F16LE,
    H5T_COMPLEX_IEEE_F32BE,
    H5T_COMPLEX_IEEE_F32LE,
    H5T_COMPLEX_IEEE_F64BE,
    H5T_COMPLEX_IEEE_F64LE,
    H5T_FORTRAN_S1,
    H5T_IEEE_F32BE,
    H5T_IEEE_F32LE,
    H5T_IEEE_F64BE,
    H5T_IEEE_F64LE,
    H5T_NATIVE_B16,
    H5T_NATIVE_B32,
    H5T_NATIVE_B64,
    H5T_NATIVE_B8,
    H5T_NATIVE_DOUBLE,
    H5T_NATIVE_DOUBLE_COMPLEX,
    H5T_NATIVE_FLOAT,
    H5T_NATIVE_FLOAT_COMPLEX,
    H5T_NATIVE_INT16,
    H5T_NATIVE_INT32,
    H5T_NATIVE_INT64,
    H5T_NATIVE_INT8,
    H5T_NATIVE_LDOUBLE,
    H5T_NATIVE_LDOUBLE_COMPLEX,
    H5T_NATIVE_UINT16,
    H5T_NATIVE_UINT32,
    H5T_NATIVE_UINT64,
    H5T_NATIVE_UINT8,
    H5T_OPAQUE,
    H5T_ORDER_BE,
    H5T_ORDER_LE,
    H5T_STD_B16BE,
    H5T_STD_B16LE,
    H5T_STD_B32BE,
    H5T_STD_B32LE,
    H5T_STD_B64BE,
    H5T_STD_B64LE,
    H5T_STD_B8BE,
    H5T_STD_B8LE,
    H5T_STD_I16BE,
    H5T_STD_I16LE,
    H5T_STD_I32BE,
    H5T_STD_I32LE,
    H5T_STD_I64BE,
    H5T_STD_I64LE,
    H5T_STD_I8BE,
    H5T_STD_I8LE,
    H5T_STD_REF_DSETREG,
    H5T_STD_REF_OBJ,
    H5T_STD_U16BE,
    H5T_STD_U16LE,
    H5T_STD_U32BE,
    H5T_STD_U32LE,
    H5T_STD_U64BE,
    H5T_STD_U64LE,
    H5T_STD_U8BE,
    H5T_STD_U8LE,
    H5T_UNIX_D32BE,
    H5T_UNIX_D32LE,
    H5T_UNIX_D64BE,
    H5T_UNIX_D64LE,
    H5T_order_t,
    H5Tcopy,
    H5Tcreate,
    H5Tget_order,
    H5Tlock,
    H5Tset_ebias,
    H5Tset_fields,
    H5Tset_order,
    H5Tset_precision,
    H5Tset_size,
    H5Tset_tag,
)


def identifiers():
    """Return the identifier of each immutable type that this libhdf5 can offer, by name."""
    with lock:
        found = from_library() | derived()
    return {name: identifier for name, identifier in found.items() if identifier > 0}


cdef dict from_library():
    return {
        "STD_I8LE": H5T_STD_I8LE,
        "STD_I8BE": H5T_STD_I8BE,
        "STD_I16LE": H5T_STD_I16LE,
        "STD_I16BE": H5T_STD_I16BE,
        "STD_I32LE": H5T_STD_I32LE,
        "STD_I32BE": H5T_STD_I32BE,
        "STD_I64LE": H5T_STD_I64LE,
        "STD_I64BE": H5T_STD_I64BE,
        "STD_U8LE": H5T_STD_U8LE,
        "STD_U8BE": H5T_STD_U8BE,
        "STD_U16LE": H5T_STD_U16LE,
        "STD_U16BE": H5T_STD_U16BE,
        "STD_U32LE": H5T_STD_U32LE,
        "STD_U32BE": H5T_STD_U32BE,
        "STD_U64LE": H5T_STD_U64LE,
        "STD_U64BE": H5T_STD_U64BE,
        "STD_B8LE": H5T_STD_B8LE,
        "STD_B8BE": H5T_STD_B8BE,
        "STD_B16LE": H5T_STD_B16LE,
        "STD_B16BE": H5T_STD_B16BE,
        "STD_B32LE": H5T_STD_B32LE,
        "STD_B32BE": H5T_STD_B32BE,
        "STD_B64LE": H5T_STD_B64LE,
        "STD_B64BE": H5T_STD_B64BE,
        "IEEE_F32LE": H5T_IEEE_F32LE,
        "IEEE_F32BE": H5T_IEEE_F32BE,
        "IEEE_F64LE": H5T_IEEE_F64LE,
        "IEEE_F64BE": H5T_IEEE_F64BE,
        "UNIX_D32LE": H5T_UNIX_D32LE,
        "UNIX_D32BE": H5T_UNIX_D32BE,
        "UNIX_D64LE": H5T_UNIX_D64LE,
        "UNIX_D64BE": H5T_UNIX_D64BE,
        "NATIVE_INT8": H5T_NATIVE_INT8,
        "NATIVE_INT16": H5T_NATIVE_INT16,
        "NATIVE_INT32": H5T_NATIVE_INT32,
        "NATIVE_INT64": H5T_NATIVE_INT64,
        "NATIVE_UINT8": H5T_NATIVE_UINT8,
        "NATIVE_UINT16": H5T_NATIVE_UINT16,
        "NATIVE_UINT32": H5T_NATIVE_UINT32,
        "NATIVE_UINT64": H5T_NATIVE_UINT64,
        "NATIVE_B8": H5T_NATIVE_B8,
        "NATIVE_B16": H5T_NATIVE_B16,
        "NATIVE_B32": H5T_NATIVE_B32,
        "NATIVE_B64": H5T_NATIVE_B64,
        "NATIVE_FLOAT": H5T_NATIVE_FLOAT,
        "NATIVE_DOUBLE": H5T_NATIVE_DOUBLE,
        "NATIVE_LDOUBLE": H5T_NATIVE_LDOUBLE,
        "C_S1": H5T_C_S1,
        "FORTRAN_S1": H5T_FORTRAN_S1,
        "STD_REF_OBJ": H5T_STD_REF_OBJ,
        "STD_REF_DSETREG": H5T_STD_REF_DSETREG,
        "COMPLEX_IEEE_F16LE": H5T_COMPLEX_IEEE_F16LE,
        "COMPLEX_IEEE_F16BE": H5T_COMPLEX_IEEE_F16BE,
        "COMPLEX_IEEE_F32LE": H5T_COMPLEX_IEEE_F32LE,
        "COMPLEX_IEEE_F32BE": H5T_COMPLEX_IEEE_F32BE,
        "COMPLEX_IEEE_F64LE": H5T_COMPLEX_IEEE_F64LE,
        "COMPLEX_IEEE_F64BE": H5T_COMPLEX_IEEE_F64BE,
        "NATIVE_FLOAT_COMPLEX": H5T_NATIVE_FLOAT_COMPLEX,
        "NATIVE_DOUBLE_COMPLEX": H5T_NATIVE_DOUBLE_COMPLEX,
        "NATIVE_LDOUBLE_COMPLEX": H5T_NATIVE_LDOUBLE_COMPLEX,
    }


cdef dict derived():
    cdef H5T_order_t native_order = H5Tget_order(H5T_NATIVE_FLOAT)
    return {
        "IEEE_F16LE": ieee_float(H5T_ORDER_LE, 5, 10),
        "IEEE_F16BE": ieee_float(H5T_ORDER_BE, 5, 10),
        "NATIVE_FLOAT16": ieee_float(native_order, 5, 10),
        "IEEE_F128LE": ieee_float(H5T_ORDER_LE, 15, 112),
        "IEEE_F128BE": ieee_float(H5T_ORDER_BE, 15, 112),
        "LDOUBLE_LE": long_double(H5T_ORDER_LE),
        "LDOUBLE_BE": long_double(H5T_ORDER_BE),
        "PYTHON_OBJECT": opaque(sizeof(PyObject *), b"PYTHON:OBJECT"),
        "NUMPY_VLEN_STRING": opaque(2 * sizeof(size_t), b"NUMPY:STRING"),
    }


cdef hid_t ieee_float(H5T_order_t order, size_t exponent_bits, size_t mantissa_bits) except -1:
    cdef size_t bits = 1 + exponent_bits + mantissa_bits
    cdef hid_t datatype = check(H5Tcopy(H5T_IEEE_F64LE))
    # The fields must fit the precision at every step, so widen first and narrow last.
    check(H5Tset_precision(datatype, 128))
    check(H5Tset_fields(datatype, bits - 1, mantissa_bits, exponent_bits, 0, mantissa_bits))
    check(H5Tset_precision(datatype, bits))
    check(H5Tset_size(datatype, bits // 8))
    check(H5Tset_ebias(datatype, (1 << (exponent_bits - 1)) - 1))
    check(H5Tset_order(datatype, order))
    return frozen(datatype)


cdef hid_t long_double(H5T_order_t order) except -1:
    cdef hid_t datatype = check(H5Tcopy(H5T_NATIVE_LDOUBLE))
    check(H5Tset_order(datatype, order))
    return frozen(datatype)


cdef hid_t opaque(size_t size, const char *tag) except -1:
    cdef hid_t datatype = check(H5Tcreate(H5T_OPAQUE, size))
    check(H5Tset_tag(datatype, tag))
    return frozen(datatype)


cdef hid_t frozen(hid_t datatype) except -1:
    check(H5Tlock(datatype))
    return datatype
