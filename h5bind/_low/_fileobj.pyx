"""The libhdf5 driver for a file that is in a Python file object, or remote.

libhdf5 does not survive a write that fails while it closes something. So a failed write is held in
memory, serves later reads and is tried again; its exception is parked and libhdf5 sees a success.
"""

from cpython.object cimport PyObject
from cpython.pylifecycle cimport Py_AtExit
from cpython.ref cimport Py_XDECREF, Py_XINCREF
from libc.stdint cimport uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcmp

from h5bind._core.runtime.errors cimport check, park
from h5bind._core.runtime.identifiers cimport ObjectID, open_identifiers, release, share
from h5bind._core.runtime.lock cimport lock
from h5bind._core.storage cimport byte_sources
from h5bind._core.storage.byte_sources cimport (
    DATA,
    METADATA,
    ByteSource,
    RemoteSource,
    Settings,
    open_remote,
)
from h5bind._core.storage.closing cimport flush_file
from h5bind._core.storage.driver cimport driver_status
from h5bind._core.storage.file_objects cimport Stream
from h5bind._libhdf5.compat cimport h5b_fail, h5b_prepare_driver
from h5bind._libhdf5.H5 cimport haddr_t, hbool_t, herr_t
from h5bind._libhdf5.H5E cimport H5E_CANTOPENFILE, H5E_FILE, H5E_IO, H5E_READERROR
from h5bind._libhdf5.H5F cimport H5F_ACC_RDWR, H5F_OBJ_ALL, H5Fget_access_plist
from h5bind._libhdf5.H5FD cimport (
    H5FD_MEM_DRAW,
    H5FD_MEM_OHDR,
    H5FD_MEM_SUPER,
    H5FD_class_t,
    H5FD_mem_t,
    H5FD_t,
    H5FDregister,
)
from h5bind._libhdf5.H5I cimport H5Iget_file_id
from h5bind._libhdf5.H5P cimport H5Pclose, H5Pget_driver, H5Pget_driver_info, H5Pset_driver
from h5bind._libhdf5.mpio cimport h5b_file_is_parallel

import sys

from h5bind._core.lifecycle import flush_before_file_objects_end

cdef enum:
    DRIVER_NUMBER = 511  # the last of those that HDF5 leaves unassigned
    MAX_HELD = 1 << 28  # bytes of failed writes beyond which data is refused

cdef const char *NO_NEIGHBOURS = (
    "a file object cannot lead to another file, unless it names a local file and is only read"
)

cdef H5FD_class_t driver_class
cdef int open_for_writing = 0
# libhdf5 closes what is left after the interpreter has ended.
cdef bint python_has_ended = False


# libhdf5's record of an open file, followed by this driver's own fields.
ctypedef struct DriverFile:
    H5FD_t public_part
    Settings settings  # it owns the source, which holds the file object
    uint64_t identity[2]
    haddr_t allocated
    haddr_t length
    bint writable


cdef inline Stream stream_of(const H5FD_t *file):
    """Return the source of a writable file: only a file object can be written."""
    return <Stream>(<DriverFile *>file).settings.source


# A `with gil` block makes Cython take the GIL on every path through its function. So callbacks that
# may run after Python has ended do their work in separate functions.

cdef void *new_settings(PyObject *fileobj, PyObject *source) noexcept nogil:
    cdef Settings *settings = <Settings *>calloc(1, sizeof(Settings))
    if settings != NULL and not python_has_ended:
        settings.fileobj = keep(fileobj)
        settings.source = keep(source)
    return settings


cdef PyObject *keep(PyObject *reference) noexcept with gil:
    Py_XINCREF(reference)
    return reference


cdef void drop(PyObject *reference) noexcept with gil:
    Py_XDECREF(reference)


cdef herr_t free_settings(void *info) noexcept nogil:
    if not python_has_ended:
        drop((<Settings *>info).fileobj)
        drop((<Settings *>info).source)
    free(info)
    return 0


cdef void *copy_settings(const void *info) noexcept nogil:
    return new_settings((<Settings *>info).fileobj, (<Settings *>info).source)


cdef void *get_settings(H5FD_t *file) noexcept nogil:
    return copy_settings(&(<DriverFile *>file).settings)


cdef H5FD_t *open_file(
    const char *name, unsigned flags, hid_t fapl, haddr_t _limit
) noexcept with gil:
    global open_for_writing
    cdef const Settings *settings = <const Settings *>H5Pget_driver_info(fapl)
    cdef DriverFile *file
    cdef ByteSource source
    if settings == NULL or settings.fileobj == NULL:
        h5b_fail(H5E_FILE, H5E_CANTOPENFILE, "no file object was given to set_fileobj_driver")
        return NULL
    try:
        source = open_source(settings, name, flags)
        if source is None:
            return NULL
        file = <DriverFile *>calloc(1, sizeof(DriverFile))
        if file == NULL:
            source.close()
            raise MemoryError()
        file.identity[0], file.identity[1] = source.identity or (0, <size_t>file)
    except BaseException as error:
        park(error)
        return NULL
    file.settings = Settings(<PyObject *>source.fileobj, keep(<PyObject *>source))
    file.length = source.stored
    file.writable = flags & H5F_ACC_RDWR != 0
    open_for_writing += file.writable
    return &file.public_part


cdef ByteSource open_source(const Settings *settings, bytes name, unsigned flags):
    """Return None for a file that is not to be had, and leave the reason with libhdf5."""
    cdef ByteSource found, origin = None if settings.source == NULL else <ByteSource>settings.source
    cdef Stream stream
    fileobj = <object>settings.fileobj
    # External links and virtual datasets inherit the access list, and would get this file again.
    if origin is not None and origin.name != name:
        if not origin.has_neighbours or flags & H5F_ACC_RDWR:
            h5b_fail(H5E_FILE, H5E_CANTOPENFILE, NO_NEIGHBOURS)
            return None
        if (found := origin.neighbour(name)) is None:
            h5b_fail(H5E_FILE, H5E_CANTOPENFILE, "there is no such file beside this one")
        return found
    remote_files = sys.modules.get("h5bind._core.fetching.remote_file")
    if remote_files is not None and type(fileobj) is remote_files.RemoteFile:
        if flags & H5F_ACC_RDWR:
            h5b_fail(H5E_FILE, H5E_CANTOPENFILE, "a remote file can only be read")
            return None
        return open_remote(fileobj, name)
    stream = Stream.__new__(Stream)
    stream.open(fileobj, name, flags)
    return stream


cdef herr_t close_file(H5FD_t *file) noexcept nogil:
    global open_for_writing
    flush_stream(file, 0, True)
    open_for_writing -= (<DriverFile *>file).writable
    if not python_has_ended:
        try_close((<DriverFile *>file).settings.source)
        drop((<DriverFile *>file).settings.source)
    free(file)
    return 0


cdef int compare_files(const H5FD_t *first, const H5FD_t *second) noexcept nogil:
    """Two links to one file must lead to one opening, or a circle of them would go unnoticed."""
    return memcmp(
        (<DriverFile *>first).identity, (<DriverFile *>second).identity, 2 * sizeof(uint64_t)
    )


cdef haddr_t get_allocated(const H5FD_t *file, H5FD_mem_t _kind) noexcept nogil:
    return (<DriverFile *>file).allocated


cdef herr_t set_allocated(H5FD_t *file, H5FD_mem_t _kind, haddr_t address) noexcept nogil:
    (<DriverFile *>file).allocated = address
    return 0


cdef haddr_t get_length(const H5FD_t *file, H5FD_mem_t _kind) noexcept nogil:
    return (<DriverFile *>file).length


cdef herr_t read_file(
    H5FD_t *file, H5FD_mem_t kind, hid_t _dxpl, haddr_t address, size_t size, void *buffer
) noexcept nogil:
    if buffer == driver_status.chunk_buffer:  # see src_c/driver/status.h
        if driver_status.skips_chunk:
            driver_status.skipped.start, driver_status.skipped.end = address, address + size
            return 0
        if size < driver_status.chunk_size:
            return h5b_fail(H5E_IO, H5E_READERROR, "the chunk index gives a wrong size")
        size = driver_status.chunk_size
    return -1 if python_has_ended else try_read(file, kind, address, size, <char *>buffer)


cdef herr_t write_file(
    H5FD_t *file, H5FD_mem_t kind, hid_t _dxpl, haddr_t address, size_t size, const void *buffer
) noexcept nogil:
    (<DriverFile *>file).length = max((<DriverFile *>file).length, address + size)
    return 0 if python_has_ended else try_write(file, kind, address, size, <const char *>buffer)


cdef herr_t truncate_file(H5FD_t *file, hid_t _dxpl, hbool_t _closing) noexcept nogil:
    if (<DriverFile *>file).writable and not python_has_ended:
        try_resize(<DriverFile *>file)
    return 0


cdef herr_t flush_stream(H5FD_t *file, hid_t _dxpl, hbool_t _closing) noexcept nogil:
    if (<DriverFile *>file).writable and not python_has_ended:
        try_flush(file)
    return 0


cdef herr_t try_read(
    H5FD_t *file, H5FD_mem_t kind, haddr_t address, size_t size, char *target
) noexcept with gil:
    cdef ByteSource source = <ByteSource>(<DriverFile *>file).settings.source
    try:
        if source.is_remote and kind == H5FD_MEM_OHDR:
            (<RemoteSource>source).scout(file.base_addr).before_header(address - file.base_addr)
        elif source.missed is not None and not source.fileobj.has_come(address, address + size):
            source.missed.append((address, address + size))
            return -1
        source.read(address, size, target, DATA if kind == H5FD_MEM_DRAW else METADATA)
    except BaseException as error:
        park(error)
        return -1
    if kind == H5FD_MEM_SUPER and size > 4 and memcmp(target, b"MDCI", 4) == 0:
        source.has_read_cache_image = True  # those bytes start a metadata cache image
    return 0


cdef void try_close(PyObject *source) noexcept with gil:
    try:
        (<ByteSource>source).close()
    except BaseException as error:
        park(error)


cdef herr_t try_write(
    H5FD_t *file, H5FD_mem_t kind, haddr_t address, size_t size, const char *source
) noexcept with gil:
    cdef Stream stream = stream_of(file)
    try:
        stream.write_held()
        return stream.write(address, size, source)
    except BaseException as error:
        park(error)
    if kind == H5FD_MEM_DRAW and stream.held_bytes + size > MAX_HELD:
        return -1
    try:
        return stream.hold(address, size, source)
    except MemoryError:
        return -1


cdef void try_resize(DriverFile *file) noexcept with gil:
    try:
        stream_of(&file.public_part).resize(file.allocated)
        file.length = file.allocated
    except BaseException as error:
        park(error)


cdef void try_flush(H5FD_t *file) noexcept with gil:
    try:
        stream_of(file).flush()
    except BaseException as error:
        park(error)


cdef void note_end_of_python() noexcept nogil:
    global python_has_ended
    python_has_ended = True


def flush_at_exit():
    """Flush the files that are still open, while their file objects are sure to work."""
    with lock:
        if open_for_writing:
            for identifier in open_identifiers(H5F_OBJ_ALL, H5F_OBJ_ALL):
                flush_if_ours(identifier)


cdef void flush_if_ours(hid_t identifier) noexcept:
    # Being noexcept, this reports a failure and lets the other files have their turn.
    cdef hid_t fapl, file = H5Iget_file_id(identifier)
    if file < 0:  # a datatype that is in no file
        return
    try:
        if h5b_file_is_parallel(file):  # asking for its access list would be collective
            return
        fapl = check(H5Fget_access_plist(file))
        ours = H5Pget_driver(fapl) == byte_sources.driver
        H5Pclose(fapl)
        if ours:
            flush_file(share(ObjectID, file), False)
    finally:
        release(file)


cdef hid_t file_object_driver() except -1:
    """Return the driver's identifier, registering it the first time."""
    if byte_sources.driver:
        return byte_sources.driver
    if Py_AtExit(note_end_of_python) < 0:
        raise RuntimeError("Python has no room for another exit function")
    h5b_prepare_driver(&driver_class, DRIVER_NUMBER)
    driver_class.name = "fileobj"
    driver_class.fapl_size = sizeof(Settings)
    driver_class.fapl_get = get_settings
    driver_class.fapl_copy = copy_settings
    driver_class.fapl_free = free_settings
    driver_class.open = open_file
    driver_class.close = close_file
    driver_class.cmp = compare_files
    driver_class.get_eoa = get_allocated
    driver_class.set_eoa = set_allocated
    driver_class.get_eof = get_length
    driver_class.read = read_file
    driver_class.write = write_file
    driver_class.truncate = truncate_file
    driver_class.flush = flush_stream
    byte_sources.driver = check(H5FDregister(&driver_class))
    flush_before_file_objects_end(flush_at_exit)
    return byte_sources.driver


cdef int use_file_object(hid_t fapl, object fileobj) except -1:
    cdef Settings settings = Settings(<PyObject *>fileobj, NULL)
    check(H5Pset_driver(fapl, file_object_driver(), &settings))
    return 0
