"""Reads and writes, collective and independent."""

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
    synchronize,
)

import h5bind
from h5bind._core.routes.choice import explain

STORAGE = {
    "contiguous": {},
    "chunked": {"chunks": (3, 4)},
    "gzip": {"chunks": (3, 4), "compression": "gzip", "shuffle": True},
    "lzf": {"chunks": (3, 4), "compression": "lzf"},
    "checksum": {"chunks": (3, 4), "fletcher32": True, "maxshape": (None, None)},
}
any_storage = pytest.mark.parametrize("storage", STORAGE.values(), ids=STORAGE)
TABLE = np.arange(size * 4 * 10).reshape(-1, 10)
MINE = slice(4 * rank, 4 * rank + 4)


@any_storage
@pytest.mark.parametrize("dtype", ["i8", "f4", ">i2"])
def test_each_rank_writes_and_reads_its_rows(file, path, storage, dtype):
    dataset = file.create_dataset("x", TABLE.shape, dtype, **storage)
    with collective_calls(file), dataset.collective:
        dataset[MINE] = TABLE[MINE]
    with collective_calls(file), dataset.collective:
        assert np.array_equal(dataset.astype("f8")[MINE], TABLE[MINE])
    with by_h5py(file, path) as serial:
        assert serial["x"].dtype == dtype
        assert np.array_equal(serial["x"], TABLE)


@any_storage
def test_empty_selections_and_uneven_broadcasts(file, path, storage):
    rows = slice(sum(range(rank + 1)) - rank, sum(range(rank + 1)))  # rank 0 has none
    dataset = file.create_dataset("x", (sum(range(size)) + 5, 10), "i4", **storage)
    with collective_calls(file, 3), dataset.collective:
        dataset[rows] = np.arange(10) * rank
        assert dataset[rows].shape == (rank, 10)
        dataset[-5:, : 10 * is_last] = -1
    with by_h5py(file, path) as serial:
        owners = np.repeat(np.arange(size), np.arange(size))
        assert np.array_equal(serial["x"][:-5], np.outer(owners, np.arange(10)))
        assert (serial["x"][-5:] == -1).all()


@any_storage
def test_nobody_has_anything(file, storage):
    dataset = file.create_dataset("x", data=TABLE, **storage)
    with dataset.collective:
        dataset[:0] = 1
        assert dataset[:0].shape == (0, 10)
    assert np.array_equal(dataset, TABLE)


@any_storage
def test_ranks_make_different_numbers_of_calls(file, path, storage):
    dataset = file.create_dataset("x", (4, 10), "i4", **storage)
    with collective_calls(file, size), dataset.collective:
        for column in range(rank + 1):
            dataset[rank, column] = 1
    with by_h5py(file, path) as serial:
        assert np.array_equal(serial["x"][:size], np.tri(size, 10))


def test_a_large_conversion_is_still_one_call(file):
    length = 1_500_000
    dataset = file.create_dataset("x", (size, length), "f4")
    with collective_calls(file, 2), dataset.collective:
        dataset[rank, : length >> rank] = np.arange(length >> rank, dtype="f8")
        assert np.array_equal(dataset.astype("i8")[rank, : length >> rank], range(length >> rank))


def random_index(rng, shape):
    def along(length):
        start, stop = sorted(rng.integers(0, length + 1, 2))
        kinds = [slice(start, stop), slice(start, stop, 3), slice(stop, start, -2), slice(None)]
        return [*kinds, int(rng.integers(length))][rng.integers(5)]

    rows, columns = (rng.integers(0, length, 6) for length in shape)
    return [
        (along(shape[0]), along(shape[1])),
        (rows, along(shape[1])),
        (along(shape[0]), columns),
        (rows, columns),
        rng.random(shape) < 0.2,
        rng.random(shape[0]) < 0.5,
    ][rng.integers(6)]


@any_storage
@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_random_indices_agree_with_numpy(path, storage, libver):
    """In a round, an element gets the same value from every rank that writes it."""
    rng = np.random.default_rng(size)
    model = np.full((11, 10), 7, "i4")
    with open_file(path, "w", libver=libver) as file:
        dataset = file.create_dataset("x", model.shape, model.dtype, fillvalue=7, **storage)
        for _ in range(12):
            values = rng.integers(0, 10 ** rng.integers(1, 9), model.shape)
            keys = [random_index(rng, model.shape) for _ in range(2 * size)]
            with dataset.collective:
                dataset[keys[rank]] = values[keys[rank]]
            for key in keys[:size]:
                model[key] = values[key]
            synchronize(file)
            with dataset.collective:
                assert np.array_equal(dataset[keys[size + rank]], model[keys[size + rank]])
            assert np.array_equal(dataset[keys[rank]], model[keys[rank]])
        with by_h5py(file, path) as serial:
            assert np.array_equal(serial["x"], model)


@pytest.mark.parametrize("chunks", [(size * 50,), (50,), (7,)])
@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_compressed_chunks_are_rewritten_and_read_back(path, chunks, libver):
    rng = np.random.default_rng(0)
    part = slice(50 * rank, 50 * rank + 50)
    with open_file(path, "w", libver=libver) as file:
        dataset = file.create_dataset("x", (size * 50,), "i8", chunks=chunks, compression="gzip")
        for top in (2, 2**60, 100):  # the chunks grow and shrink
            values = rng.integers(0, top, size * 50)
            with dataset.collective:
                dataset[part] = values[part]
            synchronize(file)
            assert np.array_equal(dataset[::-1], values[::-1])
        with by_h5py(file, path) as serial:
            assert np.array_equal(serial["x"], values)


def test_a_chunk_cache_cannot_go_stale(file):
    options = {"compression": "gzip", "rdcc_nbytes": 2**20}
    assert np.array_equal(file.create_dataset("x", data=TABLE, **options), TABLE)
    dataset = file.require_dataset("x", TABLE.shape, TABLE.dtype, **options)
    with pytest.raises(ValueError, match="without rdcc_nbytes"), dataset.collective:
        dataset[MINE] = 0


@any_storage
def test_fields_and_views(file, path, storage):
    record = np.dtype([("id", "i4"), ("name", "S4"), ("place", "f8", (2,)), ("flag", "?")])
    dataset = file.create_dataset("x", (size * 3, 4), record, **storage)
    with collective_calls(file, 6), dataset.collective:
        dataset[rank::size] = np.array((0, b"old", (rank, 0.5), True), record)
        dataset[rank::size, "id"] = rank + 1
        assert (dataset.fields("id")[rank::size] == rank + 1).all()
        dataset.oindex[[rank], [3, 0]] = dataset.oindex[[rank], [1, 2]]
        assert dataset[rank, 0]["name"] == b"old"
    with by_h5py(file, path) as serial:
        found = serial["x"][:size, 0].tolist()
        assert [(n, name, *place, flag) for n, name, place, flag in found] == [
            (other + 1, b"old", other, 0.5, True) for other in range(size)
        ]


def test_direct_calls_and_whole_reads(file):
    dataset = file.create_dataset("x", TABLE.shape, "i4")
    target = np.zeros((4, 20))
    with collective_calls(file, 2), dataset.collective:
        dataset.write_direct(TABLE, MINE, MINE)
        dataset.read_direct(target, MINE, np.s_[:, ::2])
    assert np.array_equal(target[:, ::2], TABLE[MINE])
    synchronize(file)
    with collective_calls(file), dataset.collective:
        assert np.array_equal(np.asarray(dataset), TABLE)


def test_two_datasets_in_one_block(file):
    first, second = (file.create_dataset(name, (size,), "i4") for name in "ab")
    with collective_calls(file, 2), first.collective, second.collective:
        first[rank] = 1
        if is_last:
            second[:] = 2
    synchronize(file)
    assert (first[:].tolist(), second[:].tolist()) == ([1] * size, [2] * size)


@pytest.mark.parametrize("chunks", [None, (3, 4)])
def test_independent_transfers_need_no_other_rank(file, path, chunks):
    file.create_dataset("x", TABLE.shape, "f4", chunks=chunks)
    for turn in range(size):
        if rank == turn:
            file["x"][MINE] = TABLE[MINE]
            assert np.array_equal(file["x"][MINE], TABLE[MINE])
        comm.Barrier()
    with by_h5py(file, path) as serial:
        assert np.array_equal(serial["x"], TABLE)


@any_storage
@pytest.mark.parametrize(
    ("kind", "call"),
    [
        (IndexError, lambda dataset: dataset[1000]),
        (IndexError, lambda dataset: dataset.__setitem__(1000, 0)),
        (TypeError, lambda dataset: dataset.__setitem__(0, [1, 2, 3])),
        (TypeError, lambda dataset: dataset.__setitem__(0, np.array(["text"]))),
    ],
)
def test_bad_arguments_on_one_rank_are_raised_on_all(file, storage, kind, call):
    dataset = file.create_dataset("x", data=TABLE, **storage)
    with dataset.collective:
        with pytest.raises(kind, match=f"On rank {last}: .*'/x'"):
            call(dataset) if is_last else dataset.__setitem__(MINE, -1)
        assert np.array_equal(dataset[...], TABLE)


@several_ranks
def test_a_read_that_meets_a_write(file):
    dataset = file.create_dataset("x", data=TABLE)
    with pytest.raises(RuntimeError, match=f"write to .* on rank 0.*read .* on rank {last}"):
        with dataset.collective:
            dataset[0] if is_last else dataset.__setitem__(0, 0)


@several_ranks
def test_an_exception_within_a_block_reaches_the_others(file):
    dataset = file.create_dataset("x", (size,), "i4")
    expected = (ZeroDivisionError, "zero") if is_last else (RuntimeError, f"rank {last}: .*zero")
    with pytest.raises(expected[0], match=expected[1]), dataset.collective:
        dataset[rank] = 1 // (last - rank)
    with collective_calls(file), dataset.collective:
        dataset[rank] = 1


@several_ranks
def test_an_independent_write_to_a_compressed_dataset_is_refused(file):
    dataset = file.create_dataset("x", data=TABLE, compression="gzip")
    if is_last:
        with pytest.raises(OSError, match=r"'/x'.*compressed.*with dataset\.collective"):
            dataset[0] = 1
        assert np.array_equal(dataset, TABLE)


@pytest.mark.parametrize("value", ["text", [np.arange(2), np.arange(3)]], ids=["string", "ragged"])
def test_variable_length_data_is_refused(file, value):
    dtype = h5bind.string_dtype() if value == "text" else h5bind.vlen_dtype("i8")
    dataset = file.create_dataset("x", (2,), dtype)
    with pytest.raises(TypeError, match="variable-length.*fixed-length"):
        dataset[:] = value
    with pytest.raises(TypeError, match="variable-length.*fixed-length"), dataset.collective:
        dataset[: 2 * is_last] = value if is_last else np.empty(0, dtype)
    with pytest.raises(TypeError, match="variable-length.*fixed-length"):
        file.create_dataset("y", (2,), dtype, np.broadcast_to(np.array(value, dtype), 2))
    assert list(file) == ["x"]


def test_variable_length_data_can_be_read(path):
    words = [f"wörd {number}" for number in range(size)]
    if rank == 0:
        with h5bind.File(path, "w") as serial:
            serial["x"] = words
    with open_file(path) as file:
        dataset = file["x"]
        assert dataset.asstr()[:].tolist() == words
        with dataset.collective:
            assert dataset.asstr()[1 : rank + 1].tolist() == words[1 : rank + 1]
        with pytest.raises(OSError, match="mode 'r'"), dataset.collective:
            dataset[rank] = "new"


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_growing_and_shrinking(file, path, compression):
    options = {"maxshape": (None, size), "chunks": (2, size), "compression": compression}
    dataset = file.create_dataset("x", (0, size), "i4", fillvalue=-1, **options)
    for step in range(5):
        dataset.resize(step + 1, axis=0)
        with collective_calls(file), dataset.collective:
            dataset[step, rank] = step
    dataset.resize(3, axis=0)
    dataset.resize(4, axis=0)
    dataset.append([9] * size)
    file.append("x", [[8] * size])
    with by_h5py(file, path) as serial:
        assert serial["x"][:].T.tolist() == [[0, 1, 2, -1, 9, 8]] * size


@pytest.mark.parametrize(
    ("compression", "chunks", "rows"),
    [(None, (3, 4), len(TABLE) - 2), ("gzip", (3, 4), len(TABLE) - 2), ("gzip", TABLE.shape, 0)],
)
def test_what_is_cut_off_does_not_return(path, compression, chunks, rows):
    """Every rank trims the same chunks. A race between them takes a few turns to show."""
    for turn in range(1, 11):
        with open_file(path, "w", libver="latest") as file:
            options = {"chunks": chunks, "compression": compression, "fillvalue": -1}
            dataset = file.create_dataset("x", TABLE.shape, "i8", **options)
            with dataset.collective:
                dataset[MINE] = TABLE[MINE] * turn
            dataset.resize(rows, axis=0)
            file["other"] = TABLE
            dataset.resize(TABLE.shape)
            with by_h5py(file, path) as serial:
                assert np.array_equal(serial["x"][:rows], TABLE[:rows] * turn)
                assert (serial["x"][rows:] == -1).all()
                assert np.array_equal(serial["other"], TABLE)


@pytest.mark.parametrize("way", ["collective", "independent", "chunked"])
def test_beyond_2_gib(file, path, way):
    length = 2**31 + 2**20 + 3
    chunks = (2**26,) if way == "chunked" else None
    dataset = file.create_dataset("x", (length + size,), "u1", chunks=chunks, fill_time="never")
    values = np.zeros(length if rank == 0 else 1, "u1")
    values[::65537] = np.arange(len(values[::65537])) % 251 + 1
    values[-1] = 255
    part = slice(0, length) if rank == 0 else slice(length + rank, length + rank + 1)
    if way == "independent":
        dataset[part] = values
        found = dataset[part]
    else:
        with collective_calls(file, 2), dataset.collective:
            dataset[part] = values
            found = dataset[part]
    step = 2**24
    blocks = [slice(start, start + step) for start in range(0, len(values), step)]
    assert all(np.array_equal(found[block], values[block]) for block in blocks)
    with by_h5py(file, path) as serial:
        assert np.array_equal(
            serial["x"][part.stop - len(values[-step:]) : part.stop], values[-step:]
        )


@pytest.mark.parametrize("storage", ["gzip", "lzf", "checksum"])
def test_each_rank_decodes_its_own_chunks_of_a_file_that_is_read(path, storage):
    if rank == 0:
        with h5bind.File(path, "w") as serial:
            serial.create_dataset("x", (len(TABLE) + 7, 10), "i8", **STORAGE[storage])[:-7] = TABLE
    comm.Barrier()
    with open_file(path, "r") as file:
        dataset = file["x"]
        assert explain(dataset.id)[0] == "engine"
        if is_last:
            assert np.array_equal(dataset[:-7], TABLE) and not dataset[-7:].any()
        with dataset.collective:
            assert np.array_equal(dataset[MINE], TABLE[MINE])
            assert np.array_equal(dataset.astype("f4")[:rank], TABLE[:rank])
