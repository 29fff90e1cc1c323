"""A folder for `sys.path`, through which a new process finds the stand-in as `h5py`."""
