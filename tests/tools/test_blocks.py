"""The blocks in which the tools go through datasets."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import h5bind
from h5bind._tools import blocks


@st.composite
def layouts(draw):
    shape = draw(st.lists(st.integers(1, 12), min_size=1, max_size=3))
    chunks = draw(st.none() | st.tuples(*(st.integers(1, length) for length in shape)))
    if chunks is None:
        return {"shape": shape}
    growing = draw(st.integers(0, len(shape)))
    return {
        "shape": shape,
        "chunks": chunks,
        "maxshape": [None if axis == growing else length for axis, length in enumerate(shape)],
        "compression": draw(st.sampled_from([None, "gzip"])),
    }


@given(layouts(), st.sampled_from([None, "latest"]), st.integers(1, 300), st.randoms())
def test_blocks_cover_once(path, monkeypatch, layout, libver, room, random):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", room)
    with h5bind.File(path, "w", libver=libver) as file:
        dataset = file.create_dataset("x", dtype="u1", **layout)
        stored = np.zeros(dataset.shape, int)
        for piece in dataset.iter_chunks() if dataset.chunks else [...]:
            if random.random() < 0.6:
                dataset[piece] = stored[piece] = 1
        largest = max(room, np.prod(dataset.chunks) if dataset.compression else 0)
        for walk, expected in [(blocks.blocks, 1), (blocks.stored_blocks, stored)]:
            visits = np.zeros(dataset.shape, int)
            for block in walk(dataset):
                visits[block] += 1
                assert visits[block].size <= largest
            assert (visits == expected).all()


@pytest.mark.parametrize(("data", "expected"), [(5, [()]), ([], []), (h5bind.Empty("f"), [])])
def test_datasets_without_extent(file, data, expected):
    file["x"] = data
    assert list(blocks.blocks(file["x"])) == list(blocks.stored_blocks(file["x"])) == expected


def test_a_huge_dataset_with_one_chunk(file):
    dataset = file.create_dataset("x", (10**8, 10**8), "u1", chunks=(10, 10))
    dataset[25, 10**7] = 1
    assert list(blocks.stored_blocks(dataset)) == [np.s_[20:30, 10**7 : 10**7 + 10]]


@given(st.lists(st.integers(1, 5), max_size=4), st.data())
def test_a_span_covers_its_elements_once_and_in_order(shape, data):
    numbers = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    start, stop = (data.draw(st.integers(0, numbers.size)) for _ in range(2))
    found = list(blocks.span(tuple(shape), start, stop))
    assert [n for block in found for n in np.ravel(numbers[block])] == list(range(start, stop))
    assert len(found) <= max(2 * len(shape) - 1, 1)


def test_long_strings_make_short_blocks(file):
    file["x"] = ["x" * 100_000] * 200
    assert blocks.block_shape(file["x"])[0] * 100_000 <= blocks.BLOCK_BYTES
