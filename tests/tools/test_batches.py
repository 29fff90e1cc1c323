"""`h5bind.batches`."""

import threading
import tracemalloc
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import h5bind


class Watched(h5bind.Dataset):
    """Counts the reads of each chunk."""

    def __init__(self, dataset):
        super().__init__(dataset.id)
        self.reads, self.threads = Counter(), set()

    def __getitem__(self, key):
        self.reads.update(set((np.arange(len(self))[key] // self.chunks[0]).tolist()))
        self.threads.add(threading.get_ident())
        return super().__getitem__(key)


def numbered(file, name, length, width, chunk):
    data = np.repeat(np.arange(length), width).reshape(length, width)
    return file.create_dataset(name, data=data, chunks=(chunk, width), compression="lzf")


def rows_of(epoch):
    return [int(row) for batch in epoch for row in batch[0][:, 0]]


@settings(max_examples=120)
@given(
    length=st.integers(0, 300),
    chunks=st.tuples(st.integers(1, 40), st.integers(1, 400)),
    size=st.integers(1, 70),
    shuffle=st.booleans(),
    drop_last=st.booleans(),
    shards=st.integers(1, 4),
    buffer=st.sampled_from([1, 3000, 20_000, 1 << 28]),
)
def test_each_row_comes_once_and_aligned(length, chunks, size, shuffle, drop_last, shards, buffer):
    numbers = np.arange(length)
    with h5bind.File.in_memory() as file:
        wide = file.append("wide", np.repeat(numbers, 5).reshape(-1, 5), chunks=(chunks[0], 5))
        swapped = file.append("swapped", numbers.astype(">i2"), chunks=chunks[1:], shuffle=True)
        names = file.create_dataset("names", data=[*map(str, numbers)], dtype=h5bind.string_dtype())
        sources = wide, swapped, names.asstr(), swapped.astype("f4"), numbers
        options = {"shuffle": shuffle, "seed": 1, "drop_last": drop_last, "buffer_bytes": buffer}
        epochs = [
            list(h5bind.batches(*sources, size=size, shard=(index, shards), **options))
            for index in range(shards)
        ]
    for epoch in epochs:
        assert all(len(batch[0]) == size for batch in epoch[: None if drop_last else -1])
        for first, *others in epoch:
            assert 0 < len(first) <= size
            assert [other.dtype for other in others] == [">i2", object, "f4", int]
            assert all([int(row) for row in other] == first[:, 4].tolist() for other in others)
    shares = [rows_of(epoch) for epoch in epochs]
    rows = [row for share in shares for row in share]
    assert len(set(rows)) == len(rows)
    if drop_last:
        assert {len(epoch) for epoch in epochs} == {length // shards // size}
    else:
        assert (sorted(rows) if shuffle else rows) == numbers.tolist()
        assert max(map(len, shares)) - min(map(len, shares)) <= 1


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("others", [(1, 1000), (100, 64), (100, 24)], ids=str)
def test_a_chunk_is_read_once_and_in_the_background(file, shuffle, others):
    datasets = [
        Watched(numbered(file, "images", 6000, 128, 16)),
        Watched(numbered(file, "others", 6000, *others)),
    ]
    epoch = h5bind.batches(*datasets, size=50, shuffle=shuffle, buffer_bytes=2 << 20)
    assert sorted(rows_of(epoch)) == list(range(6000))
    for dataset in datasets:
        assert dataset.reads == Counter(range(dataset.id.get_num_chunks()))
        assert threading.get_ident() not in dataset.threads


def test_reading_goes_on_while_a_batch_is_in_use(file):
    ahead = threading.Event()

    class Signalling(h5bind.Dataset):
        def __getitem__(self, key):
            if key.start:
                ahead.set()
            return super().__getitem__(key)

    dataset = Signalling(numbered(file, "data", 100, 1, 10).id)
    epoch = h5bind.batches(dataset, size=10, buffer_bytes=160)
    next(epoch)
    assert ahead.wait(60)
    assert len(list(epoch)) == 9


def test_seeds_and_mixing(file):
    dataset = numbered(file, "data", 8000, 128, 8)

    def epoch(seed):
        options = {"shuffle": True, "seed": seed, "buffer_bytes": 4 << 20}
        return rows_of(h5bind.batches(dataset, size=32, **options))

    rows = epoch(1)
    assert rows == epoch(1) != epoch((1, 2))
    assert epoch(None) != epoch(None)
    # Data that is sorted by class comes out mixed, from the first batch to the last.
    classes = np.reshape(rows, (-1, 32)) // 2000
    assert min(len(set(batch)) for batch in classes) >= 3
    assert np.mean(np.abs(np.diff(rows)) == 1) < 0.01


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("ragged", [False, True])
def test_memory_stays_near_the_buffer(file, shuffle, ragged):
    dtype = h5bind.vlen_dtype("u1") if ragged else "u1"
    dataset = file.append("data", np.ones((1000, 20_000), "u1"), dtype=dtype)
    h5bind.batches  # its import is not to be counted
    tracemalloc.start()
    try:
        epoch = h5bind.batches(dataset, size=4, shuffle=shuffle, buffer_bytes=2_000_000)
        assert sum(len(batch) for (batch,) in epoch) == 1000
        assert tracemalloc.get_traced_memory()[1] < 4_000_000
    finally:
        tracemalloc.stop()


def test_a_failed_read_reaches_the_loop(file):
    dataset = numbered(file, "data", 100, 1, 10)
    dataset.id.write_direct_chunk((90, 0), b"\xff" * 5)
    with pytest.raises(OSError, match="/data"):
        list(h5bind.batches(dataset, size=10, buffer_bytes=160))


def test_ctrl_c_while_the_thread_starts_ends_it(monkeypatch):
    def interrupted(thread):
        start(thread)
        started.append(thread)
        raise KeyboardInterrupt

    start, started = threading.Thread.start, []
    monkeypatch.setattr(threading.Thread, "start", interrupted)
    with pytest.raises(KeyboardInterrupt):
        next(h5bind.batches(np.arange(9), size=2))
    started[0].join(10)
    assert not started[0].is_alive()


def test_leaving_early_ends_the_thread(file):
    for _ in h5bind.batches(numbered(file, "data", 100, 1, 10), size=10, buffer_bytes=160):
        threads = [it for it in threading.enumerate() if it.name.startswith("h5bind-batches")]
        break
    assert threads
    for thread in threads:
        thread.join(60)
        assert not thread.is_alive()


def test_mistakes_are_refused_at_the_call(file):
    file["x"], file["y"], file["scalar"] = np.zeros(5), np.zeros(4), 1
    with pytest.raises(ValueError, match="'/x' in .* has 5, '/y' in .* has 4"):
        h5bind.batches(file["x"], file["y"], size=2)
    for datasets in [(), (file,), (file["scalar"],), ("x",)]:
        with pytest.raises(TypeError, match="dataset"):
            h5bind.batches(*datasets, size=2)
    for options, complaint in [
        ({"size": 0}, "size"),
        ({"shard": (2, 2)}, "index < count"),
        ({"shard": (0, 2), "shuffle": True}, "need a seed"),
    ]:
        with pytest.raises(ValueError, match=complaint):
            h5bind.batches(file["x"], **{"size": 2} | options)


def test_what_would_give_other_values_than_an_array_is_refused():
    class Series:
        """Like pandas', it takes a list for labels and a slice for positions."""

        shape, dtype = (3,), np.dtype(int)

        def __getitem__(self, key):
            return np.arange(3)[key] if isinstance(key, slice) else np.arange(3)[::-1][key]

    with pytest.raises(TypeError, match="not Series: see numpy.asarray"):
        h5bind.batches(np.arange(3), Series(), size=2, shuffle=True)
    with pytest.raises(TypeError, match="mask"):
        h5bind.batches(np.ma.masked_equal([1, 2, 3], 2), size=2)


def test_no_thread_holds_the_datasets_once_an_epoch_has_ended(file):
    """It would keep a file behind an external link locked after `close()`."""
    dataset = file.create_dataset("x", data=np.arange(4))
    before = set(threading.enumerate())
    for _ in range(20):
        during = set()
        for _ in h5bind.batches(dataset, size=1, shuffle=False):
            during |= set(threading.enumerate()) - before
        assert [thread.is_alive() for thread in during] == [False]
