/* Where the blocks of a b2nd frame lie in its array. */
#ifndef H5B_BLOSC2_BLOCKS_H
#define H5B_BLOSC2_BLOCKS_H

#include "blosc2_frame.h"

/* What a block holds of the array, without its padding. */
typedef struct {
    size_t first[H5B_B2ND_MAX_RANK], count[H5B_B2ND_MAX_RANK];
    size_t bytes;       /* 0 if the block is all padding */
    size_t offset;      /* of its first element in the array, in bytes */
    bool is_contiguous; /* the whole block is one run of the array */
} h5b_block;

/* Buffers, and the blocks of each, are numbered in C order. */
void h5b_find_block(h5b_block *block, const h5b_frame *frame, size_t buffer, size_t number);

void h5b_block_to_array(const h5b_frame *frame, const h5b_block *block, void *array,
                        const void *padded);

/* The padding becomes zeros. */
void h5b_block_from_array(const h5b_frame *frame, const h5b_block *block, void *padded,
                          const void *array);

#endif
