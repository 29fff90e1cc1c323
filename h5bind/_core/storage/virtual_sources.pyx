"""The sources of a virtual dataset: whether they are there, and which filters they need.

libhdf5 tells neither, so each source is looked for here once, the way it does that itself.
"""

from h5bind._core.runtime.errors cimport check, check_at, describe
from h5bind._core.runtime.identifiers cimport ObjectID, take
from h5bind._core.runtime.lock cimport lock
from h5bind._core.selection.indices cimport MAX_RANK
from h5bind._libhdf5 cimport H5D, H5F, H5P, H5S
from h5bind._libhdf5.H5 cimport hsize_t
from h5bind._libhdf5.H5I cimport H5Idec_ref, H5Iget_file_id
from h5bind._libhdf5.H5P cimport H5P_DEFAULT
from h5bind._libhdf5.mpio cimport h5b_file_is_parallel

cimport cython

import os

from h5bind._core.runtime.warning_types import MissingSourceWarning, warn

cdef enum:
    MAX_NAMED = 5  # sources in one warning
    MAX_NESTING = 16  # of virtual datasets whose sources are virtual too

ctypedef Py_ssize_t (*name_getter)(hid_t, size_t, char *, size_t) noexcept nogil


@cython.final
cdef class Mapping:
    cdef ObjectID part  # of the virtual dataset
    cdef ObjectID source_part
    cdef bytes file_name
    cdef bytes dataset_name
    cdef bint is_series  # its names are patterns, and the first that is missing ends it


@cython.final
cdef class Sources:
    cdef int find(self, hid_t dataset, hid_t selection, bint warns) except -1:
        """Look for the sources that a selection needs. A missing one may turn up later."""
        cdef list missing = []
        if self.unchecked:
            self.unchecked = look_for(
                dataset, self.descriptor, self.unchecked, selection, self.filters, missing, []
            )
        if missing and warns:
            missing = list(dict.fromkeys(missing))
            names = ", ".join(missing[:MAX_NAMED])
            if len(missing) > MAX_NAMED:
                names += f" and {len(missing) - MAX_NAMED} more"
            warn(
                f"Parts of the virtual dataset {describe(dataset)} read as the fill value, since "
                f"their source is missing or cannot be opened: {names}",
                MissingSourceWarning,
            )
        return 0


cdef Sources sources_of(hid_t dataset, int descriptor):
    cdef Sources sources = Sources.__new__(Sources)
    cdef ObjectID dcpl = take(ObjectID, check_at(H5D.H5Dget_create_plist(dataset), dataset, None))
    sources.descriptor, sources.unchecked, sources.filters = descriptor, mappings_in(dcpl.hid), []
    return sources


def open_source(ObjectID dataset not None, bytes file_name not None, bytes dataset_name not None):
    """Return a new identifier for a source of a virtual dataset, or None if it is not found."""
    cdef Finder finder = Finder.__new__(Finder)
    with lock:
        finder.start(dataset.hid, -1)
        source = finder.open(file_name, dataset_name)
    return None if source < 0 else source


cdef list mappings_in(hid_t dcpl):
    cdef list mappings = []
    cdef size_t index, count
    cdef Mapping mapping
    check(H5P.H5Pget_virtual_count(dcpl, &count))
    for index in range(count):
        mapping = Mapping.__new__(Mapping)
        mapping.part = take(ObjectID, check(H5P.H5Pget_virtual_vspace(dcpl, index)))
        mapping.source_part = take(ObjectID, max(H5P.H5Pget_virtual_srcspace(dcpl, index), 0))
        mapping.file_name = first_name(
            mapping, <name_getter>H5P.H5Pget_virtual_filename, dcpl, index
        )
        mapping.dataset_name = first_name(
            mapping, <name_getter>H5P.H5Pget_virtual_dsetname, dcpl, index
        )
        mappings.append(mapping)
    return mappings


cdef bytes first_name(Mapping mapping, name_getter getter, hid_t dcpl, size_t index):
    pattern = bytearray(check(getter(dcpl, index, NULL, 0)) + 1)
    check(getter(dcpl, index, pattern, len(pattern)))
    pieces = bytes(pattern[:-1]).split(b"%%")
    mapping.is_series |= any([b"%b" in piece for piece in pieces])
    return b"%".join([piece.replace(b"%b", b"0") for piece in pieces])


cdef bint may_overlap(hid_t first, hid_t second) noexcept:
    """Whether each of two selections reaches into the other's bounding box, or might."""
    if first == H5S.H5S_ALL or second == H5S.H5S_ALL:
        return True
    if H5S.H5Sget_simple_extent_ndims(first) != H5S.H5Sget_simple_extent_ndims(second):
        return True
    cdef Py_ssize_t one = H5S.H5Sget_select_npoints(first), two = H5S.H5Sget_select_npoints(second)
    if one <= 0 or two <= 0:  # an unlimited selection has no count
        return one != 0 and two != 0
    return reaches_into(first, second) and reaches_into(second, first)


cdef bint reaches_into(hid_t selection, hid_t other) noexcept:
    cdef hsize_t low[MAX_RANK]
    cdef hsize_t high[MAX_RANK]
    if H5S.H5Sget_select_bounds(other, low, high) < 0:
        return True
    return H5S.H5Sselect_intersect_block(selection, low, high) != 0


cdef list look_for(
    hid_t dataset, int descriptor, list mappings, hid_t selection, list filters, list missing,
    list above
):
    """Add to `filters` and `missing`, and return the mappings that remain to be checked."""
    cdef Mapping mapping
    cdef Finder finder = None
    cdef list remaining = []
    for mapping in mappings:
        if not may_overlap(mapping.part.hid, selection):
            remaining.append(mapping)
            continue
        if finder is None:
            finder = Finder.__new__(Finder)
            finder.start(dataset, descriptor)
        if finder.is_collective:
            return []
        before = len(missing)
        check_source(finder, mapping, filters, missing, above)
        if len(missing) > before:
            remaining.append(mapping)
    return remaining


cdef int check_source(
    Finder finder, Mapping mapping, list filters, list missing, list above
) except -1:
    names = mapping.file_name, mapping.dataset_name
    cdef ObjectID dcpl
    cdef hid_t source = finder.open(mapping.file_name, mapping.dataset_name)
    if source < 0:
        if not mapping.is_series:
            file = finder.own_name if mapping.file_name == b"." else mapping.file_name
            missing.append(f"{os.fsdecode(mapping.dataset_name)!r} in {os.fsdecode(file)!r}")
        return 0
    try:
        dcpl = take(ObjectID, check_at(H5D.H5Dget_create_plist(source), source, None))
        if H5P.H5Pget_layout(dcpl.hid) != H5D.H5D_VIRTUAL:
            filters += [entry for entry in filters_in(dcpl.hid) if entry not in filters]
        elif names not in above and len(above) < MAX_NESTING:
            inner, part = mappings_in(dcpl.hid), mapping.source_part.hid
            look_for(source, -1, inner, part, filters, missing, [*above, names])
    finally:
        H5Idec_ref(source)
    return 0


cdef list filters_in(hid_t dcpl):
    cdef list filters = []
    cdef unsigned flags, unused
    cdef size_t count = 0
    cdef char name[256]
    for index in range(check(H5P.H5Pget_nfilters(dcpl))):
        count, name[0] = 0, 0
        number = check(
            H5P.H5Pget_filter2(dcpl, index, &flags, &count, NULL, sizeof(name), name, &unused)
        )
        filters.append((number, name.decode("utf-8", "replace")))
    return filters


@cython.final
cdef class Finder:
    """Opens the sources of one virtual dataset, with the mode and the options of its own file."""

    cdef hid_t dataset
    cdef ObjectID fapl
    cdef unsigned intent
    cdef bint is_collective  # one rank alone must not open a file
    cdef bytes own_name
    cdef list folders

    cdef int start(self, hid_t dataset, int descriptor) except -1:
        self.dataset = dataset
        cdef hid_t file = check_at(H5Iget_file_id(dataset), dataset, None)
        try:
            self.is_collective = h5b_file_is_parallel(file)
            if self.is_collective:
                return 0
            check(H5F.H5Fget_intent(file, &self.intent))
            self.fapl = take(ObjectID, check(H5F.H5Fget_access_plist(file)))
        finally:
            H5Idec_ref(file)
        check(H5P.H5Pset_fclose_degree(self.fapl.hid, H5F.H5F_CLOSE_WEAK))

        text = bytearray(check(H5F.H5Fget_name(dataset, NULL, 0)) + 1)
        check(H5F.H5Fget_name(dataset, text, len(text)))
        self.own_name = bytes(text[:-1])
        cdef ObjectID dapl = take(ObjectID, check(H5D.H5Dget_access_plist(dataset)))
        text = bytearray(check(H5P.H5Pget_virtual_prefix(dapl.hid, NULL, 0)) + 1)
        check(H5P.H5Pget_virtual_prefix(dapl.hid, text, len(text)))

        # The file's name may be relative to a working directory that has changed since.
        link = b"/proc/self/fd/%d" % descriptor
        actual = os.path.realpath(link if os.path.exists(link) else self.own_name)
        prefixes = [*os.environb.get(b"HDF5_VDS_PREFIX", b"").split(b":"), bytes(text[:-1])]
        self.folders = [
            *filter(None, prefixes), os.path.dirname(self.own_name), os.path.dirname(actual), b""
        ]
        return 0

    cdef hid_t open(self, bytes file_name, bytes dataset_name) except -2:
        """Return the identifier of a source, or -1."""
        cdef hid_t file, source
        if file_name == b".":
            return max(H5D.H5Dopen2(self.dataset, b"/" + dataset_name, H5P_DEFAULT), -1)
        paths = []
        if os.path.isabs(file_name):
            paths, file_name = [file_name], os.path.basename(file_name)
        for path in paths + [os.path.join(folder, file_name) for folder in self.folders]:
            file = H5F.H5Fopen(path, self.intent, self.fapl.hid)
            if file >= 0:
                source = H5D.H5Dopen2(file, dataset_name, H5P_DEFAULT)
                H5Idec_ref(file)
                return max(source, -1)
        return -1
