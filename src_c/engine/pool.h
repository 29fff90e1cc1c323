/* The worker threads, and the jobs that callers share with them. */
#ifndef H5B_POOL_H
#define H5B_POOL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* Does items first to end - 1 of a job. */
typedef void h5b_task(void *context, size_t first, size_t end);

/* The fields are the pool's own. A job must stay in place until it has finished. */
typedef struct h5b_job {
    h5b_task *task;
    void *context;
    size_t count;
    size_t share; /* the fewest items claimed at a time */
    size_t claimed;
    atomic_size_t done;
    struct h5b_job *previous, *next; /* in the queue while items are unclaimed */
} h5b_job;

/* Runs a job to its end, with the workers if that pays. The cost is a rough guess of the
 * nanoseconds that one thread would need for all items. */
void h5b_job_run(h5b_task *task, void *context, size_t count, double cost);

/* Leaves a job to the workers, unless waking one would cost more than doing it at once. */
void h5b_job_start(h5b_job *job, h5b_task *task, void *context, size_t count, double cost);

bool h5b_job_finished(h5b_job *job);

/* Runs one unclaimed share on this thread. False if there was none. */
bool h5b_job_help(h5b_job *job);

/* Runs what is unclaimed, then waits for the rest. */
void h5b_job_wait(h5b_job *job);

#endif
