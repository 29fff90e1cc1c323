"""`Dataset.append` and `Group.append`."""

import array
import warnings
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest

import h5bind


@pytest.fixture
def table(file):
    return file.create_dataset("table", data=[[0, 1, 2]], maxshape=(None, 3), chunks=(4, 3))


def test_one_item_many_and_none(file, path, table):
    table.append([3, 4, 5])
    table.append(np.arange(6, 24).reshape(6, 3))
    table.append([[24, 25, 26]])
    for nothing in ([], np.empty((0, 3))):
        table.append(nothing)
    file.close()
    with h5py.File(path) as theirs:
        assert np.array_equal(theirs["table"], np.arange(27).reshape(9, 3))


@pytest.mark.parametrize(
    ("dtype", "one", "many", "expected"),
    [
        ("f4", 1.5, [2, 3], [1.5, 2, 3]),
        (h5bind.string_dtype(), "é", ["a", "bc"], ["é".encode(), b"a", b"bc"]),
        ("i2,f4", (1, 0.5), [(2, 1.5), (3, 2.5)], [(1, 0.5), (2, 1.5), (3, 2.5)]),
        ("(2,)i4", [1, 2], [[3, 4], [5, 6]], [[1, 2], [3, 4], [5, 6]]),
        (h5bind.vlen_dtype("i4"), [1, 2], [[3], [4, 5, 6]], [[1, 2], [3], [4, 5, 6]]),
        (h5bind.vlen_dtype("i4"), [], [[3, 4], [5, 6]], [[], [3, 4], [5, 6]]),
    ],
    ids=["numbers", "strings", "records", "arrays", "ragged", "ragged and even"],
)
@pytest.mark.parametrize("many_first", [False, True])
def test_every_kind_of_item(file, dtype, one, many, expected, many_first):
    for rows in (many, one) if many_first else (one, many):
        dataset = file.append("data", rows, dtype=dtype)
    found = [item if isinstance(item, bytes) else item.tolist() for item in dataset[:]]
    assert found == (expected[1:] + expected[:1] if many_first else expected)


@pytest.mark.parametrize("rows", [7, [1, 2], [[1], [2]], np.zeros((1, 1, 3)), [[1, 2, 3], [4]]])
def test_another_shape_is_not_broadcast(table, rows):
    with pytest.raises(ValueError, match="/table.*test.h5"):
        table.append(rows)
    assert table.shape == (1, 3)


def test_a_failed_write_leaves_the_length(file, table):
    with pytest.raises(TypeError):
        table.append(np.array([["a", "b", "c"]]))
    names = file.append("names", ["a"])
    with pytest.raises(ValueError):
        names.append(["b", "c\0"])
    assert (table[:].tolist(), names[:].tolist()) == ([[0, 1, 2]], [b"a"])


def test_an_interrupt_leaves_the_length_and_no_remains(table):
    class Interrupted(h5bind.Dataset):
        def __setitem__(self, key, value):
            super().__setitem__(key, value)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Interrupted(table.id).append(np.ones((9, 3)))
    assert len(table) == 1
    table.resize(10, axis=0)
    assert not table[1:].any()


def test_what_cannot_grow_says_why(file, path, table):
    file["fixed"], file["scalar"] = [1], 1
    file.create_dataset("limited", data=[1], maxshape=(2,))
    for name, limit in [("fixed", 1), ("limited", 2)]:
        with pytest.raises(ValueError, match=f"/{name}.*only {limit} item.*maxshape"):
            file[name].append([2, 3])
        assert len(file[name]) == 1
    with pytest.raises(TypeError, match="no axis"):
        file["scalar"].append(1)
    with pytest.raises(TypeError, match="group, not a dataset"):
        file.append("/", 1)
    file.close()
    with h5bind.File(path) as readable, pytest.raises(OSError, match="mode 'r'"):
        readable["table"].append([1, 2, 3])


def test_a_group_creates_on_first_use(file):
    for step in range(3):
        file.append("log/loss", 1 / 2**step)
        file.append("blocks", np.full((2, 5), step, "u1"), compression="gzip")
        file.append("images", np.full((4, 4), step), chunks=(8, 4, 4))
        file.append("limited", [step, step], maxshape=(3, 2))
        file.append("labels", "cat")
    assert file["log/loss"][:].tolist() == [1, 0.5, 0.25]
    blocks = file["blocks"]
    assert (blocks.shape, blocks.maxshape) == ((6, 5), (None, 5))
    assert (blocks.dtype, blocks.compression) == ("u1", "gzip")
    assert file["images"][:, 0, 0].tolist() == file["limited"][:, 1].tolist() == [0, 1, 2]
    assert file["labels"].asstr()[:].tolist() == ["cat"] * 3


def test_fractions_after_a_first_integer_are_not_dropped_in_silence(file):
    file.append("loss", 1)
    with warnings.catch_warnings(action="error"):
        file.append("loss", [2.0])
        file.append("loss", 3.5, dtype="i8")
        with pytest.raises(h5bind.DataLossWarning, match="'/loss' .* fractions are dropped"):
            file.append("loss", 0.5)
    assert file["loss"][...].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("first", "exact", "rounded"),
    [
        (1, array.array("d", [2]), array.array("d", [2.5])),
        (True, 0, 7),
        (0.5, 2**53, 2**53 + 1),
        (np.float32(0.5), np.array([0.1]), np.array([2**24 + 1])),
        (np.datetime64("2024-01-01"), "2024-01-02", "2024-01-02T12:30"),
        (np.datetime64("2024-01-01"), np.datetime64("NaT", "m"), np.datetime64("2024-01-01T12:30")),
        (np.timedelta64(1, "s"), np.timedelta64(2000, "ms"), np.timedelta64(-1500, "ms")),
        (np.ones(1, "f4,i4"), (0.1, 2.0), (0.1, 2.5)),
        (np.ones(1, "f4,i4"), [(0.1, 2)], [(0.1, 2), (0.1, 2.5)]),
        (np.ones(1, "f4,i4"), np.ones(1, "f8,f8"), np.full(1, 0.5, "f8,f8")),
    ],
)
def test_no_first_type_rounds_later_rows_in_silence(file, first, exact, rounded):
    file.append("log", first)
    with warnings.catch_warnings(action="error"):
        file.append("log", exact)
        with pytest.raises(h5bind.DataLossWarning, match="pass a dtype"):
            file.append("log", rounded)
    assert len(file["log"]) == 2


@pytest.mark.parametrize("rows", [5, [3, 4.5], [[3, 4.5]], np.array([3, 4.5]), [(1, 2), 3]])
def test_a_number_is_not_spread_over_a_record(file, rows):
    with pytest.raises(ValueError, match="A record is a tuple.*/log"):
        file.append("log", rows, dtype="i4,f4")
    log = file.append("log", (1, 2.5), dtype="i4,f4")
    with pytest.raises(ValueError, match="A record is a tuple.*/log"):
        log.append(rows)
    log.append([log[0]])
    assert log[...].tolist() == [(1, 2.5)] * 2


def test_a_failed_first_use_creates_nothing(file):
    for rows, options in [([object()], {}), ([1], {"compression": "no"}), ([1], {"shape": 1})]:
        with pytest.raises((TypeError, ValueError), match="data"):
            file.append("data", rows, **options)
    assert list(file) == []


def test_threads_lose_and_split_nothing(file):
    def work(thread):
        for n in range(150):
            file.append("data", [[thread, n, 0], [thread, n, 1]], compression="gzip", chunks=(7, 3))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    pairs = file["data"][:].reshape(-1, 2, 3)
    assert np.array_equal(pairs[:, 1] - pairs[:, 0], [[0, 0, 1]] * 600)
    for thread in range(4):
        assert pairs[pairs[:, 0, 0] == thread, 0, 1].tolist() == list(range(150))
