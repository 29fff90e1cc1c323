from collections.abc import Callable, Sequence
from typing import Any, Final, TypeVar, overload

import numpy as np
from _typeshed import ReadableBuffer, WriteableBuffer
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from h5bind._core.runtime.identifiers import ObjectID
from h5bind._low._chunk_queries import StoreInfo as StoreInfo
from h5bind._low.h5p import PropDAID, PropDCID, PropID
from h5bind._low.h5s import SpaceID
from h5bind._low.h5t import TypeID

_T = TypeVar("_T")

COMPACT: Final[int]
CONTIGUOUS: Final[int]
CHUNKED: Final[int]
VIRTUAL: Final[int]
ALLOC_TIME_DEFAULT: Final[int]
ALLOC_TIME_EARLY: Final[int]
ALLOC_TIME_LATE: Final[int]
ALLOC_TIME_INCR: Final[int]
SPACE_STATUS_NOT_ALLOCATED: Final[int]
SPACE_STATUS_PART_ALLOCATED: Final[int]
SPACE_STATUS_ALLOCATED: Final[int]
FILL_TIME_ALLOC: Final[int]
FILL_TIME_NEVER: Final[int]
FILL_TIME_IFSET: Final[int]
FILL_VALUE_UNDEFINED: Final[int]
FILL_VALUE_DEFAULT: Final[int]
FILL_VALUE_USER_DEFINED: Final[int]
VDS_FIRST_MISSING: Final[int]
VDS_LAST_AVAILABLE: Final[int]

@disjoint_base
class DatasetID(ObjectID):
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def shape(self) -> tuple[int, ...] | None: ...
    @property
    def rank(self) -> int: ...
    def read(
        self,
        mspace: SpaceID,
        fspace: SpaceID,
        arr_obj: NDArray[Any],
        mtype: TypeID | None = None,
        dxpl: PropID | None = None,
    ) -> None: ...
    def write(
        self,
        mspace: SpaceID,
        fspace: SpaceID,
        arr_obj: NDArray[Any],
        mtype: TypeID | None = None,
        dxpl: PropID | None = None,
    ) -> None: ...
    def extend(self, shape: tuple[int, ...]) -> None: ...
    def set_extent(self, shape: tuple[int, ...]) -> None: ...
    def get_space(self) -> SpaceID: ...
    def get_space_status(self) -> int: ...
    def get_type(self) -> TypeID: ...
    def get_create_plist(self) -> PropDCID: ...
    def get_access_plist(self) -> PropDAID: ...
    def get_offset(self) -> int | None: ...
    def get_storage_size(self) -> int: ...
    def flush(self) -> None: ...
    def refresh(self) -> None: ...
    def write_direct_chunk(
        self,
        offsets: Sequence[int],
        data: ReadableBuffer | NDArray[Any],
        filter_mask: int = 0,
        dxpl: PropID | None = None,
    ) -> None: ...
    @overload
    def read_direct_chunk(
        self, offsets: Sequence[int], dxpl: PropID | None = None, out: None = None
    ) -> tuple[int, bytes]: ...
    @overload
    def read_direct_chunk(
        self, offsets: Sequence[int], dxpl: PropID | None, out: WriteableBuffer | NDArray[np.uint8]
    ) -> tuple[int, memoryview]: ...
    @overload
    def read_direct_chunk(
        self, offsets: Sequence[int], *, out: WriteableBuffer | NDArray[np.uint8]
    ) -> tuple[int, memoryview]: ...
    def get_num_chunks(self, space: SpaceID | None = None) -> int: ...
    def get_chunk_info(self, index: int, space: SpaceID | None = None) -> StoreInfo: ...
    def get_chunk_info_by_coord(self, chunk_offset: tuple[int, ...]) -> StoreInfo: ...
    def chunk_iter(
        self, func: Callable[[StoreInfo], _T], dxpl: PropID | None = None
    ) -> _T | None: ...

def create(
    loc: ObjectID,
    name: str | bytes | None,
    tid: TypeID,
    space: SpaceID,
    dcpl: PropID | None = None,
    lcpl: PropID | None = None,
    dapl: PropID | None = None,
) -> DatasetID: ...
def open(loc: ObjectID, name: str | bytes, dapl: PropID | None = None) -> DatasetID: ...
