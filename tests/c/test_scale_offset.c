/* Codes of every width, packed a bit at a time. tests/core/test_codecs.py compares with libhdf5. */
#include "pipeline.h"
#include "support.h"

enum { HEADER = 21, FILL = 7 };

static void check_integers(size_t count, size_t width, size_t bits, bool is_big, bool has_fill)
{
    const unsigned values[20] = {2, 0, (unsigned)count, 0, (unsigned)width,
                                 0, is_big, has_fill, FILL};
    h5b_pipeline pipeline = {.chunk_bytes = count * width};
    CHECK(h5b_pipeline_add(&pipeline, H5B_SCALE_OFFSET, values, LENGTH(values)));
    CHECK(!h5b_pipeline_encodes(&pipeline));

    const size_t size = HEADER + (count * bits + 7) / 8;
    unsigned char *stored = noise(size), *expected = allocate(count * width);
    memcpy(stored, (unsigned char[]){(unsigned char)bits, 0, 0, 0, 8}, 5);
    uint64_t least;
    memcpy(&least, stored + 5, sizeof least);
    for (size_t i = 0; i < count; i++) {
        uint64_t code = 0;
        for (size_t at = i * bits; at < (i + 1) * bits; at++)
            code = code << 1 | (stored[HEADER + at / 8] >> (7 - at % 8) & 1);
        const uint64_t value = has_fill && code == (1ull << bits) - 1 ? FILL : least + code;
        for (size_t k = 0; k < width; k++)
            expected[i * width + (is_big ? width - 1 - k : k)] = (unsigned char)(value >> 8 * k);
    }

    const void *result;
    CHECK(h5b_decode(&pipeline, 0, stored, size, NULL, &result) == H5B_OK);
    CHECK(memcmp(result, expected, count * width) == 0);
    CHECK(h5b_decode(&pipeline, 0, stored, size - 1, NULL, &result) == H5B_CORRUPT);
    stored[0] = (unsigned char)(8 * width + 1);
    CHECK(h5b_decode(&pipeline, 0, stored, size, NULL, &result) == H5B_CORRUPT);

    /* It comes first, and a compressor may follow. */
    CHECK(!h5b_pipeline_add(&pipeline, H5B_SCALE_OFFSET, values, LENGTH(values)));
    CHECK(h5b_pipeline_add(&pipeline, H5B_LZF, NULL, 0));
    free(expected);
    free(stored);
}

void test_scale_offset(void)
{
    for (size_t width = 1; width <= 8; width *= 2)
        for (size_t bits = 0; bits < 8 * width; bits++)
            for (int round = 0; round < 4; round++)
                check_integers(1 + below(round ? 1600 : 9), width, bits, below(2), below(2));
}
