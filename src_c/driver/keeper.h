/* Keeps a writer's undo file: what it has overwritten since the last flush, and who it is.
 *
 * Writing does not wait for the disk. A kill leaves all that was handed to the system, so it is enough
 * that a record is written before the bytes that it saves are overwritten.
 */
#ifndef H5B_DRIVER_KEEPER_H
#define H5B_DRIVER_KEEPER_H

#include "undo_file.h"

typedef struct h5b_keeper h5b_keeper;

/* For the file at `path`, which is no symbolic link. It touches nothing yet. NULL if it cannot.
 * `is_locking` says that the file will be locked before it is written. */
h5b_keeper *h5b_keeper_new(const char *path, bool is_locking);

/* For a file that is about to be created, so that there is no moment at which it is empty and has no
 * undo file. One that exists is left alone, since it may be a quicker creator's. */
void h5b_keeper_start_early(h5b_keeper *keeper);

/* Tries to make the undo file. `length` is that of the flushed file, and `superblock`, unless NULL, is
 * about to replace its own. Once it has failed or stopped, it is due again only after a flush. */
void h5b_keeper_start(h5b_keeper *keeper, int file, bool is_locked, uint64_t length,
                      const uint8_t *superblock);

/* These two take NULL too, as do the last three in this file. */
bool h5b_keeper_is_due(const h5b_keeper *keeper);
bool h5b_keeper_is_active(const h5b_keeper *keeper);

/* A transaction has its own journal, and uses the undo file only to say who writes. */
void h5b_keeper_announce_transaction(h5b_keeper *keeper, int file);

/* A longer write is recorded in steps, which stay in the processor's cache. */
#define H5B_RECORD_STEP ((size_t)256 << 10)

/* Whether a range has been written since the last flush. Its next record needs that on disk. */
bool h5b_keeper_has_recorded(const h5b_keeper *keeper, uint64_t address, size_t size);

/* Prepares the records for a write of up to H5B_RECORD_STEP bytes over flushed ones. The write itself
 * must wait for h5b_keeper_save. `*changes_nothing` says that it may be left out. */
int h5b_keeper_record(h5b_keeper *keeper, int file, uint64_t address, size_t size,
                      const uint8_t *bytes, bool is_data, bool *changes_nothing);
int h5b_keeper_save(h5b_keeper *keeper);

/* From now on raw data may change unseen, through a memory map. */
int h5b_keeper_expect_unseen_writes(h5b_keeper *keeper);

/* Whether anything has been overwritten since the last flush. */
bool h5b_keeper_has_records(const h5b_keeper *keeper);

/* Makes the file's present content, of this length, the one to go back to. */
int h5b_keeper_flush(h5b_keeper *keeper, int file, uint64_t length);

/* The one call that waits for the disk. */
void h5b_keeper_sync(h5b_keeper *keeper);

/* These use the records that have been saved. See undo_file.h. */
int h5b_keeper_roll_back(h5b_keeper *keeper, int file);
int h5b_keeper_unwind(h5b_keeper *keeper, h5b_restorer *restore, void *context);

/* Removes the undo file. If that fails, it is still active. */
int h5b_keeper_stop(h5b_keeper *keeper);

/* Leaves the undo file where it is. Safe straight after fork. */
void h5b_keeper_forget(h5b_keeper *keeper);

void h5b_keeper_free(h5b_keeper *keeper);

#endif
