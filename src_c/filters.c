#include "filters.h"

#include <string.h>

#include "engine/codec.h"
#include "engine/scratch.h"
#include "filter_values.h"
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

/* ---- Any codec ---- */

/* The chunk that libhdf5 hands to a filter, and takes back from it. */
typedef struct {
    void **buffer;
    size_t *capacity;
    size_t size;
} chunk;

/* The reported capacity must be no more than is needed: H5Ocopy takes it for the capacity of its
 * own buffers, and clears that many bytes of them. */
static void replace(chunk target, void *buffer, size_t capacity)
{
    H5free_memory(*target.buffer);
    *target.buffer = buffer;
    *target.capacity = capacity;
}

static size_t encode(const h5b_filter *filter, chunk data)
{
    const size_t room = filter->codec->bound(filter, data.size);
    void *out = H5allocate_memory(room, false);
    size_t written = 0;
    const h5b_status status =
        out ? filter->codec->encode(filter, out, &written, *data.buffer, data.size) : H5B_NO_MEMORY;
    h5b_scratch_trim();
    if (status != H5B_OK) {
        H5free_memory(out);
        return fail(status == H5B_NO_MEMORY ? "not enough memory to compress a chunk"
                                            : "a filter's parameters do not suit a chunk");
    }
    replace(data, out, written > data.size ? written : data.size);
    return written;
}

/* The expected size is 0 if unknown, and only a hint: other filters may change a chunk's length. */
static size_t decode(const h5b_filter *filter, chunk data, size_t expected)
{
    const size_t slack = 64; /* for the checksum or header of an earlier filter */
    expected = decoded_length ? decoded_length : expected;
    uint64_t wanted = (expected ? expected : (uint64_t)data.size * 4) + slack;
    for (;; wanted *= 4) {
        const size_t room = wanted < MAX_CHUNK_BYTES ? (size_t)wanted : MAX_CHUNK_BYTES;
        char *out = H5allocate_memory(room, false);
        size_t written = 0;
        const h5b_status status =
            out ? filter->codec->decode(filter, out, room, &written, *data.buffer, data.size)
                : H5B_NO_MEMORY;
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

/* Blosc at level 0 gives up on every chunk, which libhdf5 then stores raw. Programs rely on that. */
static bool stays_raw(const h5b_filter *filter, unsigned flags)
{
    enum { BLOSC_LEVEL = 4 };
    return filter->id == H5B_BLOSC && flags & H5Z_FLAG_OPTIONAL && !h5b_value(filter, BLOSC_LEVEL, 1);
}

static size_t run(const h5b_filter filter, unsigned flags, chunk data)
{
    if (!(flags & H5Z_FLAG_REVERSE))
        return stays_raw(&filter, flags) ? 0 : encode(&filter, data);
    const uint64_t stated = filter.codec->stated_size
                                ? filter.codec->stated_size(&filter, *data.buffer, data.size)
                                : h5b_value(&filter, H5B_LZF_CHUNK_BYTES, 0);
    const size_t written = decode(&filter, data, stated <= MAX_CHUNK_BYTES ? (size_t)stated : 0);
    h5b_scratch_trim();
    return written;
}

/* The filters that libhdf5 lacks, with the name that a file stores, and what completes their
 * parameters as a dataset is created. */
#define REGISTERED(FILTER) \
    FILTER(LZF, "lzf", h5b_set_lzf_values) \
    FILTER(ZSTD, "zstd", NULL) \
    FILTER(LZ4, "HDF5 lz4 filter; see https://github.com/HDFGroup/hdf5_plugins/blob/master/docs/" \
                "RegisteredFilterPlugins.md", NULL) \
    FILTER(BITSHUFFLE, "bitshuffle; see https://github.com/kiyo-masui/bitshuffle", \
           h5b_set_bitshuffle_values) \
    FILTER(BLOSC, "blosc", h5b_set_blosc_values) \
    FILTER(BLOSC2, "blosc2", h5b_set_blosc2_values)

/* libhdf5 does not tell a filter which one it is. */
#define RUN(key, name, set_values) \
    static size_t run_##key(unsigned flags, size_t count, const unsigned values[], size_t size, \
                            size_t *capacity, void **buffer) \
    { \
        return run(h5b_make_filter(H5B_##key, values, count), flags, \
                   (chunk){buffer, capacity, size}); \
    }
REGISTERED(RUN)

#define CLASS(key, name, set_values) \
    {H5Z_CLASS_T_VERS, H5B_##key, true, true, name, NULL, set_values, run_##key},
static const H5Z_class2_t classes[] = {REGISTERED(CLASS)};

/* ---- The Blosc plugin, for a build without c-blosc ----
 *
 * It gives up on a chunk that it cannot shrink, which libhdf5 then stores raw, and its stream can
 * be exactly as long as the chunk. libhdf5 keeps the filter mask of a chunk whose size stays the
 * same, so either would be misread after replacing the other. Both become a Blosc stream that holds
 * the bytes as they are, and is longer by its header.
 */

enum { BLOSC_HEADER = 16, BLOSC_IS_COPY = 0x02, BLOSC_BLOCK = 1 << 16 };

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

/* A plugin that lacks the dataset's compressor gives up on every chunk, and refuses every stream. */
static bool plugin_reads_streams(unsigned flags, size_t count, const unsigned values[])
{
    size_t capacity = BLOSC_HEADER;
    void *sample = H5allocate_memory(capacity, true);
    const size_t length = sample ? copy_into_blosc_stream((chunk){&sample, &capacity, capacity}) : 0;
    const bool is_read =
        length && run_blosc_plugin(flags | H5Z_FLAG_REVERSE, count, values, length, &capacity, &sample);
    H5free_memory(sample);
    return is_read;
}

static size_t run_blosc(unsigned flags, size_t count, const unsigned values[], size_t size,
                        size_t *capacity, void **buffer)
{
    const size_t written = run_blosc_plugin(flags, count, values, size, capacity, buffer);
    const bool may_be_raw = flags & H5Z_FLAG_OPTIONAL && !(flags & H5Z_FLAG_REVERSE);
    const h5b_filter filter = h5b_make_filter(H5B_BLOSC, values, count);
    if (!may_be_raw || (written != 0 && written != size) || size > INT32_MAX - BLOSC_HEADER ||
        stays_raw(&filter, flags) || (!written && !plugin_reads_streams(flags, count, values)))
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
    if (filter.id == H5B_BLOSC) {
        run_blosc_plugin = filter.filter;
        filter.filter = run_blosc;
    }
    return H5Zregister(&filter);
}

/* A codec that lacks some of its methods would keep libhdf5 from a plugin that has them all. */
static const H5Z_class2_t *own_class(int id)
{
    const h5b_codec *codec = h5b_find_codec(id);
    for (size_t i = 0; codec && i < sizeof classes / sizeof *classes; i++)
        if (classes[i].id == id && (!codec->is_complete || codec->is_complete()))
            return &classes[i];
    return NULL;
}

bool h5b_provides_filter(int id)
{
    return own_class(id);
}

int h5b_register_filter(int id)
{
    return H5Zregister(own_class(id));
}
