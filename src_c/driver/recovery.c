#include "recovery.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define NAME_ROOM (H5B_PATH_ROOM + sizeof H5B_JOURNAL_SUFFIX)

/* The file that is being recovered, and what has been learned of it so far. */
typedef struct {
    char path[H5B_PATH_ROOM], journal[NAME_ROOM], undo_name[NAME_ROOM];
    unsigned options;
    h5b_findings *findings;

    int descriptor;
    int unwritable; /* the errno that kept it from being opened for writing */
    h5b_facts status;
    bool may_lock, is_locked;
    bool is_deserted; /* its writer is dead, or is taken to be */

    int undo_file;
    int writer_error; /* 0, or why `writer` could not be read from the undo file */
    h5b_writer writer;
} patient;

/* Side files */

static bool name_side_file(const char *path, const char *suffix, char name[NAME_ROOM])
{
    size_t length = strlen(path);
    if (length >= H5B_PATH_ROOM)
        return false;
    strcpy((char *)memcpy(name, path, length) + length, suffix);
    return true;
}

bool h5b_has_side_file(const char *path, const char *suffix)
{
    char name[NAME_ROOM];
    return name_side_file(path, suffix, name) && h5b_exists(name);
}

void h5b_remove_side_file(const char *path, const char *suffix)
{
    char name[NAME_ROOM];
    if (name_side_file(path, suffix, name))
        h5b_remove(H5B_WORKING_FOLDER, name);
}

static int open_side_file(const char *name, int *side)
{
    const unsigned how = H5B_OPEN_NO_LINK | H5B_OPEN_AT_ONCE;
    /* NFS locks only a writable descriptor */
    int error = h5b_open(name, how | H5B_OPEN_TO_WRITE, side);

    return !error || error == ENOENT ? error : h5b_open(name, how, side);
}

static void close_unlocked(int *descriptor, bool may_be_locked)
{
    if (*descriptor >= 0 && may_be_locked)
        h5b_unlock(*descriptor); /* a child forked meanwhile would keep the lock */
    h5b_close(descriptor);
}

/* Is the writer alive? */

/* In a folder such as /tmp, anyone can put a file beside one that they may not change. */
static bool is_by_a_stranger(const patient *file, const h5b_facts *side)
{
    char folder[H5B_PATH_ROOM];
    h5b_facts status;

    if (side->owner == file->status.owner || side->owner == h5b_user_id() || side->owner == 0)
        return false;
    strrchr(strcpy(folder, file->path), '/')[1] = '\0';
    return h5b_facts_at(folder, &status) || status.is_sticky;
}

/* Opens the undo file, and fails with EWOULDBLOCK if the writer that it names is alive.
 * This takes no lock, so that a reader who polls a live writer is in nobody's way. */
static int look_for_writer(patient *file)
{
    h5b_facts status;

    file->writer_error = H5B_JOURNAL_MISSING;
    if (open_side_file(file->undo_name, &file->undo_file))
        return 0;
    if (h5b_facts_of(file->undo_file, &status) || !status.is_regular
        || is_by_a_stranger(file, &status)) {
        h5b_close(&file->undo_file);
        return 0;
    }
    if ((file->writer_error = h5b_writer_read(file->undo_file, &file->writer)))
        return 0;
    h5b_answer answer = h5b_writer_is_at_work(&file->writer, file->undo_file);
    /* A writer that finishes removes its undo file first, and then the next may have begun. */
    if (answer == H5B_YES || !h5b_has_name(H5B_WORKING_FOLDER, file->undo_name, file->undo_file))
        return EWOULDBLOCK;
    file->is_deserted = answer == H5B_NO;
    return 0;
}

/* Processes that recover a file take turns by locking its undo file. A writer that has no lock on
 * the file itself holds a shared lock on the undo file. */
static int take_turn(const patient *file)
{
    int error = h5b_try_lock(file->undo_file, true);

    if (error != EWOULDBLOCK || file->writer_error
        || (!file->is_deserted && h5b_try_lock(file->undo_file, false) == 0))
        return error;
    h5b_wait_for_lock(file->undo_file, true);
    return 0;
}

/* Opens the file and keeps writers out. The lock is a shared one, so that of several readers who
 * arrive together after a crash none is turned away. */
static int open_and_lock(patient *file)
{
    h5b_facts named;
    int error;

    file->unwritable = h5b_open(file->path, H5B_OPEN_TO_WRITE | H5B_OPEN_AT_ONCE, &file->descriptor);
    if (file->unwritable && (error = h5b_open(file->path, H5B_OPEN_AT_ONCE, &file->descriptor)))
        return error;
    bool all_see_locks = h5b_reach_of_locks(file->descriptor) != H5B_LOCKS_UNKNOWN;
    file->may_lock = all_see_locks || !(file->options & H5B_SHUN_LOCKS);
    error = file->may_lock ? h5b_try_lock(file->descriptor, false) : ENOLCK;
    file->is_locked = !error;
    if (!error && file->undo_file >= 0)
        error = take_turn(file);
    if (error == EWOULDBLOCK)
        return error;
    bool writer_locks = file->writer_error ? file->writer_error != H5B_JOURNAL_TOO_NEW
                                           : file->writer.holds_lock;
    file->is_deserted |= file->options & H5B_FORCE || (!error && all_see_locks && writer_locks);
    if ((error = h5b_facts_of(file->descriptor, &file->status))
        || (error = h5b_facts_at(file->path, &named)))
        return error;
    /* A writer may have put a new file in its place, and holds the lock on that. */
    return named.inode == file->status.inode ? 0 : EWOULDBLOCK;
}

static bool is_torn(const patient *file)
{
    h5b_superblock superblock;
    return h5b_superblock_read(file->descriptor, &superblock) == 0 && h5b_is_marked(&superblock);
}

/* For a file that is not recovered. Readers go on as they would beside a live writer. So does a
 * writer, unless it would ruin a transaction or build on half a flush. */
static int leave_alone(const patient *file)
{
    bool names_writer = file->writer_error == 0;
    bool is_too_new = file->writer_error == H5B_JOURNAL_TOO_NEW;
    bool has_transaction = (names_writer && file->writer.has_transaction)
                           || h5b_is_placeholder(&file->status) || h5b_exists(file->journal);
    h5b_chain chain;

    if (!names_writer && !is_too_new && !has_transaction)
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
    h5b_facts status;
    h5b_superblock superblock;
    int error;

    /* Recovering processes take turns, but only a torn file is worth a wait: the lock's holder may
     * also be a writer that is building a new file, and whose old one has been moved or deleted. */
    if (file->may_lock && h5b_try_lock(journal, true) == EWOULDBLOCK) {
        if (!is_torn(file))
            return 0;
        h5b_wait_for_lock(journal, true);
    }
    if ((error = h5b_facts_of(journal, &status)))
        return error;
    if (status.links == 0 || !status.is_regular)
        return H5B_JOURNAL_MISSING;
    if (file->unwritable)
        return file->unwritable;
    bool was_torn = is_torn(file);
    bool is_new_file = !h5b_is_journal(journal) && !h5b_superblock_read(journal, &superblock);
    if ((error = h5b_journal_roll_back(journal, file->descriptor)))
        return error;
    bool was_cut = !h5b_facts_of(file->descriptor, &status) && status.size < file->status.size;
    bool is_removed = !h5b_remove(H5B_WORKING_FOLDER, file->journal);
    file->findings->discarded = was_torn || was_cut || (is_new_file && is_removed);
    file->findings->changed = is_removed || was_torn;
    return 0;
}

/* Only one process may do this, since straight afterwards a writer can take the name anew. */
static bool remove_placeholder(const patient *file)
{
    h5b_facts status;

    if (file->is_locked && h5b_try_lock(file->descriptor, true) != 0)
        return false;
    return !h5b_facts_of(file->descriptor, &status) && status.links && h5b_is_placeholder(&status)
           && !h5b_remove(H5B_WORKING_FOLDER, file->path);
}

static int roll_back_transaction(const patient *file)
{
    int journal, error = open_side_file(file->journal, &journal);

    if (error != EACCES)
        error = error ? H5B_JOURNAL_MISSING : use_journal(file, journal);
    close_unlocked(&journal, file->may_lock);
    return error && is_torn(file) ? error : 0;
}

/* After an ordinary writer */

/* Whether the caller should hear that an undo file is removed unused. That does not matter if the
 * writer overwrote nothing, if an earlier recovery has applied the records, or if the file's
 * content is gone in any case. */
static bool is_worth_telling(const patient *file, const h5b_chain *chain)
{
    return chain->last_size && chain->flush.length && !chain->flush.is_returning
           && file->status.size && !file->unwritable && !(file->options & H5B_TO_REPLACE);
}

static int apply_undo_file(const patient *file, h5b_view *view, bool *is_still_needed)
{
    h5b_chain chain;
    bool has_changes = false;
    int error = h5b_chain_read(&chain, file->undo_file);

    if (!error)
        error = h5b_chain_check(&chain, file->undo_file, file->descriptor, &has_changes);
    file->findings->undo_did_not_fit =
        error == H5B_JOURNAL_FOREIGN && is_worth_telling(file, &chain);
    if (error)
        return error > 0 ? error : 0; /* the undo file is another file's, or records no flush */
    /* What follows the end may be the work of another library's writer that has come since, and
     * takes no lock. So a reader does not cut it off. */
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

    if (file->undo_file < 0 || !h5b_has_name(H5B_WORKING_FOLDER, file->undo_name, file->undo_file))
        return 0;
    if (file->writer_error == H5B_JOURNAL_TOO_NEW)
        return H5B_UNDO_FILE_TOO_NEW;
    if (file->writer_error > 0) /* the disk has failed to give the header, which may yet be whole */
        return file->writer_error;
    bool is_just_created = file->options & H5B_TO_REPLACE && file->status.size == 0;
    int error = file->writer_error || file->writer.has_transaction || is_just_created
                    ? 0
                    : apply_undo_file(file, view, &is_still_needed);
    if (!error && !is_still_needed && !file->unwritable) /* an empty undo file does no harm */
        file->findings->changed |= !h5b_remove(H5B_WORKING_FOLDER, file->undo_name)
                                   || (!file->writer_error && !h5b_set_length(file->undo_file, 0));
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

static int recover_file(patient *file, h5b_view *view)
{
    int error;

    if ((error = h5b_facts_at(file->path, &file->status)))
        return error;
    if (file->status.is_folder)
        return EISDIR;
    if ((error = look_for_writer(file)))
        return error;
    /* A writer is just starting or has just finished, and a lock would be in its way. */
    if (file->options & H5B_SHUN_LOCKS && file->writer_error && !h5b_exists(file->journal)
        && file->writer_error != H5B_JOURNAL_TOO_NEW && !h5b_is_placeholder(&file->status))
        return 0;
    if ((error = open_and_lock(file)))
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
    int error = h5b_resolve(path, file.path);
    if (error)
        return error;
    name_side_file(file.path, H5B_JOURNAL_SUFFIX, file.journal);
    name_side_file(file.path, H5B_UNDO_SUFFIX, file.undo_name);
    error = recover_file(&file, view);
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
        return TORN "the journal beside it belongs to another file or transaction";
    case H5B_JOURNAL_TOO_NEW:
        return TORN "its journal needs a later version of h5bind";
    case H5B_FILE_CHANGED:
        return TORN "the file has been cut short since then";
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
