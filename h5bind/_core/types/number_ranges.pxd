cimport numpy as cnp


cdef inline bint is_real(cnp.dtype dtype) noexcept:
    return cnp.PyTypeNum_ISINTEGER(dtype.type_num) or cnp.PyTypeNum_ISFLOAT(dtype.type_num)


# Each says what is lost, or returns None. The numbers and the dtype are real.
cdef str overflow_of_number(object value, cnp.dtype dtype)
cdef str overflow_of_numbers(cnp.ndarray array, cnp.dtype dtype)
cdef str overflow_of_limits(object array, tuple limits, str type_name)
