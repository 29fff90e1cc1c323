from h5bind._libhdf5.H5I cimport hid_t

# A new transient HDF5 type for a dtype; the caller owns it. With `logical`, the type to store;
# without, the type of the array's own memory (an enum's base, an opaque pointer for an object).
cdef hid_t create_type(object dtype, bint logical, bint aligned=*) except -1

# The dtype in which values of a (borrowed) HDF5 type are read. TypeError if there is none.
cdef object dtype_of(hid_t datatype)
