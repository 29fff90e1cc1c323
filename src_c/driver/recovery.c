#include "recovery.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define NAME_ROOM (PATH_MAX + sizeof H5B_JOURNAL_SUFFIX)

typedef struct {
    char path[PATH_MAX], journal[NAME_ROOM];
    int descriptor;
    int unwritable; /* why it is open only for reading */
    bool unguarded; /* its file system has no locks */
    struct stat status;
} patient;

static bool name_journal(const char *path, char journal[NAME_ROOM])
{
    size_t length = strlen(path);
    if (length >= PATH_MAX)
        return false;
    memcpy(journal, path, length);
    memcpy(journal + length, H5B_JOURNAL_SUFFIX, sizeof H5B_JOURNAL_SUFFIX);
    return true;
}

bool h5b_has_journal(const char *path)
{
    char journal[NAME_ROOM];
    return name_journal(path, journal) && access(journal, F_OK) == 0;
}

void h5b_remove_journal(const char *path)
{
    char journal[NAME_ROOM];
    if (name_journal(path, journal))
        unlink(journal);
}

/* Opens the file and keeps writers out. The lock is a shared one, so that of several readers who
 * arrive together after a crash none is turned away. */
static int admit(patient *file, const char *path)
{
    struct stat named;

    file->descriptor = -1;
    if (realpath(path, file->path) == NULL)
        return errno;
    name_journal(file->path, file->journal);
    file->descriptor = open(file->path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
    file->unwritable = file->descriptor < 0 ? errno : 0;
    if (file->unwritable && (file->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0)
        return errno;
    int error = h5b_try_lock(file->descriptor, false);
    if (error == EWOULDBLOCK)
        return error;
    file->unguarded = error != 0;
    if (fstat(file->descriptor, &file->status) < 0 || stat(file->path, &named) < 0)
        return errno;
    if (S_ISDIR(named.st_mode))
        return EISDIR;
    /* A writer may have put a new file in its place, and holds the lock on that. */
    return named.st_ino == file->status.st_ino ? 0 : EWOULDBLOCK;
}

static void discharge(patient *file)
{
    if (file->descriptor >= 0)
        flock(file->descriptor, LOCK_UN); /* a child forked meanwhile would keep it */
    h5b_close(&file->descriptor);
}

static bool is_torn(const patient *file)
{
    h5b_superblock superblock;
    return h5b_superblock_read(file->descriptor, &superblock) == 0 && h5b_is_marked(&superblock);
}

static int use_journal(const patient *file, int journal, bool *changed)
{
    struct stat status;

    /* Those who recover take turns, but only a torn file is worth a wait: the holder may also be a
     * writer that is building a new file, and whose old one has been moved or deleted. */
    if (h5b_try_lock(journal, true) == EWOULDBLOCK) {
        if (!is_torn(file))
            return 0;
        while (flock(journal, LOCK_EX) < 0 && errno == EINTR)
            continue;
    }
    if (fstat(journal, &status) < 0)
        return errno;
    if (status.st_nlink == 0 || !S_ISREG(status.st_mode))
        return H5B_JOURNAL_MISSING;
    if (file->unwritable)
        return file->unwritable;
    bool was_torn = is_torn(file);
    int error = h5b_journal_roll_back(journal, file->descriptor);
    if (error)
        return error;
    *changed = unlink(file->journal) == 0 || was_torn;
    return 0;
}

/* Only one may do this, since straight afterwards a writer can take the name anew. */
static bool remove_placeholder(const patient *file, bool force)
{
    struct stat status;

    if (file->unguarded ? !force : h5b_try_lock(file->descriptor, true) != 0)
        return false;
    return fstat(file->descriptor, &status) == 0 && status.st_nlink && h5b_is_placeholder(&status)
           && unlink(file->path) == 0;
}

static int roll_back(const patient *file, bool force, bool *changed)
{
    const int flags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    int error, journal = open(file->journal, O_RDWR | flags); /* NFS locks no other */

    if (journal < 0)
        journal = open(file->journal, O_RDONLY | flags);
    if (journal < 0)
        error = errno == EACCES ? EACCES : H5B_JOURNAL_MISSING;
    else if (file->unguarded && !force)
        error = H5B_WRITER_UNKNOWN;
    else
        error = use_journal(file, journal, changed);
    if (journal >= 0)
        flock(journal, LOCK_UN);
    h5b_close(&journal);
    return error && is_torn(file) ? error : 0;
}

static int clear_flag(const patient *file, bool force, bool *changed)
{
    h5b_superblock superblock;
    int error = h5b_superblock_read(file->descriptor, &superblock);

    if (error)
        return error != ENOENT ? error : *changed ? 0 : H5B_NOT_HDF5;
    unsigned flags = h5b_superblock_flags(superblock.bytes);
    if (flags == 0)
        return 0;
    if (!force && (file->unguarded || flags & H5B_OPEN_FOR_SWMR))
        return H5B_WRITER_UNKNOWN;
    if ((error = file->unwritable) || (error = h5b_superblock_release(file->descriptor)))
        return error;
    *changed = true;
    return h5b_sync_data(file->descriptor);
}

static int recover(const char *path, bool force, bool with_flag, bool *changed)
{
    patient file;
    int error = admit(&file, path);

    *changed = false;
    if (!error)
        error = roll_back(&file, force, changed);
    if (!error && h5b_is_placeholder(&file.status))
        *changed |= remove_placeholder(&file, force);
    if (!error && with_flag)
        error = clear_flag(&file, force, changed);
    discharge(&file);
    return error;
}

int h5b_recover_transaction(const char *path, bool force, bool *changed)
{
    return recover(path, force, false, changed);
}

int h5b_recover(const char *path, bool force, bool *changed)
{
    return recover(path, force, true, changed);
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
        return "its writer may be alive, since it uses SWMR or the file system has no locks: "
               "once it is dead, recover with force=True or --force";
    case H5B_NOT_HDF5:
        return "file signature not found";
    default:
        return strerror(error);
    }
}
