from array import array
from typing import NamedTuple

from h5bind._core.runtime.identifiers import ObjectID

class StoreInfo(NamedTuple):
    chunk_offset: tuple[int, ...] | None
    filter_mask: int
    byte_offset: int | None
    size: int

def written_origins(dataset: ObjectID) -> array[int]: ...
def stored_size_at(dataset: ObjectID, origin: tuple[int, ...]) -> int: ...
