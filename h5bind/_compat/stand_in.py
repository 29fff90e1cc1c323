"""The modules that `import h5py` finds after `replace_h5py()`."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from h5bind import version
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

_HOMES: dict[type, str] = {
    attrs.AttributeManager: "attrs",
    dataset.Dataset: "dataset",
    datatype.Datatype: "datatype",
    files.File: "files",
    group.Group: "group",
}


def replace_h5py() -> None:
    """Make every later `import h5py` in this process get h5bind.

    It is a RuntimeError if the real h5py has been imported, since the objects of the two cannot be
    mixed. A second call does nothing.
    """
    present = sys.modules.get("h5py")
    if present is not None and present is not _modules()["h5py"]:
        raise RuntimeError(
            "h5py is already imported: call h5bind.replace_h5py() before importing h5py "
            "or any package that uses it"
        )
    sys.modules.update(_modules())
    # Packages such as h5netcdf tell h5py's objects from other libraries' by their class's module.
    for cls, home in _HOMES.items():
        cls.__module__ = f"h5py._hl.{home}"


def reach_workers() -> None:
    """Make `import h5py` get h5bind in the processes that multiprocessing spawns, too."""
    # They are handed `sys.path`, whereas programs that are merely started from here are not.
    sys.path.insert(1, os.path.join(os.path.dirname(__file__), "workers"))


@functools.cache
def _modules() -> dict[str, ModuleType]:
    h5bind = sys.modules["h5bind"]
    public = {name: getattr(h5bind, name) for name in h5bind.__all__}
    api_level = ".".join(map(str, _API_LEVEL[:3]))
    locks: dict[str, Any] = {"phil": library_lock, "with_phil": _with_lock}

    made = [
        _module("h5py", package=True, __version__=api_level, __all__=h5bind.__all__, **public),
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
    made[0].__file__ = h5bind.__file__
    made[0].__doc__ = h5bind.__doc__

    modules = {f"h5py.{name}": it for name, it in public.items() if isinstance(it, ModuleType)}
    modules["h5py._hl.filters"] = filters
    modules.update((module.__name__, module) for module in made)
    for name, module in modules.items():
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(modules[parent], child, module)
    return modules


def _module(name: str, /, *sources: ModuleType, package: bool = False, **more: Any) -> ModuleType:
    """Make a module that holds the same objects as `sources`, and `more`."""
    module = ModuleType(name)
    module.__spec__ = ModuleSpec(name, None, is_package=package)
    module.__package__ = module.__spec__.parent
    if package:
        module.__path__ = []  # so that none of the real h5py's submodules is found
    for source in sources:
        vars(module).update((key, it) for key, it in vars(source).items() if key[:2] != "__")
    vars(module).update(more)
    return module


def _with_lock(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def locked(*args: Any, **kwargs: Any) -> Any:
        with library_lock:
            return function(*args, **kwargs)

    return locked
