"""Puts h5bind in h5py's place as Python starts, so that processes started by tests get it too."""

import importlib.util
import os
import traceback

if os.environ.get("COMPAT_LIBRARY") == "h5bind":
    try:
        real_h5py = importlib.util.find_spec("h5py")

        import h5bind

        h5bind.replace_h5py()
        if os.environ["COMPAT_SUITE"] == "h5py":
            import private_names

            assert real_h5py is not None and real_h5py.origin is not None
            private_names.supply(os.path.dirname(real_h5py.origin))
    except BaseException:
        # Python would only print the error, and go on to test the real h5py.
        traceback.print_exc()
        os._exit(70)
