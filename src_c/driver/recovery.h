/* Clearing up after a writer that died. */
#ifndef H5B_DRIVER_RECOVERY_H
#define H5B_DRIVER_RECOVERY_H

#include "undo_file.h"

/* An empty file with the sticky bit only keeps the name for a transaction's first commit. */
static inline bool h5b_is_placeholder(const h5b_facts *status)
{
    return status->is_regular && status->size == 0 && status->is_sticky;
}

/* Further reasons, beside errno values and those of journal.h, why a file is left as it is. */
enum {
    H5B_WRITER_UNKNOWN = -6, /* nothing shows whether its writer is alive */
    H5B_NOT_HDF5 = -7,
    H5B_UNDO_FILE_TOO_NEW = -8,
};

/* What the caller of h5b_recover is about to do, or asks for. */
enum {
    H5B_TO_CHANGE = 1,
    H5B_TO_REPLACE = 2,
    H5B_TO_REPAIR = 4, /* also clears the flag that says that the file is open for writing */
    H5B_FORCE = 8,     /* a writer that may be alive is taken for dead */
    H5B_SHUN_LOCKS = 16,
};

/* A file as it was at its last flush, for a reader who cannot take it back. */
typedef struct {
    h5b_pages pages;
    uint64_t length; /* 0 if the file itself will do */
} h5b_view;

typedef struct {
    bool changed;   /* anything has been changed on disk */
    bool discarded; /* a writer's changes have been discarded */
    bool is_writer_unknown;
    bool undo_did_not_fit; /* the undo file had bytes to restore, but no longer matched the file */
} h5b_findings;

/* Whether something has the name of that side file of `path`, which is not a symbolic link. */
bool h5b_has_side_file(const char *path, const char *suffix);
void h5b_remove_side_file(const char *path, const char *suffix);

/* Takes a file back to its last commit or flush, and removes its side files. It fails with
 * EWOULDBLOCK if a writer is alive, and otherwise only if the caller cannot go on. `view` may be
 * NULL; its pages are the caller's to clear. */
int h5b_recover(const char *path, unsigned options, h5b_view *view, h5b_findings *findings);

/* Says why h5b_recover failed, in words that follow the file's name. */
const char *h5b_recovery_problem(int error);

#endif
