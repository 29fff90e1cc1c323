from typing import Final

from h5bind._core.runtime.identifiers import ObjectID
from h5bind._core.types.references import Reference as Reference
from h5bind._core.types.references import RegionReference as RegionReference
from h5bind._low.h5d import DatasetID
from h5bind._low.h5g import GroupID
from h5bind._low.h5p import PropID
from h5bind._low.h5s import SpaceID
from h5bind._low.h5t import TypeID

OBJECT: Final[int]
DATASET_REGION: Final[int]

def create(
    loc: ObjectID, name: str | bytes, ref_type: int, space: SpaceID | None = None
) -> Reference: ...
def dereference(
    ref: Reference, id: ObjectID, oapl: PropID | None = None
) -> GroupID | DatasetID | TypeID | None: ...
def get_region(ref: RegionReference, id: ObjectID) -> SpaceID | None: ...
def get_obj_type(ref: Reference, id: ObjectID) -> int | None: ...
def get_name(ref: Reference, loc: ObjectID) -> bytes | None: ...
