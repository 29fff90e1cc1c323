from typing import Final

from h5bind._core.runtime.config import ByteStringContext as ByteStringContext
from h5bind._core.runtime.config import H5PYConfig as H5PYConfig
from h5bind._core.runtime.config import get_config as get_config
from h5bind._core.runtime.warning_types import H5pyDeprecationWarning as H5pyDeprecationWarning

INDEX_NAME: Final[int]
INDEX_CRT_ORDER: Final[int]
ITER_INC: Final[int]
ITER_DEC: Final[int]
ITER_NATIVE: Final[int]
HDF5_VERSION_COMPILED_AGAINST: Final[tuple[int, int, int]]
NUMPY_VERSION_COMPILED_AGAINST: Final[str]
CYTHON_VERSION_COMPILED_WITH: Final[str]

def get_libversion() -> tuple[int, int, int]: ...
