/* Every filter that h5bind knows, and every optional library. The engine, the filters that libhdf5
 * is given and the loader of plugins expand these lists; the build and the test scripts read them.
 */
#ifndef H5B_FILTER_TABLE_H
#define H5B_FILTER_TABLE_H

/* The build defines H5B_HAVE_<key> as 1 or 0. The name is the one for H5BIND_WITHOUT.
 *
 *          key, name, what is linked, a header that comes with a version that will do */
#define H5B_LIBRARIES(LIBRARY) \
    LIBRARY(LIBDEFLATE, "libdeflate", "deflate", "libdeflate.h") \
    LIBRARY(ISAL, "isa-l", "isal", "isa-l/igzip_lib.h") \
    LIBRARY(ZLIB, "zlib", "z", "zlib.h") \
    LIBRARY(ZSTD, "zstd", "zstd", "zstd.h") \
    LIBRARY(LZ4, "lz4", "lz4", "lz4.h") \
    LIBRARY(BLOSC, "blosc", "blosc", "blosc.h") \
    LIBRARY(BLOSC2, "blosc2", "blosc2", "b2nd.h") \
    LIBRARY(LIBAEC, "libaec", "aec", "libaec.h")

#define H5B_CODEC(name) &h5b_##name##_codec
#define H5B_CODEC_WITH(library, name) (H5B_HAVE_##library ? H5B_CODEC(name) : NULL)

/* The options are the parameters of a filter that is asked for by name alone: those that
 * hdf5plugin's class gives when called without arguments. A codec's file says what each means.
 *
 *          key, registered number, name, codec, hdf5plugin's library, options */
#define H5B_FILTERS(FILTER) \
    FILTER(DEFLATE, 1, "gzip", H5B_CODEC_WITH(LIBDEFLATE, deflate), "", "") \
    FILTER(SHUFFLE, 2, "shuffle", NULL, "", "") \
    FILTER(FLETCHER32, 3, "fletcher32", NULL, "", "") \
    FILTER(SZIP, 4, "szip", H5B_CODEC_WITH(LIBAEC, szip), "", "") \
    FILTER(NBIT, 5, "nbit", NULL, "", "") \
    FILTER(SCALE_OFFSET, 6, "scaleoffset", H5B_CODEC(scale_offset), "", "") \
    FILTER(BZIP2, 307, "bzip2", NULL, "bzip2", "9") \
    FILTER(LZF, 32000, "lzf", H5B_CODEC(lzf), "", "") \
    FILTER(BLOSC, 32001, "blosc", H5B_CODEC_WITH(BLOSC, blosc), "blosc", "0 0 0 0 5 1 1") \
    FILTER(LZ4, 32004, "lz4", H5B_CODEC_WITH(LZ4, lz4), "lz4", "0") \
    FILTER(BITSHUFFLE, 32008, "bitshuffle", H5B_CODEC(bitshuffle), "bshuf", "0 2") \
    FILTER(ZFP, 32013, "zfp", NULL, "zfp", "") \
    FILTER(ZSTD, 32015, "zstd", H5B_CODEC_WITH(ZSTD, zstd), "zstd", "3") \
    FILTER(SZ, 32017, "sz", NULL, "sz", "10 0 0 0 0 1055193269 2296604913 0 0") \
    FILTER(FCIDECOMP, 32018, "fcidecomp", NULL, "fcidecomp", "") \
    FILTER(SZ3, 32024, "sz3", NULL, "sz3", "0 1058682594 3944497965 0 0 0 0 0 0") \
    FILTER(BLOSC2, 32026, "blosc2", H5B_CODEC_WITH(BLOSC2, blosc2), "blosc2", "0 0 0 0 5 1 0") \
    FILTER(SPERR, 32028, "sperr", NULL, "sperr", "269484032 0") \
    FILTER(HTJ2K, 32033, "htj2k", NULL, "htj2k", "")

#endif
