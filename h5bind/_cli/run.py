"""Run a Python program that was written for h5py on h5bind, without changing it.

This is `python SCRIPT`, `python -m MODULE` or `python -c CODE` after h5bind.replace_h5py(), which
also holds in the Pythons that the program starts. Any other name is a command, such as pytest,
jupyter or a shell script. The exit status is the program's.

examples:
  h5bind run train.py --epochs 3
  h5bind run pytest tests
  h5bind run -c "import h5py; print(h5py.File)"
"""

from __future__ import annotations

import argparse
import builtins
import glob
import os
import pkgutil
import re
import runpy
import shutil
import signal
import sys
import sysconfig
import types
from importlib.machinery import SourceFileLoader, SourcelessFileLoader

from h5bind._cli import terminal
from h5bind._cli.status import FAILED, OK
from h5bind._compat import stand_in, switch
from h5bind._core.runtime import system

_PACKED = (".pyc", ".pyz", ".zip")
_BINARY_OR_SHELL = re.compile(rb"[^\0]*\0|#!.*[/ ](ba|da|fi|k|t?c|z)?sh\s")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "h5bind run [-h] (SCRIPT | COMMAND | -m MODULE | -c CODE) [ARGUMENT ...]"
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("-m", dest="module", action="store_true", help="run a module, not a script")
    kind.add_argument("-c", dest="code", action="store_true", help="run the code that follows")
    parser.add_argument(
        "words", metavar="SCRIPT", nargs=argparse.PARSER, help="the program, and its arguments"
    )


def run(args: argparse.Namespace) -> int:
    is_separated = args.words[0] == "--" and len(args.words) > 1
    sys.argv[:] = args.words[1:] if is_separated else args.words
    program = sys.argv[0]
    switch.reach_children()
    if not (args.module or args.code or _is_script(program)):
        return _run_command(program)
    stand_in.replace_h5py()
    try:
        if args.code:
            sys.argv[0] = "-c"
            _look_first_in("")
            exec(compile(program, "<string>", "exec", dont_inherit=True), _new_main())
        elif args.module:
            sys.argv[0] = "-m"  # until the module is found
            _look_first_in(os.getcwd())
            _run_module(program, alter_argv=True)
        else:
            _run_script(program)
    except Exception as error:
        return _report(error)
    return OK


def _is_script(path: str) -> bool:
    """Tell a program for this Python from a command, whose name a mere folder may have too."""
    if os.path.isdir(path):
        return bool(glob.glob("__main__.*", root_dir=path))
    if not os.path.isfile(path) or not os.access(path, os.R_OK | os.X_OK):
        return os.path.exists(path)
    with open(path, "rb") as file:
        return path.endswith((".py", *_PACKED)) or not _BINARY_OR_SHELL.match(file.read(256))


def _look_first_in(folder: str) -> None:
    if not sys.flags.safe_path:
        sys.path[0] = folder


def _new_main() -> dict[str, object]:
    """Return the globals of a new module that stays `__main__` until the exit.

    runpy's public functions drop theirs when the last line has run. Threads and exit handlers then
    find another `__main__`, and the program's unclosed files can lose what they have buffered.
    """
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(main)["__builtins__"] = builtins  # in a main module it is a module, not its dict
    return vars(main)


def _run_module(name: str, *, alter_argv: bool) -> None:
    """Run a module through the function that `python -m` itself calls."""
    _new_main()
    try:
        runpy._run_module_as_main(name, alter_argv)  # type: ignore[attr-defined]
    except SystemExit as stop:
        if _frames_of_program(stop) is None:  # runpy found nothing to run
            raise ImportError(str(stop.__context__)) from None
        raise


def _run_script(name: str) -> None:
    path = os.path.abspath(name)
    if pkgutil.get_importer(path) is not None:  # a folder or a zip file
        sys.path[: 0 if sys.flags.safe_path else 1] = [path]
        _run_module("__main__", alter_argv=False)
        return
    _look_first_in(os.path.dirname(os.path.realpath(path)))
    main = _new_main()
    main["__file__"] = path
    with open(path, "rb") as script:
        if path.endswith(".pyc"):
            main["__loader__"] = SourcelessFileLoader("__main__", path)
            code = pkgutil.read_code(script)
            if code is None:
                raise ImportError(f"{path} was not compiled by this version of Python")
        else:
            main["__loader__"] = SourceFileLoader("__main__", path)
            code = compile(script.read(), path, "exec", dont_inherit=True)
    exec(code, main)


def _run_command(name: str) -> int:
    """Become the command. This environment's own come first, whether it is activated or not."""
    folders = [sysconfig.get_path("scripts"), *os.get_exec_path()]
    if os.path.isfile(name):
        name = os.path.abspath(name)
    path = shutil.which(name, path=os.pathsep.join(folders))
    if path is None:
        is_folder = os.path.isdir(name)
        cause = "The folder has no __main__.py" if is_folder else "No such file or directory"
        terminal.error(f"{name}: {cause}, and there is no such command")
        return FAILED
    # Python ignores these signals, and exec would keep that.
    for number in filter(None, map(system.signal_number, ["SIGPIPE", "SIGXFSZ"])):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(path, [path, *sys.argv[1:]])
    except OSError as error:
        terminal.error(f"{path}: {error.strerror}")
        return FAILED


def _frames_of_program(error: BaseException) -> types.TracebackType | None:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
        frames = frames.tb_next
    return frames


def _report(error: Exception) -> int:
    """Print the traceback as Python would, from the program's first frame."""
    frames = _frames_of_program(error)
    if frames is None and isinstance(error, ImportError | OSError):  # it never started
        terminal.error(str(error))
        return FAILED
    # By these an exit handler tells that the program failed, as the one for parallel files does.
    sys.last_type, sys.last_value, sys.last_traceback = type(error), error, frames
    if sys.version_info >= (3, 12):
        sys.last_exc = error
    sys.excepthook(type(error), error.with_traceback(frames), frames)
    return 1
