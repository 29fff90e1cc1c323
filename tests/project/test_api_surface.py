"""Every public name of h5py exists in h5bind, and every call that h5py takes is taken."""

import importlib
import inspect
import re
from inspect import Parameter

import h5py
import numpy as np
import pytest

import h5bind

LOW_LEVEL = (
    *("h5", "h5a", "h5ac", "h5d", "h5ds", "h5f", "h5fd", "h5g", "h5i", "h5l", "h5o", "h5p"),
    *("h5pl", "h5r", "h5s", "h5t", "h5z"),
)
MODULES = ("", *LOW_LEVEL, "version", "h5py_warnings")
# Undocumented submodules, which show in the package because other parts of h5py import them.
INTERNAL = ("defs", "utils", "tests")

# Names that stand for something in a later libhdf5 only, with the version that brought it.
SINCE = {
    r"LIBVER_V112": (1, 12),
    r"LIBVER_V114": (1, 14),
    r"LIBVER_V200|.*COMPLEX.*": (2, 0),
}
POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def load(package, module):
    return importlib.import_module(f"{package.__name__}.{module}") if module else package


def is_incidental(module, name, value):
    """Whether a module has the name only because its own code imported it."""
    if inspect.ismodule(value):
        return module is not h5py or name in INTERNAL or not value.__name__.startswith("h5py.")
    if inspect.isroutine(value) or inspect.isclass(value):
        if inspect.isclass(value) and issubclass(value, tuple):  # a named tuple has no true module
            return False
        home = value.__module__ or ""
        return not home.startswith("h5py") or (module is not h5py and home != module.__name__)
    return value is h5py._objects.phil


def is_lacking_in_libhdf5(name):
    version = h5bind.h5.get_libversion()
    return any(re.fullmatch(pattern, name) and version < since for pattern, since in SINCE.items())


def public_members(module):
    return {
        name: value
        for name, value in inspect.getmembers(module)
        if not name.startswith("_")
        and not is_incidental(module, name, value)
        and not is_lacking_in_libhdf5(name)
    }


def signature_gaps(theirs, ours):
    """Yield the ways in which a call that is valid for `theirs` would differ for `ours`."""
    try:
        wanted = inspect.signature(theirs).parameters
    except ValueError:  # not every compiled function has a signature
        return
    if wanted and all(p.kind in VARIADIC or p.name == "self" for p in wanted.values()):
        return  # a wrapper that hides the real one
    offered = inspect.signature(ours).parameters
    kinds = {parameter.kind for parameter in offered.values()}
    order = [parameter.name for parameter in offered.values() if parameter.kind in POSITIONAL]
    for position, (name, parameter) in enumerate(wanted.items()):
        if name == "self" or parameter.kind is Parameter.POSITIONAL_ONLY:
            continue
        if parameter.kind in VARIADIC:
            if parameter.kind not in kinds:
                yield f"takes no {parameter}"
        elif name not in offered:
            yield f"lacks {name}"
        elif parameter.kind in POSITIONAL and order[position : position + 1] != [name]:
            yield f"has {name} in another position"
        elif (
            parameter.default is not Parameter.empty and offered[name].default != parameter.default
        ):
            yield f"has {offered[name]} for {parameter}"
    for name, parameter in offered.items():
        is_required = parameter.default is Parameter.empty and parameter.kind not in VARIADIC
        if is_required and name not in wanted and name != "self":
            yield f"also requires {name}"


def class_gaps(theirs, ours):
    if issubclass(theirs, tuple) and theirs._fields != ours._fields:
        yield "has other fields"
    if inspect.isfunction(theirs.__init__):
        yield from signature_gaps(theirs.__init__, ours.__init__)
    protocols = {"__len__", "__iter__", "__reversed__", "__contains__", "__enter__", "__bool__"}
    protocols |= {"__getitem__", "__setitem__", "__delitem__", "__array__", "__next__"}
    for name in dir(theirs):
        if name.startswith("_") and name not in protocols:
            continue
        if not hasattr(ours, name):
            yield f"lacks {name}"
        elif inspect.isroutine(getattr(theirs, name)) and not name.startswith("_"):
            gaps = signature_gaps(getattr(theirs, name), getattr(ours, name))
            yield from (f"{name} {gap}" for gap in gaps)


def members_of_kind(predicate):
    return [
        pytest.param(module, name, id=f"{module}.{name}".lstrip("."))
        for module in MODULES
        for name, value in public_members(load(h5py, module)).items()
        if predicate(value)
    ]


def both(module, name):
    return getattr(load(h5py, module), name), getattr(load(h5bind, module), name)


@pytest.mark.parametrize("module", MODULES)
def test_no_name_is_missing(module):
    names = public_members(load(h5py, module))
    assert names
    assert [name for name in names if not hasattr(load(h5bind, module), name)] == []


@pytest.mark.parametrize(("module", "name"), members_of_kind(inspect.isroutine))
def test_function(module, name):
    assert list(signature_gaps(*both(module, name))) == []


@pytest.mark.parametrize(("module", "name"), members_of_kind(inspect.isclass))
def test_class(module, name):
    theirs, ours = both(module, name)
    assert list(class_gaps(theirs, ours)) == []
    for base_name, base in public_members(load(h5py, module)).items():
        if inspect.isclass(base) and issubclass(theirs, base):
            assert issubclass(ours, getattr(load(h5bind, module), base_name))


@pytest.mark.parametrize("module", LOW_LEVEL)
def test_constants(module):
    # Left out: identifiers, which are handed out at run time, and what varies with libhdf5.
    renumbered = ["LIBVER_LATEST"]
    if module == "h5i" and h5bind.h5.get_libversion() < (1, 12):
        renumbered += ["ATTR", "GENPROP_CLS", "GENPROP_LST"]
    differing = [
        name
        for name, value in public_members(load(h5py, module)).items()
        if isinstance(value, int | np.integer)
        and not 2**56 <= value < 2**63
        and not (module == "h5fd" and value == -1)
        and name not in renumbered
        and getattr(load(h5bind, module), name) != value
    ]
    assert differing == []


@pytest.mark.parametrize(
    ("ours", "gap"),
    [
        (lambda a, b=1, c=2: 0, None),
        (lambda a: 0, "lacks b"),
        (lambda a, b=2: 0, "has b=2 for b=1"),
        (lambda a, *, b=1: 0, "has b in another position"),
        (lambda a, b=1, *, c: 0, "also requires c"),
    ],
)
def test_the_comparison_notices_gaps(ours, gap):
    assert list(signature_gaps(lambda a, b=1: 0, ours)) == ([gap] if gap else [])
