/* HDF5's scale-offset filter, for reading. A chunk starts with the number of bits of each code in 4
 * bytes, then the length of the least value in one, and that value, all little-endian. The codes
 * follow from byte 21, highest bit first. A code is a value's distance from the least one, for
 * floats in units of a power of ten, and one of all ones stands for the fill value, if there is
 * one. Codes as wide as the type are the values themselves, in the byte order of the machine. */
#include <math.h>
#include <string.h>

#include "bytes.h"
#include "codec.h"
#include "compiler.h"

/* The parameters. The factor is the decimals of a float, or the bits of an integer. */
enum { METHOD, FACTOR, ELEMENTS, CLASS, WIDTH, IS_SIGNED, IS_BIG_ENDIAN, HAS_FILL, FILL };
enum { PARAMETERS = 20, BY_DECIMALS = 0, BY_BITS = 2, INTEGER = 0, FLOAT = 1 };
enum { LEAST_LENGTH_AT = 4, LEAST_AT = 5, HEADER = 21, BATCH = 512 };

typedef struct {
    size_t bits;
    uint64_t least, fill; /* as bit patterns */
    bool has_fill, is_swapped;
    int decimals;
} coding;

static bool accepts(const h5b_filter *filter, size_t size)
{
    const uint32_t *values = filter->values, width = values[WIDTH];
    /* What libhdf5 makes of the header and the fill value on other machines has not been tried. */
    if (!H5B_LITTLE_ENDIAN || filter->count != PARAMETERS || size == 0 ||
        (uint64_t)values[ELEMENTS] * width != size || values[IS_BIG_ENDIAN] > 1 ||
        values[IS_SIGNED] > 1 || values[HAS_FILL] > 1)
        return false;
    if (values[CLASS] == FLOAT)
        return values[METHOD] == BY_DECIMALS && (width == 4 || width == 8);
    return values[CLASS] == INTEGER && values[METHOD] == BY_BITS && values[FACTOR] <= 8 * width &&
           (width == 1 || width == 2 || width == 4 || width == 8);
}

static size_t bound(const h5b_filter *filter, size_t size)
{
    (void)filter;
    return HEADER + size + 1;
}

/* ---- Codes ---- */

static inline uint64_t load_word(const uint8_t *from)
{
    uint64_t word;
    memcpy(&word, from, sizeof word);
    return __builtin_bswap64(word);
}

/* Reads up to 9 bytes past the last code. */
static void unpack(uint64_t *codes, size_t count, const uint8_t *in, size_t bits)
{
    if (bits == 0) {
        memset(codes, 0, count * sizeof *codes);
    } else if (bits <= 57) {
        for (size_t i = 0, at = 0; i < count; i++, at += bits)
            codes[i] = load_word(in + at / 8) << at % 8 >> (64 - bits);
    } else {
        for (size_t i = 0, at = 0; i < count; i++, at += bits) {
            const uint64_t rest = (uint64_t)in[at / 8 + 8] >> (8 - at % 8);
            codes[i] = (load_word(in + at / 8) << at % 8 | rest) >> (64 - bits);
        }
    }
}

/* ---- Values ---- */

/* Each of these rounds just as libhdf5 does: in the type's own precision, and by dividing. */

static void restore_floats(uint8_t *restrict out, const uint64_t *restrict codes, size_t count,
                           coding with)
{
    const float scale = powf(10, (float)with.decimals);
    const uint32_t fill_code = with.has_fill ? (uint32_t)((1ull << with.bits) - 1) : UINT32_MAX;
    float least;
    memcpy(&least, &with.least, sizeof least);
    for (size_t i = 0; i < count; i++) {
        const float value = (float)(int32_t)codes[i] / scale + least;
        uint32_t pattern;
        memcpy(&pattern, &value, sizeof pattern);
        const uint32_t is_fill = -(uint32_t)((uint32_t)codes[i] == fill_code);
        pattern = (pattern & ~is_fill) | ((uint32_t)with.fill & is_fill);
        memcpy(out + i * sizeof pattern, &pattern, sizeof pattern);
    }
}

static void restore_doubles(uint8_t *restrict out, const uint64_t *restrict codes, size_t count,
                            coding with)
{
    const double scale = pow(10, with.decimals);
    const uint64_t fill_code = with.has_fill ? (1ull << with.bits) - 1 : UINT64_MAX;
    double least;
    memcpy(&least, &with.least, sizeof least);
    for (size_t i = 0; i < count; i++) {
        const double value = (double)(int64_t)codes[i] / scale + least;
        uint64_t pattern;
        memcpy(&pattern, &value, sizeof pattern);
        pattern = codes[i] == fill_code ? with.fill : pattern;
        memcpy(out + i * sizeof pattern, &pattern, sizeof pattern);
    }
}

H5B_SPECIALISED void restore_integers(uint8_t *restrict out, const uint64_t *restrict codes,
                                      size_t count, coding with, size_t width)
{
    const uint64_t fill_code = with.has_fill ? (1ull << with.bits) - 1 : UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        const uint64_t value = codes[i] == fill_code ? with.fill : codes[i] + with.least;
        memcpy(out + i * width, &value, width);
    }
}

H5B_SPECIALISED void swap_bytes(uint8_t *values, size_t count, size_t width)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t value = 0;
        memcpy(&value, values + i * width, width);
        value = __builtin_bswap64(value) >> (64 - 8 * width);
        memcpy(values + i * width, &value, width);
    }
}

H5B_SPECIALISED void restore(uint8_t *out, size_t elements, const uint8_t *in, size_t size,
                             coding with, size_t width, bool is_float)
{
    uint64_t codes[BATCH];
    uint8_t padded[BATCH * sizeof *codes + 16];
    for (size_t done = 0; done < elements; done += BATCH, out += BATCH * width) {
        const size_t count = h5b_least(BATCH, elements - done), first = done / 8 * with.bits;
        const uint8_t *from = in + first;
        if (with.bits == 8 * width) {
            memcpy(out, from, count * width);
        } else {
            if (size - first < BATCH / 8 * with.bits + 16) {
                memset(padded + (size - first), 0, h5b_least(16, sizeof padded - (size - first)));
                from = memcpy(padded, from, size - first);
            }
            unpack(codes, count, from, with.bits);
            if (is_float)
                (width == 4 ? restore_floats : restore_doubles)(out, codes, count, with);
            else
                restore_integers(out, codes, count, with, width);
        }
        if (with.is_swapped && width > 1)
            swap_bytes(out, count, width);
    }
}

static h5b_status decode(const h5b_filter *filter, void *out, size_t room, size_t *written,
                         const void *input, size_t size)
{
    const uint32_t *values = filter->values;
    const size_t width = values[WIDTH], elements = values[ELEMENTS];
    const bool is_float = values[CLASS] == FLOAT;
    const uint8_t *in = input;
    if (!is_float && values[FACTOR] == 8 * width) { /* the filter does nothing */
        if (size > room)
            return H5B_WRONG_LENGTH;
        memcpy(out, in, *written = size);
        return H5B_OK;
    }
    if (elements * width > room)
        return H5B_WRONG_LENGTH;
    if (size < HEADER)
        return H5B_CORRUPT;
    const coding with = {
        .bits = (size_t)h5b_little_endian(in, 4),
        .least = h5b_little_endian(in + LEAST_AT, h5b_least(in[LEAST_LENGTH_AT], 8)),
        .fill = (uint64_t)values[FILL + 1] << 32 | values[FILL],
        .has_fill = values[HAS_FILL],
        .is_swapped = values[IS_BIG_ENDIAN],
        .decimals = (int)values[FACTOR],
    };
    in += HEADER;
    size -= HEADER;
    if (with.bits > 8 * width || ((uint64_t)elements * with.bits + 7) / 8 > size)
        return H5B_CORRUPT;

    if (width == 1)
        restore(out, elements, in, size, with, 1, false);
    else if (width == 2)
        restore(out, elements, in, size, with, 2, false);
    else if (width == 4)
        restore(out, elements, in, size, with, 4, is_float);
    else
        restore(out, elements, in, size, with, 8, is_float);
    *written = elements * width;
    return H5B_OK;
}

const h5b_codec h5b_scale_offset_codec = {
    .decode_cost = 0.4,
    .is_packer = true,
    .accepts = accepts,
    .bound = bound,
    .decode = decode,
};
