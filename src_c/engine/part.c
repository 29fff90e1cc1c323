#include "part.h"

#include "file.h"

bool h5b_part_touches(const h5b_chunk_part *part, int axis, int64_t first, int64_t end)
{
    const h5b_axis *along = &part->mapping->axes[axis];
    int64_t key = part->key;
    for (int later = part->mapping->rank - 1; later > axis; later--)
        key /= part->mapping->axes[later].grid;
    const int64_t origin = key % along->grid * along->chunk;

    for (int64_t low = 0, high = along->count; low < high;) {
        const int64_t i = low + (high - low) / 2;
        const int64_t at = (along->indices ? along->indices[i] : along->start + i * along->step);
        if (at - origin < first)
            low = i + 1;
        else if (at - origin >= end)
            high = i;
        else
            return true;
    }
    return false;
}

h5b_status h5b_fetch(const h5b_chunk_part *part, size_t offset, size_t size)
{
    if (!part || !part->unread || size == 0)
        return H5B_OK;
    if (part->address > UINT64_MAX - offset)
        return H5B_TRUNCATED;
    return h5b_read_exactly(part->descriptor, part->address + offset, (char *)part->unread + offset,
                            size);
}
