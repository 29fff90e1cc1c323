"""Failures that could not be raised where they happened, such as in storing a chunk for another
call or in a finalizer. The file keeps the first, and the next guard on it raises that, once.
"""

failures = {}


cdef int note_failure(unsigned long fileno, object error) except -1:
    failures.setdefault(fileno, error)
    return 0


cdef int raise_noted(unsigned long fileno) except -1:
    if failures and fileno in failures:
        raise failures.pop(fileno)
    return 0


cdef int raise_any_noted() except -1:
    return raise_noted(next(iter(failures))) if failures else 0
