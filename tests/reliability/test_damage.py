"""Damaged files give errors, and whatever crashes or hangs on them is not h5bind's code."""

import json
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import h5bind
from h5bind._core.routes import choice
from h5bind._core.runtime import engine

CAMPAIGN = Path(__file__).with_name("damage") / "run.py"
OURS = ["lzf", "zstd"] if engine.features()["zstd"] else ["lzf"]


def outcomes(part, copies, *options):
    command = [sys.executable, CAMPAIGN, part, str(copies), *options]
    counts = json.loads(subprocess.check_output(command))
    assert sum(counts.values()) == copies and counts["error"] > copies // 4
    return set(counts)


@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_truncated_copies(libver):
    assert outcomes("end", 40, "--libver", libver) == {"error"}


@pytest.mark.parametrize("part", ["chunks", "strings"])
def test_flipped_bits_in_data(part):
    assert outcomes(part, 100) <= {"intact", "error", "other values", "crash in libhdf5"}


def test_flipped_bits_in_metadata():
    libhdf5s = {"crash in libhdf5", "hang in libhdf5", "other values despite a checksum"}
    assert outcomes("metadata", 100) <= {"intact", "error", "other values", *libhdf5s}


@pytest.fixture(params=[True, False], ids=["engine", "library"])
def either_route(request):
    was_on = choice.set_engine(request.param)
    yield
    choice.set_engine(was_on)


@pytest.mark.parametrize("codec", OURS)
@pytest.mark.parametrize("length", [99, 101, 1000])
@pytest.mark.parametrize("dtype", ["i4", h5py.string_dtype()], ids=["numbers", "strings"])
def test_a_chunk_of_the_wrong_length(path, either_route, codec, length, dtype):
    with h5bind.File(path, "w") as file:
        for name, count in (("x", 100), ("other", length)):
            values = np.arange(count).astype(str if dtype != "i4" else dtype).tolist()
            file.create_dataset(name, data=values, dtype=dtype, chunks=count, compression=codec)
    with h5bind.File(path, "r+") as file:
        file["x"].id.write_direct_chunk((0,), file["other"].id.read_direct_chunk((0,))[1])
    with h5bind.File(path) as file:
        with pytest.raises(OSError, match=r"'/x'.*chunk at \(0,\)"):
            file["x"][:]
        assert len(file["other"][:]) == length


@pytest.mark.parametrize("size", [200, 4000])
def test_an_index_that_gives_a_wrong_size_for_an_unfiltered_chunk(path, size):
    with h5bind.File(path, "w") as file:
        file.create_dataset("x", data=np.arange(2000, dtype="i4"), chunks=(100,))
    content = bytearray(path.read_bytes())
    first_key = content.index(b"TREE\x01") + 24
    assert content[first_key : first_key + 4] == (400).to_bytes(4, "little")
    content[first_key : first_key + 4] = size.to_bytes(4, "little")
    path.write_bytes(content)
    with h5bind.File(path) as file:
        if size < 400:
            with pytest.raises(OSError, match="'/x'"):
                file["x"][:100]
        else:  # as if the chunk had been written with padding
            assert file["x"][:100].tolist() == list(range(100))
        assert file["x"][100] == 100
