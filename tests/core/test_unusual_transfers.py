"""Legitimate but unusual reads, writes and resizes, which must not give or leave wrong values."""

import numpy as np
import pytest

import h5bind

NESTED = np.dtype((np.dtype(("i4", (2,))), (3,)))


@pytest.mark.parametrize("is_virtual", [False, True])
def test_repeated_points_of_a_first_write_leave_the_fill_value_elsewhere(file, is_virtual):
    dataset = source = file.create_dataset("x", (2, 2), "i4", fillvalue=-1)
    if is_virtual:
        layout = h5bind.VirtualLayout((2, 2), "i4")
        layout[:] = h5bind.VirtualSource(source)
        dataset = file.create_virtual_dataset("virtual", layout)
    dataset[[0, 0, 1, 1], [0, 0, 1, 1]] = [1, 2, 3, 4]
    assert source[:].tolist() == [[2, -1], [-1, 4]]


def test_repeated_points_of_a_first_write_show_no_deleted_values(file):
    file["deleted"], file["later"] = np.full(5000, 7, "i4"), np.ones(5000)
    del file["deleted"]
    dataset = file.create_dataset("x", (50, 100), "i4")
    dataset[np.zeros(6000, int), np.zeros(6000, int)] = 1
    assert dataset[:].sum() == 1


@pytest.mark.parametrize("compression", [None, "gzip", "szip"])
def test_a_refused_resize_erases_nothing(file, compression):
    if compression and compression not in h5bind.filters.encode:
        pytest.skip(f"libhdf5 cannot write {compression}")
    values = np.ones((64, 64), "i4")
    dataset = file.create_dataset("x", data=values, chunks=(32, 32), compression=compression)
    with pytest.raises(RuntimeError):
        dataset.resize((40, 100))
    np.testing.assert_array_equal(dataset[:], values)


@pytest.mark.parametrize("stored", ["S5", h5bind.string_dtype()], ids=str)
@pytest.mark.parametrize(("wanted", "error"), [(str, TypeError), (bytes, ValueError)])
def test_strings_are_not_cut_to_a_dtype_without_a_length(file, stored, wanted, error):
    strings = file.create_dataset("strings", data=[b"hello"], dtype=stored)
    records = file.create_dataset("records", data=np.array([(b"hello",)], [("s", stored)]))
    with pytest.raises(error, match="without a length"):
        strings.astype(wanted)[:]
    with pytest.raises(error, match="without a length"):
        records.astype([("s", wanted)])[:]
    assert np.asarray(strings, wanted).tolist() == np.array([b"hello"], wanted).tolist()


def test_nested_array_types_keep_their_shape(file):
    values = np.arange(120).reshape(20, 3, 2)
    dataset = file.create_dataset("x", (20,), NESTED)
    dataset[:] = values
    assert [row.tolist() for row in dataset] == values.tolist()
    assert dataset.astype((np.dtype(("f8", (2,))), (3,)))[:].tolist() == values.tolist()


@pytest.mark.parametrize("change", [lambda values: values / 2, np.ndarray.tolist])
def test_a_loop_gives_what_a_patched_getitem_does(file, monkeypatch, change):
    values = file["x"] = np.arange(40).reshape(20, 2)
    read = h5bind.Dataset.__getitem__
    monkeypatch.setattr(h5bind.Dataset, "__getitem__", lambda self, key: change(read(self, key)))
    np.testing.assert_array_equal(list(file["x"]), change(values))


@pytest.mark.parametrize("text", ["S3", h5bind.string_dtype()], ids=str)
@pytest.mark.parametrize("shape", [(), (2,)], ids=str)
def test_modifying_some_fields_of_an_attribute_keeps_the_others(file, text, shape):
    expected = np.zeros(shape, [("name", text), ("n", "i4"), ("at", [("x", "i4"), ("y", "i4")])])
    expected["name"], expected["n"], expected["at"] = b"abc", 1, 2
    file.attrs["a"] = expected
    file.attrs.modify("a", np.full(shape, 5, [("n", "i2")]))
    file.attrs.modify("a", np.full(shape, 6, [("at", [("y", "i4")])]))
    expected["n"], expected["at"]["y"] = 5, 6
    assert file.attrs["a"].tolist() == expected.tolist()


@pytest.mark.parametrize("chunks", [None, (2,)])
@pytest.mark.parametrize("other", ["f8", h5bind.string_dtype()], ids=["plain", "text"])
def test_some_fields_of_an_array_of_records_leave_the_others(file, chunks, other):
    record = np.dtype([("a", "i4"), ("b", other)])
    kept = 2.5 if other == "f8" else b"kept"
    dataset = file.create_dataset("x", (3,), (record, (2,)), chunks=chunks)
    dataset[:] = np.array([[(1, kept)] * 2] * 3, record)
    dataset[1:] = np.full((2, 2), 7, [("a", "i2")])
    assert dataset[:].tolist() == [[(1, kept)] * 2, [(7, kept)] * 2, [(7, kept)] * 2]
