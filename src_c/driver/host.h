/* What the operating system tells of this machine, its processes and its file systems. */
#ifndef H5B_DRIVER_HOST_H
#define H5B_DRIVER_HOST_H

#include "io.h"

/* Zeros stand for what the system does not tell. */
typedef struct {
    char name[64];
    char boot[36];      /* differs after each start of the machine */
    uint64_t pid_space; /* containers number their processes separately */
} h5b_host;

void h5b_describe_host(h5b_host *host);

/* When the machine started, in seconds since 1970; 0 if unknown. */
uint64_t h5b_boot_time(void);

typedef enum { H5B_NO, H5B_YES, H5B_UNCLEAR } h5b_answer;

/* Whether a process of this host has the file with that inode under that descriptor. */
h5b_answer h5b_process_holds(uint32_t pid, uint32_t descriptor, uint64_t inode);

/* Who sees a lock on a file. */
typedef enum {
    H5B_LOCKS_UNKNOWN, /* perhaps this machine alone, though others reach the file */
    H5B_LOCKS_LOCAL,   /* the disk is this machine's */
    H5B_LOCKS_SHARED,  /* all machines that mount it in this way */
} h5b_lock_reach;

h5b_lock_reach h5b_reach_of_locks(int descriptor);

/* The present path of an open file, if the system keeps one. `path` has room for PATH_MAX. */
bool h5b_path_of(int descriptor, char *path);

#endif
