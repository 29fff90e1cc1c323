"""Builds h5bind's extension. The rest of the package is described in pyproject.toml.

The build reads these environment variables:

HDF5_DIR                       the prefix of the libhdf5 to use, or else
HDF5_INCLUDEDIR, HDF5_LIBDIR   its two folders; by default conda's is used, then the system's
HDF5_MPI=ON                    insist on a parallel libhdf5; MPI's flags come from CC, MPICC,
                               mpicc or pkg-config whenever the library is parallel
H5BIND_WITHOUT=blosc,zstd      leave out these optional libraries, or "all", even if they are
                               installed; src_c/engine/filter_table.h lists them
H5BIND_WERROR=1                make compiler warnings errors
CC, CFLAGS, LDFLAGS            as usual; CFLAGS=-O0 builds quickly, and the engine stays at -O3
CYTHON_CACHE_DIR               keep generated C there, to share it between builds
"""

import sys
from pathlib import Path

from setuptools import setup

if __name__ == "__main__":
    # A build frontend does not put this folder on the path.
    sys.path.insert(0, str(Path(__file__).resolve().parent))
    from build_support.extensions import BuildExtensions, find_extensions

    setup(ext_modules=find_extensions(), cmdclass={"build_ext": BuildExtensions})
