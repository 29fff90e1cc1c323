/* Changing a file that has no transaction, so that it can go back to its last commit.
 *
 * What is overwritten is saved in the undo file, which outlasts a kill. Where none can be kept it is
 * saved in memory, which still helps if the disk fills up.
 */
#ifndef H5B_DRIVER_UNDOABLE_H
#define H5B_DRIVER_UNDOABLE_H

#include "store.h"

/* Starts the undo file if one is due. Call it before any change: for a write, pass its range and
 * bytes, and otherwise a `size` of 0. */
int h5b_undoable_begin(h5b_store *store, uint64_t address, size_t size, const uint8_t *bytes);

/* Small writes over committed metadata may stay in `store->waiting`, until h5b_undoable_settle. */
int h5b_undoable_write(h5b_store *store, uint64_t address, size_t size, const uint8_t *bytes,
                       bool is_data);

/* Saves the records of the writes that wait, and then hands those writes to the system. */
int h5b_undoable_settle(h5b_store *store);

/* Does without the undo file until the next commit. */
int h5b_undoable_give_up(h5b_store *store);

/* Makes the present content the one to go back to. The last commit also removes the undo file. */
int h5b_undoable_commit(h5b_store *store, bool is_last);

/* Takes a file whose store has failed back to its last commit, and says how far that worked. */
h5b_outcome h5b_undoable_roll_back(h5b_store *store);

#endif
