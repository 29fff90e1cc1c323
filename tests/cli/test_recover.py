"""`h5bind recover` succeeds only for a file that then opens and lists."""

import os

import numpy as np
import pytest
from support.command import error_of, h5bind_command
from support.processes import python
from support.salvaging import flip

import h5bind
from h5bind import h5o


@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_a_writer_that_never_flushed_and_kept_no_journal(path, libver):
    code = """
        import os, sys, h5py, numpy as np
        file = h5py.File(sys.argv[1], "w", libver=sys.argv[2])
        file["x"] = np.ones(10**6)
        os.kill(os.getpid(), 9)
    """
    python(code, path, libver)
    message = error_of(h5bind_command("recover", path))
    assert message.startswith(f"{path} is ") and "`h5bind salvage`" in message


def test_a_member_that_does_not_open(path):
    with h5bind.File(path, "w") as file:
        header = h5o.get_info(file.create_group("a/b").id).addr
    flip(path, header)
    message = error_of(h5bind_command("recover", path))
    assert ": /a/b: " in message and "salvage" in message


def test_a_truncated_file(path):
    h5bind.save(path, {"x": np.arange(1000)})
    os.truncate(path, 5000)
    message = error_of(h5bind_command("recover", path))
    assert "truncated" in message and "salvage" in message


def test_a_torn_file_without_its_journal(path):
    h5bind.save(path, {"x": np.ones(5_000_000)})
    code = """
        import os, sys, h5bind
        file = h5bind.File(sys.argv[1], "a", transactional=True)
        file["x"][:] = 2
        os.kill(os.getpid(), 9)
    """
    python(code, path)
    os.unlink(f"{path}.h5bind-journal")
    message = error_of(h5bind_command("recover", path))
    assert "journal is missing" in message and "salvage" in message


def test_values_and_other_files_are_not_its_concern(path):
    with h5bind.File(path, "w") as file:
        file["link"] = h5bind.ExternalLink("absent.h5", "/")
        chunk = file.create_dataset("x", data=[1], fletcher32=True).id.get_chunk_info(0)
    flip(path, chunk.byte_offset)
    assert h5bind_command("recover", path) == (0, f"{path}: nothing to recover\n", "")


def test_a_file_in_use_needs_no_salvage(file, path):
    message = error_of(h5bind_command("recover", path))
    assert "alive" in message and "salvage" not in message
