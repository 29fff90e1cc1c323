"""Text for a parallel file, in which libhdf5 cannot write strings of variable length."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from h5bind._core.runtime.errors import describe_object
from h5bind._core.runtime.identifiers import ObjectID
from h5bind._core.types.special_dtypes import check_string_dtype, string_dtype

if TYPE_CHECKING:
    from numpy.typing import NDArray


def with_fixed_length(values: NDArray[Any], parent: ObjectID, name: Any) -> NDArray[Any]:
    """Return strings of variable length in a type that just holds the longest; all else as it is.

    `parent` and `name` say in a message which dataset they were meant for.
    """
    declared = check_string_dtype(values.dtype)
    if declared is None or declared.length is not None:
        return values
    items = values.ravel().tolist()
    if not all(isinstance(item, str | bytes) for item in items):
        return values  # writing them says what is wrong
    encoded = [item.encode(declared.encoding) if isinstance(item, str) else item for item in items]
    if any(b"\0" in item for item in encoded):
        raise ValueError(
            f"Unable to create {describe_object(parent, name)}: a string cannot hold a NUL "
            "character, since readers would take it for the end"
        )
    longest = max(map(len, encoded), default=0)
    return np.array(encoded, string_dtype(declared.encoding, longest or 1)).reshape(values.shape)
