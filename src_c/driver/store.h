/* A file as an array of bytes that can go back to its last commit. Knows nothing of libhdf5.
 *
 * Writing never fails for want of space. The first error is kept in `error`; from then on nothing
 * reaches the disk, writes are held in memory where reads find them, and closing undoes the file.
 * No two threads may call in here at once.
 */
#ifndef H5B_DRIVER_STORE_H
#define H5B_DRIVER_STORE_H

#include "undo.h"

#include "keeper.h"
#include "status.h"
#include "waiting.h"

/* The memory for writes that wait: for a transaction's journal, or because the disk refused them. */
#ifndef H5B_HELD_LIMIT
#define H5B_HELD_LIMIT ((uint64_t)32 << 20)
#endif

enum {
    H5B_WRITE = 1,
    H5B_CREATE = 2,
    H5B_EXCLUSIVE = 4,
    H5B_REPLACE = 8, /* start empty; the old content goes only once the caller could lock it */
    H5B_TRANSACTIONAL = 16,
    H5B_WITH_UNDO_FILE = 32, /* unless it is transactional, or none can be kept */
    H5B_UNLOCKED = 64,       /* the caller will not lock it */
    H5B_IF_EMPTY = 128,      /* locking fails with EEXIST if another has filled it in the meantime */
};

typedef struct h5b_transaction h5b_transaction;

typedef struct {
    int descriptor;
    uint64_t device; /* with `inode`, the file that has the name, ... */
    uint64_t inode;  /* ... which until a new file's first commit is not that of `descriptor` */
    uint64_t links;
    bool writable, locked;
    bool must_empty;
    bool is_new;  /* the file's only commit is the one that made it an empty HDF5 file */
    bool is_view; /* the file cannot be rolled back on disk, so `held` shows its last flush */
    bool wants_undo_file;
    bool spares_content; /* H5B_IF_EMPTY */
    bool is_live;   /* others read while it is written, so nothing is ever taken back */
    bool inherited; /* through a fork, or otherwise not this process's to write */
    int error;
    h5b_stamp stamp; /* of the file at its opening, if it is read-only */

    uint64_t length;           /* as the caller sees it */
    uint64_t disk_length;      /* at least `committed_length` */
    uint64_t committed_length; /* what lies below must not be lost */
    uint64_t leftover_end;     /* from `length` to here, the disk has cut-off bytes, not zeros */

    h5b_pages held;      /* newer than the disk */
    h5b_range stale;     /* includes all raw data that is newer than the disk */
    h5b_range lost;      /* includes all raw data that there was no room to hold */
    h5b_waiting waiting; /* metadata that is newer than the disk; empty once `held` is not */
    h5b_undo undo;       /* used if there is neither a transaction nor an undo file */
    h5b_keeper *keeper;  /* may be NULL */
    h5b_transaction *transaction;
} h5b_store;

/* What closing did to a file whose `error` is set. */
typedef enum {
    H5B_UNDONE,
    H5B_EMPTIED,             /* it had never been committed */
    H5B_UNDONE_BUT_DATA,     /* overwritten raw data did not fit in the undo log */
    H5B_NOT_UNDONE,
    H5B_LEFT_FOR_RECOVERY,   /* the next opening will undo it */
    H5B_LEFT_AS_READERS_SAW, /* `is_live` */
} h5b_outcome;

/* What an opening has found of an earlier writer. */
typedef struct {
    bool has_failed;       /* the opening's result is one for h5b_recovery_problem */
    bool has_discarded;    /* the writer's changes since its last commit are gone */
    bool undo_did_not_fit; /* the writer's undo file was removed without being applied */
} h5b_recovered;

/* First recovers from a writer that died. */
int h5b_store_open(h5b_store *store, const char *path, unsigned flags, h5b_recovered *recovered);
int h5b_store_lock(h5b_store *store, bool exclusive);
int h5b_store_unlock(h5b_store *store);

/* The stamp that an open file has now. */
h5b_stamp h5b_stamp_of(int descriptor);

static inline bool h5b_is_same_inode(const h5b_store *a, const h5b_store *b)
{
    return a->device == b->device && a->inode == b->inode;
}

/* `is_data` tells raw data, of which there may be any amount, from metadata. */
int h5b_store_read(h5b_store *store, uint64_t address, size_t size, void *buffer, bool is_data);

/* These fail only if they cannot even hold the change in memory. */
int h5b_store_write(h5b_store *store, uint64_t address, size_t size, const void *buffer,
                    bool is_data);
int h5b_store_resize(h5b_store *store, uint64_t length);

/* Hands the writes that wait for the undo file to the system. */
void h5b_store_settle(h5b_store *store);

/* From now on raw data may change without a call here. */
void h5b_store_expect_unseen_writes(h5b_store *store);

/* Stops keeping the undo file until the next commit. A kill meanwhile leaves the file as it is. */
void h5b_store_give_up_undo_file(h5b_store *store);

/* For transaction.c and undoable.c: writes to the file itself, and saves nothing. */
int h5b_store_write_through(h5b_store *store, uint64_t address, size_t size, const uint8_t *bytes);

/* Makes the present content the one to go back to. Only a transaction waits for the disk. */
void h5b_store_commit(h5b_store *store);

/* Commits, ends any transaction or undo file, and sets `is_live`. */
void h5b_store_go_live(h5b_store *store);

/* Sets `inherited`, and gives up the share in the parent's lock. Safe straight after fork. */
void h5b_store_disown(h5b_store *store);

/* Commits or, if `error` is set, undoes. `error` is still valid afterwards. */
h5b_outcome h5b_store_close(h5b_store *store);

#endif
