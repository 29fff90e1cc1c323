#include "ranges.h"

#include <stdlib.h>
#include <string.h>

/* The index of the first range that does not end before `address`. */
static size_t first_reaching(const h5b_ranges *set, uint64_t address)
{
    size_t low = 0, high = set->count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        if (set->items[middle].end < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool grow(h5b_ranges *set)
{
    size_t capacity = h5b_min(h5b_max(16, 2 * set->capacity), H5B_MOST_RANGES);
    h5b_range *items = capacity > set->count ? realloc(set->items, capacity * sizeof *items) : NULL;

    if (items != NULL)
        set->items = items, set->capacity = capacity;
    return items != NULL;
}

bool h5b_ranges_add(h5b_ranges *set, uint64_t start, uint64_t end)
{
    size_t first = first_reaching(set, start), after = first;

    for (; after < set->count && set->items[after].start <= end; after++) {
        start = h5b_min(start, set->items[after].start);
        end = h5b_max(end, set->items[after].end);
    }
    if (after == first && set->count == set->capacity && !grow(set))
        return false;
    if (after != first + 1)
        memmove(set->items + first + 1, set->items + after, (set->count - after) * sizeof(h5b_range));
    set->items[first] = (h5b_range){start, end};
    set->count = set->count + 1 - (after - first);
    return true;
}

h5b_range h5b_ranges_first_gap(const h5b_ranges *set, uint64_t start, uint64_t end)
{
    size_t next = first_reaching(set, start + 1);

    if (next < set->count && set->items[next].start <= start)
        start = h5b_min(end, set->items[next++].end);
    return (h5b_range){start, next < set->count ? h5b_min(end, set->items[next].start) : end};
}

bool h5b_ranges_overlap(const h5b_ranges *set, uint64_t start, uint64_t end)
{
    size_t next = first_reaching(set, start + 1);
    return next < set->count && set->items[next].start < end;
}

void h5b_ranges_free(h5b_ranges *set)
{
    free(set->items);
    *set = (h5b_ranges){0};
}
