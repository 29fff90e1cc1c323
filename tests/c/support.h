/* What the engine's tests share. Each test file has one entry point, which main.c lists. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <stdlib.h>
#include <string.h>

#include "engine.h"
#include "example_filters.h"

#define CHECK(condition) ((condition) ? (void)0 : fail_check(#condition, __FILE__, __LINE__))
#define LENGTH(array) (sizeof(array) / sizeof *(array))

_Noreturn void fail_check(const char *condition, const char *file, int line);

/* Each thread has its own generator. A failed check prints the last seed. */
void seed(uint64_t value);
size_t below(size_t limit);

/* Blocks are never larger than asked for, so that the sanitizer sees an overrun of one byte. */
void *allocate(size_t size);
void *duplicate(const void *data, size_t size);
unsigned char *noise(size_t size);

/* Stretches of noise, runs, small alphabets and repeats from near and far. */
unsigned char *varied_data(size_t size);

/* An empty file with no name. */
int temporary_file(void);
void write_at(int descriptor, uint64_t address, const void *data, size_t size);

/* With one parameter. */
bool add_filter(h5b_pipeline *pipeline, int id, int parameter);

/* Up to H5B_MAX_FILTERS filters in any order; perhaps none. */
h5b_pipeline random_pipeline(size_t chunk_bytes);

void test_shuffle(void);
void test_bit_shuffle(void);
void test_scale_offset(void);
void test_fletcher32(void);
void test_codecs(void);
void test_pipelines(void);
void test_mappings(void);
void test_read_failures(void);
void test_pool(void);
void test_fork(void);

#endif
