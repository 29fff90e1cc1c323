/* The part of a chunk that a read needs, for a codec that can decode no more than that. */
#ifndef H5B_PART_H
#define H5B_PART_H

#include "engine.h"

typedef struct {
    const h5b_mapping *mapping;
    int64_t key;
    void *unread; /* if not NULL, the buffer for the stored bytes, which are still in the file */
    int descriptor;
    uint64_t address;
} h5b_chunk_part;

/* Whether any selected coordinate of an axis lies from first to end - 1, counted in the chunk. */
bool h5b_part_touches(const h5b_chunk_part *part, int axis, int64_t first, int64_t end);

/* Makes sure that a range of the stored bytes is in their buffer. The part may be NULL. */
h5b_status h5b_fetch(const h5b_chunk_part *part, size_t offset, size_t size);

#endif
