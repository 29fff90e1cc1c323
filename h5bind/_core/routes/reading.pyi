from typing import Any

import numpy as np
from numpy.typing import NDArray

from h5bind._core.runtime.identifiers import ObjectID

def read(
    dataset: ObjectID,
    key: Any,
    dtype: np.dtype[Any] | None = None,
    fields: str | tuple[str, ...] | None = None,
    text: tuple[str, str] | None = None,
    orthogonal: bool = False,
    out: NDArray[Any] | None = None,
) -> Any: ...
def get_item(self: Any, args: Any, new_dtype: np.dtype[Any] | None = None) -> Any: ...
