"""Imported as `h5py`, this gives its place in `sys.modules` to the stand-in.

It may be run by any Python that a program starts, also by an old one that has no h5bind.
"""

import importlib
import importlib.util
import os
import sys
import warnings


def _wants_h5bind() -> bool:
    if os.environ.get("H5BIND_REPLACE_H5PY") == "0":
        return False
    spec = importlib.util.find_spec("h5bind")
    if spec is None or spec.origin is None:
        message = "{} has no h5bind, so it uses the real h5py in spite of `h5bind run`"
        warnings.warn(message.format(sys.executable), RuntimeWarning, stacklevel=1)
        return False
    return True


def _give_way() -> None:
    this, is_lazy = sys.modules["h5py"], getattr(globals().get("__spec__"), "loader_state", None)
    if _wants_h5bind():
        import h5bind

        del sys.modules["h5py"]
        h5bind.replace_h5py()
    else:
        here = os.path.dirname(os.path.abspath(__file__))
        sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
        del sys.modules["h5py"]
    # A thread that has waited for this import is handed this module, not its successor.
    globals().update(vars(importlib.import_module("h5py")))
    if is_lazy:  # importlib's LazyLoader refuses a module that gives its place to another
        sys.modules["h5py"] = this


if __name__ == "h5py":
    _give_way()
