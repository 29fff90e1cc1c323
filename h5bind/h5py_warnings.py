"""Warning categories, under the names by which programs written for h5py filter them."""

from h5bind._core.runtime.warning_types import H5pyDeprecationWarning, H5pyWarning

__all__ = ["H5pyDeprecationWarning", "H5pyWarning"]
