"""Imported as `h5py`, this gives its place in `sys.modules` to the stand-in."""

import sys

import h5bind

if __name__ == "h5py":
    del sys.modules[__name__]
    h5bind.replace_h5py()
