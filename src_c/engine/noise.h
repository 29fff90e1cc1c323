/* Finds data that deflate cannot shrink, in a fraction of the time that deflate would take. */
#ifndef H5B_NOISE_H
#define H5B_NOISE_H

#include <stddef.h>

/* How many leading bytes are so nearly random that compressing them would gain next to nothing.
 * Once shuffled, the low bytes of measured little-endian numbers form such a stretch. */
size_t h5b_leading_noise(const void *data, size_t size);

#endif
