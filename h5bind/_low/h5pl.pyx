"""The folders in which libhdf5 looks for plugins (H5PL), at first those of HDF5_PLUGIN_PATH."""

from h5bind._core.runtime.errors cimport check
from h5bind._core.runtime.lock cimport lock
from h5bind._libhdf5 cimport H5PL
from h5bind._low._arguments cimport encode_path


def size():
    """Return the number of folders."""
    cdef unsigned count = 0
    with lock:
        check(H5PL.H5PLsize(&count))
    return count


def get(unsigned index):
    """Return the folder at an index, as bytes."""
    cdef bytearray path
    with lock:
        path = bytearray(check(H5PL.H5PLget(index, NULL, 0)) + 1)
        check(H5PL.H5PLget(index, path, len(path)))
    return bytes(path[:-1])


def append(search_path):
    """Add a folder, to be searched last."""
    cdef bytes path = encode_path(search_path)
    with lock:
        check(H5PL.H5PLappend(path))


def prepend(search_path):
    """Add a folder, to be searched first."""
    cdef bytes path = encode_path(search_path)
    with lock:
        check(H5PL.H5PLprepend(path))


def insert(search_path, unsigned index):
    """Add a folder before the one at an index."""
    cdef bytes path = encode_path(search_path)
    with lock:
        check(H5PL.H5PLinsert(path, index))


def replace(search_path, unsigned index):
    """Put a folder in the place of the one at an index."""
    cdef bytes path = encode_path(search_path)
    with lock:
        check(H5PL.H5PLreplace(path, index))


def remove(unsigned index):
    """Stop searching the folder at an index."""
    with lock:
        check(H5PL.H5PLremove(index))
