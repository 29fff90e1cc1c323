#include "keeper.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ranges.h"

#ifndef H5B_MOST_REPEATED
#define H5B_MOST_REPEATED ((uint64_t)32 << 20)
#endif

enum {
    DESCRIPTORS_PER_UNDO_FILE = 32, /* undo files get one in so many descriptors */
    KEPT_BUFFER = 64 << 10,
};

struct h5b_keeper {
    int descriptor; /* -1 while the keeper is inactive, and between uses if it is parked */
    bool is_parked; /* so many undo files are open that this one is closed between uses */
    int file;       /* the descriptor of the file that it serves, if it is parked */
    bool is_locking, is_active, has_tried, is_early, expects_unseen_writes;

    h5b_chain made, saved; /* with and without the records in `buffer` */
    uint8_t *buffer;
    size_t room;

    h5b_ranges recorded; /* overwritten since the last flush */
    h5b_ranges doubted;  /* overwritten again, with new bytes that no record has */
    uint64_t repeated; /* bytes of records whose ranges had been recorded before */
    /* Once the exact ranges are full: a bit for each page that has been recorded whole, without its
     * new bytes. */
    uint8_t *recorded_pages;
    char path[];
};

static uint64_t open_count;

h5b_keeper *h5b_keeper_new(const char *path, bool is_locking)
{
    char folder[H5B_PATH_ROOM] = "";

    if (path[0] != '/' && h5b_working_folder(folder))
        return NULL;
    size_t size = strlen(folder) + 1 + strlen(path) + sizeof H5B_UNDO_SUFFIX;
    h5b_keeper *keeper = calloc(1, sizeof *keeper + size);
    if (keeper != NULL) {
        snprintf(keeper->path, size, "%s%s%s" H5B_UNDO_SUFFIX, folder, folder[0] ? "/" : "", path);
        keeper->descriptor = -1;
        keeper->is_locking = is_locking;
    }
    return keeper;
}

/* The descriptor */

/* Another writer's undo file may have taken the name, and even the inode. */
static int open_own(h5b_keeper *keeper, const char *path)
{
    uint8_t nonce[8];
    int error = h5b_open(path, H5B_OPEN_TO_WRITE | H5B_OPEN_NO_LINK, &keeper->descriptor);

    if (error)
        return error == ENOTDIR ? ENOENT : error;
    error = h5b_read_at(keeper->descriptor, H5B_WRITER_SIZE, sizeof nonce, nonce, NULL);
    if (!error && h5b_get_number(nonce, sizeof nonce) == keeper->saved.flush.nonce)
        return 0;
    h5b_close(&keeper->descriptor);
    return error ? error : ENOENT;
}

/* Opens the undo file if it is parked; put_down closes it again, and passes `error` on. */
static int take_up(h5b_keeper *keeper)
{
    char moved[H5B_PATH_ROOM + H5B_NAME_ROOM];
    int error = keeper->descriptor >= 0 ? 0 : open_own(keeper, keeper->path);

    if (error != ENOENT || !h5b_path_of(keeper->file, moved) || strchr(moved, '/') == NULL)
        return error;
    snprintf(strrchr(moved, '/'), H5B_NAME_ROOM + 1, "%s", strrchr(keeper->path, '/'));
    return open_own(keeper, moved); /* its folder may have been renamed */
}

static int put_down(h5b_keeper *keeper, int error)
{
    if (keeper->is_parked)
        h5b_close(&keeper->descriptor);
    return error;
}

static int write_at(h5b_keeper *keeper, uint64_t position, size_t size, const uint8_t *bytes)
{
    int error = take_up(keeper);
    return put_down(keeper, error ? error : h5b_write_at(keeper->descriptor, position, size, bytes));
}

/* Whether undo files have used up their share of the descriptors. */
static bool is_crowded(void)
{
    return open_count >= 4 && open_count >= h5b_descriptor_limit() / DESCRIPTORS_PER_UNDO_FILE;
}

/* Starting and stopping */

static void forget_records(h5b_keeper *keeper)
{
    keeper->made.end = H5B_FIRST_RECORD, keeper->made.last_size = 0;
    keeper->saved = keeper->made;
    keeper->recorded.count = keeper->doubted.count = keeper->repeated = 0;
    free(keeper->recorded_pages);
    keeper->recorded_pages = NULL;
    if (keeper->room > KEPT_BUFFER) {
        free(keeper->buffer);
        keeper->buffer = NULL, keeper->room = 0;
    }
}

static int describe_flush(h5b_flush *flush, int file, uint64_t length, const uint8_t *superblock)
{
    h5b_superblock found = {0};
    int error = length && superblock == NULL ? h5b_superblock_read(file, &found) : 0;

    if (superblock == NULL)
        superblock = found.bytes;
    *flush = (h5b_flush){h5b_new_nonce(flush->nonce), length, h5b_superblock_end(superblock),
                         h5b_superblock_says_open(superblock), false};
    return error;
}

/* Writes the start of an undo file that has just been created, or removes it again. */
static void begin(h5b_keeper *keeper, int file, bool is_locked, bool has_transaction)
{
    h5b_writer writer = {.has_transaction = has_transaction};
    h5b_lock_reach reach = h5b_reach_of_locks(keeper->descriptor);
    uint8_t start[H5B_FIRST_RECORD];
    h5b_facts own, held;

    bool parks = file >= 0 && !has_transaction && is_crowded();
    /* On other file systems, users mostly turn locking off because it hangs. A process that
     * recovers the file holds this lock only briefly. */
    if (!is_locked && !parks && (keeper->is_locking || reach == H5B_LOCKS_LOCAL))
        is_locked = !h5b_wait_for_lock(keeper->descriptor, false);
    writer.holds_lock = is_locked && reach != H5B_LOCKS_UNKNOWN;
    writer.descriptor = (uint32_t)(parks ? file : keeper->descriptor);
    if (h5b_facts_of(keeper->descriptor, &own) || own.links == 0
        || h5b_facts_of((int)writer.descriptor, &held)) {
        h5b_close(&keeper->descriptor);
        return;
    }
    keeper->file = file;
    writer.own_inode = own.inode, writer.inode = held.inode;
    h5b_writer_identify(&writer);
    h5b_writer_encode(&writer, start);
    h5b_flush_encode(&keeper->made.flush, start + H5B_WRITER_SIZE);
    size_t size = has_transaction ? H5B_WRITER_SIZE : sizeof start;
    if (h5b_write_at(keeper->descriptor, 0, size, start)) {
        h5b_remove(H5B_WORKING_FOLDER, keeper->path);
        h5b_close(&keeper->descriptor);
        return;
    }
    /* Other machines see only what has reached the server. */
    if (has_transaction && reach != H5B_LOCKS_LOCAL)
        h5b_sync_data(keeper->descriptor);
    forget_records(keeper);
    keeper->is_active = true, keeper->is_parked = parks;
    open_count += !parks;
    put_down(keeper, 0);
}

void h5b_keeper_start_early(h5b_keeper *keeper)
{
    const unsigned how = H5B_OPEN_TO_WRITE | H5B_OPEN_OR_CREATE | H5B_OPEN_ONLY_NEW;

    if (h5b_open(keeper->path, how, &keeper->descriptor))
        return;
    describe_flush(&keeper->made.flush, -1, 0, NULL);
    begin(keeper, -1, false, false);
    keeper->is_early = keeper->is_active;
}

/* Once the file has been moved or deleted, its undo file's name may belong to another writer. */
static bool create(h5b_keeper *keeper, int file)
{
    char *suffix = keeper->path + strlen(keeper->path) - strlen(H5B_UNDO_SUFFIX);

    *suffix = '\0';
    bool has_its_name = h5b_has_name(H5B_WORKING_FOLDER, keeper->path, file);
    *suffix = H5B_UNDO_SUFFIX[0];
    return has_its_name
           && !h5b_create_like(H5B_WORKING_FOLDER, keeper->path, file, &keeper->descriptor);
}

void h5b_keeper_start(h5b_keeper *keeper, int file, bool is_locked, uint64_t length,
                      const uint8_t *superblock)
{
    if (keeper->is_early
        && (length || is_crowded()
            || !h5b_has_name(H5B_WORKING_FOLDER, keeper->path, keeper->descriptor)))
        h5b_keeper_stop(keeper);
    keeper->is_early = false, keeper->has_tried = true;
    if (!keeper->is_active && !describe_flush(&keeper->made.flush, file, length, superblock)
        && create(keeper, file))
        begin(keeper, file, is_locked, false);
}

bool h5b_keeper_is_due(const h5b_keeper *keeper)
{
    return keeper != NULL && (keeper->is_early || !(keeper->is_active || keeper->has_tried));
}

bool h5b_keeper_is_active(const h5b_keeper *keeper)
{
    return keeper != NULL && keeper->is_active;
}

void h5b_keeper_announce_transaction(h5b_keeper *keeper, int file)
{
    if (!keeper->is_active && create(keeper, file))
        begin(keeper, file, true, true);
}

static int remove_undo_file(h5b_keeper *keeper)
{
    char present[H5B_PATH_ROOM];
    const char *path = keeper->path;
    int error = take_up(keeper);

    if (error)
        return error == ENOENT ? 0 : error;
    if (!h5b_has_name(H5B_WORKING_FOLDER, path, keeper->descriptor)) { /* its folder was renamed */
        if (!h5b_path_of(keeper->descriptor, present)
            || !h5b_has_name(H5B_WORKING_FOLDER, path = present, keeper->descriptor))
            return 0;
    }
    /* An empty undo file does no harm. */
    error = h5b_remove(H5B_WORKING_FOLDER, path);
    return put_down(keeper, error ? h5b_set_length(keeper->descriptor, 0) : 0);
}

int h5b_keeper_stop(h5b_keeper *keeper)
{
    int error = h5b_keeper_is_active(keeper) ? remove_undo_file(keeper) : 0;

    if (!error)
        h5b_keeper_forget(keeper);
    return error;
}

void h5b_keeper_forget(h5b_keeper *keeper)
{
    if (keeper == NULL)
        return;
    keeper->has_tried = true;
    open_count -= keeper->is_active && !keeper->is_parked;
    keeper->is_active = keeper->is_parked = keeper->is_early = false;
    h5b_close(&keeper->descriptor);
}

void h5b_keeper_free(h5b_keeper *keeper)
{
    if (keeper == NULL)
        return;
    h5b_keeper_forget(keeper);
    h5b_ranges_free(&keeper->recorded);
    h5b_ranges_free(&keeper->doubted);
    free(keeper->recorded_pages);
    free(keeper->buffer);
    free(keeper);
}

/* Records */

int h5b_keeper_save(h5b_keeper *keeper)
{
    size_t size = keeper->made.end - keeper->saved.end;
    int error = size ? write_at(keeper, keeper->saved.end, size, keeper->buffer) : 0;

    if (!error)
        keeper->saved = keeper->made;
    return error;
}

static int find_room(h5b_keeper *keeper, size_t size, uint8_t **record)
{
    size_t needed = H5B_RECORD_ROOM(size);
    int error = keeper->made.end - keeper->saved.end > H5B_MAX_RECORD ? h5b_keeper_save(keeper) : 0;
    size_t used = keeper->made.end - keeper->saved.end;

    if (!error && used + needed > keeper->room) {
        size_t room = h5b_max(used + needed, h5b_min(2 * keeper->room + 4096, H5B_MAX_RECORD));
        uint8_t *buffer = realloc(keeper->buffer, room);
        if (buffer == NULL)
            return ENOMEM;
        keeper->buffer = buffer, keeper->room = room;
    }
    *record = keeper->buffer + used;
    return error;
}

/* Records a range. If `is_unchanged` is given and the range holds `bytes` already, sets that flag
 * instead. */
static int record_range(h5b_keeper *keeper, int file, h5b_range range, const uint8_t *bytes,
                        bool *is_unchanged)
{
    size_t size = range.end - range.start;
    uint8_t *record;
    int error = find_room(keeper, size, &record);

    if (error || (error = h5b_read_at(file, range.start, size, h5b_old_bytes(record), NULL)))
        return error;
    if (!is_unchanged || !(*is_unchanged = memcmp(h5b_old_bytes(record), bytes, size) == 0))
        h5b_record_overwrite(&keeper->made, record, range.start, size, bytes);
    return 0;
}

static int record_doubt(h5b_keeper *keeper, uint64_t address, size_t size)
{
    uint8_t *record;
    int error = find_room(keeper, 0, &record);

    if (!error)
        h5b_record_doubt(&keeper->made, record, address, size);
    return error;
}

/* Switches to recording whole pages. Later records are undone first, so it does no harm that the
 * pages overlap the exact ranges. */
static int go_over_to_pages(h5b_keeper *keeper)
{
    keeper->recorded_pages = calloc(keeper->made.flush.length / H5B_PAGE / 8 + 1, 1);
    if (keeper->recorded_pages == NULL || keeper->made.flush.length == 0)
        return ENOMEM;
    return record_doubt(keeper, 0, 0);
}

static int record_pages(h5b_keeper *keeper, int file, uint64_t address, uint64_t end)
{
    uint8_t *bits = keeper->recorded_pages;
    int error = 0;

    for (uint64_t page = address / H5B_PAGE; !error && page * H5B_PAGE < end;) {
        uint64_t first = page;
        while (page * H5B_PAGE < end && (page - first) * H5B_PAGE < H5B_MAX_RECORD
               && !(bits[page / 8] >> page % 8 & 1))
            bits[page / 8] |= 1 << page % 8, page++;
        h5b_range run = {first * H5B_PAGE, h5b_min(page * H5B_PAGE, keeper->made.flush.length)};
        if (page == first)
            page++;
        else
            error = record_range(keeper, file, run, NULL, NULL);
    }
    return error;
}

bool h5b_keeper_has_recorded(const h5b_keeper *keeper, uint64_t address, size_t size)
{
    return h5b_ranges_overlap(&keeper->recorded, address, address + size);
}

/* Only the overwritten bytes are saved, since their neighbours may be changing through a memory
 * map. Bytes that are overwritten again are recorded again, so that recovery can still tell them
 * from another program's. Past a limit, a single record says that they are unknown, so the undo
 * file stops growing. */
static int record_exactly(h5b_keeper *keeper, int file, uint64_t address, uint64_t end,
                          const uint8_t *bytes, bool *changes_nothing, bool *is_full)
{
    bool is_again = h5b_ranges_overlap(&keeper->recorded, address, end);
    int error = 0;

    if (is_again && !keeper->expects_unseen_writes && keeper->repeated < H5B_MOST_REPEATED) {
        keeper->repeated += H5B_RECORD_ROOM(end - address);
        *is_full = !h5b_ranges_add(&keeper->recorded, address, end);
        error = record_doubt(keeper, address, end - address);
        return error ? error : record_range(keeper, file, (h5b_range){address, end}, bytes, NULL);
    }
    if (is_again && h5b_ranges_first_gap(&keeper->doubted, address, end).start < end) {
        error = record_doubt(keeper, address, end - address);
        *is_full = !h5b_ranges_add(&keeper->doubted, address, end);
    }
    for (h5b_range gap = h5b_ranges_first_gap(&keeper->recorded, address, end);
         !error && gap.start < end; gap = h5b_ranges_first_gap(&keeper->recorded, gap.end, end))
        error = record_range(keeper, file, gap, is_again ? NULL : bytes,
                             is_again || bytes == NULL ? NULL : changes_nothing);
    if (!error && !(changes_nothing && *changes_nothing))
        *is_full |= !h5b_ranges_add(&keeper->recorded, address, end);
    return error;
}

int h5b_keeper_record(h5b_keeper *keeper, int file, uint64_t address, size_t size,
                      const uint8_t *bytes, bool is_data, bool *changes_nothing)
{
    bool is_full = false;

    *changes_nothing = false;
    if (keeper->recorded_pages != NULL)
        return record_pages(keeper, file, address, address + size);
    /* Unchanged bytes are still written if they are raw data, since the write allocates them, or if
     * they lengthen a new file. */
    int error = record_exactly(keeper, file, address, address + size,
                               is_data && keeper->expects_unseen_writes ? NULL : bytes,
                               is_data || !keeper->made.flush.length ? NULL : changes_nothing, &is_full);
    return error || !is_full ? error : go_over_to_pages(keeper);
}

int h5b_keeper_expect_unseen_writes(h5b_keeper *keeper)
{
    bool is_news = !keeper->expects_unseen_writes && h5b_keeper_has_records(keeper);
    int error = is_news ? record_doubt(keeper, 0, 0) : 0;

    keeper->expects_unseen_writes = true;
    return error || !is_news ? error : h5b_keeper_save(keeper);
}

bool h5b_keeper_has_records(const h5b_keeper *keeper)
{
    return keeper->is_active && keeper->made.last_size;
}

int h5b_keeper_flush(h5b_keeper *keeper, int file, uint64_t length)
{
    h5b_flush flush = keeper->made.flush;
    uint8_t bytes[H5B_FLUSH_SIZE];
    int error;

    keeper->has_tried = false;
    if (!keeper->is_active || (keeper->made.last_size == 0 && length == flush.length))
        return 0;
    if ((error = describe_flush(&flush, file, length, NULL)))
        return error;
    h5b_flush_encode(&flush, bytes);
    if ((error = write_at(keeper, H5B_WRITER_SIZE, sizeof bytes, bytes)))
        return error;
    /* a small undo file is quicker to reuse */
    if (keeper->made.end > H5B_MAX_RECORD && !take_up(keeper))
        put_down(keeper, h5b_set_length(keeper->descriptor, H5B_FIRST_RECORD));
    keeper->made.flush = flush;
    forget_records(keeper);
    return 0;
}

void h5b_keeper_sync(h5b_keeper *keeper)
{
    if (!take_up(keeper))
        put_down(keeper, h5b_sync_data(keeper->descriptor));
}

int h5b_keeper_roll_back(h5b_keeper *keeper, int file)
{
    int error = take_up(keeper);

    if (!error)
        error = h5b_chain_roll_back(&keeper->saved, keeper->descriptor, file, true);
    return put_down(keeper, error);
}

int h5b_keeper_unwind(h5b_keeper *keeper, h5b_restorer *restore, void *context)
{
    int error = take_up(keeper);

    if (!error)
        error = h5b_chain_unwind(&keeper->saved, keeper->descriptor, restore, context);
    return put_down(keeper, error);
}
