# Shared by the scripts in this folder, which run from the top of the repository.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export CYTHON_CACHE_DIR=${CYTHON_CACHE_DIR:-$PWD/build/cython-cache}
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore

say() { printf '==> %s\n' "$*"; }

die() {
    printf '%s\n' "$@" >&2
    exit 1
}

# requirements PYTHON [EXTRA...]: what the build, the package and these extras need, one a line.
requirements() {
    "$1" - "${@:2}" <<'END'
import sys, tomllib
with open("pyproject.toml", "rb") as file:
    settings = tomllib.load(file)
project = settings["project"]
def expand(extra):  # an extra can name another, as "h5bind[all]"
    for name in project["optional-dependencies"][extra]:
        yield from expand(name[7:-1]) if name.startswith("h5bind[") else [name]
extras = [name for extra in sys.argv[1:] for name in expand(extra)]
print(*settings["build-system"]["requires"], *project["dependencies"], *extras, sep="\n")
END
}

# pip_install ENVIRONMENT LABEL < requirements: does nothing if the same list was installed before.
pip_install() {
    local record=$1/h5bind-$2.txt wanted
    wanted=$(grep -v '^#' | grep .)
    if [ -f "$record" ] && [ "$(cat "$record")" = "$wanted" ]; then return; fi
    say "Installing into $1: ${wanted//$'\n'/ }"
    printf '%s\n' "$wanted" >"$record.new"
    "$1/bin/python" -m pip install --quiet -r "$record.new"
    mv "$record.new" "$record"
}

find_conda() {
    command -v micromamba || command -v mamba || command -v conda ||
        die "This step installs from conda-forge, which takes micromamba, mamba or conda." \
            "Install one (for example 'brew install micromamba' or 'sudo dnf install micromamba';" \
            "on Debian, follow the installation page of Mamba or Miniforge), then try again."
}

# conda_environment PREFIX PACKAGE...: from conda-forge; does nothing if it has just these already.
conda_environment() {
    local prefix=$1 conda
    shift
    if [ "$(cat "$prefix/h5bind-conda.txt" 2>/dev/null)" = "$*" ]; then return; fi
    conda=$(find_conda)
    say "Installing into $prefix from conda-forge: $*"
    rm -rf "$prefix"
    "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
    echo "$*" >"$prefix/h5bind-conda.txt"
}

# python_package VERSION: conda-forge's package for 3.12, say, or for the free-threaded 3.14t.
python_package() {
    if [[ $1 = *t ]]; then echo "python-freethreading=${1%t}"; else echo "python=$1"; fi
}

# wheel_tag VERSION: the part of a wheel's name that says which Python it is for.
wheel_tag() {
    local digits=${1/./}
    echo "cp${digits%t}-cp$digits"
}

# test_requirements PYTHON: those of the tests. DuckDB and Polars have no free-threaded wheels.
test_requirements() {
    if "$1" -VV | grep -q free-threading; then
        requirements "$1" test | grep -Ev "^(duckdb|polars)"
    else
        requirements "$1" test
    fi
}

# conda_hdf5 PREFIX VERSION=BUILD: an environment with a Python, that libhdf5 and the codecs.
conda_hdf5() {
    conda_environment "$1" python=3.12 pip "hdf5=$2" zlib \
        libdeflate isa-l zstd lz4-c blosc c-blosc2 libaec "${@:3}"
}

# use_mpi openmpi|mpich: installs it with its libhdf5, and points the build and MPIEXEC at them.
# Ranks talk through shared memory and loopback alone, and give way while they wait: there may be
# more of them than cores.
use_mpi() {
    unset HDF5_DIR HDF5_INCLUDEDIR HDF5_LIBDIR
    case $1 in
    openmpi)
        ci/system-packages.sh mpi
        export HDF5_MPI=ON MPIEXEC=${MPIEXEC:-$(command -v mpirun.openmpi || echo mpirun)}
        export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
        export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
        export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_mpi_yield_when_idle=1
        export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
        export OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_plm_rsh_agent=false
        ;;
    mpich)
        export HDF5_DIR=$PWD/.envs/mpich
        conda_hdf5 "$HDF5_DIR" "2.2.*=mpi_mpich*" mpi4py
        PYTHON=$HDF5_DIR/bin/python ci/system-packages.sh
        export MPIEXEC="$HDF5_DIR/bin/mpiexec -launcher fork -localhost 127.0.0.1"
        export MPIR_CVAR_ENABLE_HEAVY_YIELD=1 UCX_TLS=self,sm FI_PROVIDER=tcp FI_TCP_IFACE=lo
        ;;
    *) die "The MPI is openmpi or mpich, not $1" ;;
    esac
}

# install_from FOLDER PYTHON: builds h5bind in that folder, and installs it for that Python.
install_from() {
    # Objects are kept for the next build. The staged package is not: it could hold deleted modules.
    rm -rf "$1"/lib.* "$1"/*.egg-info
    mkdir -p "$1"
    printf '[build]\nbuild_base = %s\n[egg_info]\negg_base = %s\n' "$1" "$1" >"$1/setup.cfg"
    DIST_EXTRA_CONFIG="$1/setup.cfg" \
        "$2" -m pip install --quiet --no-build-isolation --no-deps --force-reinstall .
}

# bare_python VERSION: prints the path of a Python that has nothing but pip.
bare_python() {
    conda_environment "$PWD/.envs/python-$1" "$(python_package "$1")" pip >&2
    echo "$PWD/.envs/python-$1/bin/python"
}

# test_installed PYTHON [ARGUMENT...]: from another folder, so that the source tree is not imported.
test_installed() {
    local python=$1 top=$PWD
    mkdir -p build/elsewhere
    (cd build/elsewhere && "$python" -m pytest -n auto --dist worksteal "$top/tests" "${@:2}")
}

# run_all COMMAND NAME...: runs the command for each name, also after a failure, and reports on all.
run_all() {
    local name start outcome report=() status=0
    for name in "${@:2}"; do
        say "$1 $name"
        start=$SECONDS outcome=passed
        set +e
        (set -e && "$1" "$name") # as a condition, it would go on after a failed step
        [ $? = 0 ] || outcome=FAILED status=1
        set -e
        report+=("$(printf '%-20s %s in %d s' "$name" "$outcome" $((SECONDS - start)))")
    done
    printf '%s\n' "" "${report[@]}"
    return $status
}
