#!/usr/bin/env bash
# Runs every static check, also after one has failed. It needs the in-place build.
source "$(dirname "$0")/common.sh"
PATH=$PWD/.venv/bin:$PATH

failed=()
check() {
    say "$1"
    "${@:2}" || failed+=("$1")
}

# stubtest imports what it checks, so it is given exactly the modules that have stubs.
stubbed=($(find h5bind -name '*.pyi' | sed 's/\.pyi$//; s|/__init__$||; s|/|.|g' | sort))
cython=($(find h5bind -name '*.pyx' -o -name '*.pxd' | sort))

check "ruff check" ruff check --quiet
check "ruff format" ruff format --check --quiet
check "mypy" mypy
check "mypy (examples, benchmarks)" mypy examples benchmarks
check "mypy (scripts)" mypy ci
check "stubtest" python -m mypy.stubtest --concise --mypy-config-file pyproject.toml \
    --allowlist ci/stubtest-allowlist.txt --ignore-unused-allowlist "${stubbed[@]}"
check "cython-lint" cython-lint "${cython[@]}"
conda_environment "$PWD/.envs/actionlint" actionlint
check "actionlint" .envs/actionlint/bin/actionlint .github/workflows/*.yml
# This doubles as the check that h5bind builds without its optional libraries.
check "C warnings" env H5BIND_WERROR=1 H5BIND_WITHOUT=all CFLAGS=-O0 \
    python setup.py --quiet build_ext --build-lib build/lint/lib --build-temp build/lint/temp

[ ${#failed[@]} = 0 ] || die "Failed: $(printf '%s, ' "${failed[@]}" | sed 's/, $//')"
