"""Strings, ragged rows and records that h5bind takes from the global heap itself."""

import codecs
import contextlib
import ctypes
import random
import resource
import struct

import h5py
import numpy as np
import pytest
from support.comparison import assert_equivalent, assert_same_elements
from support.strategies import ENGINE_CODEC, engine_switched, route

import h5bind
from h5bind._core.routes import heap_route, transfer_parts
from h5bind._core.routes.choice import explain

WORDS = ["", "a", "eight ch", "crème brûlée", "日本語", "x" * 70]
STRINGS = np.array([f"{WORDS[n % 6]}{n if n % 5 else ''}" for n in range(6000)], object)
TEXT = h5py.string_dtype()
ROWS = h5py.vlen_dtype("f4")
POINT = np.dtype([("x", ">i2"), ("y", "f8")])
DTYPES = {
    "strings": TEXT,
    "rows": ROWS,
    "rows of bytes": h5py.vlen_dtype("u1"),
    "rows of flags": h5py.vlen_dtype("?"),
    "rows of complex": h5py.vlen_dtype("c8"),
    "rows of records": h5py.vlen_dtype(POINT),
    "array of strings": np.dtype((TEXT, (2,))),
    "record": np.dtype([("n", "u1"), ("name", TEXT), ("x", ">f8"), ("code", "S3")]),
    "aligned": np.dtype([("n", "u1"), ("name", TEXT), ("m", "i2"), ("rows", ROWS)], align=True),
    "out of order": np.dtype(
        {"names": ["a", "b", "c"], "formats": [TEXT, "i4", TEXT], "offsets": [16, 12, 0]}
    ),
    "nested": np.dtype(
        [
            ("rows", ROWS),
            ("inner", [("n", "i2"), ("name", TEXT), ("point", POINT)]),
            ("pairs", [("key", TEXT), ("value", "u2")], (2,)),
            ("names", TEXT, (2, 2)),
            ("last", "i4", (3,)),
        ]
    ),
}
COUNT = 3000  # enough to be worth a flush


def made_up(dtype, count=COUNT, seed=0):
    values = np.zeros(count, dtype)
    randomize(values, np.random.default_rng(seed))
    return values


def randomize(array, rng):
    for name in array.dtype.names or ():
        randomize(array[name], rng)
    if array.dtype.kind == "O":
        item = h5py.check_vlen_dtype(array.dtype)
        numbers = rng.integers(0, len(STRINGS), array.size)
        for index, number in zip(np.ndindex(array.shape), numbers, strict=True):
            if item is str:
                array[index] = STRINGS[number].encode()
            else:
                array[index] = np.arange(number, number + number % 7).astype(item)
    elif array.dtype.names is None:
        array[...] = rng.integers(0, 100, array.shape)


@contextlib.contextmanager
def eagerly():
    was = heap_route.set_eager(True)
    try:
        yield
    finally:
        heap_route.set_eager(was)


def read_both_ways(dataset, key=...):
    """Return what the heap route gives, after comparing it with libhdf5's."""
    with route("engine"):
        values = dataset[key]
    with engine_switched(False):
        assert_equivalent(values, dataset[key])
    return values


def store(path, values=STRINGS, file_options=None, **options):
    with h5py.File(path, "w", **(file_options or {})) as file:
        file.create_dataset("d", data=values, dtype=TEXT, **options)


@pytest.mark.parametrize(
    "file_options", [{}, {"userblock_size": 1024}, {"libver": ("v110", "v110")}]
)
@pytest.mark.parametrize(
    "options",
    [{}, {"chunks": (7, 30)}, {"compression": ENGINE_CODEC}],
)
@pytest.mark.parametrize("key", [..., np.s_[::-1, 3:], np.s_[[50, 2, 2, 49, 3]]])
def test_selections(path, file_options, options, key):
    values = STRINGS.reshape(60, 100)
    store(path, values, file_options, **options)
    with h5bind.File(path) as file, route("engine"):
        assert file["d"].asstr()[key].tolist() == values[key].tolist()


@pytest.mark.parametrize("library", [h5py, h5bind], ids=["h5py", "h5bind"])
def test_shuffled_records(path, library):
    values = made_up(DTYPES["record"])
    with library.File(path, "w") as file:
        file.create_dataset("d", data=values, chunks=(700,), shuffle=True, compression="lzf")
    with h5bind.File(path) as file:
        assert_same_elements(read_both_ways(file["d"]), values, (None, None), "")


def test_bytes_and_other_encodings(path):
    store(path)
    with h5bind.File(path) as ours, h5py.File(path) as theirs, route("engine"):
        assert ours["d"][...].tolist() == theirs["d"][...].tolist()
        assert ours["d"][...].dtype.metadata == theirs["d"][...].dtype.metadata
        for how in [("latin-1",), ("ascii", "replace"), ("UTF8", "ignore")]:
            assert ours["d"].asstr(*how)[...].tolist() == theirs["d"].asstr(*how)[...].tolist()
        with pytest.raises(UnicodeDecodeError):
            ours["d"].asstr("ascii")[...]


@pytest.mark.parametrize("options", [{}, {"chunks": (500,)}, {"fillvalue": "-"}])
def test_strings_that_were_replaced_or_never_written(path, options):
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("d", (9000,), TEXT, **options)
        dataset[:8000] = np.resize(STRINGS, 8000)
        for position in np.random.default_rng(0).choice(8000, 300):
            dataset[position] = f"new {position}"
    with h5bind.File(path) as ours, h5py.File(path) as theirs, route("engine"):
        assert ours["d"][...].tolist() == theirs["d"][...].tolist()


@pytest.mark.parametrize("options", [{}, {"chunks": (400,), "compression": "lzf"}], ids=str)
@pytest.mark.parametrize("name", DTYPES)
def test_types_written_in_part(path, name, options):
    values = made_up(DTYPES[name], 2000)
    with h5bind.File(path, "w") as file:
        dataset = file.create_dataset("d", (COUNT * 2,), DTYPES[name], **options)
        dataset[100:2100] = values
        assert_same_elements(read_both_ways(dataset)[100:2100], values, (None, None), name)
    with h5bind.File(path) as ours, h5py.File(path) as theirs:
        assert_same_elements(read_both_ways(ours["d"])[100:2100], values, (None, None), name)
        assert_equivalent(read_both_ways(ours["d"], np.s_[100:2100]), theirs["d"][100:2100])
        read_both_ways(ours["d"], np.random.default_rng(0).integers(0, 2200, 1500))


@pytest.mark.parametrize(
    "names",
    [("rows",), ("last",), ("pairs", "rows"), ("last", "inner"), DTYPES["nested"].names[::-1]],
)
def test_a_choice_of_fields(file, names):
    values = made_up(DTYPES["nested"])
    chosen = read_both_ways(file.create_dataset("d", data=values), (np.s_[::-1], *names))
    for name in names:
        field = chosen[name] if len(names) > 1 else chosen
        assert_same_elements(field, values[name][::-1], (None, None), name)


def random_record(rng, depth=0):
    fields = []
    for number in range(rng.randint(1, 4)):
        kinds = [TEXT, ROWS, "u1", ">i2", "f8", *[None] * (2 - depth)]
        dtype = rng.choice(kinds) or random_record(rng, depth + 1)
        fields.append((f"f{number}", dtype, rng.choice([(), (), (), (2,)])))
    return np.dtype(fields, align=rng.random() < 0.3)


@pytest.mark.parametrize("seed", range(25))
def test_random_records(file, seed):
    rng = random.Random(seed)
    values = made_up([("record", random_record(rng)), ("name", TEXT)], 20)
    dataset = file.create_dataset("d", data=values)
    with eagerly():
        assert_same_elements(read_both_ways(dataset), values, (None, None), str(values.dtype))


def test_a_field_of_wide_records_is_gathered_in_blocks(file):
    values = np.zeros((60, 100), [("wide", "u1", 2000), ("name", TEXT)])
    values["name"] = STRINGS.reshape(60, 100)
    dataset = file.create_dataset("d", data=values, chunks=(7, 30))
    names = read_both_ways(dataset, np.s_[:, ::-1, "name"])
    assert [name.decode() for name in names[:, ::-1].flat] == STRINGS.tolist()


@pytest.mark.parametrize("item", [">f4", ">i8", ">c16", ">f2"])
def test_big_endian_rows_become_native(file, item):
    values = made_up(h5py.vlen_dtype(item))
    rows = read_both_ways(file.create_dataset("d", data=values))
    assert all(row.dtype.isnative for row in rows)
    assert [row.tolist() for row in rows] == [row.tolist() for row in values]


@pytest.mark.parametrize("name", ["rows", "rows of records"])
def test_each_row_is_an_array_of_its_own(file, name):
    dataset = file.create_dataset("d", (COUNT * 2,), DTYPES[name])
    dataset[:COUNT] = made_up(DTYPES[name])
    rows = read_both_ways(dataset)
    assert len(set(map(id, rows))) == len(rows)
    assert all(row.flags.owndata and row.flags.writeable and row.flags.aligned for row in rows)


def test_long_values_and_a_committed_type(file):
    file["type"] = DTYPES["aligned"]
    values = made_up(DTYPES["aligned"])
    values["name"][::100] = b"x" * 300_000
    values["rows"][7] = np.arange(100_000, dtype="f4")
    dataset = file.create_dataset("d", data=values, dtype=file["type"])
    assert_same_elements(read_both_ways(dataset), values, (None, None), "")


@pytest.mark.parametrize("sizes", [(4, 4), (4, 8), (8, 4)], ids=str)
@pytest.mark.parametrize("name", ["strings", "nested"])
def test_short_addresses_and_lengths(path, name, sizes):
    creation, values = h5py.h5p.create(h5py.h5p.FILE_CREATE), made_up(DTYPES[name])
    creation.set_sizes(*sizes)
    with h5py.File(h5py.h5f.create(bytes(path), fcpl=creation)) as file:
        file.create_dataset("d", data=values)
        file.create_dataset("chunked", data=values, chunks=(100,))
    with h5bind.File(path) as file:
        for dataset in file.values():
            assert_same_elements(read_both_ways(dataset), values, (None, None), name)


def test_a_fill_value_stands_in_for_chunks_that_were_never_written(file):
    dataset = file.create_dataset("d", (9000,), TEXT, chunks=(100,), fillvalue="né")
    dataset[250:1250] = STRINGS[:1000]
    read_both_ways(dataset)
    with route("engine"):
        assert dataset.asstr()[...].tolist() == ["né"] * 250 + [*STRINGS[:1000]] + ["né"] * 7750


@pytest.mark.parametrize(
    ("dtype", "reason"),
    [(h5py.vlen_dtype(ROWS), "ragged rows hold"), ([("r", h5py.ref_dtype)], "references")],
)
def test_types_that_are_left_to_libhdf5(file, dtype, reason):
    reads, _, given = explain(file.create_dataset("d", (COUNT,), dtype, chunks=True).id)
    assert reads == "library" and reason in given


def test_reads_that_are_left_to_libhdf5(path):
    store(path, np.resize(STRINGS, 300_000))
    with h5bind.File(path) as file, route("library"):
        assert file["d"].asstr()[:10].tolist() == STRINGS[:10].tolist()
        assert file["d"].asstr()[::2000].tolist() == STRINGS[::2000].tolist() * 50
    with_a_giant = ["x" * (17 << 20), *STRINGS]
    store(path, np.array(with_a_giant, object))
    with h5bind.File(path) as file, route("library"):
        assert file["d"].asstr()[...].tolist() == with_a_giant


# ---- Writable files ----


def numbered(word, count=COUNT):
    """Those of one count are equally long, so a stale one would pass for the new."""
    return [b"%s%05d" % (word, n) for n in range(count)]


@pytest.mark.parametrize("transactional", [False, True])
@pytest.mark.parametrize("options", [{}, {"chunks": (50,), "compression": "lzf"}], ids=str)
@pytest.mark.parametrize("way", ["same", "other", "closed", "low level"])
def test_a_read_sees_what_only_libhdf5_holds(path, way, options, transactional):
    store(path, numbered(b"old"), **options)
    with h5bind.File(path, "r+", transactional=transactional) as file:
        dataset = file["d"]
        assert read_both_ways(dataset).tolist() == numbered(b"old")
        if way == "closed":
            del dataset
            file["d"][...] = numbered(b"new")
            dataset = file["d"]
        elif way == "low level":
            dataset.id.write(h5bind.h5s.ALL, h5bind.h5s.ALL, np.array(numbered(b"new"), TEXT))
        else:
            (dataset if way == "same" else file["d"])[...] = numbered(b"new")
        # The driver holds a transaction's changes back, and contiguous ones are then libhdf5's.
        with route("library" if transactional and not options else "engine"):
            assert dataset[...].tolist() == numbered(b"new")


def test_other_objects_change_the_same_collections(file):
    dataset, other = (file.create_dataset(name, (COUNT,), TEXT) for name in "ab")
    for start in range(0, COUNT, 100):
        dataset[start : start + 100] = other[start : start + 100] = numbered(b"old")[start:][:100]
    read_both_ways(dataset)
    other[...] = numbered(b"much longer")
    file.attrs["note"] = "text"
    assert read_both_ways(dataset).tolist() == numbered(b"old")
    other.flush()
    assert read_both_ways(dataset).tolist() == numbered(b"old")


def test_a_read_follows_the_shape(file):
    values = np.array(numbered(b"old"), TEXT).reshape(30, 100)
    dataset = file.create_dataset("d", data=values, chunks=(7, 10), maxshape=(None, None))
    read_both_ways(dataset)
    dataset.resize((40, 130))
    grown = np.full((40, 130), b"", object)
    grown[:30, :100] = values
    assert read_both_ways(dataset).tolist() == grown.tolist()


@pytest.mark.filterwarnings("ignore::h5bind.RollbackWarning")
def test_a_read_commits_nothing(path):
    store(path, numbered(b"old"), chunks=(50,))
    before = path.read_bytes()
    with pytest.raises(KeyError), h5bind.File(path, "r+", transactional=True) as file:
        file["d"][...] = numbered(b"longer")
        assert read_both_ways(file["d"]).tolist() == numbered(b"longer")
        raise KeyError
    assert path.read_bytes() == before


@pytest.mark.parametrize("transactional", [False, True])
def test_a_read_whose_flush_finds_the_disk_full(path, transactional):
    store(path, numbered(b"old"), chunks=(500,), maxshape=(None,))
    before = path.read_bytes()
    file = h5bind.File(path, "r+", transactional=transactional)
    dataset = file["d"]
    dataset.resize((2 * COUNT,))
    dataset[COUNT - 10 :] = numbered(b"new", COUNT + 10)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size, limits[1]))
    try:
        values = read_both_ways(dataset).tolist()
        with pytest.raises(OSError, match="lost"):
            file.close()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert values == numbered(b"old", COUNT - 10) + numbered(b"new", COUNT + 10)
    assert path.read_bytes() == before


def test_a_write_in_the_middle_of_a_read(file):
    """A decoder's error handler may run any code, as may a signal's handler or a finalizer."""
    dataset = file.create_dataset("d", data=[b"\xff", *numbered(b"old")])
    writes = [[b"!", *numbered(b"new")]]

    def overwrite(error):
        while writes:
            dataset[...] = writes.pop()
        return "?", error.end

    codecs.register_error("overwrite", overwrite)
    values = dataset.asstr(errors="overwrite")[...]
    assert [value.encode() for value in values] == [b"!", *numbered(b"new")]


def test_a_flush_waits_until_reads_have_paid_for_it(file):
    dataset = file.create_dataset("d", data=numbered(b"old"), chunks=(1000,), compression="lzf")
    with route("library"):
        for index in range(20):
            dataset[index] = b"new"
            assert dataset[:200][index] == b"new"
    before = transfer_parts.transfers_by_route()["library"]
    for _ in range(200):
        assert dataset[:200].tolist() == [b"new"] * 20 + numbered(b"old", 200)[20:]
    assert transfer_parts.transfers_by_route()["library"] - before < 60


def test_a_flush_waits_longer_beside_much_cached_metadata(path):
    store(path, numbered(b"old"))
    with h5py.File(path, "r+") as file:
        for number in range(2000):
            file.create_group(f"g/{number}")
    with h5bind.File(path, "r+") as file:
        for name in file["g"]:
            file["g"][name].attrs["n"] = 1
        with route("library"):
            assert file["d"][...].tolist() == numbered(b"old")


def test_a_live_file_is_left_to_libhdf5(path):
    with h5bind.File(path, "w", libver="latest") as file:
        dataset = file.create_dataset("d", data=numbered(b"old"), chunks=(50,))
        read_both_ways(dataset)
        file.swmr_mode = True
        with route("library"):
            assert dataset[...].tolist() == numbered(b"old")


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_collections_that_are_only_in_an_image_of_the_cache(path, mode):
    store(path, numbered(b"old"), {"libver": "v110"})
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_libver_bounds(h5py.h5f.LIBVER_V110, h5py.h5f.LIBVER_V110)
    configure = ctypes.CDLL(h5py.h5p.__file__).H5Pset_mdc_image_config
    assert configure(ctypes.c_int64(access.id), struct.pack("i??i", 1, True, False, -1)) >= 0
    with h5py.File(h5py.h5f.open(bytes(path), h5py.h5f.ACC_RDWR, fapl=access)) as file:
        file["d"][...] = numbered(b"new")
    with h5bind.File(path, mode) as file:
        assert file["d"][...].tolist() == numbered(b"new")


# ---- Damage ----


@pytest.mark.parametrize(("mode", "name"), [("r", "strings"), ("r+", "rows")])
@pytest.mark.parametrize(
    ("offset", "damage"),
    [(0, b"\xff\xff\xff\x7f"), (4, b"\x08"), (8, b"\x01"), (4, b"\xff" * 8), (13, b"\xf0")],
    ids=["length", "address", "beyond the end", "no address", "number"],
)
def test_a_damaged_descriptor_is_an_error(path, mode, name, offset, damage):
    with h5bind.File(path, "w") as file:
        start = file.create_dataset("d", data=made_up(DTYPES[name])).id.get_offset()
    with open(path, "r+b") as raw:
        raw.seek(start + 16 * 1000 + offset)
        raw.write(damage)
    with h5bind.File(path, mode) as file, pytest.raises(OSError, match="/d.*damaged"):
        file["d"][...]


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_a_file_that_is_cut_short_while_open(path, mode):
    store(path)
    with h5bind.File(path, mode) as file:
        dataset, whole = file["d"], path.read_bytes()
        path.write_bytes(whole[: whole.rindex(b"GCOL") + 100])
        with pytest.raises(OSError, match="/d.*damaged"):
            dataset[...]
        path.write_bytes(whole)


@pytest.mark.parametrize("damage", [b"GCOM\1", b"GCOL\7"])
def test_damaged_collection_is_an_error_on_both_routes(path, damage):
    store(path)
    path.write_bytes(path.read_bytes().replace(b"GCOL\1", damage, 1))
    for engine in (True, False):
        with h5bind.File(path) as file, engine_switched(engine), pytest.raises(OSError, match="/d"):
            file["d"][...]


@pytest.mark.parametrize("held", [TEXT, ROWS])
@pytest.mark.parametrize("is_field", [False, True])
def test_arrays_of_records_are_stored_whole(path, held, is_field):
    pair = np.dtype(([("a", "f8"), ("b", held)], (2,)))
    dtype = np.dtype([("x", pair), ("n", ROWS)]) if is_field else pair
    values = made_up(dtype, 8)
    with h5bind.File(path, "w") as file:
        dataset = file.create_dataset("d", (8,), dtype)
        dataset[...] = values[::-1]
        dataset[::-1] = values[::-1]
        assert_same_elements(dataset[...], values, (None, None), "")
        if h5bind.h5.get_libversion() < (1, 14, 4):
            with pytest.warns(h5bind.DataLossWarning, match="one at a time"):
                file.attrs.create("a", values, dtype=dtype)
