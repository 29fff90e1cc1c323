/* HDF5's fletcher32 filter: the data, then its checksum in little-endian order. */
#ifndef H5B_FLETCHER32_H
#define H5B_FLETCHER32_H

#include <stdbool.h>
#include <stddef.h>

enum { H5B_CHECKSUM_BYTES = 4 };

/* In both, the checksum lies after the first size bytes of the buffer. */
void h5b_fletcher32_append(void *buffer, size_t size);
bool h5b_fletcher32_matches(const void *buffer, size_t size);

#endif
