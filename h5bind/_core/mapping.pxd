from libc.stdint cimport int64_t

from h5bind._core.engine cimport h5b_mapping
from h5bind._core.layout cimport Layout
from h5bind._core.selection cimport Selection

cimport numpy as cnp

cdef list map_selection(
    h5b_mapping *mapping, Layout layout, Selection selection, cnp.ndarray array, bint writing
)
cdef int64_t chunks_touched(const h5b_mapping *mapping) noexcept
