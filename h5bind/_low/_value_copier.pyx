"""Copying values from one file to another, with the references in them.

Values are moved in their stored type and never become NumPy's, so that nothing is rounded or cut.
"""

from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from h5bind._core.routes.library_route cimport read_spaces, write_spaces
from h5bind._core.runtime.errors cimport check, check_as, describe
from h5bind._core.runtime.identifiers cimport ObjectID, file_number, or_default
from h5bind._core.runtime.lock cimport lock
from h5bind._core.storage.guards cimport changing
from h5bind._core.storage.short_references cimport require_references_intact
from h5bind._libhdf5 cimport H5A, H5D, H5O, H5P, H5R, H5S, H5T
from h5bind._libhdf5.compat cimport h5b_reclaim
from h5bind._libhdf5.H5 cimport haddr_t, hsize_t
from h5bind._libhdf5.H5I cimport hid_t
from h5bind._libhdf5.H5P cimport H5P_DEFAULT
from h5bind._low._copy_hazards cimport has_own_fill_value, has_variable_part, owned

cimport cython

from h5bind._low._addresses import address_of, sizes_in_file

cdef enum Kind:
    OBJECT
    REGION
    NEW_STYLE
    SEQUENCE
    MEMBERS

cdef enum:
    REGION_REFERENCE_SIZE = 12  # the address of a heap, and an index into it


@cython.final
@cython.internal
cdef class Places:
    """Where the references are in an element of some type."""

    cdef Kind kind
    cdef size_t size
    cdef list parts  # (offset, count, Places) of members, or of the items of a sequence


cdef Places places_in(ObjectID datatype):
    """Return where a datatype's references are, or None if it has none."""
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
    else:
        places.kind = reference_kind(hid)
    return places


cdef Kind reference_kind(hid_t datatype) except *:
    """Tell a reference type's kind from its encoding: H5Tequal fails for short addresses."""
    cdef unsigned char encoded[64]
    cdef size_t size = sizeof(encoded)
    check(H5T.H5Tencode(datatype, encoded, &size))
    # H5Tencode writes two bytes and then a datatype message, whose second byte holds the kind.
    kind = encoded[3] & 0x0F
    if kind == H5R.H5R_OBJECT:
        return OBJECT
    return REGION if kind == H5R.H5R_DATASET_REGION else NEW_STYLE


@cython.final
cdef class ValueCopier:
    """Copies values from the file of `source` to that of `target`, redirecting their references.

    `addresses` maps each object's address to its copy's. A reference to any other object is
    made null, since its address means something else in the target, and is counted in `dangling`.
    For a copy within one file, `keeps_others` leaves such a reference unchanged. Data is written
    with the transfer list `dxpl`.
    """

    cdef ObjectID source, target, dxpl
    cdef dict addresses
    cdef bint keeps_others
    cdef size_t source_address_size, target_address_size
    cdef list targets  # collects what references lead to, while `targets_in` runs
    cdef readonly long long dangling

    def __init__(
        self, ObjectID source not None, ObjectID target not None, dict addresses not None,
        bint keeps_others=False, ObjectID dxpl=None,
    ):
        self.source, self.target, self.dxpl = source, target, dxpl
        self.addresses, self.keeps_others = addresses, keeps_others
        self.source_address_size = min(sizes_in_file(source)[0], sizeof(haddr_t))
        self.target_address_size = min(sizes_in_file(target)[0], sizeof(haddr_t))

    def targets_in(self, ObjectID holder not None, ObjectID space=None):
        """Return the addresses that an attribute, or a hyperslab of a dataset, refers to."""
        cdef Values values
        cdef list targets = []
        with lock:
            values = read_values(holder, space)
            self.targets = targets
            try:
                self.redirect(values.places, values.data, values.count)
            finally:
                self.targets = None
                values.release()
        return targets

    def copy_attribute(
        self, ObjectID attribute not None, ObjectID owner not None, ObjectID datatype not None,
        bint drops_nulls=False,
    ):
        """Give `owner` a copy of an attribute, of an equal `datatype`.

        With `drops_nulls`, a list of references loses the entries that lead nowhere, and is not
        copied if none is left.
        """
        cdef Values values
        cdef ObjectID space, acpl, copy
        cdef bytes name = attribute.name
        with changing(owner, "copy an attribute to", OSError):
            space = owned(H5A.H5Aget_space(attribute.hid))
            values = read_values(attribute, None)
            try:
                before = self.dangling
                self.redirect(values.places, values.data, values.count)
                if drops_nulls and self.dangling > before:
                    space = values.drop_nulls(space)
                    if space is None:
                        return
                require_references_intact(owner.hid, values.datatype.hid, values.count)
                acpl = owned(H5A.H5Aget_create_plist(attribute.hid))
                copy = owned(check_as(
                    H5A.H5Acreate2(owner.hid, name, datatype.hid, space.hid, acpl.hid, H5P_DEFAULT),
                    OSError, "copy", attribute.hid, None,
                ))
                if values.count:
                    check_as(
                        H5A.H5Awrite(copy.hid, values.datatype.hid, values.data),
                        OSError, "copy", attribute.hid, None,
                    )
            finally:
                values.release()

    def copy_selection(
        self, ObjectID source not None, ObjectID target not None, ObjectID space not None
    ):
        """Copy a hyperslab of a dataset to one of the same type and shape."""
        cdef Values values
        with changing(target, "copy to", OSError):  # region references are written to its file
            values = read_values(source, space)
            try:
                self.redirect(values.places, values.data, values.count)
                write_spaces(
                    target, values.datatype.hid, values.space.hid, space.hid,
                    or_default(self.dxpl), values.data,
                )
            finally:
                values.release()

    def redirect_fill_value(self, ObjectID dcpl not None, ObjectID datatype not None):
        """Redirect the references, if any, in the fill value of a dataset creation list."""
        cdef Values values
        with changing(self.target, "copy to", OSError):
            if places_in(datatype) is None or not has_own_fill_value(dcpl.hid):
                return
            values = Values(datatype, owned(H5S.H5Screate(H5S.H5S_SCALAR)))
            check(H5P.H5Pget_fill_value(dcpl.hid, values.datatype.hid, values.data))
            try:
                self.redirect(values.places, values.data, 1)
                check(H5P.H5Pset_fill_value(dcpl.hid, values.datatype.hid, values.data))
            finally:
                values.release()

    cdef int redirect(self, Places places, char *data, size_t count) except -1:
        cdef H5T.hvl_t row
        cdef size_t offset, repeats
        if places is None:
            return 0
        for _ in range(count):
            if places.kind == SEQUENCE:
                memcpy(&row, data, sizeof(row))  # members of a packed compound are not aligned
                self.redirect(places.parts[0][2], <char *>row.p, row.len if row.p else 0)
            elif places.kind == MEMBERS:
                for offset, repeats, part in places.parts:
                    self.redirect(part, data + offset, repeats)
            elif places.kind == OBJECT:
                self.redirect_object(data, places.size)
            elif places.kind == REGION:
                self.redirect_region(data, places.size)
            elif any(data[:places.size]):
                self.redirect_new_style(data)
            data += places.size
        return 0

    cdef haddr_t address_in(self, const char *data, size_t size) noexcept:
        """Read a reference's address. With short addresses, libhdf5 leaves its last bytes unset."""
        cdef haddr_t address = 0
        memcpy(&address, data, min(size, self.source_address_size))
        return address

    cdef int require_room(self, size_t address_size) except -1:
        if address_size < self.target_address_size and self.targets is None:
            raise ValueError(
                f"Unable to copy references of {address_size} bytes from "
                f"{describe(self.source.hid)} to a file with longer addresses (that needs HDF5 "
                "1.12 or later)"
            )
        return 0

    cdef object new_address(self, haddr_t old):
        """Return where a reference is to lead: 0 for nowhere, or None to leave it as it is."""
        if self.targets is not None:
            self.targets.append(old)
            return None
        new = self.addresses.get(old, None if self.keeps_others else 0)
        self.dangling += new == 0
        return new

    cdef int redirect_object(self, char *data, size_t size) except -1:
        cdef haddr_t address = self.address_in(data, size)
        self.require_room(size)
        if address != 0 and (new := self.new_address(address)) is not None:
            address = new
        memcpy(data, &address, min(size, sizeof(address)))
        return 0

    cdef int redirect_region(self, char *data, size_t size) except -1:
        cdef char whole[REGION_REFERENCE_SIZE]
        cdef ObjectID region, copy
        cdef hid_t found = -1
        self.require_room(size - 4)
        size = min(size, sizeof(whole))
        memset(whole, 0, sizeof(whole))
        memcpy(whole, data, size)
        if self.address_in(data, size) != 0:
            found = H5R.H5Rdereference2(self.source.hid, H5P_DEFAULT, H5R.H5R_DATASET_REGION, whole)
            self.dangling += found < 0
        new = self.new_address(address_of(owned(found))) if found >= 0 else 0
        if new == 0:
            memset(data, 0, size)
        elif new is not None:
            copy = owned(H5O.H5Oopen_by_addr(self.target.hid, new))
            region = owned(H5R.H5Rget_region(self.source.hid, H5R.H5R_DATASET_REGION, whole))
            check(H5R.H5Rcreate(whole, copy.hid, ".", H5R.H5R_DATASET_REGION, region.hid))
            memcpy(data, whole, size)
        return 0

    cdef int redirect_new_style(self, char *data) except -1:
        cdef H5R.H5R_ref_t old, made
        cdef ObjectID original, copy
        memcpy(&old, data, sizeof(old))
        memset(&made, 0, sizeof(made))
        cdef hid_t found = H5R.H5Ropen_object(&old, H5P_DEFAULT, H5P_DEFAULT)
        memcpy(data, &old, sizeof(old))  # `old` may now hold a file, which `release` closes
        if found < 0:
            self.dangling += 1
        else:
            original = owned(found)
            if file_number(found) != file_number(self.source.hid):
                return 0
            if (new := self.new_address(address_of(original))) is None:
                return 0
            if new != 0:
                copy = owned(H5O.H5Oopen_by_addr(self.target.hid, new))
                make_like(&old, copy.hid, &made)
        H5R.H5Rdestroy(&old)
        memcpy(data, &made, sizeof(made))
        return 0


@cython.final
@cython.internal
cdef class Values:
    """Memory for the elements that a dataspace selects. Call `release` once it has been filled."""

    cdef ObjectID datatype, space
    cdef Places places
    cdef size_t count
    cdef bytearray memory
    cdef char *data

    def __init__(self, ObjectID stored_type, ObjectID selection):
        self.count = check(H5S.H5Sget_select_npoints(selection.hid))
        self.datatype = owned(H5T.H5Tcopy(stored_type.hid))
        self.space = packed_space(selection.hid, self.count)
        self.places = places_in(self.datatype)
        self.memory = bytearray(<object>self.count * H5T.H5Tget_size(self.datatype.hid))
        self.data = self.memory

    cdef int release(self) except -1:
        if self.count and (self.places is not None or has_variable_part(self.datatype.hid)):
            h5b_reclaim(self.datatype.hid, self.space.hid, self.data)
        return 0

    cdef ObjectID drop_nulls(self, ObjectID space):
        """Remove null references from each ragged row or, without rows, from the whole list.

        Return the dataspace of what is left, or None if that is nothing.
        """
        cdef H5T.hvl_t *row = <H5T.hvl_t *>self.data
        cdef hsize_t left = 0
        if self.places.kind != SEQUENCE:
            left = move_nulls_last(self.places, self.data, self.count)
            return owned(H5S.H5Screate_simple(1, &left, NULL)) if left else None
        for index in range(self.count):
            if row[index].p != NULL:
                row[index].len = move_nulls_last(
                    self.places.parts[0][2], <char *>row[index].p, row[index].len
                )
                left += row[index].len
                if row[index].len == 0:  # libhdf5 would not free a row of length 0
                    free(row[index].p)
                    row[index].p = NULL
        return space if left else None


cdef Values read_values(ObjectID holder, ObjectID selection):
    """Read a hyperslab of a dataset or, if `selection` is None, a whole attribute."""
    cdef Values values
    if selection is not None:
        values = Values(owned(H5D.H5Dget_type(holder.hid)), selection)
        read_spaces(
            holder, values.datatype.hid, values.space.hid, selection.hid, H5P_DEFAULT, values.data
        )
        return values
    values = Values(owned(H5A.H5Aget_type(holder.hid)), owned(H5A.H5Aget_space(holder.hid)))
    require_references_intact(holder.hid, values.datatype.hid, values.count)
    if values.count:
        check_as(
            H5A.H5Aread(holder.hid, values.datatype.hid, values.data),
            OSError, "read", holder.hid, None,
        )
    return values


cdef Py_ssize_t move_nulls_last(Places places, char *data, size_t count) except -1:
    """Move null elements to the end, keeping the others' order; return how many are not null."""
    cdef size_t size = places.size
    cdef list kept = [], nulls = []
    for index in range(count):
        element = data[index * size:(index + 1) * size]
        (nulls if is_null(places, element) else kept).append(element)
    cdef bytes reordered = b"".join(kept + nulls)
    memcpy(data, <const char *>reordered, len(reordered))
    return len(kept)


cdef bint is_null(Places places, bytes element) except -1:
    """Whether an element is a null reference, or a record that has one as a member."""
    if places.kind == MEMBERS:
        return any([is_null(part, element[offset:]) for offset, _, part in places.parts])
    return not any(element[:places.size])


cdef ObjectID packed_space(hid_t space, hsize_t count):
    """Return a dataspace of the selected box's shape: libhdf5 is slow to map it to any other."""
    cdef hsize_t first[H5S.H5S_MAX_RANK]
    cdef hsize_t last[H5S.H5S_MAX_RANK]
    cdef int rank = check(H5S.H5Sget_simple_extent_ndims(space))
    if rank == 0 or count == 0:
        return owned(H5S.H5Screate_simple(1, &count, NULL))
    check(H5S.H5Sget_select_bounds(space, first, last))
    for axis in range(rank):
        last[axis] += 1 - first[axis]
    return owned(H5S.H5Screate_simple(rank, last, NULL))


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
