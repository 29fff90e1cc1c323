/* HDF5's deflate filter, which stores the zlib format, through libdeflate. */
#include "codec.h"

#if H5B_HAVE_LIBDEFLATE

#include <libdeflate.h>

#include "scratch.h"

static void destroy_encoder(void *encoder)
{
    libdeflate_free_compressor(encoder);
}

static void destroy_decoder(void *decoder)
{
    libdeflate_free_decompressor(decoder);
}

static struct libdeflate_compressor *own_encoder(int level)
{
    h5b_tool *tool = h5b_scratch_tool(H5B_DEFLATE_ENCODER);
    if (tool && (!tool->object || tool->level != level)) {
        h5b_tool_clear(tool);
        *tool = (h5b_tool){libdeflate_alloc_compressor(level), destroy_encoder, level, 0};
    }
    return tool ? tool->object : NULL;
}

static struct libdeflate_decompressor *own_decoder(void)
{
    h5b_tool *tool = h5b_scratch_tool(H5B_DEFLATE_DECODER);
    if (tool && !tool->object)
        *tool = (h5b_tool){libdeflate_alloc_decompressor(), destroy_decoder, 0, 0};
    return tool ? tool->object : NULL;
}

static size_t bound(size_t size)
{
    return libdeflate_zlib_compress_bound(NULL, size);
}

static h5b_status encode(void *out, size_t *written, const void *in, size_t size, int level)
{
    struct libdeflate_compressor *encoder = own_encoder(level);
    *written = encoder ? libdeflate_zlib_compress(encoder, in, size, out, bound(size)) : 0;
    return *written ? H5B_OK : H5B_NO_MEMORY;
}

static h5b_status decode(void *out, size_t room, size_t *written, const void *in, size_t size)
{
    struct libdeflate_decompressor *decoder = own_decoder();
    if (!decoder)
        return H5B_NO_MEMORY;
    size_t consumed; /* like zlib, ignore whatever follows the stream */
    switch (libdeflate_zlib_decompress_ex(decoder, in, size, out, room, &consumed, written)) {
    case LIBDEFLATE_SUCCESS:
        return H5B_OK;
    case LIBDEFLATE_INSUFFICIENT_SPACE:
        return H5B_WRONG_LENGTH;
    default:
        return H5B_CORRUPT;
    }
}

const h5b_codec h5b_deflate_codec = {
    .min_level = 0,
    .max_level = 9,
    .encode_cost = 8,
    .decode_cost = 1,
    .bound = bound,
    .encode = encode,
    .decode = decode,
};

#endif
