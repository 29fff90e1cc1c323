import ctypes
import zlib

import numpy as np
import pytest

import h5bind
from h5bind import h5d, h5f, h5p, h5s, h5t

VALUES = np.arange(24, dtype="<i4").reshape(4, 6)


def all_chunks(dataset):
    found = []
    dataset.id.chunk_iter(found.append)
    return found


@pytest.fixture
def pending(file):
    """A compressed dataset whose chunks were written a row at a time, and not flushed."""
    dataset = file.create_dataset(
        "pending", (4, 6), "<i4", chunks=(4, 3), maxshape=(None, 6), compression="gzip"
    )
    for row in range(3):
        dataset[row] = VALUES[row]
    return dataset


@pytest.mark.parametrize("name", [b"group/table", b"chunked", b"null"])
def test_properties(same, name):
    def examine(h5, file):
        dataset = h5.h5d.open(file.id, name)
        return (
            (dataset.shape, dataset.rank, dataset.dtype, dataset.get_type().get_size()),
            (dataset.get_offset(), dataset.get_storage_size()),
            (dataset.get_create_plist().get_layout(), type(dataset.get_access_plist()).__name__),
            dataset.get_space().get_simple_extent_npoints(),
        )

    same(examine)


def test_transfer_of_a_selection(same):
    def transfer(h5, file):
        dataset = h5.h5d.create(file.id, None, h5.h5t.STD_I16BE, h5.h5s.create_simple((4, 6)))
        states = [dataset.get_space_status()]
        dataset.write(h5.h5s.ALL, h5.h5s.ALL, VALUES)
        column = dataset.get_space()
        column.select_hyperslab((0, 2), (4, 1))
        values = np.zeros(4)
        dataset.read(h5.h5s.create_simple((4,)), column, values)
        return values.tolist(), [*states, dataset.get_space_status()]

    assert same(transfer) == (
        [2, 8, 14, 20],
        [h5d.SPACE_STATUS_NOT_ALLOCATED, h5d.SPACE_STATUS_ALLOCATED],
    )


def test_extend_only_grows(same):
    def resize(h5, file):
        dataset = file["chunked"].id
        dataset.extend((1, 6))
        grown = dataset.shape
        dataset.set_extent((1, 3))
        return grown, file["chunked"][...].tolist()

    assert same(resize) == ((4, 6), [[0, 1, 2]])


def test_chunk_queries(same):
    def query(h5, file):
        dataset = file["chunked"].id
        unwritten = dataset.get_chunk_info_by_coord((2, 2))
        return (
            dataset.get_num_chunks(),
            dataset.chunk_iter(lambda info: info.size),
            (unwritten.chunk_offset, unwritten.byte_offset, unwritten.size),
            [tuple(info) for info in all_chunks(file["chunked"])],
            tuple(dataset.get_chunk_info(1)),
            tuple(dataset.get_chunk_info_by_coord((1, 3))),
            dataset.read_direct_chunk([0, 2]),
        )

    assert same(query)[:3] == (2, 16, (None, None, 0))


@pytest.mark.parametrize("userblock", [0, 1024])
@pytest.mark.parametrize("libver", ["earliest", "latest"])
@pytest.mark.parametrize(
    "maxshape", [(4, 6, 4), (None, 6, 4), (6, None, 4), (4, 9, None), (None, None, 4)]
)
def test_chunk_addresses_lead_to_the_chunks(path, userblock, libver, maxshape):
    values = np.arange(96, dtype="<i2").reshape(4, 6, 4)
    origins = {(0, 3, 0), (2, 0, 2), (2, 3, 0), (0, 0, 2)}

    def block(origin):
        return tuple(slice(at, at + size) for at, size in zip(origin, (2, 3, 2), strict=True))

    with h5bind.File(path, "w", libver=libver, userblock_size=userblock) as file:
        dataset = file.create_dataset("d", values.shape, "<i2", chunks=(2, 3, 2), maxshape=maxshape)
        for origin in origins:
            dataset[block(origin)] = values[block(origin)]
        chunks = all_chunks(dataset)
        assert chunks == [dataset.id.get_chunk_info(index) for index in range(4)]
        assert chunks == [dataset.id.get_chunk_info_by_coord(c.chunk_offset) for c in chunks]
        assert dataset.id.get_chunk_info_by_coord((0, 0, 0)) == (None, 0, None, 0)
    assert {chunk.chunk_offset for chunk in chunks} == origins
    for origin, _, start, size in chunks:
        assert path.read_bytes()[start : start + size] == values[block(origin)].tobytes()


def test_offset_with_a_user_block(path):
    with h5bind.File(path, "w", userblock_size=512) as file:
        dataset = file.create_dataset("d", VALUES.shape, VALUES.dtype)
        assert dataset.id.get_offset() is None
        dataset[...] = VALUES
        start = dataset.id.get_offset()
        outside = file.create_dataset("e", data=VALUES, external=str(path.with_suffix(".raw")))
        assert outside.id.get_offset() is None
    assert path.read_bytes()[start : start + VALUES.nbytes] == VALUES.tobytes()


@pytest.mark.parametrize(
    "sees_data",
    [
        lambda d: d.get_num_chunks() == 2,
        lambda d: d.get_storage_size() > 0,
        lambda d: d.get_space_status() != h5d.SPACE_STATUS_NOT_ALLOCATED,
        lambda d: d.get_chunk_info(1).chunk_offset == (0, 3),
        lambda d: d.get_chunk_info_by_coord((0, 3)).size > 0,
        lambda d: d.chunk_iter(lambda info: True),
        lambda d: zlib.decompress(d.read_direct_chunk((0, 3))[1])[:36] == VALUES[:3, 3:].tobytes(),
    ],
)
def test_queries_see_pending_writes(pending, sees_data):
    assert sees_data(pending.id)


def test_a_direct_chunk_replaces_what_was_pending_or_cached(pending):
    assert pending[0, 4] == 4
    pending.id.write_direct_chunk((0, 3), zlib.compress(np.full(12, 9, "<i4").tobytes()))
    assert pending[0].tolist() == [0, 1, 2, 9, 9, 9]


def test_set_extent_discards_pending_rows(pending):
    pending.id.set_extent((1, 6))
    pending.id.set_extent((3, 6))
    assert pending[:, 1].tolist() == [1, 0, 0]


def test_foreign_code_shares_the_data_through_the_raw_identifier(pending):
    library = ctypes.CDLL(h5d.__file__)
    values = np.zeros_like(VALUES)

    def transfer(function):
        identifiers = map(ctypes.c_int64, (pending.id.id, h5t.STD_I32LE.id, 0, 0, 0))
        assert function(*identifiers, ctypes.c_void_p(values.ctypes.data)) == 0

    transfer(library.H5Dread)
    np.testing.assert_array_equal(values[:3], VALUES[:3])
    assert pending[1, 1] == 7
    values[...] = -1
    transfer(library.H5Dwrite)
    assert pending[1, 1] == -1


def test_direct_chunk_into_a_buffer(pending):
    stored = pending.id.read_direct_chunk((0, 0))[1]
    out = np.full(200, 255, "u1")
    mask, view = pending.id.read_direct_chunk((0, 0), out=out)
    assert (mask, bytes(view)) == (0, stored)
    assert out.tobytes() == stored.ljust(200, b"\xff")


def test_too_few_unfiltered_bytes_are_refused(file, pending):
    plain = file.create_dataset("plain", (4,), "i4", chunks=(4,))
    with pytest.raises(ValueError, match="16 bytes, not 15"):
        plain.id.write_direct_chunk((0,), bytes(15))
    with pytest.raises(ValueError, match="48 bytes, not 47"):
        pending.id.write_direct_chunk((0, 0), bytes(47), filter_mask=1)
    assert plain.id.get_num_chunks() == 0


@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_too_many_unfiltered_bytes_leave_the_neighbours_alone(path, libver):
    with h5bind.File(path, "w", libver=libver) as file:
        file.create_dataset("x", data=np.full(6, 7, "u1"), chunks=(2,))
        file["y"] = np.full(4, 5, "u1")
    with h5bind.File(path, "r+") as file:
        file["x"].id.write_direct_chunk((0,), bytes(range(1, 11)))
    with h5bind.File(path) as file:
        assert file["x"][:].tolist() == [1, 2, 7, 7, 7, 7]
        assert file["y"][:].tolist() == [5] * 4


def test_a_direct_chunk_of_strings_is_stored_whole(file):
    words = file.create_dataset("words", data=["a", "b", "c", "d"], chunks=(2,))
    words.id.write_direct_chunk((2,), words.id.read_direct_chunk((0,))[1])
    assert words[:].tolist() == [b"a", b"b", b"a", b"b"]


TEXT, ROW = h5bind.string_dtype(), h5bind.vlen_dtype("i2")
DESCRIBED = {  # types whose size in the file need not be the one that libhdf5 reports
    "string": (TEXT, lambda _: "abc"),
    "ragged": (ROW, lambda _: np.arange(3)),
    "array": (np.dtype((TEXT, (3,))), lambda _: ["a", "b", "c"]),
    "record": ([("a", TEXT), ("b", "u1"), ("c", ROW)], lambda _: ("a", 1, np.arange(3))),
    "reference": (h5bind.ref_dtype, lambda dataset: dataset.ref),
    "region": (h5bind.regionref_dtype, lambda dataset: dataset.regionref[:1]),
}


def with_addresses_of(size, path):
    fcpl = h5p.create(h5p.FILE_CREATE)
    fcpl.set_sizes(size, 8)
    return h5bind.File(h5f.create(bytes(path), fcpl=fcpl))


@pytest.mark.parametrize("address_size", [4, 8])
@pytest.mark.parametrize("kind", DESCRIBED)
def test_a_direct_chunk_is_measured_as_it_lies_in_the_file(path, kind, address_size):
    dtype, value_for = DESCRIBED[kind]
    with with_addresses_of(address_size, path) as file:
        dataset = file.create_dataset("x", (4,), dtype, chunks=(2,))
        neighbour = file.create_dataset("y", (4,), "i4")
        dataset[0] = dataset[1] = value_for(dataset)
        file.flush()
        neighbour[...] = 5
        file.flush()
        chunk = dataset.id.read_direct_chunk((0,))[1]
        for start in (0, 2):  # a chunk that is stored, and one that is not
            dataset.id.write_direct_chunk((start,), chunk + b"\xee" * 8)
        with pytest.raises(ValueError, match=f"needs {len(chunk)} bytes"):
            dataset.id.write_direct_chunk((2,), chunk[:-1])
    with h5bind.File(path) as file:
        assert file["y"][:].tolist() == [5] * 4
        assert [file["x"].id.read_direct_chunk((at,))[1] for at in (0, 2)] == [chunk, chunk]


@pytest.mark.parametrize("address_size", [4, 8])
@pytest.mark.parametrize("kind", DESCRIBED)
def test_a_filter_expects_a_chunk_as_it_lies_in_the_file(path, kind, address_size):
    dtype, value_for = DESCRIBED[kind]
    with with_addresses_of(address_size, path) as file:
        for name, compression in [("plain", None), ("packed", "lzf")]:
            dataset = file.create_dataset(name, (40,), dtype, chunks=(40,), compression=compression)
            dataset[0] = value_for(dataset)
    with h5bind.File(path) as file:
        assert file["packed"].id.read_direct_chunk((0,))[0] == 0
        plain, packed = (np.empty(40, dtype) for _ in range(2))
        space = file["plain"].id.get_space()
        for index in range(40):  # since short references cannot be read together
            space.select_hyperslab((index,), (1,))
            file["plain"].id.read(space, space, plain)
            file["packed"].id.read(space, space, packed)
        assert repr(packed) == repr(plain)


def test_a_direct_chunk_of_a_type_without_a_dtype_is_measured(file):
    dcpl = h5p.create(h5p.DATASET_CREATE)
    dcpl.set_chunk((2,))
    times = h5d.create(file.id, b"x", h5t.UNIX_D32LE, h5s.create_simple((2,)), dcpl)
    with pytest.raises(ValueError, match="needs 8 bytes"):
        times.write_direct_chunk((0,), bytes(7))
    times.write_direct_chunk((0,), b"0123456789")
    assert times.read_direct_chunk((0,))[1] == b"01234567"


def test_an_offset_at_a_fixed_end_is_refused(pending):
    with pytest.raises(OSError, match="exceeds"):
        pending.id.write_direct_chunk((0, 6), zlib.compress(bytes(48)))


def test_a_shape_whose_size_overflows_is_refused(pending):
    with pytest.raises(OverflowError):
        pending.id.set_extent((2**62, 6))
    assert pending.shape == (4, 6)


@pytest.mark.parametrize("method", ["read", "write"])
def test_a_short_array_is_refused(pending, method):
    with pytest.raises((TypeError, ValueError)):
        getattr(pending.id, method)(h5s.ALL, h5s.ALL, np.zeros(23, "i4"))


@pytest.mark.parametrize(
    ("kind", "call"),
    [
        (TypeError, lambda d: d.set_extent((1,))),
        (TypeError, lambda d: d.extend((1, 1, 1))),
        (RuntimeError, lambda d: d.set_extent((4, 9))),
        (OverflowError, lambda d: d.set_extent((-1, 4))),
        (ValueError, lambda d: d.get_chunk_info(2)),
        (ValueError, lambda d: d.get_chunk_info_by_coord((0,))),
        (TypeError, lambda d: d.read_direct_chunk((0,))),
        (RuntimeError, lambda d: d.read_direct_chunk((2, 2))),
        (RuntimeError, lambda d: d.read_direct_chunk((20, 0))),
        (OSError, lambda d: d.read_direct_chunk((1, 1))),
        (ValueError, lambda d: d.read_direct_chunk((0, 0), out=bytearray(15))),
        (ValueError, lambda d: d.read_direct_chunk((0, 0), out=np.zeros(32, "u1")[::2])),
        (ValueError, lambda d: d.read_direct_chunk((0, 0), out=np.zeros(16, object))),
        (BufferError, lambda d: d.read_direct_chunk((0, 0), out=bytes(16))),
        (TypeError, lambda d: d.write_direct_chunk((0,) * 40, bytes(16))),
        (OSError, lambda d: d.write_direct_chunk((1, 0), bytes(16))),
        (OSError, lambda d: d.write_direct_chunk((20, 0), bytes(16))),
        (ValueError, lambda d: d.write_direct_chunk((0, 0), b"")),
    ],
)
def test_errors_of_a_chunked_dataset(both_raise, kind, call):
    both_raise(kind, lambda h5, file: call(file["chunked"].id))


@pytest.mark.parametrize(
    ("kind", "call"),
    [
        (RuntimeError, lambda d: d.set_extent((1, 1))),
        (RuntimeError, lambda d: d.get_num_chunks()),
        (RuntimeError, lambda d: d.get_chunk_info(0)),
        (RuntimeError, lambda d: d.chunk_iter(print)),
        (RuntimeError, lambda d: d.read_direct_chunk((0, 0))),
        (OSError, lambda d: d.write_direct_chunk((0, 0), bytes(12))),
    ],
)
def test_errors_of_a_contiguous_dataset(both_raise, kind, call):
    both_raise(kind, lambda h5, file: call(file["group/table"].id))


def test_errors_of_names(both_raise):
    both_raise(KeyError, lambda h5, f: h5.h5d.open(f.id, b"group"))
    both_raise(
        ValueError, lambda h5, f: h5.h5d.create(f.id, b"null", h5.h5t.C_S1, h5.h5s.create(0))
    )
