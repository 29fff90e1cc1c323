/* No test here measures time: where the pool misbehaves they hang, and the alarm ends them. */
#define _POSIX_C_SOURCE 200809L

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "pool.h"
#include "support.h"

enum { PATIENCE_SECONDS = 300 };
static const double COSTLY = 1e9;

/* ---- Items that end only once several threads are inside them together ---- */

typedef struct {
    pthread_t caller;
    int needed;
    atomic_int arrived;
} meeting;

static void meet(void *context, size_t first, size_t end)
{
    meeting *place = context;
    CHECK(end == first + 1);
    sigset_t blocked;
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0);
    CHECK(sigismember(&blocked, SIGINT) == !pthread_equal(pthread_self(), place->caller));
    atomic_fetch_add(&place->arrived, 1);
    while (atomic_load(&place->arrived) < place->needed)
        sched_yield();
}

static void check_all_threads_work(int threads)
{
    meeting place = {pthread_self(), threads, 0};
    h5b_set_threads(threads);
    CHECK(h5b_threads() == threads);
    h5b_job_run(meet, &place, (size_t)threads, COSTLY);
    CHECK(place.arrived == threads);
}

static void count_visits(void *context, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        ((unsigned char *)context)[i]++;
}

static void check_each_item_runs_once(size_t count, double cost)
{
    unsigned char *visits = memset(allocate(count), 0, count);
    h5b_job_run(count_visits, visits, count, cost);
    for (size_t i = 0; i < count; i++)
        CHECK(visits[i] == 1);
    free(visits);
}

/* While one job holds the only worker, another caller finishes alone and leaves that job be. */
static void check_independence(void)
{
    meeting place = {pthread_self(), 2, 0};
    h5b_job held;
    h5b_set_threads(2);
    h5b_job_start(&held, meet, &place, 2, COSTLY);
    while (atomic_load(&place.arrived) == 0)
        sched_yield();
    check_each_item_runs_once(100, COSTLY);
    CHECK(place.arrived == 1 && !h5b_job_finished(&held));
    CHECK(h5b_job_help(&held) && !h5b_job_help(&held));
    h5b_job_wait(&held);
}

/* ---- Encoding and reading back ---- */

typedef struct {
    h5b_pipeline pipeline;
    size_t count;
    unsigned char *data;
    h5b_packet *packets;
    h5b_encoding *encoding;
} batch;

static batch start_batch(size_t count, size_t bytes)
{
    batch b = {random_pipeline(bytes), count, varied_data(count * bytes), NULL, NULL};
    add_filter(&b.pipeline, H5B_LZF, 0);
    b.packets = allocate(count * sizeof *b.packets);
    for (size_t i = 0; i < count; i++)
        b.packets[i] = (h5b_packet){.chunk = b.data + i * bytes, .status = H5B_CORRUPT};
    b.encoding = h5b_encoding_start(&b.pipeline, b.packets, count);
    CHECK(b.encoding);
    return b;
}

/* Reads a finished batch back, and frees it. */
static void check_batch(batch b)
{
    CHECK(h5b_encoding_finished(b.encoding) && !h5b_encoding_help(b.encoding));
    const size_t total = b.count * b.pipeline.chunk_bytes;
    h5b_mapping mapping = {.rank = 1, .itemsize = 1, .array = allocate(total)};
    mapping.axes[0] = (h5b_axis){.count = (int64_t)total, .step = 1, .stride = 1,
                                 .chunk = (int64_t)b.pipeline.chunk_bytes,
                                 .grid = (int64_t)b.count};
    h5b_piece *pieces = allocate(b.count * sizeof *pieces);
    for (size_t i = 0; i < b.count; i++) {
        CHECK(b.packets[i].status == H5B_OK);
        pieces[i] = (h5b_piece){.key = (int64_t)i, .origin = H5B_FROM_STORED,
                                .data = b.packets[i].stored, .size = b.packets[i].size};
    }
    CHECK(h5b_read(&mapping, &(h5b_source){&b.pipeline, NULL, -1}, pieces, b.count) == NULL);
    CHECK(memcmp(mapping.array, b.data, total) == 0);
    h5b_encoding_free(b.encoding);
    free(pieces);
    free(mapping.array);
    free(b.packets);
    free(b.data);
}

static void *wait_for(void *encoding)
{
    h5b_encoding_wait(encoding);
    CHECK(h5b_encoding_finished(encoding));
    return NULL;
}

static void *stress(void *number)
{
    seed((uintptr_t)number);
    for (int round = 0; round < 30; round++) {
        const batch b = start_batch(below(30), 1 + below(8000));
        pthread_t second_waiter;
        CHECK(pthread_create(&second_waiter, NULL, wait_for, b.encoding) == 0);
        h5b_set_threads(1 + (int)below(5));
        for (int i = 0; i < 5; i++)
            check_each_item_runs_once(below(300), (double)below(3000000));
        h5b_encoding_help(b.encoding);
        wait_for(b.encoding);
        CHECK(pthread_join(second_waiter, NULL) == 0);
        check_batch(b);
    }
    return NULL;
}

void test_pool(void)
{
    alarm(PATIENCE_SECONDS);
    check_independence();
    for (int round = 0; round < 30; round++)
        check_all_threads_work(1 + (int)below(6));

    /* Workers finish an encoding unaided, and without them the caller does. */
    h5b_set_threads(2);
    batch b = start_batch(20, 10000);
    while (!h5b_encoding_finished(b.encoding))
        sched_yield();
    check_batch(b);
    h5b_set_threads(1);
    b = start_batch(20, 10000);
    CHECK(!h5b_encoding_finished(b.encoding) && h5b_encoding_help(b.encoding));
    h5b_encoding_wait(b.encoding);
    check_batch(b);

    pthread_t callers[4];
    for (uintptr_t i = 0; i < LENGTH(callers); i++)
        CHECK(pthread_create(&callers[i], NULL, stress, (void *)i) == 0);
    for (size_t i = 0; i < LENGTH(callers); i++)
        CHECK(pthread_join(callers[i], NULL) == 0);
    alarm(0);
}

/* Both processes get workers again, and can each finish an encoding that was under way. */
void test_fork(void)
{
    alarm(PATIENCE_SECONDS);
    for (int round = 0; round < 6; round++) {
        check_all_threads_work(3);
        const batch b = start_batch(40, 10000);
        const pid_t child = fork();
        CHECK(child >= 0);
        alarm(PATIENCE_SECONDS);
        while (child > 0 && !h5b_encoding_finished(b.encoding))
            sched_yield();
        h5b_encoding_wait(b.encoding);
        check_batch(b);
        check_all_threads_work(3);
        if (child == 0)
            _exit(0);
        int status;
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    alarm(0);
}
