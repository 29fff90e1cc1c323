"""The sources of a virtual dataset: whether they are there, and which filters they need.

libhdf5 tells neither, so each source is looked for here once, the way it does that itself.
"""

from h5bind._core.runtime.errors cimport check, check_at, describe
from h5bind._core.runtime.identifiers cimport ObjectID, take
from h5bind._core.runtime.lock cimport lock
from h5bind._core.selection.indices cimport MAX_RANK
from h5bind._core.storage.closing cimport close_object
from h5bind._core.storage.handles cimport DatasetHandle, key_of
from h5bind._core.storage.layout cimport filters_in
from h5bind._core.storage.source_fit cimport check_fit
from h5bind._core.storage.states cimport close_handle, is_out_of_order, state_of
from h5bind._core.types.elements cimport PLAIN, Element
from h5bind._libhdf5 cimport H5D, H5F, H5P, H5S, H5T
from h5bind._libhdf5.H5 cimport hsize_t
from h5bind._libhdf5.H5I cimport H5Idec_ref, H5Iget_file_id
from h5bind._libhdf5.H5P cimport H5P_DEFAULT
from h5bind._libhdf5.mpio cimport h5b_file_is_parallel

cimport cython

import os

from h5bind._core.runtime.warning_types import MissingSourceWarning, warn

cdef enum:
    MAX_NAMED = 5  # sources in one warning
    MAX_NESTING = 400  # of virtual datasets whose sources are virtual too
    MAX_ROUNDS = 8  # through one of them, which may show one of its parts in another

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
        while self.unchecked:
            try:
                self.unchecked = look_for(
                    dataset, self.descriptor, self.unchecked, selection, self, missing, []
                )
                break
            except OSError:
                if self.is_exact:
                    raise
                self.is_exact = True  # the fault may lie in a part that is not selected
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

    cdef list open_touched(self, hid_t dataset, hid_t selection, hid_t memory):
        """Return each source that a selection needs, with its share as `shares_of` gives it.

        The caller closes them. Those that are missing are left out.
        """
        cdef Mapping mapping
        cdef Finder finder = Finder.__new__(Finder)
        cdef list touched = []
        cdef DatasetHandle source
        cdef ObjectID whole = take(ObjectID, check_at(H5D.H5Dget_space(dataset), dataset, None))
        selection = whole.hid if selection == H5S.H5S_ALL else selection
        memory = selection if memory == H5S.H5S_ALL else memory
        finder.start(dataset, self.descriptor)
        for mapping in () if finder.is_collective else self.mappings:
            if mapping.is_series or not may_meet(mapping.part.hid, selection):
                continue
            found = finder.open(mapping.file_name, mapping.dataset_name)
            if found >= 0:
                source = handle_on(found)
                touched.append((source, *shares_of(mapping, found, selection, memory)))
        return touched


cdef DatasetHandle handle_on(hid_t source):
    cdef DatasetHandle handle = take(DatasetHandle, source)
    handle.closer = close_source
    return handle


cdef int close_source(hid_t source, bint _by_finalizer) except -1:
    return close_object(source)


cdef tuple shares_of(Mapping mapping, hid_t source, hid_t selection, hid_t memory):
    """Return dataspaces for what a transfer selects of one source, and of memory for that.

    Where libhdf5 cannot work them out, as for an unlimited mapping, they are all of the source, and
    None. The second is None too if `memory` is -1.
    """
    cdef ObjectID whole = take(ObjectID, check_at(H5D.H5Dget_space(source), source, None))
    cdef hid_t part = mapping.part.hid, mapped = mapping.source_part.hid
    if H5S.H5Sget_select_type(mapped) != H5S.H5S_SEL_HYPERSLABS:
        mapped = whole.hid
    count = H5S.H5Sget_select_npoints(mapped)
    if (
        count < 0 or count != H5S.H5Sget_select_npoints(part)
        or H5S.H5Sget_simple_extent_ndims(mapped) != H5S.H5Sget_simple_extent_ndims(whole.hid)
        or H5S.H5Sget_select_type(selection) == H5S.H5S_SEL_POINTS
    ):
        return whole, None
    cdef ObjectID in_file = projected(part, mapped, selection)
    if in_file is None or H5S.H5Sselect_copy(whole.hid, in_file.hid) < 0:
        return whole, None
    is_known = memory >= 0 and H5S.H5Sget_select_type(memory) != H5S.H5S_SEL_POINTS
    return whole, projected(selection, memory, part) if is_known else None


cdef ObjectID projected(hid_t space, hid_t counterpart, hid_t part):
    cdef hid_t result = H5S.H5Sselect_project_intersection(space, counterpart, part)
    return None if result < 0 else take(ObjectID, result)


cdef Sources sources_of(DatasetState state, hid_t dataset):
    if state.sources is not None:
        return state.sources
    cdef Sources sources = Sources.__new__(Sources)
    cdef ObjectID dcpl = take(ObjectID, check_at(H5D.H5Dget_create_plist(dataset), dataset, None))
    sources.descriptor, sources.filters, sources.held = state.file.descriptor, [], []
    sources.unchecked = sources.mappings = mappings_in(dcpl.hid)
    state.sources, state.source_filters = sources, sources.filters
    return sources


cdef int look_again(hid_t dataset) except -1:
    cdef Sources sources = state_of(dataset, "refresh").sources
    if sources is not None:
        sources.unchecked = sources.mappings
    return 0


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


cdef bint may_meet(hid_t first, hid_t second) noexcept:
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
    hid_t dataset, int descriptor, list mappings, hid_t selection, Sources found, list missing,
    list above
):
    """Add to `found` and `missing`, and return the mappings that remain to be checked."""
    cdef Mapping mapping
    cdef Finder finder = None
    cdef list remaining = []
    for mapping in mappings:
        if not may_meet(mapping.part.hid, selection):
            remaining.append(mapping)
            continue
        if finder is None:
            finder = Finder.__new__(Finder)
            finder.start(dataset, descriptor)
        if finder.is_collective:
            return []
        before = len(missing)
        fits = check_source(finder, mapping, selection, found, missing, above)
        if len(missing) > before or not fits:
            remaining.append(mapping)
    return remaining


cdef bint check_source(
    Finder finder, Mapping mapping, hid_t selection, Sources found, list missing, list above
) except -1:
    """Return False if a later selection may need more than the source has."""
    cdef ObjectID dcpl, part
    cdef hid_t source = finder.open(mapping.file_name, mapping.dataset_name)
    if source < 0:
        if not mapping.is_series:
            file = finder.own_name if mapping.file_name == b"." else mapping.file_name
            missing.append(f"{os.fsdecode(mapping.dataset_name)!r} in {os.fsdecode(file)!r}")
        return True
    cdef bint is_held = False
    try:
        dcpl = take(ObjectID, check_at(H5D.H5Dget_create_plist(source), source, None))
        layout = H5P.H5Pget_layout(dcpl.hid)
        fits = check_fit(
            finder.dataset, selection, mapping.part.hid, source, mapping.source_part.hid,
            layout in (H5D.H5D_CONTIGUOUS, H5D.H5D_COMPACT),
        )
        if layout != H5D.H5D_VIRTUAL:
            found.filters += [entry for entry in filters_in(dcpl.hid) if entry not in found.filters]
        elif above.count(key_of(source)) >= MAX_ROUNDS:  # libhdf5 would go on until its stack ends
            raise OSError(f"The virtual dataset {describe(source)} is a source of itself")
        elif len(above) < MAX_NESTING:
            part = mapping.source_part
            if found.is_exact:
                chosen = mapping.part.hid if selection == H5S.H5S_ALL else selection
                part, fits = shares_of(mapping, source, chosen, -1)[0], False
            inner = mappings_in(dcpl.hid)
            look_for(source, -1, inner, part.hid, found, missing, [*above, key_of(source)])
        is_held = has_fields_out_of_order(source) and not any([
            key_of((<ObjectID>other).hid) == key_of(source) for other in found.held
        ])
    finally:
        if is_held:
            found.held.append(handle_on(source))
        else:
            close_handle(source)
    return fits


cdef bint has_fields_out_of_order(hid_t source) except -1:
    cdef ObjectID datatype = take(ObjectID, check_at(H5D.H5Dget_type(source), source, None))
    if not check(H5T.H5Tdetect_class(datatype.hid, H5T.H5T_COMPOUND)):
        return False
    cdef Element element = state_of(source, "use").element(source)
    return element.form == PLAIN and is_out_of_order(element)  # closing others reopens datasets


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
