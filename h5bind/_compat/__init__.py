"""Standing in for h5py. Nothing else in h5bind knows the names of h5py's private modules."""

from h5bind._compat.stand_in import replace_h5py
from h5bind._compat.testing import run_tests

__all__ = ["replace_h5py", "run_tests"]
