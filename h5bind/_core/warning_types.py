"""The classes of h5bind's warnings."""


class H5pyWarning(UserWarning):
    """Base class of the warnings that h5py would give too."""


class H5pyDeprecationWarning(H5pyWarning):
    """The program uses something that h5py has deprecated."""
