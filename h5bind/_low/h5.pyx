"""The library as a whole (H5): versions, configuration and the orders of iteration."""

from h5bind._core.runtime.errors cimport check
from h5bind._core.runtime.lock cimport lock
from h5bind._libhdf5 cimport H5

cimport cython

from h5bind._core.runtime.config import ByteStringContext, H5PYConfig, get_config  # no-cython-lint
from h5bind._core.runtime.warning_types import H5pyDeprecationWarning  # no-cython-lint


cdef extern from *:
    const char *H5B_NUMPY_VERSION

INDEX_NAME = H5.H5_INDEX_NAME
INDEX_CRT_ORDER = H5.H5_INDEX_CRT_ORDER

ITER_INC = H5.H5_ITER_INC
ITER_DEC = H5.H5_ITER_DEC
ITER_NATIVE = H5.H5_ITER_NATIVE

HDF5_VERSION_COMPILED_AGAINST = (H5.H5_VERS_MAJOR, H5.H5_VERS_MINOR, H5.H5_VERS_RELEASE)
NUMPY_VERSION_COMPILED_AGAINST = H5B_NUMPY_VERSION.decode("ascii")
CYTHON_VERSION_COMPILED_WITH = cython.__version__


def get_libversion():
    """Return (major, minor, release) of the libhdf5 that is loaded."""
    cdef unsigned major, minor, release
    with lock:
        check(H5.H5get_libversion(&major, &minor, &release))
    return major, minor, release
