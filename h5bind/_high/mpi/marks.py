"""The decorators that mark a method as one that all ranks of a parallel file call together.

On a serial build they return the method itself.
"""

from __future__ import annotations

import functools
from _thread import _local  # `threading` is slow to import
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

from h5bind._core.mpi.mpi_files import locate, open_files
from h5bind._core.runtime.build import HAS_MPI
from h5bind._core.runtime.errors import describe_object

if TYPE_CHECKING:
    from h5bind._core.runtime.identifiers import ObjectID
    from h5bind._high.mpi.agreement import Compared
    from h5bind._high.mpi.collective import EnteredBlock

_Method = TypeVar("_Method", bound=Callable[..., Any])


def collective(
    action: str,
    compared: Compared | None = None,
    changed: Callable[..., ObjectID] | None = None,
) -> Callable[[_Method], _Method]:
    """Mark a method that changes a file, and runs only once all ranks have called it alike.

    `action` says what it does, in words that the object's name can follow. Arguments called
    "data" or "value" are compared as arrays. `changed` takes the method's arguments and gives the
    identifier of the object that is changed, where that is not `self._id`.
    """

    def mark(method: _Method) -> _Method:
        vars(method)["collective_action"] = action
        if not HAS_MPI:
            return method

        @functools.wraps(method)
        def together(*args: Any, **kwargs: Any) -> Any:
            if open_files():
                return where_files_are_parallel(*args, **kwargs)
            return method(*args, **kwargs)

        def where_files_are_parallel(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            where = self._id if changed is None else changed(self, *args, **kwargs)
            place = locate(where)
            if place is None:
                return method(self, *args, **kwargs)
            from h5bind._core.mpi.ranks import Role, Statement
            from h5bind._high.mpi.agreement import call_if_agreed

            file, address = place
            mine = Statement(Role.ACTING, action, address, subject=lambda: describe_object(where))
            return call_if_agreed(file, mine, method, compared, (self, *args), kwargs)

        return cast(_Method, together)

    return mark


def renamed(**names: str) -> Compared:
    """Have some arguments compared, and called in messages, by other names."""
    return lambda _, given: {names.get(name, name): value for name, value in given.items()}


class _Blocks(_local):
    """The `collective` blocks that a thread is in, innermost last."""

    def __init__(self) -> None:
        self.entered: list[EnteredBlock] = []

    def of(self, dataset: Any) -> EnteredBlock | None:
        return next((block for block in reversed(self.entered) if block.dataset is dataset), None)


blocks = _Blocks()


def collective_in_block(*, writes: bool, of_view: bool = False) -> Callable[[_Method], _Method]:
    """Mark a read or a write, which within `with dataset.collective:` is one call of all ranks.

    The method is that of a dataset or, with `of_view`, of an object that has one as `_dset`.
    """

    def mark(method: _Method) -> _Method:
        vars(method)["collective_action"] = "write to" if writes else "read"
        if not HAS_MPI:
            return method

        @functools.wraps(method)
        def transfer(*args: Any, **kwargs: Any) -> Any:
            if blocks.entered and (block := blocks.of(args[0]._dset if of_view else args[0])):
                return block.run(functools.partial(method, *args, **kwargs), writes)
            return method(*args, **kwargs)

        return cast(_Method, transfer)

    return mark
