/* Any bytes, taken as an LZF stream and as data to compress, against a naive decoder. */
// sources: engine/codec_lzf.c
#include "engine/codec.h"
#include "fuzz.h"

/* The format as it is defined, a byte at a time. */
static bool decode_naively(uint8_t *out, size_t room, size_t *written, fuzz_input in)
{
    size_t at = 0;
    while (in.size > 0) {
        const size_t token = take_number(&in, 1), kind = token >> 5, low = token & 0x1f;
        if (in.size < (kind == 0 ? low + 1 : kind == 7 ? 2 : 1))
            return false;
        size_t length = kind == 0 ? low + 1 : kind + 2 + take_number(&in, kind == 7);
        const size_t distance = kind == 0 ? 0 : (low << 8 | take_number(&in, 1)) + 1;
        if (distance > at || length > room - at)
            return false;
        for (; length > 0; length--, at++)
            out[at] = distance ? out[at - distance] : (uint8_t)take_number(&in, 1);
    }
    *written = at;
    return true;
}

/* Returns what both decoders make of a stream, or NULL if both refuse it. */
static uint8_t *decode(fuzz_input stream, size_t room, size_t *written)
{
    uint8_t *in = duplicate(stream.data, stream.size);
    uint8_t *out = allocate(room), *expected = allocate(room);
    size_t expected_size;
    const bool is_valid = decode_naively(expected, room, &expected_size, stream);
    const h5b_status status = h5b_lzf_codec.decode(NULL, out, room, written, in, stream.size);
    REQUIRE((status == H5B_OK) == is_valid);
    REQUIRE(!is_valid || (*written == expected_size && !memcmp(out, expected, expected_size)));
    free(in);
    free(expected);
    if (is_valid)
        return out;
    free(out);
    return NULL;
}

static void round_trip(const uint8_t *data, size_t size)
{
    uint8_t *in = duplicate(data, size), *stream = allocate(h5b_lzf_codec.bound(NULL, size));
    size_t stream_size, written;
    REQUIRE(h5b_lzf_codec.encode(NULL, stream, &stream_size, in, size) == H5B_OK);
    uint8_t *out = decode((fuzz_input){stream, stream_size}, size, &written);
    REQUIRE(out && written == size && !memcmp(out, data, size));
    free(in);
    free(stream);
    free(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_input input = {data, size};
    const size_t room = take_number(&input, 3) % (1 << 17);
    size_t written;
    uint8_t *decoded = decode(input, room, &written);
    /* What a stream decodes to is repetitive, and can be longer than the encoder's memory. */
    if (decoded)
        round_trip(decoded, written);
    free(decoded);
    round_trip(input.data, input.size);
    return 0;
}
