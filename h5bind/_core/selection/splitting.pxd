from libc.stdint cimport int64_t

from h5bind._core.selection.indices cimport Selection

cimport numpy as cnp

cdef list split(Selection selection, cnp.ndarray array, const int64_t *chunk, int64_t limit)
cdef list uncouple(Selection selection, cnp.ndarray array)
