/* Reads that share the threads with other work: each other, or the planning of the next. */
#ifndef H5B_READ_TOGETHER_H
#define H5B_READ_TOGETHER_H

#include "engine.h"

/* The arguments of one h5b_read. */
typedef struct {
    const h5b_mapping *mapping;
    h5b_source source;
    h5b_piece *pieces;
    size_t count;
} h5b_part;

/* Gives each piece its status. No two parts may fill the same element of an array. The cost is a
 * rough guess of the nanoseconds that one thread would need. */
void h5b_read_together(const h5b_part *parts, size_t count, double cost);

typedef struct h5b_reading h5b_reading;

/* Offers the pieces of one part, which is copied, to the workers. NULL if memory is short. */
h5b_reading *h5b_reading_start(const h5b_part *part, double cost);

/* Helps, waits until every piece has its status, and frees the reading. */
void h5b_reading_finish(h5b_reading *reading);

#endif
