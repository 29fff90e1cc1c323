/* The byte shuffle makes planes, and each plane then becomes 8 rows. Every 8 bytes of a plane are a
 * square of bits, whose transpose has one byte for each row.
 *
 * With vectors, the bytes of many squares are dealt out so that vector k has byte k of each (see
 * shuffle_x86.c for how interleaving does that). All squares are then transposed at once, by
 * exchanging quarters of 4 by 4 bits between vectors, then of 2 by 2, then single bits. */
#include "bit_shuffle.h"

#include <stdbool.h>
#include <stdint.h>

#include "compiler.h"
#include "shuffle.h"
#include "shuffle_x86.h"

#define UNROLLED _Pragma("GCC unroll 8")

/* ---- What each kind of processor supplies ---- */

#if H5B_SHUFFLE_X86

#include <immintrin.h>

#define VECTORS __attribute__((target("avx2")))
#define HAS_VECTORS __builtin_cpu_supports("avx2")

typedef uint64_t vector __attribute__((vector_size(32)));

/* Interleaving stays within lanes, so the upper lanes take the second 16 squares. */
enum { SECOND_LANE = 8 * 16 };

VECTORS H5B_SPECIALISED vector load_row(const uint8_t *from)
{
    return (vector)_mm256_loadu_si256((const __m256i *)from);
}

VECTORS H5B_SPECIALISED void store_row(uint8_t *to, vector bytes)
{
    _mm256_storeu_si256((__m256i *)to, (__m256i)bytes);
}

VECTORS H5B_SPECIALISED vector load_squares(const uint8_t *from)
{
    const __m256i low = _mm256_castsi128_si256(_mm_loadu_si128((const __m128i *)from));
    const __m128i high = _mm_loadu_si128((const __m128i *)(from + SECOND_LANE));
    return (vector)_mm256_inserti128_si256(low, high, 1);
}

VECTORS H5B_SPECIALISED void store_squares(uint8_t *to, vector bytes)
{
    _mm_storeu_si128((__m128i *)to, _mm256_castsi256_si128((__m256i)bytes));
    _mm_storeu_si128((__m128i *)(to + SECOND_LANE), _mm256_extracti128_si256((__m256i)bytes, 1));
}

VECTORS H5B_SPECIALISED void interleave_pair(vector *mixed, vector a, vector b)
{
    mixed[0] = (vector)_mm256_unpacklo_epi8((__m256i)a, (__m256i)b);
    mixed[1] = (vector)_mm256_unpackhi_epi8((__m256i)a, (__m256i)b);
}

#elif defined(__ARM_NEON) && H5B_LITTLE_ENDIAN

#include <arm_neon.h>

#define VECTORS
#define HAS_VECTORS true

typedef uint64x2_t vector;

H5B_SPECIALISED vector load_row(const uint8_t *from)
{
    return vreinterpretq_u64_u8(vld1q_u8(from));
}

H5B_SPECIALISED void store_row(uint8_t *to, vector bytes)
{
    vst1q_u8(to, vreinterpretq_u8_u64(bytes));
}

#define load_squares load_row
#define store_squares store_row

H5B_SPECIALISED void interleave_pair(vector *mixed, vector a, vector b)
{
    const uint8x16x2_t both = vzipq_u8(vreinterpretq_u8_u64(a), vreinterpretq_u8_u64(b));
    mixed[0] = vreinterpretq_u64_u8(both.val[0]);
    mixed[1] = vreinterpretq_u64_u8(both.val[1]);
}

#endif

/* ---- Many squares at once ---- */

#ifdef VECTORS

VECTORS H5B_SPECIALISED void interleave(vector *vectors, int rounds)
{
    UNROLLED for (int round = 0; round < rounds; round++) {
        vector mixed[8];
        UNROLLED for (int k = 0; k < 4; k++)
            interleave_pair(mixed + 2 * k, vectors[k], vectors[k + 4]);
        UNROLLED for (int k = 0; k < 8; k++)
            vectors[k] = mixed[k];
    }
}

VECTORS H5B_SPECIALISED void exchange(vector *vectors, int distance, uint64_t lower_bits)
{
    UNROLLED for (int k = 0; k < 8; k++) {
        if (k & distance)
            continue;
        const vector differing = (vectors[k] >> distance ^ vectors[k + distance]) & lower_bits;
        vectors[k] ^= differing << distance;
        vectors[k + distance] ^= differing;
    }
}

VECTORS H5B_SPECIALISED void transpose_all(vector *vectors)
{
    exchange(vectors, 4, 0x0f0f0f0f0f0f0f0f);
    exchange(vectors, 2, 0x3333333333333333);
    exchange(vectors, 1, 0x5555555555555555);
}

/* These take at least one vector's worth of squares. The last batch overlaps the one before it. */

VECTORS static void many_to_rows(uint8_t *rows, const uint8_t *plane, size_t squares)
{
    for (size_t next = 0; next < squares; next += sizeof(vector)) {
        const size_t i = next < squares - sizeof(vector) ? next : squares - sizeof(vector);
        vector vectors[8];
        UNROLLED for (size_t k = 0; k < 8; k++)
            vectors[k] = load_squares(plane + 8 * i + 16 * k);
        interleave(vectors, 4);
        transpose_all(vectors);
        UNROLLED for (size_t k = 0; k < 8; k++)
            store_row(rows + k * squares + i, vectors[k]);
    }
}

VECTORS static void many_from_rows(uint8_t *plane, const uint8_t *rows, size_t squares)
{
    for (size_t next = 0; next < squares; next += sizeof(vector)) {
        const size_t i = next < squares - sizeof(vector) ? next : squares - sizeof(vector);
        vector vectors[8];
        UNROLLED for (size_t k = 0; k < 8; k++)
            vectors[k] = load_row(rows + k * squares + i);
        transpose_all(vectors);
        interleave(vectors, 3);
        UNROLLED for (size_t k = 0; k < 8; k++)
            store_squares(plane + 8 * i + 16 * k, vectors[k]);
    }
}

#endif

/* ---- One square at a time ---- */

H5B_SPECIALISED uint64_t exchange_within(uint64_t square, int distance, uint64_t lower_bits)
{
    const uint64_t differing = (square >> distance ^ square) & lower_bits;
    return square ^ differing ^ differing << distance;
}

H5B_SPECIALISED void transpose_plane(uint8_t *to, const uint8_t *from, size_t squares, bool to_rows)
{
#ifdef VECTORS
    if (squares >= sizeof(vector) && HAS_VECTORS) {
        (to_rows ? many_to_rows : many_from_rows)(to, from, squares);
        return;
    }
#endif
    for (size_t i = 0; i < squares; i++) {
        uint64_t square = 0;
        UNROLLED for (size_t k = 0; k < 8; k++)
            square |= (uint64_t)from[to_rows ? 8 * i + k : k * squares + i] << 8 * k;
        square = exchange_within(square, 4 * 7, 0x00000000f0f0f0f0);
        square = exchange_within(square, 2 * 7, 0x0000cccc0000cccc);
        square = exchange_within(square, 1 * 7, 0x00aa00aa00aa00aa);
        UNROLLED for (size_t k = 0; k < 8; k++)
            to[to_rows ? k * squares + i : 8 * i + k] = (uint8_t)(square >> 8 * k);
    }
}

void h5b_bit_shuffle(void *rows, const void *elements, void *spare, size_t count, size_t width)
{
    const uint8_t *planes = width > 1 ? spare : elements;
    if (width > 1)
        h5b_shuffle(spare, elements, count * width, width);
    for (size_t at = 0; at < count * width; at += count)
        transpose_plane((uint8_t *)rows + at, planes + at, count / 8, true);
}

void h5b_bit_unshuffle(void *elements, const void *rows, void *spare, size_t count, size_t width)
{
    uint8_t *planes = width > 1 ? spare : elements;
    for (size_t at = 0; at < count * width; at += count)
        transpose_plane(planes + at, (const uint8_t *)rows + at, count / 8, false);
    if (width > 1)
        h5b_unshuffle(elements, planes, count * width, width);
}
