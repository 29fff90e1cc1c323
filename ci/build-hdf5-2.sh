#!/usr/bin/env bash
# Sets up .envs/hdf5-2.2 from conda-forge, and installs h5bind there. It has its own Python: under
# another, this libhdf5 meets the wrong OpenSSL.
#
# Given NAME and a requirements file, also makes .envs/NAME, which adds those packages to it. They
# are kept apart because the tests that a suite runs depend on what else is installed.
source "$(dirname "$0")/common.sh"
prefix=$PWD/.envs/hdf5-2.2
build=$PWD/build/hdf5-2.2
packages=("python=3.12" pip "hdf5=2.2.0=nompi*" libdeflate zstd zlib)

if [ "$(cat "$prefix/h5bind-conda.txt" 2>/dev/null)" != "${packages[*]}" ]; then
    conda=$(command -v micromamba || command -v mamba || command -v conda) ||
        die "HDF5 2.2 comes from conda-forge, which takes micromamba, mamba or conda." \
            "Install one (for example 'brew install micromamba' or 'sudo dnf install micromamba';" \
            "on Debian, follow the installation page of Mamba or Miniforge), then try again."
    say "Installing into $prefix from conda-forge: ${packages[*]}"
    rm -rf "$prefix"
    "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
        "${packages[@]}"
    echo "${packages[*]}" >"$prefix/h5bind-conda.txt"
fi

HDF5_DIR=$prefix PYTHON=$prefix/bin/python ci/system-packages.sh
requirements "$prefix/bin/python" test | pip_install "$prefix" test
if [ $# -gt 0 ]; then
    [ -x ".envs/$1/bin/pip" ] || "$prefix/bin/python" -m venv --system-site-packages ".envs/$1"
    pip_install ".envs/$1" "$1" <"$2"
fi

say "Building what has changed against HDF5 2.2"
# Objects are kept for the next build. The staged package is not: it could hold deleted modules.
rm -rf "$build"/lib.* "$build"/*.egg-info
mkdir -p "$build"
printf '[build]\nbuild_base = %s\n[egg_info]\negg_base = %s\n' "$build" "$build" >"$build/setup.cfg"
env -u HDF5_INCLUDEDIR -u HDF5_LIBDIR HDF5_DIR="$prefix" DIST_EXTRA_CONFIG="$build/setup.cfg" \
    "$prefix/bin/python" -m pip install --quiet --no-build-isolation --no-deps --force-reinstall .
