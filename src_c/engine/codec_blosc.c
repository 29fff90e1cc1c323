/* Filter 32001: a chunk is one buffer of c-blosc. Only its functions that end in _ctx are used,
 * which take no lock, start no thread and ignore the environment. */
#include "codec.h"

#if H5B_HAVE_BLOSC

#include <blosc.h>

#include "bytes.h"

/* The parameters, after two version numbers. */
enum { WIDTH = 2, CHUNK_BYTES, LEVEL, SHUFFLE, COMPRESSOR };
enum { DEFAULT_LEVEL = 5, MAX_LEVEL = 9, DECODED_SIZE_AT = 4 };

/* NULL if the library was built without it. */
static const char *name_of(uint32_t compressor)
{
    const char *name;
    const bool is_known =
        compressor <= BLOSC_ZSTD && blosc_compcode_to_compname((int)compressor, &name) >= 0;
    return is_known ? name : NULL;
}

static bool is_valid(const h5b_filter *filter, size_t size)
{
    return size <= BLOSC_MAX_BUFFERSIZE && h5b_value(filter, WIDTH, 0) > 0 &&
           h5b_value(filter, WIDTH, 0) <= INT32_MAX &&
           h5b_value(filter, LEVEL, DEFAULT_LEVEL) <= MAX_LEVEL &&
           h5b_value(filter, SHUFFLE, BLOSC_SHUFFLE) <= BLOSC_BITSHUFFLE &&
           name_of(h5b_value(filter, COMPRESSOR, BLOSC_BLOSCLZ));
}

/* At level 0 the plugin stores raw chunks under a filter mask, which the engine never does. Nothing
 * is compressed then, so that is left to whichever filter libhdf5 has. */
static bool accepts(const h5b_filter *filter, size_t size)
{
    return is_valid(filter, size) && h5b_value(filter, LEVEL, DEFAULT_LEVEL) > 0;
}

static bool is_complete(void)
{
    for (uint32_t compressor = 0; compressor <= BLOSC_ZSTD; compressor++)
        if (!name_of(compressor))
            return false;
    return true;
}

static size_t bound(const h5b_filter *filter, size_t size)
{
    (void)filter;
    return size + BLOSC_MAX_OVERHEAD;
}

static int compress(const h5b_filter *filter, uint32_t level, void *out, const void *in,
                    size_t size)
{
    return blosc_compress_ctx((int)level, (int)h5b_value(filter, SHUFFLE, BLOSC_SHUFFLE),
                              filter->values[WIDTH], size, in, out, bound(filter, size),
                              name_of(h5b_value(filter, COMPRESSOR, BLOSC_BLOSCLZ)), 0, 1);
}

static h5b_status encode(const h5b_filter *filter, void *out, size_t *written, const void *in,
                         size_t size)
{
    if (!is_valid(filter, size))
        return H5B_CORRUPT;
    int stored = compress(filter, h5b_value(filter, LEVEL, DEFAULT_LEVEL), out, in, size);
    if (stored <= 0 || (size_t)stored == size)
        stored = compress(filter, 0, out, in, size); /* a header, and the bytes as they are */
    *written = (size_t)stored;
    return stored > 0 ? H5B_OK : H5B_NO_MEMORY;
}

static uint64_t stated_size(const h5b_filter *filter, const void *in, size_t size)
{
    (void)filter;
    if (size < BLOSC_MIN_HEADER_LENGTH)
        return 0;
    const uint64_t stated = h5b_little_endian((const uint8_t *)in + DECODED_SIZE_AT, 4);
    return stated <= BLOSC_MAX_BUFFERSIZE ? stated : 0;
}

static h5b_status decode(const h5b_filter *filter, void *out, size_t room, size_t *written,
                         const void *in, size_t size)
{
    const size_t total = (size_t)stated_size(filter, in, size);
    if (total == 0)
        return H5B_CORRUPT;
    /* The library believes the length in the header, which may be less than what is stored. */
    size_t decoded, stored, block;
    blosc_cbuffer_sizes(in, &decoded, &stored, &block);
    if (stored > size || blosc_cbuffer_validate(in, stored, &decoded) < 0)
        return H5B_CORRUPT;
    if (total > room)
        return H5B_WRONG_LENGTH;
    *written = total;
    return blosc_decompress_ctx(in, out, total, 1) == (int)total ? H5B_OK : H5B_CORRUPT;
}

const h5b_codec h5b_blosc_codec = {
    .encode_cost = 1,
    .decode_cost = 0.3,
    .accepts = accepts,
    .is_complete = is_complete,
    .bound = bound,
    .encode = encode,
    .decode = decode,
    .stated_size = stated_size,
};

#endif
