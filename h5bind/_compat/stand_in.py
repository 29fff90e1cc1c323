"""The modules that `import h5py` finds after `replace_h5py()`."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from types import ModuleType
from typing import Any

from h5bind import version
from h5bind._compat import compiled
from h5bind._compat.importers import packages_using_h5py
from h5bind._core.runtime import identifiers
from h5bind._core.runtime.lock import library_lock
from h5bind._core.types.empty import Empty
from h5bind._high import (
    attrs,
    base,
    dataset,
    datatype,
    dims,
    files,
    filters,
    group,
    links,
    name_mapping,
    vds,
    views,
)
from h5bind._high.opening import drivers
from h5bind._high.operations import virtual_mappings

# Packages change their behaviour by h5py's version, so they are told the level of the API.
_API_LEVEL = version.version_tuple._replace(
    major=3, minor=16, bugfix=0, pre=None, post=None, dev=None
)

_LAYERS = ("h5bind._core.", "h5bind._low.", "h5bind._high.")

# h5py has none of these. They are imported on use, and left out of `from h5py import *`, where they
# would hide NumPy's `load`, `save` and `concat`.
_TOOLS = {"Ragged", "Table", "batches", "concat", "load", "recover", "save"}

_HOMES: dict[type, str] = {
    attrs.AttributeManager: "attrs",
    dataset.Dataset: "dataset",
    datatype.Datatype: "datatype",
    files.File: "files",
    group.Group: "group",
}


def replace_h5py() -> None:
    """Make every later `import h5py` in this process get h5bind.

    Call it before importing any package that uses h5py. A second call does nothing. To reach other
    processes too, use the command `h5bind run` or `h5bind enable`.

    It takes no parameters, and the variable `H5BIND_REPLACE_H5PY` has no effect on it.

    Returns
    -------
    None
        The result is that `sys.modules["h5py"]` offers h5bind's classes and functions, under
        h5py's names and with its version, 3.16.0. That cannot be undone.

    Raises
    ------
    RuntimeError
        If the real h5py has been imported, since the objects of the two cannot be mixed. The
        message names the packages that use it.

    Examples
    --------
    At the start of a program:

    >>> import h5bind
    >>> h5bind.replace_h5py()  # doctest: +SKIP
    >>> import h5py  # doctest: +SKIP
    >>> h5py.File is h5bind.File  # doctest: +SKIP
    True
    """
    present = sys.modules.get("h5py")
    if present is not None and present is not _modules()["h5py"]:
        # A module that was imported lazily has the stand-in's names, without being the stand-in.
        is_copy = getattr(present, "File", None) is files.File
        if not is_copy:
            raise RuntimeError(_too_late())
    # Packages such as h5netcdf tell h5py's objects from other libraries' by their class's module.
    for cls, home in _HOMES.items():
        line = vars(cls).get("__firstlineno__")
        cls.__module__ = f"h5py._hl.{home}"
        if line is not None:  # from Python 3.13 on that drops it, and `inspect` needs it
            setattr(cls, "__firstlineno__", line)  # noqa: B010 (unknown to mypy before 3.13)
    _relabel_frames()
    if compiled.MissingModules not in sys.meta_path:
        sys.meta_path.append(compiled.MissingModules)
    sys.modules.update(_modules())


def _too_late() -> str:
    users = ["the main program" if it == "__main__" else it for it in packages_using_h5py()]
    return (
        f"h5py is already imported{' by ' if users else ''}{', '.join(users)}: call "
        "h5bind.replace_h5py() before importing h5py or any package that uses it, or start the "
        "program with `h5bind run`, or run `h5bind enable` once"
    )


def _relabel_frames() -> None:
    """Make h5bind's frames pass for h5py's with packages that look for one in a traceback.

    silx, for one, retries on an error only if it finds such a frame. A frame's globals are those of
    its module, so this costs nothing for each call.
    """
    for name, module in list(sys.modules.items()):
        if not name.startswith(_LAYERS) or hasattr(module, "__path__"):
            continue
        vars(module)["__package__"] = "h5py"
        alias = name.replace("h5bind._high.", "h5py._hl.").replace("h5bind._low.", "h5py.")
        if alias in _modules() or isinstance(module.__loader__, ExtensionFileLoader):
            module.__name__ = alias.replace("h5bind.", "h5py.")


@functools.cache
def _modules() -> dict[str, ModuleType]:
    h5bind = sys.modules["h5bind"]
    names = [name for name in h5bind.__all__ if name not in _TOOLS]
    public = {name: getattr(h5bind, name) for name in names}
    api_level = ".".join(map(str, _API_LEVEL[:3]))
    locks: dict[str, Any] = {"phil": library_lock, "with_phil": _with_lock}

    made = [
        _module("h5py", package=True, __version__=api_level, __all__=names, **public),
        _module("h5py.version", version, version=api_level, version_tuple=_API_LEVEL),
        _module("h5py._objects", identifiers, **locks),
        _module("h5py._hl", package=True),
        _module("h5py._hl.attrs", attrs),
        _module("h5py._hl.base", name_mapping, base, Empty=Empty, is_hdf5=files.is_hdf5, **locks),
        _module("h5py._hl.dataset", views, dataset),
        _module("h5py._hl.datatype", datatype),
        _module("h5py._hl.dims", dims),
        _module("h5py._hl.files", drivers, files),
        _module("h5py._hl.group", links, group),
        _module("h5py._hl.vds", virtual_mappings, vds),
    ]
    assert made[0].__spec__ is not None
    made[0].__file__ = made[0].__spec__.origin = h5bind.__file__
    made[0].__doc__ = h5bind.__doc__
    vars(made[0])["__getattr__"] = _tool

    modules = {f"h5py.{name}": it for name, it in public.items() if isinstance(it, ModuleType)}
    modules["h5py._hl.filters"] = filters
    modules.update((module.__name__, module) for module in made)
    compiled.guard_base_class(modules["h5py._objects"])
    for name, module in modules.items():
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(modules[parent], child, module)
    return modules


def _tool(name: str) -> object:
    if name not in _TOOLS:
        raise AttributeError(f"module 'h5py' has no attribute {name!r}")
    return getattr(sys.modules["h5bind"], name)


def _module(name: str, /, *sources: ModuleType, package: bool = False, **more: Any) -> ModuleType:
    """Make a module that holds the same objects as `sources`, and `more`."""
    module = ModuleType(name)
    module.__spec__ = ModuleSpec(name, None, is_package=package)
    module.__package__ = module.__spec__.parent
    if package:
        module.__path__ = []  # so that none of the real h5py's submodules is found
    for source in sources:
        vars(module).update((key, it) for key, it in vars(source).items() if key[:2] != "__")
        module.__file__ = source.__file__  # that of the last, in which `inspect` finds its class
    vars(module).update(more)
    return module


def _with_lock(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def locked(*args: Any, **kwargs: Any) -> Any:
        with library_lock:
            return function(*args, **kwargs)

    return locked
