#include "read_together.h"

#include <stdlib.h>

#include "pool.h"

/* The items are the pieces of all parts, numbered through. */
static void read_pieces(void *context, size_t first, size_t end)
{
    const h5b_part *part = context;
    size_t at = first;
    for (size_t item = first; item < end; item++, at++) {
        for (; at >= part->count; part++)
            at -= part->count;
        h5b_read(part->mapping, &part->source, &part->pieces[at], 1);
    }
}

void h5b_read_together(const h5b_part *parts, size_t count, double cost)
{
    size_t pieces = 0;
    for (size_t i = 0; i < count; i++)
        pieces += parts[i].count;
    h5b_job_run(read_pieces, (void *)parts, pieces, cost);
}

struct h5b_reading {
    h5b_job job;
    h5b_part part;
};

h5b_reading *h5b_reading_start(const h5b_part *part, double cost)
{
    h5b_reading *reading = malloc(sizeof *reading);
    if (reading) {
        reading->part = *part;
        h5b_job_start(&reading->job, read_pieces, &reading->part, part->count, cost);
    }
    return reading;
}

void h5b_reading_finish(h5b_reading *reading)
{
    h5b_job_wait(&reading->job);
    free(reading);
}
