/* What the filters that change a chunk's length have in common. */
#ifndef H5B_CODEC_H
#define H5B_CODEC_H

#include "engine.h"
#include "part.h"

/* Each function takes the filter for its parameters, which come from a file and are untrusted.
 * Sizes are those of buffers that exist, so bounds cannot overflow. */
struct h5b_codec {
    double encode_cost, decode_cost; /* rough nanoseconds for each decoded byte */

    /* A packer takes the chunk itself, and leaves a stream that another codec may compress. */
    bool is_packer;

    /* Whether the engine can honour the parameters, for input of that size (0 if it varies). Then
     * encode fails only for want of memory. NULL if it always can. */
    bool (*accepts)(const h5b_filter *filter, size_t size);

    /* False if this build lacks something that the filter's plugin has. NULL if nothing can be
     * lacking. */
    bool (*is_complete)(void);

    /* The room that encode needs, whatever the data. */
    size_t (*bound)(const h5b_filter *filter, size_t size);

    /* NULL if the codec only decodes. Where other programs store raw what the filter cannot shrink,
     * the stream is never as long as the input: libhdf5 keeps the filter mask of a chunk whose size
     * stays the same. */
    h5b_status (*encode)(const h5b_filter *filter, void *out, size_t *written, const void *in,
                         size_t size);

    /* H5B_WRONG_LENGTH means that the result needs more room. All the room may be written to. */
    h5b_status (*decode)(const h5b_filter *filter, void *out, size_t room, size_t *written,
                         const void *in, size_t size);

    /* The same, but it may leave out what the part does not need. It reads no stored byte before
     * h5b_fetch has brought it. May be NULL. */
    h5b_status (*decode_part)(const h5b_filter *filter, void *out, size_t room, size_t *written,
                              const void *in, size_t size, const h5b_chunk_part *part);

    /* The decoded size that a stream claims; 0 if it claims none. May be NULL. */
    uint64_t (*stated_size)(const h5b_filter *filter, const void *in, size_t size);
};

/* NULL if the filter has no codec, or none in this build. */
const h5b_codec *h5b_find_codec(int id);

/* No codec looks at more than the H5B_MAX_VALUES parameters that are kept. */
h5b_filter h5b_make_filter(int id, const unsigned *values, size_t count);

static inline uint32_t h5b_value(const h5b_filter *filter, size_t index, uint32_t if_absent)
{
    return index < filter->count ? filter->values[index] : if_absent;
}

extern const h5b_codec h5b_bitshuffle_codec, h5b_blosc_codec, h5b_blosc2_codec, h5b_deflate_codec,
    h5b_lz4_codec, h5b_lzf_codec, h5b_scale_offset_codec, h5b_szip_codec, h5b_zstd_codec;

#endif
