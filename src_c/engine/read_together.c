#include "read_together.h"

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
