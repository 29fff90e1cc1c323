"""Which methods are collective, and the check that all ranks call them alike.

The methods are wrapped when the first parallel file is opened, so other programs pay nothing.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from h5bind._core.mpi import mpi_files
from h5bind._core.mpi.mpi_files import ParallelFile
from h5bind._core.mpi.ranks import READ, WRITE, Role, Statement
from h5bind._core.runtime.errors import describe_object
from h5bind._core.runtime.identifiers import ObjectID
from h5bind._core.types.empty import Empty
from h5bind._high.attrs import AttributeManager
from h5bind._high.base import HLObject
from h5bind._high.dataset import Dataset
from h5bind._high.dims import DimensionProxy
from h5bind._high.files import File
from h5bind._high.group import Group
from h5bind._high.links import ExternalLink, SoftLink
from h5bind._high.mpi import distributed
from h5bind._high.mpi.arguments import describe_all
from h5bind._high.mpi.collective import as_one_call
from h5bind._high.regions import RegionProxy
from h5bind._high.views import AsStrView, OrthogonalIndex
from h5bind._low import h5f

Method = Callable[..., Any]

_TRANSFERS: list[tuple[type, str, str]] = [
    (Dataset, "__getitem__", READ),
    (Dataset, "__array__", READ),
    (Dataset, "_read", READ),
    (Dataset, "read_direct", READ),
    (Dataset, "__setitem__", WRITE),
    (Dataset, "write_direct", WRITE),
    (AsStrView, "__getitem__", READ),
    (OrthogonalIndex, "__getitem__", READ),
    (OrthogonalIndex, "__setitem__", WRITE),
]

# The class, the method, what it does in words, and the names of its arguments in messages.
_CHANGES: list[tuple[type, str, str, str]] = [
    (Group, "create_group", "create a group in", "name track_order"),
    (Group, "create_dataset", "create a dataset in", "name shape dtype data"),
    (Group, "create_virtual_dataset", "create a virtual dataset in", "name layout fillvalue"),
    (Group, "__setitem__", "add a member to", "name data"),
    (Group, "__delitem__", "delete a member of", "name"),
    (Group, "move", "move a member of", "source dest"),
    (Dataset, "resize", "resize", "size axis"),
    (Dataset, "append", "append to", "data"),
    (RegionProxy, "__getitem__", "store a region of", "index"),
    (Dataset, "flush", "flush the file of", ""),
    (Dataset, "make_scale", "make a scale of", "name"),
    (DimensionProxy, "attach_scale", "attach a scale to", "dset"),
    (DimensionProxy, "detach_scale", "detach a scale from", "dset"),
    (DimensionProxy, "label", "label an axis of", "label"),
    (AttributeManager, "create", "set an attribute of", "name value shape dtype"),
    (AttributeManager, "__setitem__", "set an attribute of", "name value"),
    (AttributeManager, "modify", "modify an attribute of", "name value"),
    (AttributeManager, "__delitem__", "delete an attribute of", "name"),
    (File, "flush", "flush", ""),
    (File, "atomic", "set the atomicity of", "atomic"),
]
_COPY_ARGUMENTS = "source dest name shallow expand_soft expand_external expand_refs without_attrs"


class _Progress(threading.local):
    agreed = False  # what an agreed call goes on to do needs no check of its own


_progress = _Progress()


def install() -> None:
    """Wrap the methods of the tables above."""
    for cls, name, action in _TRANSFERS:
        setattr(cls, name, as_one_call(getattr(cls, name), action, cls is not Dataset))
    for cls, name, action, parameters in _CHANGES:
        member = inspect.getattr_static(cls, name)
        method: Any = member.fset if isinstance(member, property) else getattr(cls, name)
        guard = _guarded(method, action, parameters.split(), _IN_PARALLEL.get((cls, name)))
        setattr(cls, name, member.setter(guard) if isinstance(member, property) else guard)
    setattr(Group, "copy", _guarded_copy(Group.copy))  # noqa: B010


def _guarded(method: Method, action: str, parameters: list[str], instead: Method | None) -> Method:
    @functools.wraps(method)
    def guard(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        where = self.id if isinstance(self, RegionProxy) else self._id
        place = mpi_files.locate(where)
        if place is None:
            return method(self, *args, **kwargs)
        given = _by_name(parameters, args, kwargs)
        if isinstance(self, DimensionProxy):
            given["axis"] = self._dimension
        elif action == "add a member to" and isinstance(given["data"], _NOT_DATA):
            given["target"] = given.pop("data")
        elif isinstance(self, AttributeManager) and "data" in given:
            given["value"] = given.pop("data")
        elif "rows" in given:
            given["data"] = given.pop("rows")
        with agreed(*place, where, action, given):
            if instead is None:
                return method(self, *args, **kwargs)
            return instead(place[0], method, self, *args, **kwargs)

    return guard


_NOT_DATA = HLObject | SoftLink | ExternalLink | np.dtype


def _guarded_copy(method: Method) -> Method:
    """Of the two files of a copy, it is the one that is written to that matters."""

    @functools.wraps(method)
    def copy(self: Group, /, *args: Any, **kwargs: Any) -> Any:
        given = _by_name(_COPY_ARGUMENTS.split(), args, kwargs)
        target = given["dest"] if isinstance(given.get("dest"), Group) else self
        place = mpi_files.locate(target.id)
        if place is None:
            return method(self, *args, **kwargs)
        with agreed(*place, target.id, "copy into", given):
            return method(self, *args, **kwargs)

    return copy


def _by_name(parameters: list[str], args: tuple[Any, ...], kwargs: Any) -> dict[str, Any]:
    given = dict(zip(parameters, args, strict=False)) | kwargs
    return {name: given[name] for name in [*parameters, *sorted(given)] if name in given}


@contextlib.contextmanager
def agreed(
    file: ParallelFile, address: int, where: ObjectID, action: str, arguments: dict[str, Any]
) -> Iterator[None]:
    """Enter the block only if every rank has come to do this, with the same arguments."""
    if _progress.agreed or not file.checks_ranks or not file.writable:
        yield
        return
    statement = Statement(Role.ACTING, action, address, subject=lambda: describe_object(where))
    try:
        statement = statement._replace(arguments=describe_all(arguments))
    except Exception as error:
        file.ranks.agree(statement, error)
    file.ranks.agree(statement)
    _progress.agreed = True
    try:
        yield
    finally:
        _progress.agreed = False


# ---- Methods that do more, or something else, in a parallel file ----


def _create_group(
    file: ParallelFile, method: Method, parent: Group, /, name: Any, *args: Any, **kwargs: Any
) -> Any:
    group = method(parent, name, *args, **kwargs)
    if name is None:
        file.hold(group.id)
    return group


def _create_dataset(
    file: ParallelFile,
    method: Method,
    parent: Group,
    /,
    name: Any,
    shape: Any = None,
    dtype: Any = None,
    data: Any = None,
    **options: Any,
) -> Any:
    options.pop("rdcc_nbytes", None)  # a file that ranks write together has no chunk cache
    if data is not None and not isinstance(data, Empty):
        return distributed.create_from_copies(parent, name, shape, dtype, data, options)
    dataset = method(parent, name, shape, dtype, data, **options)
    if name is None:
        file.hold(dataset.id)
    return dataset


def _delete(file: ParallelFile, method: Method, group: Group, name: Any) -> None:
    # libhdf5 frees an object's space when its last handle goes, which must be in step on all ranks.
    if file.writable:
        file.hold_open_objects()
    method(group, name)


def _append(file: ParallelFile, method: Method, dataset: Dataset, rows: Any) -> None:
    with dataset.collective:
        method(dataset, rows)


def _flush_dataset(file: ParallelFile, method: Method, dataset: Dataset) -> None:
    h5f.flush(dataset.id)  # libhdf5 cannot flush less in parallel


_IN_PARALLEL: dict[tuple[type, str], Method] = {
    (Group, "create_group"): _create_group,
    (Group, "create_dataset"): _create_dataset,
    (Group, "__delitem__"): _delete,
    (Dataset, "append"): _append,
    (Dataset, "flush"): _flush_dataset,
}
