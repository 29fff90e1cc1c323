/* Each codec with any parameters, over any bytes, and over its own streams with a few bytes
 * changed: chance alone would seldom get past a header. */
// sources: engine/*.c
#include "engine/codec.h"
#include "engine/scratch.h"
#include "fuzz.h"

#include "../c/example_filters.h"

enum { MAX_SIZE = 1 << 13 };

static void decode(const h5b_filter *filter, const uint8_t *stream, size_t size, size_t room)
{
    uint8_t *in = duplicate(stream, size), *out = allocate(room);
    size_t written;
    const h5b_codec *codec = filter->codec;
    const uint64_t stated = codec->stated_size ? codec->stated_size(filter, in, size) : 0;
    if (codec->decode(filter, out, room, &written, in, size) == H5B_OK)
        REQUIRE(written <= room && (!stated || stated == written || filter->id == H5B_ZSTD));
    free(out);
    free(in);
}

static void encode_and_damage(const h5b_filter *filter, size_t size, fuzz_input input)
{
    const h5b_codec *codec = filter->codec;
    uint8_t *data = allocate(size), *result = allocate(size);
    uint8_t *stream = allocate(codec->bound(filter, size));
    for (size_t i = 0; i < size; i++)
        data[i] = input.data[i % input.size];
    size_t length, written;
    REQUIRE(codec->encode(filter, stream, &length, data, size) == H5B_OK);
    REQUIRE(codec->decode(filter, result, size, &written, stream, length) == H5B_OK);
    REQUIRE(written == size && !memcmp(result, data, size));

    for (int change = 0; change < 4; change++) {
        const size_t place = take_number(&input, 2);
        const size_t within = place & 1 || length < 256 ? length : 256;
        stream[place / 2 % within] = (uint8_t)take_number(&input, 1);
        decode(filter, stream, length, size);
    }
    free(stream);
    free(result);
    free(data);
}

static filter_values scale_offset_values(size_t *size, uint64_t choices)
{
    const unsigned is_float = pick(&choices, 2), elements = 1 + (unsigned)*size % 1200;
    const unsigned width = is_float ? 4u << pick(&choices, 2) : 1u << pick(&choices, 4);
    const unsigned factor = pick(&choices, 65), is_big = pick(&choices, 2);
    *size = (size_t)elements * width;
    return (filter_values){{2 - 2 * is_float, factor, elements, is_float, width, 0, is_big,
                      pick(&choices, 2)}, 20};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const int ids[] = {H5B_LZ4,  H5B_BITSHUFFLE,   H5B_BLOSC,   H5B_BLOSC2,
                              H5B_SZIP, H5B_SCALE_OFFSET, H5B_DEFLATE, H5B_ZSTD};
    fuzz_input input = {data, size};
    const int id = ids[take_number(&input, 1) % (sizeof ids / sizeof *ids)];
    size_t room = 1 + take_number(&input, 2) % MAX_SIZE;
    const uint64_t choices = take_number(&input, 4);
    filter_values given = id == H5B_SCALE_OFFSET ? scale_offset_values(&room, choices)
                                           : example_values(id, room, choices);
    const size_t changed = take_number(&input, 1);
    if (changed < given.count)
        given.values[changed] = (unsigned)take_number(&input, 4);
    const h5b_filter filter = h5b_make_filter(id, given.values, given.count);
    if (!filter.codec)
        return 0;

    /* libhdf5 passes on any parameters to the filters that it is given. */
    const bool is_accepted = !filter.codec->accepts || filter.codec->accepts(&filter, room);
    if (is_accepted || id > H5B_LZF)
        decode(&filter, input.data, input.size, room);
    if (is_accepted && filter.codec->encode && input.size > 0)
        encode_and_damage(&filter, room, input);
    h5b_scratch_trim();
    return 0;
}
