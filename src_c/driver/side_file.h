/* The files that lie beside one that is being written. `folder` may be AT_FDCWD. */
#ifndef H5B_DRIVER_SIDE_FILE_H
#define H5B_DRIVER_SIDE_FILE_H

#include "io.h"

/* Whether the name still leads to this open file. */
bool h5b_has_name(int folder, const char *name, int descriptor);

/* Makes a new file, in place of any other of that name. Those who may read or write `file` may do
 * so to it, as far as we can grant that. */
int h5b_create_side_file(int folder, const char *name, int file, int *side);

#endif
