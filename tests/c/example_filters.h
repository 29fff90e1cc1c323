/* Sensible parameters for each filter, for the C tests and the fuzz targets. */
#ifndef TESTS_EXAMPLE_FILTERS_H
#define TESTS_EXAMPLE_FILTERS_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    unsigned values[24];
    size_t count;
} filter_values;

static inline unsigned pick(uint64_t *choices, unsigned among)
{
    const unsigned picked = (unsigned)(*choices % among);
    *choices /= among;
    return picked;
}

/* For input of that size. The choices may be any number. */
static inline filter_values example_values(int id, size_t size, uint64_t choices)
{
    static const unsigned widths[] = {1, 2, 4, 8, 3, 12, 300}, compressors[] = {0, 1, 2, 4, 5};
    unsigned width = widths[pick(&choices, id == H5B_SZIP ? 4 : 7)];
    width = size % width ? 1 : width;
    const unsigned level = pick(&choices, 10), inner = pick(&choices, 4);
    const unsigned compressor = compressors[pick(&choices, 5)], some = pick(&choices, 64);
    const unsigned block = pick(&choices, 2) * 8 * some, elements = (unsigned)(size / width);

    switch (id) {
    case H5B_LZ4:
        return (filter_values){{block ? block + inner + 200 : 0}, 1};
    case H5B_BITSHUFFLE:
        return (filter_values){{0, 4, width, block, inner, level}, 6};
    case H5B_BLOSC:
        return (filter_values){{2, 2, width, (unsigned)size, level, inner % 3, compressor}, 7};
    case H5B_BLOSC2: {
        unsigned rows = 1 + some;
        while (elements % rows)
            rows--;
        /* The library's delta filter takes only the widths of integers. */
        const unsigned filter = width == 3 || width > 8 ? inner % 3 : inner;
        return (filter_values){{1, 8 * block, width, (unsigned)size, level, filter, compressor,
                                3, 1, rows, elements / rows}, pick(&choices, 3) ? 11 : 7};
    }
    case H5B_SZIP: {
        const unsigned pixels = 2 + 2 * pick(&choices, 16);
        return (filter_values){{128 + 16 * inner, pixels, 8 * width, pixels + 2 * some}, 4};
    }
    default:
        return (filter_values){{level}, 1};
    }
}

#endif
