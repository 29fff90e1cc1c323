/* Filter 32008. The elements are cut into blocks of a multiple of 8, and the bits of each block are
 * transposed. Up to 7 elements are left over, and follow as they are.
 *
 * With compression, the chunk starts with its decoded size in 8 bytes and that of a block in 4, and
 * each block is compressed and follows its stored size in 4, all big-endian. */
#include <string.h>

#include "bit_shuffle.h"
#include "bytes.h"
#include "codec.h"
#include "scratch.h"

#if H5B_HAVE_LZ4
#include <lz4.h>
#endif

/* The parameters, after two version numbers. */
enum { WIDTH = 2, BLOCK_ELEMENTS, METHOD, ZSTD_LEVEL };
enum { WITH_LZ4 = 2, WITH_ZSTD = 3 }; /* any other method is none */

enum {
    HEADER = 12,
    BLOCK_HEADER = 4,
    DEFAULT_BLOCK_BYTES = 8192,
    LEAST_DEFAULT_BLOCK = 128,
    MAX_BLOCK_BYTES = 0x7e000000, /* LZ4's limit */
    MAX_RATIO = 1 << 15           /* zstd's, which is the greater */
};

typedef struct {
    size_t width, block; /* a block is counted in elements */
    bool is_compressed;
    h5b_filter zstd; /* has no codec unless that is the method */
} setting;

/* False if the parameters, with this size of a block, make no sense or need a missing library. */
static bool find_setting(setting *found, const h5b_filter *filter, size_t block)
{
    const uint32_t method = h5b_value(filter, METHOD, 0);
    const unsigned level = h5b_value(filter, ZSTD_LEVEL, 0);
    const size_t width = h5b_value(filter, WIDTH, 0);
    if (width == 0 || block % 8)
        return false;
    if (block == 0) {
        block = DEFAULT_BLOCK_BYTES / width / 8 * 8;
        block = block > LEAST_DEFAULT_BLOCK ? block : LEAST_DEFAULT_BLOCK;
    }
    *found = (setting){width, block, method == WITH_LZ4 || method == WITH_ZSTD, {0}};
    if (method == WITH_ZSTD)
        found->zstd = h5b_make_filter(H5B_ZSTD, &level, 1);
    return method == WITH_LZ4 ? H5B_HAVE_LZ4 : method != WITH_ZSTD || found->zstd.codec;
}

/* The bytes of the next block, when so many are left; 0 if there is none. */
static size_t next_block(const setting *with, size_t left)
{
    return h5b_least(with->block, left / with->width / 8 * 8) * with->width;
}

static bool find_setting_for(setting *found, const h5b_filter *filter, size_t size)
{
    return find_setting(found, filter, h5b_value(filter, BLOCK_ELEMENTS, 0)) &&
           size % found->width == 0 && next_block(found, size) <= MAX_BLOCK_BYTES &&
           (uint64_t)found->block * found->width <= UINT32_MAX;
}

static bool accepts(const h5b_filter *filter, size_t size)
{
    setting with;
    return find_setting_for(&with, filter, size);
}

static bool is_complete(void)
{
    return H5B_HAVE_LZ4 && H5B_HAVE_ZSTD;
}

/* ---- One block ---- */

/* Enough for either method. */
static size_t block_bound(size_t size)
{
    return size + size / 128 + 128;
}

static h5b_status compress(const setting *with, void *out, size_t *written, const void *in,
                           size_t size)
{
#if H5B_HAVE_LZ4
    if (!with->zstd.codec) {
        *written = (size_t)LZ4_compress_default(in, out, (int)size, (int)block_bound(size));
        return H5B_OK;
    }
#endif
    return with->zstd.codec->encode(&with->zstd, out, written, in, size);
}

static h5b_status decompress(const setting *with, void *out, size_t length, const void *in,
                             size_t size)
{
#if H5B_HAVE_LZ4
    if (!with->zstd.codec)
        return LZ4_decompress_safe(in, out, (int)size, (int)length) == (int)length ? H5B_OK
                                                                                   : H5B_CORRUPT;
#endif
    size_t written;
    const h5b_status status =
        with->zstd.codec->decode(&with->zstd, out, length, &written, in, size);
    if (status == H5B_NO_MEMORY)
        return status;
    return status == H5B_OK && written == length ? H5B_OK : H5B_CORRUPT;
}

/* ---- A chunk ---- */

static size_t bound(const h5b_filter *filter, size_t size)
{
    setting with;
    if (!find_setting_for(&with, filter, size) || !with.is_compressed)
        return size;
    const size_t blocks = size / with.width / with.block + 1;
    return HEADER + block_bound(size) + blocks * (BLOCK_HEADER + block_bound(0));
}

static h5b_status encode(const h5b_filter *filter, void *output, size_t *written, const void *input,
                         size_t size)
{
    setting with;
    if (!find_setting_for(&with, filter, size))
        return H5B_CORRUPT;
    const size_t longest = next_block(&with, size);
    uint8_t *const rows = h5b_codec_scratch(2 * longest), *out = output;
    if (!rows)
        return H5B_NO_MEMORY;
    if (with.is_compressed)
        out = h5b_put_big_endian(h5b_put_big_endian(out, size, 8), with.block * with.width, 4);

    const uint8_t *in = input;
    for (size_t length; (length = next_block(&with, size)); in += length, size -= length) {
        h5b_bit_shuffle(with.is_compressed ? rows : out, in, rows + longest, length / with.width,
                        with.width);
        size_t stored = length;
        if (with.is_compressed) {
            const h5b_status status = compress(&with, out + BLOCK_HEADER, &stored, rows, length);
            if (status != H5B_OK)
                return status;
            out = h5b_put_big_endian(out, stored, BLOCK_HEADER);
        }
        out += stored;
    }
    memcpy(out, in, size);
    *written = (size_t)(out - (uint8_t *)output) + size;
    return H5B_OK;
}

static uint64_t stated_size(const h5b_filter *filter, const void *in, size_t size)
{
    const uint32_t method = h5b_value(filter, METHOD, 0);
    if (method != WITH_LZ4 && method != WITH_ZSTD)
        return size;
    const uint64_t stated = size < HEADER ? 0 : h5b_big_endian(in, 8);
    return stated / MAX_RATIO <= size ? stated : 0;
}

static h5b_status decode(const h5b_filter *filter, void *output, size_t room, size_t *written,
                         const void *input, size_t size)
{
    const uint8_t *in = input, *const end = in + size;
    const uint64_t total = stated_size(filter, in, size);
    setting with;
    if (total == 0 || !find_setting(&with, filter, 0))
        return H5B_CORRUPT;
    if (total > room)
        return H5B_WRONG_LENGTH;
    /* Detectors write their chunks themselves, with blocks that the parameters do not mention. */
    const size_t block = with.is_compressed ? (size_t)h5b_big_endian(in + 8, 4) / with.width
                                            : h5b_value(filter, BLOCK_ELEMENTS, 0);
    in += with.is_compressed ? HEADER : 0;
    size_t left = *written = (size_t)total;
    if (!find_setting(&with, filter, block) || next_block(&with, left) > MAX_BLOCK_BYTES)
        return H5B_CORRUPT;
    const size_t longest = next_block(&with, left);
    uint8_t *const rows = h5b_codec_scratch(2 * longest), *out = output;
    if (!rows)
        return H5B_NO_MEMORY;

    for (size_t length; (length = next_block(&with, left)); out += length, left -= length) {
        size_t stored = length;
        if (with.is_compressed) {
            if (end - in < BLOCK_HEADER)
                return H5B_CORRUPT;
            stored = (size_t)h5b_big_endian(in, BLOCK_HEADER);
            in += BLOCK_HEADER;
            if (stored > (size_t)(end - in) || stored > INT32_MAX)
                return H5B_CORRUPT;
            const h5b_status status = decompress(&with, rows, length, in, stored);
            if (status != H5B_OK)
                return status;
        }
        h5b_bit_unshuffle(out, with.is_compressed ? rows : in, rows + longest, length / with.width,
                          with.width);
        in += stored;
    }
    if (left % with.width || left > (size_t)(end - in))
        return H5B_CORRUPT;
    memcpy(out, in, left);
    return H5B_OK;
}

const h5b_codec h5b_bitshuffle_codec = {
    .encode_cost = 0.6,
    .decode_cost = 0.25,
    .accepts = accepts,
    .is_complete = is_complete,
    .bound = bound,
    .encode = encode,
    .decode = decode,
    .stated_size = stated_size,
};
