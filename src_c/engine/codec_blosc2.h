/* Filter 32026: a chunk is one frame (see blosc2_frame.h), whose buffers c-blosc2 compresses.
 * codec_blosc2.c writes it, and codec_blosc2_decode.c reads it.
 *
 * The library's contexts are used, which take no lock. The BLOSC_ variables of the environment
 * override what a context is made with, so nothing here relies on that. */
#ifndef H5B_CODEC_BLOSC2_H
#define H5B_CODEC_BLOSC2_H

#include "codec.h"

/* The parameters, after a version number. Only chunks of 2 to 16 axes have a rank and a shape. */
enum {
    H5B_BLOSC2_BLOCK_BYTES = 1,
    H5B_BLOSC2_WIDTH,
    H5B_BLOSC2_CHUNK_BYTES,
    H5B_BLOSC2_LEVEL,
    H5B_BLOSC2_FILTER,
    H5B_BLOSC2_COMPRESSOR,
    H5B_BLOSC2_RANK,
    H5B_BLOSC2_SHAPE
};

/* Call it each time before making a context. */
void h5b_start_blosc2(void);

/* The part may be NULL. */
h5b_status h5b_decode_blosc2(const h5b_filter *filter, void *out, size_t room, size_t *written,
                             const void *in, size_t size, const h5b_chunk_part *part);

#endif
