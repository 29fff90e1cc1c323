from collections.abc import Callable
from typing import Any, Literal, TypeVar, overload

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from h5bind._core.runtime.identifiers import ObjectID
from h5bind._low.h5p import PropID
from h5bind._low.h5s import SpaceID
from h5bind._low.h5t import TypeID

_T = TypeVar("_T")

@disjoint_base
class AttrInfo:
    @property
    def corder_valid(self) -> bool: ...
    @property
    def corder(self) -> int: ...
    @property
    def cset(self) -> int: ...
    @property
    def data_size(self) -> int: ...

class AttrID(ObjectID):
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...
    @property
    def name(self) -> bytes: ...
    @property
    def shape(self) -> tuple[int, ...] | None: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    def read(self, arr: NDArray[Any], mtype: TypeID | None = None) -> None: ...
    def write(self, arr: NDArray[Any], mtype: TypeID | None = None) -> None: ...
    def get_name(self) -> bytes: ...
    def get_space(self) -> SpaceID: ...
    def get_type(self) -> TypeID: ...
    def get_storage_size(self) -> int: ...

def create(
    loc: ObjectID,
    name: str | bytes,
    tid: TypeID,
    space: SpaceID,
    *,
    obj_name: str | bytes = b".",
    lapl: PropID | None = None,
) -> AttrID: ...
def open(
    loc: ObjectID,
    name: str | bytes | None = None,
    index: int = -1,
    *,
    obj_name: str | bytes = b".",
    index_type: int = ...,
    order: int = ...,
    lapl: PropID | None = None,
) -> AttrID: ...
def exists(
    loc: ObjectID, name: str | bytes, *, obj_name: str | bytes = b".", lapl: PropID | None = None
) -> bool: ...
def rename(
    loc: ObjectID,
    name: str | bytes,
    new_name: str | bytes,
    *,
    obj_name: str | bytes = b".",
    lapl: PropID | None = None,
) -> None: ...
def delete(
    loc: ObjectID,
    name: str | bytes | None = None,
    index: int = -1,
    *,
    obj_name: str | bytes = b".",
    index_type: int = ...,
    order: int = ...,
    lapl: PropID | None = None,
) -> None: ...
def get_num_attrs(loc: ObjectID) -> int: ...
def get_info(
    loc: ObjectID,
    name: str | bytes | None = None,
    index: int = -1,
    *,
    obj_name: str | bytes = b".",
    lapl: PropID | None = None,
    index_type: int = ...,
    order: int = ...,
) -> AttrInfo: ...
@overload
def iterate(
    loc: ObjectID,
    func: Callable[[bytes], _T],
    index: int = 0,
    *,
    index_type: int = ...,
    order: int = ...,
    info: Literal[False] = False,
) -> _T | None: ...
@overload
def iterate(
    loc: ObjectID,
    func: Callable[[bytes, AttrInfo], _T],
    index: int = 0,
    *,
    index_type: int = ...,
    order: int = ...,
    info: Literal[True],
) -> _T | None: ...
