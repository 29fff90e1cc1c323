"""`h5bind run`, which must do as `python` does."""

import os
import py_compile
import subprocess
import sys
import zipapp

import pytest
from support.command import error_of, h5bind_process

SURROUNDINGS = """
import sys, beside
print(__name__, globals().get("__file__"), sys.argv, sys.path[0], sys.stdin.read())
print(__builtins__.len('ab'))
sys.exit(7)
"""

ENDING = """
import atexit, os, sys
print(sys.path[0], os.getcwd() in sys.path[1:], sys.argv, __file__, type(__loader__))
log = open("log.txt", "w")
log.write("never closed")

@atexit.register
def at_exit():
    print(vars(sys.modules["__main__"]) is globals(), sys.argv, repr(sys.last_value))

raise ValueError("the end")
"""

LAZY = """
import importlib.util, sys
spec = importlib.util.find_spec("h5py")
lazy = sys.modules["h5py"] = importlib.util.module_from_spec(spec)
importlib.util.LazyLoader(spec.loader).exec_module(lazy)
File = lazy.File
import h5bind, h5py._hl.files
h5bind.replace_h5py()
print(File is h5py._hl.files.File is h5bind.File)
"""

WHICH = "import h5py._hl.files; print('h5bind' if hasattr(h5py, 'replace_h5py') else 'h5py')"

WORKERS = """
import multiprocessing, sys
import h5py

def is_ours(_):
    return h5py.File is sys.modules["h5bind"].File

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(is_ours(0), pool.map(is_ours, [0]))
"""


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def as_python(*words, **options):
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True, **options)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize("program", [["app/__main__.py"], ["-m", "program"], ["-c", SURROUNDINGS]])
def test_the_program_sees_what_python_gives_it(tmp_path, program):
    (tmp_path / "app").mkdir()
    for name in ("app/__main__.py", "program.py"):
        (tmp_path / name).write_text(SURROUNDINGS)
        (tmp_path / name).with_name("beside.py").touch()
    words = [*program, "--help", "-m", "--", "a b", "-5"]
    expected = as_python(*words, input="typed")
    assert expected[0] == 7 and h5bind_process("run", *words, input="typed") == expected


@pytest.mark.parametrize("program", ["app/__main__.py", "-m app", "app", "app.pyz", "app.pyc"])
def test_the_program_ends_as_under_python(tmp_path, program):
    (tmp_path / "app").mkdir()
    (tmp_path / "app" / "__main__.py").write_text(ENDING)
    zipapp.create_archive("app")
    py_compile.compile("app/__main__.py", "app.pyc")
    expected = as_python(*program.split())
    assert expected[1].endswith("ValueError('the end')\n")
    assert h5bind_process("run", *program.split())[:2] == expected[:2]
    assert (tmp_path / "log.txt").read_text() == "never closed"


def test_a_subprocess_may_import_h5py_lazily():
    assert h5bind_process("run", "--", sys.executable, "-c", LAZY) == (0, "True\n", "")


def test_h5py_is_replaced_in_spawned_workers_too(tmp_path):
    (tmp_path / "train.py").write_text(WORKERS)
    assert h5bind_process("run", "train.py") == (0, "True [True]\n", "")


def test_h5py_is_replaced_in_subprocesses_unless_they_are_told_otherwise():
    program = f"""
import os, subprocess, sys
for more in {{}}, {{"H5BIND_REPLACE_H5PY": "0"}}:
    subprocess.run([sys.executable, "-c", {WHICH!r}], env=os.environ | more)
"""
    assert h5bind_process("run", "-c", program) == (0, "h5bind\nh5py\n", "")


def test_a_console_script_is_run_even_beside_a_folder_of_its_name(tmp_path):
    (tmp_path / "pytest").mkdir()
    (tmp_path / "test_it.py").write_text(f"def test_it():\n    {WHICH}\n    assert False\n")
    settings = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "H5BIND_REPLACE_H5PY": "0"}
    settings["PATH"] = os.pathsep.join([f"{sys.base_prefix}/bin", os.environ["PATH"]])
    result = h5bind_process("run", "pytest", "-qs", "test_it.py", env=os.environ | settings)
    assert (result.status, result.out.split()[0]) == (1, "h5bind")


def test_any_command_is_run_as_by_a_shell():
    line = 'yes | head -1; "$0" -c "$1"; exit 7'  # `yes` complains if SIGPIPE is still ignored
    result = h5bind_process("run", "sh", "-c", line, sys.executable, WHICH)
    assert result == (7, "y\nh5bind\n", "")


def test_an_executable_file_is_a_command_unless_it_is_python(tmp_path):
    programs = {
        "job": f'#!/usr/bin/env bash\n"{sys.executable}" -c "{WHICH}"',
        "script": f"#!/absent/python\n{WHICH}",
    }
    for name, text in programs.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    for words in ["job"], ["script"], [sys.executable, "-c", WHICH]:
        assert h5bind_process("run", *words) == (0, "h5bind\n", "")


@pytest.mark.parametrize("source", ["open('absent')", "def oops(:"])
def test_a_failure_is_told_as_by_python(tmp_path, source):
    (tmp_path / "bad.py").write_text(source + "\n")
    status, _, complaint = as_python("bad.py")
    assert h5bind_process("run", "bad.py") == (status, "", complaint)


def test_programs_that_are_not_there(tmp_path):
    (tmp_path / "old.pyc").write_bytes(bytes(20))
    assert "old.pyc was not compiled by this" in error_of(h5bind_process("run", "old.pyc"))
    assert "absent.py" in error_of(h5bind_process("run", "absent.py"))
    assert "absent" in error_of(h5bind_process("run", "-m", "absent"))
    assert "no __main__.py" in error_of(h5bind_process("run", "."))
    assert "SCRIPT" in error_of(h5bind_process("run"))
