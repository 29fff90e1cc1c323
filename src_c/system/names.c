#include "posix.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

_Static_assert(H5B_PATH_ROOM >= PATH_MAX, "realpath and F_GETPATH may fill PATH_MAX bytes");

static int base(int folder)
{
    return folder == H5B_WORKING_FOLDER ? AT_FDCWD : folder;
}

static int take_facts(int result, const struct stat *status, h5b_facts *facts)
{
    if (result < 0)
        return errno;
#ifdef __APPLE__
    const struct timespec changed = status->st_ctimespec;
#else
    const struct timespec changed = status->st_ctim;
#endif
    *facts = (h5b_facts){
        .device = (uint64_t)status->st_dev,
        .inode = status->st_ino,
        .size = (uint64_t)status->st_size,
        .links = status->st_nlink,
        .changed = (int64_t)changed.tv_sec * 1000000000 + changed.tv_nsec,
        .owner = status->st_uid,
        .is_regular = S_ISREG(status->st_mode),
        .is_folder = S_ISDIR(status->st_mode),
        .is_sticky = status->st_mode & S_ISVTX,
    };
    return 0;
}

int h5b_facts_of(int descriptor, h5b_facts *facts)
{
    struct stat status;
    return take_facts(fstat(descriptor, &status), &status, facts);
}

int h5b_facts_at(const char *path, h5b_facts *facts)
{
    struct stat status;
    return take_facts(stat(path, &status), &status, facts);
}

bool h5b_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool h5b_is_name_free(const char *path)
{
    struct stat status;
    return lstat(path, &status) < 0 && errno == ENOENT;
}

bool h5b_has_name(int folder, const char *name, int descriptor)
{
    struct stat opened, named;

    return fstat(descriptor, &opened) == 0
           && fstatat(base(folder), name, &named, AT_SYMLINK_NOFOLLOW) == 0
           && opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

int h5b_resolve(const char *path, char *resolved)
{
    return realpath(path, resolved) == NULL ? errno : 0;
}

int h5b_working_folder(char *path)
{
    return getcwd(path, H5B_PATH_ROOM) == NULL ? errno : 0;
}

bool h5b_path_of(int descriptor, char *path)
{
#if defined __linux__
    char link[H5B_LINK_ROOM];
    ssize_t length = readlink(h5b_link_to(descriptor, link), path, H5B_PATH_ROOM - 1);

    path[length > 0 ? length : 0] = '\0';
    return length > 0;
#elif defined F_GETPATH
    return fcntl(descriptor, F_GETPATH, path) == 0;
#else
    (void)descriptor, (void)path;
    return false;
#endif
}

int h5b_open(const char *path, unsigned how, int *descriptor)
{
    const int flags = O_CLOEXEC | (how & H5B_OPEN_TO_WRITE ? O_RDWR : O_RDONLY)
                      | (how & H5B_OPEN_OR_CREATE ? O_CREAT : 0)
                      | (how & H5B_OPEN_ONLY_NEW ? O_EXCL : 0)
                      | (how & H5B_OPEN_NO_LINK ? O_NOFOLLOW : 0)
                      | (how & H5B_OPEN_AT_ONCE ? O_NONBLOCK : 0)
                      | (how & H5B_OPEN_FOLDER ? O_DIRECTORY : 0);

    while ((*descriptor = open(path, flags, how & H5B_OPEN_STICKY ? 0666 | S_ISVTX : 0666)) < 0)
        if (errno != EINTR)
            return errno == EMLINK ? ELOOP : errno; /* FreeBSD reports a link as EMLINK */
    return 0;
}

static void copy_extended_attributes(int from, int to)
{
#ifdef __linux__ /* access control lists are among them */
    enum { ROOM = 1 << 16 }; /* the kernel's limit for the list, and for a value */
    char *names = malloc(2 * ROOM);
    ssize_t length = names == NULL ? 0 : flistxattr(from, names, ROOM);

    fremovexattr(to, "system.posix_acl_access"); /* the folder's default */
    for (ssize_t at = 0; at < length; at += (ssize_t)strlen(names + at) + 1) {
        ssize_t size = fgetxattr(from, names + at, names + ROOM, ROOM);
        if (size >= 0)
            fsetxattr(to, names + at, names + ROOM, (size_t)size, 0);
    }
    free(names);
#else
    (void)from, (void)to;
#endif
}

int h5b_create_like(int folder, const char *name, int model, int *descriptor)
{
    const int flags = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC;
    struct stat status;

    if (fstat(model, &status) < 0)
        return errno;
    *descriptor = openat(base(folder), name, flags, 0600);
    if (*descriptor < 0 && errno == EEXIST) {
        unlinkat(base(folder), name, 0);
        *descriptor = openat(base(folder), name, flags, 0600);
    }
    if (*descriptor < 0)
        return errno;
    mode_t mode = status.st_mode & 07777 & ~(mode_t)S_ISVTX;
    if (fchown(*descriptor, status.st_uid, status.st_gid) < 0
        && fchown(*descriptor, -1, status.st_gid) < 0)
        mode &= ~(mode_t)070 | (mode & 07) << 3; /* our own group gets no more than anyone */
    copy_extended_attributes(model, *descriptor);
    fchmod(*descriptor, mode);
    return 0;
}

int h5b_remove(int folder, const char *name)
{
    return h5b_errno_of(folder == H5B_WORKING_FOLDER ? unlink(name) : unlinkat(folder, name, 0));
}

int h5b_rename(int folder, const char *name, const char *new_name)
{
    return h5b_errno_of(renameat(base(folder), name, base(folder), new_name));
}
