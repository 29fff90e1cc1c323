#define _POSIX_C_SOURCE 200809L

#include "support.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static _Thread_local uint64_t last_seed, state;

void fail_check(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: failed with seed %" PRIu64 ": %s\n", file, line, last_seed, condition);
    abort();
}

void seed(uint64_t value)
{
    last_seed = value;
    state = value * 0x9e3779b97f4a7c15u;
}

static uint32_t next_random(uint64_t *generator)
{
    *generator = *generator * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(*generator >> 32);
}

size_t below(size_t limit)
{
    return (size_t)((uint64_t)next_random(&state) * limit >> 32);
}

void *allocate(size_t size)
{
    void *block = malloc(size ? size : 1);
    CHECK(block);
    return block;
}

void *duplicate(const void *data, size_t size)
{
    return memcpy(allocate(size), data, size);
}

unsigned char *noise(size_t size)
{
    unsigned char *data = allocate(size);
    uint64_t generator = state;
    for (size_t i = 0; i < size; i++)
        data[i] = (unsigned char)(next_random(&generator) >> 24);
    state = generator;
    return data;
}

unsigned char *varied_data(size_t size)
{
    unsigned char *data = noise(size);
    for (size_t i = 0; i < size;) {
        const size_t kind = below(5), length = 1 + below((size_t)2 << below(11));
        const size_t distance = kind == 1 ? 1 + below(20) : kind == 2 ? 8190 + below(5) : below(i);
        for (const size_t end = i + length; i < end && i < size; i++) {
            if (kind == 4)
                data[i] &= 3;
            else if (kind > 0 && distance <= i)
                data[i] = data[i - distance];
        }
    }
    return data;
}

int temporary_file(void)
{
    FILE *file = tmpfile();
    CHECK(file);
    const int descriptor = dup(fileno(file));
    CHECK(descriptor >= 0 && fclose(file) == 0);
    return descriptor;
}

void write_at(int descriptor, uint64_t address, const void *data, size_t size)
{
    CHECK(pwrite(descriptor, data, size, (off_t)address) == (ssize_t)size);
}

bool add_filter(h5b_pipeline *pipeline, int id, int parameter)
{
    return h5b_pipeline_add(pipeline, id, (unsigned[]){(unsigned)parameter}, 1);
}

h5b_pipeline random_pipeline(size_t chunk_bytes)
{
    static const int ids[] = {H5B_SHUFFLE, H5B_FLETCHER32, H5B_SHUFFLE, H5B_FLETCHER32,
                              H5B_DEFLATE, H5B_LZF,        H5B_ZSTD,    H5B_BITSHUFFLE,
                              H5B_LZ4,     H5B_BLOSC,      H5B_BLOSC2,  H5B_SZIP};
    h5b_pipeline pipeline = {.chunk_bytes = chunk_bytes};
    for (size_t tries = below(6); tries > 0; tries--) {
        const int id = ids[below(LENGTH(ids))];
        const filter_values given = example_values(id, chunk_bytes, below(1u << 31));
        h5b_pipeline_add(&pipeline, id, given.values, given.count);
    }
    return pipeline;
}
