/* As a dataset is created, a filter adds to its parameters what it must know of the type and the
 * chunks. These callbacks store what h5py's LZF and the filters of hdf5plugin do. */
#ifndef H5B_FILTER_VALUES_H
#define H5B_FILTER_VALUES_H

#include <hdf5.h>

enum { H5B_LZF_CHUNK_BYTES = 2 }; /* the place of the size of a decoded chunk, or of 0 */

herr_t h5b_set_lzf_values(hid_t dcpl, hid_t type, hid_t space);
herr_t h5b_set_bitshuffle_values(hid_t dcpl, hid_t type, hid_t space);
herr_t h5b_set_blosc_values(hid_t dcpl, hid_t type, hid_t space);
herr_t h5b_set_blosc2_values(hid_t dcpl, hid_t type, hid_t space);

#endif
