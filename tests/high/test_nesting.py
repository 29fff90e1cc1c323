"""Copies and deletions that would overflow libhdf5's stack are refused."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import h5bind
from h5bind._high.operations.nesting import MAX_DEPTH


def nest(group, depth):
    for _ in range(depth):
        group = group.create_group("g")
    return group


def test_ten_thousand_levels(file):
    nest(file, 10_000)
    for source in ("g", file["g"]):
        with pytest.raises(RecursionError, match=r"copy '/g' in .*more than 1000 deep"):
            file.copy(source, "new/copy")
    with pytest.raises(RecursionError, match=r"delete '/g' in .*more than 1000 deep"):
        del file["g"]
    assert list(file) == ["g"]

    file.copy("g", "shallow", shallow=True)
    file["hard"], file["soft"] = file["g"], h5bind.SoftLink("/g")
    del file["hard"], file["soft"]
    assert list(file) == ["g", "shallow"]


@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_the_limit_fits_the_smallest_stack(path, libver):
    with h5bind.File(path, "w", libver=libver) as file:
        deepest = nest(file, MAX_DEPTH)
        usual = threading.stack_size(2 << 20)
        try:
            with ThreadPoolExecutor(1) as pool:
                pool.submit(file.copy, "g", "copy").result()
                assert "copy" + "/g" * (MAX_DEPTH - 1) in file
                pool.submit(file.__delitem__, "copy").result()
        finally:
            threading.stack_size(usual)
        nest(deepest, 1)
        with pytest.raises(RecursionError):
            file.copy("g", "copy")


def test_a_chain_of_links_gets_deep_if_followed_but_not_one_of_references(file, tmp_path):
    previous = file.create_group("0")
    for number in range(1, MAX_DEPTH + 2):
        group = file.create_group(str(number))
        previous["next"], previous.attrs["next"] = h5bind.SoftLink(group.name), group.ref
        previous = group
    with h5bind.File(tmp_path / "other.h5", "w") as other:
        file.copy("0", other)
        with pytest.raises(RecursionError):
            file.copy("1", other, expand_soft=True)
        assert list(other) == ["0"]
        file.copy("0", other, "first", expand_refs=True)
        group, steps = other["first"], 0
        while "next" in group.attrs:
            group, steps = other[group.attrs["next"]], steps + 1
        assert steps == MAX_DEPTH + 1


def test_loops_and_dangling_links_are_not_deep(file):
    inner = nest(file, 3)
    inner["up"], inner["nowhere"] = file["g"], h5bind.SoftLink("/nowhere")
    file.copy("g", "copy", expand_soft=True)
    assert file["copy/g/g/up"] == file["copy"]
    del file["g"]


def test_a_path_of_thousands_of_links(file):
    way = "g/" * 2500
    file[way + "x"] = 1
    assert file[way + "x"].name == f"/{way}x"
    assert way + "x" in file
    assert way + "y/z" not in file
    with pytest.raises(KeyError, match="object 'y' doesn't exist in 'g/g/"):
        file[way + "y/z"]
    with pytest.raises(ValueError, match="g/x' is a dataset, not a group"):
        file.create_group(way + "x/y/z")


def test_the_groups_on_a_deep_way_go_again_after_a_failure(file):
    file.create_group("a")
    compact = h5bind.h5p.create(h5bind.h5p.DATASET_CREATE)
    compact.set_layout(h5bind.h5d.COMPACT)
    with pytest.raises(ValueError, match="compact"):
        file.create_dataset("a/" + "g/" * 2500 + "x", (1 << 20,), "f8", dcpl=compact)
    assert list(file["a"]) == []
