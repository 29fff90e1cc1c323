/* The ways to make a raw deflate stream. They return its size, or 0 if it needs more room or
 * memory is short. */
#ifndef H5B_DEFLATE_ENCODERS_H
#define H5B_DEFLATE_ENCODERS_H

#include <stddef.h>

/* The effort is one of libdeflate's levels. */
size_t h5b_deflate(void *out, size_t room, const void *in, size_t size, int effort);

/* By ISA-L, or without that by libdeflate's lowest level. Neither looks for repeats of three bytes,
 * so they are nearly as good on most measurements, and far worse on rising 32-bit integers. */
size_t h5b_deflate_quickly(void *out, size_t room, const void *in, size_t size);

/* By zlib's last level, or without zlib by libdeflate's 9, which does not search as far. */
size_t h5b_deflate_doggedly(void *out, size_t room, const void *in, size_t size);

#endif
