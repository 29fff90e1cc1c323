#include "filters.h"

#include <string.h>

#include "engine/codec.h"
#include "engine/scratch.h"
#include "hdf5_compat.h"

#define MAX_CHUNK_BYTES ((size_t)UINT32_MAX)

static size_t decoded_length; /* guarded by the library lock */

void h5b_set_decoded_length(size_t length)
{
    decoded_length = length;
}

/* A filter reports failure by returning 0. */
static size_t fail(const char *message)
{
    h5b_fail(H5E_PLINE, H5E_CANTFILTER, message);
    return 0;
}

/* ---- Either codec ---- */

/* The chunk that libhdf5 hands to a filter, and takes back from it. */
typedef struct {
    void **buffer;
    size_t *capacity;
    size_t size;
} chunk;

static void replace(chunk target, void *buffer, size_t capacity)
{
    H5free_memory(*target.buffer);
    *target.buffer = buffer;
    *target.capacity = capacity;
}

static size_t encode(const h5b_codec *codec, chunk data, int level)
{
    const size_t room = codec->bound(data.size);
    void *out = H5allocate_memory(room, false);
    size_t written = 0;
    const h5b_status status =
        out ? codec->encode(out, &written, *data.buffer, data.size, level) : H5B_NO_MEMORY;
    h5b_scratch_trim();
    if (status != H5B_OK) {
        H5free_memory(out);
        return fail("not enough memory to compress a chunk");
    }
    replace(data, out, room);
    return written;
}

/* The expected size is 0 if unknown, and only a hint: other filters may change a chunk's length. */
static size_t decode(const h5b_codec *codec, chunk data, size_t expected)
{
    const size_t slack = 64; /* for the checksum or header of an earlier filter */
    expected = decoded_length ? decoded_length : expected;
    uint64_t wanted = (expected ? expected : (uint64_t)data.size * 4) + slack;
    for (;; wanted *= 4) {
        const size_t room = wanted < MAX_CHUNK_BYTES ? (size_t)wanted : MAX_CHUNK_BYTES;
        char *out = H5allocate_memory(room, false);
        size_t written = 0;
        const h5b_status status =
            out ? codec->decode(out, room, &written, *data.buffer, data.size) : H5B_NO_MEMORY;
        if (decoded_length &&
            (status == H5B_WRONG_LENGTH || (status == H5B_OK && written != decoded_length))) {
            H5free_memory(out);
            return fail("a compressed chunk decodes to the wrong length");
        }
        if (status == H5B_OK && written > 0) {
            /* Some versions of libhdf5 take a whole chunk from here, however short the result. */
            if (written < expected)
                memset(out + written, 0, expected - written);
            replace(data, out, room);
            return written;
        }
        H5free_memory(out);
        if (status == H5B_NO_MEMORY)
            return fail("not enough memory to decompress a chunk");
        if (status != H5B_WRONG_LENGTH)
            return fail("a compressed chunk is damaged");
        if (room == MAX_CHUNK_BYTES)
            return fail("a compressed chunk decodes to more than 4 GiB");
    }
}

/* ---- LZF ---- */

/* The filter's values in h5py's files: two version numbers, then the size of a decoded chunk. */
enum { LZF_REVISION = 4, LZF_FORMAT = 0x0105, LZF_SIZE_INDEX = 2, LZF_VALUES = 3 };

static herr_t set_lzf_values(hid_t dcpl, hid_t type, hid_t space)
{
    (void)space;
    unsigned flags, values[8] = {LZF_REVISION, LZF_FORMAT};
    const size_t capacity = sizeof values / sizeof *values;
    size_t count = capacity;
    if (H5Pget_filter_by_id2(dcpl, H5B_LZF, &flags, &count, values, 0, NULL, NULL) < 0)
        return -1;
    count = count < LZF_VALUES ? LZF_VALUES : count < capacity ? count : capacity;

    hsize_t shape[H5S_MAX_RANK];
    const int rank = H5Pget_chunk(dcpl, H5S_MAX_RANK, shape);
    uint64_t bytes = rank < 0 ? 0 : H5Tget_size(type);
    if (bytes == 0)
        return -1;
    for (int d = 0; d < rank; d++)
        if (__builtin_mul_overflow(bytes, shape[d], &bytes) || bytes > MAX_CHUNK_BYTES)
            bytes = 0;
    values[LZF_SIZE_INDEX] = (unsigned)bytes;
    return H5Pmodify_filter(dcpl, H5B_LZF, flags, count, values);
}

static size_t run_lzf(unsigned flags, size_t count, const unsigned values[], size_t size,
                      size_t *capacity, void **buffer)
{
    const chunk data = {buffer, capacity, size};
    if (flags & H5Z_FLAG_REVERSE)
        return decode(&h5b_lzf_codec, data, count > LZF_SIZE_INDEX ? values[LZF_SIZE_INDEX] : 0);
    return encode(&h5b_lzf_codec, data, 0);
}

/* ---- Zstandard ---- */

#if H5B_HAVE_ZSTD

enum { DEFAULT_ZSTD_LEVEL = 3 };

static size_t run_zstd(unsigned flags, size_t count, const unsigned values[], size_t size,
                       size_t *capacity, void **buffer)
{
    const chunk data = {buffer, capacity, size};
    if (flags & H5Z_FLAG_REVERSE) {
        const uint64_t stated = h5b_zstd_stated_size(*buffer, size);
        return decode(&h5b_zstd_codec, data, stated <= MAX_CHUNK_BYTES ? (size_t)stated : 0);
    }
    return encode(&h5b_zstd_codec, data, count > 0 ? (int)values[0] : DEFAULT_ZSTD_LEVEL);
}

#endif

int h5b_register_filters(void)
{
    static const H5Z_class2_t classes[] = {
        {H5Z_CLASS_T_VERS, H5B_LZF, true, true, "lzf", NULL, set_lzf_values, run_lzf},
#if H5B_HAVE_ZSTD
        {H5Z_CLASS_T_VERS, H5B_ZSTD, true, true, "zstd", NULL, NULL, run_zstd},
#endif
    };
    for (size_t i = 0; i < sizeof classes / sizeof *classes; i++)
        if (H5Zregister(&classes[i]) < 0)
            return -1;
    return 0;
}
