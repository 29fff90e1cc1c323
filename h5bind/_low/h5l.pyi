from collections.abc import Callable
from typing import Final, Literal, NoReturn, TypeVar, overload

from _typeshed import StrOrBytesPath
from typing_extensions import disjoint_base

from h5bind._core.runtime.identifiers import ObjectID
from h5bind._low.h5p import PropID

_T = TypeVar("_T")

TYPE_HARD: Final[int]
TYPE_SOFT: Final[int]
TYPE_EXTERNAL: Final[int]

@disjoint_base
class LinkInfo:
    @property
    def type(self) -> int: ...
    @property
    def corder_valid(self) -> bool: ...
    @property
    def corder(self) -> int: ...
    @property
    def cset(self) -> int: ...
    @property
    def u(self) -> int: ...

@disjoint_base
class LinkProxy:
    def __init__(self, id_: int) -> None: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> NoReturn: ...
    def create_hard(
        self,
        new_name: str | bytes,
        cur_loc: ObjectID,
        cur_name: str | bytes,
        lcpl: PropID | None = None,
        lapl: PropID | None = None,
    ) -> None: ...
    def create_soft(
        self,
        new_name: str | bytes,
        target: str | bytes,
        lcpl: PropID | None = None,
        lapl: PropID | None = None,
    ) -> None: ...
    def create_external(
        self,
        link_name: str | bytes,
        file_name: StrOrBytesPath,
        obj_name: str | bytes,
        lcpl: PropID | None = None,
        lapl: PropID | None = None,
    ) -> None: ...
    def get_val(
        self, name: str | bytes, lapl: PropID | None = None
    ) -> bytes | tuple[bytes, bytes]: ...
    def move(
        self,
        src_name: str | bytes,
        dst_loc: ObjectID,
        dst_name: str | bytes,
        lcpl: PropID | None = None,
        lapl: PropID | None = None,
    ) -> None: ...
    def exists(self, name: str | bytes, lapl: PropID | None = None) -> bool: ...
    def get_info(
        self, name: str | bytes, index: int = -1, *, lapl: PropID | None = None
    ) -> LinkInfo: ...
    @overload
    def visit(
        self,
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
        self,
        func: Callable[[bytes, LinkInfo], _T],
        *,
        idx_type: int = ...,
        order: int = ...,
        obj_name: str | bytes = b".",
        lapl: PropID | None = None,
        info: Literal[True],
    ) -> _T | None: ...
    @overload
    def iterate(
        self,
        func: Callable[[bytes], _T],
        *,
        idx_type: int = ...,
        order: int = ...,
        obj_name: str | bytes = b".",
        lapl: PropID | None = None,
        info: Literal[False] = False,
        idx: int = 0,
    ) -> tuple[_T | None, int]: ...
    @overload
    def iterate(
        self,
        func: Callable[[bytes, LinkInfo], _T],
        *,
        idx_type: int = ...,
        order: int = ...,
        obj_name: str | bytes = b".",
        lapl: PropID | None = None,
        info: Literal[True],
        idx: int = 0,
    ) -> tuple[_T | None, int]: ...
