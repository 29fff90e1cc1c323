#!/usr/bin/env bash
# Runs the tests in each of these settings, or in those that are named:
#
#     system      the system's libhdf5, which is 1.10.8 on Debian 12
#     1.12 1.14 2.2   that HDF5 from conda-forge, with the newest NumPy
#     numpy-1     NumPy 1.26, with the build made for NumPy 2
#     no-codecs   without any optional library
#     old-reader  files that are written with HDF5 2.2 are read with the system's
source "$(dirname "$0")/common.sh"
[ $# -gt 0 ] || set -- system 1.12 1.14 2.2 numpy-1 no-codecs old-reader
top=$PWD

setting() {
    case $1 in
    system) make test ARGS= ;; # or make would hand the names of the settings on to pytest
    [12].*)
        ci/build-with-hdf5.sh "$1"
        PATH=$top/.envs/hdf5-$1/bin:$PATH test_installed "$top/.envs/hdf5-$1/bin/python"
        ;;
    numpy-1)
        ci/build-with-hdf5.sh 2.2 numpy-1 ci/numpy-1.txt
        PATH=$top/.envs/hdf5-2.2/bin:$PATH test_installed "$top/.envs/numpy-1/bin/python"
        ;;
    no-codecs)
        ci/system-packages.sh test
        [ -x .envs/no-codecs/bin/pip ] || "${PYTHON:-python3}" -m venv .envs/no-codecs
        requirements .envs/no-codecs/bin/python test | pip_install .envs/no-codecs test
        H5BIND_WITHOUT=all install_from "$top/build/no-codecs" .envs/no-codecs/bin/python
        test_installed "$top/.envs/no-codecs/bin/python"
        ;;
    old-reader)
        ci/build-in-place.sh
        ci/build-with-hdf5.sh 2.2
        rm -rf build/old-reader
        .envs/hdf5-2.2/bin/python ci/old_reader.py write build/old-reader
        .venv/bin/python ci/old_reader.py read build/old-reader
        ;;
    *) die "There is no setting $1" ;;
    esac
}

run_all setting "$@"
