#!/usr/bin/env bash
# Sets up .venv with the given extras, and builds h5bind in place against the default libhdf5.
source "$(dirname "$0")/common.sh"
python=${PYTHON:-python3}

"$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    die "h5bind needs Python 3.11 or later. Name one like this: make PYTHON=python3.11"
ci/system-packages.sh "$@"

if [ ! -x .venv/bin/pip ]; then
    say "Creating .venv"
    "$python" -m venv .venv
fi
requirements .venv/bin/python "$@" | pip_install .venv "$(IFS=-; echo "${*:-build}")"

say "Building what has changed (the first build takes a few minutes)"
.venv/bin/python setup.py --quiet build_ext --inplace
# As an installation does. Under PYTHONDONTWRITEBYTECODE, each process would compile the package anew.
.venv/bin/python -m compileall -q h5bind
# An editable install by pip would compile everything again each time.
site=$(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
echo "$PWD" >"$site/h5bind.pth"
