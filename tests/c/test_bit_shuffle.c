#include "bit_shuffle.h"
#include "support.h"

static bool bit(const unsigned char *bytes, size_t number)
{
    return bytes[number / 8] >> number % 8 & 1;
}

static void check_transposition(size_t count, size_t width)
{
    const size_t size = count * width;
    unsigned char *elements = noise(size), *rows = allocate(size), *spare = allocate(size);
    h5b_bit_shuffle(rows, elements, spare, count, width);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < 8 * width; k++)
            CHECK(bit(rows, k * count + i) == bit(elements, i * 8 * width + k));
    unsigned char *result = allocate(size);
    h5b_bit_unshuffle(result, rows, spare, count, width);
    CHECK(memcmp(result, elements, size) == 0);
    free(result);
    free(spare);
    free(rows);
    free(elements);
}

void test_bit_shuffle(void)
{
    static const size_t widths[] = {1, 2, 3, 4, 8, 17};
    for (size_t w = 0; w < LENGTH(widths); w++)
        for (size_t count = 8; count <= 800; count += 8)
            check_transposition(count, widths[w]);
}
