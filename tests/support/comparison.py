"""Whether a value from h5bind is what h5py gives, down to dtype metadata."""

import numpy as np


def described(dtype):
    """A dtype as plain data, with its metadata at every level."""
    metadata = dict(dtype.metadata or {})
    if "ref" in metadata:
        metadata["ref"] = metadata["ref"].__name__
    if isinstance(metadata.get("vlen"), np.dtype):
        metadata["vlen"] = described(metadata["vlen"])
    if dtype.names is not None:
        fields = [(name, dtype.fields[name][1], described(dtype[name])) for name in dtype.names]
        return fields, dtype.itemsize
    if dtype.subdtype is not None:
        return described(dtype.base), dtype.shape
    return dtype.str, metadata


def target(reference, file):
    if not reference:
        return None
    try:
        name = file[reference].name
    except (KeyError, ValueError):
        return "dangling"
    if type(reference).__name__ == "Reference":
        return name
    return name, file.regionref.selection(reference), file[reference][reference].tolist()


def assert_equivalent(ours, theirs, files=(None, None), what=""):
    assert type(ours).__name__ == type(theirs).__name__, what
    if isinstance(theirs, np.dtype):
        assert described(ours) == described(theirs), what
    elif isinstance(theirs, np.ndarray | np.generic):
        assert ours.shape == theirs.shape, what
        assert described(ours.dtype) == described(theirs.dtype), what
        assert_same_elements(np.asarray(ours), np.asarray(theirs), files, what)
    elif type(theirs).__name__.endswith("Reference"):
        assert target(ours, files[0]) == target(theirs, files[1]), what
    elif type(theirs).__name__ == "Empty":
        assert_equivalent(ours.dtype, theirs.dtype, what=what)
    else:
        assert ours == theirs, what


def assert_same_elements(ours, theirs, files, what):
    if theirs.dtype.names is not None:
        for name in theirs.dtype.names:
            assert_same_elements(ours[name], theirs[name], files, what)
    elif theirs.dtype.kind == "O":
        for mine, other in zip(ours.flat, theirs.flat, strict=True):
            assert_equivalent(mine, other, files, what)
    else:
        assert np.array_equal(ours, theirs, equal_nan=theirs.dtype.kind in "fcMm"), what
