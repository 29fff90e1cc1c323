/* The geometry of mappings: which chunks they touch, and where. */
#include "box.h"

/* Most axes have a step of 1 or a single chunk, and a division is dear beside a one-row copy. */
static inline int64_t divide(int64_t dividend, int64_t divisor)
{
    return divisor == 1 ? dividend : dividend < divisor ? 0 : dividend / divisor;
}

static inline int64_t coordinate(const h5b_axis *axis, int64_t i)
{
    return axis->indices ? axis->indices[i] : axis->start + i * axis->step;
}

/* The first i whose coordinate is above a limit, or the count. It is known not to be below low. */
static inline int64_t first_above(const h5b_axis *axis, int64_t limit, int64_t low)
{
    if (limit >= coordinate(axis, axis->count - 1))
        return axis->count;
    if (limit < coordinate(axis, low))
        return low;
    if (!axis->indices)
        return divide(limit - axis->start, axis->step) + 1;

    /* Gallop first, since the answer is often near. indices[low] stays at or below the limit. */
    int64_t span = 1;
    for (; span < axis->count - low && axis->indices[low + span] <= limit; span *= 2)
        low += span;
    if (span > axis->count - low)
        span = axis->count - low;
    for (int64_t half; (half = span / 2) > 0; span -= half)
        low += axis->indices[low + half] <= limit ? half : 0;
    return low + 1;
}

/* How many i, from the first on, lie in the chunk that starts at a coordinate. */
static inline int64_t count_in_chunk(const h5b_axis *axis, int64_t origin, int64_t first)
{
    const int64_t last = origin > INT64_MAX - axis->chunk ? INT64_MAX : origin + axis->chunk - 1;
    return first_above(axis, last, first) - first;
}

/* ---- Cursors ---- */

/* Completes a cursor whose first[] has changed from one axis on. */
static void settle(h5b_cursor *cursor, const h5b_mapping *mapping, int changed)
{
    int64_t key = 0, elements = 1;
    for (int d = 0; d < mapping->rank; d++) {
        const h5b_axis *axis = &mapping->axes[d];
        if (d > changed)
            cursor->first[d] = 0;
        const int64_t cell = divide(coordinate(axis, cursor->first[d]), axis->chunk);
        if (d >= changed)
            cursor->count[d] = count_in_chunk(axis, cell * axis->chunk, cursor->first[d]);
        key = key * axis->grid + cell;
        elements *= cursor->count[d];
    }
    cursor->key = key;
    cursor->elements = elements;
}

void h5b_cursor_start(h5b_cursor *cursor, const h5b_mapping *mapping)
{
    cursor->first[0] = 0;
    settle(cursor, mapping, 0);
}

bool h5b_cursor_next(h5b_cursor *cursor, const h5b_mapping *mapping)
{
    for (int d = mapping->rank - 1; d >= 0; d--) {
        if (cursor->first[d] + cursor->count[d] < mapping->axes[d].count) {
            cursor->first[d] += cursor->count[d];
            settle(cursor, mapping, d);
            return true;
        }
    }
    return false;
}

/* ---- Boxes ---- */

static inline bool is_regular(const h5b_loop *loop)
{
    return !loop->chunk.picks && !loop->array.picks;
}

/* Puts a loop around a box, or lengthens the run or the outermost loop if it continues that. */
static inline void wrap(h5b_box *box, h5b_loop loop)
{
    if (is_regular(&loop) && box->depth == 0) {
        if (loop.chunk.stride == (ptrdiff_t)box->run && loop.array.stride == loop.chunk.stride) {
            box->run *= (size_t)loop.count;
            return;
        }
    } else if (is_regular(&loop)) {
        h5b_loop *inner = &box->loops[box->depth - 1];
        if (is_regular(inner) && loop.chunk.stride == inner->count * inner->chunk.stride &&
            loop.array.stride == inner->count * inner->array.stride) {
            inner->count *= loop.count;
            return;
        }
    }
    box->loops[box->depth++] = loop;
}

bool h5b_find_box(h5b_box *box, const h5b_mapping *mapping, int64_t key)
{
    ptrdiff_t stride = (ptrdiff_t)mapping->itemsize, in_chunk = 0, in_array = 0;
    box->run = mapping->itemsize;
    box->depth = 0;

    for (int d = mapping->rank - 1; d >= 0; d--) {
        const h5b_axis *axis = &mapping->axes[d];
        const int64_t outer_key = divide(key, axis->grid);
        const int64_t origin = (key - outer_key * axis->grid) * axis->chunk;
        const int64_t first = first_above(axis, origin - 1, 0);
        const int64_t count = first < axis->count ? count_in_chunk(axis, origin, first) : 0;
        if (count == 0)
            return false;

        in_chunk += (ptrdiff_t)(coordinate(axis, first) - origin) * stride;
        in_array += (ptrdiff_t)(axis->positions ? axis->positions[first] : first) * axis->stride;
        if (count > 1) {
            h5b_loop loop = {count, {stride, NULL}, {axis->stride, NULL}};
            if (axis->indices)
                loop.chunk.picks = axis->indices + first;
            else
                loop.chunk.stride *= (ptrdiff_t)axis->step;
            if (axis->positions)
                loop.array.picks = axis->positions + first;
            wrap(box, loop);
        }
        stride *= (ptrdiff_t)axis->chunk;
        key = outer_key;
    }
    box->offset = (size_t)in_chunk;
    box->array = mapping->array + in_array;
    return true;
}
