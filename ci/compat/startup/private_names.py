"""The private names that h5py's own tests import or use as tools, built on h5bind.

They are here and not in h5bind because no other package needs them. Tests that are about such a
name, and do not merely use it, belong in expected_failures.toml.
"""

import importlib
import importlib.util
import math
import os
import sys
from types import ModuleType, SimpleNamespace
from typing import Any

import h5bind
from h5bind._core.selection.hyperslabs import select
from h5bind._core.selection.indices import Selection


class Selector:
    """Applies an index to a dataspace."""

    def __init__(self, space: Any) -> None:
        self._space = space

    def make_selection(self, key: Any) -> None:
        select(self._space, Selection(self._space.shape, key))


def supply(h5py_folder: str) -> None:
    """Add the names to the stand-in, and make the installed tests its subpackage."""
    _add(
        "h5py._hl.base",
        product=math.prod,
        is_hdf5=h5bind.is_hdf5,
        is_empty_dataspace=lambda oid: oid.get_space().get_simple_extent_type() == h5bind.h5s.NULL,
    )
    _add("h5py._hl.compat", filename_encode=os.fsencode)
    _add(
        "h5py._hl.files",
        direct_vfd=h5bind.get_config().direct_vfd,
        _drivers={"sec2": lambda plist: plist.set_fapl_sec2()},
    )
    _add("h5py._hl.vds", vds_support=True)
    _add("h5py._hl.selections")
    _add("h5py._hl.selections2")
    _add("h5py._selector", Selector=Selector)
    # The tests check most indices twice, the second time through this.
    dataset: Any = h5bind.Dataset
    dataset._fast_reader = property(lambda self: SimpleNamespace(read=self.__getitem__))
    config: Any = type(h5bind.get_config())
    config._r_name = property(lambda self: self.complex_names[0].encode())
    config._i_name = property(lambda self: self.complex_names[1].encode())

    source = os.path.join(h5py_folder, "tests", "__init__.py")
    spec = importlib.util.spec_from_file_location("h5py.tests", source)
    assert spec is not None and spec.loader is not None
    spec.loader.exec_module(_attach(importlib.util.module_from_spec(spec)))


def _add(module_name: str, **names: object) -> None:
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError:
        module = _attach(ModuleType(module_name))
    for name, value in names.items():
        vars(module).setdefault(name, value)


def _attach(module: ModuleType) -> ModuleType:
    parent, _, name = module.__name__.rpartition(".")
    sys.modules[module.__name__] = module
    setattr(sys.modules[parent], name, module)
    return module
