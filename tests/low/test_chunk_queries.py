"""Where chunks are: the answers stay libhdf5's, however often a program asks."""

import itertools

import h5py
import numpy as np
import pytest

import h5bind
from h5bind._low._chunk_queries import written_origins

SHAPE, CHUNK = (30, 45, 4), (1, 2, 2)
PLACES = list(itertools.product(*map(range, (0, 0, 0), SHAPE, CHUNK)))
UNWRITTEN = (None, 0, None, 0)


def listed(dataset):
    found = []
    dataset.id.chunk_iter(found.append)
    return found


def by_index(dataset):
    return [dataset.id.get_chunk_info(index) for index in range(dataset.id.get_num_chunks())]


def by_coordinates(dataset):
    found = map(dataset.id.get_chunk_info_by_coord, PLACES)
    return [chunk for chunk in found if chunk != UNWRITTEN]


def with_gaps(file, **options):
    dataset = file.create_dataset("d", SHAPE, "<i4", chunks=CHUNK, **options)
    values = np.random.default_rng(0).integers(1, 999, SHAPE)
    dataset[:9], dataset[11:, 6:] = values[:9], values[11:, 6:]
    return dataset


@pytest.mark.parametrize("userblock", [0, 512])
@pytest.mark.parametrize(
    ("libver", "maxshape"),
    [
        ("earliest", None),
        *(("latest", limits) for limits in [None, (None, 45, 4), (33, None, 6), (None, None, 4)]),
    ],
)
def test_loops_over_all_chunks(path, libver, maxshape, userblock):
    with h5bind.File(path, "w", libver=libver, userblock_size=userblock) as file:
        values = with_gaps(file, maxshape=maxshape)[...]
    stored = path.read_bytes()
    with h5bind.File(path) as file:
        chunks = listed(file["d"])
        assert len(chunks) == (9 * 23 + 19 * 20) * 2
        assert [file["d"].id.get_chunk_info(index) for index in range(len(chunks))] == chunks
        with pytest.raises(ValueError, match="out of range"):
            file["d"].id.get_chunk_info(len(chunks))
    with h5bind.File(path) as file:
        assert by_coordinates(file["d"]) == sorted(chunks)
        inner = file["d"].id.get_chunk_info_by_coord((0, 1, 1))
        assert inner == chunks[0]._replace(chunk_offset=(0, 1, 1))
    for origin, _, start, _ in chunks:
        assert stored[start : start + 4] == values[origin].tobytes()


@pytest.mark.parametrize("maxshape", [(None, 45, 4), (30, None, 4)])
@pytest.mark.parametrize(
    "change",
    [
        lambda other: other.__setitem__(np.s_[:10], 7),
        lambda other: other.resize((30, 40, 4)),
        lambda other: (other.resize(20, 0), other.resize(30, 0)),
        lambda other: other.id.write_direct_chunk((0, 0, 0), bytes(16), 1),
        lambda other: other.id.write(h5bind.h5s.ALL, h5bind.h5s.ALL, np.ones(SHAPE, "<i4")),
    ],
)
def test_a_change_between_two_loops(path, maxshape, change):
    with h5bind.File(path, "w", libver="latest") as file, h5bind.File(path, "r+") as again:
        dataset, other = with_gaps(file, maxshape=maxshape, compression="gzip"), again["d"]
        before = by_index(dataset)
        assert before == listed(dataset)
        change(other)
        assert by_index(dataset) == listed(dataset) != before
        assert by_coordinates(dataset) == sorted(listed(dataset))


def test_a_huge_shape_with_few_chunks(file):
    dataset = file.create_dataset("d", (1 << 30, 1 << 30), "u1", chunks=(2, 2))
    origins = [(at << 20, at << 21) for at in range(40)]
    for origin in origins:
        dataset[origin] = 1
    for _ in range(20):
        assert [chunk.chunk_offset for chunk in by_index(dataset)] == origins
        assert all(dataset.id.get_chunk_info_by_coord(origin).size == 4 for origin in origins)
        assert dataset.id.get_chunk_info_by_coord((2, 2)) == UNWRITTEN


@pytest.mark.parametrize("maxshape", [(6,), (12,), (None,)])
@pytest.mark.parametrize("filters", [{}, {"compression": "gzip", "fletcher32": True}])
@pytest.mark.parametrize(
    "query",
    [
        lambda dataset: dataset.read_direct_chunk((0,)),
        lambda dataset: dataset.get_num_chunks(),
        lambda dataset: dataset.get_chunk_info(0),
        lambda dataset: dataset.get_chunk_info_by_coord((0,)),
        lambda dataset: dataset.chunk_iter(tuple),
        lambda dataset: dataset.get_storage_size(),
        lambda dataset: dataset.get_space_status(),
    ],
)
def test_a_chunk_that_is_only_in_libhdf5s_cache(path, maxshape, filters, query):
    values = np.arange(6, dtype="f4")
    with h5bind.File(path, "w", libver="latest") as file:
        dataset = file.create_dataset("d", (6,), "f4", chunks=(6,), maxshape=maxshape, **filters)
        assert dataset[-1] == 0
        dataset.id.write(h5bind.h5s.ALL, h5bind.h5s.ALL, values)
        answer = query(dataset.id)
    with h5bind.File(path) as file:
        assert answer == query(file["d"].id)
    with h5py.File(path) as file:
        assert file["d"][...].tolist() == values.tolist()


def test_the_only_chunk_can_be_read_straight_after_it_is_written(path):
    with h5bind.File(path, "w", libver="latest") as file:
        dataset = file.create_dataset(
            "d", (6,), "f4", chunks=(6,), compression="gzip", fletcher32=True
        )
        assert dataset[-1] == 0
        dataset[:] = np.arange(6)
        chunk = dataset.id.read_direct_chunk((0,))
    with h5py.File(path) as file:
        assert chunk == file["d"].id.read_direct_chunk((0,))


@pytest.mark.parametrize("maxshape", [(None, 40), (40, None)])
def test_fill_values_in_libhdf5s_cache_are_no_chunks(path, maxshape):
    with h5bind.File(path, "w", libver="latest") as file:
        dataset = file.create_dataset(
            "d", (40, 40), "i4", chunks=(2, 2), maxshape=maxshape, fillvalue=7
        )
        dataset[4:] = 1
        origins = sorted(itertools.product(range(4, 40, 2), range(0, 40, 2)))
        for ask in (
            lambda: [chunk.chunk_offset for chunk in by_index(dataset)],
            lambda: np.reshape(written_origins(dataset.id), (-1, 2)).tolist(),
        ):
            dataset.id.read(h5bind.h5s.ALL, h5bind.h5s.ALL, np.empty((40, 40), "i4"))
            assert sorted(map(tuple, ask())) == origins
