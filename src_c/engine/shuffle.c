#include "shuffle.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "compiler.h"
#include "shuffle_x86.h"

/* Elements taken at a time, so that they stay in the cache while each plane is visited. */
enum { BLOCK = 256 };

H5B_SPECIALISED void move_byte(uint8_t *restrict to, const uint8_t *restrict from,
                               size_t in_elements, size_t in_planes, bool to_planes)
{
    to[to_planes ? in_planes : in_elements] = from[to_planes ? in_elements : in_planes];
}

/* With a constant width, compilers turn this into interleaving loads and stores, as on ARM. */
H5B_SPECIALISED void by_element(uint8_t *restrict to, const uint8_t *restrict from, size_t first,
                                size_t count, size_t width, bool to_planes)
{
    for (size_t i = first; i < count; i++) {
#pragma GCC unroll 8
        for (size_t plane = 0; plane < width; plane++)
            move_byte(to, from, i * width + plane, plane * count + i, to_planes);
    }
}

H5B_SPECIALISED void by_plane(uint8_t *restrict to, const uint8_t *restrict from, size_t first,
                              size_t count, size_t width, bool to_planes)
{
    for (; first < count; first += BLOCK) {
        const size_t end = count - first > BLOCK ? first + BLOCK : count;
        for (size_t plane = 0; plane < width; plane++)
            for (size_t i = first; i < end; i++)
                move_byte(to, from, i * width + plane, plane * count + i, to_planes);
    }
}

H5B_SPECIALISED void transpose(uint8_t *to, const uint8_t *from, size_t size, size_t width,
                               bool to_planes)
{
    const size_t count = width > 1 ? size / width : 0;
    size_t done = 0;
#if H5B_SHUFFLE_X86
    if (count > 0)
        done = h5b_transpose_x86(to, from, count, width, to_planes);
#endif
    if (width == 2)
        by_element(to, from, done, count, 2, to_planes);
    else if (width == 4)
        by_element(to, from, done, count, 4, to_planes);
    else if (width == 8)
        by_element(to, from, done, count, 8, to_planes);
    else
        by_plane(to, from, done, count, width, to_planes);
    memcpy(to + count * width, from + count * width, size - count * width);
}

void h5b_shuffle(void *planes, const void *elements, size_t size, size_t width)
{
    transpose(planes, elements, size, width, true);
}

void h5b_unshuffle(void *elements, const void *planes, size_t size, size_t width)
{
    transpose(elements, planes, size, width, false);
}
