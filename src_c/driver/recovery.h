/* Clearing up after a writer that died. */
#ifndef H5B_DRIVER_RECOVERY_H
#define H5B_DRIVER_RECOVERY_H

#include "journal.h"

#include <sys/stat.h>

/* The mode bit of an empty file that only keeps the name for a transaction's first commit. */
#define H5B_PLACEHOLDER S_ISVTX

static inline bool h5b_is_placeholder(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_size == 0 && status->st_mode & H5B_PLACEHOLDER;
}

/* Further reasons, beside errno values and those of journal.h, why a file is left as it is. */
enum {
    H5B_WRITER_UNKNOWN = -6, /* no lock would show whether its writer is alive */
    H5B_NOT_HDF5 = -7,
};

/* Whether something has the name of the journal of `path`, which is not a symbolic link. */
bool h5b_has_journal(const char *path);
void h5b_remove_journal(const char *path);

/* Rolls back an interrupted transaction and removes its side file. It fails only if the file is
 * torn and stays so, or with EWOULDBLOCK if a writer has it. `force` does without locks. */
int h5b_recover_transaction(const char *path, bool force, bool *changed);

/* Does that, and clears the flag that says that the file is open for writing. */
int h5b_recover(const char *path, bool force, bool *changed);

/* Says why a call above failed, in words that follow the file's name. */
const char *h5b_recovery_problem(int error);

#endif
