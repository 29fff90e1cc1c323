"""A mounted file: its handles lead into another file, and it stays open without any."""

import shutil

import pytest
from support.processes import python

import h5bind
from h5bind import h5f


@pytest.fixture
def child(tmp_path):
    with h5bind.File(tmp_path / "child.h5", "w") as opened:
        yield opened


def mount(parent, child):
    parent.require_group("m")
    h5f.mount(parent.id, b"m", child.id)


def test_closing_a_handle_leaves_another_in_its_own_file(file, child):
    for each in file, child:
        each.create_dataset("d", (2,), h5bind.vlen_dtype("i4"))
    with h5bind.File(child.filename, "r+") as again:
        first, second = again["d"], child["d"]
        mount(file, child)
        del first
        second[1] = [5, 6]
        assert (file["d"][1].tolist(), file["m/d"][1].tolist()) == ([], [5, 6])


def test_refreshing_a_handle_leaves_another_in_its_own_file(tmp_path):
    for number in 1, 2:
        with h5bind.File(tmp_path / f"{number}.h5", "w") as file:
            file["d"] = [number]
            file.create_group("m")
    with h5bind.File(tmp_path / "1.h5") as parent, h5bind.File(tmp_path / "2.h5") as child:
        one, other = child["d"], child["d"]
        mount(parent, child)
        one.refresh()
        assert one[0] == other[0] == 2


def test_a_global_flush_covers_every_handle(file, child, tmp_path):
    child.create_dataset("d", (100,), "i4", chunks=(10,), scaleoffset=0)
    with h5bind.File(child.filename, "r+") as again:
        dataset = again["d"]
        dataset[...] = 5
        mount(file, child)
        h5f.flush(file.id, h5f.SCOPE_GLOBAL)
        shutil.copy(child.filename, tmp_path / "copy.h5")
    with h5bind.File(tmp_path / "copy.h5") as copy:
        assert copy["d"][...].tolist() == [5] * 100


def test_a_map_outlives_a_deletion_through_a_mount(file, child):
    child["d"], child["last"] = range(9000), range(999)
    mapped = child["d"].mmap()
    mount(file, child)
    del file["m/d"]
    file["m/new"] = [7] * 9000
    assert mapped.tolist() == list(range(9000))


def test_closing_commits(path, tmp_path):
    code = """
        import os, sys, h5bind
        parent = h5bind.File(sys.argv[2], "w")
        parent.create_group("m")
        with h5bind.File(sys.argv[1], "w", transactional=True) as file:
            file["d"] = [9]
            h5bind.h5f.mount(parent.id, b"m", file.id)
        os._exit(0)
    """
    assert python(code, path, tmp_path / "parent.h5").returncode == 0
    with h5bind.File(path) as file:
        assert file["d"][0] == 9


def test_a_flush_stores_the_chunks_of_the_mounted_file(file, child, tmp_path):
    dataset = child.create_dataset("d", (100,), "i4", chunks=(50,), compression="gzip")
    mount(file, child)
    dataset[:3] = 5
    child.flush()
    shutil.copy(child.filename, tmp_path / "copy.h5")
    with h5bind.File(tmp_path / "copy.h5") as copy:
        assert copy["d"][:4].tolist() == [5, 5, 5, 0]
