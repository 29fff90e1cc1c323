/* The order of writes and syncs by which a store moves from one commit to the next.
 *
 * A new file is built under the journal's name, and its first commit renames it. After that,
 * appended bytes go straight to the file, where nothing refers to them yet, and committed pages are
 * overwritten only once the journal has them and the file bears the journal's mark.
 *
 * Once a file has lost its name, that name and the journal's may be another writer's. They are then
 * left alone, and the calls that need them fail with ESTALE.
 *
 * Each `int` result is 0 or an errno value. Closing may also give the reasons of journal.h.
 */
#ifndef H5B_DRIVER_TRANSACTION_H
#define H5B_DRIVER_TRANSACTION_H

#include "store.h"

/* Gives a store that has just been opened its `transaction`. */
int h5b_transaction_open(h5b_store *store, const char *path);

/* Starts the journal if need be. Call it before any change to the file on disk. */
int h5b_transaction_begin(h5b_store *store);

/* Moves the held pages to the file, which is torn from then until the commit. */
int h5b_transaction_spill(h5b_store *store);

/* Makes the present content the last commit, and returns once that would survive a power cut. */
int h5b_transaction_commit(h5b_store *store);

/* Rolls back what was not committed, and removes the side file unless that fails. */
int h5b_transaction_close(h5b_store *store);

/* In a forked child: closes its descriptors, after which closing it touches nothing. */
void h5b_transaction_forget(h5b_store *store);

#endif
