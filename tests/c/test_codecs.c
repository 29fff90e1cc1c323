#include "codec.h"
#include "deflate_encoders.h"
#include "noise.h"
#include "support.h"

/* The LZF format, one byte at a time. False if the stream is invalid or needs more room. */
static bool naive_lzf(unsigned char *out, size_t room, size_t *written, const unsigned char *in,
                      size_t size)
{
    size_t i = 0, n = 0;
    while (i < size) {
        const size_t kind = in[i] / 32u, low = in[i] % 32u;
        i++;
        if (kind == 0) {
            if (i + low + 1 > size || n + low + 1 > room)
                return false;
            for (size_t k = 0; k <= low; k++)
                out[n++] = in[i++];
            continue;
        }
        if (i + (kind == 7 ? 2 : 1) > size)
            return false;
        const size_t length = kind + 2 + (kind == 7 ? in[i++] : 0u);
        const size_t distance = low * 256 + in[i++] + 1;
        if (distance > n || n + length > room)
            return false;
        for (size_t k = 0; k < length; k++, n++)
            out[n] = out[n - distance];
    }
    *written = n;
    return true;
}

/* Decodes any bytes at all. The sanitizer judges every codec, and the naive decoder judges LZF. */
static h5b_status decode_anything(const h5b_filter *filter, const void *stream, size_t size,
                                  size_t room)
{
    unsigned char *in = duplicate(stream, size), *out = allocate(room), *expected = allocate(room);
    size_t written = 0, expected_size = 0;
    const h5b_status status = filter->codec->decode(filter, out, room, &written, in, size);
    CHECK(status == H5B_OK ? written <= room : status == H5B_CORRUPT || status == H5B_WRONG_LENGTH);
    if (filter->id == H5B_LZF) {
        CHECK(naive_lzf(expected, room, &expected_size, in, size) == (status == H5B_OK));
        CHECK(status != H5B_OK || (written == expected_size && !memcmp(out, expected, written)));
    }
    free(expected);
    free(out);
    free(in);
    return status;
}

/* Returns the compressed size. */
static size_t check_filter(const h5b_filter *filter, const unsigned char *data, size_t size)
{
    const h5b_codec *codec = filter->codec;
    const int id = filter->id;
    unsigned char *stream = allocate(codec->bound(filter, size)), *result = allocate(size);
    size_t stream_size, written;
    CHECK(codec->encode(filter, stream, &stream_size, data, size) == H5B_OK);
    CHECK((id != H5B_LZF && id != H5B_BLOSC && id != H5B_SZIP) || stream_size != size);
    CHECK(codec->decode(filter, result, size, &written, stream, stream_size) == H5B_OK);
    CHECK(written == size && memcmp(result, data, size) == 0);
    CHECK(decode_anything(filter, stream, stream_size, size + below(400)) == H5B_OK);
    CHECK(decode_anything(filter, stream, stream_size, size - 1) == H5B_WRONG_LENGTH);

    if (id == H5B_DEFLATE) {
        unsigned char *padded = memcpy(noise(stream_size + 7), stream, stream_size);
        CHECK(decode_anything(filter, padded, stream_size + 7, size) == H5B_OK);
        free(padded);
    }
    const size_t kept = stream_size > 1 ? 1 + below(stream_size - 1) : 0;
    const h5b_status cut = decode_anything(filter, stream, kept, size);
    const bool lacks_end_mark = id == H5B_LZF || id == H5B_SZIP || id == H5B_BITSHUFFLE;
    CHECK(cut != H5B_OK || (lacks_end_mark && (id != H5B_BITSHUFFLE || stream_size == size)));
    for (int i = 0; i < 3; i++) {
        stream[below(stream_size)] = (unsigned char)below(256);
        decode_anything(filter, stream, stream_size, size);
    }
    free(result);
    free(stream);
    return stream_size;
}

static size_t check_round_trip(int id, const unsigned char *data, size_t size, unsigned level)
{
    const h5b_filter filter = h5b_make_filter(id, &level, 1);
    return check_filter(&filter, data, size);
}

static void check_round_trips(int id)
{
    for (size_t round = 1; round <= 400; round++) {
        seed(round);
        const size_t size = round < 100 ? round : 1 + below((size_t)1 << (8 + below(10)));
        unsigned char *data = below(4) ? varied_data(size) : noise(size);
        const filter_values given = example_values(id, size, below(1u << 31));
        const h5b_filter filter = h5b_make_filter(id, given.values, given.count);
        /* Blosc at level 0 serves only libhdf5's filter. */
        const bool is_plain_blosc = id == H5B_BLOSC && given.values[4] == 0;
        if (is_plain_blosc || !filter.codec->accepts || filter.codec->accepts(&filter, size))
            check_filter(&filter, data, size);
        else
            CHECK(id == H5B_BITSHUFFLE && !filter.codec->is_complete());
        free(data);
    }
}

static void check_codec(int id)
{
    check_round_trips(id);

    /* Noise before redundancy must not hide it, nor must redundancy that looks like noise. */
    const size_t size = 400000;
    unsigned char *data = noise(size);
    CHECK(check_round_trip(id, data, size, 4) < size + size / 30);
    memset(data + size / 2, 7, size / 2);
    CHECK(check_round_trip(id, data, size, 4) < size * 54 / 100);
    for (size_t i = 5000; i < size; i++)
        data[i] = data[i - 5000];
    CHECK(check_round_trip(id, data, size, 4) < size / 10);
    free(data);
}

/* A growing run of zeros takes the stream from longer than the data to shorter, byte by byte. */
static void check_lzf_near_the_raw_length(void)
{
    for (size_t size = 16; size <= 2048; size *= 2) {
        unsigned char *data = noise(size);
        size_t stream_size = check_round_trip(H5B_LZF, data, size, 0);
        CHECK(stream_size > size);
        for (size_t zeros = 1; zeros < size / 8 + 12; zeros++) {
            data[zeros] = 0;
            stream_size = check_round_trip(H5B_LZF, data, size, 0);
        }
        CHECK(stream_size < size);
        free(data);
    }
}

static void check_near_the_raw_length(h5b_filter filter)
{
    const size_t size = 1024;
    unsigned char *data = noise(size);
    CHECK(check_filter(&filter, data, size) > size);
    for (size_t zeros = 0; zeros < size / 4; zeros++) {
        data[zeros] = 0;
        check_filter(&filter, data, size);
    }
    CHECK(check_filter(&filter, data, size) < size);
    free(data);
}

/* Our encoder never emits some tokens that others may: try every short distance and length. */
static void check_lzf_overlaps(void)
{
    const h5b_filter lzf = h5b_make_filter(H5B_LZF, NULL, 0);
    for (size_t distance = 1; distance <= 64; distance++) {
        for (size_t length = 3; length <= 264; length += length < 70 || length > 250 ? 1 : 13) {
            unsigned char *stream = noise(200), *next = stream + 66;
            stream[0] = stream[33] = 31;
            *next++ = (unsigned char)((length < 9 ? length - 2 : 7) * 32);
            if (length >= 9)
                *next++ = (unsigned char)(length - 9);
            *next++ = (unsigned char)(distance - 1);
            next[0] = next[33] = 31;
            const size_t size = (size_t)(next - stream) + 66;
            CHECK(decode_anything(&lzf, stream, size, 1000) == H5B_OK);
            CHECK(decode_anything(&lzf, stream, size, 128 + length) == H5B_OK);
            free(stream);
        }
    }
}

static void check_leading_noise(void)
{
    const size_t size = 1 << 18, half = size / 2;
    unsigned char *data = noise(size);
    CHECK(h5b_leading_noise(data, size) == size);
    CHECK(h5b_leading_noise(data, 100) == 0);
    for (size_t i = half; i < size; i++)
        data[i] &= 0x7f;
    CHECK(h5b_leading_noise(data, size) == half);

    /* What a later part repeats must stay within the compressor's reach. */
    memcpy(data + half, data + half - 30000, 30000);
    CHECK(h5b_leading_noise(data, size) <= half - 30000);
    for (size_t i = 0; i < size; i++)
        data[i] = (unsigned char)i;
    CHECK(h5b_leading_noise(data, size) == 0);
    free(data);
}

#if H5B_HAVE_LIBDEFLATE

static bool is_deflated_quickly(const unsigned char *data, size_t size)
{
    const size_t framing = 6;
    unsigned char *out = allocate(2 * size);
    const size_t quick = h5b_deflate_quickly(out, 2 * size, data, size);
    free(out);
    return check_round_trip(H5B_DEFLATE, data, size, 4) == framing + quick;
}

/* Only where that loses little. */
static void check_choice_of_effort(void)
{
    const size_t size = 1 << 20;
    unsigned char *data = noise(size);
    for (size_t i = 0; i < size; i++)
        data[i] = (unsigned char)(data[i] % 100);
    CHECK(is_deflated_quickly(data, size));
    for (size_t i = 20000; i < size; i++)
        data[i] = data[i - 20000];
    CHECK(!is_deflated_quickly(data, size));
    for (uint32_t i = 0; i < size / sizeof i; i++)
        memcpy(data + i * sizeof i, &i, sizeof i);
    CHECK(!is_deflated_quickly(data, size));
    free(data);
}

#endif

void test_codecs(void)
{
    check_leading_noise();
    CHECK(h5b_has_filter(H5B_DEFLATE) == H5B_HAVE_LIBDEFLATE);
    CHECK(h5b_has_filter(H5B_ZSTD) == H5B_HAVE_ZSTD);
    check_codec(H5B_LZF);
    check_lzf_near_the_raw_length();
    check_lzf_overlaps();
#if H5B_HAVE_LIBDEFLATE
    check_codec(H5B_DEFLATE);
    check_choice_of_effort();
#endif
    if (H5B_HAVE_ZSTD)
        check_codec(H5B_ZSTD);
    static const int others[] = {H5B_LZ4, H5B_BITSHUFFLE, H5B_BLOSC, H5B_BLOSC2, H5B_SZIP};
    for (size_t i = 0; i < LENGTH(others); i++)
        if (h5b_has_filter(others[i]))
            check_round_trips(others[i]);
    if (H5B_HAVE_BLOSC)
        check_near_the_raw_length(h5b_make_filter(H5B_BLOSC, (unsigned[]){2, 2, 1, 0, 9, 0, 1}, 7));
    if (H5B_HAVE_LIBAEC)
        check_near_the_raw_length(h5b_make_filter(H5B_SZIP, (unsigned[]){128, 8, 8, 1024}, 4));
}
