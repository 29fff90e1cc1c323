"""The classes of h5bind's warnings."""

import sys
import warnings


class H5pyWarning(UserWarning):
    """Base class of the warnings that h5py would give too."""


class H5pyDeprecationWarning(H5pyWarning):
    """The program uses something that h5py has deprecated."""


class DataLossWarning(UserWarning):
    """Values are about to be stored in a type that cannot hold them."""

    __module__ = "h5bind"


class MissingSourceWarning(UserWarning):
    """A source of a virtual dataset cannot be opened, so its part reads as the fill value."""

    __module__ = "h5bind"


class RollbackWarning(UserWarning):
    """A file has been taken back to its last flush or commit, and later changes are gone."""

    __module__ = "h5bind"


def warn(message: str, category: type[Warning]) -> None:
    """Give a warning that points at the nearest caller outside h5bind."""
    frame, level = sys._getframe(), 1
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith("h5bind._"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
