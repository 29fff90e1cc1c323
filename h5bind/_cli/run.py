"""Run a Python program that was written for h5py on h5bind, without changing it.

This is `python SCRIPT` or `python -m MODULE` after h5bind.replace_h5py(), which also holds in the
workers that multiprocessing starts. The exit status is the program's.

examples:
  h5bind run train.py --epochs 3
  h5bind run -m pytest tests
"""

from __future__ import annotations

import argparse
import os
import runpy
import sys
import types

from h5bind._cli import terminal
from h5bind._cli.status import FAILED, OK
from h5bind._compat import stand_in


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "h5bind run [-h] (SCRIPT | -m MODULE) [ARGUMENT ...]"
    parser.add_argument("-m", dest="module", action="store_true", help="run a module, not a script")
    parser.add_argument(
        "words", metavar="SCRIPT", nargs=argparse.PARSER, help="the program, and its arguments"
    )


def run(args: argparse.Namespace) -> int:
    program = args.words[0]
    if not args.module and not os.path.exists(program):
        terminal.error(f"{program}: No such file or directory")
        return FAILED
    # Python also runs folders, archives and compiled files.
    is_source = not (os.path.isdir(program) or program.endswith((".pyc", ".pyz", ".zip")))
    stand_in.replace_h5py()
    sys.argv[:] = args.words
    if not sys.flags.safe_path:
        sys.path[0] = os.getcwd() if args.module else os.path.dirname(os.path.realpath(program))
    stand_in.reach_workers()
    try:
        if args.module:
            runpy.run_module(program, run_name="__main__", alter_sys=True)
        elif is_source:
            _run_source(os.path.abspath(program))
        else:
            runpy.run_path(program, run_name="__main__")
    except Exception as error:
        return _report(error)
    return OK


def _run_source(path: str) -> None:
    """Unlike runpy, make `__file__` absolute, and leave the script as `__main__` until the exit."""
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__file__ = path
    with open(path, "rb") as script:
        code = compile(script.read(), path, "exec", dont_inherit=True)
    exec(code, vars(main))


def _report(error: Exception) -> int:
    """Print the traceback as Python would, from the program's first frame."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
        frames = frames.tb_next
    if frames is None and isinstance(error, ImportError | OSError):  # it never started
        terminal.error(str(error))
        return FAILED
    sys.excepthook(type(error), error.with_traceback(frames), frames)
    return 1
