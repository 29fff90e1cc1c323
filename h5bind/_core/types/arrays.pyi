from typing import Any

import numpy as np
from numpy.typing import NDArray

def array_for_new_object(data: Any, dtype: np.dtype[Any] | None) -> NDArray[Any]: ...
