#include "fletcher32.h"
#include "support.h"

static uint32_t add_with_carry(uint32_t a, uint32_t b)
{
    return a + b > 0xffff ? a + b - 0xffff : a + b;
}

static uint32_t naive_checksum(const unsigned char *data, size_t size)
{
    uint32_t plain = 0, running = 0;
    for (size_t i = 0; i < size; i += 2) {
        plain = add_with_carry(plain, data[i] * 256u + (i + 1 < size ? data[i + 1] : 0u));
        running = add_with_carry(running, plain);
    }
    return running << 16 | plain;
}

/* The data have room for the checksum. */
static void check_checksum(unsigned char *data, size_t size, uint32_t expected)
{
    unsigned char *sum = data + size;
    h5b_fletcher32_append(data, size);
    for (int i = 0; i < 4; i++)
        CHECK(sum[i] == (expected >> 8 * i & 0xff));
    CHECK(h5b_fletcher32_matches(data, size));

    memcpy(sum, (unsigned char[]){sum[1], sum[0], sum[3], sum[2]}, 4);
    CHECK(h5b_fletcher32_matches(data, size));
    sum[below(4)] ^= 0x10;
    CHECK(!h5b_fletcher32_matches(data, size));
}

static void check_size(size_t size)
{
    unsigned char *data = noise(size + 4);
    check_checksum(data, size, naive_checksum(data, size));
    memset(data, 0xff, size);
    check_checksum(data, size, naive_checksum(data, size));
    memset(data, 0, size);
    check_checksum(data, size, 0);
    free(data);
}

void test_fletcher32(void)
{
    /* What libhdf5 stores for these chunks. */
    check_checksum((unsigned char[9]){"abcde"}, 5, 0x4ff029c7);
    check_checksum((unsigned char[8]){0xff, 0xff, 0xff, 0xff}, 4, 0xffffffff);

    for (size_t size = 1; size < 200; size++)
        check_size(size);
    for (size_t size = 5740; size < 5800; size++)
        check_size(size);
    check_size(1000001);
}
