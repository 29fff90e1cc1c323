from collections.abc import Callable
from typing import Final, Literal, Self, TypeVar, overload, type_check_only

from typing_extensions import disjoint_base

from h5bind._core.runtime.identifiers import ObjectID
from h5bind._low.h5d import DatasetID
from h5bind._low.h5g import GroupID
from h5bind._low.h5p import PropID
from h5bind._low.h5t import TypeID

_T = TypeVar("_T")

TYPE_GROUP: Final[int]
TYPE_DATASET: Final[int]
TYPE_NAMED_DATATYPE: Final[int]
COPY_SHALLOW_HIERARCHY_FLAG: Final[int]
COPY_EXPAND_SOFT_LINK_FLAG: Final[int]
COPY_EXPAND_EXT_LINK_FLAG: Final[int]
COPY_EXPAND_REFERENCE_FLAG: Final[int]
COPY_WITHOUT_ATTR_FLAG: Final[int]
COPY_PRESERVE_NULL_FLAG: Final[int]

@type_check_only
class _HeaderSpace:
    total: int
    meta: int
    mesg: int
    free: int

@type_check_only
class _HeaderMessages:
    present: int
    shared: int

@type_check_only
class _Header:
    version: int
    nmesgs: int
    nchunks: int
    flags: int
    space: _HeaderSpace
    mesg: _HeaderMessages

@type_check_only
class _Sizes:
    index_size: int
    heap_size: int

@type_check_only
class _MetaSize:
    obj: _Sizes
    attr: _Sizes

@disjoint_base
class ObjInfo:
    def __copy__(self) -> Self: ...
    @property
    def fileno(self) -> int: ...
    @property
    def addr(self) -> int: ...
    @property
    def type(self) -> int: ...
    @property
    def rc(self) -> int: ...
    @property
    def atime(self) -> int: ...
    @property
    def mtime(self) -> int: ...
    @property
    def ctime(self) -> int: ...
    @property
    def btime(self) -> int: ...
    @property
    def num_attrs(self) -> int: ...
    @property
    def hdr(self) -> _Header: ...
    @property
    def meta_size(self) -> _MetaSize: ...

def open(
    loc: ObjectID, name: str | bytes, lapl: PropID | None = None
) -> GroupID | DatasetID | TypeID: ...
def exists_by_name(loc: ObjectID, name: str | bytes, lapl: PropID | None = None) -> bool: ...
def get_info(
    loc: ObjectID,
    name: str | bytes | None = None,
    index: int = -1,
    *,
    obj_name: str | bytes = b".",
    lapl: PropID | None = None,
    index_type: int = ...,
    order: int = ...,
) -> ObjInfo: ...
def link(
    obj: ObjectID,
    loc: GroupID,
    name: str | bytes,
    lcpl: PropID | None = None,
    lapl: PropID | None = None,
) -> None: ...
def copy(
    src_loc: ObjectID,
    src_name: str | bytes,
    dst_loc: GroupID,
    dst_name: str | bytes,
    copypl: PropID | None = None,
    lcpl: PropID | None = None,
) -> None: ...
def set_comment(
    loc: ObjectID, comment: str | bytes, *, obj_name: str | bytes = b".", lapl: PropID | None = None
) -> None: ...
def get_comment(
    loc: ObjectID,
    comment: object = None,
    *,
    obj_name: str | bytes = b".",
    lapl: PropID | None = None,
) -> bytes: ...
@overload
def visit(
    loc: ObjectID,
    func: Callable[[bytes], _T],
    *,
    idx_type: int = ...,
    order: int = ...,
    obj_name: str | bytes = b".",
    lapl: PropID | None = None,
    info: Literal[False] = False,
) -> _T | None: ...
@overload
def visit(
    loc: ObjectID,
    func: Callable[[bytes, ObjInfo], _T],
    *,
    idx_type: int = ...,
    order: int = ...,
    obj_name: str | bytes = b".",
    lapl: PropID | None = None,
    info: Literal[True],
) -> _T | None: ...
