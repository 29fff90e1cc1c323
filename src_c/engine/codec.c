#include "codec.h"

#define FILTER(key, number, name, codec, plugin, options) {number, name, codec, plugin, options},
const h5b_filter_entry h5b_filter_table[] = {H5B_FILTERS(FILTER){0}};

#define LIBRARY(key, name, linked, header) {name, H5B_HAVE_##key},
const h5b_library_entry h5b_library_table[] = {H5B_LIBRARIES(LIBRARY){0}};

const h5b_codec *h5b_find_codec(int id)
{
    const h5b_filter_entry *entry = h5b_filter_table;
    while (entry->id && entry->id != id)
        entry++;
    return entry->codec;
}

h5b_filter h5b_make_filter(int id, const unsigned *values, size_t count)
{
    h5b_filter filter = {.id = id, .codec = h5b_find_codec(id)};
    for (; filter.count < count && filter.count < H5B_MAX_VALUES; filter.count++)
        filter.values[filter.count] = values[filter.count];
    return filter;
}
