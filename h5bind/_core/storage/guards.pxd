# Each of these is for a `with` block, which holds the library lock. `action` is what a refusal says
# cannot be done, `kind` its class, and `name` a path from `where`.

from h5bind._core.runtime.identifiers cimport ObjectID
from h5bind._core.storage.states cimport DatasetState

cimport cython


@cython.final
@cython.no_gc
cdef class Guard:
    cdef int duties
    cdef ObjectID where
    cdef str action
    cdef object kind
    cdef bytes name
    cdef ObjectID origin  # of a copy
    cdef bytes origin_path
    cdef unsigned long frozen_files_reached
    cdef list held
    cdef DatasetState state  # if the guard is on a dataset's data
    cdef list missing_filters  # (id, name), once `load_filters` has run

    cdef int enter(self) except -1
    cdef int leave(self, bint succeeded) except -1
    cdef int raise_failures(self) except -1
    cdef int load_filters(self) except -1


# Loads filters, and returns the (id, name) of those that are not to be had.
cdef list missing_filters(list filters)

# libhdf5 changes metadata: links, attributes, groups.
cdef Guard changing(ObjectID where, str action, object kind, bytes name=*)

# It makes datasets, which may get the addresses of deleted ones.
cdef Guard creating(ObjectID where, str action, object kind, bytes name)

# It removes a link, and so perhaps datasets.
cdef Guard deleting(ObjectID where, bytes name)

cdef Guard copying(ObjectID origin, bytes origin_path, ObjectID where, bytes name)

# It sees a dataset's data or storage: a read, a query of chunks, a flush.
cdef Guard looking(ObjectID dataset, str action)

# It sees a whole file, or with None every file: a flush, a size, an image.
cdef Guard looking_at_file(ObjectID where)

# h5bind changes a dataset in its own cache, or libhdf5 gives it more room.
cdef Guard writing(ObjectID dataset, str action, object kind=*)

# libhdf5 changes a dataset's values, or with `reshaping` its storage or extent too.
cdef Guard changing_data(ObjectID dataset, str action)
cdef Guard reshaping(ObjectID dataset, str action, object kind)

# What libhdf5 knows of a dataset changes though we write nothing: a refresh, or foreign code.
cdef Guard handing_over(ObjectID dataset, str action)
