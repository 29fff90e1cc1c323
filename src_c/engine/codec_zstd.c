/* Filter 32015: a chunk is one Zstandard frame that states its content size. */
#include "codec.h"

#if H5B_HAVE_ZSTD

#include <limits.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "scratch.h"

static void destroy_encoder(void *encoder)
{
    ZSTD_freeCCtx(encoder);
}

static void destroy_decoder(void *decoder)
{
    ZSTD_freeDCtx(decoder);
}

static size_t bound(size_t size)
{
    return ZSTD_compressBound(size);
}

static h5b_status encode(void *out, size_t *written, const void *in, size_t size, int level)
{
    h5b_tool *tool = h5b_scratch_tool(H5B_ZSTD_ENCODER);
    if (tool && !tool->object)
        *tool = (h5b_tool){ZSTD_createCCtx(), destroy_encoder, 0, 0};
    if (!tool || !tool->object)
        return H5B_NO_MEMORY;
    *written = ZSTD_compressCCtx(tool->object, out, bound(size), in, size, level);
    tool->size = ZSTD_sizeof_CCtx(tool->object);
    return ZSTD_isError(*written) ? H5B_NO_MEMORY : H5B_OK;
}

static h5b_status decode(void *out, size_t room, size_t *written, const void *in, size_t size)
{
    h5b_tool *tool = h5b_scratch_tool(H5B_ZSTD_DECODER);
    if (tool && !tool->object)
        *tool = (h5b_tool){ZSTD_createDCtx(), destroy_decoder, 0, 0};
    if (!tool || !tool->object)
        return H5B_NO_MEMORY;
    *written = ZSTD_decompressDCtx(tool->object, out, room, in, size);
    switch (ZSTD_getErrorCode(*written)) {
    case ZSTD_error_no_error:
        return H5B_OK;
    case ZSTD_error_dstSize_tooSmall:
        return H5B_WRONG_LENGTH;
    case ZSTD_error_memory_allocation:
        return H5B_NO_MEMORY;
    default:
        return H5B_CORRUPT;
    }
}

uint64_t h5b_zstd_stated_size(const void *frame, size_t size)
{
    const uint64_t stated = ZSTD_getFrameContentSize(frame, size);
    return stated == ZSTD_CONTENTSIZE_UNKNOWN || stated == ZSTD_CONTENTSIZE_ERROR ? 0 : stated;
}

const h5b_codec h5b_zstd_codec = {
    .min_level = INT_MIN, /* libzstd takes any level as the nearest one it has */
    .max_level = INT_MAX,
    .encode_cost = 3,
    .decode_cost = 0.7,
    .bound = bound,
    .encode = encode,
    .decode = decode,
};

#endif
