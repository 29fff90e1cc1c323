/* HDF5's shuffle filter: byte 0 of every element, then byte 1, and so on. Each such run is called a
 * plane. Bytes left over after the last whole element stay at the end. */
#ifndef H5B_SHUFFLE_H
#define H5B_SHUFFLE_H

#include <stddef.h>

/* Both buffers have that size and do not overlap. The width of an element is at least 1. */
void h5b_shuffle(void *planes, const void *elements, size_t size, size_t width);
void h5b_unshuffle(void *elements, const void *planes, size_t size, size_t width);

#endif
