#define _POSIX_C_SOURCE 200809L

#include <errno.h>
#include <unistd.h>

#include "support.h"

enum { CHUNK = 1000, FILE_SIZE = 1500 };

/* Reads every step-th of a chunk's first hundred bytes. */
static h5b_piece read_one(const h5b_source *source, h5b_piece piece, int64_t step)
{
    char array[100];
    h5b_mapping mapping = {.rank = 1, .itemsize = 1, .array = array};
    mapping.axes[0] =
        (h5b_axis){.count = 100 / step, .step = step, .stride = 1, .chunk = CHUNK, .grid = 1};
    const h5b_piece *failed = h5b_read(&mapping, source, &piece, 1);
    CHECK(failed == (piece.status == H5B_OK ? NULL : &piece));
    return piece;
}

static h5b_piece in_file(uint64_t address, uint64_t size)
{
    return (h5b_piece){.origin = H5B_FROM_FILE, .address = address, .size = size};
}

static void check_unfiltered(int descriptor, int64_t step)
{
    const h5b_pipeline pipeline = {.chunk_bytes = CHUNK};
    h5b_source source = {&pipeline, NULL, descriptor};
    CHECK(read_one(&source, in_file(FILE_SIZE - 100, CHUNK), step).status == H5B_OK);
    CHECK(read_one(&source, in_file(FILE_SIZE - 90, CHUNK), step).status == H5B_TRUNCATED);
    CHECK(read_one(&source, in_file(UINT64_MAX - 5, CHUNK), step).status == H5B_TRUNCATED);
    CHECK(read_one(&source, in_file(INT64_MAX - 5, CHUNK), step).status == H5B_TRUNCATED);
    CHECK(read_one(&source, in_file(0, CHUNK - 1), step).status == H5B_WRONG_LENGTH);

    char keep[CHUNK];
    h5b_piece piece = in_file(FILE_SIZE - 100, CHUNK);
    piece.keep = keep;
    CHECK(read_one(&source, piece, step).status == H5B_TRUNCATED);
    piece = (h5b_piece){.origin = H5B_FROM_STORED, .data = "short", .size = 5};
    CHECK(read_one(&source, piece, step).status == H5B_WRONG_LENGTH);

    source.descriptor = -1;
    piece = read_one(&source, in_file(0, CHUNK), step);
    CHECK(piece.status == H5B_IO_ERROR && piece.error_number == EBADF);
}

static void check_filtered(int descriptor)
{
    h5b_pipeline pipeline = {.chunk_bytes = CHUNK};
    CHECK(add_filter(&pipeline, H5B_LZF, 0));
    const h5b_source source = {&pipeline, NULL, descriptor};
    CHECK(read_one(&source, in_file(0, 100), 1).status == H5B_CORRUPT);
    CHECK(read_one(&source, in_file(0, 0), 1).status == H5B_WRONG_LENGTH);
    CHECK(read_one(&source, in_file(1, FILE_SIZE), 1).status == H5B_TRUNCATED);
    CHECK(read_one(&source, in_file(0, (uint64_t)1 << 60), 1).status == H5B_TRUNCATED);
    CHECK(read_one(&source, in_file(1, UINT64_MAX), 1).status == H5B_TRUNCATED);
}

/* Whichever thread meets a failure first, the earliest is reported and the rest are read. */
static void check_first_failure(int descriptor)
{
    enum { COUNT = 2000 };
    const h5b_pipeline pipeline = {.chunk_bytes = CHUNK};
    const h5b_source source = {&pipeline, NULL, descriptor};
    h5b_mapping mapping = {.rank = 1, .itemsize = 1, .array = calloc(COUNT, CHUNK)};
    CHECK(mapping.array);
    mapping.axes[0] =
        (h5b_axis){.count = COUNT * CHUNK, .step = 1, .stride = 1, .chunk = CHUNK, .grid = COUNT};
    h5b_piece *pieces = allocate(COUNT * sizeof *pieces);
    for (int i = 0; i < COUNT; i++) {
        pieces[i] = in_file(i % 700 == 699 ? FILE_SIZE : 0, CHUNK);
        pieces[i].key = i;
    }
    CHECK(h5b_read(&mapping, &source, pieces, COUNT) == &pieces[699]);
    for (int i = 0; i < COUNT; i++) {
        CHECK(pieces[i].status == (i % 700 == 699 ? H5B_TRUNCATED : H5B_OK));
        CHECK(pieces[i].status != H5B_OK || mapping.array[i * CHUNK] == 'x');
    }
    free(pieces);
    free(mapping.array);
}

void test_read_failures(void)
{
    const int descriptor = temporary_file();
    char contents[FILE_SIZE];
    write_at(descriptor, 0, memset(contents, 'x', FILE_SIZE), FILE_SIZE);
    check_unfiltered(descriptor, 1);
    check_unfiltered(descriptor, 2);
    check_filtered(descriptor);
    check_first_failure(descriptor);
    close(descriptor);
}
