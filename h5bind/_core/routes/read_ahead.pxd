from h5bind._core.routes.read_plans cimport Plan

# Call it for each read of chunks, before any is planned.
cdef int look_ahead(Plan plan) except -1
