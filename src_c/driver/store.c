#include "store.h"

#include <errno.h>
#include <string.h>

#include "transaction.h"
#include "undoable.h"

enum { WORTH_RESERVING = 16 << 20 };

static bool overlaps(h5b_range range, uint64_t address, uint64_t size)
{
    return address < range.end && address + size > range.start;
}

static void include(h5b_range *range, uint64_t address, uint64_t size)
{
    range->start = range->end ? h5b_min(range->start, address) : address;
    range->end = h5b_max(range->end, address + size);
}

/* Whether nothing more may reach the disk. */
static bool is_frozen(const h5b_store *store)
{
    return store->error || store->inherited;
}

/* Reading and writing */

static void note_kind(h5b_store *store, uint64_t address, size_t size, bool is_data)
{
    if (!is_data && !store->transaction && !store->is_live)
        h5b_undo_note_metadata(&store->undo, address, size);
}

int h5b_store_read(h5b_store *store, uint64_t address, size_t size, void *buffer, bool is_data)
{
    size_t found;

    if (is_data && overlaps(store->lost, address, size))
        return store->error ? store->error : EIO;
    int error = h5b_read_at(store->descriptor, address, size, buffer, &found);
    if (error)
        return error;
    h5b_pages_overlay(&store->held, address, size, buffer);
    if (!store->writable) /* zeros must not pass for data that another process has cut off */
        return is_data && found < size && address + found < store->length ? EIO : 0;
    note_kind(store, address, size, is_data);
    h5b_waiting_overlay(&store->waiting, address, size, buffer);
    if (address + size > store->length && (store->must_empty || address < store->leftover_end)) {
        size_t kept = address < store->length ? store->length - address : 0;
        memset((char *)buffer + kept, 0, size - kept);
    }
    return 0;
}

/* Keeps a write in memory, where reads find it. */
static int hold(h5b_store *store, uint64_t address, size_t size, const uint8_t *bytes, bool is_data)
{
    int error = 0;

    for (size_t i = 0; !error && i < store->waiting.count; i++) { /* waiting writes are older */
        const h5b_write *next = store->waiting.writes[i];
        error = h5b_pages_write(&store->held, next->address, next->size, next->bytes, store->descriptor);
    }
    if (error)
        return error;
    h5b_waiting_clear(&store->waiting);
    if (is_data)
        include(&store->stale, address, size);
    return h5b_pages_write(&store->held, address, size, bytes, store->descriptor);
}

int h5b_store_write_through(h5b_store *store, uint64_t address, size_t size, const uint8_t *bytes)
{
    if (size >= WORTH_RESERVING && address >= store->disk_length)
        h5b_reserve(store->descriptor, address, size);
    store->disk_length = h5b_max(store->disk_length, address + size);
    return h5b_write_at(store->descriptor, address, size, bytes);
}

/* The end of the pages that have committed bytes. */
static uint64_t guarded_end(const h5b_store *store)
{
    return (store->committed_length + H5B_PAGE - 1) / H5B_PAGE * H5B_PAGE;
}

/* Committed pages change in memory, so that many share one wait for the journal. */
static int write_in_transaction(h5b_store *store, uint64_t address, size_t size,
                                const uint8_t *bytes, bool is_data)
{
    int error = 0;

    while (!error && size && address < guarded_end(store)) {
        size_t step = h5b_min(h5b_min(size, H5B_HELD_LIMIT / 4), guarded_end(store) - address);
        error = hold(store, address, step, bytes, is_data);
        if (!error && store->held.count * H5B_PAGE > H5B_HELD_LIMIT)
            error = h5b_transaction_spill(store);
        address += step, bytes += step, size -= step;
    }
    if (error || size == 0 || (error = h5b_transaction_begin(store)))
        return error;
    return h5b_store_write_through(store, address, size, bytes);
}

static int put(h5b_store *store, uint64_t address, size_t size, const uint8_t *bytes, bool is_data)
{
    store->length = h5b_max(store->length, address + size);
    if (!is_frozen(store)) {
        store->error = store->transaction ? write_in_transaction(store, address, size, bytes, is_data)
                                          : h5b_undoable_write(store, address, size, bytes, is_data);
        if (!store->error)
            return 0;
    }
    if (is_data && store->held.count * H5B_PAGE + size > 2 * H5B_HELD_LIMIT) {
        include(&store->stale, address, size);
        include(&store->lost, address, size);
        return 0;
    }
    return hold(store, address, size, bytes, is_data);
}

/* Call it before a change at `address`. It starts the undo file, empties a file that is being
 * replaced, and zeroes any cut-off bytes between the file's end and that address. */
static int prepare(h5b_store *store, uint64_t address, size_t size, const uint8_t *bytes)
{
    static const uint8_t zeros[H5B_PAGE];
    uint64_t end = h5b_min(address, store->leftover_end);
    int error = 0;

    if (!is_frozen(store))
        store->error = h5b_undoable_begin(store, address, size, bytes);
    if (store->must_empty && store->disk_length && !is_frozen(store))
        store->error = h5b_set_length(store->descriptor, store->disk_length = 0);
    store->must_empty = false;
    while (!error && store->length < end)
        error = put(store, store->length, h5b_min(sizeof zeros, end - store->length), zeros, true);
    return error;
}

int h5b_store_write(h5b_store *store, uint64_t address, size_t size, const void *buffer,
                    bool is_data)
{
    if (!store->writable)
        return EBADF;
    note_kind(store, address, size, is_data);
    int error = size ? prepare(store, address, size, buffer) : 0;
    return error || size == 0 ? error : put(store, address, size, buffer, is_data);
}

int h5b_store_resize(h5b_store *store, uint64_t length)
{
    int error = store->writable ? prepare(store, length, 0, NULL) : EBADF;
    if (error || length == store->length)
        return error;

    /* Committed bytes are cut off only by the next commit. */
    uint64_t on_disk = h5b_max(length, store->committed_length);
    if (!is_frozen(store) && on_disk != store->disk_length) {
        if (store->transaction)
            store->error = h5b_transaction_begin(store);
        if (!store->error)
            store->error = h5b_set_length(store->descriptor, store->disk_length = on_disk);
    }
    uint64_t remaining = is_frozen(store) ? store->length : h5b_min(store->length, guarded_end(store));
    if (length < remaining)
        store->leftover_end = h5b_max(store->leftover_end, remaining);
    store->length = length;
    return 0;
}

void h5b_store_settle(h5b_store *store)
{
    if (store->waiting.count && !is_frozen(store))
        store->error = h5b_undoable_settle(store);
}

void h5b_store_expect_unseen_writes(h5b_store *store)
{
    if (store->keeper != NULL && !is_frozen(store) && h5b_keeper_expect_unseen_writes(store->keeper))
        h5b_store_give_up_undo_file(store);
}

void h5b_store_give_up_undo_file(h5b_store *store)
{
    h5b_store_settle(store);
    if (store->wants_undo_file && !is_frozen(store))
        store->error = h5b_undoable_give_up(store);
}

/* Committing and closing */

static void commit(h5b_store *store, bool is_last)
{
    if (!store->writable || store->must_empty || is_frozen(store))
        return;
    store->error = store->transaction ? h5b_transaction_commit(store)
                                      : h5b_undoable_commit(store, is_last);
    if (store->error)
        return;
    store->is_new = false;
    h5b_undo_clear(&store->undo);
    store->committed_length = store->is_live ? 0 : store->length;
    /* The commit stands even if this fails: libhdf5 ignores what follows a file's end. */
    if (store->disk_length > store->length && !h5b_set_length(store->descriptor, store->length))
        store->disk_length = store->length;
    store->leftover_end = store->disk_length > store->length ? store->disk_length : 0;
}

void h5b_store_commit(h5b_store *store)
{
    commit(store, false);
}

void h5b_store_go_live(h5b_store *store)
{
    commit(store, true);
    if (is_frozen(store))
        return;
    if (store->transaction)
        h5b_transaction_close(store);
    h5b_keeper_stop(store->keeper);
    h5b_keeper_forget(store->keeper);
    store->wants_undo_file = false;
    store->is_live = true;
    store->committed_length = 0;
}

void h5b_store_disown(h5b_store *store)
{
    store->inherited = true;
    store->locked = false;
    h5b_keeper_forget(store->keeper);
    if (store->transaction)
        h5b_transaction_forget(store);

    /* A lock belongs to an opening, so the descriptor gets one of its own, which cannot write.
     * Where that fails the child shares the lock until the parent closes the file. */
    h5b_reopen_to_read(store->descriptor);
}

h5b_outcome h5b_store_close(h5b_store *store)
{
    h5b_outcome outcome = H5B_UNDONE;

    commit(store, true);
    if (store->transaction)
        outcome = h5b_transaction_close(store) ? H5B_LEFT_FOR_RECOVERY : H5B_UNDONE;
    else if (store->error && !store->inherited)
        outcome = h5b_undoable_roll_back(store);
    if (outcome != H5B_LEFT_FOR_RECOVERY)
        h5b_keeper_stop(store->keeper);
    h5b_keeper_free(store->keeper);
    h5b_waiting_clear(&store->waiting);
    h5b_undo_free(&store->undo);
    h5b_pages_clear(&store->held);

    /* A child that was forked a moment ago may still share a writer's lock. */
    if (store->writable)
        h5b_store_unlock(store);
    /* A network file system may say only now that the disk is full. */
    int descriptor = store->descriptor, error = h5b_close(&descriptor);
    if (error && store->writable && !is_frozen(store)) {
        store->error = error;
        outcome = H5B_NOT_UNDONE;
    }
    return outcome;
}
