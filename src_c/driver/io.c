#define _GNU_SOURCE /* for fallocate */
#include "io.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define MAX_CALL ((size_t)1 << 30) /* some systems refuse 2 GiB */

int h5b_read_at(int descriptor, uint64_t address, size_t size, void *buffer, size_t *found)
{
    size_t done = 0;
    while (done < size) {
        ssize_t count = pread(descriptor, (char *)buffer + done, h5b_min(size - done, MAX_CALL),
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
                               h5b_min(size - done, MAX_CALL), (off_t)(address + done));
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
        step = h5b_min(size - done, sizeof present - (address + done) % sizeof present);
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
    return flock(descriptor, (exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB) < 0 ? errno : 0;
}

void h5b_close(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}
