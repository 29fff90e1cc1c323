"""The Python end of libhdf5's iterations."""

from h5bind._core.lock cimport lock

cimport cython


@cython.final
cdef class Visitor:
    """A caller's function, and the last thing it returned."""

    cdef int call(self, tuple arguments) except -1:
        """Call the function, and return 1 if its result ends the iteration."""
        self.result = self.func(*arguments)
        # The lock stays held, so what the function dropped would stay open to the very end.
        if lock.abandoned:
            lock.close_abandoned()
        if self.ignore_false:
            return bool(self.result)
        return self.result is not None


cdef Visitor new_visitor(object func, bint with_info=False, bint ignore_false=False):
    if not callable(func):
        raise TypeError(f"func must be callable, not {type(func).__name__}")
    cdef Visitor visitor = Visitor.__new__(Visitor)
    visitor.func = func
    visitor.with_info = with_info
    visitor.ignore_false = ignore_false
    return visitor
