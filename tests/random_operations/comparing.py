"""Reading a whole group, through h5bind or h5py, and comparing that with the model."""

import numpy as np

# libhdf5 makes up such a name for each object that it copies because a reference leads to it.
_MADE_UP = "~obj_pointed_by_"


class OneOf(list):
    """An expectation that any of several values meets."""


def contents(node):
    """Return everything in and below an object, without following soft or external links."""
    attrs = {name: _attribute(node, value) for name, value in node.attrs.items()}
    if not hasattr(node, "shape"):
        members = {name: _member(node, name) for name in node if not name.startswith(_MADE_UP)}
        return {"attrs": attrs, "members": members}
    found = {"attrs": attrs, "shape": node.shape, "values": node[...]}
    if (node.dtype.metadata or {}).get("vlen") is str:
        found["fill"] = node.fillvalue
    return found


def _member(group, name):
    link = group.get(name, getlink=True)
    if hasattr(link, "filename"):
        return f"link to {link.filename}:{link.path}"
    return f"link to {link.path}" if hasattr(link, "path") else contents(group[name])


def _attribute(node, value):
    if type(value).__name__ != "Reference":
        return value
    return node.file[value][...] if value else None


def difference(actual, expected, where="result"):
    """Say how `actual` departs from `expected`, or return None if it does not."""
    if isinstance(expected, OneOf):
        differences = [difference(actual, allowed, where) for allowed in expected]
        return differences[0] if all(differences) else None
    if type(actual) is not type(expected):
        return f"the wrong class\n{where} is {actual!r}, not {expected!r}"
    if isinstance(expected, dict):
        if actual.keys() != expected.keys():
            return f"wrong names\n{where} has {sorted(actual)}, not {sorted(expected)}"
        return _first(difference(actual[key], expected[key], f"{where}/{key}") for key in expected)
    if isinstance(expected, np.ndarray | np.generic):
        return _array_difference(np.asarray(actual), np.asarray(expected), where)
    if actual != expected:
        return f"a wrong value\n{where} is {actual!r}, not {expected!r}"
    return None


def _array_difference(actual, expected, where):
    if actual.shape != expected.shape:
        return f"the wrong shape\n{where} has the shape {actual.shape}, not {expected.shape}"
    if actual.dtype != expected.dtype:
        return f"the wrong dtype\n{where} has the dtype {actual.dtype}, not {expected.dtype}"
    if names := expected.dtype.names:
        return _first(difference(actual[name], expected[name], f"{where}.{name}") for name in names)
    if expected.dtype.hasobject:
        pairs = enumerate(zip(actual.flat, expected.flat, strict=True))
        return _first(difference(*pair, f"{where}.flat[{i}]") for i, pair in pairs)
    wrong = actual != expected
    if not wrong.any():
        return None
    return (
        f"wrong values\n{where} differs in {wrong.sum()} of {wrong.size} elements, from "
        f"{np.argwhere(wrong)[0].tolist()} on: {actual[wrong][:5]}, not {expected[wrong][:5]}"
    )


def _first(differences):
    return next(filter(None, differences), None)
