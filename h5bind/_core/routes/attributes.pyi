from typing import Any

import numpy as np

from h5bind._core.runtime.identifiers import ObjectID

def value_of(attribute: ObjectID) -> Any: ...
def exists(parent: ObjectID, name: str | bytes) -> bool: ...
def names(parent: ObjectID) -> list[str | bytes]: ...
def modify(parent: ObjectID, name: str | bytes, value: Any) -> None: ...
def create(
    parent: ObjectID,
    name: str | bytes,
    data: Any,
    shape: Any,
    dtype: np.dtype[Any] | None,
    stored_type: ObjectID | None,
) -> None: ...
