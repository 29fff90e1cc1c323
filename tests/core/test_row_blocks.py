"""`for row in dataset` reads ahead, and must not let that show."""

import h5py
import numpy as np
import pytest
from support.comparison import assert_equivalent
from support.strategies import assert_same

import h5bind
from h5bind._core.routes import transfer_parts

TABLE = np.arange(600).reshape(200, 3)
TEXT, RAGGED = h5py.string_dtype(), h5py.vlen_dtype("i2")
RECORD = np.dtype([("n", ">i2"), ("pair", "f4", 2), ("inner", [("s", "S3")])], align=True)


def advanced(dataset, count=40):
    """Return an iterator that is in the middle of a block."""
    rows = iter(dataset)
    for _ in range(count):
        next(rows)
    return rows


@pytest.mark.parametrize("options", [{}, {"chunks": True, "compression": "gzip"}], ids=str)
@pytest.mark.parametrize("shape", [(50,), (50, 2, 3)], ids=str)
@pytest.mark.parametrize("dtype", ["u1", ">f8", "?", "S4", "c8", "V5", "(2,)i2", RECORD], ids=str)
def test_rows_are_those_of_indexing(path, dtype, shape, options):
    values = np.zeros(shape, dtype)
    raw = values.reshape(-1).view("u1")
    raw[:] = np.random.default_rng(0).integers(0, 2, raw.size)
    with h5py.File(path, "w") as file:
        file.create_dataset("d", shape, dtype, **options)[...] = values
    with h5bind.File(path) as file:
        dataset = file["d"]
        for index, row in zip(range(50), dataset, strict=True):
            assert type(row) is type(dataset[index])
            assert_same(np.asarray(row), np.asarray(dataset[index]))
            assert not isinstance(row, np.ndarray) or row.flags.owndata


def test_many_rows_take_few_reads(file):
    dataset = file.create_dataset("d", data=TABLE)
    before = sum(transfer_parts.transfers_by_route().values())
    assert np.array_equal(list(dataset), TABLE)
    assert sum(transfer_parts.transfers_by_route().values()) - before < 10


def objects(dtype, shape):
    values = np.zeros(shape, dtype)
    for field in [values[name] for name in values.dtype.names or ()] or [values]:
        item = h5py.check_vlen_dtype(field.dtype)
        for n, index in enumerate(np.ndindex(field.shape) if item else ()):
            field[index] = b"%d" % n if item is str else np.arange(n % 5, dtype=item)
    return values


@pytest.mark.parametrize("shape", [(200,), (200, 2)], ids=str)
@pytest.mark.parametrize(
    "dtype", [TEXT, RAGGED, (TEXT, (2,)), [("n", "u1"), ("name", TEXT), ("row", RAGGED)]], ids=str
)
def test_rows_of_variable_length(file, dtype, shape):
    dataset = file.create_dataset("d", shape, dtype)
    dataset[...] = objects(dtype, shape)
    before = sum(transfer_parts.transfers_by_route().values())
    rows = list(dataset)
    assert sum(transfer_parts.transfers_by_route().values()) - before < 15
    for index, row in zip(range(200), rows, strict=True):
        assert_equivalent(row, dataset[index])
        assert not isinstance(row, np.ndarray) or row.flags.owndata


def test_heavy_rows_are_not_read_ahead(file):
    dataset = file.create_dataset("d", data=[b"x" * 600_000] * 10)
    before = sum(transfer_parts.transfers_by_route().values())
    assert list(dataset) == [b"x" * 600_000] * 10
    assert sum(transfer_parts.transfers_by_route().values()) - before == 10


def test_a_later_string_shows_a_write(file):
    dataset = file.create_dataset("d", data=[b"old"] * 100)
    rows = advanced(dataset)
    dataset[41] = b"new"
    assert list(rows) == [b"old", b"new"] + [b"old"] * 58


@pytest.mark.parametrize("way", ["handle", "low level", "virtual", "new map", "old map"])
def test_a_later_row_shows_a_write(file, way):
    dataset = target = file.create_dataset("d", data=TABLE)
    if way == "old map":
        target = dataset.mmap("r+")
    if way == "virtual":
        layout = h5bind.VirtualLayout(TABLE.shape, TABLE.dtype)
        layout[...] = h5bind.VirtualSource(dataset)
        target = file.create_virtual_dataset("v", layout)
    rows = advanced(dataset)
    if way == "new map":
        target = dataset.mmap("r+")
    if way == "low level":
        dataset.id.write(h5bind.h5s.ALL, h5bind.h5s.ALL, -TABLE)
    else:
        target[...] = -TABLE
    assert np.array_equal(list(rows), -TABLE[40:])


def test_later_rows_follow_the_shape(file):
    dataset = file.create_dataset("d", data=TABLE, maxshape=(None, None), chunks=(64, 8))
    rows = advanced(dataset)
    dataset.resize((200, 4))
    assert next(rows).tolist() == [*TABLE[40], 0]
    dataset.resize((42, 4))
    assert next(rows).tolist() == [*TABLE[41], 0]
    with pytest.raises(IndexError):
        next(rows)


def test_closing_the_file_ends_the_loop(file):
    rows = advanced(file.create_dataset("d", data=TABLE))
    file.close()
    with pytest.raises(ValueError, match="closed"):
        next(rows)


def test_the_rows_in_front_of_a_damaged_chunk_arrive(file):
    dataset = file.create_dataset("d", data=TABLE, chunks=(10, 3), compression="gzip")
    dataset.id.write_direct_chunk((50, 0), b"damaged")
    rows = advanced(dataset, 49)
    assert next(rows).tolist() == TABLE[49].tolist()
    with pytest.raises(OSError, match=r"\(50, 0\)"):
        next(rows)


def test_a_subclass_is_asked_for_each_row(file):
    class Summed(h5bind.Dataset):
        def __getitem__(self, index):
            return super().__getitem__(index).sum()

    assert list(Summed(file.create_dataset("d", data=TABLE).id)) == TABLE.sum(axis=1).tolist()
