/* What the compressors have in common. */
#ifndef H5B_CODEC_H
#define H5B_CODEC_H

#include "engine.h"

/* Sizes are at most PTRDIFF_MAX, so bounds cannot overflow. */
typedef struct {
    int min_level, max_level;
    double encode_cost, decode_cost; /* rough nanoseconds for each decoded byte */

    /* The room that encode needs, whatever the data. */
    size_t (*bound)(size_t size);

    h5b_status (*encode)(void *out, size_t *written, const void *in, size_t size, int level);

    /* H5B_WRONG_LENGTH means that the result needs more room. All the room may be written to. */
    h5b_status (*decode)(void *out, size_t room, size_t *written, const void *in, size_t size);
} h5b_codec;

/* NULL if the filter is not a compressor, or not in this build. */
const h5b_codec *h5b_find_codec(int id);

extern const h5b_codec h5b_deflate_codec, h5b_lzf_codec, h5b_zstd_codec;

/* The decoded size that a Zstandard frame claims, or 0 if it claims none. */
uint64_t h5b_zstd_stated_size(const void *frame, size_t size);

#endif
