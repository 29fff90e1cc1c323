"""Arguments that are rare but legitimate, with h5py as the oracle."""

import h5py
import numpy as np
import pytest
from numpy import s_

import h5bind

GRID = np.arange(1, 21).reshape(4, 5)
CUBE = np.arange(100, 124).reshape(2, 3, 4)
RECORDS = np.array([(1, (2, 3)), (4, (5, 6))], [("a", "i4"), ("b", [("x", "i4"), ("y", "i4")])])
WIDER = np.ones((2, 2), [("b", [("y", "f4"), ("own", "i4")]), ("own", "i4")])
RAGGED = np.array([np.array([1], "i4"), np.array([2, 3], "i4")], h5py.vlen_dtype("i4"))
WORDS = np.array([b"a", b"bc"], h5py.string_dtype())


def assert_as_h5py(program):
    outcomes = []
    for library in (h5py, h5bind):
        with library.File.in_memory() as file:
            outcomes.append(repr(program(library, file)))
    assert outcomes[1] == outcomes[0]


@pytest.mark.parametrize(
    ("data", "array", "in_file", "in_array"),
    [
        (GRID, CUBE, s_[:2, :2], s_[np.array(1), :2, [0, 2]]),
        (GRID, CUBE, s_[:2, :2], s_[True, :2, [0, 2]]),
        (GRID, CUBE, s_[:2, :2], s_[1, :2, (0, 2)]),
        (GRID, GRID[:2] * 10, s_[0], True),
        (GRID, CUBE, s_[1:2, 1:2], s_[1, 1, 1]),
        (GRID, np.arange(3), s_[:1, :2], np.array([True, False, True])),
        (RECORDS, WIDER, s_[:], s_[:1]),
        (RECORDS, WIDER, 1, s_[0, :1]),
        (RECORDS, WIDER, s_[:1], s_[1, 1]),
        (RAGGED, RAGGED[::-1], 1, 1),
        (RAGGED, RAGGED[::-1], 1, s_[1:]),
        (WORDS, WORDS[::-1], 1, 1),
    ],
)
def test_read_direct_fills_the_same_elements_and_fields(data, array, in_file, in_array):
    def program(_, file):
        dest = array.copy()
        file.create_dataset("x", data=data).read_direct(dest, in_file, in_array)
        return dest.tolist()

    assert_as_h5py(program)


@pytest.mark.parametrize(
    ("data", "array", "in_file", "in_array"),
    [
        (GRID, CUBE, s_[:2, :2], s_[np.array(1), :2, [0, 2]]),
        (GRID, CUBE, s_[:2, :2], s_[True, :2, (0, 2)]),
        (RAGGED, RAGGED, 0, 1),
        (WORDS, WORDS, 0, 1),
    ],
)
def test_write_direct_takes_the_same_elements(data, array, in_file, in_array):
    def program(_, file):
        dataset = file.create_dataset("x", data=data)
        dataset.write_direct(array, in_array, in_file)
        return dataset[...].tolist()

    assert_as_h5py(program)


@pytest.mark.parametrize("key", [..., (), (...,), s_[:], s_[:, ...]])
def test_a_region_of_everything_grows_with_its_dataset(key):
    def program(_, file):
        dataset = file.create_dataset("x", data=GRID, maxshape=(None, 5))
        region = dataset.regionref[key]
        dataset.resize(6, axis=0)
        return dataset[region].tolist()

    assert_as_h5py(program)


@pytest.mark.parametrize("level", [4.0, np.float32(2), np.True_, np.False_])
def test_a_gzip_level_of_any_type(level):
    assert_as_h5py(lambda _, f: f.create_dataset("x", 9, "i4", compression=level).compression_opts)


def test_a_shape_may_be_an_iterator():
    assert_as_h5py(lambda _, file: file.create_dataset("x", map(int, "23"), "i4").shape)


def test_a_user_block_may_be_a_whole_float(tmp_path):
    def program(library, _):
        with library.File(tmp_path / "f.h5", "w", userblock_size=1024.0) as file:
            return file.userblock_size

    assert_as_h5py(program)


def test_a_group_copies_itself_under_its_own_name():
    def program(_, file):
        file.create_group("run").copy(".", file.create_group("backup"))
        return list(file["backup"])

    assert_as_h5py(program)


def test_an_unlimited_mapping_takes_numpy_integers():
    def program(library, file):
        source = library.VirtualSource(file.create_dataset("x", data=np.arange(600).reshape(-1, 2)))
        layout = library.VirtualLayout((3,), "i8", maxshape=(None,))
        layout[: library.UNLIMITED] = source[np.int8(-3) : library.UNLIMITED, np.array(1)]
        return file.create_virtual_dataset("v", layout)[:].tolist()

    assert_as_h5py(program)


@pytest.mark.parametrize(("flag", "chunks"), [(np.True_, (100,)), (np.False_, None)])
def test_a_numpy_bool_is_no_chunk_length(flag, chunks):
    with h5bind.File.in_memory() as file:
        assert file.create_dataset("x", (100,), "i4", chunks=flag).chunks == chunks
