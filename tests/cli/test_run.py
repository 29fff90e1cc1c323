"""`h5bind run`, which must do as `python` does."""

import subprocess
import sys

import pytest
from support.command import error_of, h5bind_process

SURROUNDINGS = """
import sys, beside
print(__name__, __file__, sys.argv, sys.path[0], sys.stdin.read())
sys.exit(7)
"""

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


@pytest.mark.parametrize("program", [["app/__main__.py"], ["-m", "program"]])
def test_the_program_sees_what_python_gives_it(tmp_path, program):
    (tmp_path / "app").mkdir()
    for name in ("app/__main__.py", "program.py"):
        (tmp_path / name).write_text(SURROUNDINGS)
        (tmp_path / name).with_name("beside.py").touch()
    words = [*program, "--help", "-m", "--", "a b", "-5"]
    expected = as_python(*words, input="typed")
    assert expected[0] == 7 and h5bind_process("run", *words, input="typed") == expected


def test_h5py_is_replaced_in_spawned_workers_too(tmp_path):
    (tmp_path / "train.py").write_text(WORKERS)
    assert h5bind_process("run", "train.py") == (0, "True [True]\n", "")


@pytest.mark.parametrize("source", ["open('absent')", "def oops(:"])
def test_a_failure_is_told_as_by_python(tmp_path, source):
    (tmp_path / "bad.py").write_text(source + "\n")
    status, _, complaint = as_python("bad.py")
    assert h5bind_process("run", "bad.py") == (status, "", complaint)


def test_programs_that_are_not_there():
    assert "absent.py" in error_of(h5bind_process("run", "absent.py"))
    assert "absent" in error_of(h5bind_process("run", "-m", "absent"))
    assert "SCRIPT" in error_of(h5bind_process("run"))
