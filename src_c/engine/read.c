/* Brings the pieces of a read into an array, each by the shortest way. */
#include <errno.h>
#include <string.h>

#include "copy.h"
#include "file.h"
#include "pipeline.h"
#include "pool.h"
#include "scratch.h"

typedef struct {
    const h5b_mapping *mapping;
    const h5b_source *source;
    h5b_piece *pieces;
} reading;

/* No sound encoder grows a chunk by half its size and this much more. */
enum { PLAUSIBLE_OVERHEAD = 4096 };

static bool is_stored(const h5b_piece *piece)
{
    return piece->origin == H5B_FROM_FILE || piece->origin == H5B_FROM_STORED;
}

/* Sets *chunk as h5b_decode does or, given a mapping, as h5b_decode_part does. */
static h5b_status load_filtered(const h5b_source *source, const h5b_piece *piece, void *target,
                                const h5b_mapping *only, const void **chunk)
{
    const void *stored = piece->data;
    h5b_chunk_part part = {only, piece->key, NULL, source->descriptor, piece->address};
    if (piece->origin == H5B_FROM_FILE) {
        /* A damaged size should be reported as such, not as a failure to allocate that much. */
        const uint64_t chunk_bytes = source->pipeline->chunk_bytes;
        h5b_status status = H5B_OK;
        if (piece->size > chunk_bytes + chunk_bytes / 2 + PLAUSIBLE_OVERHEAD)
            status = h5b_check_range(source->descriptor, piece->address, piece->size);
        if (status != H5B_OK)
            return status;

        const size_t size = (size_t)piece->size;
        void *buffer = size == piece->size ? h5b_scratch(size, NULL) : NULL;
        if (!buffer)
            return H5B_NO_MEMORY;
        if (only)
            part.unread = buffer;
        else
            status = h5b_read_exactly(source->descriptor, piece->address, buffer, size);
        if (status != H5B_OK)
            return status;
        stored = buffer;
    }
    if (only)
        return h5b_decode_part(source->pipeline, stored, (size_t)piece->size, &part, chunk);
    return h5b_decode(source->pipeline, piece->filter_mask, stored, (size_t)piece->size, target,
                      chunk);
}

/* In the next two functions, the box is NULL if nothing goes to the array. */

static h5b_status read_filtered(const h5b_mapping *mapping, const h5b_source *source,
                                const h5b_piece *piece, const h5b_box *box)
{
    const bool is_direct =
        box && !piece->keep && box->depth == 0 && box->run == source->pipeline->chunk_bytes;
    void *target = is_direct ? box->array : piece->keep;
    const bool is_partial = !target && h5b_pipeline_decodes_parts(source->pipeline);
    const void *chunk;
    const h5b_status status =
        load_filtered(source, piece, target, is_partial ? mapping : NULL, &chunk);
    if (status == H5B_OK && box && !is_direct)
        h5b_scatter_box(box, (const char *)chunk + box->offset);
    return status;
}

static h5b_status read_unfiltered(const h5b_source *source, const h5b_piece *piece,
                                  const h5b_box *box)
{
    const size_t chunk_bytes = source->pipeline->chunk_bytes;
    if (piece->size < chunk_bytes)
        return H5B_WRONG_LENGTH;

    h5b_status status = H5B_OK;
    if (!piece->keep && piece->origin == H5B_FROM_FILE)
        return h5b_read_box(source->descriptor, piece->address, box);
    if (piece->origin == H5B_FROM_FILE)
        status = h5b_read_exactly(source->descriptor, piece->address, piece->keep, chunk_bytes);
    else if (piece->keep)
        memcpy(piece->keep, piece->data, chunk_bytes);
    if (status == H5B_OK && box)
        h5b_scatter_box(box, (const char *)(piece->keep ? piece->keep : piece->data) + box->offset);
    return status;
}

static h5b_status read_piece(const h5b_mapping *mapping, const h5b_source *source,
                             const h5b_piece *piece)
{
    h5b_box found;
    const h5b_box *box =
        mapping->array && h5b_find_box(&found, mapping, piece->key) ? &found : NULL;

    if (is_stored(piece) && (box || piece->keep))
        return h5b_is_unfiltered(source->pipeline, piece->filter_mask)
                   ? read_unfiltered(source, piece, box)
                   : read_filtered(mapping, source, piece, box);
    if (box && piece->origin == H5B_FROM_DECODED)
        h5b_scatter_box(box, (const char *)piece->data + box->offset);
    else if (box)
        h5b_fill_box(box, source->fill, mapping->itemsize);
    return H5B_OK;
}

static void read_pieces(void *context, size_t first, size_t end)
{
    const reading *job = context;
    for (h5b_piece *piece = job->pieces + first; piece < job->pieces + end; piece++) {
        piece->status = read_piece(job->mapping, job->source, piece);
        piece->error_number = piece->status == H5B_IO_ERROR ? errno : 0;
    }
}

/* Rough nanoseconds for all pieces. The first and the middle one stand for the shapes of all. */
static double estimate(const reading *job, size_t count)
{
    double copy_cost = 0, read_cost = 0;
    for (size_t sample = 0; sample < 2 && job->mapping->array; sample++) {
        h5b_box box;
        if (h5b_find_box(&box, job->mapping, job->pieces[sample * (count / 2)].key)) {
            copy_cost += h5b_copy_cost(&box) / 2;
            read_cost += h5b_read_box_cost(&box) / 2;
        }
    }

    const h5b_pipeline *pipeline = job->source->pipeline;
    const double load_cost = 400 + 0.1 * (double)pipeline->chunk_bytes + h5b_decode_cost(pipeline);
    double total = (double)count * copy_cost;
    for (const h5b_piece *piece = job->pieces; piece < job->pieces + count; piece++) {
        if (is_stored(piece) && (piece->keep || !h5b_is_unfiltered(pipeline, piece->filter_mask)))
            total += load_cost;
        else if (piece->origin == H5B_FROM_FILE)
            total += read_cost;
    }
    return total;
}

h5b_piece *h5b_read(const h5b_mapping *mapping, const h5b_source *source, h5b_piece *pieces,
                    size_t count)
{
    if (count == 0)
        return NULL;
    reading job = {mapping, source, pieces};
    h5b_job_run(read_pieces, &job, count, count > 1 ? estimate(&job, count) : 0);
    for (size_t i = 0; i < count; i++)
        if (pieces[i].status != H5B_OK)
            return &pieces[i];
    return NULL;
}
