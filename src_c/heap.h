/* Parses collections of HDF5's global heap, where variable-length strings are kept, in files whose
 * lengths take 8 bytes. All input is untrusted.
 *
 * A collection is a header ("GCOL", version 1, 3 reserved bytes, its whole size) and then objects,
 * each a header (number, reference count, 4 reserved bytes, size) and data padded to 8 bytes.
 * Number 0 is free space. Numbers are little-endian.
 */
#ifndef H5B_HEAP_H
#define H5B_HEAP_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
    H5B_HEAP_HEADER = 16,      /* bytes, of a collection and of an object */
    H5B_HEAP_OBJECTS = 1 << 16,
    H5B_HEAP_LARGEST = 1 << 24 /* only a collection of very long strings is larger */
};

typedef struct {
    uint32_t offset; /* of its data in the collection; 0 if there is no object of this number */
    uint32_t size;
} h5b_heap_object;

static inline uint64_t h5b_heap_number(const unsigned char *bytes, int length)
{
    uint64_t value = 0;
    while (length--)
        value = value << 8 | bytes[length];
    return value;
}

/* The size of the collection that starts with this header; 0 if it is none. */
static inline uint64_t h5b_heap_size(const unsigned char *header)
{
    const uint64_t size = h5b_heap_number(header + 8, 8);
    return memcmp(header, "GCOL\1", 5) == 0 && size >= H5B_HEAP_HEADER ? size : 0;
}

/* Lists a collection's objects by number, in a table with room for H5B_HEAP_OBJECTS. Returns how
 * many entries it has set, or 0 if the collection is malformed or too large. */
static inline size_t h5b_heap_list(const unsigned char *collection, size_t size,
                                   h5b_heap_object *objects)
{
    if (size < H5B_HEAP_HEADER || size > H5B_HEAP_LARGEST || h5b_heap_size(collection) != size)
        return 0;
    size_t count = 1;
    objects[0] = (h5b_heap_object){0, 0};
    for (size_t at = H5B_HEAP_HEADER; size - at >= H5B_HEAP_HEADER;) {
        const size_t number = (size_t)h5b_heap_number(collection + at, 2);
        const uint64_t length = h5b_heap_number(collection + at + 8, 8);
        if (number == 0) { /* its size includes its header */
            if (length < H5B_HEAP_HEADER || length > size - at || length % 8)
                break;
            at += (size_t)length;
            continue;
        }
        at += H5B_HEAP_HEADER;
        if (length > ((size - at) & ~(size_t)7))
            return 0;
        while (count <= number)
            objects[count++] = (h5b_heap_object){0, 0};
        if (objects[number].offset)
            return 0;
        objects[number] = (h5b_heap_object){(uint32_t)at, (uint32_t)length};
        at += ((size_t)length + 7) & ~(size_t)7;
    }
    return count;
}

#endif
