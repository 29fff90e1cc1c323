"""The libhdf5 driver that keeps a file in a Python file object.

libhdf5 does not survive a write that fails while it closes something. So a failed write is held in
memory, serves later reads and is tried again; its exception is parked and libhdf5 sees a success.
"""

from cpython.buffer cimport PyBUF_READ, PyBUF_WRITE
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.memoryview cimport PyMemoryView_FromMemory
from cpython.object cimport PyObject
from cpython.pylifecycle cimport Py_AtExit
from cpython.ref cimport Py_XDECREF, Py_XINCREF
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from h5bind._core.runtime.errors cimport check, park
from h5bind._core.runtime.identifiers cimport ObjectID, release, share
from h5bind._core.runtime.lock cimport lock
from h5bind._core.storage.closing cimport flush_file
from h5bind._libhdf5.compat cimport h5b_fail, h5b_prepare_driver
from h5bind._libhdf5.H5 cimport haddr_t, hbool_t, herr_t
from h5bind._libhdf5.H5E cimport H5E_CANTOPENFILE, H5E_FILE
from h5bind._libhdf5.H5F cimport (
    H5F_ACC_EXCL,
    H5F_ACC_RDWR,
    H5F_ACC_TRUNC,
    H5F_OBJ_ALL,
    H5Fget_access_plist,
    H5Fget_obj_count,
    H5Fget_obj_ids,
)
from h5bind._libhdf5.H5FD cimport H5FD_MEM_DRAW, H5FD_class_t, H5FD_mem_t, H5FD_t, H5FDregister
from h5bind._libhdf5.H5I cimport H5Iget_file_id
from h5bind._libhdf5.H5P cimport H5Pclose, H5Pget_driver, H5Pget_driver_info, H5Pset_driver
from h5bind._libhdf5.mpio cimport h5b_file_is_parallel

cimport cython

import errno
import io

from h5bind._core.lifecycle import flush_before_file_objects_end

cdef enum:
    DRIVER_NUMBER = 511  # the last of those that HDF5 leaves unassigned
    MAX_CALL = 1 << 26  # bytes in one call of the file object
    MAX_HELD = 1 << 28  # bytes of failed writes beyond which data is refused

# Only these are shown libhdf5's own memory: any other object might keep a view of it.
cdef tuple builtin_files = (io.BytesIO, io.FileIO, io.BufferedReader, io.BufferedRandom)
cdef tuple not_offered = (NotImplementedError, io.UnsupportedOperation)

cdef hid_t driver = 0
cdef H5FD_class_t driver_class
cdef int open_for_writing = 0
# libhdf5 closes what is left after the interpreter has ended.
cdef bint python_has_ended = False


@cython.final
cdef class Stream:
    """A file object as an array of bytes, followed by the writes that it has not taken yet."""

    cdef object fileobj
    cdef bytes name
    cdef bint builtin
    cdef bint dirty
    cdef haddr_t stored  # the length of the file object
    cdef list held  # (address, bytes), oldest first
    cdef size_t held_bytes

    cdef int open(self, object fileobj, bytes name, unsigned flags) except -1:
        self.fileobj = fileobj
        self.name = name
        self.builtin = type(fileobj) in builtin_files
        self.held = []
        fileobj.seek(0, 2)
        self.stored = fileobj.tell()
        if flags & H5F_ACC_EXCL and self.stored:
            raise FileExistsError(errno.EEXIST, f"Unable to create file: {fileobj!r} is not empty")
        if flags & H5F_ACC_TRUNC and self.stored:
            self.shorten(0)
        elif flags & H5F_ACC_RDWR and self.builtin and not fileobj.writable():
            raise io.UnsupportedOperation(f"{fileobj!r} is not open for writing")
        return 0

    cdef int read(self, haddr_t address, size_t size, char *target) except -1:
        cdef size_t done = 0, count
        cdef size_t present = min(size, self.stored - address) if address < self.stored else 0
        cdef haddr_t start, first, last
        cdef bytes data
        if present:
            self.fileobj.seek(address)
        while done < present:
            count = self.read_some(target + done, min(present - done, <size_t>MAX_CALL))
            if count == 0:
                raise OSError(
                    f"{self.fileobj!r} ends after {address + done} bytes, "
                    f"but it had {self.stored}"
                )
            done += count
        memset(target + present, 0, size - present)
        for start, data in self.held:
            first = max(start, address)
            last = min(start + <haddr_t>len(data), address + size)
            if first < last:
                memcpy(target + (first - address), <char *>data + (first - start), last - first)
        return 0

    cdef Py_ssize_t read_some(self, char *target, Py_ssize_t size) except -1:
        cdef Py_ssize_t count
        cdef bytearray scratch
        cdef bytes data
        if self.builtin:
            view = PyMemoryView_FromMemory(target, size, PyBUF_WRITE)
            return self.count_of("readinto", self.fileobj.readinto(view), size)
        if hasattr(self.fileobj, "readinto"):
            scratch = bytearray(size)
            view = memoryview(scratch)  # while it lives, the length of `scratch` is fixed
            try:
                count = self.count_of("readinto", self.fileobj.readinto(view[:]), size)
                memcpy(target, <char *>scratch, count)
                return count
            except not_offered:  # as in a subclass of io.RawIOBase that defines only read
                pass
        result = self.fileobj.read(size)
        if isinstance(result, str):
            raise TypeError(f"{self.fileobj!r} gives text: open it in binary mode")
        data = result if type(result) is bytes else bytes(memoryview(result))
        count = self.count_of("read", len(data), size)
        memcpy(target, <char *>data, count)
        return count

    cdef Py_ssize_t count_of(self, str method, object result, Py_ssize_t size) except -1:
        if result is None:  # simple file objects leave out the count
            return size
        if not 0 <= result <= size:
            raise OSError(f"{method}() of {self.fileobj!r} reported {result} bytes out of {size}")
        return result

    cdef int write(self, haddr_t address, size_t size, const char *source) except -1:
        cdef size_t done = 0, count
        self.dirty = True
        self.fileobj.seek(address)
        while done < size:
            count = min(size - done, <size_t>MAX_CALL)
            if self.builtin:
                piece = PyMemoryView_FromMemory(<char *>source + done, count, PyBUF_READ)
            else:
                piece = PyBytes_FromStringAndSize(source + done, count)
            count = self.count_of("write", self.fileobj.write(piece), count)
            if count == 0:
                raise OSError(f"{self.fileobj!r} takes no more after {address + done} bytes")
            done += count
            self.stored = max(self.stored, address + done)
        return 0

    cdef int hold(self, haddr_t address, size_t size, const char *source) except -1:
        self.held.append((address, PyBytes_FromStringAndSize(source, size)))
        self.held_bytes += size
        return 0

    cdef int write_held(self) except -1:
        cdef bytes data
        while self.held:
            address, data = self.held[0]
            self.write(address, len(data), data)
            del self.held[0]
            self.held_bytes -= len(data)
        return 0

    cdef int shorten(self, haddr_t length) except -1:
        self.dirty = True
        self.fileobj.truncate(length)
        self.stored = length
        return 0

    cdef int resize(self, haddr_t length) except -1:
        self.write_held()
        if length < self.stored:
            self.shorten(length)
        elif length > self.stored:  # truncate() does not lengthen an io.BytesIO
            self.write(length - 1, 1, b"\0")
        return 0

    cdef int flush(self) except -1:
        self.write_held()
        if self.dirty and hasattr(self.fileobj, "flush"):
            self.fileobj.flush()
        self.dirty = False
        return 0


# What a property list holds. libhdf5 compares these bytewise.
ctypedef struct Settings:
    PyObject *fileobj
    PyObject *name  # NULL, or the name of the open file that the list came from

ctypedef struct OpenFile:
    H5FD_t public_part
    PyObject *stream
    Settings settings  # borrowed from the stream
    haddr_t allocated
    haddr_t length
    bint writable


cdef inline Stream stream_of(const H5FD_t *file):
    return <Stream>(<OpenFile *>file).stream


# A `with gil` block makes Cython take the GIL on every path through its function. So callbacks that
# may run after Python has ended do their work in separate functions.

cdef void *new_settings(PyObject *fileobj, PyObject *name) noexcept nogil:
    cdef Settings *settings = <Settings *>calloc(1, sizeof(Settings))
    if settings != NULL and not python_has_ended:
        settings.fileobj = keep(fileobj)
        settings.name = keep(name)
    return settings


cdef PyObject *keep(PyObject *reference) noexcept with gil:
    Py_XINCREF(reference)
    return reference


cdef void drop(PyObject *reference) noexcept with gil:
    Py_XDECREF(reference)


cdef herr_t free_settings(void *info) noexcept nogil:
    if not python_has_ended:
        drop((<Settings *>info).fileobj)
        drop((<Settings *>info).name)
    free(info)
    return 0


cdef void *copy_settings(const void *info) noexcept nogil:
    return new_settings((<Settings *>info).fileobj, (<Settings *>info).name)


cdef void *get_settings(H5FD_t *file) noexcept nogil:
    return copy_settings(&(<OpenFile *>file).settings)


cdef H5FD_t *open_file(
    const char *name, unsigned flags, hid_t fapl, haddr_t _limit
) noexcept with gil:
    global open_for_writing
    cdef const Settings *settings = <const Settings *>H5Pget_driver_info(fapl)
    cdef OpenFile *file
    cdef Stream stream
    if settings == NULL or settings.fileobj == NULL:
        h5b_fail(H5E_FILE, H5E_CANTOPENFILE, "no file object was given to set_fileobj_driver")
        return NULL
    try:
        # External links and virtual datasets inherit the list, and would get this file again.
        if settings.name != NULL and <bytes>settings.name != <bytes>name:
            h5b_fail(H5E_FILE, H5E_CANTOPENFILE, "a file object cannot lead to another file")
            return NULL
        stream = Stream.__new__(Stream)
        stream.open(<object>settings.fileobj, name, flags)
        file = <OpenFile *>calloc(1, sizeof(OpenFile))
        if file == NULL:
            raise MemoryError()
    except BaseException as error:
        park(error)
        return NULL
    file.stream = keep(<PyObject *>stream)
    file.settings = Settings(<PyObject *>stream.fileobj, <PyObject *>stream.name)
    file.length = stream.stored
    file.writable = flags & H5F_ACC_RDWR != 0
    open_for_writing += file.writable
    return &file.public_part


cdef herr_t close_file(H5FD_t *file) noexcept nogil:
    global open_for_writing
    flush_stream(file, 0, True)
    open_for_writing -= (<OpenFile *>file).writable
    if not python_has_ended:
        drop((<OpenFile *>file).stream)
    free(file)
    return 0


cdef haddr_t get_allocated(const H5FD_t *file, H5FD_mem_t _kind) noexcept nogil:
    return (<OpenFile *>file).allocated


cdef herr_t set_allocated(H5FD_t *file, H5FD_mem_t _kind, haddr_t address) noexcept nogil:
    (<OpenFile *>file).allocated = address
    return 0


cdef haddr_t get_length(const H5FD_t *file, H5FD_mem_t _kind) noexcept nogil:
    return (<OpenFile *>file).length


cdef herr_t read_file(
    H5FD_t *file, H5FD_mem_t _kind, hid_t _dxpl, haddr_t address, size_t size, void *buffer
) noexcept nogil:
    return -1 if python_has_ended else try_read(file, address, size, <char *>buffer)


cdef herr_t write_file(
    H5FD_t *file, H5FD_mem_t kind, hid_t _dxpl, haddr_t address, size_t size, const void *buffer
) noexcept nogil:
    (<OpenFile *>file).length = max((<OpenFile *>file).length, address + size)
    return 0 if python_has_ended else try_write(file, kind, address, size, <const char *>buffer)


cdef herr_t truncate_file(H5FD_t *file, hid_t _dxpl, hbool_t _closing) noexcept nogil:
    if (<OpenFile *>file).writable and not python_has_ended:
        try_resize(<OpenFile *>file)
    return 0


cdef herr_t flush_stream(H5FD_t *file, hid_t _dxpl, hbool_t _closing) noexcept nogil:
    if not python_has_ended:
        try_flush(file)
    return 0


cdef herr_t try_read(H5FD_t *file, haddr_t address, size_t size, char *target) noexcept with gil:
    try:
        return stream_of(file).read(address, size, target)
    except BaseException as error:
        park(error)
        return -1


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


cdef void try_resize(OpenFile *file) noexcept with gil:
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
    cdef bytearray room
    cdef hid_t *objects
    cdef ssize_t index, count
    with lock:
        if not open_for_writing:
            return
        count = check(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL))
        room = bytearray(count * sizeof(hid_t))
        objects = <hid_t *><char *>room
        for index in range(check(H5Fget_obj_ids(H5F_OBJ_ALL, H5F_OBJ_ALL, count, objects))):
            flush_if_ours(objects[index])


cdef void flush_if_ours(hid_t identifier) noexcept:
    # Being noexcept, this reports a failure and lets the other files have their turn.
    cdef hid_t fapl, file = H5Iget_file_id(identifier)
    if file < 0:  # a datatype that is in no file
        return
    try:
        if h5b_file_is_parallel(file):  # asking for its access list would be collective
            return
        fapl = check(H5Fget_access_plist(file))
        ours = H5Pget_driver(fapl) == driver
        H5Pclose(fapl)
        if ours:
            flush_file(share(ObjectID, file), False)
    finally:
        release(file)


cdef hid_t file_object_driver() except -1:
    """Return the driver's identifier, registering it the first time."""
    global driver
    if driver:
        return driver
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
    driver_class.get_eoa = get_allocated
    driver_class.set_eoa = set_allocated
    driver_class.get_eof = get_length
    driver_class.read = read_file
    driver_class.write = write_file
    driver_class.truncate = truncate_file
    driver_class.flush = flush_stream
    driver = check(H5FDregister(&driver_class))
    flush_before_file_objects_end(flush_at_exit)
    return driver


cdef int use_file_object(hid_t fapl, object fileobj) except -1:
    cdef Settings settings = Settings(<PyObject *>fileobj, NULL)
    check(H5Pset_driver(fapl, file_object_driver(), &settings))
    return 0
