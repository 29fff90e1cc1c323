"""Memory that is set aside, so that what was accepted can be stored when all other has run out.

It is never touched, so it takes address space alone. Everything here needs the library lock.
"""

from libc.stdlib cimport free, malloc

cdef enum:
    LARGEST_IDLE_BYTES = 32 << 20

cdef void *block = NULL
cdef size_t block_size = 0


cdef bint set_aside(size_t size) noexcept:
    global block, block_size
    if size > block_size:
        use_reserve()
        block = malloc(size)
        block_size = 0 if block == NULL else size
    return size <= block_size


cdef bint has_reserve() noexcept:
    return block != NULL


cdef void use_reserve() noexcept:
    global block, block_size
    free(block)
    block, block_size = NULL, 0


cdef void trim_reserve() noexcept:
    if block_size > LARGEST_IDLE_BYTES:
        use_reserve()
