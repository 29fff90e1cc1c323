/* The engine's LZF and zstd codecs as libhdf5 filters, for the library route. */
#ifndef H5B_FILTERS_H
#define H5B_FILTERS_H

/* Registers those that this build has; negative on failure. */
int h5b_register_filters(void);

#endif
