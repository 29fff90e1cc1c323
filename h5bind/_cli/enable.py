"""Make `import h5py` give h5bind in every Python of this environment that starts from now on.

That includes Jupyter kernels, pytest, subprocesses, and the workers of dask and joblib. This writes
one .pth file into site-packages, and the real h5py may stay installed.

H5BIND_REPLACE_H5PY=0 skips it for one command, `h5bind info` says which library applies, and
`h5bind disable` takes it back.
"""

from __future__ import annotations

import argparse
import sys

from h5bind._cli import terminal
from h5bind._cli.status import FAILED, OK
from h5bind._compat import switch


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> int:
    try:
        path = switch.enable()
    except OSError as error:
        terminal.error(
            f"cannot write {switch.own_hook()}: {error.strerror}. Use a virtual environment of "
            "your own, or start each program with `h5bind run`"
        )
        return FAILED
    terminal.say(f"Wrote {path}")
    terminal.say(f"`import h5py` now gives h5bind in {sys.prefix}")
    terminal.say("Restart Jupyter kernels that are already running.")
    if not switch.is_installed():
        terminal.note(
            "h5bind is not installed in this environment: a Python that does not find it through "
            "PYTHONPATH or the current folder gets the real h5py"
        )
    if switch.is_skipped():
        terminal.note(f"{switch.VARIABLE}=0 is set, which skips the switch: unset it")
    return OK
