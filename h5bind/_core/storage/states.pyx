"""The one state that all handles on a dataset share, and its life from first use to close."""

from libc.stdint cimport INT64_MAX

from h5bind._core.runtime.errors cimport check, check_at, closed_error
from h5bind._core.runtime.identifiers cimport ObjectID, open_identifiers, set_close_hook, take
from h5bind._core.storage.chunk_cache cimport new_cache
from h5bind._core.storage.flushing cimport flush_dataset
from h5bind._core.storage.handles cimport Reopening, file_handle_of, siblings_of
from h5bind._core.storage.layout cimport CHUNKED, CONTIGUOUS, read_layout
from h5bind._core.storage.open_files cimport file_of, forget_file
from h5bind._core.types.elements cimport element_of
from h5bind._libhdf5 cimport H5D, H5S, H5T
from h5bind._libhdf5.compat cimport h5b_object_info, h5b_object_info_t
from h5bind._libhdf5.H5 cimport hsize_t
from h5bind._libhdf5.H5F cimport H5F_OBJ_ALL, H5F_OBJ_DATASET
from h5bind._libhdf5.H5I cimport H5I_DATASET, H5I_FILE, H5Idec_ref, H5Iget_type, H5Iis_valid
from h5bind._libhdf5.H5T cimport H5Tclose

cimport cython

cdef dict by_handle = {}
cdef dict by_key = {}  # (file number, address)

# States without a handle, oldest first. They keep their clean chunks, so that `file[name][i]` in a
# loop does not decode the same chunk each time.
cdef dict idle = {}

cdef enum:
    MAX_IDLE = 64

# The last answer of `state_of`, since loops ask for the same again.
cdef hid_t recent_handle = 0
cdef DatasetState recent_state = None


@cython.final
cdef class DatasetState:
    cdef Element element(self, hid_t dataset):
        cdef hid_t datatype
        if self.known_element is None:
            datatype = check_at(H5D.H5Dget_type(dataset), dataset, None)
            try:
                self.known_element = element_of(datatype)
            finally:
                H5Tclose(datatype)
        return self.known_element

    cdef Layout layout(self, hid_t dataset):
        if self.known_layout is None:
            self.known_layout = read_layout(
                dataset, self.file, self.element(dataset), self.rank, self.extent, self.limit
            )
            # Contiguous data may have been written at its creation, or by a handle that has closed.
            self.unflushed |= self.known_layout.filled_early or (
                self.file.writable and self.known_layout.storage == CONTIGUOUS
            )
        return self.known_layout

    cdef ChunkCache chunks(self, hid_t dataset):
        if self.cache is None:
            self.cache = new_cache(dataset, self.layout(dataset), self.file)
        return self.cache

    cdef int read_extent(self, hid_t dataset) except -1:
        cdef hsize_t extent[MAX_RANK]
        cdef hsize_t limit[MAX_RANK]
        cdef int axis
        cdef hid_t space = check_at(H5D.H5Dget_space(dataset), dataset, None)
        try:
            self.rank = check(H5S.H5Sget_simple_extent_dims(space, extent, limit))
            null = self.rank == 0 and H5S.H5Sget_simple_extent_type(space) == H5S.H5S_NULL
        finally:
            H5S.H5Sclose(space)
        for axis in range(self.rank):
            self.extent[axis] = min(extent[axis], <hsize_t>INT64_MAX)
            self.limit[axis] = min(limit[axis], <hsize_t>INT64_MAX)
        self.shape = None if null else tuple([extent[axis] for axis in range(self.rank)])
        return 0

    cdef int store_pending(self) except -1:
        return 0 if self.cache is None else self.cache.store_all()

    cdef int flush_library(self, hid_t dataset) except -1:
        """Empty libhdf5's own caches of this dataset, before the engine reads the file."""
        if self.unflushed and not self.file.is_parallel:  # where libhdf5 cannot flush a dataset
            flush_dataset(dataset)
            self.unflushed = False
        return 0

    cdef int forget_data(self) except -1:
        self.version += 1
        if self.cache is not None:
            self.cache.clear()
            self.cache = None
        if self.locators is not None:
            self.locators.forget_data()
            self.locators = None
        return 0

    cdef int forget_layout(self) except -1:
        self.forget_data()
        self.known_layout = None
        return 0


cdef DatasetState state_of(hid_t dataset, str action):
    """Return the state of an open dataset; `action` says what cannot be done if it is closed."""
    global recent_handle, recent_state
    cdef DatasetState state = recent_state
    if state is None or dataset != recent_handle:
        state = by_handle.get(dataset)
        if state is None:
            return attach(dataset, action)
        recent_handle, recent_state = dataset, state
    if state.extent_floats:
        state.read_extent(dataset)
    return state


cdef DatasetState attach(hid_t dataset, str action):
    cdef h5b_object_info_t info
    if dataset <= 0 or H5Iis_valid(dataset) <= 0:
        raise closed_error(dataset, None, None, action)
    if H5Iget_type(dataset) != H5I_DATASET:
        raise ValueError(f"Unable to {action} an object that is not a dataset")
    check_at(h5b_object_info(dataset, &info), dataset, None)
    key = (info.fileno, info.address)
    cdef DatasetState state = by_key.get(key)
    if state is None:
        state = DatasetState.__new__(DatasetState)
        state.key, state.file = key, file_of(dataset, info.fileno)
        state.read_extent(dataset)
        state.extent_floats = state.file.shared_live or grows_without_chunks(state, dataset)
        state.in_library_cache = True  # a handle without a state may have kept the dataset open
        state.file.datasets += 1
        by_key[key] = state
    elif state.handles == 0:
        del idle[key]
    elif state.extent_floats:
        state.read_extent(dataset)
    state.handles += 1
    by_handle[dataset] = state
    return state


cdef bint grows_without_chunks(DatasetState state, hid_t dataset) noexcept:
    cdef H5D.H5D_chunk_index_t index
    cdef int axis
    for axis in range(state.rank):
        if state.limit[axis] == INT64_MAX:
            return H5D.H5Dget_chunk_index_type(dataset, &index) < 0
    return False


cdef int detach(hid_t dataset) except -1:
    global recent_state
    cdef DatasetState state = by_handle.get(dataset)
    if state is None:
        return 0
    if state.cache is not None and state.cache.writer == dataset:
        state.cache.store_all()
    del by_handle[dataset]
    recent_state = None
    state.handles -= 1
    state.version += 1
    if state.handles:
        return 0
    if state.cache is None:
        return drop(state)
    idle[state.key] = state
    return drop(idle[next(iter(idle))]) if len(idle) > MAX_IDLE else 0


cdef int drop(DatasetState state) except -1:
    idle.pop(state.key, None)
    del by_key[state.key]
    state.file.datasets -= 1
    return state.forget_data()


cdef list all_states():
    return list(by_key.values())


cdef list open_datasets():
    return [
        (dataset, state_of(dataset, "use"))
        for dataset in open_identifiers(H5F_OBJ_ALL, H5F_OBJ_DATASET)
    ]


cdef int drop_idle_states() except -1:
    while idle:
        drop(idle[next(iter(idle))])
    return 0


cdef int detach_file(unsigned long fileno) except -1:
    """Forget a file and its datasets. Handles that are still open attach again when next used."""
    cdef DatasetState state
    try:
        for dataset, state in list(by_handle.items()):
            if state.file.fileno == fileno:
                try:
                    state.flush_library(dataset)
                finally:
                    detach(dataset)
    finally:
        for state in list(idle.values()):
            if state.file.fileno == fileno:
                drop(state)
        forget_file(fileno)
    return 0


cdef int close(hid_t identifier) except -1:
    cdef h5b_object_info_t info
    if H5Iget_type(identifier) != H5I_FILE:
        others = handles_that_depend_on(identifier)
        if not others:
            return close_dataset(identifier)
        with Reopening(others):
            return close_dataset(identifier)
    try:
        return detach_file(info.fileno) if h5b_object_info(identifier, &info) >= 0 else 0
    finally:
        check(H5Idec_ref(identifier))


cdef list handles_that_depend_on(hid_t dataset):
    """Variable-length fields are read through the file handle that opened their dataset first."""
    cdef ObjectID datatype = take(ObjectID, check_at(H5D.H5Dget_type(dataset), dataset, None))
    if not nests_heap_data(datatype.hid):
        return None
    others = siblings_of(dataset)
    if not others or others[0] < dataset:
        return None
    files = [take(ObjectID, file_handle_of(each)) for each in (dataset, *others)]
    return others if len({(<ObjectID>file).hid for file in files}) > 1 else None


cdef bint nests_heap_data(hid_t datatype) except -1:
    return H5T.H5Tget_class(datatype) not in (H5T.H5T_INTEGER, H5T.H5T_FLOAT, H5T.H5T_STRING) and (
        H5T.H5Tdetect_class(datatype, H5T.H5T_VLEN) > 0
        or H5T.H5Tdetect_class(datatype, H5T.H5T_STRING) > 0
        or H5T.H5Tdetect_class(datatype, H5T.H5T_REFERENCE) > 0
    )


cdef int close_dataset(hid_t dataset) except -1:
    cdef bint has_failed = False
    try:
        has_failed = not encode_what_libhdf5_holds(dataset)
        return detach(dataset)
    finally:
        # If a dataset fails to close, H5Idec_ref keeps its identifier but frees what that leads to.
        check(max(H5D.H5Dclose(dataset), -(not has_failed)))


cdef bint encode_what_libhdf5_holds(hid_t dataset) except -1:
    """A filter may fail only now, in a finalizer that cannot raise. So the file keeps the error.

    Also, the dataset may stay open behind an unused handle, whose state will know of no chunks that
    libhdf5 holds.
    """
    cdef DatasetState state = by_handle.get(dataset)
    if state is None or state.handles > 1 or not state.unflushed:
        return True
    try:
        layout = state.layout(dataset)
        has_other_filters = len(layout.filters) > layout.pipeline.count
        if has_other_filters or (layout.storage == CHUNKED and layout.engine_reads):
            state.flush_library(dataset)
    except OSError as error:
        if state.file.failure is None:
            error.add_note("Some of what was written to that dataset is not in the file.")
            state.file.failure = error
        return False
    return True


set_close_hook(close)
