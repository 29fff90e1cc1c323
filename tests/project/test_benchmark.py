"""The benchmark's rows run, and its check tells a wrong result from a right one."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import h5bind

BENCHMARKS = Path(__file__).resolve().parents[2] / "benchmarks"

pytest.importorskip("h5py")
pytest.importorskip("hdf5plugin")


def python(*arguments, folder):
    search = os.pathsep.join([str(BENCHMARKS), str(Path(h5bind.__file__).parents[1])])
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": search},
        cwd=folder,
        capture_output=True,
        text=True,
    )


def test_chosen_rows_are_reported_without_targets(tmp_path):
    options = ["--scale", "0.005", "--repeats", "1", "--folder", tmp_path]
    rows = ["frames-write-bitshuffle", "ragged-*"]
    process = python(BENCHMARKS / "run.py", *rows, *options, folder=tmp_path)
    assert process.returncode == 0, process.stdout + process.stderr
    lines = (tmp_path / "report.md").read_text(encoding="utf-8").splitlines()
    heading, _, *table = (line for line in lines if line.startswith("|"))
    assert heading == "| Work | h5py, ms | h5bind, ms | Times as fast | File size |"
    assert len(table) == 3


def test_one_wrong_value_in_a_long_ragged_row_fails_the_job(tmp_path):
    program = """
from pathlib import Path
import h5py, numpy as np
import workloads
from field.workloads import write_ragged
from measure import Contender, Job, measure

rows = np.fromiter([np.arange(3), np.arange(5000)], object)
path = Path("data.h5").resolve()
write_ragged(h5py, str(path), rows)
contenders = [Contender(Job(workloads.read, path, {}, rows), "h5bind")]
measure(contenders, 1)
print("accepted")
rows[1][2500] += 1
measure(contenders, 1)
"""
    process = python("-c", program, folder=tmp_path)
    assert process.stdout == "accepted\n"
    assert "h5bind gave a wrong result" in process.stderr
