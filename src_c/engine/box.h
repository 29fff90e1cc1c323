/* The part of a mapping that lies in one chunk, reduced to as few nested loops as will do. */
#ifndef H5B_BOX_H
#define H5B_BOX_H

#include "engine.h"

/* Where the items of a loop lie, in the chunk or in the array. */
typedef struct {
    ptrdiff_t stride;     /* in bytes */
    const int64_t *picks; /* if not NULL, item i is picks[i] - picks[0] strides after item 0 */
} h5b_spacing;

typedef struct {
    int64_t count;
    h5b_spacing chunk; /* never goes backwards */
    h5b_spacing array;
} h5b_loop;

/* An item of loop 0 is a run of bytes that is contiguous on both sides. An item of loop n is all of
 * loop n - 1. With no loops, the box is a single run. */
typedef struct {
    size_t run;
    size_t offset; /* of the first run in the chunk */
    char *array;   /* the first run in the array */
    int depth;
    h5b_loop loops[H5B_MAX_RANK];
} h5b_box;

/* Bytes from item 0 to item i. */
static inline ptrdiff_t h5b_offset(h5b_spacing spacing, int64_t i)
{
    return (ptrdiff_t)(spacing.picks ? spacing.picks[i] - spacing.picks[0] : i) * spacing.stride;
}

/* False if the mapping does not touch that chunk. */
bool h5b_find_box(h5b_box *box, const h5b_mapping *mapping, int64_t key);

#endif
