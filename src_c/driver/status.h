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

/* Tells one state of a file on disk from another. */
typedef struct {
    uint64_t value;
    bool is_settled; /* else it changed so recently that a further change may keep the value */
} h5b_stamp;

typedef struct {
    int troubled;     /* how many open files take no changes: they failed, or are not ours */
    h5b_loss *losses; /* for the caller to report, unlink and free */
    h5b_loss *rollbacks; /* likewise: dead writers' files, rolled back unless `error` is set */
    bool is_exiting;  /* set by the caller: losses now go to stderr and into the exit status */

    /* How often libhdf5 has opened a file by itself, for an external link or a virtual dataset;
     * and how often that was one which takes no changes. */
    unsigned long files_reached, frozen_files_reached;

    bool has_read_live; /* whether any file has been opened beside an SWMR writer */

    /* Set by the caller while H5Dread_chunk fills this buffer. Before 2.0, libhdf5 reports the
     * nominal size of an unfiltered chunk, and then reads as much as a damaged index says. */
    const void *chunk_buffer;
    size_t chunk_size;
    bool skips_chunk; /* the caller wants only its filter mask */
    h5b_range skipped; /* where that chunk lies, which libhdf5 is slow to say */
} h5b_driver_status;

#endif
