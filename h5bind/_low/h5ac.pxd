from h5bind._libhdf5.H5AC cimport H5AC_cache_config_t


cdef class CacheConfig:
    cdef H5AC_cache_config_t config
