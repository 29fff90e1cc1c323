/* HDF5's deflate filter, which stores the zlib format. The one parameter is the level. */
#include "codec.h"

#if H5B_HAVE_LIBDEFLATE

#include <libdeflate.h>
#include <string.h>

#include "deflate_choice.h"
#include "noise.h"
#include "scratch.h"

enum {
    METHOD_AND_WINDOW = 0x78, /* the first byte of the zlib header: deflate, 32 KiB */
    CHECKSUM_BYTES = 4,
    STORED_HEADER = 5,
    MAX_STORED = 65535,
    THOROUGH_LEVEL = 7 /* from here on, size matters more than time: nothing is skipped */
};

/* The header's second byte, for each level. */
static const uint8_t HEADER_FLAGS[] = {0x01, 0x01, 0x5e, 0x5e, 0x5e, 0x5e, 0x9c, 0xda, 0xda, 0xda};

static void destroy_decoder(void *decoder)
{
    libdeflate_free_decompressor(decoder);
}

static struct libdeflate_decompressor *own_decoder(void)
{
    h5b_tool *tool = h5b_scratch_tool(H5B_DEFLATE_DECODER);
    if (tool && !tool->object)
        *tool = (h5b_tool){libdeflate_alloc_decompressor(), destroy_decoder, 0, 0};
    return tool ? tool->object : NULL;
}

static bool accepts(const h5b_filter *filter, size_t size)
{
    (void)size;
    return h5b_value(filter, 0, 0) < sizeof HEADER_FLAGS;
}

static size_t bound(const h5b_filter *filter, size_t size)
{
    (void)filter;
    const size_t stored_blocks = size / MAX_STORED + 1;
    return libdeflate_zlib_compress_bound(NULL, size) + stored_blocks * STORED_HEADER;
}

/* Writes blocks that hold the bytes as they are, none of them marked as the last. */
static uint8_t *put_stored(uint8_t *out, const uint8_t *in, size_t size)
{
    for (size_t length; size > 0; in += length, size -= length) {
        length = size < MAX_STORED ? size : MAX_STORED;
        const uint8_t low = (uint8_t)length, high = (uint8_t)(length >> 8);
        memcpy(out, (uint8_t[]){0, low, high, (uint8_t)~low, (uint8_t)~high}, STORED_HEADER);
        memcpy(out + STORED_HEADER, in, length);
        out += STORED_HEADER + length;
    }
    return out;
}

/* Leading noise is stored without an attempt to compress it, which is far quicker to write and to
 * read. Stored blocks end on a byte boundary, so the other blocks can simply follow them. */
static h5b_status encode(const h5b_filter *filter, void *output, size_t *written, const void *input,
                         size_t size)
{
    const uint32_t level = filter->values[0];
    const uint8_t *in = input;
    uint8_t *const start = output, *const end = start + bound(filter, size), *out = start;

    *out++ = METHOD_AND_WINDOW;
    *out++ = HEADER_FLAGS[level];
    /* The last byte is always left for the compressor, which writes the last block. */
    const size_t noise = size > 0 && level < THOROUGH_LEVEL ? h5b_leading_noise(in, size - 1) : 0;
    out = put_stored(out, in, noise);
    const size_t room = (size_t)(end - out) - CHECKSUM_BYTES;
    const size_t compressed =
        h5b_deflate_like_zlib(out, room, in + noise, size - noise, level, noise);
    if (compressed == 0)
        return H5B_NO_MEMORY;
    out += compressed;

    const uint32_t checksum = libdeflate_adler32(1, in, size);
    for (int i = CHECKSUM_BYTES - 1; i >= 0; i--)
        *out++ = (uint8_t)(checksum >> 8 * i);
    *written = (size_t)(out - start);
    return H5B_OK;
}

static h5b_status decode(const h5b_filter *filter, void *out, size_t room, size_t *written,
                         const void *in, size_t size)
{
    (void)filter;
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
    .encode_cost = 8,
    .decode_cost = 1,
    .accepts = accepts,
    .bound = bound,
    .encode = encode,
    .decode = decode,
};

#endif
