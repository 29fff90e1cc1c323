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

static size_t checksum_bytes(const h5b_filter *filter)
{
    return filter->id == H5B_FLETCHER32 ? H5B_CHECKSUM_BYTES : 0;
}

bool h5b_pipeline_add(h5b_pipeline *pipeline, int id, const unsigned *values, size_t count)
{
    const h5b_filter filter = h5b_make_filter(id, values, count);
    if (pipeline->count == H5B_MAX_FILTERS || !h5b_has_filter(id))
        return false;
    if (id == H5B_SHUFFLE && (h5b_value(&filter, 0, 0) < 1 || filter.values[0] > INT32_MAX))
        return false;
    if (filter.codec) {
        size_t size = pipeline->chunk_bytes; /* of its input; 0 if that varies */
        for (int i = 0; i < pipeline->count; i++) {
            const h5b_filter *earlier = &pipeline->filters[i];
            if (filter.codec->is_packer || (earlier->codec && !earlier->codec->is_packer))
                return false;
            size = earlier->codec || !size ? 0 : size + checksum_bytes(earlier);
        }
        if (filter.codec->accepts && !filter.codec->accepts(&filter, size))
            return false;
    }
    pipeline->filters[pipeline->count++] = filter;
    return true;
}

bool h5b_pipeline_encodes(const h5b_pipeline *pipeline)
{
    for (int i = 0; i < pipeline->count; i++)
        if (pipeline->filters[i].codec && !pipeline->filters[i].codec->encode)
            return false;
    return true;
}

bool h5b_pipeline_decodes_parts(const h5b_pipeline *pipeline)
{
    return pipeline->count == 1 && pipeline->filters[0].codec &&
           pipeline->filters[0].codec->decode_part;
}

static double cost(const h5b_pipeline *pipeline, bool to_encode)
{
    const double per_filter = 300, per_filtered_byte = 0.1;
    double per_byte = pipeline->count * per_filtered_byte;
    for (int i = 0; i < pipeline->count; i++) {
        const h5b_codec *codec = pipeline->filters[i].codec;
        per_byte += !codec ? 0 : to_encode ? codec->encode_cost : codec->decode_cost;
    }
    return pipeline->count * per_filter + per_byte * (double)pipeline->chunk_bytes;
}

double h5b_decode_cost(const h5b_pipeline *pipeline)
{
    return cost(pipeline, false);
}

double h5b_encode_cost(const h5b_pipeline *pipeline)
{
    return cost(pipeline, true);
}

/* Shuffling single bytes moves nothing. */
static bool is_idle(const h5b_filter *filter)
{
    return filter->id == H5B_SHUFFLE && filter->values[0] == 1;
}

/* Lists the filters that change a chunk with this mask, and returns their number. */
static int active_filters(const h5b_filter **active, const h5b_pipeline *pipeline, uint32_t mask)
{
    int count = 0;
    for (int i = 0; i < pipeline->count; i++)
        if (!(mask >> i & 1) && !is_idle(&pipeline->filters[i]))
            active[count++] = &pipeline->filters[i];
    return count;
}

/* The most that a filter makes of that many bytes. */
static size_t bound(const h5b_filter *filter, size_t size)
{
    return filter->codec ? filter->codec->bound(filter, size) : size + checksum_bytes(filter);
}

/* ---- Decoding ---- */

/* Undoes a shuffle or a codec, and updates the size. */
static h5b_status undo(const h5b_filter *filter, void *out, size_t room, const void *in,
                       size_t *size)
{
    if (filter->codec)
        return filter->codec->decode(filter, out, room, size, in, *size);
    h5b_unshuffle(out, in, *size, filter->values[0]);
    return H5B_OK;
}

h5b_status h5b_decode(const h5b_pipeline *pipeline, uint32_t mask, const void *stored, size_t size,
                      void *target, const void **chunk)
{
    const size_t chunk_bytes = pipeline->chunk_bytes;
    if (chunk_bytes > MAX_CHUNK_BYTES)
        return H5B_NO_MEMORY;
    const h5b_filter *filters[H5B_MAX_FILTERS];
    const void *data = stored;

    for (int i = active_filters(filters, pipeline, mask) - 1; i >= 0; i--) {
        if (filters[i]->id == H5B_FLETCHER32) {
            if (size < H5B_CHECKSUM_BYTES)
                return H5B_WRONG_LENGTH;
            size -= H5B_CHECKSUM_BYTES;
            if (!h5b_fletcher32_matches(data, size))
                return H5B_BAD_CHECKSUM;
            continue;
        }
        size_t room = filters[i]->codec ? chunk_bytes : size;
        bool is_exact = true;
        for (int earlier = 0; filters[i]->codec && earlier < i; earlier++) {
            room = bound(filters[earlier], room);
            is_exact &= !filters[earlier]->codec;
        }
        void *out = target && i == 0 && room == chunk_bytes ? target : h5b_scratch(room, data);
        const h5b_status status = out ? undo(filters[i], out, room, data, &size) : H5B_NO_MEMORY;
        if (status != H5B_OK)
            return status;
        if (is_exact && size != room)
            return H5B_WRONG_LENGTH;
        data = out;
    }

    if (size != chunk_bytes)
        return H5B_WRONG_LENGTH;
    *chunk = target && target != data ? memcpy(target, data, size) : data;
    return H5B_OK;
}

h5b_status h5b_decode_part(const h5b_pipeline *pipeline, const void *stored, size_t size,
                           const h5b_chunk_part *part, const void **chunk)
{
    const h5b_filter *filter = &pipeline->filters[0];
    const size_t room = pipeline->chunk_bytes;
    void *out = room <= MAX_CHUNK_BYTES ? h5b_scratch(room, stored) : NULL;
    if (!out)
        return H5B_NO_MEMORY;
    *chunk = out;
    const h5b_status status =
        filter->codec->decode_part(filter, out, room, &size, stored, size, part);
    return status == H5B_OK && size != room ? H5B_WRONG_LENGTH : status;
}

/* ---- Encoding ---- */

/* Applies a filter to *data, leaving the result in scratch. */
static h5b_status apply(const h5b_filter *filter, const void **data, size_t *size)
{
    const void *in = *data;
    void *out = h5b_scratch(bound(filter, *size), in);
    if (!out)
        return H5B_NO_MEMORY;
    *data = out;
    if (filter->codec)
        return filter->codec->encode(filter, out, size, in, *size);
    if (filter->id == H5B_SHUFFLE) {
        h5b_shuffle(out, in, *size, filter->values[0]);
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
    const h5b_filter *filters[H5B_MAX_FILTERS];
    int count = active_filters(filters, pipeline, 0);

    /* A final checksum is appended to the result in place. */
    const bool ends_in_checksum = count > 0 && filters[count - 1]->id == H5B_FLETCHER32;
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
