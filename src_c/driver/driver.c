#include "driver.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "joining.h"
#include "recovery.h"
#include "sieve.h"

enum {
    DRIVER_NUMBER = 510,
    LOSS_STATUS = 120, /* what Python exits with if it cannot flush its own streams */
};

h5b_driver_status h5b_driver;

static h5b_file *files; /* the newest first */
static bool is_opening, wants_transaction, wants_empty, expects_flush, is_sieving;
static struct {
    bool is_read, is_on, is_off, is_lenient;
} locking_variable;

/* Errors. The wording is libhdf5's, since programs search messages for it. */

static herr_t fail(hid_t major, hid_t minor, const char *what, int error)
{
    H5Epush2(H5E_DEFAULT, "driver.c", "h5bind", 0, H5E_ERR_CLS, major, minor,
             "%s, errno = %d, error message = '%s'", what, error, strerror(error));
    return -1;
}

static void fail_to_open(int error, bool in_recovery)
{
    if (in_recovery && error < 0)
        H5Epush2(H5E_DEFAULT, "driver.c", "h5bind", 0, H5E_ERR_CLS, H5E_FILE, H5E_CANTOPENFILE,
                 "%s", h5b_recovery_problem(error));
    else if (in_recovery)
        fail(H5E_FILE, H5E_CANTOPENFILE,
             "an interrupted writer left it torn, and it cannot be rolled back", error);
    else
        fail(H5E_FILE, H5E_CANTOPENFILE,
             error == EWOULDBLOCK ? "unable to lock file" : "unable to open file", error);
}

/* Counts a file among those that take no changes, once its store has failed or is not ours. */
static void note_trouble(h5b_file *file)
{
    if (!file->is_troubled && (file->store.error || file->store.inherited)) {
        file->is_troubled = true;
        h5b_driver.troubled++;
    }
}

static void exit_with_loss(void)
{
    H5close(); /* the other files still have to be closed */
    fflush(NULL);
    _Exit(LOSS_STATUS);
}

const char *h5b_driver_cause(int error)
{
    if (error == ESTALE)
        return "it or its journal was moved or deleted while it was open";
    return error == H5B_ABANDONED ? "its transaction was abandoned" : strerror(error);
}

static void report_loss(const h5b_file *file, h5b_outcome outcome)
{
    static const char format[] = "Unable to write file '%s' (%s): %s";
    static const char *const outcomes[] = {
        [H5B_UNDONE] = "all changes since its last flush are lost, and it is as it was then",
        [H5B_EMPTIED] = "it was never flushed, so all of it is lost, and it is left empty",
        [H5B_UNDONE_BUT_DATA] = "all changes since its last flush are lost, and values that were "
                                "overwritten or deleted since then may be wrong",
        [H5B_NOT_UNDONE] = "it could not be taken back to its last flush, and may be damaged",
        [H5B_LEFT_FOR_RECOVERY] = "all changes since its last flush are lost, and h5bind restores "
                                  "that state when it next opens the file",
        [H5B_LEFT_AS_READERS_SAW] = "the changes that its SWMR readers could not see yet are lost",
    };
    static bool exit_is_arranged;
    int error = file->store.error;
    const char *cause = h5b_driver_cause(error);
    size_t size = sizeof format + strlen(file->name) + strlen(cause) + strlen(outcomes[outcome]);
    h5b_loss *loss = h5b_driver.is_exiting ? NULL : malloc(sizeof *loss + size);

    if (loss != NULL) {
        snprintf(loss->message, size, format, file->name, cause, outcomes[outcome]);
        loss->error = error;
        loss->next = h5b_driver.losses;
        h5b_driver.losses = loss;
        return;
    }
    fprintf(stderr, "h5bind: [Errno %d] ", error);
    fprintf(stderr, format, file->name, cause, outcomes[outcome]);
    fputc('\n', stderr);
    if (!exit_is_arranged)
        exit_is_arranged = atexit(exit_with_loss) == 0;
}

static void note_rollback(const char *name, int error)
{
    h5b_loss *notice = malloc(sizeof *notice + strlen(name) + 1);

    if (notice != NULL) {
        notice->error = error, notice->next = h5b_driver.rollbacks;
        strcpy(notice->message, name);
        h5b_driver.rollbacks = notice;
    }
}

/* Forks */

static void disown_files(void)
{
    h5b_driver.losses = h5b_driver.rollbacks = NULL; /* the parent reports them */
    for (h5b_file *file = files; file != NULL; file = file->next) {
        if (file->store.writable) {
            h5b_store_disown(&file->store);
            h5b_start_family(file);
            note_trouble(file);
        }
    }
}

/* The callbacks */

static void empty_sieve(void)
{
    h5b_store *store = h5b_sieve_empty();

    if (store != NULL)
        note_trouble((h5b_file *)((char *)store - offsetof(h5b_file, store)));
}

/* libhdf5 reads HDF5_USE_FILE_LOCKING once: from 1.12 as it starts, and before that at its first
 * call on a file. The driver reads it at the same moment, so that the two agree. */
static void read_locking_variable(void)
{
    if (locking_variable.is_read)
        return;
    const char *given = getenv("HDF5_USE_FILE_LOCKING"), *setting = given ? given : "";
    locking_variable.is_on = strcmp(setting, "TRUE") == 0 || strcmp(setting, "1") == 0;
    locking_variable.is_off = strcmp(setting, "FALSE") == 0 || strcmp(setting, "0") == 0;
    locking_variable.is_lenient = strcmp(setting, "BEST_EFFORT") == 0;
    locking_variable.is_read = true;
}

static void read_locking(h5b_file *file, hid_t fapl)
{
    hbool_t use = true, tolerate = false;

    read_locking_variable();
    H5Pget_file_locking(fapl, &use, &tolerate);
    file->wants_lock = locking_variable.is_on || locking_variable.is_lenient
                       || (use && !locking_variable.is_off);
    file->tolerates_no_locks = locking_variable.is_lenient || (tolerate && !locking_variable.is_on);
}

static unsigned store_flags(const h5b_file *file, unsigned flags)
{
    const char *undo = flags & H5F_ACC_RDWR ? getenv("H5BIND_UNDO") : NULL;
    bool does_without = flags & H5F_ACC_SWMR_WRITE || (undo != NULL && strcmp(undo, "0") == 0);

    return (flags & H5F_ACC_RDWR ? H5B_WRITE : 0) | (flags & H5F_ACC_CREAT ? H5B_CREATE : 0)
           | (flags & H5F_ACC_EXCL ? H5B_EXCLUSIVE | H5B_REPLACE : 0)
           | (flags & H5F_ACC_TRUNC ? H5B_REPLACE : 0) | (file->wants_lock ? 0 : H5B_UNLOCKED)
           | (flags & H5F_ACC_CREAT && wants_empty ? H5B_IF_EMPTY : 0)
           | (wants_transaction ? H5B_TRANSACTIONAL : does_without ? 0 : H5B_WITH_UNDO_FILE);
}

static int open_store(h5b_file *file, const char *name, unsigned flags, bool *in_recovery)
{
    h5b_recovered recovered;
    int error = h5b_store_open(&file->store, name, store_flags(file, flags), &recovered);

    *in_recovery = recovered.has_failed;
    if (recovered.has_discarded)
        note_rollback(name, 0);
    if (recovered.undo_did_not_fit)
        note_rollback(name, H5B_JOURNAL_FOREIGN);
    return error;
}

/* See joining.h for what it is to borrow a file. */
static int open_or_borrow(h5b_file *file, const char *name, unsigned flags, bool *in_recovery)
{
    int error = open_store(file, name, flags, in_recovery);

    if (is_opening || !(flags & H5F_ACC_RDWR) || !h5b_must_borrow(file, error, files))
        return error;
    if (!error)
        h5b_store_close(&file->store);
    error = open_store(file, name, 0, in_recovery);
    file->is_borrowed = true;
    file->store.writable = file->store.inherited = true;
    return error;
}

static H5FD_t *open_file(const char *name, unsigned flags, hid_t fapl, haddr_t limit)
{
    h5b_file *file = calloc(1, sizeof *file + strlen(name) + 1);
    bool in_recovery = false;
    int error = ENOMEM;

    (void)limit;
    if (file != NULL) {
        read_locking(file, fapl);
        error = open_or_borrow(file, name, flags, &in_recovery);
    }
    if (error) {
        free(file);
        fail_to_open(error, in_recovery);
        return NULL;
    }
    file->name = strcpy((char *)(file + 1), name);
    file->reads_live = file->is_followed = flags & H5F_ACC_SWMR_READ;
    h5b_driver.has_read_live |= file->reads_live;
    file->tolerates_no_locks &= !file->store.transaction;
    file->is_reached = !is_opening;
    h5b_choose_family(file, files);
    note_trouble(file);
    h5b_driver.files_reached += !is_opening;
    h5b_driver.frozen_files_reached += file->is_borrowed;
    file->is_provisional = is_opening;
    if (flags & H5F_ACC_SWMR_WRITE)
        h5b_store_go_live(&file->store);
    file->next = files;
    if (files != NULL)
        files->previous = file;
    files = file;
    return &file->base;
}

/* libhdf5 crashes after a close that fails, so this always reports success. */
static herr_t close_file(H5FD_t *base)
{
    h5b_file *file = (h5b_file *)base;

    empty_sieve();
    if (file->is_provisional && file->store.transaction)
        h5b_driver_abandon(file);
    h5b_outcome outcome = h5b_store_close(&file->store);
    bool is_news = !file->is_provisional && !file->loss_is_known && !file->store.inherited;
    if (file->store.error && is_news)
        report_loss(file, outcome);
    h5b_driver.troubled -= file->is_troubled;
    *(file->previous ? &file->previous->next : &files) = file->next;
    if (file->next != NULL)
        file->next->previous = file->previous;
    free(file);
    return 0;
}

static int compare_files(const H5FD_t *first, const H5FD_t *second)
{
    const h5b_file *a = (const h5b_file *)first, *b = (const h5b_file *)second;

    if (a->store.inode != b->store.inode)
        return a->store.inode < b->store.inode ? -1 : 1;
    if (a->store.device != b->store.device)
        return a->store.device < b->store.device ? -1 : 1;
    return (a->family > b->family) - (a->family < b->family);
}

/* These flags are sec2's, so that libhdf5 lays a file out in the same way. The flag for its sieve
 * buffer is left out: see sieve.h. */
static herr_t query(const H5FD_t *base, unsigned long *flags)
{
    const h5b_file *file = (const h5b_file *)base;

    *flags = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_ACCUMULATE_METADATA
             | H5FD_FEAT_AGGREGATE_SMALLDATA | H5FD_FEAT_SUPPORTS_SWMR_IO
             | H5FD_FEAT_DEFAULT_VFD_COMPATIBLE;
    /* With this flag, libhdf5 insists that a symbolic link leads to the descriptor's file. */
    if (file == NULL || !file->store.transaction || file->store.committed_length)
        *flags |= H5FD_FEAT_POSIX_COMPAT_HANDLE;
    return 0;
}

/* libhdf5 refuses to read beyond this address, which a reader takes from the superblock only once.
 * An SWMR writer does not keep the superblock's end up to date, and the file may also be shorter
 * than its contiguous data. */
static haddr_t get_allocated(const H5FD_t *base, H5FD_mem_t kind)
{
    const h5b_file *file = (const h5b_file *)base;
    h5b_facts status;

    if (file->reads_live && kind == H5FD_MEM_DRAW)
        return INT64_MAX;
    if (file->is_followed && !h5b_facts_of(file->store.descriptor, &status))
        return h5b_max(file->allocated, status.size);
    return file->allocated;
}

static herr_t set_allocated(H5FD_t *base, H5FD_mem_t kind, haddr_t address)
{
    h5b_file *file = (h5b_file *)base;

    (void)kind;
    h5b_move_end(&file->placement, &file->allocated, address);
    return 0;
}

static haddr_t allocate(H5FD_t *base, H5FD_mem_t kind, hid_t dxpl, hsize_t size)
{
    h5b_file *file = (h5b_file *)base;
    /* libhdf5 counts on the end of the file for a block that it aligns, and for a cache image. */
    const bool may_move = base->alignment <= 1 && kind != H5FD_MEM_SUPER;

    (void)dxpl;
    if (size > INT64_MAX / 2 || file->allocated > INT64_MAX / 2)
        return HADDR_UNDEF;
    return h5b_place(&file->placement, &file->allocated, size, may_move && kind != H5FD_MEM_DRAW);
}

static haddr_t get_length(const H5FD_t *base, H5FD_mem_t kind)
{
    (void)kind;
    return ((const h5b_file *)base)->store.length;
}

static herr_t get_handle(H5FD_t *base, hid_t fapl, void **handle)
{
    h5b_file *file = (h5b_file *)base;

    (void)fapl;
    /* Programs ask for the descriptor in order to call fsync. The undo file is synced too: after a
     * power cut, one from before the last flush would take back what they have synced. */
    if (!is_opening && h5b_driver_has_undo_file(file))
        h5b_keeper_sync(file->store.keeper);
    *handle = &file->store.descriptor;
    return 0;
}

/* Whether the sieve takes a read or write. If not, the sieve is empty afterwards. */
static bool is_sieved(const h5b_file *file, H5FD_mem_t kind)
{
    static const h5b_file *served;
    bool takes_it = is_sieving && kind == H5FD_MEM_DRAW;

    if (!takes_it || file != served)
        empty_sieve();
    served = file;
    return takes_it;
}

static bool fits(haddr_t address, size_t size)
{
    return address <= INT64_MAX && size <= INT64_MAX - address;
}

static herr_t read_file(H5FD_t *base, H5FD_mem_t kind, hid_t dxpl, haddr_t address, size_t size,
                        void *buffer)
{
    h5b_store *store = &((h5b_file *)base)->store;
    int error = EOVERFLOW;

    (void)dxpl;
    if (buffer == h5b_driver.chunk_buffer) {
        if (h5b_driver.skips_chunk) {
            h5b_driver.skipped = (h5b_range){address, address + size};
            return 0;
        }
        if (size < h5b_driver.chunk_size)
            return h5b_fail(H5E_IO, H5E_READERROR, "the chunk index gives a wrong size");
        size = h5b_driver.chunk_size; /* the rest is padding, which H5Dread passes over too */
    }
    if (fits(address, size))
        error = is_sieved((h5b_file *)base, kind)
                    ? h5b_sieve_read(store, address, size, buffer)
                    : h5b_store_read(store, address, size, buffer, kind == H5FD_MEM_DRAW);
    if (!error && kind == H5FD_MEM_SUPER && size > 4 && memcmp(buffer, "MDCI", 4) == 0)
        ((h5b_file *)base)->has_read_cache_image = true;
    note_trouble((h5b_file *)base);
    return error ? fail(H5E_IO, H5E_READERROR, "file read failed", error) : 0;
}

static herr_t write_file(H5FD_t *base, H5FD_mem_t kind, hid_t dxpl, haddr_t address, size_t size,
                         const void *buffer)
{
    h5b_file *file = (h5b_file *)base;
    int error = EOVERFLOW;

    (void)dxpl;
    if (fits(address, size))
        error = is_sieved(file, kind)
                    ? h5b_sieve_write(&file->store, address, size, buffer)
                    : h5b_store_write(&file->store, address, size, buffer, kind == H5FD_MEM_DRAW);
    note_trouble(file);
    return error ? fail(H5E_IO, H5E_WRITEERROR, "file write failed", error) : 0;
}

static herr_t truncate_file(H5FD_t *base, hid_t dxpl, hbool_t closing)
{
    h5b_file *file = (h5b_file *)base;

    empty_sieve();
    int error = file->store.writable ? h5b_store_resize(&file->store, file->allocated) : 0;

    (void)dxpl, (void)closing;
    note_trouble(file);
    return error ? fail(H5E_IO, H5E_SEEKERROR, "unable to extend file properly", error) : 0;
}

static herr_t flush_file(H5FD_t *base, hid_t dxpl, hbool_t closing)
{
    h5b_file *file = (h5b_file *)base;

    (void)dxpl, (void)closing;
    file->is_flushed = expects_flush;
    h5b_store_settle(&file->store);
    note_trouble(file);
    return 0;
}

static int lock_borrowed(h5b_store *store)
{
    int error = h5b_try_lock(store->descriptor, false);

    store->locked = !error;
    return error;
}

static herr_t lock_file(H5FD_t *base, hbool_t exclusive)
{
    h5b_file *file = (h5b_file *)base;
    int error = file->is_borrowed ? lock_borrowed(&file->store)
                                  : h5b_store_lock(&file->store, exclusive);

    if (error == 0 || (error == ENOSYS && file->tolerates_no_locks))
        return 0;
    return fail(H5E_VFL, H5E_CANTLOCKFILE, "unable to lock file", error);
}

static herr_t unlock_file(H5FD_t *base)
{
    int error = h5b_store_unlock(&((h5b_file *)base)->store);
    return error ? fail(H5E_VFL, H5E_CANTUNLOCKFILE, "unable to unlock file", error) : 0;
}

hid_t h5b_driver_register(void)
{
    H5FD_class_t driver;

    h5b_prepare_driver(&driver, DRIVER_NUMBER);
    driver.name = "h5bind";
    driver.open = open_file;
    driver.close = close_file;
    driver.cmp = compare_files;
    driver.query = query;
    driver.alloc = allocate;
    driver.get_eoa = get_allocated;
    driver.set_eoa = set_allocated;
    driver.get_eof = get_length;
    driver.get_handle = get_handle;
    driver.read = read_file;
    driver.write = write_file;
    driver.truncate = truncate_file;
    driver.flush = flush_file;
    driver.lock = lock_file;
    driver.unlock = unlock_file;
    if (h5b_loaded_version() >= 11200)
        read_locking_variable();
    if (h5b_on_fork(NULL, NULL, disown_files))
        return h5b_fail(H5E_RESOURCE, H5E_NOSPACE, "out of memory");
    return H5FDregister(&driver);
}

/* What the Cython layer calls */

/* Gives a new file a state to go back to. H5Fflush would change where libhdf5 puts things. */
static void commit_as_empty(h5b_file *file, hid_t identifier)
{
    h5b_store *store = &file->store;
    hid_t root = H5Gopen2(identifier, "/", H5P_DEFAULT);
    bool is_whole = root >= 0 && H5Gflush(root) >= 0;

    if (root >= 0)
        H5Gclose(root);
    if (is_whole && file->allocated > store->length) /* the end that the superblock claims */
        is_whole = !h5b_store_write(store, file->allocated - 1, 1, "", false);
    if (is_whole)
        h5b_store_commit(store);
    else
        h5b_store_give_up_undo_file(store);
    store->is_new = true;
    note_trouble(file);
}

/* Pages, and lists of free space that are stored, have to be allocated at the end of the file. */
static bool may_gather_metadata(hid_t fcpl)
{
    H5F_fspace_strategy_t strategy = H5F_FSPACE_STRATEGY_FSM_AGGR;
    hbool_t persists = false;
    hsize_t threshold;

    if (fcpl != H5P_DEFAULT && H5Pget_file_space_strategy(fcpl, &strategy, &persists, &threshold) < 0)
        return false;
    return strategy != H5F_FSPACE_STRATEGY_PAGE && !persists;
}

hid_t h5b_driver_open(const char *name, unsigned flags, hid_t fcpl, hid_t fapl, bool transactional)
{
    is_opening = true;
    wants_transaction = transactional;
    wants_empty = flags & H5F_ACC_EXCL;
    flags &= flags & H5F_ACC_TRUNC ? ~H5F_ACC_EXCL : ~0u;
    hid_t identifier = flags & (H5F_ACC_TRUNC | H5F_ACC_EXCL) ? H5Fcreate(name, flags, fcpl, fapl)
                                                              : H5Fopen(name, flags, fapl);
    is_opening = wants_transaction = wants_empty = false;
    for (h5b_file *file = files; identifier >= 0 && file && file->is_provisional; file = file->next) {
        file->is_provisional = false;
        /* Only a new file gathers its metadata. A reopened one would lose the unused room each
         * time. */
        if (flags & (H5F_ACC_TRUNC | H5F_ACC_EXCL))
            file->placement.gathers_metadata = may_gather_metadata(fcpl);
        if (h5b_driver_has_undo_file(file) && file->store.committed_length == 0)
            commit_as_empty(file, identifier);
    }
    return identifier;
}

bool h5b_driver_has_undo_file(const h5b_file *file)
{
    return file->store.wants_undo_file && h5b_keeper_is_active(file->store.keeper)
           && !file->is_troubled;
}

h5b_file *h5b_driver_next_reached(h5b_file *file, bool if_overwritten)
{
    for (file = file ? file->next : files; file != NULL; file = file->next)
        if (file->is_reached && file->store.writable && !file->store.transaction && !file->is_troubled
            && (!if_overwritten
                || (h5b_driver_has_undo_file(file) && h5b_keeper_has_records(file->store.keeper))))
            break;
    return file;
}

void h5b_driver_give_up_undo_file(h5b_file *file)
{
    h5b_store_give_up_undo_file(&file->store);
    note_trouble(file);
}

h5b_file *h5b_driver_find(unsigned long fileno)
{
    h5b_file *file = files;
    while (file != NULL && file->base.fileno != fileno)
        file = file->next;
    return file;
}

unsigned long h5b_driver_identity(unsigned long fileno)
{
    const h5b_file *file = h5b_driver_find(fileno);

    return file != NULL && file->twin ? file->twin : fileno;
}

void h5b_driver_start_sieving(void)
{
    is_sieving = true;
}

void h5b_driver_stop_sieving(void)
{
    is_sieving = false;
    empty_sieve();
}

void h5b_driver_follow(unsigned long fileno)
{
    for (h5b_file *file = files; file != NULL; file = file->next)
        if (!file->store.writable && !file->store.locked && (!fileno || file->base.fileno == fileno))
            file->is_followed = true;
}

bool h5b_driver_is_writing(const char *path)
{
    h5b_facts status;

    if (h5b_facts_at(path, &status))
        return false;
    h5b_store named = {.device = status.device, .inode = status.inode};
    for (const h5b_file *file = files; file != NULL; file = file->next)
        if (file->store.writable && !file->store.inherited
            && h5b_is_same_inode(&file->store, &named))
            return true;
    return false;
}

void h5b_driver_expect_flush(void)
{
    expects_flush = true;
}

h5b_file *h5b_driver_commit_flushed(bool succeeded)
{
    h5b_file *failed = NULL;

    expects_flush = false;
    for (h5b_file *file = files; file != NULL; file = file->next) {
        if (!file->is_flushed)
            continue;
        file->is_flushed = false;
        if (succeeded)
            h5b_store_commit(&file->store);
        note_trouble(file);
        if (file->is_troubled)
            failed = file;
    }
    return failed;
}

void h5b_driver_abandon(h5b_file *file)
{
    if (!file->store.error)
        file->store.error = H5B_ABANDONED;
    note_trouble(file);
}

void h5b_driver_go_live(h5b_file *file)
{
    h5b_store_go_live(&file->store);
    note_trouble(file);
}
