/* The shuffle filter's inner loops in SSE2 and AVX2. */
#ifndef H5B_SHUFFLE_X86_H
#define H5B_SHUFFLE_X86_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Defining this as 0 builds the portable loops alone, which is how they are tested on x86. */
#ifndef H5B_SHUFFLE_X86
#ifdef __x86_64__
#define H5B_SHUFFLE_X86 1
#else
#define H5B_SHUFFLE_X86 0
#endif
#endif

/* Moves the leading ones of count elements to their planes, or from them, and returns how many.
 * The caller does the rest afterwards. The width is at least 2. */
size_t h5b_transpose_x86(uint8_t *to, const uint8_t *from, size_t count, size_t width,
                         bool to_planes);

#endif
