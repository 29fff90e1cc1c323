cimport numpy as cnp


cdef enum:  # what to look for; these can be combined
    OVERFLOW = 1  # whatever does not fit: numbers out of range, strings that are cut, masks
    ROUNDING = 2  # which is a loss only in a type that the user did not choose
    STORED_LIMITS = 4  # with OVERFLOW: the dtype is an Element's capacity, and may state limits
    WHOLE_UNICODE = 8  # strings are not cast to the length of a dtype of Unicode, so none is cut
    BY_POSITION = 16  # NumPy casts even an array of records, and pairs fields by place, not name

cdef str find_loss(object value, cnp.dtype dtype, int sought)
