/* Runs a pipeline's filters over one chunk, in the thread's scratch. */
#ifndef H5B_PIPELINE_H
#define H5B_PIPELINE_H

#include "part.h"

/* Whether a chunk with this filter mask went through no filter at all. */
static inline bool h5b_is_unfiltered(const h5b_pipeline *pipeline, uint32_t mask)
{
    return (~mask & ((1u << pipeline->count) - 1)) == 0;
}

/* Rough nanoseconds for one chunk. */
double h5b_decode_cost(const h5b_pipeline *pipeline);
double h5b_encode_cost(const h5b_pipeline *pipeline);

/* Sets *chunk to the decoded chunk. That is the target if one is given. Otherwise it lies in the
 * stored bytes or in scratch, whichever spares a copy. The stored bytes may be in scratch too. */
h5b_status h5b_decode(const h5b_pipeline *pipeline, uint32_t mask, const void *stored, size_t size,
                      void *target, const void **chunk);

/* The same, for a pipeline that decodes parts and a mask of 0. Only what the part selects of *chunk
 * is sure to be there. */
h5b_status h5b_decode_part(const h5b_pipeline *pipeline, const void *stored, size_t size,
                           const h5b_chunk_part *part, const void **chunk);

/* On success, *stored is from malloc. */
h5b_status h5b_encode(const h5b_pipeline *pipeline, const void *chunk, void **stored,
                      size_t *stored_size);

#endif
