"""Datasets: creation options, properties, views and attributes, with h5py as the oracle."""

import subprocess
import sys

import h5py
import numpy as np
import pytest
from support.comparison import assert_equivalent
from support.strategies import FEATURES, assert_same, route

import h5bind

CUBE = np.arange(60).reshape(3, 4, 5)
PROPERTIES = [
    "shape",
    "dtype",
    "ndim",
    "size",
    "nbytes",
    "maxshape",
    "chunks",
    "compression",
    "compression_opts",
    "shuffle",
    "fletcher32",
    "scaleoffset",
    "fillvalue",
    "external",
    "is_virtual",
    "is_scale",
    "filter_ids",
    "filter_names",
    "_filters",
]


@pytest.fixture
def both(tmp_path):
    with h5bind.File(tmp_path / "ours", "w") as ours, h5py.File(tmp_path / "theirs", "w") as theirs:
        yield ours, theirs


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compression": "gzip", "compression_opts": 9, "shuffle": True, "fletcher32": True},
        {"compression": 1, "maxshape": (None, 4, 8), "fillvalue": -1},
        {"compression": True, "fill_time": "never"},
        {"compression": "lzf"},
        {"compression": "szip", "compression_opts": ("ec", 4)},
        {"scaleoffset": 8, "track_times": True, "track_order": True},
    ],
    ids=str,
)
def test_properties(both, options):
    ours, theirs = (
        file.create_dataset("d", data=CUBE, chunks=(3, 4, 5) if options else None, **options)
        for file in both
    )
    for name in PROPERTIES:
        assert_equivalent(getattr(ours, name), getattr(theirs, name), what=name)
    assert repr(ours) == repr(theirs)
    assert_same(ours[...], CUBE)


@pytest.mark.parametrize(
    "use",
    [
        lambda h5, d: d[0, :, [1, 2]],
        lambda h5, d: d[True, np.uint8(1), np.array(2)],
        lambda h5, d: d[(0, 2), ..., -1],
        lambda h5, d: d[:, []],
        lambda h5, d: d[2:1],
        lambda h5, d: d[0, 0, 0, ...],
        lambda h5, d: d[:, [0, 3], h5.MultiBlockSlice(0, 3, 2, 2)],
        lambda h5, d: d.astype("f2")[1],
        lambda h5, d: np.array(d, "u1"),
        lambda h5, d: np.array(list(d)),
        lambda h5, d: list(d.iter_chunks()),
        lambda h5, d: list(d.iter_chunks(np.s_[1:3, 2, :])),
        lambda h5, d: d[d.regionref[:2, 1, ::2]],
        lambda h5, d: d[d.regionref[:, :, [0, 1, 4]]],
        lambda h5, d: d[d.regionref[CUBE % 7 == 0]],
        lambda h5, d: d[d.regionref[0:0]],
    ],
)
def test_reading(both, use):
    ours, theirs = (file.create_dataset("d", data=CUBE, chunks=(2, 3, 5)) for file in both)
    assert_equivalent(use(h5bind, ours), use(h5py, theirs))


def test_irregular_region(file):
    dataset = file.create_dataset("d", data=CUBE[0])
    space = dataset.id.get_space()
    space.select_hyperslab((0, 0), (2, 2))
    space.select_hyperslab((1, 3), (2, 1), op=h5bind.h5s.SELECT_OR)
    region = h5bind.h5r.create(dataset.id, b".", h5bind.h5r.DATASET_REGION, space)
    assert dataset[region].tolist() == [0, 1, 5, 6, 8, 13]
    dataset[region] = -1
    assert (dataset[...] == -1).sum() == 6


@pytest.mark.parametrize(
    ("source", "place"),
    [
        (None, None),
        (np.s_[1], np.s_[::-1]),
        (np.s_[:2], np.s_[[0, 2]]),
        (np.s_[1, 1, 1], (0, 0, 0)),
    ],
)
@pytest.mark.parametrize("dtype", ["i8", "f4"])
def test_direct_transfers(file, source, place, dtype):
    dataset = file.create_dataset("d", data=CUBE, chunks=(2, 2, 2))
    actual, expected = np.zeros((2, *CUBE.shape), dtype)
    dataset.read_direct(actual, source, place)
    expected[place or ...] = CUBE[source or ...]
    assert_same(actual, expected)
    dataset[...] = 0
    dataset.write_direct(CUBE.astype(dtype), source, place)
    assert np.array_equal(dataset, expected)


@pytest.mark.parametrize(
    ("index", "rows", "columns"),
    [
        (np.s_[1, :2, [0, 2]], [0, 1], [0, 2]),
        (np.s_[1, ..., np.arange(5) > 2], [0, 1, 2, 3], [3, 4]),
        (np.s_[1, :2, [2, 0]], [0, 1], [0, 2]),
        (np.s_[1, :2:-1, [0, 2]], [3], [0, 2]),
        (np.s_[1, 1:, h5bind.MultiBlockSlice(0, 3, 2, 2)], [1, 2, 3], [0, 1, 3, 4]),
        (np.s_[1, [0, 3], h5bind.MultiBlockSlice(0, 3, 2, 2)], [0, 3], [0, 1, 3, 4]),
    ],
)
def test_direct_transfers_index_the_array_as_they_do_the_dataset(file, index, rows, columns):
    dataset = file.create_dataset("d", data=CUBE)
    actual, expected = np.zeros((2, *CUBE.shape), int)
    expected[1][np.ix_(rows, columns)] = CUBE[1][np.ix_(rows, columns)]
    dataset.read_direct(actual, index, index)
    assert_same(actual, expected)
    dataset[...] = 0
    dataset.write_direct(CUBE, index, index)
    assert np.array_equal(dataset, expected)


def test_asstr(file):
    file["variable"] = [b"caf\xe9", b""]
    file["fixed"] = np.array([b"caf\xe9", b""])
    for dataset in file.values():
        assert dataset.asstr("latin-1")[...].tolist() == ["café", ""]
        assert dataset.asstr(errors="replace")[0] == "caf\ufffd"
        with pytest.raises(UnicodeDecodeError):
            dataset.asstr()[...]


def test_external_storage(file, tmp_path):
    parts = [(tmp_path / "a", 8, 16), (tmp_path / "b", 0, 16)]
    with route("library"):
        dataset = file.create_dataset("d", data=np.arange(4), external=parts)
        assert dataset[1:].tolist() == [1, 2, 3]
    assert np.fromfile(tmp_path / "b", int).tolist() == [2, 3]


def test_value_from_another_dataset(file):
    file["a"] = CUBE
    file.create_dataset("b", CUBE.shape, "f4")[...] = file["a"]
    file.create_dataset("c", data=file["b"])
    assert_same(file["c"][...], CUBE.astype("f4"))


@pytest.mark.skipif(not FEATURES["zstd"], reason="built without zstd")
@pytest.mark.parametrize("level", [None, 9, -3])
def test_zstd_is_built_in_and_runs_on_the_engine(both, path, level):
    import hdf5plugin

    with route("engine"):
        with h5bind.File(path, "w") as file:
            file.create_dataset("ours", data=CUBE, compression="zstd", compression_opts=level)
            assert file["ours"].filter_ids == (32015,)
        with h5py.File(path, "r+") as file:
            assert_same(file["ours"][...], CUBE)
            file.create_dataset("theirs", data=CUBE, **hdf5plugin.Zstd())
        with h5bind.File(path) as file:
            assert_same(file["theirs"][...], CUBE)


def test_missing_filter_is_named(file):
    dataset = file.create_dataset("d", (4,), "u1", compression=399, allow_unknown_filter=True)
    dataset.id.write_direct_chunk((0,), b"????")
    with pytest.raises(OSError, match=r"'/d'.*399.*HDF5_PLUGIN_PATH"):
        dataset[...]


@pytest.mark.parametrize(
    ("shape", "dtype"), [((224, 224, 3), "u1"), ((2048, 3), "f4"), ((64, 64), "f4"), ((7,), "f8")]
)
@pytest.mark.parametrize(("length", "limit"), [(0, None), (3, 3), (100_000, 100_000)])
def test_automatic_chunks_hold_whole_items(file, shape, dtype, length, limit):
    dataset = file.create_dataset("d", (length, *shape), dtype, maxshape=(limit, *shape))
    assert dataset.chunks[1:] == shape
    assert np.prod(dataset.chunks) * dataset.dtype.itemsize <= 2**20


def test_automatic_chunks_hold_whole_frames_of_a_growing_stack(file):
    assert file.create_dataset("d", (9, 512, 512), "f4", maxshape=(None, 512, 512)).chunks[1:] == (
        512,
        512,
    )


@pytest.mark.parametrize(
    "shape", [(365, 180, 180), (8760, 721, 1440), (50, 4000, 3000), (9000, 9000)]
)
def test_automatic_chunks_cut_a_field_so_that_a_points_series_is_a_small_part(file, shape):
    chunks = file.create_dataset("d", shape, "f4", chunks=True).chunks
    assert np.prod(chunks[1:]) <= np.prod(shape[1:]) / 10
    assert 2**17 < np.prod(chunks) * 4 <= 2**20


def test_automatic_chunks_cut_an_item_that_is_too_large(file):
    chunks = file.create_dataset("d", (10, 4000, 3000), "f4", maxshape=(None, 4000, 3000)).chunks
    assert chunks[0] == 1
    assert 2**18 < np.prod(chunks) * 4 <= 2**20


@pytest.mark.parametrize("maxshape", [(None, 3), (3, None), (None, None)])
def test_small_growing_dataset_makes_a_small_file(path, maxshape):
    with h5bind.File(path, "w") as file:
        dataset = file.create_dataset("d", [n or 0 for n in maxshape], "f8", maxshape=maxshape)
        dataset.resize((3, 3))
        dataset[...] = 1
    assert path.stat().st_size < 24_000


@pytest.mark.parametrize("track_order", [False, True])
@pytest.mark.parametrize("count", [3, 20])
def test_attribute_order(both, track_order, count):
    for file in both:
        attrs = file.create_dataset("d", data=1, track_order=track_order).attrs
        for index in [*range(count, 0, -1), count]:
            attrs[f"é{index}"] = index
        del attrs["é2"]
    ours, theirs = (file["d"].attrs for file in both)
    assert list(ours.items()) == list(theirs.items())
    assert len(ours) == count - 1
    assert "é1" in ours
    assert "é2" not in ours


@pytest.mark.filterwarnings("ignore::h5bind.DataLossWarning")
def test_attribute_shape_type_and_modify(file):
    file["type"] = np.dtype("i2")
    file.attrs.create("a", [1, 2, 3, 4], shape=(2, 2), dtype=file["type"])
    file.attrs.modify("a", np.array([[1.5, 1e9], [0, 0]]))
    assert_same(file.attrs["a"], np.array([[1, 32767], [0, 0]], "i2"))
    assert file.attrs.get_id("a").get_type().committed()
    with pytest.raises(TypeError, match="incompatible"):
        file.attrs.modify("a", 1)
    with pytest.raises(KeyError, match=r"'b'.*test\.h5"):
        file.attrs["b"]


def test_attribute_above_64_kib(path):
    with h5bind.File(path, "w") as file:
        file.attrs["a"] = np.arange(100_000)
    with h5py.File(path) as file:
        assert_same(file.attrs["a"], np.arange(100_000))


def test_refresh_drops_the_shape_and_the_last_one_outlives_a_read_only_file(path):
    with h5bind.File(path, "w") as file:
        file.create_dataset("x", data=[1, 2], chunks=(100,), maxshape=(None,))
    with h5bind.File(path, locking=False) as file:
        dataset = file["x"]
        assert dataset.shape == (2,)
        code = "import sys, h5bind\nwith h5bind.File(sys.argv[1], 'a') as f: f['x'].append([3, 4])"
        subprocess.run([sys.executable, "-c", code, path], check=True)
        dataset.refresh()
        assert (dataset.shape, len(dataset), list(dataset)) == ((4,), 4, [1, 2, 3, 4])
        dataset.refresh()
    assert dataset.shape == (4,)
