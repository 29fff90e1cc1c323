"""Making `import h5py` give h5bind in other processes: a program's, or a whole environment's."""

from __future__ import annotations

import ast
import importlib.util
import os
import site
import subprocess
import sys
import sysconfig
from importlib.machinery import PathFinder
from pathlib import Path

from h5bind._tools.output import whole_output

VARIABLE = "H5BIND_REPLACE_H5PY"
_HERE = Path(__file__).parent
_WORKERS = _HERE / "workers"
_HOOK_NAME = "h5bind-replaces-h5py.pth"


def reach_children() -> None:
    """Make `import h5py` get h5bind in every Python that this process starts, however it does."""
    folder = str(_WORKERS)
    sys.path.insert(1, folder)  # which multiprocessing and joblib hand to their workers
    inherited = os.environ.get("PYTHONPATH")
    os.environ["PYTHONPATH"] = os.pathsep.join([folder, inherited]) if inherited else folder
    os.environ.pop(VARIABLE, None)


def is_skipped() -> bool:
    """Tell whether this process has been told to leave h5py alone."""
    return os.environ.get(VARIABLE) == "0"


def library_named_h5py() -> str | None:
    """Return what `import h5py` would give here: "h5bind", "h5py", or None if it would fail."""
    spec = importlib.util.find_spec("h5py")
    if is_skipped() and spec and Path(spec.origin or "").parent == _WORKERS:
        spec = PathFinder.find_spec("h5py", [it for it in sys.path if Path(it) != _WORKERS])
    if spec is None or spec.origin is None:
        return None
    return "h5bind" if Path(spec.origin).is_relative_to(_HERE.parent) else "h5py"


def is_installed() -> bool:
    """Tell whether a new Python finds h5bind without `PYTHONPATH` and the current folder."""
    probe = "import importlib.util as it, sys; sys.exit(not it.find_spec('h5bind').origin)"
    settings = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    command = [sys.executable, "-P", "-c", probe]
    return subprocess.run(command, env=settings, capture_output=True).returncode == 0


def hook_text() -> str:
    """Return the `.pth` file. Python runs a line of it only if that starts with `import`."""
    source = ast.parse((_HERE / "hook.py").read_text(encoding="utf-8"))
    del source.body[0]  # the docstring
    # A virtual environment reads its `.pth` files twice, and compiling is most of the hook's cost.
    is_there = "'h5bind_hook' in [type(it).__module__ for it in sys.meta_path]"
    return (
        "# Makes `import h5py` give h5bind. Run `h5bind disable`, or delete this file, to end it.\n"
        f"import sys; {is_there} or exec({ast.unparse(source)!a}, {{'__name__': 'h5bind_hook'}})\n"
    )


def own_hook() -> Path:
    """Return the path for this environment's hook, or the user's after `pip install --user`."""
    user = Path(site.getusersitepackages())
    is_users = site.ENABLE_USER_SITE and _HERE.is_relative_to(user)
    return (user if is_users else Path(sysconfig.get_path("purelib"))) / _HOOK_NAME


def hooks() -> list[Path]:
    """Return the hooks that this Python reads, which may be those of an environment beneath it."""
    user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    paths = [Path(folder, _HOOK_NAME) for folder in [*site.getsitepackages(), *user]]
    return [path for path in dict.fromkeys([own_hook(), *paths]) if os.path.isfile(path)]


def enable() -> Path:
    """Write the hook and return its path. A Python that starts meanwhile sees all or nothing."""
    path = own_hook()
    path.parent.mkdir(parents=True, exist_ok=True)
    with whole_output(path, overwrite=True) as draft:
        draft.write_text(hook_text(), encoding="ascii")
    return path


def disable() -> Path | None:
    """Remove this environment's own hook, and return its path if there was one."""
    path = own_hook()
    try:
        path.stat()  # from Python 3.14 on, `exists` is also False for a folder that cannot be read
    except FileNotFoundError:
        return None
    path.unlink()
    return path
