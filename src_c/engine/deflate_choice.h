/* Chooses the quickest way to deflate that keeps within 5% of zlib's size at the same level. */
#ifndef H5B_DEFLATE_CHOICE_H
#define H5B_DEFLATE_CHOICE_H

#include <stddef.h>
#include <stdint.h>

/* Writes a raw deflate stream and returns its size; 0 if memory is short. The room is at least
 * libdeflate's bound. So many bytes of the chunk are stored already, and count towards its size.
 * The choice depends on the data alone. */
size_t h5b_deflate_like_zlib(uint8_t *out, size_t room, const uint8_t *in, size_t size,
                             unsigned level, size_t stored);

#endif
