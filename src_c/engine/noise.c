/* Deflate gains from uneven byte frequencies and from repeats, so noise is what has neither. */
#include "noise.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    BLOCK = 16384,
    WINDOW = 32768, /* how far back deflate can refer */
    REPEAT = 4,     /* the shortest repeat that pays among random bytes */
    SAMPLING = 64,  /* one byte value in this many marks a place where repeats are looked for */
    TOLERATED_REPEATS = BLOCK / SAMPLING * 3 / 100,
    HASH_BITS = 11
};

static bool has_even_frequencies(const uint8_t *block)
{
    uint16_t counts[2][256] = {{0}};
    for (size_t i = 0; i < BLOCK; i += 2) {
        counts[0][block[i]]++;
        counts[1][block[i + 1]]++;
    }
    uint32_t squares = 0;
    for (int value = 0; value < 256; value++) {
        const uint32_t count = (uint32_t)counts[0][value] + counts[1][value];
        squares += count * count;
    }
    /* An eighth above even, a Huffman code can save at most log2(1.125) bits a byte, or 2%. */
    const uint32_t even = BLOCK / 256 * BLOCK;
    return squares <= even + even / 8;
}

/* Places are sampled by their content, so both occurrences of a repeat are, or neither. The table
 * holds the last bytes seen with each hash. */
static bool has_repeats(const uint8_t *block, uint32_t *table)
{
    int repeats = 0;
    for (size_t i = 0; i <= BLOCK - REPEAT; i++) {
        if (block[i] % SAMPLING != 1)
            continue;
        uint32_t bytes;
        memcpy(&bytes, block + i, REPEAT);
        uint32_t *entry = &table[bytes * 0x9e3779b1u >> (32 - HASH_BITS)];
        repeats += *entry == bytes;
        *entry = bytes;
    }
    return repeats > TOLERATED_REPEATS;
}

size_t h5b_leading_noise(const void *data, size_t size)
{
    const uint8_t *bytes = data;
    if (size < BLOCK)
        return 0;
    uint32_t table[1 << HASH_BITS] = {0};
    size_t length = 0;
    for (; size - length >= BLOCK && has_even_frequencies(bytes + length); length += BLOCK)
        if (has_repeats(bytes + length, table))
            return length > WINDOW ? length - WINDOW : 0; /* leave deflate what they refer to */
    return length;
}
