#include "blosc2_blocks.h"

#include <string.h>

#include "bytes.h"

void h5b_find_block(h5b_block *block, const h5b_frame *frame, size_t buffer, size_t number)
{
    size_t stride = frame->itemsize;
    block->bytes = frame->itemsize;
    block->offset = 0;
    block->is_contiguous = true;
    for (int d = frame->rank - 1; d >= 0; stride *= frame->shape[d--]) {
        const size_t buffers = (frame->shape[d] - 1) / frame->buffer[d] + 1;
        const size_t blocks = (frame->buffer[d] - 1) / frame->block[d] + 1;
        const size_t origin = buffer % buffers * frame->buffer[d];
        const size_t end = h5b_least(origin + frame->buffer[d], frame->shape[d]);
        const size_t first = h5b_least(origin + number % blocks * frame->block[d], end);
        const size_t count = h5b_least(frame->block[d], end - first);
        buffer /= buffers;
        number /= blocks;
        block->is_contiguous &= count == frame->block[d] && (count == 1 || block->bytes == stride);
        block->first[d] = first;
        block->count[d] = count;
        block->bytes *= count;
        block->offset += first * stride;
    }
}

static void copy(const h5b_frame *frame, const h5b_block *block, char *to, const char *from,
                 bool to_array)
{
    size_t in_array[H5B_B2ND_MAX_RANK], in_block[H5B_B2ND_MAX_RANK], at[H5B_B2ND_MAX_RANK] = {0};
    int last = frame->rank - 1;
    in_array[last] = in_block[last] = frame->itemsize;
    for (int d = last; d > 0; d--) {
        in_array[d - 1] = in_array[d] * frame->shape[d];
        in_block[d - 1] = in_block[d] * frame->block[d];
    }
    while (last > 0 && block->count[last] == frame->shape[last] &&
           block->count[last] == frame->block[last])
        last--;
    const size_t run = block->count[last] * in_array[last];
    const size_t *to_strides = to_array ? in_array : in_block;
    const size_t *from_strides = to_array ? in_block : in_array;

    for (int d = 0; d >= 0;) {
        memcpy(to, from, run);
        for (d = last - 1; d >= 0 && at[d] + 1 == block->count[d]; at[d--] = 0) {
            to -= at[d] * to_strides[d];
            from -= at[d] * from_strides[d];
        }
        if (d >= 0) {
            at[d]++;
            to += to_strides[d];
            from += from_strides[d];
        }
    }
}

void h5b_block_to_array(const h5b_frame *frame, const h5b_block *block, void *array,
                        const void *padded)
{
    if (block->bytes > 0)
        copy(frame, block, (char *)array + block->offset, padded, true);
}

void h5b_block_from_array(const h5b_frame *frame, const h5b_block *block, void *padded,
                          const void *array)
{
    if (block->bytes < frame->block_bytes)
        memset(padded, 0, frame->block_bytes);
    if (block->bytes > 0)
        copy(frame, block, padded, (const char *)array + block->offset, false);
}
