#include "posix.h"

#include <sys/file.h>
#include <sys/mman.h>

#define MAX_CALL ((size_t)1 << 30) /* some systems refuse 2 GiB */

static size_t at_most(size_t size, size_t limit)
{
    return size < limit ? size : limit;
}

int h5b_read_at(int descriptor, uint64_t address, size_t size, void *buffer, size_t *found)
{
    size_t done = 0;
    while (done < size) {
        ssize_t count = pread(descriptor, (char *)buffer + done, at_most(size - done, MAX_CALL),
                              (off_t)(address + done));
        if (count > 0)
            done += (size_t)count;
        else if (count == 0)
            break;
        else if (errno != EINTR)
            return errno;
    }
    memset((char *)buffer + done, 0, size - done);
    if (found != NULL)
        *found = done;
    return 0;
}

int h5b_write_at(int descriptor, uint64_t address, size_t size, const void *buffer)
{
    size_t done = 0;
    while (done < size) {
        ssize_t count = pwrite(descriptor, (const char *)buffer + done,
                               at_most(size - done, MAX_CALL), (off_t)(address + done));
        if (count > 0)
            done += (size_t)count;
        else if (count == 0)
            return ENOSPC;
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

int h5b_write_back(int descriptor, uint64_t address, size_t size, const uint8_t *bytes)
{
    uint8_t present[512];

    if (h5b_write_at(descriptor, address, size, bytes) == 0)
        return 0;
    for (size_t done = 0, step; done < size; done += step) {
        step = at_most(size - done, sizeof present - (address + done) % sizeof present);
        int error = h5b_read_at(descriptor, address + done, step, present, NULL);
        size_t changed = step;
        while (!error && changed && present[changed - 1] == bytes[done + changed - 1])
            changed--;
        if (error || (error = h5b_write_at(descriptor, address + done, changed, bytes + done)))
            return error;
    }
    return 0;
}

void h5b_reserve(int descriptor, uint64_t address, size_t size)
{
#ifdef FALLOC_FL_KEEP_SIZE
    /* Only a hint: if it fails, the write will say why. */
    (void)!fallocate(descriptor, FALLOC_FL_KEEP_SIZE, (off_t)address, (off_t)size);
#else
    (void)descriptor, (void)address, (void)size;
#endif
}

int h5b_set_length(int descriptor, uint64_t length)
{
    while (ftruncate(descriptor, (off_t)length) < 0)
        if (errno != EINTR)
            return errno;
    return 0;
}

int h5b_sync_all(int descriptor)
{
#ifdef F_FULLFSYNC /* on macOS, fsync stops at the drive's cache */
    if (fcntl(descriptor, F_FULLFSYNC) == 0)
        return 0;
#endif
    while (fsync(descriptor) < 0)
        if (errno != EINTR)
            return errno;
    return 0;
}

void h5b_wait_for_writes(int descriptor)
{
    lseek(descriptor, 0, SEEK_DATA); /* it takes the inode's lock, which a write holds throughout */
}

int h5b_sync_data(int descriptor)
{
#ifdef __linux__
    while (fdatasync(descriptor) < 0)
        if (errno != EINTR)
            return errno;
    return 0;
#else
    return h5b_sync_all(descriptor);
#endif
}

int h5b_try_lock(int descriptor, bool exclusive)
{
    return h5b_errno_of(flock(descriptor, (exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB));
}

int h5b_wait_for_lock(int descriptor, bool exclusive)
{
    while (flock(descriptor, exclusive ? LOCK_EX : LOCK_SH) < 0)
        if (errno != EINTR)
            return errno;
    return 0;
}

int h5b_unlock(int descriptor)
{
    return h5b_errno_of(flock(descriptor, LOCK_UN));
}

void h5b_reopen_to_read(int descriptor)
{
    int own = -1;
#ifdef __linux__ /* where this also reaches a file that has lost its name */
    char link[H5B_LINK_ROOM];
    h5b_open(h5b_link_to(descriptor, link), 0, &own);
#else
    char path[H5B_PATH_ROOM];
    if (h5b_path_of(descriptor, path) && h5b_has_name(H5B_WORKING_FOLDER, path, descriptor))
        h5b_open(path, 0, &own);
#endif
    if (own >= 0 && dup2(own, descriptor) >= 0)
        fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    h5b_close(&own);
}

int h5b_map_over(void *address, size_t size, bool is_writable, int descriptor)
{
    const int access = is_writable ? PROT_READ | PROT_WRITE : PROT_READ;
    const void *mapped = mmap(address, size, access, MAP_SHARED | MAP_FIXED, descriptor, 0);
    return mapped == MAP_FAILED ? errno : 0;
}

int h5b_close(int *descriptor)
{
    const int error = *descriptor < 0 ? 0 : h5b_errno_of(close(*descriptor));

    *descriptor = -1;
    return error == EINTR ? 0 : error; /* it is closed all the same */
}
