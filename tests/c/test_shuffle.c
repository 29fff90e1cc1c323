#include "shuffle.h"
#include "support.h"

static void check_shuffle(size_t size, size_t width)
{
    unsigned char *elements = noise(size), *expected = duplicate(elements, size);
    const size_t count = size / width;
    for (size_t i = 0; i < count * width; i++)
        expected[i % width * count + i / width] = elements[i];

    unsigned char *result = noise(size);
    h5b_shuffle(result, elements, size, width);
    CHECK(memcmp(result, expected, size) == 0);
    h5b_unshuffle(result, expected, size, width);
    CHECK(memcmp(result, elements, size) == 0);
    free(result);
    free(expected);
    free(elements);
}

void test_shuffle(void)
{
    for (size_t width = 1; width <= 50; width++) {
        for (size_t count = 0; count <= 70; count++) {
            check_shuffle(count * width, width);
            check_shuffle(count * width + below(width), width);
        }
        check_shuffle(20000 + below(1000), width);
    }
    check_shuffle(100000, 1000);
    check_shuffle(100, INT32_MAX);
}
