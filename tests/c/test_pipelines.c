#include "codec.h"
#include "fletcher32.h"
#include "pipeline.h"
#include "scratch.h"
#include "shuffle.h"
#include "support.h"

/* Applies each filter that the mask does not skip, every one into a new buffer. */
static unsigned char *naive_encode(const h5b_pipeline *pipeline, uint32_t mask, const void *chunk,
                                   size_t *size)
{
    *size = pipeline->chunk_bytes;
    unsigned char *data = duplicate(chunk, *size);
    for (int i = 0; i < pipeline->count; i++) {
        const h5b_filter filter = pipeline->filters[i];
        if (mask & 1u << i)
            continue;
        unsigned char *out =
            allocate(filter.codec ? filter.codec->bound(&filter, *size) : *size + 4);
        if (filter.id == H5B_SHUFFLE) {
            h5b_shuffle(out, data, *size, filter.values[0]);
        } else if (filter.id == H5B_FLETCHER32) {
            h5b_fletcher32_append(memcpy(out, data, *size), *size);
            *size += 4;
        } else {
            CHECK(filter.codec->encode(&filter, out, size, data, *size) == H5B_OK);
        }
        free(data);
        data = duplicate(out, *size);
        free(out);
    }
    return data;
}

static bool has_slack(const h5b_pipeline *pipeline)
{
    for (int i = 0; i < pipeline->count; i++)
        if (pipeline->filters[i].id == H5B_SZIP)
            return true;
    return false;
}

static void check_pipeline(h5b_pipeline pipeline, uint32_t mask)
{
    const size_t bytes = pipeline.chunk_bytes;
    unsigned char *chunk = varied_data(bytes), *target = allocate(bytes);
    size_t size, actual_size;
    unsigned char *stored = naive_encode(&pipeline, mask, chunk, &size);
    if (mask == 0) {
        void *actual;
        CHECK(h5b_encode(&pipeline, chunk, &actual, &actual_size) == H5B_OK);
        CHECK(actual_size == size && memcmp(actual, stored, size) == 0);
        free(actual);
    }

    const void *result;
    CHECK(h5b_decode(&pipeline, mask, stored, size, target, &result) == H5B_OK);
    CHECK(result == target && memcmp(result, chunk, bytes) == 0);
    CHECK(h5b_decode(&pipeline, mask, stored, size, NULL, &result) == H5B_OK);
    CHECK(memcmp(result, chunk, bytes) == 0);

    pipeline.chunk_bytes = bytes + 1;
    CHECK(h5b_decode(&pipeline, mask, stored, size, NULL, &result) == H5B_WRONG_LENGTH);
    pipeline.chunk_bytes = bytes - 1;
    CHECK(h5b_decode(&pipeline, mask, stored, size, target + 1, &result) == H5B_WRONG_LENGTH);
    pipeline.chunk_bytes = bytes;
    /* szip may end with the padding of its last line, which is not needed. */
    CHECK(h5b_decode(&pipeline, mask, stored, below(size), target, &result) != H5B_OK ||
          (has_slack(&pipeline) && memcmp(result, chunk, bytes) == 0));

    const int last = pipeline.count - 1;
    stored[below(size)] ^= 4;
    const h5b_status status = h5b_decode(&pipeline, mask, stored, size, target, &result);
    if (last >= 0 && pipeline.filters[last].id == H5B_FLETCHER32 && !(mask & 1u << last))
        CHECK(status == H5B_BAD_CHECKSUM);
    free(stored);
    free(target);
    free(chunk);
}

static void check_refusals(void)
{
    h5b_pipeline pipeline = {.chunk_bytes = 100};
    CHECK(!add_filter(&pipeline, H5B_NBIT, 0));
    CHECK(!add_filter(&pipeline, H5B_SHUFFLE, 0));
    CHECK(!add_filter(&pipeline, H5B_DEFLATE, -1));
    CHECK(!add_filter(&pipeline, H5B_DEFLATE, 10));
    CHECK(add_filter(&pipeline, H5B_LZF, 0));
    CHECK(!add_filter(&pipeline, H5B_LZF, 0));
    CHECK(pipeline.count == 1);
    while (pipeline.count < H5B_MAX_FILTERS)
        CHECK(add_filter(&pipeline, H5B_FLETCHER32, 0));
    CHECK(!add_filter(&pipeline, H5B_FLETCHER32, 0));

    const void *result;
    pipeline.chunk_bytes = SIZE_MAX;
    CHECK(h5b_decode(&pipeline, 0, "stored", 6, NULL, &result) == H5B_NO_MEMORY);
}

/* A chunk this large makes the thread give its scratch back, which must leave it usable. */
static void check_large_chunk(void)
{
    h5b_pipeline pipeline = {.chunk_bytes = 9 << 20};
    CHECK(add_filter(&pipeline, H5B_SHUFFLE, 4) && add_filter(&pipeline, H5B_LZF, 0));
    check_pipeline(pipeline, 0);
    h5b_tool *tool = h5b_scratch_tool(H5B_ZSTD_DECODER);
    h5b_tool_clear(tool);
    *tool = (h5b_tool){.object = allocate(1), .destroy = free};
    h5b_scratch_trim();
    CHECK(h5b_scratch_tool(H5B_ZSTD_DECODER)->object == NULL);
}

void test_pipelines(void)
{
    check_large_chunk();
    check_refusals();
    for (uint64_t round = 0; round < 1500; round++) {
        seed(round);
        const size_t bytes = 1 + below(round % 50 ? 3000 : 200000);
        check_pipeline(random_pipeline(bytes), below(2) ? 0 : (uint32_t)below(64));
    }
}
