#include "filter_values.h"

#include <string.h>

#include "engine/blosc2_frame.h"
#include "engine/codec_blosc2.h"
#include "hdf5_compat.h"

enum { MAX_GIVEN = 8 };

typedef struct {
    unsigned flags, values[H5B_MAX_VALUES];
    size_t count;
    int rank;
    hsize_t shape[H5S_MAX_RANK];
    unsigned itemsize;
    unsigned base_size;   /* of an array's elements; otherwise the same */
    unsigned chunk_bytes; /* 0 if it does not fit */
} facts;

/* The values that were given replace those that are there already. */
static bool gather(facts *it, int id, hid_t dcpl, hid_t type, size_t least_count)
{
    it->count = MAX_GIVEN;
    if (H5Pget_filter_by_id2(dcpl, id, &it->flags, &it->count, it->values, 0, NULL, NULL) < 0)
        return false;
    it->count = it->count < least_count ? least_count : it->count;
    it->count = it->count < MAX_GIVEN ? it->count : MAX_GIVEN;

    it->rank = H5Pget_chunk(dcpl, H5S_MAX_RANK, it->shape);
    uint64_t bytes = it->rank < 0 ? 0 : H5Tget_size(type);
    it->itemsize = it->base_size = (unsigned)bytes;
    for (int d = 0; d < it->rank; d++)
        if (__builtin_mul_overflow(bytes, it->shape[d], &bytes) || bytes > UINT32_MAX)
            bytes = 0;
    it->chunk_bytes = (unsigned)bytes;

    if (it->itemsize > 0 && H5Tget_class(type) == H5T_ARRAY) {
        const hid_t base = H5Tget_super(type);
        if (base < 0)
            return false;
        it->base_size = (unsigned)H5Tget_size(base);
        H5Tclose(base);
    }
    return it->base_size > 0;
}

static herr_t store(const facts *it, int id, hid_t dcpl)
{
    return H5Pmodify_filter(dcpl, id, it->flags, it->count, it->values);
}

/* Each filter's values start with version numbers. */

herr_t h5b_set_lzf_values(hid_t dcpl, hid_t type, hid_t space)
{
    (void)space;
    facts it = {.values = {4, 0x0105}};
    if (!gather(&it, H5B_LZF, dcpl, type, 3))
        return -1;
    it.values[H5B_LZF_CHUNK_BYTES] = it.chunk_bytes;
    return store(&it, H5B_LZF, dcpl);
}

herr_t h5b_set_bitshuffle_values(hid_t dcpl, hid_t type, hid_t space)
{
    (void)space;
    facts it = {0};
    if (!gather(&it, H5B_BITSHUFFLE, dcpl, type, 0))
        return -1;
    if (it.values[0] % 8) {
        h5b_fail(H5E_PLINE, H5E_CALLBACK, "bitshuffle's block size must be a multiple of 8");
        return -1;
    }
    const unsigned own[] = {0, 4, it.itemsize};
    memmove(it.values + 3, it.values, it.count * sizeof *it.values);
    memcpy(it.values, own, sizeof own);
    it.count += 3;
    return store(&it, H5B_BITSHUFFLE, dcpl);
}

herr_t h5b_set_blosc_values(hid_t dcpl, hid_t type, hid_t space)
{
    (void)space;
    facts it = {0};
    if (!gather(&it, H5B_BLOSC, dcpl, type, 4))
        return -1;
    const unsigned own[] = {2, 2, it.base_size <= UINT8_MAX ? it.base_size : 1, it.chunk_bytes};
    memcpy(it.values, own, sizeof own);
    return store(&it, H5B_BLOSC, dcpl);
}

herr_t h5b_set_blosc2_values(hid_t dcpl, hid_t type, hid_t space)
{
    (void)space;
    facts it = {.values = {[H5B_BLOSC2_LEVEL] = 5, [H5B_BLOSC2_FILTER] = 1}};
    if (!gather(&it, H5B_BLOSC2, dcpl, type, H5B_BLOSC2_LEVEL))
        return -1;
    it.values[0] = 1;
    it.values[H5B_BLOSC2_WIDTH] = it.base_size;
    it.values[H5B_BLOSC2_CHUNK_BYTES] = it.chunk_bytes;
    if (it.rank > 1 && it.rank <= H5B_B2ND_MAX_RANK) {
        it.values[H5B_BLOSC2_RANK] = (unsigned)it.rank;
        for (int d = 0; d < it.rank; d++)
            it.values[H5B_BLOSC2_SHAPE + d] = (unsigned)it.shape[d];
        it.count = H5B_BLOSC2_SHAPE + (size_t)it.rank;
    } else if (it.count > H5B_BLOSC2_RANK) {
        it.count = H5B_BLOSC2_RANK; /* the shape of some other dataset's chunks */
    }
    return store(&it, H5B_BLOSC2, dcpl);
}
