"""Ownership of libhdf5 identifiers.

A wrapper owns one reference. libhdf5 never reuses an identifier, so a wrapper whose object was
closed behind its back is simply invalid, and no registry of wrappers is needed.
"""

from h5bind._core.runtime.errors cimport check, check_at, closed_objects
from h5bind._core.runtime.lock cimport lock
from h5bind._core.runtime.object_paths cimport forget_identifier
from h5bind._libhdf5 cimport H5O
from h5bind._libhdf5.compat cimport h5b_object_info, h5b_object_info_t
from h5bind._libhdf5.H5F cimport H5Fget_name, H5Fget_obj_count, H5Fget_obj_ids
from h5bind._libhdf5.H5I cimport (
    H5I_FILE,
    H5Idec_ref,
    H5Iget_file_id,
    H5Iget_type,
    H5Iinc_ref,
    H5Iis_valid,
)
from h5bind._libhdf5.H5P cimport H5P_DEFAULT


cdef extern from "driver/driver.h":
    unsigned long h5b_driver_identity(unsigned long fileno)


cdef class ObjectID:
    """An open libhdf5 object: the base of all classes of identifiers in the low-level API.

    Parameters
    ----------
    id_ : int
        An identifier from libhdf5. The new object takes over one reference to it.

    Attributes
    ----------
    locked : bool
        Whether the object is never closed, like libhdf5's predefined types.

    Examples
    --------
    >>> group = h5g.create(f.id, b"runs")
    >>> group == h5g.open(f.id, b"runs")
    True
    >>> group.locked, h5t.STD_I32LE.locked
    (False, True)
    """

    def __cinit__(self):
        self.closer = close_plainly

    def __init__(self, hid_t id_):
        self.hid = id_

    def __dealloc__(self):
        if self.hid > 0 and not self.locked:
            lock.abandon(self.hid, self.closer)

    @property
    def id(self):
        """The identifier as an integer, or 0 once the object is closed.

        Examples
        --------
        >>> group = h5g.create(f.id, b"runs")
        >>> group.id > 0
        True
        >>> group.close()
        >>> group.id
        0
        """
        return self.hid if self.valid else 0

    @property
    def _identifier(self):
        # For h5bind's own use. A dataset's `id` also empties the caches, since foreign code may be
        # about to use the identifier.
        return self.hid

    @property
    def valid(self):
        """Whether the object is still open. This is also its truth value.

        Examples
        --------
        >>> group = h5g.create(f.id, b"runs")
        >>> group.valid
        True
        >>> f.close()
        >>> group.valid
        False
        """
        with lock:
            return self.locked or (self.hid > 0 and H5Iis_valid(self.hid) > 0)

    @property
    def fileno(self):
        """A pair of integers that is equal for all objects in one open file.

        Examples
        --------
        >>> h5g.create(f.id, b"runs").fileno == f.id.fileno
        True
        >>> with h5bind.File("other.h5", "w") as other:
        ...     other.id.fileno == f.id.fileno
        False
        """
        with lock:  # before `hid` is read, since another thread's refresh can replace it
            return (identity(self.hid)[0], 0)

    def close(self):
        """Give up this reference to the object. Closing it again does nothing.

        Other identifiers of the same object stay open.

        Examples
        --------
        >>> first = h5g.create(f.id, b"runs")
        >>> second = h5g.open(f.id, b"runs")
        >>> first.close()
        >>> first.valid, second.valid
        (False, True)
        """
        self._close()

    def _close(self):
        cdef hid_t identifier
        with lock:
            if not self.locked:
                identifier, self.hid = self.hid, 0
                self.closer(identifier, False)

    def __bool__(self):
        return self.valid

    def __copy__(self):
        with lock:
            if self.locked:
                return constant(type(self), self.hid)
            return share(type(self), self.hid)

    def __eq__(self, other):
        if not isinstance(other, ObjectID):
            return NotImplemented
        with lock:
            if self.hid == (<ObjectID>other).hid:
                return True
            try:
                return type(self) is type(other) and identity(self.hid) == identity(
                    (<ObjectID>other).hid
                )
            except TypeError:
                return False

    def __hash__(self):
        with lock:
            if self.cached_hash is None:
                self.cached_hash = hash(identity(self.hid))
            return self.cached_hash

    def __reduce__(self):
        raise TypeError(f"{type(self).__name__} objects cannot be pickled")


cdef tuple identity(hid_t identifier):
    cdef h5b_object_info_t info
    if h5b_object_info(identifier, &info) < 0:
        check(0)  # a read may have failed, whose error would otherwise come from a later call
        raise TypeError("Only an open object in a file has a hash and a file number")
    return h5b_driver_identity(info.fileno), info.address


# Each file handle that has ever been mounted -> the number of its own file. Asked about a mounted
# handle, libhdf5 may answer for another file.
cdef dict mounted = {}


cdef int note_mount(hid_t file) except -1:
    mounted[file] = file_number(file)
    return 0


cdef bint has_mounted() noexcept:
    return len(mounted) > 0


cdef unsigned long file_number(hid_t where) except 0:
    """Return the number of an object's file. All its handles share it, and it is never reused."""
    cdef H5O.H5O_info1_t info  # for an attribute, this describes its owner
    if mounted and where in mounted:
        return mounted[where]
    check_at(H5O.H5Oget_info2(where, &info, H5O.H5O_INFO_BASIC), where, None)
    return info.fileno


cdef bytes file_name_of(hid_t where):
    text = bytearray(check(H5Fget_name(where, NULL, 0)) + 1)
    check(H5Fget_name(where, text, len(text)))
    return bytes(text[:-1])


cdef hid_t file_handle_of(hid_t where) except -1:
    """Return a new reference to the handle on the file through which an object was opened."""
    if H5Iget_type(where) != H5I_FILE:
        return check_at(H5Iget_file_id(where), where, None)
    H5Iinc_ref(where)  # for a mounted file, H5Iget_file_id would give the file that it is in
    return where


cdef object take(type cls, hid_t identifier):
    """Wrap a reference that the caller owns and hereby hands over."""
    cdef ObjectID wrapper = cls.__new__(cls)
    wrapper.hid = identifier
    return wrapper


cdef object share(type cls, hid_t identifier):
    """Wrap a borrowed identifier, with a reference of the wrapper's own."""
    check(H5Iinc_ref(identifier))
    return take(cls, identifier)


cdef object constant(type cls, hid_t identifier):
    """Wrap one of libhdf5's predefined objects, which is never closed."""
    cdef ObjectID wrapper = take(cls, identifier)
    wrapper.locked = True
    return wrapper


cdef hid_t or_default(ObjectID plist) noexcept:
    return H5P_DEFAULT if plist is None else plist.hid


cdef int release(hid_t identifier) except -1:
    """Drop one reference, if the identifier is still valid."""
    if identifier <= 0 or H5Iis_valid(identifier) <= 0:
        closed_objects.pop(identifier, None)
    elif check(H5Idec_ref(identifier)):
        return 0
    return forget_identifier(identifier)


cdef int close_plainly(hid_t identifier, bint _by_finalizer) except -1:
    return release(identifier)


cdef list open_identifiers(hid_t file, unsigned types):
    cdef Py_ssize_t index, total = check(H5Fget_obj_count(file, types))
    if total == 0:
        return []
    memory = bytearray(total * sizeof(hid_t))
    cdef hid_t *found = <hid_t *><char *>memory
    total = check(H5Fget_obj_ids(file, types, total, found))
    return [found[index] for index in range(total)]
