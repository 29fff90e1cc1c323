#!/usr/bin/env bash
# Builds h5bind for Linux on 64-bit Arm, and runs tests there under qemu-user. It needs Debian on x86.
#
#     ci/aarch64.sh [ARGUMENT...]      for pytest; by default the folders that test compiled code
#
# Python, libhdf5 and the codecs are Debian's builds for Arm, unpacked into .envs/aarch64. The compiler
# runs natively. The kernel is told nothing of qemu: a script stands in for Python, also in subprocesses.
source "$(dirname "$0")/common.sh"
top=$PWD root=$PWD/.envs/aarch64
python=$root/usr/bin/python
packages=python3-dev,libhdf5-dev,libdeflate-dev,libisal-dev,libzstd-dev,liblz4-dev,libblosc-dev,libaec-dev
[ $# -gt 0 ] || set -- "$top"/tests/{core,high,low,random_operations,released}

ci/system-packages.sh aarch64
if [ ! -x "$python" ]; then
    say "Unpacking Debian's packages for Arm into $root"
    rm -rf "$root"
    mkdir -p .envs
    mmdebstrap --quiet --variant=extract --architectures=arm64 --include=$packages,libstdc++6 \
        "$(. /etc/os-release && echo "$VERSION_CODENAME")" "$root" ${DEBIAN_MIRROR:-}
    # qemu would take whatever lies below the root for the machine's own.
    find "$root" -mindepth 1 -maxdepth 1 ! -name usr ! -name lib -exec rm -rf {} +
    printf '#!/bin/sh\nexec qemu-aarch64-static -L "%s" -0 "%s" "%s3" "$@"\n' \
        "$root" "$python" "$python" >"$python"
    chmod +x "$python"
fi

ci/build-in-place.sh
version=$("$python" -c 'import sys; print("%d.%d" % sys.version_info[:2])')
site=$root/usr/local/lib/python$version/dist-packages
[ -d "$site" ] || .venv/bin/pip install --quiet --target "$site" --only-binary :all: \
    --python-version "$version" --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
    $(requirements .venv/bin/python) $(.venv/bin/pip freeze | grep -i ^cython==) \
    "h5py==3.16.*" "dask[array,distributed]" hdf5plugin hypothesis ml_dtypes pytest pytest-xdist

say "Building for Arm"
# Cython would take very long under qemu, and its output is the same for every machine.
native=$(.venv/bin/python -c 'import sys, sysconfig as s; print(f"{s.get_platform()}-{sys.implementation.cache_tag}")')
mkdir -p build/aarch64/temp
(cd "build/temp.$native" && find cython -name '*.c' -o -name directives | xargs cp --update --parents -t ../aarch64/temp)
libraries=$root/usr/lib/aarch64-linux-gnu
export CC="aarch64-linux-gnu-gcc --sysroot=$root" H5BIND_WERROR=1
# The build looks for the codecs below CONDA_PREFIX first.
HDF5_INCLUDEDIR=$root/usr/include/hdf5/serial HDF5_LIBDIR=$libraries/hdf5/serial PKG_CONFIG=false \
    CONDA_PREFIX=$root/usr LDSHARED="$CC -shared" \
    "$python" setup.py --quiet build --build-temp build/aarch64/temp --build-lib build/aarch64/lib

say "Testing on $("$python" -c 'import platform; print(platform.machine())')"
mkdir -p build/elsewhere
cd build/elsewhere
PYTHONPATH=$top/build/aarch64/lib "$python" -m pytest -n auto "$@"
