/* The part of the driver's state that other modules look at, through a pointer. */
#ifndef H5B_DRIVER_STATUS_H
#define H5B_DRIVER_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t start, end;
} h5b_range;

/* A file that was closed without all that had been written to it. */
typedef struct h5b_loss {
    int error;
    struct h5b_loss *next;
    char message[];
} h5b_loss;

typedef struct {
    int troubled;     /* how many open files take no changes: they failed or were inherited */
    h5b_loss *losses; /* for the caller to report, unlink and free */
    bool is_exiting;  /* set by the caller: losses now go to stderr and into the exit status */

    /* Set by the caller while H5Dread_chunk fills this buffer. Before 2.0, libhdf5 reports the
     * nominal size of an unfiltered chunk, and then reads as much as a damaged index says. */
    const void *chunk_buffer;
    size_t chunk_size;
    bool skips_chunk; /* the caller wants only its filter mask */
} h5b_driver_status;

#endif
