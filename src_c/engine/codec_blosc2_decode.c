/* A buffer is a header of 32 bytes, the offset of each block in 4, and the blocks. Most are decoded
 * block by block: each is then still in the cache when it is copied to its place, and those that a
 * read does not need are neither decoded nor fetched. */
#include "codec_blosc2.h"

#if H5B_HAVE_BLOSC2

#include <blosc2.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "../system/threads.h"
#include "blosc2_blocks.h"
#include "bytes.h"
#include "scratch.h"

enum {
    HEADER = BLOSC_EXTENDED_HEADER_LENGTH,
    EXTENDED = BLOSC_DOSHUFFLE | BLOSC_DOBITSHUFFLE, /* both flags announce the full header */
    LAZY = 0x08,                                     /* the blocks are in a file of their own */
    MORE_FLAGS_AT = 0x1e,
    FETCHED_AT_ONCE = 4096,
    PLAUSIBLE_PADDING = 64 << 20
};

typedef struct {
    h5b_frame frame;
    const uint8_t *in;
    size_t size;
    uint8_t *out;
    const h5b_chunk_part *part; /* NULL if all has been fetched, and all is needed */
    h5b_tool *tool;
} decoding;

typedef struct {
    size_t number;
    size_t offset, size; /* in the frame */
    const uint8_t *start;
    size_t decoded_bytes, block_bytes;
} buffer;

static blosc2_context *new_decoder(void)
{
    h5b_start_blosc2();
    return blosc2_create_dctx(BLOSC2_DPARAMS_DEFAULTS);
}

static void destroy_decoder(void *context)
{
    blosc2_free_ctx(context);
}

/* ---- Buffers ---- */

/* Fetches the start of a buffer that must end by the limit, and decode to its decoded_bytes. */
static h5b_status open_buffer(const decoding *job, buffer *it, size_t limit)
{
    if (it->offset > limit || limit - it->offset < HEADER)
        return H5B_CORRUPT;
    const h5b_status status =
        h5b_fetch(job->part, it->offset, h5b_least(FETCHED_AT_ONCE, limit - it->offset));
    if (status != H5B_OK)
        return status;
    it->start = job->in + it->offset;
    it->size = (size_t)h5b_little_endian(it->start + BLOSC2_CHUNK_CBYTES, 4);
    it->block_bytes = (size_t)h5b_little_endian(it->start + BLOSC2_CHUNK_BLOCKSIZE, 4);
    const bool is_sound =
        (it->start[BLOSC2_CHUNK_FLAGS] & EXTENDED) == EXTENDED && it->size >= HEADER &&
        it->size <= h5b_least(INT32_MAX, limit - it->offset) && it->block_bytes > 0 &&
        it->block_bytes <= it->decoded_bytes + PLAUSIBLE_PADDING &&
        it->start[BLOSC2_CHUNK_TYPESIZE] > 0 &&
        !(it->start[BLOSC2_CHUNK_BLOSC2_FLAGS] & (LAZY | BLOSC2_INSTR_CODEC)) &&
        h5b_little_endian(it->start + BLOSC2_CHUNK_NBYTES, 4) == it->decoded_bytes;
    return is_sound ? H5B_OK : H5B_CORRUPT;
}

static bool has_filter(const buffer *it, uint8_t first, uint8_t last)
{
    const uint8_t *filters = it->start + BLOSC2_CHUNK_FILTER_CODES;
    for (int i = 0; i < BLOSC2_MAX_FILTERS; i++)
        if (filters[i] >= first && filters[i] <= last)
            return true;
    return false;
}

static bool needs_plugin(const buffer *it)
{
    return it->start[BLOSC2_CHUNK_FLAGS] >> 5 > BLOSC_ZSTD_FORMAT ||
           has_filter(it, BLOSC_LAST_FILTER, UINT8_MAX);
}

/* False if the blocks refer to the first block or to a dictionary, or if there are none. */
static bool has_separate_blocks(const buffer *it)
{
    const size_t width = it->start[BLOSC2_CHUNK_TYPESIZE];
    return !it->start[BLOSC2_CHUNK_BLOSC2_FLAGS] && !it->start[MORE_FLAGS_AT] &&
           !needs_plugin(it) && !has_filter(it, BLOSC_DELTA, BLOSC_DELTA) &&
           it->block_bytes % width == 0 && it->decoded_bytes % width == 0;
}

/* The library's plugins look at the frame, and some are loaded when first used. */
static int decode_with_plugin(const decoding *job, const buffer *it, void *out)
{
    static h5b_mutex mutex = H5B_NEW_MUTEX;
    h5b_start_blosc2();
    h5b_lock_mutex(&mutex);
    blosc2_schunk *whole = blosc2_schunk_from_buffer((uint8_t *)job->in, (int64_t)job->size, false);
    int written = -1;
    if (whole) {
        blosc2_schunk_avoid_cframe_free(whole, true);
        written = blosc2_decompress_ctx(whole->dctx, it->start, (int32_t)it->size, out,
                                        (int32_t)it->decoded_bytes);
        blosc2_schunk_free(whole);
    }
    h5b_unlock_mutex(&mutex);
    return written;
}

static h5b_status decode_at_once(const decoding *job, const buffer *it, void *out)
{
    const h5b_status status = needs_plugin(it) ? h5b_fetch(job->part, 0, job->size)
                                               : h5b_fetch(job->part, it->offset, it->size);
    if (status != H5B_OK)
        return status;
    int written;
    if (needs_plugin(it)) {
        written = decode_with_plugin(job, it, out);
    } else {
        blosc2_context *context = new_decoder();
        if (!context)
            return H5B_NO_MEMORY;
        memset(out, 0, it->size == HEADER ? it->decoded_bytes : 0); /* it may be "uninitialised" */
        written = blosc2_decompress_ctx(context, it->start, (int32_t)it->size, out,
                                        (int32_t)it->decoded_bytes);
        blosc2_free_ctx(context);
    }
    return written == (int)it->decoded_bytes ? H5B_OK : H5B_CORRUPT;
}

/* ---- Blocks ---- */

static bool is_uncompressed(const buffer *it)
{
    return it->start[BLOSC2_CHUNK_FLAGS] & BLOSC_MEMCPYED;
}

static size_t count_blocks(const buffer *it)
{
    return (it->decoded_bytes - 1) / it->block_bytes + 1;
}

/* Also takes the number after the last. */
static size_t start_of_block(const buffer *it, size_t number)
{
    if (number == count_blocks(it))
        return it->size;
    return is_uncompressed(it) ? HEADER + number * it->block_bytes
                               : (size_t)h5b_little_endian(it->start + HEADER + 4 * number, 4);
}

/* Sets whether each block ends where the next one starts. A buffer that several threads have
 * written has them in any order, and is fetched whole. */
static h5b_status open_blocks(const decoding *job, const buffer *it, bool *are_in_order)
{
    const size_t blocks = count_blocks(it), listed = is_uncompressed(it) ? 0 : 4 * blocks;
    if (is_uncompressed(it) ? it->size != HEADER + it->decoded_bytes : it->size < HEADER + listed)
        return H5B_CORRUPT;
    h5b_status status = H5B_OK;
    if (HEADER + listed > FETCHED_AT_ONCE)
        status = h5b_fetch(job->part, it->offset, HEADER + listed);
    *are_in_order = job->part && status == H5B_OK;
    for (size_t n = 0; n < blocks && *are_in_order; n++)
        *are_in_order = start_of_block(it, n) < start_of_block(it, n + 1);
    return status != H5B_OK || *are_in_order ? status : h5b_fetch(job->part, it->offset, it->size);
}

static h5b_status decode_block(const decoding *job, const buffer *it, size_t number, void *out)
{
    const size_t first = number * it->block_bytes, width = it->start[BLOSC2_CHUNK_TYPESIZE];
    const size_t length = h5b_least(it->block_bytes, it->decoded_bytes - first);
    if (is_uncompressed(it)) {
        memcpy(out, it->start + HEADER + first, length);
        return H5B_OK;
    }
    h5b_tool *tool = job->tool;
    if (!tool->object)
        *tool = (h5b_tool){new_decoder(), destroy_decoder, 0, 0};
    if (!tool->object)
        return H5B_NO_MEMORY;
    tool->size = 4 * it->block_bytes;
    if (blosc2_getitem_ctx(tool->object, it->start, (int32_t)it->size, (int)(first / width),
                           (int)(length / width), out, (int32_t)length) == (int)length)
        return H5B_OK;
    h5b_tool_clear(tool);
    return H5B_CORRUPT;
}

static bool has_shape_of(const h5b_frame *frame, const h5b_mapping *mapping)
{
    bool is_same = frame->rank == mapping->rank;
    for (int d = 0; d < frame->rank && is_same; d++)
        is_same = (int64_t)frame->shape[d] == mapping->axes[d].chunk;
    return is_same;
}

/* Finds a block, and says whether it is needed. One of a plain frame is a range of bytes. */
static bool find_needed(h5b_block *block, const decoding *job, const buffer *it, size_t number)
{
    const h5b_chunk_part *part = job->part;
    if (job->frame.rank == 0) {
        const size_t first = number * it->block_bytes;
        block->offset = it->number * job->frame.buffer_bytes + first;
        block->bytes = h5b_least(it->block_bytes, it->decoded_bytes - first);
        block->is_contiguous = true;
        const size_t row =
            part ? job->frame.decoded_bytes / (size_t)part->mapping->axes[0].chunk : 0;
        return !row || h5b_part_touches(part, 0, (int64_t)(block->offset / row),
                                        (int64_t)((block->offset + block->bytes - 1) / row + 1));
    }
    h5b_find_block(block, &job->frame, it->number, number);
    bool is_needed = block->bytes > 0;
    const int rank = part && has_shape_of(&job->frame, part->mapping) ? job->frame.rank : 0;
    for (int d = 0; d < rank && is_needed; d++)
        is_needed = h5b_part_touches(part, d, (int64_t)block->first[d],
                                     (int64_t)(block->first[d] + block->count[d]));
    return is_needed;
}

static h5b_status decode_by_block(const decoding *job, const buffer *it)
{
    bool is_fetched_singly;
    h5b_status status = open_blocks(job, it, &is_fetched_singly);
    for (size_t n = 0; n < count_blocks(it) && status == H5B_OK; n++) {
        h5b_block block;
        if (!find_needed(&block, job, it, n))
            continue;
        if (is_fetched_singly)
            status = h5b_fetch(job->part, it->offset + start_of_block(it, n),
                               start_of_block(it, n + 1) - start_of_block(it, n));
        void *out =
            block.is_contiguous ? job->out + block.offset : h5b_codec_scratch(it->block_bytes);
        if (status == H5B_OK)
            status = out ? decode_block(job, it, n, out) : H5B_NO_MEMORY;
        if (status == H5B_OK && !block.is_contiguous)
            h5b_block_to_array(&job->frame, &block, job->out, out);
    }
    return status;
}

/* ---- The frame ---- */

/* An offset with its highest bit set says what the buffer repeats, in place of where it is. */
static h5b_status repeat(void *out, size_t size, size_t itemsize, uint64_t offset)
{
    const float single = NAN;
    const double twice = NAN;
    const unsigned kind = offset >> 56 & BLOSC2_SPECIAL_MASK;
    if (kind == BLOSC2_SPECIAL_ZERO || kind == BLOSC2_SPECIAL_UNINIT)
        memset(out, 0, size);
    else if (kind == BLOSC2_SPECIAL_NAN && (itemsize == 4 || itemsize == 8))
        h5b_fill(out, size, itemsize == 4 ? (const void *)&single : &twice, itemsize);
    else
        return H5B_CORRUPT;
    return H5B_OK;
}

static h5b_status decode_buffer(const decoding *job, size_t number, uint64_t offset)
{
    const h5b_frame *frame = &job->frame;
    const size_t first = number * frame->buffer_bytes;
    const bool is_stored = !(offset >> 63);
    buffer it = {.number = number, .decoded_bytes = frame->buffer_bytes};
    if (frame->rank == 0)
        it.decoded_bytes = h5b_least(frame->decoded_bytes - first, frame->buffer_bytes);
    if (is_stored) {
        it.offset = frame->header_bytes + h5b_least(offset, frame->stored_bytes);
        const h5b_status status = open_buffer(job, &it, frame->header_bytes + frame->stored_bytes);
        if (status != H5B_OK)
            return status;
        if (has_separate_blocks(&it) && (frame->rank == 0 || it.block_bytes == frame->block_bytes))
            return decode_by_block(job, &it);
    }

    uint8_t *out = frame->rank == 0 ? job->out + first : h5b_codec_scratch(it.decoded_bytes);
    if (!out)
        return H5B_NO_MEMORY;
    const h5b_status status = is_stored ? decode_at_once(job, &it, out)
                                        : repeat(out, it.decoded_bytes, frame->itemsize, offset);
    const size_t blocks =
        frame->rank && status == H5B_OK ? it.decoded_bytes / frame->block_bytes : 0;
    for (size_t n = 0; n < blocks; n++) {
        h5b_block block;
        if (find_needed(&block, job, &it, n))
            h5b_block_to_array(frame, &block, job->out, out + n * frame->block_bytes);
    }
    return status;
}

static h5b_status decode_buffers(const decoding *job)
{
    const h5b_frame *frame = &job->frame;
    buffer index = {.offset = frame->header_bytes + frame->stored_bytes,
                    .decoded_bytes = 8 * frame->buffers};
    h5b_status status = open_buffer(job, &index, job->size);
    if (status != H5B_OK || needs_plugin(&index))
        return status != H5B_OK ? status : H5B_CORRUPT;
    if (frame->buffers == 1 && is_uncompressed(&index) && index.size == HEADER + 8)
        return decode_buffer(job, 0, h5b_little_endian(index.start + HEADER, 8));

    uint8_t *offsets = malloc(index.decoded_bytes);
    status = offsets ? decode_at_once(job, &index, offsets) : H5B_NO_MEMORY;
    for (size_t n = 0; n < frame->buffers && status == H5B_OK; n++)
        status = decode_buffer(job, n, h5b_little_endian(offsets + 8 * n, 8));
    free(offsets);
    return status;
}

/* The same bytes in another shape would be other values. */
static bool has_stated_shape(const h5b_frame *frame, const h5b_filter *filter)
{
    if (frame->rank == 0 || filter->count <= H5B_BLOSC2_RANK)
        return true;
    bool is_same = filter->values[H5B_BLOSC2_RANK] == (uint32_t)frame->rank;
    for (int d = 0; d < frame->rank && is_same; d++)
        is_same = h5b_value(filter, H5B_BLOSC2_SHAPE + (size_t)d, 0) == frame->shape[d];
    return is_same;
}

h5b_status h5b_decode_blosc2(const h5b_filter *filter, void *out, size_t room, size_t *written,
                             const void *in, size_t size, const h5b_chunk_part *part)
{
    decoding job = {.in = in, .size = size, .out = out, .part = part};
    h5b_status status = h5b_fetch(part, 0, h5b_least(H5B_FRAME_OVERHEAD, size));
    if (status == H5B_OK && h5b_frame_header_bytes(in, size) > H5B_FRAME_OVERHEAD)
        status = h5b_fetch(part, 0, h5b_frame_header_bytes(in, size));
    if (status != H5B_OK)
        return status;
    const h5b_frame *frame = &job.frame;
    if (!h5b_parse_frame(&job.frame, in, size) || !has_stated_shape(frame, filter))
        return H5B_CORRUPT;
    if (frame->decoded_bytes > room)
        return H5B_WRONG_LENGTH;
    /* Padding costs time and memory, and a few stored bytes can claim any amount of it. */
    const uint64_t padded = (uint64_t)frame->buffers * frame->buffer_bytes;
    if (frame->rank > 0 && padded / 64 > frame->decoded_bytes + PLAUSIBLE_PADDING / 64)
        return H5B_CORRUPT;
    if (!(job.tool = h5b_scratch_tool(H5B_BLOSC2_DECODER)))
        return H5B_NO_MEMORY;
    *written = (size_t)frame->decoded_bytes;
    return decode_buffers(&job);
}

#endif
