#include "copy.h"

#include <string.h>

#include "compiler.h"

/* ---- Filling ---- */

enum { FILL_BLOCK = 8192 }; /* the source of a long fill stays in the first-level cache */

void h5b_fill(void *buffer, size_t bytes, const void *element, size_t itemsize)
{
    const unsigned char *value = element;
    if (!value || memcmp(value, value + 1, itemsize - 1) == 0) {
        memset(buffer, value ? value[0] : 0, bytes);
        return;
    }
    size_t block = itemsize < bytes ? itemsize : bytes;
    memcpy(buffer, value, block);
    for (size_t done = block; done < bytes;) {
        const size_t length = block < bytes - done ? block : bytes - done;
        memcpy((char *)buffer + done, buffer, length);
        done += length;
        if (block < FILL_BLOCK)
            block = done;
    }
}

static void fill_loops(const h5b_box *box, int depth, char *array, const void *element,
                       size_t itemsize)
{
    if (depth == 0) {
        h5b_fill(array, box->run, element, itemsize);
        return;
    }
    const h5b_loop *loop = &box->loops[depth - 1];
    for (int64_t i = 0; i < loop->count; i++)
        fill_loops(box, depth - 1, array + h5b_offset(loop->array, i), element, itemsize);
}

void h5b_fill_box(const h5b_box *box, const void *element, size_t itemsize)
{
    fill_loops(box, box->depth, box->array, element, itemsize);
}

/* ---- The innermost loop ---- */

enum { MIN_BROADCAST = 64 }; /* items from which h5b_fill beats a loop */

/* With a width of 0, any run. Otherwise a run of that width, or, if not exact, up to twice that. */
H5B_SPECIALISED void copy_run(char *to, const char *from, size_t run, size_t width, bool exact)
{
    memcpy(to, from, width ? width : run);
    if (!exact)
        memcpy(to + run - width, from + run - width, width);
}

H5B_SPECIALISED void copy_runs(char *to, h5b_spacing target, const char *from, h5b_spacing source,
                               int64_t count, size_t run, size_t width, bool exact)
{
    if (!target.picks && !source.picks) {
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++)
            copy_run(to + i * target.stride, from + i * source.stride, run, width, exact);
        return;
    }
    /* Read once: the compiler must assume that each copy could change the picks. */
    const int64_t first_to = target.picks ? target.picks[0] : 0;
    const int64_t first_from = source.picks ? source.picks[0] : 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t to_place = target.picks ? target.picks[i] - first_to : i;
        const int64_t from_place = source.picks ? source.picks[i] - first_from : i;
        copy_run(to + to_place * target.stride, from + from_place * source.stride, run, width,
                 exact);
    }
}

static void copy_row(char *to, const h5b_spacing *target, const char *from,
                     const h5b_spacing *source, int64_t count, size_t run)
{
    if (source->stride == 0 && count >= MIN_BROADCAST && !target->picks &&
        target->stride == (ptrdiff_t)run)
        h5b_fill(to, (size_t)count * run, from, run);
    else if (run == 4)
        copy_runs(to, *target, from, *source, count, run, 4, true);
    else if (run == 8)
        copy_runs(to, *target, from, *source, count, run, 8, true);
    else if (run > 32)
        copy_runs(to, *target, from, *source, count, run, 0, true);
    else if (run == 1)
        copy_runs(to, *target, from, *source, count, run, 1, true);
    else if (run == 2)
        copy_runs(to, *target, from, *source, count, run, 2, true);
    else if (run == 16)
        copy_runs(to, *target, from, *source, count, run, 16, true);
    else if (run == 3)
        copy_runs(to, *target, from, *source, count, run, 2, false);
    else if (run < 8)
        copy_runs(to, *target, from, *source, count, run, 4, false);
    else if (run < 16)
        copy_runs(to, *target, from, *source, count, run, 8, false);
    else
        copy_runs(to, *target, from, *source, count, run, 16, false);
}

/* ---- The outer loops ---- */

static void copy_loops(const h5b_box *box, int depth, char *to, const char *from, bool to_array)
{
    const h5b_loop *loop = &box->loops[depth - 1];
    const h5b_spacing *target = to_array ? &loop->array : &loop->chunk;
    const h5b_spacing *source = to_array ? &loop->chunk : &loop->array;
    if (depth == 1) {
        copy_row(to, target, from, source, loop->count, box->run);
        return;
    }
    for (int64_t i = 0; i < loop->count; i++)
        copy_loops(box, depth - 1, to + h5b_offset(*target, i), from + h5b_offset(*source, i),
                   to_array);
}

static inline void copy_box(const h5b_box *box, char *to, const char *from, bool to_array)
{
    if (box->depth == 0)
        memcpy(to, from, box->run);
    else
        copy_loops(box, box->depth, to, from, to_array);
}

void h5b_scatter_box(const h5b_box *box, const char *first_run)
{
    copy_box(box, box->array, first_run, true);
}

void h5b_scatter(const h5b_mapping *mapping, int64_t key, const void *chunk)
{
    h5b_box box;
    if (h5b_find_box(&box, mapping, key))
        copy_box(&box, box.array, (const char *)chunk + box.offset, true);
}

void h5b_gather(const h5b_mapping *mapping, int64_t key, void *chunk)
{
    h5b_box box;
    if (h5b_find_box(&box, mapping, key))
        copy_box(&box, (char *)chunk + box.offset, box.array, false);
}

double h5b_copy_cost(const h5b_box *box)
{
    const double per_box = 50, per_run = 1, per_byte = 0.1;
    double runs = 1;
    for (int level = 0; level < box->depth; level++)
        runs *= (double)box->loops[level].count;
    return per_box + runs * (per_run + per_byte * (double)box->run);
}
