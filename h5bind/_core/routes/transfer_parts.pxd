from libc.stdint cimport int64_t

from h5bind._core.selection.indices cimport Selection
from h5bind._core.storage.layout cimport Layout
from h5bind._core.storage.states cimport DatasetState
from h5bind._core.types.elements cimport Element

cimport numpy as cnp

cdef int64_t engine_transfers, library_transfers  # for tests and profiling
cdef tuple BAD_ARGUMENT

cdef bint needs_parts(DatasetState state, Element element, Selection selection) except -1
cdef list in_parts(Element element, Selection selection, cnp.ndarray array)
cdef bint is_ready(cnp.ndarray array, Element element, bint for_engine) except -1
cdef list in_blocks(Layout layout, Selection selection, cnp.ndarray array)
cdef bint lacks_fields(given, stored) except -1
cdef bint lacks_inner_fields(given, Element element) except -1
cdef cnp.ndarray fields_for(cnp.ndarray values, Element element)
