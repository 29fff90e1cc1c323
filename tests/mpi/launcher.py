"""Running programs under the launcher that ci/mpi.sh has named."""

import os
import shlex
import subprocess
import sys
import textwrap

import pytest

SECONDS = 600

PREAMBLE = """\
from mpi4py import MPI
import gc, sys, warnings, numpy as np, h5bind
comm, path = MPI.COMM_WORLD, sys.argv[1]
"""


def mpirun(size, *arguments, **environment):
    """Run Python on `size` ranks. The result's `stdout` has all that they printed."""
    command = [*shlex.split(os.environ["MPIEXEC"]), "-n", str(size), sys.executable, *arguments]
    with subprocess.Popen(
        command,
        env=os.environ | environment | {"EXPECTED_RANKS": str(size)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as job:
        try:
            output = job.communicate(timeout=SECONDS)[0]
        except subprocess.TimeoutExpired:
            job.terminate()  # which lets the launcher end its ranks
            pytest.fail(f"{size} ranks did not finish in {SECONDS} s:\n{job.communicate()[0]}")
    return subprocess.CompletedProcess(command, job.returncode, output)


def program(size, code, path, *, preamble=PREAMBLE, options=(), **environment):
    """Run a program that finds `comm` and `path` defined."""
    source = f"{preamble}\nassert comm.size == {size}\n{textwrap.dedent(code)}"
    return mpirun(size, *options, "-c", source, str(path), **environment)
