/* A Blosc2 frame's header with any changes. The blocks of one that is accepted tile its array. */
// sources: engine/blosc2_frame.c engine/blosc2_blocks.c
#include "engine/blosc2_blocks.h"
#include "fuzz.h"

enum { MAX_BYTES = 1 << 16 };

static void check_blocks(const h5b_frame *frame)
{
    const size_t size = (size_t)frame->decoded_bytes;
    uint8_t *array = allocate(size), *copy = memset(allocate(size), 0, size);
    uint8_t *padded = allocate(frame->block_bytes);
    for (size_t i = 0; i < size; i++)
        array[i] = (uint8_t)(1 + i % 251);
    size_t covered = 0;
    for (size_t buffer = 0; buffer < frame->buffers; buffer++) {
        for (size_t n = 0; n < frame->buffer_bytes / frame->block_bytes; n++) {
            h5b_block block;
            h5b_find_block(&block, frame, buffer, n);
            h5b_block_from_array(frame, &block, padded, array);
            h5b_block_to_array(frame, &block, copy, padded);
            REQUIRE(!block.is_contiguous ||
                    !memcmp(array + block.offset, padded, frame->block_bytes));
            covered += block.bytes;
        }
    }
    REQUIRE(covered == size && !memcmp(array, copy, size));
    free(padded);
    free(copy);
    free(array);
}

static bool parse(h5b_frame *frame, const uint8_t *bytes, size_t size)
{
    uint8_t *start = duplicate(bytes, size);
    const bool is_frame = h5b_parse_frame(frame, start, size);
    free(start);
    REQUIRE(!is_frame || frame->header_bytes + frame->stored_bytes <= size);
    if (is_frame && frame->rank > 0 && (uint64_t)frame->buffers * frame->buffer_bytes <= MAX_BYTES)
        check_blocks(frame);
    return is_frame;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    h5b_frame planned, parsed;
    parse(&parsed, data, size);

    fuzz_input input = {data, size};
    const int rank = (int)(take_number(&input, 1) % (H5B_B2ND_MAX_RANK + 1));
    const size_t itemsize = 1 + take_number(&input, 1) % 9, block = 1 + take_number(&input, 1);
    uint32_t shape[H5B_B2ND_MAX_RANK];
    for (int d = 0; d < rank; d++)
        shape[d] = 1 + (uint32_t)(take_number(&input, 1) % (rank < 4 ? 30 : 3));
    if (rank == 0)
        h5b_plan_plain_frame(&planned, 1 + take_number(&input, 2), itemsize, block);
    else if (!h5b_plan_b2nd_frame(&planned, rank, shape, itemsize, block))
        return 0;

    uint8_t *frame = allocate(H5B_FRAME_OVERHEAD);
    const size_t length = h5b_finish_frame(frame, &planned, (h5b_frame_settings){0});
    REQUIRE(parse(&parsed, frame, length) && parsed.decoded_bytes == planned.decoded_bytes);
    REQUIRE(!memcmp(parsed.block, planned.block, sizeof parsed.block));
    for (int change = 0; change < 6 && input.size > 0; change++) {
        const size_t place = take_number(&input, 2) % length;
        frame[place] = (uint8_t)take_number(&input, 1);
    }
    parse(&parsed, frame, length);
    free(frame);
    return 0;
}
