cdef enum:
    MAX_NESTING = 64  # NumPy's limit on dimensions; it ends the search of a list that holds itself

cdef bint is_foreign(object value) except -1
cpdef object computed(object value)
