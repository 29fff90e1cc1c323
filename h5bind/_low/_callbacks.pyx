"""The Python end of libhdf5's iterations."""

from h5bind._core.identifiers cimport ObjectID, share
from h5bind._core.lock cimport lock

cimport cython

under_iteration = []


@cython.final
cdef class Visitor:
    """A caller's function, and the last thing it returned."""

    cdef int call(self, tuple arguments) except -1:
        """Call the function, and return 1 if its result ends the iteration."""
        under_iteration.append(self.subject.hid)
        try:
            self.result = self.func(*arguments)
        finally:
            under_iteration.pop()
        # The lock stays held, so what the function dropped would stay open to the very end.
        if lock.abandoned:
            lock.close_abandoned()
        if self.ignore_false:
            return bool(self.result)
        return self.result is not None


cdef Visitor new_visitor(
    ObjectID subject, object func, bint with_info=False, bint ignore_false=False
):
    if not callable(func):
        raise TypeError(f"func must be callable, not {type(func).__name__}")
    cdef Visitor visitor = Visitor.__new__(Visitor)
    with lock:
        # With a reference of its own, the iteration outlasts the function's closing the subject.
        visitor.subject = share(ObjectID, subject.hid) if subject.valid else subject
    visitor.func = func
    visitor.with_info = with_info
    visitor.ignore_false = ignore_false
    return visitor
