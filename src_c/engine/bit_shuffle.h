/* The bitshuffle transposition: bit 0 of byte 0 of every element, then bit 1, and so on through the
 * element's bytes. Each such run is called a row, and has the first element in its lowest bit. */
#ifndef H5B_BIT_SHUFFLE_H
#define H5B_BIT_SHUFFLE_H

#include <stddef.h>

/* The count of elements is a multiple of 8. All three buffers have count * width bytes, and do not
 * overlap. What the spare one held is lost. */
void h5b_bit_shuffle(void *rows, const void *elements, void *spare, size_t count, size_t width);
void h5b_bit_unshuffle(void *elements, const void *rows, void *spare, size_t count, size_t width);

#endif
