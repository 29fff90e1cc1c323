cdef dict failures  # by file number

cdef int note_failure(unsigned long fileno, object error) except -1
cdef int raise_noted(unsigned long fileno) except -1
cdef int raise_any_noted() except -1
