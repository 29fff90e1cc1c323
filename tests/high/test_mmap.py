"""Dataset.mmap."""

import threading

import h5py
import numpy as np
import pytest

import h5bind
from h5bind import h5s, h5t

RECORD = np.dtype([("n", ">i2"), ("x", "f8", (2,)), ("s", "S3")])


@pytest.mark.parametrize("userblock", [None, 1024])
@pytest.mark.parametrize(
    "values",
    [np.arange(12.0).reshape(3, 4), np.arange(5, dtype=">u2"), np.ones(3, RECORD), np.array(2.5)],
    ids=["table", "big-endian", "records", "scalar"],
)
def test_a_map_holds_the_values_and_no_lock(path, values, userblock):
    with h5py.File(path, "w", userblock_size=userblock) as file:
        file["x"] = values
    with h5bind.File(path) as file:
        mapped = file["x"].mmap()
    assert isinstance(mapped, np.memmap) and not mapped.flags.writeable
    assert mapped.dtype == values.dtype and np.array_equal(mapped, values)
    h5py.File(path, "r+").close()


def test_array_elements_become_axes(file):
    dataset = file.create_dataset("x", (2,), np.dtype(("i4", (3,))))
    dataset[1] = [1, 2, 3]
    assert dataset.mmap().tolist() == [[0, 0, 0], [1, 2, 3]]


def test_a_dataset_that_is_written_in_part(file):
    dataset = file.create_dataset("x", (1_000_000,), "i8")
    dataset[0] = 1
    assert dataset.mmap().sum() == 1


@pytest.mark.parametrize("length", [50, 8192, 8193, 50_000])
def test_map_and_dataset_see_each_others_writes(path, length):
    """The lengths lie around that of libhdf5's sieve buffer."""
    rng = np.random.default_rng(length)
    model = np.arange(length)
    with h5bind.File(path, "w") as file:
        dataset = file.create_dataset("x", data=model)
        mapped = dataset.mmap("r+")
        for step in range(200):
            at = int(rng.choice([0, 1, 2, length // 2, length - 2, length - 1]))
            [mapped, dataset, file["x"]][rng.integers(3)][at] = model[at] = -step
            assert np.array_equal(mapped, model)
            if rng.random() < 0.5:
                at = int(rng.choice([0, 1, length - 1]))
                space, found = dataset.id.get_space(), np.zeros(1, model.dtype)
                space.select_hyperslab((at,), (1,))
                dataset.id.read(h5s.create_simple((1,)), space, found)
                assert found[0] == dataset[at] == model[at]
            if step == 100:
                dataset.id.close()
                dataset = file["x"]
    with h5py.File(path) as file:
        assert np.array_equal(file["x"], model)


def odd_float():
    datatype = h5t.IEEE_F32LE.copy()
    datatype.set_ebias(100)
    return datatype


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"data": [1, 2], "chunks": (1,)}, "it is chunked"),
        ({"data": ["a"]}, "variable length"),
        ({"data": np.zeros(0)}, "no elements"),
        ({"data": h5bind.Empty("f4")}, "no elements"),
        ({"shape": (3,), "dtype": "i4"}, "nothing has been written"),
        ({"shape": (3,), "dtype": "i4", "external": "raw"}, "external files"),
        ({"data": [1.0], "dtype": odd_float}, "NumPy has no type"),
    ],
)
def test_what_cannot_be_mapped_says_why(file, options, reason):
    options = {key: value() if callable(value) else value for key, value in options.items()}
    with pytest.raises(ValueError, match=f"'/x' in .*{reason}"):
        file.create_dataset("x", **options).mmap()


@pytest.mark.parametrize(
    ("options", "mode", "reason"),
    [
        ({"mode": "r"}, "r+", "open in mode 'r'"),
        ({"mode": "r+"}, "w+", "must be 'r' or 'r\\+'"),
        ({"mode": "r", "driver": "core"}, "r", "default driver"),
        ({"mode": "r+", "transactional": True}, "r+", "journal"),
    ],
)
def test_files_that_give_no_map(path, options, mode, reason):
    with h5bind.File(path, "w") as file:
        file["x"] = [1, 2]
    with h5bind.File(path, **options) as file, pytest.raises(ValueError, match=reason):
        file["x"].mmap(mode)


@pytest.mark.parametrize("into_the_map", [False, True])
def test_a_dataset_can_be_shifted_through_its_own_map(file, into_the_map):
    values = np.arange(1_000_000)
    dataset = file.create_dataset("d", data=values)
    mapped = dataset.mmap("r+")
    if into_the_map:
        dataset.read_direct(mapped, np.s_[:-1], np.s_[1:])
    else:
        dataset[1:] = mapped[:-1]
    assert np.array_equal(dataset[1:], values[:-1]) and np.array_equal(mapped[1:], values[:-1])


def test_map_and_virtual_dataset_see_each_others_writes(file):
    source = file.create_dataset("source", data=np.zeros(4))
    layout = h5bind.VirtualLayout((4,), "f8")
    layout[:] = h5bind.VirtualSource(source)
    virtual, mapped = file.create_virtual_dataset("virtual", layout), source.mmap("r+")
    assert not virtual[:].any()
    mapped[0], virtual[1] = 1, 2
    assert virtual[:].tolist() == mapped.tolist() == [1, 2, 0, 0]


@pytest.mark.parametrize("deleted", ["g/d", "g"])
@pytest.mark.parametrize("held", [False, True])
def test_a_map_does_not_reach_what_takes_its_datasets_place(path, deleted, held):
    with h5bind.File(path, "w") as file:
        file["g/d"] = np.full(5000, 1)
        mapped = file["g/d"].mmap("r+")
        handle = file[deleted] if held else None
        del file[deleted], handle
        file["new"] = np.full(5000, 2)
        assert set(mapped) == {1}
        mapped[:] = 3
        assert set(file["new"][:]) == {2}
    with h5py.File(path) as file:
        assert set(file["new"][:]) == {2}


def test_a_map_keeps_its_values_when_its_file_is_made_anew(path):
    with h5bind.File(path, "w") as file:
        mapped = file.create_dataset("d", data=np.full(5000, 1)).mmap()
    h5bind.File(path, "w").close()
    assert set(mapped) == {1}


@pytest.mark.parametrize("way", ["link", "stdio"])
def test_a_map_outlives_a_deletion_by_another_way(path, tmp_path, way):
    with h5bind.File(path, "w") as file:
        file["d"], file["last"] = np.arange(9000), np.arange(999)
        mapped = file["d"].mmap()
    with h5bind.File(path, "r+", driver="stdio" if way == "stdio" else None) as file:
        if way == "stdio":
            del file["d"]
        else:
            with h5bind.File(tmp_path / "links.h5", "w") as links:
                links["root"] = h5bind.ExternalLink(path, "/")
                del links["root/d"]
        file["new"] = np.full(9000, 7)
    assert np.array_equal(mapped, np.arange(9000))


@pytest.mark.parametrize("options", [{"transactional": True}, {"driver": "core"}])
def test_an_opening_that_would_miss_the_writes_of_a_map_warns(path, options):
    with h5bind.File(path, "w") as file:
        mapped = file.create_dataset("d", data=[1, 2]).mmap("r+")
    with pytest.warns(h5bind.DataLossWarning, match="let go of the map"):
        h5bind.File(path, "r+", **options).close()
    assert mapped.tolist() == [1, 2]


def test_writing_a_column_leaves_the_others_to_a_map(file):
    dataset = file.create_dataset("d", data=np.zeros((5000, 4), "i8"))
    mapped, rounds = dataset.mmap("r+"), 0

    def write():
        for _ in range(30):
            dataset[:, 0] = 1

    writer = threading.Thread(target=write)
    writer.start()
    while writer.is_alive():
        mapped[:, 1] += 1
        rounds += 1
    assert (mapped[:, :2] == [1, rounds]).all()


def test_a_low_level_transfer_may_use_the_datasets_own_map(file):
    dataset = file.create_dataset("d", data=np.arange(40000).reshape(-1, 2))
    column = dataset.id.get_space()
    column.select_hyperslab((0, 1), (20000, 1))
    dataset.id.write(h5s.create_simple((20000,)), column, dataset.mmap().reshape(-1)[:20000])
    assert np.array_equal(dataset[:, 1], np.arange(20000))


def test_a_links_target_that_is_open_for_reading_gives_a_map(file, tmp_path):
    with h5bind.File(tmp_path / "target.h5", "w") as target:
        target["d"] = [1, 2]
    file["link"] = h5bind.ExternalLink(tmp_path / "target.h5", "/d")
    with h5bind.File(tmp_path / "target.h5"):
        assert file["link"].mmap().tolist() == [1, 2]
