from h5bind._core.types.elements cimport Element

cimport numpy as cnp

# None of these needs the library lock, and what they return can be packed without the user's code.
cpdef cnp.ndarray array_for_new_object(object data, object dtype)
cdef cnp.ndarray array_for_writing(object value, cnp.dtype dtype, tuple shape)
cdef cnp.ndarray cast(object value, cnp.dtype dtype)
cdef cnp.ndarray with_finished_rows(cnp.ndarray values, cnp.dtype dtype)
cdef cnp.dtype row_dtype(cnp.dtype dtype)
cdef cnp.ndarray broadcast(cnp.ndarray values, tuple shape, Element element)
cdef cnp.ndarray new_array(int rank, cnp.npy_intp *dims, cnp.dtype dtype, bint zeroed)
