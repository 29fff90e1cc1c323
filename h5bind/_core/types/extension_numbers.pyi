from typing import Any

import numpy as np

def holds_extension(dtype: np.dtype[Any]) -> bool: ...
