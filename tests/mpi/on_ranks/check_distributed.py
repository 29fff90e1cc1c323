"""create_distributed and read_distributed."""

import numpy as np
import pytest
from together import (
    by_h5py,
    collective_calls,
    comm,
    is_last,
    last,
    open_file,
    rank,
    several_ranks,
    size,
)


def block_of(owner, axis):
    length = [3, 0, 5, 1][owner]
    return np.moveaxis(np.arange(length * 6).reshape(length, 2, 3) + 100 * owner, 0, axis)


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("options", [{}, {"compression": "gzip", "dtype": "f4"}], ids=str)
def test_blocks_are_joined_in_rank_order(file, path, axis, options):
    whole = np.concatenate([block_of(owner, axis) for owner in range(size)], axis)
    with collective_calls(file):
        file.create_distributed("a/x", block_of(rank, axis), axis, **options)
    with by_h5py(file, path) as serial:
        assert np.array_equal(serial["a/x"], whole)
        assert serial["a/x"].dtype == options.get("dtype", whole.dtype)
        assert serial["a/x"].compression == options.get("compression")
    with open_file(path) as again, collective_calls(again):
        share = again["a/x"].read_distributed(axis)
    assert np.array_equal(share, np.array_split(whole, size, axis)[rank])


@pytest.mark.parametrize("writers", range(1, size + 1))
def test_written_by_some_ranks_and_read_by_others(path, writers):
    whole = np.concatenate([block_of(owner, 0) for owner in range(writers)])
    team = comm.Split(rank < writers)
    if rank < writers:
        with open_file(path, "w", comm=team) as file:
            file.create_distributed("x", block_of(rank, 0), compression="gzip")
    team.Free()
    for readers in range(1, size + 1):
        team = comm.Split(rank < readers)
        if rank < readers:
            with open_file(path, comm=team) as file:
                share = file["x"].read_distributed()
            assert np.array_equal(share, np.array_split(whole, readers)[rank])
        team.Free()


def test_empty_blocks(file):
    rows = file.create_distributed("rows", [[1, 2]] if is_last else [])
    assert (rows.shape, rows.dtype) == ((1, 2), np.dtype(int))
    file.flush()
    assert rows.read_distributed().tolist() == ([[1, 2]] if rank == 0 else [])
    nothing = file.create_distributed("nothing", np.zeros((0, 3), "f4"))
    assert nothing.shape == nothing.read_distributed().shape == (0, 3)


def test_the_longest_string_decides(file, path):
    file.create_distributed("x", np.array([b"x" * (rank + 1)]))
    with by_h5py(file, path) as serial:
        assert serial["x"][:].tolist() == [b"x" * (owner + 1) for owner in range(size)]


@several_ranks
@pytest.mark.parametrize(
    ("odd", "kind", "message"),
    [
        ({"local": np.zeros((2, 4))}, ValueError, rf"rank {last} has \(2, 4\)"),
        ({"local": np.zeros((2, 3), "i2")}, ValueError, f"rank {last} has a block of int16"),
        ({"local": [[1], [2, 3]]}, ValueError, f"On rank {last}"),
        ({"axis": 1}, ValueError, f"same axis.*rank {last}"),
        ({"name": "y"}, ValueError, f"same name.*rank {last}"),
        ({"compression": "gzip"}, ValueError, f"same compression.*rank {last}"),
        ({"shape": (2, 3)}, TypeError, f"On rank {last}.*shape"),
    ],
)
def test_one_odd_rank(file, odd, kind, message):
    with pytest.raises(kind, match=message):
        file.create_distributed(
            **{"name": "x", "local": np.zeros((2, 3))} | (odd if is_last else {})
        )
    assert not len(file)


def test_a_block_that_cannot_be_converted_leaves_nothing(file):
    with pytest.raises(TypeError, match=f"rank {last}"):
        file.create_distributed("x", np.array([b"text"] if is_last else [1]), dtype="i4")
    assert not len(file)


def test_a_bad_axis(file):
    dataset = file.create_distributed("x", [rank])
    with pytest.raises(ValueError, match=f"On rank {last}: There is no axis 1"):
        dataset.read_distributed(int(is_last))
