#include "recovery.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "side_file.h"

#define NAME_ROOM (PATH_MAX + sizeof H5B_JOURNAL_SUFFIX)

typedef struct {
    char path[PATH_MAX], journal[NAME_ROOM], undo_name[NAME_ROOM];
    unsigned options;
    h5b_findings *findings;

    int descriptor;
    int unwritable; /* why it is open only for reading */
    struct stat status;
    bool may_lock, is_locked;
    bool is_deserted; /* its writer is dead, or is taken to be */

    int undo_file;
    int unsigned_by; /* why the undo file does not give `writer` */
    h5b_writer writer;
} patient;

/* Side files */

static bool name_side_file(const char *path, const char *suffix, char name[NAME_ROOM])
{
    size_t length = strlen(path);
    if (length >= PATH_MAX)
        return false;
    strcpy((char *)memcpy(name, path, length) + length, suffix);
    return true;
}

bool h5b_has_side_file(const char *path, const char *suffix)
{
    char name[NAME_ROOM];
    return name_side_file(path, suffix, name) && access(name, F_OK) == 0;
}

void h5b_remove_side_file(const char *path, const char *suffix)
{
    char name[NAME_ROOM];
    if (name_side_file(path, suffix, name))
        unlink(name);
}

static int open_side_file(const char *name)
{
    const int flags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    int side = open(name, O_RDWR | flags); /* NFS locks no other */

    return side >= 0 || errno == ENOENT ? side : open(name, O_RDONLY | flags);
}

static void close_unlocked(int *descriptor, bool may_be_locked)
{
    if (*descriptor >= 0 && may_be_locked)
        flock(*descriptor, LOCK_UN); /* a child forked meanwhile would keep it */
    h5b_close(descriptor);
}

static void wait_for_lock(int descriptor)
{
    while (flock(descriptor, LOCK_EX) < 0 && errno == EINTR)
        continue;
}

/* Is the writer alive? */

/* In a folder such as /tmp, anyone can put a file beside one that they may not change. */
static bool is_by_a_stranger(const patient *file, const struct stat *side)
{
    char folder[PATH_MAX];
    struct stat status;

    if (side->st_uid == file->status.st_uid || side->st_uid == geteuid() || side->st_uid == 0)
        return false;
    strrchr(strcpy(folder, file->path), '/')[1] = '\0';
    return stat(folder, &status) < 0 || status.st_mode & S_ISVTX;
}

/* This takes no lock, so that a reader who polls a live writer is in nobody's way. */
static int look_for_writer(patient *file)
{
    struct stat status;

    file->unsigned_by = H5B_JOURNAL_MISSING;
    if ((file->undo_file = open_side_file(file->undo_name)) < 0)
        return 0;
    if (fstat(file->undo_file, &status) < 0 || !S_ISREG(status.st_mode)
        || is_by_a_stranger(file, &status)) {
        h5b_close(&file->undo_file);
        return 0;
    }
    if ((file->unsigned_by = h5b_writer_read(file->undo_file, &file->writer)))
        return 0;
    h5b_answer answer = h5b_writer_is_at_work(&file->writer, file->undo_file);
    /* A writer that finishes removes its undo file first, and then the next may have begun. */
    if (answer == H5B_YES || !h5b_has_name(AT_FDCWD, file->undo_name, file->undo_file))
        return EWOULDBLOCK;
    file->is_deserted = answer == H5B_NO;
    return 0;
}

/* Those who recover take turns at the undo file. A writer that has no lock on the file itself holds a
 * shared one there. */
static int take_turn(const patient *file)
{
    int error = h5b_try_lock(file->undo_file, true);

    if (error != EWOULDBLOCK || file->unsigned_by
        || (!file->is_deserted && h5b_try_lock(file->undo_file, false) == 0))
        return error;
    wait_for_lock(file->undo_file);
    return 0;
}

/* Opens the file and keeps writers out. The lock is a shared one, so that of several readers who
 * arrive together after a crash none is turned away. */
static int admit(patient *file)
{
    struct stat named;

    file->descriptor = open(file->path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
    file->unwritable = file->descriptor < 0 ? errno : 0;
    if (file->unwritable
        && (file->descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0)
        return errno;
    bool all_see_locks = h5b_reach_of_locks(file->descriptor) != H5B_LOCKS_UNKNOWN;
    file->may_lock = all_see_locks || !(file->options & H5B_SHUN_LOCKS);
    int error = file->may_lock ? h5b_try_lock(file->descriptor, false) : ENOLCK;
    file->is_locked = !error;
    if (!error && file->undo_file >= 0)
        error = take_turn(file);
    if (error == EWOULDBLOCK)
        return error;
    bool writer_locks = file->unsigned_by ? file->unsigned_by != H5B_JOURNAL_TOO_NEW
                                          : file->writer.holds_lock;
    file->is_deserted |= file->options & H5B_FORCE || (!error && all_see_locks && writer_locks);
    if (fstat(file->descriptor, &file->status) < 0 || stat(file->path, &named) < 0)
        return errno;
    /* A writer may have put a new file in its place, and holds the lock on that. */
    return named.st_ino == file->status.st_ino ? 0 : EWOULDBLOCK;
}

static bool is_torn(const patient *file)
{
    h5b_superblock superblock;
    return h5b_superblock_read(file->descriptor, &superblock) == 0 && h5b_is_marked(&superblock);
}

/* Nothing is changed. Readers go on as they would beside a live writer, and so does a writer unless
 * it would ruin a transaction, or build on half a flush. */
static int leave_alone(const patient *file)
{
    bool is_signed = file->unsigned_by == 0, is_too_new = file->unsigned_by == H5B_JOURNAL_TOO_NEW;
    bool has_transaction = (is_signed && file->writer.has_transaction)
                           || h5b_is_placeholder(&file->status) || access(file->journal, F_OK) == 0;
    h5b_chain chain;

    if (!is_signed && !is_too_new && !has_transaction)
        return is_torn(file) ? H5B_JOURNAL_MISSING : 0;
    file->findings->is_writer_unknown = true;
    if (file->options & H5B_TO_REPAIR || is_torn(file)
        || (has_transaction && file->options & (H5B_TO_CHANGE | H5B_TO_REPLACE)))
        return H5B_WRITER_UNKNOWN;
    if (!(file->options & H5B_TO_CHANGE))
        return 0;
    return is_too_new || (!h5b_chain_read(&chain, file->undo_file) && chain.last_size)
               ? H5B_WRITER_UNKNOWN
               : 0;
}

/* After a transaction */

static int use_journal(const patient *file, int journal)
{
    struct stat status;
    h5b_superblock superblock;

    /* Those who recover take turns, but only a torn file is worth a wait: the holder may also be a
     * writer that is building a new file, and whose old one has been moved or deleted. */
    if (file->may_lock && h5b_try_lock(journal, true) == EWOULDBLOCK) {
        if (!is_torn(file))
            return 0;
        wait_for_lock(journal);
    }
    if (fstat(journal, &status) < 0)
        return errno;
    if (status.st_nlink == 0 || !S_ISREG(status.st_mode))
        return H5B_JOURNAL_MISSING;
    if (file->unwritable)
        return file->unwritable;
    bool was_torn = is_torn(file);
    bool is_new_file = !h5b_is_journal(journal) && !h5b_superblock_read(journal, &superblock);
    int error = h5b_journal_roll_back(journal, file->descriptor);
    if (error)
        return error;
    bool was_cut = fstat(file->descriptor, &status) == 0 && status.st_size < file->status.st_size;
    bool is_removed = unlink(file->journal) == 0;
    file->findings->discarded = was_torn || was_cut || (is_new_file && is_removed);
    file->findings->changed = is_removed || was_torn;
    return 0;
}

/* Only one may do this, since straight afterwards a writer can take the name anew. */
static bool remove_placeholder(const patient *file)
{
    struct stat status;

    if (file->is_locked && h5b_try_lock(file->descriptor, true) != 0)
        return false;
    return fstat(file->descriptor, &status) == 0 && status.st_nlink && h5b_is_placeholder(&status)
           && unlink(file->path) == 0;
}

static int roll_back_transaction(const patient *file)
{
    int journal = open_side_file(file->journal);
    int error = journal >= 0      ? use_journal(file, journal)
                : errno == EACCES ? EACCES
                                  : H5B_JOURNAL_MISSING;

    close_unlocked(&journal, file->may_lock);
    return error && is_torn(file) ? error : 0;
}

/* After an ordinary writer */

static int apply_undo_file(const patient *file, h5b_view *view, bool *is_still_needed)
{
    h5b_chain chain;
    bool has_changes = false;
    int error = h5b_chain_read(&chain, file->undo_file);

    if (error || (error = h5b_chain_check(&chain, file->undo_file, file->descriptor, &has_changes)))
        return error > 0 ? error : 0; /* it is another file's, or that of no flush */
    /* What follows the end may be the work of another library's writer that has come since, and
     * takes no lock. A reader must do that one no harm. */
    bool cuts = file->options & (H5B_TO_CHANGE | H5B_TO_REPLACE | H5B_TO_REPAIR);
    error = file->unwritable ? file->unwritable
                             : h5b_chain_roll_back(&chain, file->undo_file, file->descriptor, cuts);
    file->findings->changed |= !file->unwritable;
    *is_still_needed = error != 0;
    if (error && view != NULL
        && !h5b_chain_to_pages(&chain, file->undo_file, file->descriptor, &view->pages, &view->length))
        error = 0;
    file->findings->discarded |= has_changes && !error;
    return has_changes || file->options & H5B_TO_REPAIR ? error : 0;
}

static int roll_back_writer(const patient *file, h5b_view *view)
{
    bool is_still_needed = false;

    if (file->undo_file < 0 || !h5b_has_name(AT_FDCWD, file->undo_name, file->undo_file))
        return 0;
    if (file->unsigned_by == H5B_JOURNAL_TOO_NEW)
        return H5B_UNDO_FILE_TOO_NEW;
    bool is_just_created = file->options & H5B_TO_REPLACE && file->status.st_size == 0;
    int error = file->unsigned_by || file->writer.has_transaction || is_just_created
                    ? 0
                    : apply_undo_file(file, view, &is_still_needed);
    if (!error && !is_still_needed && !file->unwritable) /* an empty one does no harm */
        file->findings->changed |= unlink(file->undo_name) == 0
                                   || (!file->unsigned_by && !h5b_set_length(file->undo_file, 0));
    return error;
}

static int clear_flag(const patient *file)
{
    h5b_superblock superblock;
    int error = h5b_superblock_read(file->descriptor, &superblock);

    if (error)
        return error != ENOENT ? error : file->findings->changed ? 0 : H5B_NOT_HDF5;
    unsigned flags = h5b_superblock_flags(superblock.bytes);
    if (flags == 0)
        return 0;
    if (!file->is_deserted || (flags & H5B_OPEN_FOR_SWMR && !(file->options & H5B_FORCE)))
        return H5B_WRITER_UNKNOWN;
    if ((error = file->unwritable) || (error = h5b_superblock_release(file->descriptor)))
        return error;
    file->findings->changed = true;
    return h5b_sync_data(file->descriptor);
}

static int treat(patient *file, h5b_view *view)
{
    int error;

    if (stat(file->path, &file->status) < 0)
        return errno;
    if (S_ISDIR(file->status.st_mode))
        return EISDIR;
    if ((error = look_for_writer(file)))
        return error;
    /* A writer is just starting or has just finished, and a lock would be in its way. */
    if (file->options & H5B_SHUN_LOCKS && file->unsigned_by && access(file->journal, F_OK) < 0
        && file->unsigned_by != H5B_JOURNAL_TOO_NEW && !h5b_is_placeholder(&file->status))
        return 0;
    if ((error = admit(file)))
        return error;
    if (!file->is_deserted)
        error = leave_alone(file);
    else if (!(error = roll_back_transaction(file)) && !(error = roll_back_writer(file, view))
             && h5b_is_placeholder(&file->status))
        file->findings->changed |= remove_placeholder(file);
    return error || !(file->options & H5B_TO_REPAIR) ? error : clear_flag(file);
}

int h5b_recover(const char *path, unsigned options, h5b_view *view, h5b_findings *findings)
{
    patient file = {.options = options, .findings = findings, .descriptor = -1, .undo_file = -1};

    *findings = (h5b_findings){0};
    if (realpath(path, file.path) == NULL)
        return errno;
    name_side_file(file.path, H5B_JOURNAL_SUFFIX, file.journal);
    name_side_file(file.path, H5B_UNDO_SUFFIX, file.undo_name);
    int error = treat(&file, view);
    close_unlocked(&file.undo_file, file.is_locked);
    close_unlocked(&file.descriptor, file.is_locked);
    return error;
}

const char *h5b_recovery_problem(int error)
{
#define TORN "an interrupted transaction left it torn, and "
    switch (error) {
    case H5B_JOURNAL_MISSING:
        return TORN "its journal is missing: put the file that ends in " H5B_JOURNAL_SUFFIX
                    " back beside it, under the same name";
    case H5B_JOURNAL_DAMAGED:
        return TORN "its journal is damaged";
    case H5B_JOURNAL_FOREIGN:
        return TORN "the journal beside it is that of another file or transaction";
    case H5B_JOURNAL_TOO_NEW:
        return TORN "its journal needs a later version of h5bind";
    case H5B_FILE_CHANGED:
        return TORN "it has been cut short since";
    case H5B_WRITER_UNKNOWN:
        return "its writer may be alive, since it uses SWMR or no lock would show it from here: once "
               "it is dead, use `h5bind recover --force`, or h5bind.recover with force=True";
    case H5B_UNDO_FILE_TOO_NEW:
        return "its writer died, and the file beside it that ends in " H5B_UNDO_SUFFIX
               " needs a later version of h5bind";
    case H5B_NOT_HDF5:
        return "file signature not found";
    default:
        return strerror(error);
    }
}
