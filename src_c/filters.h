/* The filters that h5bind gives libhdf5: the engine's LZF and zstd codecs, and loaded plugins. */
#ifndef H5B_FILTERS_H
#define H5B_FILTERS_H

#include <stddef.h>

/* Registers those that this build has; negative on failure. */
int h5b_register_filters(void);

/* Registers a plugin's H5Z_class2_t; negative on failure. Blosc is adapted so that what it stores
 * never has the length of a raw chunk. */
int h5b_register_plugin(const void *filter_class);

/* From now on a chunk must decode to just this many bytes; with 0, to any number. */
void h5b_set_decoded_length(size_t length);

#endif
