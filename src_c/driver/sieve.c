#include "sieve.h"

#include <string.h>

enum {
    CAPACITY = 64 << 10,
    LONGEST_GAP = 8 << 10, /* copying more costs as much as another system call */
};

static struct {
    h5b_store *store;
    uint64_t start;
    size_t length;         /* how many of `bytes` are known */
    size_t written;        /* how many of them are to be stored */
    uint64_t previous_end; /* of the last read or write */
    uint8_t bytes[CAPACITY];
} sieve;

h5b_store *h5b_sieve_empty(void)
{
    h5b_store *store = sieve.store;

    if (sieve.written) {
        int error = h5b_store_write(store, sieve.start, sieve.written, sieve.bytes, true);
        if (!store->error)
            store->error = error;
    }
    sieve.store = NULL;
    sieve.length = sieve.written = 0;
    return store;
}

static bool follows_closely(const h5b_store *store, uint64_t address)
{
    return store == sieve.store && address >= sieve.previous_end
           && address - sieve.previous_end <= LONGEST_GAP;
}

static void move_to(h5b_store *store, uint64_t address)
{
    h5b_sieve_empty();
    sieve.store = store;
    sieve.start = address;
}

/* Reads on from what is known, up to `length` bytes. */
static bool fill(size_t length)
{
    if (h5b_store_read(sieve.store, sieve.start + sieve.length, length - sieve.length,
                       sieve.bytes + sieve.length, true))
        return false;
    sieve.length = length;
    return true;
}

int h5b_sieve_read(h5b_store *store, uint64_t address, size_t size, void *buffer)
{
    bool is_known = store == sieve.store && address >= sieve.start
                    && address + size <= sieve.start + sieve.length;

    if (!is_known) {
        bool is_one_of_many = size <= LONGEST_GAP && follows_closely(store, address);
        move_to(store, address);
        is_known = is_one_of_many && address + size <= store->length
                   && fill(h5b_min(CAPACITY, store->length - address));
    }
    sieve.previous_end = address + size;
    if (!is_known)
        return h5b_store_read(store, address, size, buffer, true);
    memcpy(buffer, sieve.bytes + (address - sieve.start), size);
    return 0;
}

int h5b_sieve_write(h5b_store *store, uint64_t address, size_t size, const void *buffer)
{
    if (size > LONGEST_GAP || !store->writable) {
        h5b_sieve_empty();
        return h5b_store_write(store, address, size, buffer, true);
    }
    bool joins = sieve.written && follows_closely(store, address) && address >= sieve.start
                 && address + size <= sieve.start + CAPACITY
                 && (address <= sieve.start + sieve.length || fill(CAPACITY));
    if (!joins)
        move_to(store, address);
    size_t end = address + size - sieve.start;
    memcpy(sieve.bytes + end - size, buffer, size);
    sieve.length = h5b_max(sieve.length, end);
    sieve.written = h5b_max(sieve.written, end);
    sieve.previous_end = address + size;
    return 0;
}
