/* Reads from a file descriptor. After H5B_IO_ERROR, errno says why. */
#ifndef H5B_FILE_H
#define H5B_FILE_H

#include "box.h"

h5b_status h5b_read_exactly(int descriptor, uint64_t address, void *buffer, size_t size);

/* H5B_TRUNCATED if the file ends before the range does. */
h5b_status h5b_check_range(int descriptor, uint64_t address, uint64_t size);

/* Reads a box into its array, from the unfiltered chunk at an address. */
h5b_status h5b_read_box(int descriptor, uint64_t address, const h5b_box *box);

/* Rough nanoseconds for that, if the system has the file cached. */
double h5b_read_box_cost(const h5b_box *box);

#endif
