"""Datasets of which each rank holds one block."""

from __future__ import annotations

import functools
import math
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from h5bind._core.mpi import mpi_files
from h5bind._core.mpi.ranks import Role, Statement
from h5bind._core.runtime.errors import describe_object
from h5bind._core.types.arrays import array_for_new_object
from h5bind._high.mpi.collective import refuse_linked
from h5bind._high.mpi.fixed_strings import with_fixed_length
from h5bind._high.operations.creation import stored_type
from h5bind._low import h5d

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from h5bind._high.dataset import Dataset
    from h5bind._high.group import Group

Shape = tuple[int, ...]


def even_share(length: int, rank: int, size: int) -> slice:
    """Return a rank's part of an axis. The first `length % size` ranks get one element more."""
    least, extra = divmod(length, size)
    start = rank * least + min(rank, extra)
    return slice(start, start + least + (rank < extra))


def read_share(dataset: Dataset, axis: int) -> Any:
    """See `Dataset.read_distributed`."""
    place = mpi_files.locate(dataset.id)
    if place is None:
        refuse_linked(dataset)
        _checked_axis(axis, dataset.ndim, describe_object(dataset.id))
        return dataset[...]
    file, address = place
    subject = functools.partial(describe_object, dataset.id)
    statement = Statement(Role.ACTING, "read a share of", address, subject=subject)
    try:
        axis = _checked_axis(axis, dataset.ndim, subject())
    except Exception as error:
        file.ranks.agree(statement, error)
    file.ranks.agree(statement._replace(arguments=(("axis", str(axis)),)))
    with dataset.collective:
        return dataset[
            _along(axis, even_share(dataset.shape[axis], file.ranks.rank, file.ranks.size))
        ]


def create_from_blocks(
    parent: Group, name: Any, local: Any, axis: int, options: dict[str, Any]
) -> Dataset:
    """See `Group.create_distributed`."""
    subject = functools.partial(describe_object, parent.id, name)
    place = mpi_files.locate(parent.id)
    if place is None:
        refuse_linked(parent)
        block, dtype = _block(local, options)
        _checked_axis(axis, len(block.shape) - len(dtype.shape), subject())
        return parent.create_dataset(name, data=block, **options)

    file, address = place
    statement = Statement(Role.ACTING, "create the distributed dataset", address, subject=subject)
    try:
        block, dtype = _block(local, options)
        if options.get("dtype") is None:
            block = with_fixed_length(block, parent.id, name)
            dtype = block.dtype
        axis = operator.index(axis)
    except Exception as error:
        file.ranks.agree(statement, error)
    file.ranks.agree(statement._replace(arguments=(("axis", str(axis)),)))

    own = block.shape[: block.ndim - len(dtype.shape)]
    shapes, dtypes = zip(*file.ranks.comm.allgather((own, dtype)), strict=True)
    shape, axis, lengths = _joined_shape(shapes, axis, subject())
    if options.get("dtype") is None:
        options = options | {"dtype": _joined_dtype(dtypes, lengths, subject())}
    start, length = sum(lengths[: file.ranks.rank]), lengths[file.ranks.rank]
    dataset = parent.create_dataset(name, shape, **options)
    key = _along(axis, slice(start, start + length))
    return _filled(parent, name, dataset, key, block if length else None)


def create_from_copies(
    parent: Group, name: Any, shape: Any, dtype: Any, data: Any, options: dict[str, Any]
) -> Dataset:
    """Create a dataset from data that every rank has, and of which each writes a share."""
    element = stored_type(dtype)[1]
    values = array_for_new_object(data, element)
    if dtype is None:
        values = with_fixed_length(values, parent.id, name)
    inner = () if element is None else element.shape
    if shape is None:
        shape = values.shape[: max(values.ndim - len(inner), 0)]
    shape = tuple(map(int, shape if np.iterable(shape) else (shape,)))
    if math.prod(shape + inner) != values.size:
        raise ValueError(
            f"Shape tuple is incompatible with data: {shape} and {values.shape} "
            f"({describe_object(parent.id, name)})"
        )
    values = values.reshape(shape + inner)
    dataset = parent.create_dataset(
        name, shape, values.dtype if dtype is None else dtype, **options
    )
    place = mpi_files.locate(dataset.id)
    assert place is not None
    ranks = place[0].ranks
    if dataset.id.get_create_plist().get_layout() == h5d.COMPACT:  # metadata, which all must write
        return _filled(parent, name, dataset, ..., values)
    if not shape:
        return _filled(parent, name, dataset, ..., values if ranks.rank == 0 else None)
    share = even_share(shape[0], ranks.rank, ranks.size)
    return _filled(parent, name, dataset, share, values[share])


def _filled(parent: Group, name: Any, dataset: Dataset, key: Any, values: Any) -> Dataset:
    """Write this rank's part of a new dataset, which is removed if that fails on any rank."""
    try:
        with dataset.collective:
            if values is not None:
                dataset[key] = values
    except Exception:
        dataset.id.close()
        if name is not None:
            del parent[name]
        raise
    return dataset


def _block(local: Any, options: dict[str, Any]) -> tuple[NDArray[Any], np.dtype[Any]]:
    for option in ("shape", "data"):
        if option in options:
            raise TypeError(f"create_distributed() takes no {option!r}: it follows from the blocks")
    dtype = stored_type(options.get("dtype"))[1]
    block = array_for_new_object(local, dtype)
    return block, block.dtype if dtype is None else dtype


def _joined_shape(
    shapes: tuple[Shape, ...], axis: int, subject: str
) -> tuple[Shape, int, list[int]]:
    """Return the whole shape, the axis counted from the front, and each rank's length on it."""
    # An empty list has no other axes to match.
    first = next((rank for rank, shape in enumerate(shapes) if shape != (0,)), 0)
    model = shapes[first]
    axis = _checked_axis(axis, len(model), f"the block of rank {first} for {subject}")
    before, after = model[:axis], model[axis + 1 :]
    for rank, shape in enumerate(shapes):
        fits = len(shape) == len(model) and (shape[:axis], shape[axis + 1 :]) == (before, after)
        if not fits and shape != (0,):
            raise ValueError(
                f"Unable to create {subject}: the blocks may differ only along axis {axis}, but "
                f"rank {first} has the shape {model} and rank {rank} has {shape}"
            )
    lengths = [0 if shape == (0,) else shape[axis] for shape in shapes]
    return (*before, sum(lengths), *after), axis, lengths


def _joined_dtype(dtypes: tuple[Any, ...], lengths: list[int], subject: str) -> Any:
    holders = [rank for rank, length in enumerate(lengths) if length] or [0]
    model = max((dtypes[rank] for rank in holders), key=lambda dtype: dtype.itemsize)
    for rank in holders:
        if dtypes[rank] != model and not dtypes[rank].kind == model.kind == "S":
            other = next(other for other in holders if dtypes[other] == model)
            raise ValueError(
                f"Unable to create {subject}: rank {rank} has a block of {dtypes[rank]} and "
                f"rank {other} one of {model}. Pass dtype= to have them converted"
            )
    return model


def _checked_axis(axis: int, ndim: int, subject: str) -> int:
    if not -ndim <= operator.index(axis) < ndim:
        raise ValueError(f"There is no axis {axis} among the {ndim} of {subject}")
    return operator.index(axis) % ndim


def _along(axis: int, part: slice) -> tuple[slice, ...]:
    return (*[slice(None)] * axis, part)
