/* The working memory of each thread: kept between chunks, freed when the thread ends. */
#ifndef H5B_SCRATCH_H
#define H5B_SCRATCH_H

#include <stddef.h>

/* A buffer of at least that size; NULL if memory is short. A thread has two, so that each step of a
 * pipeline can write to one while it reads from the other: the result is never the buffer that
 * in_use (which may be anything, or NULL) starts at. What it held before is lost. */
void *h5b_scratch(size_t size, const void *in_use);

/* A third buffer, for use within one call of a codec. */
void *h5b_codec_scratch(size_t size);

typedef enum {
    H5B_DEFLATE_ENCODER,
    H5B_QUICK_DEFLATE_ENCODER,
    H5B_DEFLATE_DECODER,
    H5B_ZSTD_ENCODER,
    H5B_ZSTD_DECODER,
    H5B_BLOSC2_ENCODER,
    H5B_BLOSC2_DECODER,
    H5B_TOOL_KINDS
} h5b_tool_kind;

/* A place for a codec library's object, which the codec fills on first use. */
typedef struct {
    void *object;
    void (*destroy)(void *object);
    int level;   /* that the object was made for */
    size_t size; /* in bytes, if it can be large */
} h5b_tool;

/* This thread's tool of a kind; NULL if memory is short. */
h5b_tool *h5b_scratch_tool(h5b_tool_kind kind);

/* Destroys a tool's object, if it has one. */
void h5b_tool_clear(h5b_tool *tool);

/* Gives this thread's memory back if it is more than is worth keeping between jobs. */
void h5b_scratch_trim(void);

#endif
