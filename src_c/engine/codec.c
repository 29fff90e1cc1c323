#include "codec.h"

const h5b_codec *h5b_find_codec(int id)
{
    switch (id) {
#if H5B_HAVE_LIBDEFLATE
    case H5B_DEFLATE:
        return &h5b_deflate_codec;
#endif
#if H5B_HAVE_ZSTD
    case H5B_ZSTD:
        return &h5b_zstd_codec;
#endif
    case H5B_LZF:
        return &h5b_lzf_codec;
    default:
        return NULL;
    }
}
