"""The quick set of sequences. `run.py` takes any other."""

import subprocess
import sys
from pathlib import Path

import pytest

QUICK_SEEDS = "0:150"


def test_sequences_agree_with_the_model_and_with_h5py():
    # In a new process, since the sequences fork and change settings of the whole process.
    command = [sys.executable, Path(__file__).with_name("run.py"), "--seeds", QUICK_SEEDS]
    done = subprocess.run([*command, "--all-operations"], capture_output=True, text=True)
    if done.returncode:
        pytest.fail(done.stdout + done.stderr, pytrace=False)
