/* Unsigned numbers of up to 8 bytes in a stream, at any alignment. */
#ifndef H5B_BYTES_H
#define H5B_BYTES_H

#include <stddef.h>
#include <stdint.h>

static inline uint64_t h5b_big_endian(const uint8_t *from, size_t bytes)
{
    uint64_t number = 0;
    for (size_t i = 0; i < bytes; i++)
        number = number << 8 | from[i];
    return number;
}

static inline uint64_t h5b_little_endian(const uint8_t *from, size_t bytes)
{
    uint64_t number = 0;
    for (size_t i = 0; i < bytes; i++)
        number |= (uint64_t)from[i] << 8 * i;
    return number;
}

/* These return the place after the number. */

static inline uint8_t *h5b_put_big_endian(uint8_t *to, uint64_t number, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        to[i] = (uint8_t)(number >> 8 * (bytes - 1 - i));
    return to + bytes;
}

static inline uint8_t *h5b_put_little_endian(uint8_t *to, uint64_t number, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        to[i] = (uint8_t)(number >> 8 * i);
    return to + bytes;
}

static inline size_t h5b_least(uint64_t a, size_t b)
{
    return a < b ? (size_t)a : b;
}

#endif
