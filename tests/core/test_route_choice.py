"""A dataset takes the route that is named for it, and the reason is the true one."""

import numpy as np
import pytest
from support.strategies import route

import h5bind
from h5bind._core.routes.choice import explain

NUMBERS = np.arange(8)


@pytest.mark.parametrize(
    ("options", "reads", "writes", "reason"),
    [
        ({"chunks": (4,), "compression": "lzf"}, "engine", "engine", None),
        ({}, "engine", "library", "contiguous"),
        ({"chunks": (4,), "scaleoffset": 0}, "library", "library", "scaleoffset"),
        ({"external": "raw"}, "library", "library", "external"),
        ({"data": 3}, "library", "library", "scalar"),
        ({"data": ["text"]}, "library", "library", "strings"),
    ],
)
def test_routes(file, tmp_path, monkeypatch, options, reads, writes, reason):
    monkeypatch.chdir(tmp_path)
    dataset = file.create_dataset("d", **{"data": NUMBERS} | options)
    *ways, given = explain(dataset.id)
    assert ways == [reads, writes]
    assert given is None if reason is None else reason in given
    with route(reads):
        values = dataset[...]
    with route(writes):
        dataset[...] = values


def test_the_route_follows_the_storage_and_the_file(path):
    with h5bind.File(path, "w", libver="latest") as file:
        dataset = file.create_dataset("d", NUMBERS.shape, NUMBERS.dtype)
        assert explain(dataset.id)[::2] == ("library", "nothing has been written to it")
        dataset[...] = NUMBERS
        assert explain(dataset.id)[0] == "engine"
        file.swmr_mode = True
        assert explain(dataset.id)[::2] == ("library", "its file is open for SWMR")
