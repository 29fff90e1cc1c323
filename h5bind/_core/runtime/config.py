"""Settings for the whole process, and what this build can do."""

from __future__ import annotations

import warnings
from collections.abc import Iterable

from h5bind._core.runtime import build
from h5bind._core.runtime.warning_types import H5pyDeprecationWarning


def _pair(names: Iterable[str | bytes], setting: str) -> tuple[str | bytes, str | bytes]:
    try:
        first, second = names
    except (TypeError, ValueError):
        raise TypeError(f"{setting} must be a sequence of two names, not {names!r}") from None
    if not isinstance(first, str | bytes) or not isinstance(second, str | bytes):
        raise TypeError(f"{setting} must be a sequence of two names, not {names!r}")
    return first, second


def _always_supported(setting: str, version: tuple[int, int, int]) -> tuple[int, int, int]:
    message = f"{setting} is deprecated: every supported libhdf5 has this feature"
    warnings.warn(message, H5pyDeprecationWarning, stacklevel=3)
    return version


class ByteStringContext:
    """True inside its `with` block. Kept for programs that enter it; it changes no result."""

    def __init__(self) -> None:
        self._entered = False

    def __bool__(self) -> bool:
        return self._entered

    def __enter__(self) -> None:
        self._entered = True

    def __exit__(self, *exception: object) -> None:
        self._entered = False


class H5PYConfig:
    """The object that `get_config()` returns."""

    API_16 = None
    API_18 = None

    def __init__(self) -> None:
        self._complex_names = ("r", "i")
        self._bool_names: tuple[str | bytes, str | bytes] = (b"FALSE", b"TRUE")
        self._track_order = False
        self._byte_strings = ByteStringContext()

    @property
    def complex_names(self) -> tuple[str, str]:
        """The member names by which a compound of two floats is a complex number."""
        return self._complex_names

    @complex_names.setter
    def complex_names(self, names: Iterable[str | bytes]) -> None:
        pair = _pair(names, "complex_names")
        real, imaginary = (name.decode() if isinstance(name, bytes) else name for name in pair)
        self._complex_names = (real, imaginary)

    @property
    def bool_names(self) -> tuple[str | bytes, str | bytes]:
        """The member names, false first, by which an enum is a bool."""
        return self._bool_names

    @bool_names.setter
    def bool_names(self, names: Iterable[str | bytes]) -> None:
        self._bool_names = _pair(names, "bool_names")

    @property
    def track_order(self) -> bool:
        """Whether new objects record the order in which links and attributes are created."""
        return self._track_order

    @track_order.setter
    def track_order(self, value: bool) -> None:
        self._track_order = value

    @property
    def default_file_mode(self) -> str:
        """Always "r"."""
        return "r"

    @default_file_mode.setter
    def default_file_mode(self, mode: str) -> None:
        if mode != "r":
            raise ValueError(f"The default mode is always 'r': pass {mode!r} to File() instead")

    @property
    def read_byte_strings(self) -> ByteStringContext:
        """A context manager without effect: datasets always give strings as bytes."""
        return self._byte_strings

    @property
    def mpi(self) -> bool:
        """Whether files can be opened with the MPI-IO driver."""
        return build.HAS_MPI

    @property
    def ros3(self) -> bool:
        """Whether libhdf5 has its read-only S3 driver."""
        return build.HAS_ROS3

    @property
    def direct_vfd(self) -> bool:
        """Whether libhdf5 has its direct I/O driver."""
        return build.HAS_DIRECT

    @property
    def has_native_complex(self) -> bool:
        """Whether libhdf5 has the complex number types of HDF5 2.0."""
        return build.HAS_COMPLEX

    @property
    def swmr_min_hdf5_version(self) -> tuple[int, int, int]:
        """Deprecated: the first libhdf5 with SWMR."""
        return _always_supported("swmr_min_hdf5_version", (1, 9, 178))

    @property
    def vds_min_hdf5_version(self) -> tuple[int, int, int]:
        """Deprecated: the first libhdf5 with virtual datasets."""
        return _always_supported("vds_min_hdf5_version", (1, 9, 233))


config = H5PYConfig()


def get_config() -> H5PYConfig:
    """Return the settings of this process."""
    return config
