from libc.stdint cimport int64_t

from h5bind._core.runtime.engine cimport h5b_mapping
from h5bind._core.selection.indices cimport Selection
from h5bind._core.storage.layout cimport Layout

cimport numpy as cnp

cdef list map_selection(
    h5b_mapping *mapping, Layout layout, Selection selection, cnp.ndarray array, bint writing
)
cdef int64_t chunks_touched(const h5b_mapping *mapping) noexcept
