/* Comes first in each file of this folder, so that the system's headers declare everything. */
#ifndef H5B_SYSTEM_POSIX_H
#define H5B_SYSTEM_POSIX_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#ifndef _FILE_OFFSET_BITS
#define _FILE_OFFSET_BITS 64
#endif

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "system.h"

/* Turns the result of a call that gives -1 and sets errno into 0 or that errno value. */
static inline int h5b_errno_of(int result)
{
    return result < 0 ? errno : 0;
}

#ifdef __linux__
enum { H5B_LINK_ROOM = 32 };

/* The name that leads to an open file. It does without snprintf, which is unsafe after a fork. */
static inline const char *h5b_link_to(int descriptor, char link[H5B_LINK_ROOM])
{
    static const char folder[] = "/proc/self/fd/";
    char *start = link + H5B_LINK_ROOM - 1;

    *start = '\0';
    do
        *--start = (char)('0' + descriptor % 10);
    while (descriptor /= 10);
    return memcpy(start - strlen(folder), folder, strlen(folder));
}
#endif

#endif
