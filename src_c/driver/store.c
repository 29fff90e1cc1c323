#include "store.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "recovery.h"
#include "transaction.h"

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

static bool is_frozen(const h5b_store *store)
{
    return store->error || store->inherited;
}

/* Opening */

static int open_descriptor(h5b_store *store, const char *path, unsigned flags, int extra,
                           struct stat *status)
{
    extra |= O_CLOEXEC | (flags & H5B_WRITE ? O_RDWR : O_RDONLY);
    extra |= (flags & H5B_CREATE ? O_CREAT : 0) | (flags & H5B_EXCLUSIVE ? O_EXCL : 0);
    mode_t mode = flags & H5B_TRANSACTIONAL ? 0666 | H5B_PLACEHOLDER : 0666;
    while ((store->descriptor = open(path, extra, mode)) < 0)
        if (errno != EINTR)
            return errno;
    return fstat(store->descriptor, status) < 0 ? errno : 0;
}

/* The journal lies beside the file itself, not beside a link to it. Most paths are no link, and
 * this way they cost one call more than a bare open. */
static int open_recovered(h5b_store *store, const char *path, unsigned flags, bool *is_torn,
                          struct stat *status)
{
    char resolved[PATH_MAX];
    const char *target = path;
    bool changed;
    int error = open_descriptor(store, path, flags, O_NOFOLLOW, status);

    if (error == ELOOP || error == EMLINK) { /* the second is FreeBSD's word for it */
        error = open_descriptor(store, path, flags, 0, status);
        if (!error && realpath(path, resolved) != NULL)
            target = resolved;
    }
    if (error)
        return error;
    if (!h5b_has_journal(target) && (flags & H5B_CREATE || !h5b_is_placeholder(status)))
        return 0;
    h5b_close(&store->descriptor);
    error = h5b_recover_transaction(target, false, &changed);
    if (error && error != EWOULDBLOCK && error != ENOENT) {
        if (!(flags & H5B_REPLACE)) {
            *is_torn = true;
            return error;
        }
        if (error < 0 && error != H5B_WRITER_UNKNOWN) /* it will never be of use */
            h5b_remove_journal(target);
    }
    return open_descriptor(store, path, flags & ~(unsigned)H5B_EXCLUSIVE, 0, status);
}

static h5b_stamp stamp_from(const struct stat *status)
{
    const int64_t second = 1000000000, tick = second / 50;
#ifdef __APPLE__
    const struct timespec changed = status->st_ctimespec;
#else
    const struct timespec changed = status->st_ctim;
#endif
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    int64_t moment = changed.tv_sec * second + changed.tv_nsec;
    int64_t age = now.tv_sec * second + now.tv_nsec - moment;
    /* Some file systems, such as Lustre and FAT, keep whole seconds. */
    return (h5b_stamp){(uint64_t)moment * 0x9e3779b97f4a7c15u + (uint64_t)status->st_size,
                       llabs(age) > (changed.tv_nsec ? tick : 2 * second)};
}

h5b_stamp h5b_stamp_of(int descriptor)
{
    struct stat status;

    return fstat(descriptor, &status) < 0 ? (h5b_stamp){0, false} : stamp_from(&status);
}

static void set_lengths(h5b_store *store, const struct stat *status)
{
    if (!store->writable)
        store->stamp = stamp_from(status);
    store->disk_length = (uint64_t)status->st_size;
    store->length = store->must_empty ? 0 : store->disk_length;
    store->committed_length = store->is_live ? 0 : store->length;
}

int h5b_store_open(h5b_store *store, const char *path, unsigned flags, bool *is_torn)
{
    struct stat status;

    *store = (h5b_store){.writable = flags & H5B_WRITE, .must_empty = flags & H5B_REPLACE};
    store->spares_content = flags & H5B_IF_EMPTY;
    *is_torn = false;
    int error = open_recovered(store, path, flags, is_torn, &status);
    if (!error) {
        store->device = status.st_dev, store->inode = status.st_ino, store->links = status.st_nlink;
        set_lengths(store, &status);
        if (store->writable && flags & H5B_TRANSACTIONAL)
            error = S_ISREG(status.st_mode) ? h5b_transaction_open(store, path) : ENOTSUP;
    }
    if (error)
        h5b_close(&store->descriptor);
    return error;
}

int h5b_store_lock(h5b_store *store, bool exclusive)
{
    struct stat status;

    if (store->locked || store->inherited)
        return 0;
    int error = h5b_try_lock(store->descriptor, exclusive);
    if (error)
        return error;
    store->locked = true;
    /* Since the opening, the last holder may have changed the file or put another in its place. */
    if (fstat(store->descriptor, &status) < 0)
        return errno;
    if (store->spares_content && store->must_empty && status.st_size)
        return EEXIST;
    set_lengths(store, &status);
    return store->writable && status.st_nlink < store->links ? EWOULDBLOCK : 0;
}

int h5b_store_unlock(h5b_store *store)
{
    if (!store->locked)
        return 0;
    store->locked = false;
    return flock(store->descriptor, LOCK_UN) < 0 ? errno : 0;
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
    if (!store->writable) /* zeros must not pass for data that another process has cut off */
        return is_data && found < size && address + found < store->length ? EIO : 0;
    note_kind(store, address, size, is_data);
    h5b_pages_overlay(&store->held, address, size, buffer);
    if (address + size > store->length && (store->must_empty || address < store->leftover_end)) {
        size_t kept = address < store->length ? store->length - address : 0;
        memset((char *)buffer + kept, 0, size - kept);
    }
    return 0;
}

static int hold(h5b_store *store, uint64_t address, size_t size, const uint8_t *bytes, bool is_data)
{
    if (is_data)
        include(&store->stale, address, size);
    return h5b_pages_write(&store->held, address, size, bytes, store->descriptor);
}

static int write_through(h5b_store *store, uint64_t address, size_t size, const uint8_t *bytes)
{
    if (size >= WORTH_RESERVING && address >= store->disk_length)
        h5b_reserve(store->descriptor, address, size);
    store->disk_length = h5b_max(store->disk_length, address + size);
    return h5b_write_at(store->descriptor, address, size, bytes);
}

static int write_with_undo(h5b_store *store, uint64_t address, size_t size, const uint8_t *bytes,
                           bool is_data)
{
    if (address < store->committed_length)
        h5b_undo_save(&store->undo, store->descriptor, address,
                      h5b_min(size, store->committed_length - address), is_data);
    return write_through(store, address, size, bytes);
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
    return write_through(store, address, size, bytes);
}

static int put(h5b_store *store, uint64_t address, size_t size, const uint8_t *bytes, bool is_data)
{
    store->length = h5b_max(store->length, address + size);
    if (!is_frozen(store)) {
        store->error = store->transaction ? write_in_transaction(store, address, size, bytes, is_data)
                                          : write_with_undo(store, address, size, bytes, is_data);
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

/* Comes before a change at `address`, and makes zeros of all between the end and there. */
static int prepare(h5b_store *store, uint64_t address)
{
    static const uint8_t zeros[H5B_PAGE];
    uint64_t end = h5b_min(address, store->leftover_end);
    int error = 0;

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
    int error = size ? prepare(store, address) : 0;
    return error || size == 0 ? error : put(store, address, size, buffer, is_data);
}

int h5b_store_resize(h5b_store *store, uint64_t length)
{
    int error = store->writable ? prepare(store, length) : EBADF;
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

/* Committing and closing */

void h5b_store_commit(h5b_store *store)
{
    if (!store->writable || store->must_empty || is_frozen(store))
        return;
    if (store->transaction && (store->error = h5b_transaction_commit(store)))
        return;
    h5b_undo_clear(&store->undo);
    store->committed_length = store->is_live ? 0 : store->length;
    /* The commit stands even if this fails: libhdf5 ignores what follows a file's end. */
    if (store->disk_length > store->length && !h5b_set_length(store->descriptor, store->length))
        store->disk_length = store->length;
    store->leftover_end = store->disk_length > store->length ? store->disk_length : 0;
}

void h5b_store_go_live(h5b_store *store)
{
    h5b_store_commit(store);
    if (is_frozen(store))
        return;
    if (store->transaction)
        h5b_transaction_close(store);
    store->is_live = true;
    store->committed_length = 0;
}

void h5b_store_disown(h5b_store *store)
{
    char path[32] = "/proc/self/fd/", *digit = path + strlen(path);
    int power = 1;

    store->inherited = true;
    store->locked = false;
    if (store->transaction)
        h5b_transaction_forget(store);

    /* A lock belongs to an opening, so the descriptor gets one of its own, which cannot write.
     * Where that fails the child shares the lock until the parent closes the file. */
    while (store->descriptor / power >= 10)
        power *= 10;
    for (; power; power /= 10)
        *digit++ = (char)('0' + store->descriptor / power % 10);
    int own = open(path, O_RDONLY | O_CLOEXEC);
    if (own >= 0 && dup2(own, store->descriptor) >= 0)
        fcntl(store->descriptor, F_SETFD, FD_CLOEXEC);
    h5b_close(&own);
}

static h5b_outcome undo(h5b_store *store)
{
    if (store->must_empty)
        return H5B_UNDONE;
    if (store->is_live) {
        h5b_superblock_release(store->descriptor);
        return H5B_LEFT_AS_READERS_SAW;
    }
    if (h5b_undo_apply(&store->undo, store->descriptor, store->committed_length)
        || store->undo.lacks_metadata)
        return H5B_NOT_UNDONE;
    if (store->committed_length == 0)
        return H5B_EMPTIED;
    h5b_superblock_release(store->descriptor);
    return store->undo.lacks_data ? H5B_UNDONE_BUT_DATA : H5B_UNDONE;
}

h5b_outcome h5b_store_close(h5b_store *store)
{
    h5b_outcome outcome = H5B_UNDONE;

    h5b_store_commit(store);
    if (store->transaction)
        outcome = h5b_transaction_close(store) ? H5B_LEFT_FOR_RECOVERY : H5B_UNDONE;
    else if (store->error && !store->inherited)
        outcome = undo(store);
    h5b_undo_free(&store->undo);
    h5b_pages_clear(&store->held);

    /* A child that was forked a moment ago may still share a writer's lock. */
    if (store->writable)
        h5b_store_unlock(store);
    /* A network file system may say only now that the disk is full. */
    if (close(store->descriptor) < 0 && errno != EINTR && store->writable && !is_frozen(store)) {
        store->error = errno;
        outcome = H5B_NOT_UNDONE;
    }
    return outcome;
}
