"""Runs the checks in on_ranks/, where every rank goes through the same pytest session."""

import re
from pathlib import Path

import pytest
from launcher import mpirun

CHECKS = Path(__file__).with_name("on_ranks")


def run_checks(size, tmp_path, *selection, **environment):
    options = ["-q", "--color=no", "-p", "no:cacheprovider", "-o", "python_files=check_*.py"]
    options += ["--confcutdir", CHECKS, "--capture=no", CHECKS, *selection]
    job = mpirun(size, "-m", "pytest", *options, SHARED_FOLDER=str(tmp_path), **environment)
    assert job.returncode == 0, job.stdout
    assert len(re.findall(r"\d+ passed", job.stdout)) == size, job.stdout


@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_ranks(size, tmp_path):
    run_checks(size, tmp_path, "-k", "not beyond_2_gib")


def test_more_than_2_gib_from_one_rank(tmp_path):
    run_checks(2, tmp_path, "-k", "beyond_2_gib")
