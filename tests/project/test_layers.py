"""Imports point down only, as docs/architecture.md lays out."""

import re
from pathlib import Path

from support.processes import python

TOP = Path(__file__).resolve().parents[2]
LAYERS = ["_libhdf5", "_core", "_low", "_high", "_tools", "_compat", "_cli"]
# Two methods are tools, and import them when called.
EXCEPTIONS = {("_high/group.py", "_tools"), ("_high/base.py", "_tools")}
IMPORT = re.compile(
    r"^\s*(?:from h5bind\.(\w+)|c?import h5bind\.(\w+)|from h5bind c?import (\w+))", re.MULTILINE
)


def upward_imports(layer, source):
    named = {"".join(groups) for groups in IMPORT.findall(source)}
    return named & set(LAYERS[LAYERS.index(layer) + 1 :])


def test_no_layer_imports_a_higher_one():
    package = TOP / "h5bind"
    assert {path.name for path in package.glob("_[!_]*")} == set(LAYERS)
    found = {
        (path.relative_to(package).as_posix(), higher)
        for layer in LAYERS
        for path in (package / layer).rglob("*.p[yx]*")
        if path.suffix != ".pyc"
        for higher in upward_imports(layer, path.read_text(encoding="utf-8"))
    }
    assert found == EXCEPTIONS


def test_modules_that_are_reached_through_their_package_are_loaded():
    sources = "".join(path.read_text("utf-8") for path in (TOP / "h5bind/_high").glob("*.py"))
    reached = set(re.findall(r"(?<![.\w])_high\.(\w+)\.", sources))
    loaded = python("import h5bind; print(*vars(h5bind._high))").stdout.split()
    assert reached and reached <= set(loaded)


def test_every_form_of_import_is_seen():
    source = "from h5bind._low.h5f cimport x\n  import h5bind._cli\nfrom h5bind import _high\n"
    assert upward_imports("_core", source) == {"_low", "_cli", "_high"}
    assert upward_imports("_high", source) == {"_cli"}


def test_the_c_code_knows_no_python_and_the_engine_no_libhdf5():
    for path in (TOP / "src_c").rglob("*.[ch]"):
        included = " ".join(re.findall(r"#\s*include (.*)", path.read_text(encoding="utf-8")))
        assert "Python.h" not in included, path
        assert path.parent.name != "engine" or not re.search("hdf5|H5", included), path
