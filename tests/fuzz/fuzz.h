/* What the libFuzzer targets share. */
#ifndef H5B_FUZZ_H
#define H5B_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) \
    ((condition) ? (void)0 \
                 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

typedef struct {
    const uint8_t *data;
    size_t size;
} fuzz_input;

/* Takes a little-endian number off the front. Past the end, bytes are 0. */
static inline uint64_t take_number(fuzz_input *input, int bytes)
{
    uint64_t number = 0;
    for (int i = 0; i < bytes && input->size > 0; i++, input->size--)
        number |= (uint64_t)*input->data++ << 8 * i;
    return number;
}

/* Exactly that many bytes, so that the sanitizer sees the first one too many. */
static inline uint8_t *allocate(size_t size)
{
    uint8_t *bytes = malloc(size);
    REQUIRE(bytes);
    return bytes;
}

static inline uint8_t *duplicate(const void *bytes, size_t size)
{
    return memcpy(allocate(size), bytes, size);
}

#endif
