"""Ways in which going around libhdf5 would give wrong data without a word."""

import ctypes
import zlib

import h5py
import numpy as np
import pytest
from support.strategies import FEATURES, assert_same, engine_switched, pieces, route

import h5bind
from h5bind import h5d, h5f, h5o, h5p, h5s, h5t

NEWER_FORMAT = ("v110", "v110")
# Chunks of this size are read by address with every libhdf5.
LARGE = np.arange(6 * 8 * 256, dtype="i4").reshape(6, 8, 256)
LARGE_CHUNKS = (2, 4, 256)

needs_deflate = pytest.mark.skipif(not FEATURES["libdeflate"], reason="built without libdeflate")


def as_h5py_reads(path, name="d"):
    with h5py.File(path) as file:
        return file[name][...]


@pytest.mark.parametrize(
    ("maxshape", "origin"),
    [((None, 8, 256), "file"), ((6, None, 256), "library"), ((None, None, 256), "file")],
)
def test_extensible_array_is_listed_only_if_its_first_axis_is_the_unlimited(path, maxshape, origin):
    with h5py.File(path, "w", libver=NEWER_FORMAT) as file:
        file.create_dataset("d", data=LARGE, chunks=LARGE_CHUNKS, maxshape=maxshape)
    with h5bind.File(path) as file, route("engine"), pieces() as taken:
        assert_same(file["d"][...], LARGE)
    assert taken == {origin: 6}


@needs_deflate
@pytest.mark.parametrize("libver", [None, NEWER_FORMAT])
def test_overwriting_a_masked_chunk_with_one_of_the_same_size(path, libver):
    values = np.arange(64, dtype="<i4")
    options = {"shape": (128,), "dtype": "<i4", "chunks": (64,), "compression": "gzip"}
    with h5bind.File(path, "w", libver=libver) as file:
        probe = file.create_dataset("probe", shuffle=True, **options)
        probe[:64] = values
        _, stored = probe.id.read_direct_chunk((0,))
        unshuffled = file.create_dataset("d", shuffle=True, **options)
        unshuffled.id.write_direct_chunk((0,), stored, filter_mask=1)
    with h5bind.File(path, "r+") as file, route("engine"):
        file["d"][:64] = values
    assert_same(as_h5py_reads(path)[:64], values)


@needs_deflate
@pytest.mark.parametrize("length", [16, 4096])
def test_filters_that_a_chunk_skipped_are_not_undone(path, length):
    values = np.arange(3 * length, dtype="<i4").reshape(3, length)
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset(
            "d", data=values, chunks=(1, length), compression="gzip", shuffle=True
        )
        dataset.id.write_direct_chunk((0, 0), values[0].tobytes(), filter_mask=0b11)
        dataset.id.write_direct_chunk((1, 0), zlib.compress(values[1].tobytes()), filter_mask=0b01)
    with h5bind.File(path, "r+") as file, route("engine"):
        assert_same(file["d"][...], values)
        file["d"][:, 1] = values[:, 1] = -1
    assert_same(as_h5py_reads(path), values)


def test_lzf_stores_noise_as_a_valid_stream(path):
    noise = np.random.default_rng(0).integers(0, 256, 10_000, dtype="u1")
    with h5bind.File(path, "w") as file:
        with route("engine"):
            dataset = file.create_dataset("d", data=noise, chunks=(5000,), compression="lzf")
        assert dataset.id.read_direct_chunk((0,))[0] == 0
    assert_same(as_h5py_reads(path), noise)


@pytest.mark.parametrize("engine_reads", [True, False])
def test_single_filtered_chunk_reads_back_before_it_is_reopened(path, engine_reads):
    rng = np.random.default_rng(0)
    with h5bind.File(path, "w", libver=NEWER_FORMAT) as file:
        dataset = file.create_dataset("d", (1000,), "i4", chunks=(1000,), compression="lzf")
        for limit in (2, 2**30, 5):  # each has another stored size
            values = rng.integers(0, limit, 1000, dtype="i4")
            with route("engine" if h5bind.version.hdf5_version_tuple >= (1, 14) else "library"):
                dataset[...] = values
            with engine_switched(engine_reads):
                assert_same(dataset[...], values)
    assert_same(as_h5py_reads(path), values)


def test_unfiltered_edge_chunks_take_the_library_route(path):
    values = np.arange(100, dtype="<i4")
    dcpl = h5p.create(h5p.DATASET_CREATE)
    dcpl.set_chunk((64,))
    dcpl.set_shuffle()
    libhdf5 = ctypes.CDLL(h5bind.h5z.__file__)
    assert libhdf5.H5Pset_chunk_opts(ctypes.c_int64(dcpl.id), 2) == 0  # DONT_FILTER_PARTIAL_CHUNKS
    with h5bind.File(path, "w", libver=NEWER_FORMAT) as file, route("library"):
        h5d.create(file.id, b"d", h5t.STD_I32LE, h5s.create_simple((100,)), dcpl)
        file["d"][...] = values
    with h5bind.File(path) as file, route("library"):
        assert_same(file["d"][...], values)
    assert_same(as_h5py_reads(path), values)


@pytest.mark.parametrize("compression", [None, "lzf"])
def test_padding_of_an_edge_chunk_is_the_fill_value(path, compression):
    with h5bind.File(path, "w") as file, route("engine"):
        file.create_dataset(
            "d", data=np.ones((3, 3), "i2"), chunks=(2, 2), maxshape=(4, 4), fillvalue=9,
            compression=compression,
        )  # fmt: skip
    with h5py.File(path, "r+") as file:
        file["d"].resize((4, 4))
    assert_same(as_h5py_reads(path), np.pad(np.ones((3, 3), "i2"), (0, 1), constant_values=9))


@pytest.mark.parametrize("dtype", ["<f4", ">i2", "S3", "u1,<f8", "(2,)<i4"])
@pytest.mark.parametrize("shape", [(40,), (40, 3), (40, 2, 2)], ids=str)
def test_a_loop_over_rows_sees_writes_and_the_close(file, shape, dtype):
    model = np.zeros(shape, dtype)
    model.view("u1")[...] = np.random.default_rng(0).integers(1, 100, model.view("u1").shape)
    dataset = file.create_dataset("d", shape, dtype)
    dataset[...] = model
    for index in [*range(-40, 40), *np.arange(40, dtype="u1")]:
        if index == 20:
            file["d"][20] = model[20] = model[19] if type(index) is int else model[0]
        assert_same(dataset[index], model[index])
    for index in (40, 2**70, -(2**70)):
        with pytest.raises(IndexError, match="out of range"):
            dataset[index]
    file.close()
    with pytest.raises(Exception, match="closed"):
        dataset[0]


def test_small_contiguous_write_is_seen_by_the_engine(file):
    values = np.arange(100_000)
    dataset = file.create_dataset("d", data=values)
    dataset[5] = values[5] = -1  # stays in libhdf5's sieve buffer
    with route("engine"):
        assert_same(dataset[...], values)
    dataset.id.write(h5s.create_simple((1,)), one_element(dataset, 6), np.array([-2]))
    with route("engine"):
        assert dataset[...][6] == -2


def one_element(dataset, index):
    space = dataset.id.get_space()
    space.select_hyperslab((index,), (1,))
    return space


@pytest.mark.parametrize("written", ["on creation", "later"])
@pytest.mark.parametrize("look", ["read", "copy"])
def test_write_of_a_closed_handle_is_seen_while_an_unused_one_is_open(file, written, look):
    values = np.arange(100 if written == "on creation" else 100_000)
    writer = file.create_dataset("d", data=values)
    unused = file["d"]
    if written == "later":
        file.flush()
        writer[5] = values[5] = -1
    del writer
    if look == "copy":
        file.copy("d", "copy")
    for _ in range(20):  # small reads change to the engine after a while
        assert_same((file["copy"] if look == "copy" else unused)[...], values)


def test_early_fill_of_contiguous_data_is_seen_by_the_engine(file):
    dcpl = h5p.create(h5p.DATASET_CREATE)
    dcpl.set_alloc_time(h5d.ALLOC_TIME_EARLY)
    dataset = file.create_dataset("d", (1000,), "i4", dcpl=dcpl, fillvalue=3)
    for _ in range(10):
        assert_same(dataset[...], np.full(1000, 3, "i4"))
    with route("engine"):
        assert dataset[7] == 3


@pytest.mark.parametrize("mode", ["w", "r+"])
@pytest.mark.skipif(h5bind.get_config().mpi, reason="a parallel libhdf5 has no page buffer")
def test_asking_for_a_page_buffer_spoils_no_write(path, mode):
    h5bind.File(path, "w", fs_strategy="page").close()
    paging = {"fs_strategy": "page"} if mode == "w" else {}
    model, rng = np.zeros((90, 300), "i4"), np.random.default_rng(0)
    with h5bind.File(path, mode, page_buf_size=65536, **paging) as file:
        dataset = file.create_dataset("d", data=model)
        for step, (row, column) in enumerate(rng.integers(model.shape, size=(600, 2))):
            key = [row, np.s_[row:], np.s_[:, column], (row, column)][rng.integers(4)]
            dataset[key] = model[key] = step
            assert_same(dataset[row - 1], model[row - 1])
    with h5bind.File(path, page_buf_size=65536) as file:
        assert_same(file["d"][...], model)


@pytest.mark.parametrize("is_last", [False, True])
@pytest.mark.parametrize("dtype", ["i8", "u1,f4", "(3,)i2"])
@pytest.mark.parametrize("shape", [(100,), (7, 11, 13), (3, 9000)], ids=str)
def test_unwritten_elements_never_show_deleted_data(path, shape, dtype, is_last):
    with h5bind.File(path, "w", userblock_size=512) as file:
        dataset = file.create_dataset("new", shape, dtype)
        file["old"] = np.full(20_001, 77, "u1")
        if not is_last:
            file["kept"] = np.arange(10_000)
        file.flush()
        del file["old"]
        model = np.zeros(shape, dtype)
        dataset[(1,) * len(shape)] = model[(1,) * len(shape)] = np.ones((), dtype)
        assert_same(dataset[...], model)
    with h5py.File(path) as file:
        assert_same(file["new"][...], model)


def test_a_first_write_leaves_a_large_dataset_sparse(path):
    with h5bind.File(path, "w") as file:
        file["small"] = [1]
        file.create_dataset("d", (2, 10**9), "u1")[1, 5] = 1
    assert path.stat().st_blocks * 512 < 10**7 < path.stat().st_size


@pytest.mark.parametrize("chunks", [None, LARGE_CHUNKS])
@pytest.mark.skipif(h5bind.get_config().mpi, reason="a parallel libhdf5 has no page buffer")
def test_file_with_a_page_buffer_is_not_read_behind_it(path, chunks):
    h5bind.File(path, "w", fs_strategy="page", fs_page_size=2**18).close()
    fapl = h5p.create(h5p.FILE_ACCESS)
    fapl.set_page_buffer_size(2**20)
    with h5bind.File(h5f.open(path, h5f.ACC_RDWR, fapl)) as file:
        dataset = file.create_dataset("d", data=LARGE, chunks=chunks)
        with engine_switched(False):
            dataset[...] = LARGE + 1
        with pieces() as taken:
            for _ in range(10):
                assert_same(dataset[...], LARGE + 1)
    assert "file" not in taken


@pytest.mark.parametrize("chunks", [None, LARGE_CHUNKS])
def test_addresses_after_a_user_block(path, chunks):
    with h5py.File(path, "w", userblock_size=1024) as file:
        file.create_dataset("d", data=LARGE, chunks=chunks)
    with h5bind.File(path) as file, pieces() as taken:
        assert_same(file["d"][...], LARGE)
    assert set(taken) == {"file"}


def test_storage_without_an_address_after_a_user_block(path):
    compact = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    compact.set_layout(h5py.h5d.COMPACT)
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("unwritten", (50,), "i4", fillvalue=4)
        file.create_dataset("compact", data=np.arange(50), dcpl=compact)
    with h5bind.File(path) as file, route("library"):
        assert_same(file["unwritten"][...], np.full(50, 4, "i4"))
        assert_same(file["compact"][...], np.arange(50))


def test_chunks_that_were_never_written(file):
    dataset = file.create_dataset("d", (2**20, 2**20), "f4", chunks=(2, 2), fillvalue=1.5)
    with pieces() as taken:
        assert dataset[5, 2**19] == 1.5  # before libhdf5 has made an index
        dataset[0, 0] = 1
        file.flush()
        assert dataset[5, 2**19] == 1.5
    assert taken == {"fill": 2}


def test_more_chunks_than_keys_can_count(file):
    dataset = file.create_dataset("d", (2**31, 2**31), "f8", chunks=(2, 2))
    with route("library"):
        dataset[2**31 - 1, 5] = 3
        assert dataset[2**31 - 1, 4:6].tolist() == [0, 3]


def test_new_dataset_at_the_address_of_a_deleted_one(file):
    addresses = set()
    for length in (10, 20, 30):
        file.create_dataset("d", data=np.arange(length), chunks=(4,), compression="lzf")
        addresses.add(h5bind.h5o.get_info(file["d"].id).addr)
        assert file["d"][1:].tolist() == list(range(1, length))
        del file["d"]
    assert len(addresses) < 3


def test_virtual_dataset_and_its_source_see_each_others_writes(file):
    source = file.create_dataset("source", (8,), "i4", chunks=(8,), compression="lzf")
    layout = h5bind.VirtualLayout((8,), "i4")
    layout[:] = h5bind.VirtualSource(source)
    virtual = file.create_virtual_dataset("virtual", layout)
    source[1] = 1  # held back
    assert virtual[:3].tolist() == [0, 1, 0]
    virtual[2] = 2
    assert source[:3].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "look",
    [
        lambda file: file["d"].id.get_storage_size(),
        lambda file: file["d"].id.get_num_chunks(),
        lambda file: len(file["d"].id.read_direct_chunk((0,))[1]),
        lambda file: h5bind.File.in_memory(file.id.get_file_image())["d"][0],
    ],
)
def test_held_back_chunk_is_stored_before_libhdf5_looks(file, look):
    dataset = file.create_dataset("d", (8,), "i4", chunks=(8,), compression="lzf")
    file.flush()
    dataset[0] = 1
    assert look(file) > 0


def test_strong_close_stores_what_was_held_back(path):
    fapl = h5p.create(h5p.FILE_ACCESS)
    fapl.set_fclose_degree(h5f.CLOSE_STRONG)
    identifier = h5f.create(bytes(path), fapl=fapl)
    dataset = h5bind.Group(identifier).create_dataset("d", (8,), "i4", chunks=(8,))
    dataset[0] = 1
    identifier.close()
    assert as_h5py_reads(path)[0] == 1
    with pytest.raises(ValueError, match="closed"):
        dataset[0]


def test_starting_swmr_keeps_what_was_pending(path):
    with h5bind.File(path, "w", libver="latest") as file:
        dataset = file.create_dataset("d", (8,), "i4", chunks=(8,), maxshape=(None,))
        with route("engine"):
            dataset[0] = 1
        file.swmr_mode = True
        with route("engine"):
            dataset[1] = 2
            assert dataset[:3].tolist() == [1, 2, 0]


def test_unwritten_chunk_that_libhdf5_has_cached(file):
    dataset = file.create_dataset("d", (2,), "i2", chunks=(1,), fillvalue=7)
    dataset[1] = 5
    dataset.id.read(h5s.ALL, h5s.ALL, np.zeros(2, "i2"))
    with route("engine"):
        assert dataset[...].tolist() == [7, 5]
    with pytest.raises(RuntimeError, match="not allocated"):
        dataset.id.read_direct_chunk((0,))


def test_copy_sees_a_small_write_to_contiguous_data(file):
    dataset = file.create_dataset("d", data=[1, 2])
    dataset[np.array([False, True])] = 5
    file.copy("d", "copy")
    assert file["copy"][...].tolist() == [1, 5]


def virtual_over(source):
    """Return a virtual dataset that has been read, and so keeps its source open."""
    layout = h5bind.VirtualLayout(source.shape, source.dtype)
    layout[...] = h5bind.VirtualSource(source)
    virtual = source.file.create_virtual_dataset("virtual", layout)
    assert_same(virtual[...], source[...])
    return virtual


@pytest.mark.parametrize("keep_open", [lambda dataset: dataset.id, virtual_over])
def test_copy_sees_a_small_write_through_a_handle_that_has_closed(file, keep_open):
    expected = np.zeros(100_000, "i4")
    file["d"] = expected
    keeper = keep_open(file["d"])
    for index in (5, 6):
        file["d"][index] = expected[index] = 1
        h5o.copy(file.id, b"d", file.id, b"%d" % index)
        assert_same(file[str(index)][...], expected)
    assert keeper


@pytest.mark.parametrize(("source", "member"), [("g", "/d"), ("g/d", ""), ("/", "/g/d")])
def test_copy_of_chunks_that_a_virtual_dataset_has_cached(tmp_path, file, source, member):
    values = np.arange(40000, dtype="i4").reshape(200, 200) // 1000
    file.create_dataset("g/d", data=values, chunks=(50, 50), compression="gzip", fletcher32=True)
    file["unrelated"] = 1
    virtual = virtual_over(file["g/d"])
    with h5bind.File(tmp_path / "other", "w") as other:
        file.copy("unrelated", other)
        file.copy(source, other, "copy")
        assert_same(other["copy" + member][...], values)
    assert_same(virtual[...], values)


@pytest.mark.parametrize(
    "filters",
    [{"compression": "gzip", "fletcher32": True}, {"scaleoffset": 0}, {"compression": "lzf"}],
)
@pytest.mark.parametrize(("mode", "source"), [("r", "g"), ("r+", "g/d")])
def test_copy_of_chunks_that_libhdf5_has_cached(tmp_path, path, filters, mode, source):
    values = np.arange(40000, dtype="i4").reshape(200, 200) // 1000
    with h5py.File(path, "w") as file:
        file.create_dataset("g/d", data=values, chunks=(50, 50), **filters)
    with h5bind.File(path, mode) as file, h5bind.File(tmp_path / "other", "w") as other:
        dataset = file["g/d"]
        with engine_switched(False):
            assert_same(dataset[...], values)
        file.copy(source, other, source)
        assert_same(other["g/d"][...], values)


@pytest.mark.parametrize("transactional", [False, True])
@pytest.mark.parametrize("key", [..., -1, np.s_[::-7], [0, 999], np.s_[:1], np.s_[500:, 3]])
def test_contiguous_data_that_the_file_has_not_yet_grown_to(path, transactional, key):
    expected = np.zeros((1000, 1000), "i4")
    with h5bind.File(path, "w", transactional=transactional) as file:
        dataset = file.create_dataset("d", expected.shape, expected.dtype)
        dataset[0] = expected[0] = 1
        for _ in range(12):  # the first few small reads after a write are left to libhdf5
            assert_same(dataset[key], expected[key])


def test_chunks_that_the_file_has_not_yet_grown_to(file):
    dcpl = h5p.create(h5p.DATASET_CREATE)
    dcpl.set_alloc_time(h5d.ALLOC_TIME_EARLY)
    dcpl.set_fill_time(h5d.FILL_TIME_NEVER)
    dcpl.set_chunk((100_000,))
    space = h5s.create_simple((400_000,))
    dataset = h5bind.Dataset(h5d.create(file.id, b"d", h5t.STD_I32LE, space, dcpl))
    expected = np.zeros(400_000, "i4")
    assert_same(dataset[...], expected)
    dataset[-5] = expected[-5] = 1
    assert_same(dataset[...], expected)


@pytest.mark.parametrize("dtype", ["i4", h5bind.string_dtype()])
@pytest.mark.parametrize("compression", [None, "gzip"])
def test_copy_of_an_extensible_array_that_libhdf5_has_cached(path, dtype, compression):
    values = np.arange(60).reshape(6, 10).astype("S2").astype(dtype)
    with h5bind.File(path, "w", libver=NEWER_FORMAT) as file, engine_switched(False):
        dataset = file.create_dataset(
            "source", data=values, chunks=(3, 2), maxshape=(12, None), compression=compression
        )
        file.copy(dataset, "d")
    assert as_h5py_reads(path).tolist() == values.tolist()


@pytest.mark.parametrize("close_file", [False, True])
def test_chunk_that_libhdf5_holds_for_a_handle_that_has_closed(path, close_file):
    values = np.arange(7, dtype="i4")
    with h5bind.File(path, "w", libver=NEWER_FORMAT) as file:
        unused = file.create_dataset("d", (7,), "i4", chunks=(7,), compression="gzip")
        with engine_switched(False):
            if close_file:
                with h5bind.File(path, "r+") as again:
                    again["d"][...] = values
            else:
                file["d"][...] = values
        assert_same(unused[...], values)


def test_a_single_ragged_chunk_that_libhdf5_has_cached(path):
    with h5bind.File(path, "w", libver=NEWER_FORMAT) as file:
        dataset = file.create_dataset("source", (2,), h5bind.vlen_dtype("i4"), chunks=(2,))
        dataset[0] = [1, 2]
        assert dataset.id.get_storage_size() > 0
        dataset[1] = [3]
        file.copy(dataset, "d")
    assert [row.tolist() for row in as_h5py_reads(path)] == [[1, 2], [3]]
