"""What an exact copy of a file needs beyond the public API.

Values are moved in their stored type and never become NumPy's, so that nothing is rounded or cut.
"""

from libc.string cimport memcpy, memset

from h5bind._core.routes.library_route cimport read_spaces, write_spaces
from h5bind._core.runtime.errors cimport check, check_as, check_at
from h5bind._core.runtime.identifiers cimport ObjectID, or_default, take
from h5bind._core.runtime.lock cimport lock
from h5bind._libhdf5 cimport H5A, H5D, H5L, H5R, H5S, H5T
from h5bind._libhdf5.compat cimport h5b_object_info, h5b_object_info_t, h5b_reclaim
from h5bind._libhdf5.H5 cimport haddr_t, hsize_t
from h5bind._libhdf5.H5I cimport H5Iget_file_id, hid_t
from h5bind._libhdf5.H5P cimport H5P_DEFAULT

cimport cython

cdef enum Kind:
    OBJECT
    REGION
    NEW_STYLE
    SEQUENCE
    MEMBERS


cdef ObjectID owned(hid_t identifier):
    return take(ObjectID, check(identifier))


def address_of(ObjectID obj not None):
    """Return an object's address, without walking its indices as h5o.get_info does."""
    cdef h5b_object_info_t info
    with lock:
        check_at(h5b_object_info(obj.hid, &info), obj.hid, None)
    return info.address


def commit_unnamed(ObjectID loc not None, ObjectID datatype not None, ObjectID tcpl not None):
    """Store a type in a file, where it lasts if something uses it or links to it."""
    with lock:
        check_at(H5T.H5Tcommit_anon(loc.hid, datatype.hid, tcpl.hid, H5P_DEFAULT), loc.hid, None)


@cython.final
@cython.internal
cdef class Places:
    """Where the references are in an element of some type."""

    cdef Kind kind
    cdef size_t size
    cdef list parts  # (offset, count, Places) of members, or of the items of a sequence


cdef Places places_in(ObjectID datatype):
    """Return None for a type without references."""
    cdef hid_t hid = datatype.hid
    if not check(H5T.H5Tdetect_class(hid, H5T.H5T_REFERENCE)):
        return None
    cdef int kind = check(H5T.H5Tget_class(hid))
    cdef Places part, places = Places()
    places.size, places.parts = H5T.H5Tget_size(hid), []
    places.kind = SEQUENCE if kind == H5T.H5T_VLEN else MEMBERS
    if kind == H5T.H5T_COMPOUND:
        for index in range(check(H5T.H5Tget_nmembers(hid))):
            part = places_in(owned(H5T.H5Tget_member_type(hid, index)))
            if part is not None:
                places.parts.append((H5T.H5Tget_member_offset(hid, index), 1, part))
    elif kind != H5T.H5T_REFERENCE:
        part = places_in(owned(H5T.H5Tget_super(hid)))
        places.parts.append((0, places.size // part.size, part))
    elif check(H5T.H5Tequal(hid, H5T.H5T_STD_REF_OBJ)):
        places.kind = OBJECT
    else:
        places.kind = REGION if check(H5T.H5Tequal(hid, H5T.H5T_STD_REF_DSETREG)) else NEW_STYLE
    return places


@cython.final
cdef class ValueCopier:
    """Copies values to another file, pointing references at the copies of their targets.

    `addresses` maps each object's address to its copy's. A reference to anything else is made
    null, since its address would mean another thing there, and counted in `dangling`.
    """

    cdef dict addresses
    cdef readonly long long dangling
    cdef hid_t source, target

    def __init__(self, dict addresses not None):
        self.addresses = addresses

    def copy_attribute(self, ObjectID source not None, ObjectID target not None):
        """Copy the value of an attribute to one of the same type and shape."""
        with lock:
            self.copy(
                source.hid, target.hid, owned(H5A.H5Aget_type(source.hid)),
                owned(H5A.H5Aget_space(source.hid)), True,
            )

    def copy_selection(
        self, ObjectID source not None, ObjectID target not None, ObjectID space not None
    ):
        """Copy a hyperslab of a dataset to one of the same type and shape."""
        with lock:
            self.copy(source.hid, target.hid, owned(H5D.H5Dget_type(source.hid)), space, False)

    cdef int copy(
        self, hid_t source, hid_t target, ObjectID stored, ObjectID space, bint is_attribute
    ) except -1:
        count = check(H5S.H5Sget_select_npoints(space.hid))
        if count == 0:
            return 0
        cdef ObjectID datatype = owned(H5T.H5Tcopy(stored.hid))
        cdef ObjectID memory = packed_space(space.hid, count)
        cdef Places places = places_in(datatype)
        cdef bytearray values = bytearray(<object>count * H5T.H5Tget_size(datatype.hid))
        cdef char *data = values
        self.source, self.target = source, target
        if is_attribute:
            check_as(H5A.H5Aread(source, datatype.hid, data), OSError, "read", source, None)
        else:
            read_spaces(source, datatype.hid, memory.hid, space.hid, H5P_DEFAULT, data)
        try:
            if places is not None:
                self.redirect(places, data, count)
            if is_attribute:
                check_as(H5A.H5Awrite(target, datatype.hid, data), OSError, "write", target, None)
            else:
                write_spaces(target, datatype.hid, memory.hid, space.hid, H5P_DEFAULT, data)
        finally:
            if places is not None or may_hold_pointers(datatype.hid):
                h5b_reclaim(datatype.hid, memory.hid, data)
        return 0

    cdef int redirect(self, Places places, char *data, size_t count) except -1:
        cdef H5T.hvl_t row
        cdef size_t offset, repeats
        for _ in range(count):
            if places.kind == SEQUENCE:
                memcpy(&row, data, sizeof(row))  # members of a packed compound are not aligned
                self.redirect(places.parts[0][2], <char *>row.p, row.len if row.p else 0)
            elif places.kind == MEMBERS:
                for offset, repeats, part in places.parts:
                    self.redirect(part, data + offset, repeats)
            elif any(data[:places.size]):
                if places.kind == OBJECT:
                    self.redirect_object(data)
                elif places.kind == REGION:
                    self.redirect_region(data, places.size)
                else:
                    self.redirect_new_style(data)
            data += places.size
        return 0

    cdef int redirect_object(self, char *data) except -1:
        cdef haddr_t address
        memcpy(&address, data, sizeof(address))
        address = self.addresses.get(address, 0)
        self.dangling += address == 0
        memcpy(data, &address, sizeof(address))
        return 0

    cdef int redirect_region(self, char *data, size_t size) except -1:
        cdef ObjectID region, copy = None
        cdef hid_t found = H5R.H5Rdereference2(
            self.source, H5P_DEFAULT, H5R.H5R_DATASET_REGION, data
        )
        if found >= 0:
            copy = self.copy_of(owned(found))
        if copy is None:
            self.dangling += 1
            memset(data, 0, size)
            return 0
        region = owned(H5R.H5Rget_region(self.source, H5R.H5R_DATASET_REGION, data))
        return check(H5R.H5Rcreate(data, copy.hid, ".", H5R.H5R_DATASET_REGION, region.hid))

    cdef int redirect_new_style(self, char *data) except -1:
        cdef H5R.H5R_ref_t old, new
        cdef ObjectID original, copy = None
        memcpy(&old, data, sizeof(old))
        memset(&new, 0, sizeof(new))
        cdef hid_t found = H5R.H5Ropen_object(&old, H5P_DEFAULT, H5P_DEFAULT)
        memcpy(data, &old, sizeof(old))  # it may now hold another file, for reclaiming to close
        if found >= 0:
            original = owned(found)
            if file_number(found) != file_number(self.source):
                return 0
            copy = self.copy_of(original)
        if copy is None:
            self.dangling += 1
        else:
            make_like(&old, copy.hid, &new)
        H5R.H5Rdestroy(&old)
        memcpy(data, &new, sizeof(new))
        return 0

    cdef ObjectID copy_of(self, ObjectID original):
        cdef haddr_t address = self.addresses.get(address_of(original), 0)
        if address == 0:
            return None
        return owned(H5R.H5Rdereference2(self.target, H5P_DEFAULT, H5R.H5R_OBJECT, &address))


cdef ObjectID packed_space(hid_t space, hsize_t count):
    """Return a dataspace of the selected box's shape: libhdf5 is slow to map it to any other."""
    cdef hsize_t first[H5S.H5S_MAX_RANK]
    cdef hsize_t last[H5S.H5S_MAX_RANK]
    cdef int rank = check(H5S.H5Sget_simple_extent_ndims(space))
    if rank == 0:
        return owned(H5S.H5Screate_simple(1, &count, NULL))
    check(H5S.H5Sget_select_bounds(space, first, last))
    for axis in range(rank):
        last[axis] += 1 - first[axis]
    return owned(H5S.H5Screate_simple(rank, last, NULL))


cdef bint may_hold_pointers(hid_t datatype) except -1:
    return (
        check(H5T.H5Tdetect_class(datatype, H5T.H5T_VLEN))
        or check(H5T.H5Tdetect_class(datatype, H5T.H5T_STRING))
    )


cdef object file_number(hid_t anything):
    cdef h5b_object_info_t info
    cdef ObjectID file = owned(H5Iget_file_id(anything))
    check(h5b_object_info(file.hid, &info))
    return info.fileno


cdef int make_like(H5R.H5R_ref_t *old, hid_t target, H5R.H5R_ref_t *new) except -1:
    cdef ObjectID region
    cdef bytearray name
    kind = H5R.H5Rget_type(old)
    if kind in (H5R.H5R_DATASET_REGION, H5R.H5R_DATASET_REGION2):
        region = owned(H5R.H5Ropen_region(old, H5P_DEFAULT, H5P_DEFAULT))
        return check(H5R.H5Rcreate_region(target, ".", region.hid, H5P_DEFAULT, new))
    if kind != H5R.H5R_ATTR:
        return check(H5R.H5Rcreate_object(target, ".", H5P_DEFAULT, new))
    name = bytearray(check(H5R.H5Rget_attr_name(old, NULL, 0)) + 1)
    check(H5R.H5Rget_attr_name(old, <char *>name, len(name)))
    return check(H5R.H5Rcreate_attr(target, ".", <char *>name, H5P_DEFAULT, new))


# libhdf5 touches a link of a user-defined class only while the class is registered. This stand-in
# gives the link's bytes as they are, and leads nowhere.

cdef hid_t lead_nowhere(
    const char *_name, hid_t _group, const void *_value, size_t _size, hid_t _lapl, hid_t _dxpl
) noexcept nogil:
    return -1


cdef ssize_t give_bytes(
    const char *_name, const void *value, size_t size, void *buffer, size_t room
) noexcept nogil:
    if buffer != NULL and size > 0:
        memcpy(buffer, value, min(size, room))
    return size


cdef bint register_stand_in(H5L.H5L_type_t kind) except -1:
    """Return whether the class was unknown, and has to be unregistered again."""
    cdef H5L.H5L_class_t stand_in
    if check(H5L.H5Lis_registered(kind)):
        return False
    memset(&stand_in, 0, sizeof(stand_in))
    stand_in.version, stand_in.id = H5L.H5L_LINK_CLASS_T_VERS, kind
    stand_in.trav_func, stand_in.query_func = lead_nowhere, give_bytes
    check(H5L.H5Lregister(&stand_in))
    return True


def read_custom_link(ObjectID group not None, bytes name not None, H5L.H5L_type_t kind):
    """Return the bytes that a link of a user-defined class holds."""
    cdef H5L.H5L_info1_t info
    cdef bytearray value
    with lock:
        registered = register_stand_in(kind)
        try:
            check_at(H5L.H5Lget_info1(group.hid, name, &info, H5P_DEFAULT), group.hid, name)
            value = bytearray(info.u.val_size)
            check(H5L.H5Lget_val(group.hid, name, <char *>value, len(value), H5P_DEFAULT))
        finally:
            if registered:
                H5L.H5Lunregister(kind)
    return bytes(value)


def create_custom_link(
    ObjectID group not None, bytes name not None, H5L.H5L_type_t kind, bytes value not None,
    ObjectID lcpl,
):
    """Make a link of a user-defined class that holds these bytes."""
    with lock:
        registered = register_stand_in(kind)
        try:
            check_at(
                H5L.H5Lcreate_ud(
                    group.hid, name, kind, <char *>value, len(value), or_default(lcpl), H5P_DEFAULT
                ),
                group.hid, name,
            )
        finally:
            if registered:
                H5L.H5Lunregister(kind)
