#!/usr/bin/env bash
# Builds h5bind against a parallel libhdf5, in an environment of its own, and runs something there.
#
#     ci/mpi.sh MPI JOB [ARGUMENT...]
#
# MPI is openmpi (the system's, with its libhdf5) or mpich (conda-forge's, with HDF5 2.2).
# JOB is test (the MPI tests), serial (all other tests), bench, or run (any command).
source "$(dirname "$0")/common.sh"
usage="Usage: $0 openmpi|mpich test|serial|bench|run [ARGUMENT...]"
[ $# -ge 2 ] || die "$usage"
mpi=$1 job=$2
shift 2
top=$PWD
prefix=$top/.envs/$mpi

use_mpi "$mpi"
[ -x "$prefix/bin/pip" ] || "${PYTHON:-python3}" -m venv "$prefix"
python=$prefix/bin/python

{
    requirements "$python" mpi
    requirements "$python" test | grep -E '^(h5py|pytest)[=>]'
} | pip_install "$prefix" mpi
build=$top/build/$mpi
case $job in
serial) requirements "$python" test | pip_install "$prefix" test ;;
bench)
    # The peer is h5py on the same libhdf5. It and an optimised h5bind get an environment of their own.
    [ -x "$prefix-bench/bin/pip" ] || "$python" -m venv "$prefix-bench"
    python=$prefix-bench/bin/python build=$build-bench
    requirements "$python" mpi | pip_install "$prefix-bench" mpi
    if ! "$python" -c 'import h5py; assert h5py.get_config().mpi' 2>/dev/null; then
        say "Building h5py for MPI, which takes a few minutes"
        (
            if [ "$mpi" = openmpi ]; then
                export CC=mpicc.openmpi HDF5_PKGCONFIG_NAME=hdf5-openmpi
            fi
            # In isolation it would first compile an old mpi4py, for longer than itself.
            "$python" -m pip install --quiet packaging pkgconfig
            HDF5_MPI=ON CFLAGS="-O2 -g0" "$python" -m pip install --quiet --no-cache-dir \
                --no-build-isolation --no-binary h5py \
                "$(requirements "$python" test | grep '^h5py')"
        )
    fi
    ;;
esac
[ "$job" = bench ] || export CFLAGS=${CFLAGS:--O0}

say "Building what has changed against the parallel libhdf5"
install_from "$build" "$python"

# From another folder, so that the installed package is used and not the source tree.
cd "$build"
export PATH=$(dirname "$python"):$PATH
case $job in
test) exec python -m pytest --confcutdir "$top/tests/mpi" "$top/tests/mpi" "$@" ;;
serial) exec python -m pytest -n auto "$top/tests" "$@" ;;
bench) exec $MPIEXEC -n 2 python -m mpi4py "$top/benchmarks/run_mpi.py" "$@" ;;
run) exec "$@" ;;
*) die "$usage" ;;
esac
