/* HDF5's szip filter: the decoded size in 4 little-endian bytes, then a stream of CCSDS 121.0-B, in
 * which each line of pixels is padded to whole blocks. Pixels of 32 and 64 bits are shuffled first,
 * and their bytes coded as pixels.
 *
 * libaec does the coding. Its szip interface is not used, because that takes a stream that is cut
 * short for a whole one, and gives uninitialised memory for the rest. */
#include "codec.h"

#if H5B_HAVE_LIBAEC

#include <libaec.h>
#include <string.h>

#include "bytes.h"
#include "scratch.h"
#include "shuffle.h"

enum { OPTIONS, BLOCK_PIXELS, PIXEL_BITS, LINE_PIXELS, PARAMETERS };
enum { IS_BIG_ENDIAN = 16, PREDICTS = 32 }; /* among the options */
enum { HEADER = 4, MAX_BLOCK = 32, MAX_LINE_BLOCKS = 128 };

typedef struct {
    struct aec_stream stream;
    size_t width;             /* of what is shuffled; 1 if nothing is */
    size_t pixel;             /* as it is coded */
    size_t line, padded_line; /* like the others, in bytes */
    size_t lines;             /* the last may be short */
} coding;

static bool accepts(const h5b_filter *filter, size_t size)
{
    if (filter->count != PARAMETERS || size == 0 || size > UINT32_MAX)
        return false;
    const uint32_t bits = filter->values[PIXEL_BITS], block = filter->values[BLOCK_PIXELS];
    const uint32_t line = filter->values[LINE_PIXELS];
    return (bits == 8 || bits == 16 || bits == 32 || bits == 64) && size % (bits / 8) == 0 &&
           block >= 2 && block <= MAX_BLOCK && block % 2 == 0 && line >= block &&
           line <= block * MAX_LINE_BLOCKS;
}

static coding coding_of(const h5b_filter *filter, size_t size)
{
    const uint32_t *values = filter->values, block = values[BLOCK_PIXELS];
    coding it = {.pixel = values[PIXEL_BITS] == 16 ? 2 : 1};
    it.width = values[PIXEL_BITS] / 8 / it.pixel;
    it.stream.bits_per_sample = 8 * (unsigned)it.pixel;
    it.stream.block_size = block;
    it.stream.rsi = (values[LINE_PIXELS] + block - 1) / block;
    it.stream.flags = AEC_NOT_ENFORCE | (values[OPTIONS] & IS_BIG_ENDIAN ? AEC_DATA_MSB : 0) |
                      (values[OPTIONS] & PREDICTS ? AEC_DATA_PREPROCESS : 0);
    it.line = values[LINE_PIXELS] * it.pixel;
    it.padded_line = it.stream.rsi * block * it.pixel;
    it.lines = (size - 1) / it.line + 1;
    return it;
}

/* A block grows by 4 bits at most, and has at least 16. */
static size_t bound(const h5b_filter *filter, size_t size)
{
    const coding it = coding_of(filter, size);
    const size_t padded = it.lines * it.padded_line;
    return HEADER + padded + padded / 4 + 16;
}

/* In place, so from the end. The padding is what costs the fewest bits. */
static void pad_lines(uint8_t *data, size_t size, const coding *with)
{
    for (size_t n = with->lines; n-- > 0;) {
        const size_t length = h5b_least(with->line, size - n * with->line);
        uint8_t *line = memmove(data + n * with->padded_line, data + n * with->line, length);
        const bool repeats = with->stream.flags & AEC_DATA_PREPROCESS;
        h5b_fill(line + length, with->padded_line - length,
                 repeats ? line + length - with->pixel : NULL, with->pixel);
    }
}

/* libhdf5 would store noise raw, but reads a stream of any length. */
static h5b_status encode(const h5b_filter *filter, void *output, size_t *written, const void *in,
                         size_t size)
{
    coding it = coding_of(filter, size);
    const size_t padded = it.lines * it.padded_line;
    if (it.width > 1 || padded > size) {
        uint8_t *pixels = h5b_codec_scratch(padded);
        if (!pixels)
            return H5B_NO_MEMORY;
        h5b_shuffle(pixels, in, size, it.width);
        if (padded > size)
            pad_lines(pixels, size, &it);
        in = pixels;
    }
    uint8_t *out = h5b_put_little_endian(output, size, HEADER);
    it.stream.next_in = in;
    it.stream.avail_in = padded;
    it.stream.next_out = out;
    it.stream.avail_out = bound(filter, size) - HEADER - 1;
    if (aec_buffer_encode(&it.stream) != AEC_OK)
        return H5B_NO_MEMORY;
    *written = HEADER + it.stream.total_out;
    if (*written == size)
        ((uint8_t *)output)[(*written)++] = 0;
    return H5B_OK;
}

static h5b_status decode(const h5b_filter *filter, void *out, size_t room, size_t *written,
                         const void *in, size_t size)
{
    const size_t total = size > HEADER ? (size_t)h5b_little_endian(in, HEADER) : 0;
    if (total > room)
        return H5B_WRONG_LENGTH;
    if (!accepts(filter, total))
        return H5B_CORRUPT;
    coding it = coding_of(filter, total);
    const size_t padded = total + (it.lines - 1) * (it.padded_line - it.line);
    uint8_t *pixels = it.width > 1 || padded > total ? h5b_codec_scratch(padded) : out;
    if (!pixels)
        return H5B_NO_MEMORY;
    it.stream.next_in = (const uint8_t *)in + HEADER;
    it.stream.avail_in = size - HEADER;
    it.stream.next_out = pixels;
    it.stream.avail_out = padded;
    const int status = aec_buffer_decode(&it.stream);
    if (status != AEC_OK || it.stream.total_out != padded)
        return status == AEC_MEM_ERROR ? H5B_NO_MEMORY : H5B_CORRUPT;

    for (size_t n = 1; n < it.lines && padded > total; n++)
        memmove(pixels + n * it.line, pixels + n * it.padded_line,
                h5b_least(it.line, total - n * it.line));
    if (pixels != out)
        h5b_unshuffle(out, pixels, total, it.width);
    *written = total;
    return H5B_OK;
}

const h5b_codec h5b_szip_codec = {
    .encode_cost = 4,
    .decode_cost = 4,
    .accepts = accepts,
    .bound = bound,
    .encode = encode,
    .decode = decode,
};

#endif
