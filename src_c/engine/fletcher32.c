/* The data are big-endian 16-bit words, an odd last byte padded with zero. The low half of the
 * checksum is the sum of the words, the high half the sum of all their running sums. Both are
 * ones'-complement sums: modulo 65535, and 0 only if every word is 0. */
#include "fletcher32.h"

#include <stdint.h>
#include <string.h>

#include "compiler.h"

typedef uint32_t lanes __attribute__((vector_size(16)));

enum {
    ROW_BYTES = sizeof(lanes),
    ROW_WORDS = ROW_BYTES / 2,
    MAX_ROWS = 360 /* whose sum of running sums still fits 32 bits */
};

typedef struct {
    uint64_t plain, running;
} sums;

static uint64_t reduce(uint64_t sum)
{
    return sum ? (sum - 1) % 65535 + 1 : 0;
}

/* Sums each column of words on its own, then weighs the columns by their place in the row. */
static void add_rows(sums *total, const uint8_t *data, size_t rows)
{
    lanes low = {0}, high = {0}, low_running = {0}, high_running = {0};
#pragma GCC unroll 4
    for (size_t i = 0; i < rows; i++) {
        lanes row;
        memcpy(&row, data + i * ROW_BYTES, ROW_BYTES);
        low += row & 0xffff;
        high += row >> 16;
        low_running += low;
        high_running += high;
    }

    uint64_t plain = 0, running = 0;
    for (unsigned lane = 0; lane < ROW_WORDS / 2; lane++) {
        const uint64_t low_column = 2 * lane + !H5B_LITTLE_ENDIAN, high_column = low_column ^ 1;
        plain += (uint64_t)low[lane] + high[lane];
        running += ROW_WORDS * ((uint64_t)low_running[lane] + high_running[lane]);
        running -= low_column * low[lane] + high_column * high[lane];
    }
    /* Modulo 65535, swapping the bytes of a word is multiplying it by 256. */
    const uint64_t to_big_endian = H5B_LITTLE_ENDIAN ? 256 : 1;
    total->running =
        reduce(total->running + rows * ROW_WORDS * total->plain + running * to_big_endian);
    total->plain = reduce(total->plain + plain * to_big_endian);
}

static uint32_t checksum(const uint8_t *data, size_t size)
{
    sums total = {0, 0};
    size_t i = 0;
    while (size - i >= ROW_BYTES) {
        const size_t left = (size - i) / ROW_BYTES, rows = left < MAX_ROWS ? left : MAX_ROWS;
        add_rows(&total, data + i, rows);
        i += rows * ROW_BYTES;
    }
    for (; i < size; i += 2) {
        total.plain += data[i] * 256u + (i + 1 < size ? data[i + 1] : 0u);
        total.running += total.plain;
    }
    return (uint32_t)(reduce(total.running) << 16 | reduce(total.plain));
}

void h5b_fletcher32_append(void *buffer, size_t size)
{
    uint8_t *bytes = buffer;
    const uint32_t value = checksum(bytes, size);
    for (size_t i = 0; i < H5B_CHECKSUM_BYTES; i++)
        bytes[size + i] = (uint8_t)(value >> 8 * i);
}

bool h5b_fletcher32_matches(const void *buffer, size_t size)
{
    const uint8_t *bytes = buffer;
    uint32_t stored = 0;
    for (size_t i = 0; i < H5B_CHECKSUM_BYTES; i++)
        stored |= (uint32_t)bytes[size + i] << 8 * i;
    const uint32_t value = checksum(bytes, size);
    /* Early versions of libhdf5 summed words in the machine's order, and it still accepts that. */
    const uint32_t legacy = (value & 0x00ff00ff) << 8 | (value >> 8 & 0x00ff00ff);
    return stored == value || stored == legacy;
}
