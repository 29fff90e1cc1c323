from typing import Any

import numpy as np
from numpy.typing import NDArray

from h5bind._low.h5d import DatasetID
from h5bind._low.h5g import GroupID
from h5bind._low.h5p import PropDCID, PropLCID

def suits(data: Any, dtype: np.dtype[Any] | None) -> bool: ...
def create(
    parent: GroupID, values: NDArray[Any], dcpl: PropDCID, path: bytes, lcpl: PropLCID | None
) -> DatasetID: ...
