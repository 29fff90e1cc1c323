"""The commands on a file that an SWMR writer in another process has open."""

import os
import subprocess
import sys

import numpy as np
import pytest
from support.command import error_of, h5bind_command
from support.salvaging import flip

import h5bind

WRITER = """
import select, sys, h5bind, numpy as np
file = h5bind.File(sys.argv[1], "w", libver="latest")
file.attrs["title"] = "live"
file["fixed"] = [1, 2, 3]
rows = file.create_dataset("x", data=np.arange(10), maxshape=(None,), chunks=7, compression="gzip")
file.swmr_mode = True
rows.append(np.arange(10, 20))
rows.flush()
print(flush=True)
while not select.select([sys.stdin], [], [], float(sys.argv[2]))[0]:
    rows.append(np.arange(len(rows), len(rows) + 10))
    rows.flush()
"""


def start_writer(path, pause):
    command = [sys.executable, "-c", WRITER, path, str(pause)]
    writer = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert writer.stdout.readline() == b"\n"
    return writer


@pytest.fixture
def resting(path):
    with start_writer(path, 1000) as writer:
        yield writer


def test_every_command_reads_it(path, resting):
    assert "fixed" in h5bind_command("tree", path).out
    assert h5bind_command("show", path, "x", "--json").json["values"] == list(range(20))
    assert h5bind_command("check", path) == (0, f"{path}: 3 objects, no problems\n", "")
    for command in ("repack", "salvage"):
        copy = path.with_name(f"{command}.h5")
        assert h5bind_command(command, path, copy).status == 0
        assert h5bind_command("diff", path, copy) == (0, "", "")
        assert h5bind_command("diff", copy, path) == (0, "", "")
    assert h5bind_command("convert", path, path.with_name("out.npz")).status == 0
    with np.load(path.with_name("out.npz")) as arrays:
        assert arrays["x"].tolist() == list(range(20))


def test_it_is_checked_and_copied_while_it_grows(path):
    copy = path.with_name("copy.h5")
    with start_writer(path, 0.001):
        for _ in range(3):
            assert h5bind_command("check", path) == (0, f"{path}: 3 objects, no problems\n", "")
            assert h5bind_command("repack", path, copy, "--force").status == 0
            rows = h5bind.load(copy)["x"]
            assert len(rows) >= 20 and np.array_equal(rows, np.arange(len(rows)))


def test_it_is_not_replaced_under_its_writer(path, resting):
    inode = path.stat().st_ino
    assert "SWMR" in error_of(h5bind_command("repack", path, path, "--force"))
    assert path.stat().st_ino == inode


def test_damage_is_still_damage(path, resting):
    resting.kill()
    resting.wait()
    flip(path, path.read_bytes().rindex(b"OHDR") + 20)
    assert "checksum" in h5bind_command("check", path, "--timeout", 10).out
    assert "checksum" in h5bind_command("tree", path).out
    os.truncate(path, 1000)
    assert "damaged" in h5bind_command("check", path).out
    assert error_of(h5bind_command("show", path, "fixed"))
