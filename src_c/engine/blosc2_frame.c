/* The header and the trailer are MessagePack, in which each number follows a byte for its type and
 * is big-endian. Every writer uses the same types, so the fields have fixed places. */
#include "blosc2_frame.h"

#include <stdio.h>
#include <string.h>

#include "bytes.h"

enum {
    HEADER_BYTES_AT = 11,
    FRAME_BYTES_AT = 16,
    FLAGS_AT = 25,
    FRAME_TYPE_AT = 26,
    DECODED_BYTES_AT = 30,
    STORED_BYTES_AT = 39,
    ITEMSIZE_AT = 48,
    BUFFER_BYTES_AT = 58,
    LAYER_COUNT_AT = 92,
    LAYER_NAMES_AT = 94,
    VERSION = 2,
    WIDE_OFFSETS = 0x10,
    MAX_BUFFER = INT32_MAX - 32
};

enum { /* MessagePack's types */
    SHORT_ARRAY = 0x90, SHORT_TEXT = 0xa0, IS_FALSE = 0xc2, BYTES_32 = 0xc6, UINT_16 = 0xcd,
    UINT_64 = 0xcf, INT_16 = 0xd1, INT_32 = 0xd2, INT_64 = 0xd3, EXTENSION_16 = 0xd8,
    TEXT_32 = 0xdb, ARRAY_16 = 0xdc, MAP_16 = 0xde
};

static const char SIGNATURE[9] = "\xa8" "b2frame";

static size_t divide_up(size_t number, size_t by)
{
    return number / by + (number % by != 0);
}

/* Works out the sizes of a b2nd frame from its shapes. False if they are out of range. */
static bool measure(h5b_frame *frame)
{
    uint64_t decoded = frame->itemsize, buffer = decoded, block = decoded, buffers = 1;
    for (int d = 0; d < frame->rank; d++) {
        if (!frame->shape[d] || !frame->buffer[d] || !frame->block[d])
            return false;
        const uint64_t padded = divide_up(frame->buffer[d], frame->block[d]) * frame->block[d];
        if (__builtin_mul_overflow(decoded, frame->shape[d], &decoded) ||
            __builtin_mul_overflow(buffer, padded, &buffer) || buffer > MAX_BUFFER)
            return false;
        block *= frame->block[d];
        buffers *= divide_up(frame->shape[d], frame->buffer[d]);
    }
    frame->decoded_bytes = decoded;
    frame->buffer_bytes = (size_t)buffer;
    frame->block_bytes = (size_t)block;
    frame->buffers = (size_t)buffers;
    return buffers <= MAX_BUFFER / 8;
}

/* ---- Reading ---- */

size_t h5b_frame_header_bytes(const uint8_t *start, size_t size)
{
    if (size < H5B_FRAME_START || memcmp(start + 1, SIGNATURE, sizeof SIGNATURE) != 0)
        return 0;
    const uint64_t bytes = h5b_big_endian(start + HEADER_BYTES_AT, 4);
    return bytes >= H5B_FRAME_START && bytes <= size ? (size_t)bytes : 0;
}

/* The layer is a version, the rank, and the shapes of the whole, a buffer and a block. */
static bool parse_shapes(h5b_frame *frame, const uint8_t *header, uint64_t at)
{
    if (at + 8 > frame->header_bytes || header[at] != BYTES_32)
        return false;
    const size_t rank = header[at + 7];
    if (rank > H5B_B2ND_MAX_RANK || at + 8 + 3 + rank * (9 + 5 + 5) > frame->header_bytes)
        return false;
    const uint8_t *in = header + at + 8;
    size_t *const shapes[] = {frame->shape, frame->buffer, frame->block};
    for (size_t kind = 0; kind < 3; kind++) {
        const size_t bytes = kind == 0 ? 8 : 4;
        in++;
        for (size_t d = 0; d < rank; d++, in += 1 + bytes) {
            const uint64_t length = h5b_big_endian(in + 1, bytes);
            if (length > (kind == 0 ? PTRDIFF_MAX : INT32_MAX))
                return false;
            shapes[kind][d] = (size_t)length;
        }
    }
    frame->rank = (int)rank;
    return true;
}

static bool parse_layers(h5b_frame *frame, const uint8_t *header)
{
    size_t at = LAYER_NAMES_AT;
    for (uint64_t left = h5b_big_endian(header + LAYER_COUNT_AT, 2); left > 0; left--) {
        if (at >= frame->header_bytes)
            return false;
        const size_t length = header[at] & 0x1f;
        const uint8_t *name = header + at + 1;
        at += 1 + length + 5;
        if (at > frame->header_bytes)
            return false;
        if ((length == 4 && memcmp(name, "b2nd", 4) == 0) ||
            (length == 7 && memcmp(name, "caterva", 7) == 0)) /* its former name */
            return parse_shapes(frame, header, h5b_big_endian(header + at - 4, 4));
    }
    return true;
}

bool h5b_parse_frame(h5b_frame *frame, const uint8_t *start, size_t size)
{
    *frame = (h5b_frame){.header_bytes = h5b_frame_header_bytes(start, size)};
    if (!frame->header_bytes || h5b_big_endian(start + FRAME_BYTES_AT, 8) > size ||
        (start[FLAGS_AT] & 0x30) != WIDE_OFFSETS || (start[FRAME_TYPE_AT] & 0x0f) != 0)
        return false;
    const uint64_t decoded = h5b_big_endian(start + DECODED_BYTES_AT, 8);
    const uint64_t stored = h5b_big_endian(start + STORED_BYTES_AT, 8);
    const uint64_t buffer = h5b_big_endian(start + BUFFER_BYTES_AT, 4);
    frame->itemsize = (size_t)h5b_big_endian(start + ITEMSIZE_AT, 4);
    frame->stored_bytes = (size_t)stored;
    if (stored > size - frame->header_bytes || !decoded || !frame->itemsize || !buffer ||
        buffer > MAX_BUFFER || !parse_layers(frame, start))
        return false;
    if (frame->rank > 0) {
        /* Some writers record 1 as the size of an element of over 255 bytes. */
        frame->itemsize = 1;
        if (!measure(frame) || buffer % frame->buffer_bytes)
            return false;
        frame->itemsize = (size_t)buffer / frame->buffer_bytes;
        return measure(frame) && (uint64_t)frame->buffers * buffer == decoded;
    }
    if (decoded / buffer >= MAX_BUFFER / 8 || decoded > PTRDIFF_MAX)
        return false;
    frame->decoded_bytes = decoded;
    frame->buffer_bytes = (size_t)buffer;
    frame->buffers = divide_up((size_t)decoded, frame->buffer_bytes);
    return true;
}

/* ---- Writing ---- */

static uint8_t *put(uint8_t *out, uint8_t type, uint64_t number, size_t bytes)
{
    *out = type;
    return h5b_put_big_endian(out + 1, number, bytes);
}

static uint8_t *put_bytes(uint8_t *out, const void *bytes, size_t size)
{
    return (uint8_t *)memcpy(out, bytes, size) + size;
}

static uint8_t *put_shape(uint8_t *out, int rank, const size_t *shape, uint8_t type, size_t bytes)
{
    *out++ = (uint8_t)(SHORT_ARRAY + rank);
    for (int d = 0; d < rank; d++)
        out = put(out, type, shape[d], bytes);
    return out;
}

/* The length of the names, the names with the place of each layer, and the layers. */
static uint8_t *put_layers(uint8_t *start, uint8_t *out, const h5b_frame *frame)
{
    *out++ = SHORT_ARRAY + 3;
    if (frame->rank == 0)
        return put(put(put(out, UINT_16, 7, 2), MAP_16, 0, 2), ARRAY_16, 0, 2);
    out = put_bytes(put(put(out, UINT_16, 17, 2), MAP_16, 1, 2), "\xa4" "b2nd", 5);
    uint8_t *const layer = out + 5 + 3;
    put(put(out, INT_32, (uint64_t)(layer - start), 4), ARRAY_16, 1, 2);

    out = put_bytes(layer + 5, (uint8_t[]){SHORT_ARRAY + 7, 0, (uint8_t)frame->rank}, 3);
    out = put_shape(out, frame->rank, frame->shape, INT_64, 8);
    out = put_shape(out, frame->rank, frame->buffer, INT_32, 4);
    out = put_shape(out, frame->rank, frame->block, INT_32, 4);
    char dtype[24];
    const size_t length = (size_t)snprintf(dtype, sizeof dtype, "|V%zu", frame->itemsize);
    *out++ = 0; /* which says that the type is in NumPy's notation */
    out = put_bytes(put(out, TEXT_32, length, 4), dtype, length);
    put(layer, BYTES_32, (uint64_t)(out - layer - 5), 4);
    return out;
}

static size_t put_header(uint8_t *start, const h5b_frame *frame, h5b_frame_settings settings,
                         size_t frame_bytes)
{
    enum { LAST_BUILT_IN = 5, OTHER_COMPRESSOR = 6, USUAL_SPLITTING = 3, FILTER_SLOTS = 6 };
    const uint8_t compressor =
        settings.compressor <= LAST_BUILT_IN ? settings.compressor : OTHER_COMPRESSOR;
    const uint8_t flags[] = {SHORT_TEXT + 4, VERSION | WIDE_OFFSETS, 0,
                             (uint8_t)(settings.level << 4 | compressor), USUAL_SPLITTING};
    const uint8_t pipeline[16] = {[FILTER_SLOTS - 1] = settings.filter, settings.compressor};

    *start = SHORT_ARRAY + 14;
    uint8_t *out = put_bytes(start + 1, SIGNATURE, sizeof SIGNATURE);
    out = put(put(out, INT_32, frame->header_bytes, 4), UINT_64, frame_bytes, 8);
    out = put_bytes(out, flags, sizeof flags);
    out = put(put(out, INT_64, frame->buffer_bytes, 8), INT_64, frame->stored_bytes, 8);
    out = put(put(out, INT_32, frame->itemsize, 4), INT_32, frame->block_bytes, 4);
    out = put(out, INT_32, frame->buffer_bytes, 4);
    out = put(put(out, INT_16, 1, 2), INT_16, 1, 2); /* threads to encode and to decode */
    *out++ = IS_FALSE;                               /* the trailer has no layers */
    out = put_bytes(put(out, EXTENSION_16, FILTER_SLOTS, 1), pipeline, sizeof pipeline);
    return (size_t)(put_layers(start, out, frame) - start);
}

static void measure_header(h5b_frame *frame)
{
    uint8_t header[H5B_FRAME_OVERHEAD];
    frame->header_bytes = put_header(header, frame, (h5b_frame_settings){0}, 0);
}

void h5b_plan_plain_frame(h5b_frame *frame, size_t size, size_t itemsize, size_t block_bytes)
{
    *frame = (h5b_frame){.itemsize = itemsize, .decoded_bytes = size, .buffer_bytes = size,
                         .block_bytes = h5b_least(block_bytes, size), .buffers = 1};
    measure_header(frame);
}

/* Halving the longest side gives near cubes, which suit a slice along any axis, and little padding.
 * The last side is spared a little, since its runs are what is copied and compressed. */
bool h5b_plan_b2nd_frame(h5b_frame *frame, int rank, const uint32_t *shape, size_t itemsize,
                         size_t block_bytes)
{
    *frame = (h5b_frame){.itemsize = itemsize, .rank = rank};
    for (int d = 0; d < rank; d++)
        frame->shape[d] = frame->buffer[d] = frame->block[d] = shape[d];
    while (measure(frame)) {
        int longest = 0;
        for (int d = 1; d < rank; d++)
            if (frame->block[d] > frame->block[longest] * (d == rank - 1 ? 2 : 1) ||
                frame->block[longest] == 1)
                longest = d;
        if (frame->block_bytes <= block_bytes || frame->block[longest] == 1) {
            measure_header(frame);
            return true;
        }
        frame->block[longest] = divide_up(frame->block[longest], 2);
    }
    return false;
}

size_t h5b_finish_frame(uint8_t *start, const h5b_frame *frame, h5b_frame_settings settings)
{
    /* An uncompressed buffer of one offset of 8 bytes. */
    static const uint8_t index[32] = {5, 1, 0x07, 8, [4] = 8, [8] = 8, [12] = 40, [21] = 1};
    /* Its version, no layers, its length and no fingerprint. */
    static const uint8_t trailer[35] = {
        SHORT_ARRAY + 4, 1, SHORT_ARRAY + 3, UINT_16, 0, 6, MAP_16, 0, 0, ARRAY_16, 0, 0,
        0xce, 0, 0, 0, 35, EXTENSION_16};
    const uint64_t offset = frame->stored_bytes ? 0 : 0x81ull << 56;

    uint8_t *out = start + frame->header_bytes + frame->stored_bytes;
    out = put_bytes(out, index, sizeof index);
    out = put_bytes(h5b_put_little_endian(out, offset, 8), trailer, sizeof trailer);
    put_header(start, frame, settings, (size_t)(out - start));
    return (size_t)(out - start);
}
