/* Copies boxes between chunks in memory and arrays. */
#ifndef H5B_COPY_H
#define H5B_COPY_H

#include "box.h"

/* Copies a box to its array. The source is the box's first run, not the start of the chunk. */
void h5b_scatter_box(const h5b_box *box, const char *first_run);

/* Sets every element of a box's array to one value, or to zero if that is NULL. */
void h5b_fill_box(const h5b_box *box, const void *element, size_t itemsize);

/* Rough nanoseconds for either. */
double h5b_copy_cost(const h5b_box *box);

#endif
