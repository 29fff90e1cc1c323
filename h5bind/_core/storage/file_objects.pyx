"""A Python file object as a source of bytes, which can also be written."""

from cpython.buffer cimport PyBUF_READ, PyBUF_WRITE
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.memoryview cimport PyMemoryView_FromMemory
from libc.string cimport memcpy, memset

from h5bind._core.storage.byte_sources cimport DATA, Content
from h5bind._libhdf5.H5F cimport H5F_ACC_EXCL, H5F_ACC_RDONLY, H5F_ACC_RDWR, H5F_ACC_TRUNC

cimport cython

import errno
import io
import os

from h5bind._core.runtime import system

cdef enum:
    MAX_CALL = 1 << 26  # bytes in one call of the file object
    WIDEST_GAP = 64 << 10  # between two ranges that are read in one call

# Only these are shown libhdf5's own memory: any other object might keep a view of it.
cdef tuple builtin_files = (io.BytesIO, io.FileIO, io.BufferedReader, io.BufferedRandom)
cdef tuple not_offered = (NotImplementedError, io.UnsupportedOperation)


@cython.final
cdef class Stream(ByteSource):
    """A file object as an array of bytes, followed by the writes that it has not taken yet."""

    cdef int open(self, object fileobj, bytes name, unsigned flags) except -1:
        self.fileobj = fileobj
        self.name = name
        self.builtin = type(fileobj) in builtin_files
        self.held, self.descriptor = [], -1
        if flags & H5F_ACC_RDWR and only_appends(fileobj):
            raise io.UnsupportedOperation(
                f"{fileobj!r} can only append, but HDF5 writes all over a file: "
                "open it with mode 'r+b' or 'w+b'"
            )
        fileobj.seek(0, 2)
        self.stored = fileobj.tell()
        if flags & H5F_ACC_EXCL and self.stored:
            raise FileExistsError(errno.EEXIST, f"Unable to create file: {fileobj!r} is not empty")
        if flags & H5F_ACC_TRUNC and self.stored:
            self.shorten(0)
        elif flags & H5F_ACC_RDWR and self.builtin and not fileobj.writable():
            raise io.UnsupportedOperation(f"{fileobj!r} is not open for writing")
        # A file that a link leads to is opened without a lock, so only a reader may follow links.
        if not flags & H5F_ACC_RDWR and (folder := folder_named_by(fileobj)) is not None:
            self.folder, self.has_neighbours = folder, True
            presumed = os.path.join(os.getcwdb(), os.path.dirname(name), b"")
            self.presumed_folder = presumed if os.path.isdir(presumed) else None
        return 0

    cdef int close(self) except -1:
        fileobj, self.fileobj, self.held = self.fileobj, None, []
        if self.descriptor >= 0:
            self.descriptor = -1
            fileobj.close()
        return 0

    cdef bytes path_of_neighbour(self, bytes name):
        if self.folder is None:
            return None
        beside = name.removeprefix(self.presumed_folder or b"")
        return next(filter(os.path.isfile, [os.path.join(self.folder, beside), name]), None)

    cdef bint has_neighbour(self, bytes name) except -1:
        return self.path_of_neighbour(name) is not None

    cdef ByteSource neighbour(self, bytes name):
        cdef Stream stream = Stream.__new__(Stream)
        if (path := self.path_of_neighbour(name)) is None:
            return None
        stream.open(io.FileIO(path), name, H5F_ACC_RDONLY)
        stream.descriptor = stream.fileobj.fileno()
        status = os.fstat(stream.descriptor)
        stream.identity = status.st_dev + 1, status.st_ino
        return stream

    cdef object request(self, list ranges, bint is_whole_read):
        cdef list blocks = []
        cdef bytes data
        if len(ranges) > 1:
            from h5bind._core.fetching.ranges import merged, united

            ranges = merged(united(ranges), WIDEST_GAP)
        for start, end in ranges:
            data = PyBytes_FromStringAndSize(NULL, end - start)
            self.read(start, end - start, data, DATA)
            blocks.append((start, data))
        return blocks

    cdef list receive(self, object request):
        return request

    cdef int read(self, uint64_t address, size_t size, char *target, Content content) except -1:
        cdef size_t done = 0, count
        cdef size_t present = min(size, self.stored - address) if address < self.stored else 0
        cdef uint64_t start, first, last
        cdef bytes data
        if present:
            self.fileobj.seek(address)
        while done < present:
            count = min(present - done, <size_t>MAX_CALL)
            count = self.read_some(address + done, target + done, count)
            if count == 0:
                raise OSError(
                    f"{self.fileobj!r} ends after {address + done} bytes, "
                    f"but it had {self.stored}"
                )
            done += count
        memset(target + present, 0, size - present)
        for start, data in self.held:
            first = max(start, address)
            last = min(start + <uint64_t>len(data), address + size)
            if first < last:
                memcpy(target + (first - address), <char *>data + (first - start), last - first)
        return 0

    cdef Py_ssize_t read_some(self, uint64_t address, char *target, Py_ssize_t size) except -1:
        cdef Py_ssize_t count
        cdef bytearray scratch
        cdef bytes data
        if self.builtin:
            view = PyMemoryView_FromMemory(target, size, PyBUF_WRITE)
            if self.descriptor >= 0:  # read by address, since a forked child shares the position
                return system.read_into(self.descriptor, view, address)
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

    cdef int write(self, uint64_t address, size_t size, const char *source) except -1:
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

    cdef int hold(self, uint64_t address, size_t size, const char *source) except -1:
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

    cdef int shorten(self, uint64_t length) except -1:
        self.dirty = True
        self.fileobj.truncate(length)
        self.stored = length
        return 0

    cdef int resize(self, uint64_t length) except -1:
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


cdef bint only_appends(object fileobj) except -1:
    # A file's `mode` does not tell, since a temporary file ignores an "a" in it.
    raw = getattr(fileobj, "raw", fileobj)  # wrappers such as fsspec's pass this attribute on
    return isinstance(raw, io.FileIO) and not raw.closed and system.only_appends(raw.fileno())


cdef bytes folder_named_by(object fileobj):
    """Return the folder of the local file that a file object reads, or None.

    Its `name` alone proves nothing: a member of an archive may be named like a local file.
    """
    path = getattr(fileobj, "name", None)
    if not isinstance(path, (str, bytes, os.PathLike)):
        return None
    try:
        if os.path.samestat(os.stat(path), os.fstat(fileobj.fileno())):
            return os.path.dirname(os.path.join(os.getcwdb(), os.fsencode(path)))
    except (AttributeError, NotImplementedError, OSError, TypeError, ValueError):
        pass
    return None
