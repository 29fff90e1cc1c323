/* A preloaded library that sees every call by which a process changes files in one folder.
 *
 * It can kill the process at one of them, make it fail, or log them all. It knows nothing of h5bind.
 * With FAIL_A_READ it counts reads instead, and makes one of those fail.
 * Syncs are counted and logged but not made, since no test here turns the power off.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

enum fault { NONE, KILL, FAIL_ONCE, FAIL_FROM_THEN_ON, FILL_UP, FAIL_A_READ };

static char folder[PATH_MAX];
static enum fault fault;
static long calls, fatal; /* with FILL_UP, `fatal` is the most bytes that a file may have */
static int log_descriptor = -1;

void inject_arm(const char *watched, int kind, long number, int log)
{
    snprintf(folder, sizeof folder, "%s", watched);
    fault = kind, fatal = number, log_descriptor = log, calls = 0;
}

long inject_calls(void)
{
    return calls;
}

static bool is_watched(int descriptor, const char *name)
{
    char link[32], path[PATH_MAX] = "";

    if (folder[0] == '\0')
        return false;
    if (name != NULL && name[0] == '/')
        return strncmp(name, folder, strlen(folder)) == 0;
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(descriptor == AT_FDCWD ? "/proc/self/cwd" : link, path, sizeof path - 1) > 0
           && strncmp(path, folder, strlen(folder)) == 0;
}

/* `end` is how long the call makes a file, at least. */
static bool fails(off64_t end)
{
    if (fault == FAIL_A_READ)
        return false;
    calls++;
    if (fault == KILL && calls == fatal)
        raise(SIGKILL);
    if ((fault == FAIL_ONCE && calls == fatal) || (fault == FAIL_FROM_THEN_ON && calls >= fatal)
        || (fault == FILL_UP && end > fatal)) {
        errno = ENOSPC;
        return true;
    }
    return false;
}

/* An entry is the line "call inode number size", and that many bytes. */
static void record(const char *call, int descriptor, off64_t number, const void *bytes, size_t size)
{
    struct stat status = {0};

    if (log_descriptor < 0)
        return;
    fstat(descriptor, &status);
    dprintf(log_descriptor, "%s %llu %lld %zu\n", call, (unsigned long long)status.st_ino,
            (long long)number, size);
    if (write(log_descriptor, bytes, size) != (ssize_t)size)
        _exit(99);
}

static const char *base(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

ssize_t pwrite64(int descriptor, const void *bytes, size_t size, off64_t offset)
{
    if (is_watched(descriptor, NULL)) {
        if (fault == FILL_UP && offset < fatal && offset + (off64_t)size > fatal)
            size = (size_t)(fatal - offset);
        if (fails(offset + (off64_t)size))
            return -1;
        record("write", descriptor, offset, bytes, size);
    }
    return REAL(pwrite64)(descriptor, bytes, size, offset);
}

ssize_t pread64(int descriptor, void *bytes, size_t size, off64_t offset)
{
    if (fault == FAIL_A_READ && is_watched(descriptor, NULL) && ++calls == fatal) {
        errno = EIO;
        return -1;
    }
    return REAL(pread64)(descriptor, bytes, size, offset);
}

int ftruncate64(int descriptor, off64_t length)
{
    if (is_watched(descriptor, NULL)) {
        if (fails(0)) /* a hole takes no room */
            return -1;
        record("truncate", descriptor, length, "", 0);
    }
    return REAL(ftruncate64)(descriptor, length);
}

int fsync(int descriptor)
{
    struct stat status;

    if (!is_watched(descriptor, NULL) || fstat(descriptor, &status) < 0)
        return REAL(fsync)(descriptor);
    if (fails(0))
        return -1;
    record(S_ISDIR(status.st_mode) ? "sync-folder" : "sync", descriptor, 0, "", 0);
    return 0;
}

int fdatasync(int descriptor)
{
    return fsync(descriptor);
}

int renameat(int from, const char *old, int to, const char *new)
{
    char names[2 * NAME_MAX + 2];

    if (is_watched(from, old)) {
        if (fails(0))
            return -1;
        snprintf(names, sizeof names, "%s/%s", base(old), base(new));
        record("rename", -1, 0, names, strlen(names));
    }
    return REAL(renameat)(from, old, to, new);
}

int rename(const char *old, const char *new)
{
    return renameat(AT_FDCWD, old, AT_FDCWD, new);
}

int unlinkat(int at, const char *path, int flags)
{
    if (is_watched(at, path)) {
        if (fails(0))
            return -1;
        record("unlink", -1, 0, base(path), strlen(base(path)));
    }
    return REAL(unlinkat)(at, path, flags);
}

int unlink(const char *path)
{
    return unlinkat(AT_FDCWD, path, 0);
}

static int open_or_create(int at, const char *path, int flags, va_list rest)
{
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    bool creates = flags & O_CREAT && is_watched(at, path) && faccessat(at, path, F_OK, 0) < 0;

    if (creates && fails(0))
        return -1;
    int descriptor = REAL(openat64)(at, path, flags, mode);
    if (creates && descriptor >= 0)
        record("create", descriptor, mode, base(path), strlen(base(path)));
    return descriptor;
}

int openat64(int at, const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int descriptor = open_or_create(at, path, flags, rest);
    va_end(rest);
    return descriptor;
}

int open64(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int descriptor = open_or_create(AT_FDCWD, path, flags, rest);
    va_end(rest);
    return descriptor;
}

int fchmod(int descriptor, mode_t mode)
{
    if (is_watched(descriptor, NULL))
        record("chmod", descriptor, mode, "", 0);
    return REAL(fchmod)(descriptor, mode);
}
