/* Filter 32004. A chunk is its decoded size in 8 bytes and that of a block in 4, then each block
 * after its stored size in 4, all big-endian. A block that is not shorter than its content is that
 * content; any other is in LZ4's block format. The one parameter is the size of a block. */
#include "codec.h"

#if H5B_HAVE_LZ4

#include <lz4.h>
#include <string.h>

#include "bytes.h"

enum { HEADER = 12, BLOCK_HEADER = 4, DEFAULT_BLOCK = 1 << 30, MAX_RATIO = 255 };

static size_t block_size(const h5b_filter *filter, size_t size)
{
    const uint32_t wanted = h5b_value(filter, 0, 0);
    return h5b_least(wanted && wanted <= LZ4_MAX_INPUT_SIZE ? wanted : DEFAULT_BLOCK, size);
}

static size_t bound(const h5b_filter *filter, size_t size)
{
    const size_t block = block_size(filter, size), blocks = block ? size / block + 1 : 0;
    return HEADER + blocks * BLOCK_HEADER + size + ((size_t)LZ4_compressBound((int)block) - block);
}

static h5b_status encode(const h5b_filter *filter, void *output, size_t *written, const void *input,
                         size_t size)
{
    const size_t block = block_size(filter, size);
    uint8_t *out = h5b_put_big_endian(h5b_put_big_endian(output, size, 8), block, 4);
    for (size_t done = 0; done < size; done += block) {
        const char *in = (const char *)input + done;
        const int length = (int)h5b_least(block, size - done);
        char *stream = (char *)out + BLOCK_HEADER;
        int stored = LZ4_compress_default(in, stream, length, LZ4_compressBound(length));
        if (stored <= 0 || stored >= length) {
            memcpy(stream, in, (size_t)length);
            stored = length;
        }
        out = h5b_put_big_endian(out, (uint64_t)stored, BLOCK_HEADER) + stored;
    }
    *written = (size_t)(out - (uint8_t *)output);
    return H5B_OK;
}

static uint64_t stated_size(const h5b_filter *filter, const void *in, size_t size)
{
    (void)filter;
    const uint64_t stated = size < HEADER ? 0 : h5b_big_endian(in, 8);
    return stated / MAX_RATIO <= size ? stated : 0;
}

static h5b_status decode(const h5b_filter *filter, void *output, size_t room, size_t *written,
                         const void *input, size_t size)
{
    const uint64_t total = stated_size(filter, input, size);
    if (total == 0)
        return H5B_CORRUPT;
    if (total > room)
        return H5B_WRONG_LENGTH;
    const uint8_t *in = input, *const end = in + size;
    const size_t block = h5b_least(h5b_big_endian(in + 8, 4), (size_t)total);
    if (block == 0 || block > INT32_MAX)
        return H5B_CORRUPT;
    in += HEADER;

    for (size_t done = 0; done < total; done += block) {
        char *out = (char *)output + done;
        const size_t length = h5b_least(total - done, block);
        if (end - in < BLOCK_HEADER)
            return H5B_CORRUPT;
        const size_t stored = (size_t)h5b_big_endian(in, BLOCK_HEADER);
        in += BLOCK_HEADER;
        if (stored > (size_t)(end - in) || stored > INT32_MAX)
            return H5B_CORRUPT;
        if (stored == length)
            memcpy(out, in, length);
        else if (LZ4_decompress_safe((const char *)in, out, (int)stored, (int)length) !=
                 (int)length)
            return H5B_CORRUPT;
        in += stored;
    }
    *written = (size_t)total;
    return H5B_OK;
}

const h5b_codec h5b_lz4_codec = {
    .encode_cost = 1.2,
    .decode_cost = 0.3,
    .bound = bound,
    .encode = encode,
    .decode = decode,
    .stated_size = stated_size,
};

#endif
