"""How one element of a stored type is held in memory.

libhdf5 only ever converts between a stored type and its own memory form here, and mostly that is no
conversion at all. Other dtypes are reached from there by `conversion`, and Python objects by
`objects`, so no converter is registered with libhdf5 and no Python pointer passes through it.
"""

from h5bind._core.runtime.errors cimport check
from h5bind._core.runtime.identifiers cimport take
from h5bind._core.types.datatypes cimport (
    array_of,
    array_shape,
    compound_of,
    create_type,
    dtype_of,
    make_room,
)
from h5bind._libhdf5 cimport H5T
from h5bind._libhdf5.compat cimport H5B_HAVE_COMPLEX

cimport cython
cimport numpy as cnp

import math

import numpy as np

from h5bind._core.types.special_dtypes import string_dtype, vlen_dtype

cnp.import_array()


cdef extern from "numpy/arrayobject.h":
    cnp.dtype PyArray_DescrNew(cnp.dtype)


@cython.final
cdef class Element:
    """A stored type's dtype, and the HDF5 type in which libhdf5 delivers and takes its values."""

    cdef cnp.dtype own_dtype(self):
        """Return the dtype for a user to keep, who may rename its fields in place."""
        if self.nests_fields:
            return cnp.PyArray_DescrNewByteorder(self.dtype, b"|")  # a deep copy
        return self.dtype if self.members is None else PyArray_DescrNew(self.dtype)

    cdef Element subset(self, tuple names):
        """Return the element of a compound with only these fields, packed in this order."""
        if self.members is None:
            raise ValueError("Field names only allowed for compound types")
        for name in names:
            if name not in self.members:
                known = ", ".join(map(repr, self.members))
                raise ValueError(f"Field {name} does not appear in this type, which has {known}")
        cdef Element part = Element.__new__(Element)
        cdef list members = [self.members[name] for name in names]
        set_dtype(part, np.dtype([(name, self.dtype[name]) for name in names]))
        offsets = [(<object>part.dtype).fields[name][1] for name in names]
        assemble(part, names, members, offsets, part.dtype.itemsize)
        return part

    cdef Element shared_with(self, object dtype):
        """Return the element with those fields of a compound that a structured dtype has too."""
        names = tuple([name for name in self.members if name in dtype.fields])
        return self.subset(names) if 0 < len(names) < len(self.members) else self


cdef int set_dtype(Element element, cnp.dtype dtype) except -1:
    element.dtype = element.wire = element.base = dtype
    element.shape = ()
    while element.base.subdtype is not None:
        element.shape += element.base.shape
        element.base = element.base.base
    return 0


cdef int set_memory_type(Element element, hid_t taken) except -1:
    element.owner = take(ObjectID, taken)
    element.memory_type = taken
    element.itemsize = H5T.H5Tget_size(taken)
    if element.form not in (PLAIN, COMPOUND, ARRAY):
        element.wire = np.dtype(f"V{element.itemsize}")
    if element.itemsize != <size_t>element.wire.itemsize:
        raise TypeError(f"An HDF5 type of {element.itemsize} bytes cannot be {element.dtype}")
    return 0


cdef inline bint has_fields(Element element) noexcept:
    return cnp.PyDataType_HASFIELDS(element.base)


cdef inline cnp.dtype capacity_or_base(Element element):
    return element.base if element.capacity is None else element.capacity


cdef int assemble(Element element, names, list members, list offsets, size) except -1:
    element.members = dict(zip(names, members))
    element.nests_fields = any([has_fields(member) for member in members])
    if any([(<Element>member).capacity is not None for member in members]):
        element.capacity = np.dtype([
            (name, capacity_or_base(member)) for name, member in zip(names, members)
        ])
    if element.dtype.hasobject:
        element.form = COMPOUND
        wires = [(<Element>member).wire for member in members]
        sizes = [element.dtype[name].itemsize for name in names]
        wanted = [wire.itemsize for wire in wires]
        offsets, size = make_room(offsets, sizes, wanted, size)
        element.wire = np.dtype(
            {"names": names, "formats": wires, "offsets": offsets, "itemsize": size}
        )
    types = [(<Element>member).memory_type for member in members]
    return set_memory_type(element, compound_of(names, offsets, types, size))


cdef Element inner_element(hid_t taken):
    try:
        return element_of(taken)
    finally:
        H5T.H5Tclose(taken)


cdef Element build(hid_t datatype, int kind):
    cdef Element element = Element.__new__(Element)
    cdef hid_t memory
    dtype = dtype_of(datatype)
    set_dtype(element, dtype)

    if dtype.names is not None:
        members = [
            inner_element(check(H5T.H5Tget_member_type(datatype, index)))
            for index in range(len(dtype.names))
        ]
        offsets = [dtype.fields[name][1] for name in dtype.names]
        assemble(element, dtype.names, members, offsets, dtype.itemsize)
    else:
        if kind == H5T.H5T_ARRAY:
            element.inner = inner_element(check(H5T.H5Tget_super(datatype)))
            element.nests_fields = has_fields(element)
            element.capacity = element.inner.capacity
            element.form = ARRAY if dtype.hasobject else PLAIN
            element.wire = np.dtype((element.inner.wire, array_shape(datatype)))
            memory = array_of(element.inner.memory_type, array_shape(datatype))
        elif kind == H5T.H5T_VLEN:
            element.form = RAGGED
            element.inner = inner_element(check(H5T.H5Tget_super(datatype)))
            element.row = dtype_of_rows_read(element.inner.dtype)
            if element.inner.capacity is not None:
                element.capacity = vlen_dtype(element.inner.capacity)
            memory = check(H5T.H5Tvlen_create(element.inner.memory_type))
        else:
            element.form = leaf_form(datatype, kind)
            element.ascii = element.form == STRING and dtype.metadata["vlen"] is bytes
            element.capacity = leaf_capacity(datatype, kind, dtype)
            memory = leaf_memory_type(datatype, kind, dtype)
        set_memory_type(element, memory)
    element.verbatim = element.form == PLAIN and check(H5T.H5Tequal(datatype, element.memory_type))
    return element


cdef cnp.dtype dtype_of_rows_read(dtype):
    """As in h5py, rows of numbers and of objects are native arrays without metadata."""
    return np.dtype(dtype.str).newbyteorder("=") if dtype.kind in "iufcO" else dtype


cdef Form leaf_form(hid_t datatype, int kind) except *:
    if kind == H5T.H5T_STRING and check(H5T.H5Tis_variable_str(datatype)):
        return STRING
    if kind != H5T.H5T_REFERENCE:
        return PLAIN
    if check(H5T.H5Tequal(datatype, H5T.H5T_STD_REF_OBJ)):
        return OBJECT_REFERENCE
    if check(H5T.H5Tequal(datatype, H5T.H5T_STD_REF_DSETREG)):
        return REGION_REFERENCE
    return NEW_REFERENCE


cdef cnp.dtype leaf_capacity(hid_t datatype, int kind, object dtype):
    if dtype.kind == "S":
        is_terminated = H5T.H5Tget_strpad(datatype) == H5T.H5T_STR_NULLTERM
        return np.dtype(f"S{dtype.itemsize - 1}") if is_terminated else None
    if kind not in (H5T.H5T_INTEGER, H5T.H5T_FLOAT) or dtype.kind not in "iuf":
        return None
    bits = <object>H5T.H5Tget_precision(datatype)
    if bits >= 8 * dtype.itemsize or (kind == H5T.H5T_FLOAT and dtype.itemsize > 8):
        return None
    if kind == H5T.H5T_FLOAT:
        greatest = greatest_float(datatype)
        limits = -greatest, greatest
    elif dtype.kind == "i":
        limits = -(1 << bits) // 2, (1 << bits) // 2 - 1
    else:
        limits = 0, (1 << bits) - 1
    return np.dtype(dtype.str, metadata={"limits": limits})


cdef object greatest_float(hid_t datatype):
    """Of a type that a double can hold. To libhdf5, the top exponent always means infinity."""
    cdef size_t unused, exponent_bits, mantissa_bits
    check(H5T.H5Tget_fields(datatype, &unused, &unused, &exponent_bits, &unused, &mantissa_bits))
    exponent = (<object>1 << exponent_bits) - 2 - H5T.H5Tget_ebias(datatype)
    return math.ldexp(2 - math.ldexp(1, -<int>mantissa_bits), exponent)


cdef hid_t leaf_memory_type(hid_t datatype, int kind, object dtype) except -1:
    cdef size_t size = H5T.H5Tget_size(datatype)
    cdef hid_t part
    if kind == H5T.H5T_INTEGER:
        # A single byte has a byte order in HDF5, but none that matters.
        converted = dtype.kind != "V" and (size > 1 or H5T.H5Tget_precision(datatype) < 8)
    elif kind == H5T.H5T_ENUM:
        converted = size != dtype.itemsize
    else:
        converted = kind != H5T.H5T_OPAQUE and dtype.kind in "fcS"
    if not converted:
        return check(H5T.H5Tcopy(datatype))
    if not (H5B_HAVE_COMPLEX and kind == H5T.H5T_COMPLEX):
        return create_type(dtype, True)
    part = create_type(f"{dtype.byteorder}f{dtype.itemsize // 2}", True)
    try:
        return check(H5T.H5Tcomplex_create(part))
    finally:
        H5T.H5Tclose(part)


# Elements of the common types are made once: by class and size, and by dtype.
cdef dict common_by_class = {}
cdef dict common_by_dtype = {}


cdef Element element_of(hid_t datatype):
    """Return the element of a borrowed HDF5 type."""
    cdef int kind = check(H5T.H5Tget_class(datatype))
    cdef Element element
    if kind not in (H5T.H5T_INTEGER, H5T.H5T_FLOAT, H5T.H5T_STRING):
        return build(datatype, kind)
    if kind == H5T.H5T_STRING:
        if not check(H5T.H5Tis_variable_str(datatype)):
            return build(datatype, kind)
        return utf8_strings if H5T.H5Tget_cset(datatype) == H5T.H5T_CSET_UTF8 else ascii_strings
    for element in common_by_class.get((kind, H5T.H5Tget_size(datatype)), ()):
        if H5T.H5Tequal(datatype, element.memory_type) > 0:
            return element
    return build(datatype, kind)


cdef Element element_for(cnp.dtype dtype):
    """Return the element of a dtype whose stored type is its memory type, if it is a common one.

    That spares building the type again for each new dataset and attribute. Otherwise None.
    """
    metadata = dtype.metadata
    if metadata is None:
        return common_by_dtype.get(dtype)
    if dtype.type_num != cnp.NPY_OBJECT:
        return None
    base = metadata.get("vlen")
    return utf8_strings if base is str else ascii_strings if base is bytes else None


cdef Element common(object dtype):
    cdef hid_t datatype = create_type(dtype, True)
    cdef int kind = H5T.H5Tget_class(datatype)
    cdef Element element
    try:
        element = build(datatype, kind)
    finally:
        H5T.H5Tclose(datatype)
    if element.form == PLAIN:
        common_by_class.setdefault((kind, element.itemsize), []).append(element)
        common_by_dtype[element.dtype] = element
    return element


cdef Element utf8_strings = common(string_dtype("utf-8"))
cdef Element ascii_strings = common(string_dtype("ascii"))
for code in ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"):
    common(code)
