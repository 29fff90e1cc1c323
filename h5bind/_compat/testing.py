"""h5py's `run_tests`."""

import os
import sys


def run_tests(args: str = "") -> int:
    """Run h5bind's tests with these arguments to pytest, and return its exit status.

    The tests are not installed with the package, so this needs a checkout of the source.
    """
    import shlex
    import subprocess

    root = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    if not all(os.path.exists(os.path.join(root, name)) for name in ("tests", "src_c")):
        raise RuntimeError("h5bind's tests come with its source: run `make test` in a checkout")
    return subprocess.call([sys.executable, "-m", "pytest", *shlex.split(args)], cwd=root)
