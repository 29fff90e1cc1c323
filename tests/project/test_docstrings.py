"""Every public name has a docstring that describes its parameters, with an example that runs.

Each docstring's examples run in an empty folder, with `h5bind`, `np` and a new, writable file `f`.
Those of the low-level API also have its modules, by their short names.
"""

import contextlib
import doctest
import inspect
import re
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import h5bind
from h5bind import h5ac, h5d, h5fd, h5p, h5pl, h5t, h5z
from h5bind._core.runtime.identifiers import ObjectID
from h5bind._high import dims, keywords, regions, views
from h5bind._tools import batching
from h5bind._tools.concatenation import joined

MODULES = [h5bind, h5bind.filters, h5bind.version, h5bind.h5py_warnings]
LOW_LEVEL = {
    name: module
    for name in dir(h5bind)
    if re.fullmatch(r"h5[a-z]{0,2}", name) and inspect.ismodule(module := getattr(h5bind, name))
}

# Users get these from other calls, so the parameters that make them are private.
HANDED_OUT = [
    *(dims.DimensionManager, dims.DimensionProxy, regions.RegionProxy, type(h5bind.get_config())),
    *(views.AsStrView, views.AsTypeView, views.FieldsView, views.OrthogonalIndex),
    *(joined.JoinedDatasets, joined.JoinedRagged, batching.Batches),
]
SPECIAL_METHODS = {
    *("__getitem__", "__setitem__", "__delitem__", "__contains__", "__len__", "__iter__"),
    *("__reversed__", "__array__", "__enter__"),
}
# These only carry out the protocol of a generator, or refuse.
NOT_FOR_USERS = {"Batches.send", "Batches.throw", "Joined.__setitem__"}

CHANGE_THE_PROCESS = {"replace_h5py", "h5t.TypeID.lock"}
OPTIONAL_PACKAGES = re.compile(r"\bimport (dask|duckdb|hdf5plugin|pandas|polars|pyarrow|torch)\b")

# What low-level examples may use that not every libhdf5 has, and whether they run with this one.
OPTIONAL_FEATURES = {
    "mpi4py": False,  # it would start MPI in the process of all tests
    "_dxpl_mpio": h5bind.get_config().mpi,
    "_fapl_ros3": False,  # the driver's library may look for credentials on the network
    "_fapl_direct": h5fd.DIRECT != -1,
    "page_buf_size": not h5bind.get_config().mpi,
    "h5t.COMPLEX": hasattr(h5t, "COMPLEX"),
    "set_szip": "szip" in h5bind.filters.encode,
}


def members_of(cls):
    """Yield the methods and properties that users call, each by the class that documents it."""
    for name in dir(cls):
        if name.startswith("_") and name not in SPECIAL_METHODS:
            continue
        ours = [base for base in cls.__mro__ if base.__module__.startswith("h5bind")]
        owners = [base for base in ours if name in vars(base)]
        member = getattr(cls, name)
        if owners and (callable(member) or isinstance(member, property)):
            documented = (base for base in owners if getattr(base, name).__doc__)
            owner = next(documented, owners[0])
            yield f"{owner.__name__}.{name}", getattr(owner, name)


def public_objects():
    named = {name: getattr(module, name) for module in MODULES for name in module.__all__}
    named |= {cls.__name__: cls for cls in HANDED_OUT}
    found = {module.__name__: module for module in MODULES[:3]}
    found |= {name: value for name, value in named.items() if callable(value)}
    for cls in filter(inspect.isclass, named.values()):
        found.update(members_of(cls))
    return {name: value for name, value in found.items() if name not in NOT_FOR_USERS}


def is_low_level(obj):
    return getattr(obj, "__module__", "").startswith("h5bind._low.")


def low_level_objects():
    """Yield each module, and the functions, classes, methods and properties that it defines."""
    for prefix, module in LOW_LEVEL.items():
        yield prefix, module
        for name, value in vars(module).items():
            is_definition = inspect.isclass(value) or inspect.isroutine(value)
            if name[0] == "_" or not (is_definition and is_low_level(value)):
                continue
            yield from with_members(f"{prefix}.{name}", value)
    yield from with_members("ObjectID", ObjectID)  # the base of all the classes of identifiers


def with_members(name, value):
    yield name, value
    if inspect.isclass(value):
        for key in vars(value).keys() - fields_of(value):
            if key[0] != "_":
                yield f"{name}.{key}", getattr(value, key)


def fields_of(cls):
    """Return the plain values in a record, which share the example of their class."""
    members = {name: member for name, member in vars(cls).items() if name[0] != "_"}
    if cls is h5ac.CacheConfig or issubclass(cls, tuple):
        return set(members)
    return {name for name, member in members.items() if not (callable(member) or member.__doc__)}


PUBLIC = public_objects()
PUBLIC_LOW_LEVEL = dict(sorted(low_level_objects()))


def docstring_of(obj):
    return inspect.cleandoc(obj.__doc__ or "")


def described_in(docstring, title="Parameters"):
    """Return the names in a section that have a description."""
    section = re.search(rf"^{title}\n-+\n(.*?)(?=^\w[\w ]*\n-+$|\Z)", docstring, re.M | re.S)
    entries = re.findall(r"^(\S[^:\n]*)(?::.*)?\n +\S", section[1] if section else "", re.M)
    return {name for entry in entries for name in re.findall(r"\w+", entry)}


def parameters_of(obj):
    """Return the parameters that a function is written with, without those that it passes on."""
    if inspect.isclass(obj):
        obj = None if obj in HANDED_OUT else obj.__init__
    code = getattr(inspect.unwrap(getattr(obj, "__func__", obj)), "__code__", None)
    if code is None:
        return set()
    count = code.co_argcount + code.co_kwonlyargcount
    count += bool(code.co_flags & inspect.CO_VARARGS) + bool(code.co_flags & inspect.CO_VARKEYWORDS)
    return {name for name in code.co_varnames[:count] if name[0] != "_"} - {"self", "cls"}


def gaps_in(obj):
    docstring = docstring_of(obj)
    if not docstring:
        return ["a docstring"]
    gaps = sorted(parameters_of(obj) - described_in(docstring))
    return gaps if doctest.DocTestParser().get_examples(docstring) else [*gaps, "an example"]


def failures_of(name, docstring):
    """Run the examples in the working folder, and return doctest's report of those that fail."""
    report = []
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    with warnings.catch_warnings(), h5bind.File("scratch.h5", "w") as f:
        warnings.simplefilter("error", UserWarning)
        names = {"h5bind": h5bind, "np": np, "f": f}
        names |= LOW_LEVEL if name in PUBLIC_LOW_LEVEL else {}
        test = doctest.DocTestParser().get_doctest(docstring, names, name, None, 0)
        doctest.DocTestRunner(verbose=False, optionflags=flags).run(test, out=report.append)
    return "".join(report)


def assert_examples_pass(name, docstring, folder):
    with contextlib.chdir(folder):
        if name in CHANGE_THE_PROCESS:
            command = [sys.executable, __file__, name]
            result = subprocess.run(command, capture_output=True, text=True)
            failures = result.stdout + result.stderr
        else:
            failures = failures_of(name, docstring)
    assert not failures, failures


def plugin_folders():
    return [h5pl.get(index) for index in range(h5pl.size())]


@pytest.mark.parametrize("name", PUBLIC)
def test_docstring(name, tmp_path):
    gaps, docstring = gaps_in(PUBLIC[name]), docstring_of(PUBLIC[name])
    assert not gaps, f"{name} lacks {', '.join(gaps)}"
    for package in OPTIONAL_PACKAGES.findall(docstring):
        pytest.importorskip(package)
    assert_examples_pass(name, docstring, tmp_path)


@pytest.mark.parametrize("name", PUBLIC_LOW_LEVEL)
def test_low_level_docstring(name, tmp_path):
    obj = PUBLIC_LOW_LEVEL[name]
    gaps, docstring = gaps_in(obj), docstring_of(obj)
    if inspect.isroutine(obj) and docstring.startswith("Return") and "\nReturns\n" not in docstring:
        gaps.append("its result")
    if inspect.isclass(obj):
        undescribed = fields_of(obj) - described_in(docstring, "Attributes")
        gaps += [key for key in undescribed if "_fields" in vars(obj) or not vars(obj)[key].__doc__]
    assert not gaps, f"{name} lacks {', '.join(gaps)}"
    for feature, runs in OPTIONAL_FEATURES.items():
        if not runs and feature in docstring.partition(">>>")[2]:
            pytest.skip(f"the example uses {feature}")
    folders = plugin_folders()
    assert_examples_pass(name, docstring, tmp_path)
    assert plugin_folders() == folders


def test_compiled_definitions_are_examined():
    assert len(LOW_LEVEL) == 17
    expected = {"h5fd", "h5a.open", "h5d.StoreInfo", "h5d.DatasetID.rank", "h5p.PropDCID.set_chunk"}
    assert expected <= PUBLIC_LOW_LEVEL.keys()
    assert parameters_of(h5p.PropDCID.set_filter) == {"filter_code", "flags", "values"}
    assert parameters_of(h5z.filter_avail) == {"filter_code"}
    assert fields_of(h5d.StoreInfo) == {"chunk_offset", "filter_mask", "byte_offset", "size"}
    assert fields_of(h5d.DatasetID) == set()


def test_create_dataset_describes_each_option():
    options = keywords.DatasetOptions.__annotations__.keys()
    assert options - described_in(docstring_of(h5bind.Group.create_dataset)) == set()


def test_the_reference_lists_every_class_and_function():
    page = (Path(__file__).parents[2] / "docs/api.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"^\.\. auto\w+:: h5bind\.(\w+)$", page, re.M))
    assert {name for name in h5bind.__all__ if callable(getattr(h5bind, name))} - listed == set()
    handed_out = set(re.findall(r"^\.\. autoclass:: h5bind\.[\w.]+\.(\w+)\(\)$", page, re.M))
    assert handed_out == {cls.__name__ for cls in HANDED_OUT}


def test_objects_that_h5py_lacks_have_no_accidental_public_names(file):
    """A name that is released has to stay. Those of the classes must have docstrings, as above."""
    x, ragged = file.create_dataset("points/x", data=[1, 2]), file.create_ragged("ragged", "i4")
    expected = [
        (ragged, "append dtype extend group item_shape refresh"),
        (h5bind.Table(file["points"]), "append columns to_pandas where"),
        (h5bind.concat([x]), "asstr astype close dtype fields nbytes ndim shape size"),
        (h5bind.concat([ragged]), "close dtype item_shape"),
        (h5bind.batches(x, size=1), "close send throw"),
        (x.oindex, ""),
    ]
    for obj, names in expected:
        assert [name for name in dir(obj) if name[0] != "_"] == names.split()


def test_gaps_and_wrong_examples_are_found(tmp_path):
    def scale(values, factor, *, offset=0, **options):
        """Multiply.

        Parameters
        ----------
        values, offset : array
            Numbers.
        factor : float

        Returns
        -------
        options
            Not a parameter here.
        """

    assert gaps_in(scale) == ["factor", "options", "an example"]
    assert gaps_in(lambda: None) == ["a docstring"]
    assert {"Dataset.__getitem__", "File.in_memory", "Table.append", "Gzip"} <= PUBLIC.keys()
    assert parameters_of(h5bind.Dataset.__setitem__) == {"args", "val"}
    with contextlib.chdir(tmp_path):
        assert "Expected" in failures_of("wrong", ">>> len(f)\n1")


if __name__ == "__main__":
    documented = (PUBLIC | PUBLIC_LOW_LEVEL)[sys.argv[1]]
    print(failures_of(sys.argv[1], docstring_of(documented)), end="")
