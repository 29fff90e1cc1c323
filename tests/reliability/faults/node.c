/* A preloaded library that makes a process think that it is on the node $NODE of a cluster.
 *
 * With $SHARES_LOCKS the file system is CephFS. Otherwise it is FUSE, where no lock of another node
 * is in the way.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/vfs.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

static bool shares_locks(void)
{
    return getenv("SHARES_LOCKS")[0];
}

int gethostname(char *name, size_t room)
{
    snprintf(name, room, "%s", getenv("NODE"));
    return 0;
}

int flock(int descriptor, int operation)
{
    return shares_locks() ? REAL(flock)(descriptor, operation) : 0;
}

int fstatfs64(int descriptor, struct statfs64 *system)
{
    int result = REAL(fstatfs64)(descriptor, system);

    system->f_type = shares_locks() ? 0x00C36400 : 0x65735546;
    return result;
}
