"""Writers in processes of their own, which tests hold still or kill."""

import contextlib
import os
import signal
import subprocess
import sys
import textwrap

import h5py
import numpy as np
from support.processes import python

START = "import os, sys, h5bind, numpy as np\npath = sys.argv[1]\n"
VALUES = np.arange(50_000)


def make_old(path, **options):
    with h5py.File(path, "w", **options) as file:
        file["old"] = VALUES
    return path


def undo_file_of(path):
    return path.with_name(path.name + ".h5bind-undo")


def killed(code, path, **environment):
    """Run code that has `path`, and kill its process."""
    done = python(f"{START}{textwrap.dedent(code)}\nos.kill(os.getpid(), 9)", path, **environment)
    assert done.returncode == -signal.SIGKILL, done.stderr


@contextlib.contextmanager
def paused(code, path, **environment):
    """Run code that opens `file`, which is closed after the block."""
    program = f"{START}{textwrap.dedent(code)}\nprint(flush=True)\nsys.stdin.read()\nfile.close()"
    with subprocess.Popen(
        [sys.executable, "-c", program, path],
        env=os.environ | environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        assert process.stdout.readline() == b"\n"
        yield process
    assert process.returncode == 0
