#include "waiting.h"

#include <stdlib.h>
#include <string.h>

enum { LARGEST = 16 << 10 };

bool h5b_waiting_add(h5b_waiting *queue, uint64_t address, size_t size, const uint8_t *bytes)
{
    bool has_room = size <= LARGEST && queue->count < sizeof queue->writes / sizeof *queue->writes;
    h5b_write *added = has_room ? malloc(sizeof *added + size) : NULL;

    if (added == NULL)
        return false;
    added->address = address, added->size = size;
    memcpy(added->bytes, bytes, size);
    queue->writes[queue->count++] = added;
    return true;
}

void h5b_waiting_overlay(const h5b_waiting *queue, uint64_t address, size_t size, uint8_t *buffer)
{
    for (size_t i = 0; i < queue->count; i++) {
        const h5b_write *next = queue->writes[i];
        uint64_t start = h5b_max(address, next->address);
        uint64_t end = h5b_min(address + size, next->address + next->size);
        if (start < end)
            memcpy(buffer + (start - address), next->bytes + (start - next->address), end - start);
    }
}

void h5b_waiting_clear(h5b_waiting *queue)
{
    while (queue->count)
        free(queue->writes[--queue->count]);
}
