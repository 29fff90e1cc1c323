from h5bind._libhdf5.H5I cimport hid_t

# A new transient HDF5 type for a dtype; the caller owns it. With `logical`, the type to store;
# without, the type of the array's own memory (an enum's base, an opaque pointer for an object).
cdef hid_t create_type(object dtype, bint logical, bint aligned=*) except -1

# The dtype in which values of a (borrowed) HDF5 type are read. TypeError if there is none.
cdef object dtype_of(hid_t datatype)

# Building blocks that elements.pyx shares. Types passed in are borrowed, and those returned owned.
cdef hid_t array_of(hid_t base, tuple shape) except -1
cdef tuple array_shape(hid_t datatype)
cdef hid_t compound_of(object names, list offsets, list members, size_t size) except -1
cdef tuple make_room(list offsets, list sizes, list wanted, object total)
