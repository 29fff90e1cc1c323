"""Warning categories, under the names by which programs written for h5py filter them."""


class H5pyWarning(UserWarning):
    """The base of this package's warnings."""


class H5pyDeprecationWarning(H5pyWarning):
    """Something was used that h5py has deprecated."""
