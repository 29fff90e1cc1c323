/* Blosc2's contiguous frame: a header, the frame's own chunks ("buffers" here, to tell them from
 * HDF5's), an index of those, which is a buffer too, and a trailer. The header of a b2nd frame also
 * describes an array, cut into buffers and those into blocks, each of them padded to full size.
 *
 * This knows the framing alone, and needs no library. */
#ifndef H5B_BLOSC2_FRAME_H
#define H5B_BLOSC2_FRAME_H

#include "engine.h"

enum {
    H5B_B2ND_MAX_RANK = 16,
    H5B_FRAME_START = 97,      /* the shortest header */
    H5B_FRAME_OVERHEAD = 1024, /* more than h5b_finish_frame adds to a buffer */
};

typedef struct {
    size_t header_bytes, stored_bytes; /* the index follows both */
    size_t itemsize;
    uint64_t decoded_bytes;            /* without padding */
    size_t buffer_bytes, block_bytes;  /* decoded, with padding */
    size_t buffers;
    int rank; /* 0 for a plain frame, whose buffers each state their own size of a block */
    size_t shape[H5B_B2ND_MAX_RANK], buffer[H5B_B2ND_MAX_RANK], block[H5B_B2ND_MAX_RANK];
} h5b_frame;

/* From the first H5B_FRAME_START bytes of a frame of that size; 0 if it is no frame. */
size_t h5b_frame_header_bytes(const uint8_t *start, size_t size);

/* Reads no more than the header. False unless all its sizes agree, and fit the frame. */
bool h5b_parse_frame(h5b_frame *frame, const uint8_t *start, size_t size);

/* Describes an array as one buffer, with blocks of at most about that many bytes. False if the
 * padding would take it beyond what a buffer can hold. */
bool h5b_plan_b2nd_frame(h5b_frame *frame, int rank, const uint32_t *shape, size_t itemsize,
                         size_t block_bytes);
void h5b_plan_plain_frame(h5b_frame *frame, size_t size, size_t itemsize, size_t block_bytes);

/* What a frame records as the settings for further buffers. */
typedef struct {
    uint8_t level, compressor, filter;
} h5b_frame_settings;

/* Completes a planned frame, whose one buffer has stored_bytes and follows header_bytes. With no
 * stored bytes, it holds zeros. Returns the size of the frame. */
size_t h5b_finish_frame(uint8_t *start, const h5b_frame *frame, h5b_frame_settings settings);

#endif
