/* Opening and locking a store. */
#include "store.h"

#include <errno.h>
#include <stdlib.h>

#include "recovery.h"
#include "transaction.h"

static int open_descriptor(h5b_store *store, const char *path, unsigned flags, unsigned how,
                           h5b_facts *status)
{
    how |= flags & H5B_WRITE ? H5B_OPEN_TO_WRITE : 0;
    how |= flags & H5B_CREATE ? H5B_OPEN_OR_CREATE : 0;
    how |= flags & H5B_EXCLUSIVE ? H5B_OPEN_ONLY_NEW : 0;
    how |= flags & H5B_TRANSACTIONAL ? H5B_OPEN_STICKY : 0; /* see h5b_is_placeholder */
    int error = h5b_open(path, how, &store->descriptor);
    return error ? error : h5b_facts_of(store->descriptor, status);
}

static void find_keeper(h5b_store *store, const char *target, unsigned flags)
{
    if (store->keeper == NULL && flags & H5B_WRITE && flags & (H5B_TRANSACTIONAL | H5B_WITH_UNDO_FILE))
        store->keeper = h5b_keeper_new(target, !(flags & H5B_UNLOCKED));
}

static void prepare_to_create(h5b_store *store, const char *path, unsigned flags)
{
    if (!store->wants_undo_file || !(flags & H5B_CREATE) || !path[0] || !h5b_is_name_free(path))
        return;
    find_keeper(store, path, flags);
    if (store->keeper != NULL)
        h5b_keeper_start_early(store->keeper);
}

static bool needs_recovery(const h5b_store *store, const char *target, unsigned flags,
                           const h5b_facts *status)
{
    return h5b_has_side_file(target, H5B_JOURNAL_SUFFIX)
           || (!h5b_keeper_is_active(store->keeper) && h5b_has_side_file(target, H5B_UNDO_SUFFIX))
           || (!(flags & H5B_CREATE) && h5b_is_placeholder(status));
}

static int recover(h5b_store *store, const char *target, unsigned flags, h5b_recovered *recovered)
{
    unsigned options = flags & H5B_REPLACE ? H5B_TO_REPLACE : flags & H5B_WRITE ? H5B_TO_CHANGE : 0;
    h5b_findings findings;
    h5b_view view = {0};

    h5b_keeper_stop(store->keeper); /* an early undo file would pass for a live writer's */
    int error = h5b_recover(target, options | (flags & H5B_UNLOCKED ? H5B_SHUN_LOCKS : 0),
                            flags & H5B_WRITE ? NULL : &view, &findings);
    h5b_keeper_free(store->keeper);
    store->keeper = NULL;
    recovered->has_discarded = findings.discarded;
    recovered->undo_did_not_fit = findings.undo_did_not_fit;
    if ((store->is_view = view.length != 0)) {
        store->held = view.pages, store->length = view.length;
        store->stale = (h5b_range){0, UINT64_MAX};
    } else
        h5b_pages_clear(&view.pages);
    if (error == 0 || error == EWOULDBLOCK || error == ENOENT)
        return 0;
    if ((recovered->has_failed = !(flags & H5B_REPLACE) || error == H5B_WRITER_UNKNOWN))
        return error;
    if (error < 0) /* the journal cannot be applied, and its file is about to be replaced */
        h5b_remove_side_file(target, H5B_JOURNAL_SUFFIX);
    return 0;
}

/* Side files lie beside the file itself, not beside a link to it. Most paths are no link, and this
 * way they cost two calls more than a bare open. */
static int open_recovered(h5b_store *store, const char *path, unsigned flags,
                          h5b_recovered *recovered, h5b_facts *status)
{
    char resolved[H5B_PATH_ROOM];
    const char *target = path;
    int error = open_descriptor(store, path, flags, H5B_OPEN_NO_LINK, status);

    if (error == ELOOP) {
        error = open_descriptor(store, path, flags, 0, status);
        if (!error && !h5b_resolve(path, resolved))
            target = resolved;
    }
    if (!error && needs_recovery(store, target, flags, status)) {
        h5b_close(&store->descriptor);
        if (!(error = recover(store, target, flags, recovered)))
            error = open_descriptor(store, path, flags & ~(unsigned)H5B_EXCLUSIVE, 0, status);
    }
    if (!error && status->is_regular)
        find_keeper(store, target, flags);
    return error;
}

static h5b_stamp stamp_from(const h5b_facts *status)
{
    const int64_t second = 1000000000, tick = second / 50;
    const int64_t moment = status->changed, age = h5b_time_of_day() - moment;

    /* Some file systems, such as Lustre and FAT, keep whole seconds. */
    return (h5b_stamp){(uint64_t)moment * 0x9e3779b97f4a7c15u + status->size,
                       llabs(age) > (moment % second ? tick : 2 * second)};
}

h5b_stamp h5b_stamp_of(int descriptor)
{
    h5b_facts status;

    return h5b_facts_of(descriptor, &status) ? (h5b_stamp){0, false} : stamp_from(&status);
}

static void set_lengths(h5b_store *store, const h5b_facts *status)
{
    if (!store->writable)
        store->stamp = stamp_from(status);
    store->disk_length = status->size;
    if (!store->is_view)
        store->length = store->must_empty ? 0 : store->disk_length;
    store->committed_length = store->is_live ? 0 : store->length;
}

int h5b_store_open(h5b_store *store, const char *path, unsigned flags, h5b_recovered *recovered)
{
    h5b_facts status;

    *store = (h5b_store){.writable = flags & H5B_WRITE, .must_empty = flags & H5B_REPLACE};
    store->spares_content = flags & H5B_IF_EMPTY;
    *recovered = (h5b_recovered){0};
    store->wants_undo_file = flags & H5B_WITH_UNDO_FILE && !(flags & H5B_TRANSACTIONAL);
    prepare_to_create(store, path, flags);
    int error = open_recovered(store, path, flags, recovered, &status);
    if (!error) {
        store->device = status.device, store->inode = status.inode, store->links = status.links;
        set_lengths(store, &status);
        if (store->writable && flags & H5B_TRANSACTIONAL)
            error = status.is_regular ? h5b_transaction_open(store, path) : ENOTSUP;
    }
    if (error) {
        h5b_keeper_stop(store->keeper);
        h5b_keeper_free(store->keeper);
        store->keeper = NULL;
        h5b_pages_clear(&store->held);
        h5b_close(&store->descriptor);
    }
    return error;
}

int h5b_store_lock(h5b_store *store, bool exclusive)
{
    h5b_facts status;

    if (store->locked || store->inherited)
        return 0;
    int error = h5b_try_lock(store->descriptor, exclusive);
    if (error)
        return error;
    store->locked = true;
    /* Since the opening, the last holder may have changed the file or put another in its place. */
    if ((error = h5b_facts_of(store->descriptor, &status)))
        return error;
    if (store->spares_content && store->must_empty && status.size)
        return EEXIST;
    set_lengths(store, &status);
    return store->writable && status.links < store->links ? EWOULDBLOCK : 0;
}

int h5b_store_unlock(h5b_store *store)
{
    if (!store->locked)
        return 0;
    store->locked = false;
    return h5b_unlock(store->descriptor);
}
