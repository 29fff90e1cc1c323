"""What `replace_h5py()` does for packages that come too early, are compiled, or read tracebacks."""

import re
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from support.processes import python


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("source", "culprit"),
    [
        ("import h5py", " by reader:"),
        ("from h5py import File as Archive", " by reader:"),
        ("from h5py import h5f", " by reader:"),
        ("import __main__, h5py; __main__.h5py = h5py", " by the main program, reader:"),
        ("__import__('h5py')", ":"),
    ],
)
def test_a_late_call_names_who_imported_h5py(tmp_path, source, culprit):
    (tmp_path / "reader").mkdir()
    (tmp_path / "reader" / "backend.py").write_text(source)
    (tmp_path / "bystander.py").write_text(
        "class Proxy:\n    def __getattribute__(self, name): raise SystemExit(name)\nit = Proxy()"
    )
    program = "import h5bind, bystander, reader.backend; h5bind.replace_h5py()"
    assert f"RuntimeError: h5py is already imported{culprit} call" in python(program).stderr


def test_a_second_call_does_nothing_although_the_program_has_patched_h5py():
    program = """
        import h5bind
        h5bind.replace_h5py()
        import h5py
        h5py.File = "patched"
        h5bind.replace_h5py()
        print(__import__("h5py").File)
    """
    result = python(program)
    assert (result.stdout, result.stderr) == ("patched\n", "")


def test_an_extension_that_was_compiled_against_h5py_is_told_how_to_step_aside(tmp_path):
    declarations = tmp_path / "declarations"
    (declarations / "h5py").mkdir(parents=True)
    sources = {
        "h5py/__init__.pxd": "",
        "h5py/_objects.pxd": "cdef class ObjectID:\n    cdef long id",
        "h5py/h5d.pxd": "from h5py._objects cimport ObjectID\ncdef class DatasetID(ObjectID): pass",
        "h5py/defs.pxd": "cdef int H5open()",
        "uses_class.pyx": "from h5py.h5d cimport DatasetID\ndef f(DatasetID d): return d.id",
        "uses_function.pyx": "from h5py.defs cimport H5open\ndef f(): return H5open()",
        "uses_python.pyx": "from h5py import File\nimport h5py._hl.base",
    }
    for name, text in sources.items():
        (declarations / name).write_text(text + "\n")
    modules = [name.removesuffix(".pyx") for name in sources if name.endswith(".pyx")]
    cython = [sys.executable, "-m", "cython", "-3", *(f"{name}.pyx" for name in modules)]
    subprocess.run(cython, cwd=declarations, check=True)
    flags = ["-shared", "-fPIC", "-w", "-I", sysconfig.get_path("include")]
    flags += shlex.split("-undefined dynamic_lookup" if sys.platform == "darwin" else "")
    for name in modules:
        subprocess.run(["cc", *flags, declarations / f"{name}.c", "-o", f"{name}.so"], check=True)

    program = """
        import sys, h5bind
        h5bind.replace_h5py()
        from h5py._objects import ObjectID
        assert issubclass(h5bind.h5d.DatasetID, ObjectID)
        for name in sys.argv[1:]:
            try:
                print(__import__(name).File is h5bind.File)
            except ImportError as error:
                print(error)
    """
    with_class, with_function, with_python = python(program, *modules).stdout.splitlines()
    assert with_class.startswith("uses_class was compiled against h5py")
    assert with_function.startswith("uses_function was compiled against h5py")
    assert "H5BIND_REPLACE_H5PY=0" in with_class and with_python == "True"


def test_tracebacks_have_a_frame_of_h5pys_and_warnings_still_point_at_the_caller():
    program = """
        import inspect, traceback, warnings, h5bind, numpy
        h5bind.replace_h5py()
        import h5py

        def globals_in_traceback(code):
            try:
                exec(code)
            except (OSError, KeyError, IndexError, ValueError) as error:
                return [frame.f_globals for frame, _ in traceback.walk_tb(error.__traceback__)]

        file = h5py.File("a.h5", "w")
        data = file.create_dataset("data", (2,), "u1")
        high = ["h5py.File('absent')", "h5py.File('a.h5', 'w')", "file['absent']"]
        low = ["data[5]", "file.attrs['absent']", "h5py.h5f.open(b'absent')"]
        for code in high + low:
            assert any(it["__package__"] == "h5py" for it in globals_in_traceback(code)), code
            assert any(it["__name__"][:5] == "h5py." for it in globals_in_traceback(code)), code
        try:
            h5py.File("absent")
        except OSError:
            assert inspect.getmodule(inspect.trace()[1].frame).__name__ == "h5py._hl.files"
        assert not any(it["__package__"] for it in globals_in_traceback("int('x')"))

        with warnings.catch_warnings(record=True) as caught:
            data[:] = numpy.array([300.0, 1.0])
            file.create_dataset("more", data=numpy.array([300.0]), dtype="u1")
        print([warning.filename for warning in caught])
    """
    result = python(program)
    assert (result.stdout, result.stderr) == ("['<string>', '<string>']\n", "")


def test_the_recipe_for_notebooks_closes_files_that_only_a_member_keeps_open():
    page = (Path(__file__).parents[2] / "docs" / "jupyter.md").read_text(encoding="utf-8")
    (recipe,) = [it for it in re.findall("```python\n(.*?)```", page, re.S) if "get_obj_ids" in it]
    program = """
        import sys, h5bind
        file = h5bind.File("a.h5", "w")
        held = [file, file.create_group("g"), h5bind.File("b.h5", "w").create_group("g")]
        held.append(h5bind.File("c.h5", "w").create_dataset("x", data=[1]))
        exec(sys.argv[1])
        print(any(held), h5bind.File("c.h5")["x"][0])
    """
    result = python(program, recipe)
    assert (result.stdout, result.stderr) == ("False 1\n", "")


def test_the_example_of_the_docstring_runs_in_a_new_process():
    program = """
        import doctest, h5bind
        text = h5bind.replace_h5py.__doc__.replace("+SKIP", "-SKIP")
        example = doctest.DocTestParser().get_doctest(text, {}, "replace_h5py", None, 0)
        print(*doctest.DocTestRunner().run(example))
    """
    assert python(program).stdout == "0 4\n"


def test_h5binds_own_tools_are_loaded_on_use_and_hide_no_name_of_numpys():
    program = """
        import sys, numpy, h5bind
        h5bind.replace_h5py()
        from h5py import *
        assert File is h5bind.File and not any(it.startswith("h5bind._tools") for it in sys.modules)
        import h5py
        assert h5py.save is h5bind.save and not hasattr(h5py, "absent")
        print(set(h5py.__all__) & set(numpy.__all__))
    """
    result = python(program)
    assert (result.stdout, result.stderr) == ("set()\n", "")


def test_the_source_of_the_classes_is_found():
    program = """
        import inspect, h5bind
        h5bind.replace_h5py()
        for name in "File", "Group", "Dataset", "Datatype", "AttributeManager":
            assert f"class {name}(" in inspect.getsource(getattr(h5bind, name))
    """
    assert python(program).stderr == ""
