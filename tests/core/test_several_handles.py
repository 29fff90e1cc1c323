"""Handles on one file, of which none may spoil another."""

import h5py
import numpy as np
import pytest
from support.processes import python
from support.strategies import assert_same

import h5bind

RECORD = np.dtype([("t", "f8"), ("what", h5bind.string_dtype())])


@pytest.mark.parametrize("commit", ["other.flush()", "other.close()"])
@pytest.mark.parametrize("options", ["", "chunks=(10,), scaleoffset=0", "chunks=(10,)"])
def test_a_commit_covers_what_every_handle_has_written(path, commit, options):
    code = f"""
        import os, sys, h5bind
        with h5bind.File(sys.argv[1], "w") as file:
            file.create_dataset("x", data=[0] * 100, {options})
        file = h5bind.File(sys.argv[1], "a", transactional=True)
        dataset = file["x"]
        dataset[:5] = 7
        other = h5bind.File(sys.argv[1], "a")
        {commit}
        os._exit(0)
    """
    assert python(code, path).returncode == 0
    with h5bind.File(path) as file:
        assert file["x"][:6].tolist() == [7] * 5 + [0]


@pytest.mark.parametrize("mode", ["r", "r+"])
@pytest.mark.parametrize("used_first", [True, False])
def test_records_outlive_the_handle_that_opened_them_first(path, mode, used_first):
    with h5bind.File(path, "w") as file:
        file["g/log"] = np.array([(1.5, "alpha")], RECORD)
    with h5bind.File(path, mode) as kept:
        with h5bind.File(path, mode) as brief:
            first, log = brief["g/log"], kept["g/log"]
            twin = h5bind.Dataset(log.id)
            if used_first:
                assert first[0] == log[0]
        assert log[0]["what"] == twin[0]["what"] == b"alpha"
        assert (log.name, log.file.id.id) == ("/g/log", kept.id.id)
    assert not log and not twin


def test_deleted_records_outlive_the_handle_that_opened_them_first(path):
    with h5bind.File(path, "w") as kept:
        with h5bind.File(path, "r+") as brief:
            first = brief.create_dataset("log", data=np.array([(1.5, "alpha")], RECORD))
            log = kept["log"]
            del brief["log"]
        kept["other"] = np.arange(100)
        assert not first and log[0]["what"] == b"alpha"


@pytest.mark.parametrize("chunks", [None, (1000,)])
def test_the_members_of_a_large_group_are_used_as_soon_as_it_is_copied(tmp_path, chunks):
    values = np.arange(100_000)
    with h5bind.File(tmp_path / "a.h5", "w") as source, h5bind.File(tmp_path / "b.h5", "w") as file:
        for number in range(9):
            source.create_dataset(f"g/{number}", data=values, chunks=chunks)
        source.copy("g", file)
        for dataset in file["g"].values():
            assert_same(dataset[...], values)
            dataset.flush()
    with h5py.File(tmp_path / "b.h5") as file:
        assert_same(file["g/8"][...], values)
