/* Reads from several datasets that share the threads as one job. */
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

#endif
