#!/usr/bin/env bash
# Sets up .envs/hdf5-2.2 from conda-forge, and installs h5bind there. It has its own Python: under
# another, this libhdf5 meets the wrong OpenSSL.
#
# Given NAME and a requirements file, also makes .envs/NAME, which adds those packages to it. They
# are kept apart because the tests that a suite runs depend on what else is installed.
source "$(dirname "$0")/common.sh"
prefix=$PWD/.envs/hdf5-2.2
build=$PWD/build/hdf5-2.2

conda_environment "$prefix" "python=3.12" pip "hdf5=2.2.0=nompi*" libdeflate zstd zlib
HDF5_DIR=$prefix PYTHON=$prefix/bin/python ci/system-packages.sh
requirements "$prefix/bin/python" test | pip_install "$prefix" test
if [ $# -gt 0 ]; then
    [ -x ".envs/$1/bin/pip" ] || "$prefix/bin/python" -m venv --system-site-packages ".envs/$1"
    pip_install ".envs/$1" "$1" <"$2"
fi

say "Building what has changed against HDF5 2.2"
unset HDF5_INCLUDEDIR HDF5_LIBDIR HDF5_MPI
HDF5_DIR=$prefix install_from "$build" "$prefix/bin/python"
