/* Every difference between the versions and builds of libhdf5 that h5bind supports.
 *
 * A feature that a library may lack has a macro H5B_HAVE_..., 0 or 1, and its functions are
 * replaced by stubs that fail as libhdf5's own do: with a message on the error stack.
 */
#ifndef H5B_HDF5_COMPAT_H
#define H5B_HDF5_COMPAT_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <hdf5.h>
#include <hdf5_hl.h>

#define H5B_VERSION (H5_VERS_MAJOR * 10000 + H5_VERS_MINOR * 100 + H5_VERS_RELEASE)

#if H5B_VERSION < 11008
#error "h5bind needs HDF5 1.10.8 or later"
#endif
#ifdef H5_NO_DEPRECATED_SYMBOLS
#error "h5bind needs a libhdf5 that was built with its deprecated functions, as is the default"
#endif

#define H5B_HAVE_NEW_REFERENCES (H5B_VERSION >= 11200)
#define H5B_HAVE_CHUNK_ITER (H5B_VERSION >= 11400)
#define H5B_HAVE_COMPLEX (H5B_VERSION >= 20000)

#ifdef H5_HAVE_PARALLEL
#define H5B_HAVE_PARALLEL 1
#else
#define H5B_HAVE_PARALLEL 0
#endif

#ifdef H5_HAVE_DIRECT
#define H5B_HAVE_DIRECT 1
#else
#define H5B_HAVE_DIRECT 0
#endif

#ifdef H5_HAVE_ROS3_VFD
#define H5B_HAVE_ROS3 1
#else
#define H5B_HAVE_ROS3 0
#endif
#define H5B_HAVE_ROS3_TOKEN (H5B_HAVE_ROS3 && H5B_VERSION >= 11402)

/* H5B_VERSION says what can be called. How a call behaves depends on the library that is loaded,
 * which may be another release of the same series. */
static inline int h5b_loaded_version(void)
{
    unsigned major = 0, minor = 0, release = 0;

    H5get_libversion(&major, &minor, &release);
    return (int)(major * 10000 + minor * 100 + release);
}

#define H5B_CHUNK_ADDRESS_HAS_USERBLOCK (h5b_loaded_version() >= 11404)

/* Errors */

#if H5B_VERSION < 11400 && !defined(H5E_ID)
#define H5E_ID H5E_ATOM
#define H5E_BADID H5E_BADATOM
#endif

/* Makes `message` the only entry of the error stack, and returns -1. */
static inline herr_t h5b_fail(hid_t major, hid_t minor, const char *message)
{
    H5Eclear2(H5E_DEFAULT);
    H5Epush2(H5E_DEFAULT, "hdf5_compat.h", "h5bind", 0, H5E_ERR_CLS, major, minor, "%s", message);
    return -1;
}

/* The variable arguments are those of the missing function, which thereby count as used. */
static inline herr_t h5b_unsupported(const char *message, ...)
{
    return h5b_fail(H5E_FUNC, H5E_UNSUPPORTED, message);
}

#define H5B_NEEDS(what, ...) h5b_unsupported("this needs a libhdf5 " what, __VA_ARGS__)

/* Objects and links. 1.12 gave numbers to the forms that identify an object by its address. */

#if H5B_VERSION < 11200
#define H5O_info1_t H5O_info_t
#define H5O_iterate1_t H5O_iterate_t
#define H5L_info1_t H5L_info_t
#define H5L_iterate1_t H5L_iterate_t
#define H5Lget_info1 H5Lget_info
#define H5Lget_info_by_idx1 H5Lget_info_by_idx
#define H5Literate1 H5Literate
#define H5Literate_by_name1 H5Literate_by_name
#define H5Lvisit1 H5Lvisit
#define H5Lvisit_by_name1 H5Lvisit_by_name
#define H5Sencode1 H5Sencode
#define H5Fis_accessible(name, fapl) ((void)(fapl), H5Fis_hdf5(name))
#endif

typedef struct {
    unsigned long fileno;
    haddr_t address;
    H5O_type_t type;
    unsigned rc;
} h5b_object_info_t;

/* Identifies a group, a dataset, a committed type or a file's root group. */
static inline herr_t h5b_object_info(hid_t identifier, h5b_object_info_t *info)
{
    H5O_info1_t basic;

    /* For an attribute libhdf5 would describe the object that has it. */
    if (H5Iget_type(identifier) == H5I_ATTR)
        return h5b_fail(H5E_ARGS, H5E_BADTYPE, "an attribute is not an object in a file");
    if (H5Oget_info2(identifier, &basic, H5O_INFO_BASIC) < 0)
        return -1;
    info->fileno = basic.fileno;
    info->address = basic.addr;
    info->type = basic.type;
    info->rc = basic.rc;
    return 0;
}

/* File formats */

#if H5B_VERSION < 11200
#define H5F_LIBVER_V112 H5F_LIBVER_ERROR
#endif
#if H5B_VERSION < 11400
#define H5F_LIBVER_V114 H5F_LIBVER_ERROR
#endif
#if H5B_VERSION < 20000
#define H5F_LIBVER_V200 H5F_LIBVER_ERROR
#endif

/* Datasets */

/* Frees the variable-length data that a read left in the selected elements of `buffer`. */
static inline herr_t h5b_reclaim(hid_t type, hid_t space, void *buffer)
{
#if H5B_VERSION >= 11200
    return H5Treclaim(type, space, H5P_DEFAULT, buffer);
#else
    return H5Dvlen_reclaim(type, space, H5P_DEFAULT, buffer);
#endif
}

/* Reads a chunk as it is stored; fails unless it has `size` bytes. */
static inline herr_t h5b_read_chunk(hid_t dataset, hid_t dxpl, const hsize_t *origin,
                                    uint32_t *mask, void *buffer, size_t size)
{
#if H5B_VERSION >= 20000
    size_t stored = size;

    if (H5Dread_chunk2(dataset, dxpl, origin, mask, buffer, &stored) < 0)
        return -1;
    if (stored == size)
        return 0;
#else
    hsize_t stored = 0;

    /* Asking for a chunk that was never written is the way to drop it from libhdf5's cache. */
    if (H5Dget_chunk_storage_size(dataset, origin, &stored) < 0 && size > 0)
        return -1;
    if (stored == size)
        return H5Dread_chunk(dataset, dxpl, origin, mask, buffer);
#endif
    return h5b_fail(H5E_ARGS, H5E_BADVALUE, "the chunk index gives a wrong size");
}

#if !H5B_HAVE_CHUNK_ITER
typedef int (*h5b_chunk_iter_op_t)(const hsize_t *, unsigned, haddr_t, hsize_t, void *);
#define H5D_chunk_iter_op_t h5b_chunk_iter_op_t
#define H5Dchunk_iter(...) H5B_NEEDS("of version 1.14 or later", __VA_ARGS__)
#endif

/* Datatypes */

#ifndef H5T_NATIVE_FLOAT16
#define H5T_NATIVE_FLOAT16 H5I_INVALID_HID
#define H5T_IEEE_F16LE H5I_INVALID_HID
#define H5T_IEEE_F16BE H5I_INVALID_HID
#endif

#if !H5B_HAVE_COMPLEX
#define H5T_COMPLEX H5T_NCLASSES /* no type has this class */
#define H5T_NATIVE_FLOAT_COMPLEX H5I_INVALID_HID
#define H5T_NATIVE_DOUBLE_COMPLEX H5I_INVALID_HID
#define H5T_NATIVE_LDOUBLE_COMPLEX H5I_INVALID_HID
#define H5T_COMPLEX_IEEE_F16LE H5I_INVALID_HID
#define H5T_COMPLEX_IEEE_F16BE H5I_INVALID_HID
#define H5T_COMPLEX_IEEE_F32LE H5I_INVALID_HID
#define H5T_COMPLEX_IEEE_F32BE H5I_INVALID_HID
#define H5T_COMPLEX_IEEE_F64LE H5I_INVALID_HID
#define H5T_COMPLEX_IEEE_F64BE H5I_INVALID_HID
#define H5Tcomplex_create(...) H5B_NEEDS("of version 2.0 or later", __VA_ARGS__)
#endif

#if H5B_VERSION < 20000
#define H5Tdecode2(buffer, size) ((void)(size), H5Tdecode(buffer))
#endif

/* Before 2.0 the decoder takes no size. Zeros after a buffer that was cut short stop it within
 * 2 MiB, the room that the largest enumeration needs; untouched, they cost no memory. */
static inline hid_t h5b_decode_type(const char *encoded, size_t size)
{
    char *padded = calloc(size + (2 << 20), 1);
    hid_t type;

    if (padded == NULL)
        return h5b_fail(H5E_RESOURCE, H5E_NOSPACE, "out of memory");
    memcpy(padded, encoded, size);
    type = H5Tdecode2(padded, size);
    free(padded);
    return type;
}

/* References */

#if !H5B_HAVE_NEW_REFERENCES
typedef struct {
    int64_t opaque[8];
} H5R_ref_t;
#define H5T_STD_REF H5I_INVALID_HID
#define H5R_OBJECT2 ((H5R_type_t)2)
#define H5R_DATASET_REGION2 ((H5R_type_t)3)
#define H5R_ATTR ((H5R_type_t)4)
#define H5Rget_type(...) ((H5R_type_t)H5B_NEEDS("of version 1.12 or later", __VA_ARGS__))
#define H5Ropen_object(...) H5B_NEEDS("of version 1.12 or later", __VA_ARGS__)
#define H5Ropen_region(...) H5B_NEEDS("of version 1.12 or later", __VA_ARGS__)
#define H5Rget_attr_name(...) H5B_NEEDS("of version 1.12 or later", __VA_ARGS__)
#define H5Rcreate_object(...) H5B_NEEDS("of version 1.12 or later", __VA_ARGS__)
#define H5Rcreate_region(...) H5B_NEEDS("of version 1.12 or later", __VA_ARGS__)
#define H5Rcreate_attr(...) H5B_NEEDS("of version 1.12 or later", __VA_ARGS__)
#define H5Rdestroy(...) H5B_NEEDS("of version 1.12 or later", __VA_ARGS__)
#endif

/* File drivers */

#ifndef H5FD_WINDOWS
#define H5FD_WINDOWS H5I_INVALID_HID
#endif

#if !H5B_HAVE_DIRECT
#define H5Pset_fapl_direct(...) H5B_NEEDS("built with the direct driver", __VA_ARGS__)
#define H5Pget_fapl_direct(...) H5B_NEEDS("built with the direct driver", __VA_ARGS__)
#endif

#if !H5B_HAVE_ROS3
#define H5FD_CURR_ROS3_FAPL_T_VERSION 1
#define H5FD_ROS3_MAX_REGION_LEN 32
#define H5FD_ROS3_MAX_SECRET_ID_LEN 128
#define H5FD_ROS3_MAX_SECRET_KEY_LEN 128
typedef struct {
    int32_t version;
    hbool_t authenticate;
    char aws_region[H5FD_ROS3_MAX_REGION_LEN + 1];
    char secret_id[H5FD_ROS3_MAX_SECRET_ID_LEN + 1];
    char secret_key[H5FD_ROS3_MAX_SECRET_KEY_LEN + 1];
} H5FD_ros3_fapl_t;
#define H5Pset_fapl_ros3(...) H5B_NEEDS("built with the ros3 driver", __VA_ARGS__)
#define H5Pget_fapl_ros3(...) H5B_NEEDS("built with the ros3 driver", __VA_ARGS__)
#endif

#if !H5B_HAVE_ROS3_TOKEN
#define H5Pset_fapl_ros3_token(...) H5B_NEEDS("with ros3, of version 1.14.2 or later", __VA_ARGS__)
#define H5Pget_fapl_ros3_token(...) H5B_NEEDS("with ros3, of version 1.14.2 or later", __VA_ARGS__)
#endif

/* Clears a driver's class and sets what is not a callback. From 1.14 a driver has a number,
 * `value`, of which those above 255 are free for use. */
static inline void h5b_prepare_driver(H5FD_class_t *driver, int value)
{
    const H5FD_mem_t free_lists[H5FD_MEM_NTYPES] = H5FD_FLMAP_DICHOTOMY;

    memset(driver, 0, sizeof *driver);
    memcpy(driver->fl_map, free_lists, sizeof free_lists);
    driver->maxaddr = (haddr_t)INT64_MAX;
    driver->fc_degree = H5F_CLOSE_WEAK;
#if H5B_VERSION >= 11400
    driver->version = H5FD_CLASS_VERSION;
    driver->value = value;
#else
    (void)value;
#endif
}

#endif
