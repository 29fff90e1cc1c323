#include "pipeline.h"

#include <stdlib.h>
#include <string.h>

#include "codec.h"
#include "fletcher32.h"
#include "scratch.h"
#include "shuffle.h"

/* No chunk this large fits in memory; below it, adding checksums and bounds cannot overflow. */
#define MAX_CHUNK_BYTES (SIZE_MAX / 4)

/* ---- Building ---- */

bool h5b_has_filter(int id)
{
    return id == H5B_SHUFFLE || id == H5B_FLETCHER32 || h5b_find_codec(id);
}

static const h5b_codec *codec_of(const h5b_pipeline *pipeline)
{
    const h5b_codec *codec = NULL;
    for (int i = 0; i < pipeline->count && !codec; i++)
        codec = h5b_find_codec(pipeline->filters[i].id);
    return codec;
}

bool h5b_pipeline_add(h5b_pipeline *pipeline, int id, int parameter)
{
    const h5b_codec *codec = h5b_find_codec(id);
    if (pipeline->count == H5B_MAX_FILTERS || !h5b_has_filter(id))
        return false;
    if (id == H5B_SHUFFLE && parameter < 1)
        return false;
    if (codec &&
        (codec_of(pipeline) || parameter < codec->min_level || parameter > codec->max_level))
        return false;
    pipeline->filters[pipeline->count++] = (h5b_filter){id, parameter};
    return true;
}

static double cost(const h5b_pipeline *pipeline, double codec_per_byte)
{
    const double per_filter = 300, per_byte = 0.1;
    const double bytes = (double)pipeline->chunk_bytes;
    return pipeline->count * (per_filter + per_byte * bytes) + codec_per_byte * bytes;
}

double h5b_decode_cost(const h5b_pipeline *pipeline)
{
    const h5b_codec *codec = codec_of(pipeline);
    return cost(pipeline, codec ? codec->decode_cost : 0);
}

double h5b_encode_cost(const h5b_pipeline *pipeline)
{
    const h5b_codec *codec = codec_of(pipeline);
    return cost(pipeline, codec ? codec->encode_cost : 0);
}

/* Shuffling single bytes moves nothing. */
static bool is_idle(h5b_filter filter)
{
    return filter.id == H5B_SHUFFLE && filter.parameter == 1;
}

/* Lists the filters that change a chunk with this mask, and returns their number. */
static int active_filters(h5b_filter *active, const h5b_pipeline *pipeline, uint32_t mask)
{
    int count = 0;
    for (int i = 0; i < pipeline->count; i++)
        if (!(mask >> i & 1) && !is_idle(pipeline->filters[i]))
            active[count++] = pipeline->filters[i];
    return count;
}

static size_t checksum_bytes(const h5b_filter *filters, int count)
{
    size_t bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += filters[i].id == H5B_FLETCHER32 ? H5B_CHECKSUM_BYTES : 0;
    return bytes;
}

/* ---- Decoding ---- */

/* Undoes a shuffle or a compressor, whose input had the given length. */
static h5b_status undo(h5b_filter filter, void *out, size_t length, const void *in, size_t size)
{
    if (filter.id == H5B_SHUFFLE) {
        h5b_unshuffle(out, in, size, (size_t)filter.parameter);
        return H5B_OK;
    }
    size_t written;
    const h5b_status status = h5b_find_codec(filter.id)->decode(out, length, &written, in, size);
    return status == H5B_OK && written != length ? H5B_WRONG_LENGTH : status;
}

h5b_status h5b_decode(const h5b_pipeline *pipeline, uint32_t mask, const void *stored, size_t size,
                      void *target, const void **chunk)
{
    const size_t chunk_bytes = pipeline->chunk_bytes;
    if (chunk_bytes > MAX_CHUNK_BYTES)
        return H5B_NO_MEMORY;
    h5b_filter filters[H5B_MAX_FILTERS];
    const void *data = stored;

    for (int i = active_filters(filters, pipeline, mask) - 1; i >= 0; i--) {
        if (filters[i].id == H5B_FLETCHER32) {
            if (size < H5B_CHECKSUM_BYTES)
                return H5B_WRONG_LENGTH;
            size -= H5B_CHECKSUM_BYTES;
            if (!h5b_fletcher32_matches(data, size))
                return H5B_BAD_CHECKSUM;
            continue;
        }
        const size_t length =
            filters[i].id == H5B_SHUFFLE ? size : chunk_bytes + checksum_bytes(filters, i);
        void *out = target && i == 0 && length == chunk_bytes ? target : h5b_scratch(length, data);
        const h5b_status status = out ? undo(filters[i], out, length, data, size) : H5B_NO_MEMORY;
        if (status != H5B_OK)
            return status;
        data = out;
        size = length;
    }

    if (size != chunk_bytes)
        return H5B_WRONG_LENGTH;
    *chunk = target && target != data ? memcpy(target, data, size) : data;
    return H5B_OK;
}

/* ---- Encoding ---- */

/* Applies a filter to *data, leaving the result in scratch. */
static h5b_status apply(h5b_filter filter, const void **data, size_t *size)
{
    const h5b_codec *codec = h5b_find_codec(filter.id);
    const void *in = *data;
    void *out = h5b_scratch(codec ? codec->bound(*size) : *size + H5B_CHECKSUM_BYTES, in);
    if (!out)
        return H5B_NO_MEMORY;
    *data = out;
    if (codec)
        return codec->encode(out, size, in, *size, filter.parameter);
    if (filter.id == H5B_SHUFFLE) {
        h5b_shuffle(out, in, *size, (size_t)filter.parameter);
    } else {
        h5b_fletcher32_append(memcpy(out, in, *size), *size);
        *size += H5B_CHECKSUM_BYTES;
    }
    return H5B_OK;
}

h5b_status h5b_encode(const h5b_pipeline *pipeline, const void *chunk, void **stored,
                      size_t *stored_size)
{
    size_t size = pipeline->chunk_bytes;
    if (size > MAX_CHUNK_BYTES)
        return H5B_NO_MEMORY;
    h5b_filter filters[H5B_MAX_FILTERS];
    int count = active_filters(filters, pipeline, 0);

    /* A final checksum is appended to the result in place. */
    const bool ends_in_checksum = count > 0 && filters[count - 1].id == H5B_FLETCHER32;
    count -= ends_in_checksum;

    const void *data = chunk;
    for (int i = 0; i < count; i++) {
        const h5b_status status = apply(filters[i], &data, &size);
        if (status != H5B_OK)
            return status;
    }

    /* Results may wait a while to be written, so they get no more memory than they need. */
    const size_t total = size + (ends_in_checksum ? H5B_CHECKSUM_BYTES : 0);
    void *result = malloc(total);
    if (!result)
        return H5B_NO_MEMORY;
    memcpy(result, data, size);
    if (ends_in_checksum)
        h5b_fletcher32_append(result, size);
    *stored = result;
    *stored_size = total;
    return H5B_OK;
}
