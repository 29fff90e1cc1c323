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

# conda_environment PREFIX PACKAGE...: from conda-forge; does nothing if it has just these already.
conda_environment() {
    local prefix=$1 conda
    shift
    if [ "$(cat "$prefix/h5bind-conda.txt" 2>/dev/null)" = "$*" ]; then return; fi
    conda=$(command -v micromamba || command -v mamba || command -v conda) ||
        die "HDF5 2.2 comes from conda-forge, which takes micromamba, mamba or conda." \
            "Install one (for example 'brew install micromamba' or 'sudo dnf install micromamba';" \
            "on Debian, follow the installation page of Mamba or Miniforge), then try again."
    say "Installing into $prefix from conda-forge: $*"
    rm -rf "$prefix"
    "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
    echo "$*" >"$prefix/h5bind-conda.txt"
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
