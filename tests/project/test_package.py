"""The package as a whole: its names, its classes, and its life beside or in place of h5py."""

import importlib
import subprocess
import sys
import textwrap
import tomllib
from pathlib import Path

import h5py
import pytest

import h5bind
from h5bind._high.completion import complete_path


def run(program, *args):
    command = [sys.executable, "-c", textwrap.dedent(program), *args]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()


def test_version():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert h5bind.__version__ == h5bind.version.version == project["version"]
    for fact in (h5bind.version.hdf5_version, "libdeflate", "zstd"):
        assert fact in h5bind.version.info


@pytest.mark.parametrize("stub", sorted(Path(h5bind.__file__).parent.glob("h5*.pyi")), ids=str)
def test_low_level_modules_can_be_imported(stub):
    assert importlib.import_module(f"h5bind.{stub.stem}") is getattr(h5bind, stub.stem)


def test_importing_h5bind_leaves_h5py_alone():
    assert run("import sys, h5bind; print([m for m in sys.modules if m[:4] == 'h5py'])") == "[]"


@pytest.mark.parametrize("order", ["h5bind, h5py", "h5py, h5bind"])
def test_both_libraries_in_one_process(tmp_path, order):
    program = f"""
        import sys, {order}
        names = [sys.argv[1] + "/a.h5", sys.argv[1] + "/b.h5"]
        files = [h5bind.File(names[0], "w"), h5py.File(names[1], "w")]
        for file in files:
            file.create_dataset("numbers", data=range(100), compression="lzf")
            file["text"] = ["é"]
            file.close()
        for file in (h5py.File(names[0]), h5bind.File(names[1])):
            print(file["numbers"][:].sum(), file["text"].asstr()[0] == "é")
    """
    assert run(program, tmp_path).split() == ["4950", "True"] * 2


def test_the_stand_in():
    program = """
        import ctypes, importlib.util, h5bind
        h5bind.replace_h5py()
        h5bind.replace_h5py()
        import h5py, h5py.h5f, h5py.version, h5py._hl.filters
        from h5py._hl.attrs import AttributeManager
        from h5py._hl.base import Empty
        from h5py._hl.dataset import AsStrView, AsTypeView, Dataset
        from h5py._hl.files import File
        from h5py._hl.group import Group, SoftLink
        from h5py._objects import phil
        from h5py.h5py_warnings import H5pyDeprecationWarning

        assert h5py.__name__ == importlib.util.find_spec("h5py").name == "h5py"
        for cls in (AttributeManager, Empty, Dataset, File, Group, SoftLink):
            assert cls is getattr(h5py, cls.__name__) is getattr(h5bind, cls.__name__)
        assert h5py.h5f is h5bind.h5f and h5py._hl.filters.h5z is h5bind.h5z
        assert "gzip" in h5py.filters.encode
        assert ctypes.CDLL(h5py.h5z.__file__).H5Zregister
        assert importlib.util.find_spec("h5py.defs") is None
        with phil, File.in_memory() as file:
            assert file.attrs._id == file._id
        print(h5py.__version__, h5py.version.version, h5py.version.version_tuple.minor)
        print(h5bind.__version__, h5bind.version.version)
    """
    assert run(program).split() == ["3.16.0", "3.16.0", "16", *[h5bind.__version__] * 2]


def test_replacing_an_imported_h5py_is_refused():
    with pytest.raises(RuntimeError, match="already imported"):
        h5bind.replace_h5py()
    assert sys.modules["h5py"] is h5py


def test_a_subclass_that_forwards_instead_of_initialising(file):
    class Lazy(h5bind.Group):
        def __init__(self, target):
            self.target = target

        def __getattr__(self, name):
            return getattr(self.target, name)

    lazy = Lazy(file.create_group("group"))
    lazy["data"] = 1
    lazy.attrs["a"] = 2
    assert (lazy.name, list(lazy), lazy["data"][()], lazy.attrs["a"]) == ("/group", ["data"], 1, 2)


def test_a_patched_getitem_serves_get_values_and_visititems(file, monkeypatch):
    file.create_group("a/b")
    original = h5bind.Group.__getitem__
    monkeypatch.setattr(h5bind.Group, "__getitem__", lambda *args: original(*args).name)
    assert [file.get("a"), file.get("b"), *file.values()] == ["/a", None, "/a"]
    assert file.visititems(lambda path, obj: obj if path == "a/b" else None) == "/a/b"


def test_completion(file):
    for name in ("images/train", "images/test", "index", b"\xff"):
        file.create_group(name)
    assert file._ipython_key_completions_() == ["images", "index"]
    variables = {"f": file, "d": {"images": 1}}
    assert complete_path("x = f['i", variables) == ["images", "index"]
    assert complete_path('len(f["/images/tr', variables) == ["/images/train"]
    for line in ("d['i", "f['absent/", "other.f['i", "f['images']"):
        assert complete_path(line, variables) == []
    with pytest.raises(RuntimeError, match="IPython"):
        h5bind.enable_ipython_completer()
