#include "side_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

bool h5b_has_name(int folder, const char *name, int descriptor)
{
    struct stat opened, named;

    return fstat(descriptor, &opened) == 0 && fstatat(folder, name, &named, AT_SYMLINK_NOFOLLOW) == 0
           && opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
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

int h5b_create_side_file(int folder, const char *name, int file, int *side)
{
    const int flags = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC;
    struct stat status;

    if (fstat(file, &status) < 0)
        return errno;
    *side = openat(folder, name, flags, 0600);
    if (*side < 0 && errno == EEXIST) {
        unlinkat(folder, name, 0);
        *side = openat(folder, name, flags, 0600);
    }
    if (*side < 0)
        return errno;
    mode_t mode = status.st_mode & 07777 & ~(mode_t)S_ISVTX;
    if (fchown(*side, status.st_uid, status.st_gid) < 0 && fchown(*side, -1, status.st_gid) < 0)
        mode &= ~(mode_t)070 | (mode & 07) << 3; /* our own group gets no more than anyone */
    copy_extended_attributes(file, *side);
    fchmod(*side, mode);
    return 0;
}
