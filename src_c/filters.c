#include "filters.h"

#include <string.h>

#include "engine/codec.h"
#include "engine/scratch.h"
#include "hdf5_compat.h"

/* Chunks of over 4 GiB came with HDF5 2.0. */
#define MAX_CHUNK_BYTES (H5_VERS_MAJOR >= 2 ? (size_t)PTRDIFF_MAX : (size_t)UINT32_MAX)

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

/* The capacity that is reported must be no more than is needed: H5Ocopy takes it for that of
 * buffers of its own, and clears so much of them. */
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
    replace(data, out, written > data.size ? written : data.size);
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
            replace(data, out, written > expected ? written : expected);
            return written;
        }
        H5free_memory(out);
        if (status == H5B_NO_MEMORY)
            return fail("not enough memory to decompress a chunk");
        if (status != H5B_WRONG_LENGTH)
            return fail("a compressed chunk is damaged");
        if (room == MAX_CHUNK_BYTES)
            return fail("a compressed chunk decodes to more than a chunk can hold");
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
        if (__builtin_mul_overflow(bytes, shape[d], &bytes) || bytes > UINT32_MAX)
            bytes = 0; /* which stands for unknown */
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

enum {
    DEFAULT_ZSTD_LEVEL = 3,
    MAX_ZSTD_RATIO = 1 << 15 /* a block takes at least 4 bytes, and gives at most 128 KiB */
};

static size_t run_zstd(unsigned flags, size_t count, const unsigned values[], size_t size,
                       size_t *capacity, void **buffer)
{
    const chunk data = {buffer, capacity, size};
    if (flags & H5Z_FLAG_REVERSE) {
        const uint64_t stated = h5b_zstd_stated_size(*buffer, size);
        const bool is_possible = stated <= MAX_CHUNK_BYTES && stated / MAX_ZSTD_RATIO <= size;
        return decode(&h5b_zstd_codec, data, is_possible ? (size_t)stated : 0);
    }
    return encode(&h5b_zstd_codec, data, count > 0 ? (int)values[0] : DEFAULT_ZSTD_LEVEL);
}

#endif

/* ---- The Blosc plugin ----
 *
 * It gives up on a chunk that it cannot shrink, which libhdf5 then stores raw, and its stream can
 * be exactly as long as the chunk. libhdf5 keeps the filter mask of a chunk whose size stays the
 * same, so either would be misread after replacing the other. Both become a Blosc stream that holds
 * the bytes as they are, and is longer by its header.
 */

enum { BLOSC = 32001, BLOSC_HEADER = 16, BLOSC_IS_COPY = 0x02, BLOSC_BLOCK = 1 << 16 };

static H5Z_func_t run_blosc_plugin;

static size_t copy_into_blosc_stream(chunk data)
{
    const size_t length = BLOSC_HEADER + data.size;
    uint8_t *out = H5allocate_memory(length, false);
    if (!out)
        return fail("not enough memory to compress a chunk");
    /* Two format versions, the flags and the size of an element; then three little-endian sizes. */
    const uint8_t start[] = {2, 1, BLOSC_IS_COPY, 1};
    const size_t sizes[] = {data.size, data.size < BLOSC_BLOCK ? data.size : BLOSC_BLOCK, length};
    memcpy(out, start, sizeof start);
    for (size_t i = 0; i < BLOSC_HEADER - sizeof start; i++)
        out[sizeof start + i] = (uint8_t)(sizes[i / 4] >> i % 4 * 8);
    memcpy(out + BLOSC_HEADER, *data.buffer, data.size);
    replace(data, out, length);
    return length;
}

static size_t run_blosc(unsigned flags, size_t count, const unsigned values[], size_t size,
                        size_t *capacity, void **buffer)
{
    const size_t written = run_blosc_plugin(flags, count, values, size, capacity, buffer);
    const bool may_be_raw = flags & H5Z_FLAG_OPTIONAL && !(flags & H5Z_FLAG_REVERSE);
    if (!may_be_raw || (written != 0 && written != size) || size > INT32_MAX - BLOSC_HEADER)
        return written;
    const unsigned reverse = flags | H5Z_FLAG_REVERSE;
    if (written && !run_blosc_plugin(reverse, count, values, size, capacity, buffer))
        return written; /* the stream is still in the buffer */
    return copy_into_blosc_stream((chunk){buffer, capacity, size});
}

/* ---- Registering ---- */

int h5b_register_plugin(const void *filter_class)
{
    H5Z_class2_t filter = *(const H5Z_class2_t *)filter_class;
    if (filter.id == BLOSC) {
        run_blosc_plugin = filter.filter;
        filter.filter = run_blosc;
    }
    return H5Zregister(&filter);
}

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
