"""The check that all ranks call a collective method alike."""

from __future__ import annotations

import functools
import inspect
import threading
from collections.abc import Callable
from typing import Any

from h5bind._core.mpi.mpi_files import ParallelFile
from h5bind._core.mpi.ranks import Statement
from h5bind._core.types.lazy_values import computed
from h5bind._high.mpi.arguments import VALUES, describe_all

# (the object, the arguments by name) -> what the ranks compare, by the names that messages use
Compared = Callable[[Any, dict[str, Any]], dict[str, Any]]


class _Progress(threading.local):
    agreed = False  # what an agreed call goes on to do needs no check of its own


_progress = _Progress()


def _by_name(method: Callable[..., Any], args: tuple[Any, ...], kwargs: Any) -> dict[str, Any]:
    """Return the arguments of a method's call, in an order that is the same on every rank."""
    parameters = _parameters(method)
    given = dict(zip(parameters, args, strict=False)) | kwargs
    return {name: given[name] for name in [*parameters, *sorted(given)] if name in given}


@functools.cache
def _parameters(method: Callable[..., Any]) -> list[str]:
    return inspect.getfullargspec(method).args[1:]


def call_if_agreed(
    file: ParallelFile,
    statement: Statement,
    method: Callable[..., Any],
    compared: Compared | None,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    """Call a method only if every rank has come to do so, with the same arguments."""
    if _progress.agreed or not file.checks_ranks or not file.writable:
        return method(*args, **kwargs)
    try:
        given = _by_name(method, args[1:], kwargs)
        given = given if compared is None else compared(args[0], given)
        # Lazy values are computed once, so that what is written is what was compared.
        arrays = {id(given[name]): computed(given[name]) for name in VALUES if name in given}
        given = {name: arrays.get(id(value), value) for name, value in given.items()}
        statement = statement._replace(arguments=describe_all(given))
    except Exception as error:
        file.ranks.agree(statement, error)
        raise
    file.ranks.agree(statement)
    args = (args[0], *(arrays.get(id(value), value) for value in args[1:]))
    kwargs = {name: arrays.get(id(value), value) for name, value in kwargs.items()}
    _progress.agreed = True
    try:
        return method(*args, **kwargs)
    finally:
        _progress.agreed = False
