/* System calls that do the whole job. Like all of the driver, they return 0 or an errno value. */
#ifndef H5B_DRIVER_IO_H
#define H5B_DRIVER_IO_H

/* This header comes first in every file, so that these apply. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#ifndef _FILE_OFFSET_BITS
#define _FILE_OFFSET_BITS 64
#endif

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Fills with zeros what lies past the end. `found`, unless NULL, gets the bytes that did not. */
int h5b_read_at(int descriptor, uint64_t address, size_t size, void *buffer, size_t *found);
int h5b_write_at(int descriptor, uint64_t address, size_t size, const void *buffer);
/* Puts old bytes back. It is no failure if they cannot be written but are there already: a range may
 * be unwritable for the very reason that it never changed, as a hole on a full disk is. */
int h5b_write_back(int descriptor, uint64_t address, size_t size, const uint8_t *bytes);
/* Has blocks allocated in one go, which makes a large write quicker. The length stays. */
void h5b_reserve(int descriptor, uint64_t address, size_t size);
int h5b_set_length(int descriptor, uint64_t length);

/* Returns once a write that any process has begun is over, on file systems where a read does not
 * wait for that by itself. */
void h5b_wait_for_writes(int descriptor);

/* The first makes content and length durable, the second also the owner, mode or entries. */
int h5b_sync_data(int descriptor);
int h5b_sync_all(int descriptor);

/* Takes the lock that libhdf5 uses, without waiting. */
int h5b_try_lock(int descriptor, bool exclusive);

/* Closes a descriptor unless it is -1, and makes it so. */
void h5b_close(int *descriptor);

static inline uint64_t h5b_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t h5b_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Little-endian integers of up to eight bytes. */
static inline uint64_t h5b_get_number(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;
    while (size--)
        value = value << 8 | bytes[size];
    return value;
}

static inline void h5b_put_number(uint8_t *bytes, size_t size, uint64_t value)
{
    for (size_t i = 0; i < size; i++, value >>= 8)
        bytes[i] = (uint8_t)value;
}

#endif
