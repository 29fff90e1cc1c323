/* Filter 32000. An LZF stream is a sequence of tokens, told apart by their first three bits:
 *
 *   000nnnnn, then n + 1 bytes       literals
 *   LLLddddd dddddddd                L + 2 bytes from d + 1 bytes back, for L from 1 to 6
 *   111ddddd LLLLLLLL dddddddd       L + 9 bytes from d + 1 bytes back
 *
 * A match may overlap its own output, and then repeats it.
 */
#include <string.h>

#include "codec.h"
#include "compiler.h"

enum {
    MAX_LITERALS = 32,
    MIN_MATCH = 3,
    LONG_MATCH = 9,
    MAX_MATCH = LONG_MATCH + 255,
    MAX_DISTANCE = 8192,
    FIRST_MATCH_TOKEN = 0x20,
    FIRST_LONG_TOKEN = 0xe0,
    STRIDE = 16 /* copies move whole strides where there is room to overshoot */
};

/* The source may overlap the target. */
static inline void move_stride(uint8_t *to, const uint8_t *from)
{
    uint8_t bytes[STRIDE];
    memcpy(bytes, from, STRIDE);
    memcpy(to, bytes, STRIDE);
}

/* ---- Encoding ---- */

enum {
    MAX_HASH_BITS = 14,
    PATIENCE_BITS = 5 /* each 2^5 misses in a row lengthen the step, to hurry through noise */
};

static size_t bound(const h5b_filter *filter, size_t size)
{
    (void)filter;
    return size + size / MAX_LITERALS + 1 + MAX_LITERALS;
}

/* The first MIN_MATCH of four readable bytes, the same on either byte order. */
static inline uint32_t prefix(const uint8_t *at)
{
    uint32_t word;
    memcpy(&word, at, sizeof word);
    return (H5B_LITTLE_ENDIAN ? word : __builtin_bswap32(word)) << 8;
}

static inline uint32_t hash(uint32_t value, int bits)
{
    return value * 0x9e3779b1u >> (32 - bits);
}

static inline size_t common_length(const uint8_t *a, const uint8_t *b, size_t limit)
{
    size_t length = 0;
    for (uint64_t x, y; limit - length >= sizeof x; length += sizeof x) {
        memcpy(&x, a + length, sizeof x);
        memcpy(&y, b + length, sizeof y);
        if (x != y) {
            const int bits = H5B_LITTLE_ENDIAN ? __builtin_ctzll(x ^ y) : __builtin_clzll(x ^ y);
            return length + (size_t)bits / 8;
        }
    }
    while (length < limit && a[length] == b[length])
        length++;
    return length;
}

/* The count may be 0. May write up to MAX_LITERALS + 1 bytes too many. */
static inline uint8_t *put_literals(uint8_t *out, const uint8_t *in, size_t count,
                                    const uint8_t *in_end)
{
    for (; count > MAX_LITERALS; count -= MAX_LITERALS) {
        *out++ = MAX_LITERALS - 1;
        memcpy(out, in, MAX_LITERALS);
        out += MAX_LITERALS;
        in += MAX_LITERALS;
    }
    *out = (uint8_t)(count - 1);
    if (H5B_UNLIKELY(in_end - in < MAX_LITERALS))
        memcpy(out + 1, in, count);
    else
        memcpy(out + 1, in, MAX_LITERALS);
    return out + count + (count > 0);
}

static inline uint8_t *put_match(uint8_t *out, size_t length, size_t distance)
{
    const size_t back = distance - 1;
    const bool is_long = length >= LONG_MATCH;
    out[0] = (uint8_t)(((is_long ? LONG_MATCH : length) - 2) << 5 | back >> 8);
    out[1] = (uint8_t)(length - LONG_MATCH);
    out[1 + is_long] = (uint8_t)back;
    return out + 2 + is_long;
}

static h5b_status encode(const h5b_filter *filter, void *output, size_t *written, const void *input,
                         size_t size)
{
    (void)filter;
    const uint8_t *const in = input;
    uint8_t *out = output;

    /* Where each hash was last seen, modulo 2^16: a stale entry is merely a poor guess. */
    uint16_t seen[1 << MAX_HASH_BITS];
    const int bits = size > MAX_DISTANCE ? MAX_HASH_BITS : MAX_HASH_BITS - 2;
    memset(seen, 0, sizeof *seen << bits);

    size_t pending = 0, at = 1, misses = 0;
    while (at + sizeof(uint32_t) <= size) {
        const uint32_t value = prefix(in + at);
        uint16_t *entry = &seen[hash(value, bits)];
        const size_t distance = (uint16_t)(at - *entry);
        *entry = (uint16_t)at;
        /* One branch for both tests, since neither is predictable. */
        if ((prefix(in + at - distance) ^ value) | (uint32_t)(distance - 1) / MAX_DISTANCE) {
            at += 1 + (misses++ >> PATIENCE_BITS);
            continue;
        }

        const size_t limit = size - at < MAX_MATCH ? size - at : MAX_MATCH;
        const size_t length = common_length(in + at, in + at - distance, limit);
        out = put_literals(out, in + pending, at - pending, in + size);
        out = put_match(out, length, distance);
        pending = at += length;
        misses = 0;
        if (at + sizeof(uint32_t) <= size) {
            seen[hash(prefix(in + at - 2), bits)] = (uint16_t)(at - 2);
            seen[hash(prefix(in + at - 1), bits)] = (uint16_t)(at - 1);
        }
    }
    out = put_literals(out, in + pending, size - pending, in + size);
    /* A stream as long as its input passes for a raw chunk: with jHDF always, and with libhdf5 when
     * it replaces one, whose filter mask then stays. Literals alone are always longer. */
    if (H5B_UNLIKELY(out == (uint8_t *)output + size))
        out = put_literals(output, in, size, in + size);
    *written = (size_t)(out - (uint8_t *)output);
    return H5B_OK;
}

/* ---- Decoding ---- */

/* May write up to STRIDE - 1 bytes too many. */
static inline void repeat(uint8_t *out, size_t length, size_t distance)
{
    const uint8_t *from = out - distance;
    if (distance == 1) {
        const uint8_t value = *from;
        for (size_t i = 0; i < length; i += STRIDE)
            memset(out + i, value, STRIDE);
        return;
    }
    /* Each copy of a short period doubles it, until a whole stride fits in. */
    size_t i = 0;
    for (; distance < STRIDE && i < length; i += distance, distance *= 2)
        move_stride(out + i, from);
    for (; i < length; i += STRIDE)
        move_stride(out + i, out + i - distance);
}

static h5b_status decode(const h5b_filter *filter, void *output, size_t room, size_t *written,
                         const void *input, size_t size)
{
    (void)filter;
    const uint8_t *in = input, *const in_end = in + size;
    uint8_t *const start = output, *out = start, *const out_end = out + room;

    /* While any token fits both buffers with room to overshoot, only distances need checking. */
    while (in_end - in > MAX_LITERALS && out_end - out >= MAX_MATCH + STRIDE) {
        const size_t token = in[0];
        if (token < FIRST_MATCH_TOKEN) {
            memcpy(out, in + 1, MAX_LITERALS);
            in += token + 2;
            out += token + 1;
            continue;
        }
        const bool is_long = token >= FIRST_LONG_TOKEN;
        const size_t length = (token >> 5) + 2 + (is_long ? in[1] : 0u);
        const size_t distance = ((token & 0x1f) << 8 | in[1 + is_long]) + 1;
        if (H5B_UNLIKELY(distance > (size_t)(out - start)))
            return H5B_CORRUPT;
        repeat(out, length, distance);
        in += 2 + is_long;
        out += length;
    }

    while (in < in_end) {
        const size_t token = *in++;
        const bool is_match = token >= FIRST_MATCH_TOKEN, is_long = token >= FIRST_LONG_TOKEN;
        const size_t operands = is_match ? 1u + is_long : token + 1;
        if (operands > (size_t)(in_end - in))
            return H5B_CORRUPT;
        size_t length = operands;
        const uint8_t *from = in;
        if (is_match) {
            const size_t distance = ((token & 0x1f) << 8 | in[is_long]) + 1;
            if (distance > (size_t)(out - start))
                return H5B_CORRUPT;
            length = (token >> 5) + 2 + (is_long ? in[0] : 0u);
            from = out - distance;
        }
        if (length > (size_t)(out_end - out))
            return H5B_WRONG_LENGTH;
        for (size_t i = 0; i < length; i++)
            out[i] = from[i];
        in += operands;
        out += length;
    }
    *written = (size_t)(out - start);
    return H5B_OK;
}

const h5b_codec h5b_lzf_codec = {
    .encode_cost = 2,
    .decode_cost = 0.5,
    .bound = bound,
    .encode = encode,
    .decode = decode,
};
