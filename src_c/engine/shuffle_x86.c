/* Number the bytes of n vectors of 16 in order. Interleaving the first half of the vectors with the
 * second half rotates the bits of each byte's number left by one. In 16 elements of width n that
 * number is (element, plane), so four rounds make it (plane, element), and log2(n) undo that. */
#include "shuffle_x86.h"

#if H5B_SHUFFLE_X86

#include <immintrin.h>

#include "compiler.h"

#define AVX2 __attribute__((target("avx2")))
#define UNROLLED _Pragma("GCC unroll 16")

enum { LANE = 16 };

H5B_SPECIALISED int rounds_for(size_t width, bool to_planes)
{
    return to_planes ? 4 : __builtin_ctz((unsigned)width);
}

/* ---- SSE2, which every x86-64 has ---- */

H5B_SPECIALISED __m128i load(const uint8_t *from)
{
    return _mm_loadu_si128((const __m128i *)from);
}

H5B_SPECIALISED void store(uint8_t *to, __m128i vector)
{
    _mm_storeu_si128((__m128i *)to, vector);
}

H5B_SPECIALISED void interleave(__m128i *vectors, size_t n, int rounds)
{
    UNROLLED for (int round = 0; round < rounds; round++) {
        __m128i mixed[LANE];
        UNROLLED for (size_t k = 0; k < n / 2; k++) {
            mixed[2 * k] = _mm_unpacklo_epi8(vectors[k], vectors[k + n / 2]);
            mixed[2 * k + 1] = _mm_unpackhi_epi8(vectors[k], vectors[k + n / 2]);
        }
        UNROLLED for (size_t k = 0; k < n; k++)
            vectors[k] = mixed[k];
    }
}

H5B_SPECIALISED size_t transpose_sse2(uint8_t *to, const uint8_t *from, size_t i, size_t count,
                                      size_t width, bool to_planes)
{
    for (; count - i >= LANE; i += LANE) {
        __m128i vectors[LANE];
        UNROLLED for (size_t k = 0; k < width; k++)
            vectors[k] = load(from + (to_planes ? i * width + k * LANE : k * count + i));
        interleave(vectors, width, rounds_for(width, to_planes));
        UNROLLED for (size_t k = 0; k < width; k++)
            store(to + (to_planes ? k * count + i : i * width + k * LANE), vectors[k]);
    }
    return i;
}

/* Any width, as squares of 16 elements by 16 planes. The last square of a wide element overlaps the
 * one before it. A narrow element spills into its successors, which are written after it. */
H5B_SPECIALISED size_t transpose_squares(uint8_t *to, const uint8_t *from, size_t count,
                                         size_t width, bool to_planes)
{
    const size_t planes = width < LANE ? width : LANE;
    const size_t spill = (LANE - 1) / width;
    size_t i = 0;
    for (; count - i >= LANE + spill; i += LANE) {
        for (size_t next = 0; next < width; next += LANE) {
            const size_t plane = next < width - planes ? next : width - planes;
            __m128i vectors[LANE];
            UNROLLED for (size_t k = 0; k < LANE; k++) {
                if (to_planes)
                    vectors[k] = load(from + (i + k) * width + plane);
                else
                    vectors[k] = load(from + (k < planes ? plane + k : 0) * count + i);
            }
            interleave(vectors, LANE, 4);
            UNROLLED for (size_t k = 0; k < LANE; k++) {
                if (!to_planes)
                    store(to + (i + k) * width + plane, vectors[k]);
                else if (k < planes)
                    store(to + (plane + k) * count + i, vectors[k]);
            }
        }
    }
    return i;
}

/* ---- AVX2: the same on 32 elements, 16 in each lane ---- */

AVX2 H5B_SPECIALISED void interleave_lanes(__m256i *vectors, size_t n, int rounds)
{
    UNROLLED for (int round = 0; round < rounds; round++) {
        __m256i mixed[LANE];
        UNROLLED for (size_t k = 0; k < n / 2; k++) {
            mixed[2 * k] = _mm256_unpacklo_epi8(vectors[k], vectors[k + n / 2]);
            mixed[2 * k + 1] = _mm256_unpackhi_epi8(vectors[k], vectors[k + n / 2]);
        }
        UNROLLED for (size_t k = 0; k < n; k++)
            vectors[k] = mixed[k];
    }
}

AVX2 H5B_SPECIALISED size_t shuffle_avx2(uint8_t *to, const uint8_t *from, size_t count,
                                         size_t width)
{
    size_t i = 0;
    for (; count - i >= 2 * LANE; i += 2 * LANE) {
        __m256i vectors[LANE];
        UNROLLED for (size_t k = 0; k < width; k++) {
            const uint8_t *low = from + i * width + k * LANE, *high = low + width * LANE;
            vectors[k] = _mm256_inserti128_si256(_mm256_castsi128_si256(load(low)), load(high), 1);
        }
        interleave_lanes(vectors, width, rounds_for(width, true));
        UNROLLED for (size_t k = 0; k < width; k++)
            _mm256_storeu_si256((__m256i *)(to + k * count + i), vectors[k]);
    }
    return i;
}

AVX2 H5B_SPECIALISED size_t unshuffle_avx2(uint8_t *to, const uint8_t *from, size_t count,
                                           size_t width)
{
    size_t i = 0;
    for (; count - i >= 2 * LANE; i += 2 * LANE) {
        __m256i vectors[LANE];
        UNROLLED for (size_t k = 0; k < width; k++)
            vectors[k] = _mm256_loadu_si256((const __m256i *)(from + k * count + i));
        interleave_lanes(vectors, width, rounds_for(width, false));
        __m256i *low = (__m256i *)(to + i * width), *high = (__m256i *)(to + (i + LANE) * width);
        UNROLLED for (size_t k = 0; k < width / 2; k++)
            _mm256_storeu_si256(
                low + k, _mm256_permute2x128_si256(vectors[2 * k], vectors[2 * k + 1], 0x20));
        UNROLLED for (size_t k = 0; k < width / 2; k++)
            _mm256_storeu_si256(
                high + k, _mm256_permute2x128_si256(vectors[2 * k], vectors[2 * k + 1], 0x31));
    }
    return i;
}

AVX2 static size_t transpose_avx2(uint8_t *to, const uint8_t *from, size_t count, size_t width,
                                  bool to_planes)
{
    switch (width) {
    case 2:
        return to_planes ? shuffle_avx2(to, from, count, 2) : unshuffle_avx2(to, from, count, 2);
    case 4:
        return to_planes ? shuffle_avx2(to, from, count, 4) : unshuffle_avx2(to, from, count, 4);
    case 8:
        return to_planes ? shuffle_avx2(to, from, count, 8) : unshuffle_avx2(to, from, count, 8);
    default:
        return 0;
    }
}

/* ---- The choice ---- */

H5B_SPECIALISED size_t transpose(uint8_t *to, const uint8_t *from, size_t count, size_t width,
                                 bool to_planes)
{
    const size_t done =
        __builtin_cpu_supports("avx2") ? transpose_avx2(to, from, count, width, to_planes) : 0;
    switch (width) {
    case 2:
        return transpose_sse2(to, from, done, count, 2, to_planes);
    case 4:
        return transpose_sse2(to, from, done, count, 4, to_planes);
    case 8:
        return transpose_sse2(to, from, done, count, 8, to_planes);
    default:
        return transpose_squares(to, from, count, width, to_planes);
    }
}

size_t h5b_transpose_x86(uint8_t *to, const uint8_t *from, size_t count, size_t width,
                         bool to_planes)
{
    return to_planes ? transpose(to, from, count, width, true)
                     : transpose(to, from, count, width, false);
}

#endif
