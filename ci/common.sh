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
