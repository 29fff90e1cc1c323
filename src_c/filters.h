/* The engine's LZF and zstd codecs as libhdf5 filters, for the library route. */
#ifndef H5B_FILTERS_H
#define H5B_FILTERS_H

#include <stddef.h>

/* Registers those that this build has; negative on failure. */
int h5b_register_filters(void);

/* From now on a chunk must decode to just this many bytes; with 0, to any number. */
void h5b_set_decoded_length(size_t length);

#endif
