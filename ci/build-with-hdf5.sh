#!/usr/bin/env bash
# Sets up .envs/hdf5-VERSION from conda-forge, and installs h5bind there. It has its own Python:
# under another, this libhdf5 meets the wrong OpenSSL.
#
#     ci/build-with-hdf5.sh VERSION [NAME REQUIREMENTS]
#
# Given NAME and a requirements file, it also makes .envs/NAME, which adds those packages. They are
# kept apart because the tests that a suite runs depend on what else is installed.
source "$(dirname "$0")/common.sh"
version=${1:?"Usage: $0 VERSION [NAME REQUIREMENTS]"}
prefix=$PWD/.envs/hdf5-$version

conda_hdf5 "$prefix" "$version.*=nompi*"
HDF5_DIR=$prefix PYTHON=$prefix/bin/python ci/system-packages.sh
requirements "$prefix/bin/python" test | pip_install "$prefix" test
if [ $# -gt 1 ]; then
    [ -x ".envs/$2/bin/pip" ] || "$prefix/bin/python" -m venv --system-site-packages ".envs/$2"
    pip_install ".envs/$2" "$2" <"$3"
fi

say "Building what has changed against HDF5 $version"
unset HDF5_INCLUDEDIR HDF5_LIBDIR HDF5_MPI
HDF5_DIR=$prefix install_from "$PWD/build/hdf5-$version" "$prefix/bin/python"
