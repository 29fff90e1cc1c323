/* Any pipeline and filter mask, over stored chunks that are arbitrary, sound and damaged. */
// sources: engine/*.c
#include "engine/pipeline.h"
#include "fuzz.h"

#include "../c/example_filters.h"

typedef struct {
    h5b_pipeline pipeline;
    size_t itemsize;
    int64_t elements, start, step;
    bool keeps;
} setting;

static setting take_setting(fuzz_input *input)
{
    static const int ids[] = {0, H5B_DEFLATE, H5B_SHUFFLE, H5B_FLETCHER32, H5B_LZF, H5B_ZSTD,
                              H5B_LZ4, H5B_BITSHUFFLE, H5B_BLOSC, H5B_BLOSC2, H5B_SZIP};
    setting made = {.itemsize = 1 + take_number(input, 1) % 16};
    made.elements = 1 + (int64_t)(take_number(input, 2) % 2048);
    made.start = (int64_t)take_number(input, 1) % made.elements;
    made.step = 1 + (int64_t)(take_number(input, 1) % 4);
    made.keeps = take_number(input, 1) & 1;
    made.pipeline.chunk_bytes = made.itemsize * (size_t)made.elements;
    for (int i = 0; i < H5B_MAX_FILTERS; i++) {
        const int id = ids[take_number(input, 1) % (sizeof ids / sizeof *ids)];
        const uint64_t choices = take_number(input, 4);
        const filter_values given = id == H5B_SHUFFLE
                                  ? (filter_values){{(uint8_t)choices}, 1}
                                  : example_values(id, made.pipeline.chunk_bytes, choices);
        h5b_pipeline_add(&made.pipeline, id, given.values, given.count);
    }
    return made;
}

/* Reads a selection of one stored chunk. If that succeeds, it must agree with `expected`. */
static bool reads(const setting *with, uint32_t mask, const uint8_t *stored, size_t size,
                  const uint8_t *expected)
{
    const size_t itemsize = with->itemsize, chunk_bytes = with->pipeline.chunk_bytes;
    const int64_t count = (with->elements - with->start + with->step - 1) / with->step;
    h5b_mapping mapping = {.rank = 1, .itemsize = itemsize};
    mapping.array = (char *)allocate((size_t)count * itemsize);
    mapping.axes[0] = (h5b_axis){.count = count, .start = with->start, .step = with->step,
                                 .stride = (ptrdiff_t)itemsize, .chunk = with->elements, .grid = 1};
    uint8_t *copy = duplicate(stored, size);
    h5b_piece piece = {.origin = H5B_FROM_STORED, .filter_mask = mask, .size = size, .data = copy,
                       .keep = with->keeps ? allocate(chunk_bytes) : NULL};
    const h5b_source source = {.pipeline = &with->pipeline, .descriptor = -1};

    const bool succeeded = !h5b_read(&mapping, &source, &piece, 1);
    if (succeeded && expected) {
        REQUIRE(!piece.keep || !memcmp(piece.keep, expected, chunk_bytes));
        for (int64_t i = 0; i < count; i++)
            REQUIRE(!memcmp(mapping.array + (size_t)i * itemsize,
                            expected + (size_t)(with->start + i * with->step) * itemsize, itemsize));
    }
    free(piece.keep);
    free(copy);
    free(mapping.array);
    return succeeded;
}

static void read_encoded(const setting *with, uint32_t mask, size_t place, fuzz_input content)
{
    const h5b_pipeline *pipeline = &with->pipeline;
    uint8_t *chunk = allocate(pipeline->chunk_bytes);
    for (size_t i = 0; i < pipeline->chunk_bytes; i++)
        chunk[i] = content.data[i % content.size];
    void *encoded;
    size_t size;
    REQUIRE(h5b_encode(pipeline, chunk, &encoded, &size) == H5B_OK);
    uint8_t *stored = encoded;
    REQUIRE(reads(with, 0, stored, size, chunk));
    reads(with, mask, stored, size, NULL);
    reads(with, 0, stored, place % size, NULL);

    /* A chunk of another length is refused, however sound its encoding. */
    setting other = *with;
    other.pipeline.chunk_bytes = (size_t)++other.elements * other.itemsize;
    REQUIRE(!reads(&other, 0, stored, size, NULL));

    stored[place / 8 % size] ^= (uint8_t)(1 << place % 8);
    const bool is_checked = pipeline->filters[pipeline->count - 1].id == H5B_FLETCHER32;
    REQUIRE(!reads(with, 0, stored, size, NULL) || !is_checked);
    free(stored);
    free(chunk);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_input input = {data, size};
    const setting with = take_setting(&input);
    const uint32_t mask = (uint32_t)take_number(&input, 1);
    const size_t place = take_number(&input, 3);
    reads(&with, mask, input.data, input.size, NULL);
    if (with.pipeline.count > 0 && input.size > 0)
        read_encoded(&with, mask, place, input);
    return 0;
}
