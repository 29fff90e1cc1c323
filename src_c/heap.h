/* Parses collections of HDF5's global heap, where values of variable length are kept, and the
 * descriptors that lead to them. All input is untrusted.
 *
 * A collection is a header ("GCOL", version 1, 3 reserved bytes, its whole size) and then objects,
 * each a header (number, reference count, 4 reserved bytes, size) and data padded to 8 bytes.
 * Number 0 is free space. A size takes the file's `length_size` bytes, and its header is padded.
 *
 * A descriptor is a count of items in 4 bytes, a collection's address in the file's `address_size`
 * bytes, and an object's number in 4. Numbers are little-endian.
 */
#ifndef H5B_HEAP_H
#define H5B_HEAP_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
    H5B_HEAP_HEADER = 16,      /* bytes, of a collection and of an object */
    H5B_HEAP_OBJECTS = 1 << 16,
    H5B_HEAP_LARGEST = 1 << 24 /* only a collection of very long values is larger */
};

typedef struct {
    uint32_t offset; /* of its data in the collection; 0 if there is no object of this number */
    uint32_t size;
} h5b_heap_object;

typedef struct {
    uint64_t address; /* 0 for a value that was never written */
    uint32_t length, number;
} h5b_heap_descriptor;

/* Whether the functions below can take this for `length_size` or `address_size`. */
static inline int h5b_heap_takes_size(int bytes)
{
    return bytes == 2 || bytes == 4 || bytes == 8;
}

/* Written so that a compiler makes one load of each case. */
static inline uint64_t h5b_heap_number(const unsigned char *bytes, int size)
{
#define BYTE(i) ((uint64_t)bytes[i] << 8 * i)
    if (size == 8)
        return BYTE(0) | BYTE(1) | BYTE(2) | BYTE(3) | BYTE(4) | BYTE(5) | BYTE(6) | BYTE(7);
    return size == 4 ? BYTE(0) | BYTE(1) | BYTE(2) | BYTE(3) : BYTE(0) | BYTE(1);
#undef BYTE
}

static inline size_t h5b_heap_descriptor_bytes(int address_size)
{
    return 4 + (size_t)address_size + 4;
}

static inline h5b_heap_descriptor h5b_heap_descriptor_at(const unsigned char *bytes,
                                                         int address_size)
{
    return (h5b_heap_descriptor){h5b_heap_number(bytes + 4, address_size),
                                 (uint32_t)h5b_heap_number(bytes, 4),
                                 (uint32_t)h5b_heap_number(bytes + 4 + address_size, 4)};
}

/* The size of the collection that starts with this header; 0 if it is none. */
static inline uint64_t h5b_heap_size(const unsigned char *header, int length_size)
{
    const uint64_t size = h5b_heap_number(header + 8, length_size);
    return memcmp(header, "GCOL\1", 5) == 0 && size >= H5B_HEAP_HEADER ? size : 0;
}

/* Lists a collection's objects by number, in a table with room for H5B_HEAP_OBJECTS. Returns how
 * many entries it has set, or 0 if the collection is malformed or too large. */
static inline size_t h5b_heap_list(const unsigned char *collection, size_t size, int length_size,
                                   h5b_heap_object *objects)
{
    if (size < H5B_HEAP_HEADER || size > H5B_HEAP_LARGEST
        || h5b_heap_size(collection, length_size) != size)
        return 0;
    size_t count = 1;
    objects[0] = (h5b_heap_object){0, 0};
    for (size_t at = H5B_HEAP_HEADER; size - at >= H5B_HEAP_HEADER;) {
        const size_t number = (size_t)h5b_heap_number(collection + at, 2);
        const uint64_t length = h5b_heap_number(collection + at + 8, length_size);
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

/* A collection that is read while another process writes it may have old zeros from some page on.
 * Returns the number of the listed object that they could have cut short, or 0. `is_sure` is set if
 * they stand where the header of the free space belongs. */
static inline size_t h5b_heap_maybe_cut(const unsigned char *collection, size_t size,
                                        const h5b_heap_object *objects, size_t count, int *is_sure)
{
    static const unsigned char zeros[H5B_HEAP_HEADER];
    size_t last = 0;
    for (size_t number = 1; number < count; number++)
        last = objects[number].offset > objects[last].offset ? number : last;
    *is_sure = 0;
    if (last == 0)
        return 0;
    const size_t end = (size_t)objects[last].offset + objects[last].size, next = (end + 7) & ~(size_t)7;
    *is_sure = size - next >= H5B_HEAP_HEADER && !memcmp(collection + next, zeros, sizeof zeros);
    return *is_sure || (size - next < H5B_HEAP_HEADER && collection[end - 1] == 0) ? last : 0;
}

/* Looks a descriptor's value up among the `count` listed objects of its collection. Each of its
 * items has `unit` bytes, which is below 2^32. Returns 0 if the two do not agree. */
static inline int h5b_heap_find(const h5b_heap_object *objects, size_t count,
                                h5b_heap_descriptor descriptor, uint64_t unit,
                                h5b_heap_object *found)
{
    *found = (h5b_heap_object){0, 0};
    if (descriptor.address == 0)
        return 1;
    if (descriptor.number >= count)
        return 0;
    *found = objects[descriptor.number];
    return found->offset != 0 && found->size == descriptor.length * unit;
}

#endif
