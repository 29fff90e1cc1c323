"""What libhdf5's SWMR leaves out: the heap, contiguous data, and extents that come too early."""

import time

import numpy as np
import pytest
from support.partner import Partner
from support.strategies import ENGINE_CODEC, route

import h5bind

libraries = pytest.mark.parametrize("library", ["h5py", "h5bind"])
V110 = ("v110", "v110")
GO_LIVE = "f = h5.File(path, 'r+', libver='v110'); f.swmr_mode = True"

TEXT = h5bind.string_dtype()
# A dtype, and an expression for its value number `n`. The longer ones start new collections.
KINDS = {
    "strings": (TEXT, "b'%d' % n * n**3"),
    "ragged": (h5bind.vlen_dtype("i4"), "np.arange(n**3, dtype='i4')"),
    "records": (np.dtype([("n", "i4"), ("text", TEXT)]), "(n, b'%d' % n * n**3)"),
    "rows of strings": (h5bind.vlen_dtype(TEXT), "np.array([b'a' * n, b'b' * n**3], object)"),
}


def plain(value):
    if isinstance(value, np.ndarray | np.void):
        value = value.tolist()
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def value_of(kind, n):
    return plain(eval(KINDS[kind][1], {"np": np, "n": n}))


def create(path, dtype, names="d", **options):
    with h5bind.File(path, "w", libver=V110) as file:
        for name in names:
            file.create_dataset(name, (0,), dtype, maxshape=(None,), chunks=(4,), **options)


def add(writer, kind, name, n):
    writer(f"n, d = {n}, f[{name!r}]; d.resize(len(d) + 1, 0); d[-1] = {KINDS[kind][1]}; d.flush()")


# ---- Readers ----


@pytest.mark.parametrize("compression", [None, ENGINE_CODEC])
@pytest.mark.parametrize("kind", KINDS)
@libraries
def test_new_values_of_variable_length(path, library, kind, compression):
    create(path, KINDS[kind][0], compression=compression)
    with Partner(library, path) as writer:
        writer(GO_LIVE)
        with h5bind.File(path, swmr=True) as file:
            dataset = file["d"]
            for n in range(2, 30):
                add(writer, kind, "d", n)
                dataset.refresh()
                with route("library" if kind == "rows of strings" else "engine"):
                    assert plain(dataset[-1]) == value_of(kind, n)
            assert plain(dataset[...]) == [value_of(kind, n) for n in range(2, 30)]


@pytest.mark.parametrize("kind", KINDS)
def test_a_dataset_that_is_opened_after_its_collection_was_read(path, kind):
    create(path, KINDS[kind][0], "ab")
    with Partner("h5py", path) as writer:
        writer(GO_LIVE)
        add(writer, kind, "a", 2)
        with h5bind.File(path, swmr=True) as file:
            assert plain(file["a"][0]) == value_of(kind, 2)
            add(writer, kind, "b", 3)
            assert plain(file["b"][0]) == value_of(kind, 3)


@libraries
def test_strings_in_attributes_and_scalars(path, library):
    with h5bind.File(path, "w", libver=V110) as file:
        for name in ("early", "late"):
            file[name] = "old"
            file[name].attrs["state"] = "old"
    with Partner(library, path) as writer:
        writer(GO_LIVE)
        with h5bind.File(path, swmr=True) as file:
            early = file["early"]
            assert (early.attrs["state"], early[()]) == ("old", b"old")
            change = "d = f[{!r}]; d.attrs.modify('state', {!r}); d[()] = {!r}; d.flush()".format
            writer(change("late", "newer", "newest"))
            assert (file["late"].attrs["state"], file["late"][()]) == ("newer", b"newest")
            writer(change("early", "a" * 9000, "b" * 9000))
            early.refresh()
            assert (early.attrs["state"], early[()]) == ("a" * 9000, b"b" * 9000)


def test_string_attributes_are_read_within_a_walk(path):
    with h5bind.File(path, "w", libver=V110) as file:
        file.attrs["name"] = "/"
        for number in range(20):
            file.create_group(f"g{number}").attrs["name"] = f"g{number}"
    with Partner("h5py", path) as writer:
        writer(GO_LIVE)
        with h5bind.File(path, swmr=True) as file:
            root, found = file["/"], []

            def visit(name):
                path.touch()  # as a writer would
                found.append(file[name].attrs["name"])
                assert root.attrs["name"] == "/"

            file.visit(visit)
            file.id.links.iterate(lambda name: visit(name.decode()))
            assert sorted(found) == sorted(2 * list(root))


def test_a_read_waits_for_a_heap_that_is_written_after_the_extent(path, monkeypatch):
    create(path, TEXT)
    with Partner("h5py", path) as writer:
        writer(GO_LIVE)
        add(writer, "strings", "d", 2)
        before = path.read_bytes()
        add(writer, "strings", "d", 3)
        after, heap = path.read_bytes(), before.index(b"GCOL")

        def put_heap(content):
            with path.open("r+b") as raw:
                raw.seek(heap)
                raw.write(content[heap : heap + 4096])

        put_heap(before)
        with h5bind.File(path, swmr=True) as file, monkeypatch.context() as patches:
            patches.setattr(time, "sleep", lambda _: None)
            with pytest.raises(OSError, match=r"'/d'.*damaged"):
                file["d"][...]
            patches.setattr(time, "sleep", lambda _: put_heap(after))
            assert file["d"][...].tolist() == [value_of("strings", 2), value_of("strings", 3)]


@pytest.mark.parametrize("written", ["before", "after", "after the reader came"])
@pytest.mark.parametrize("count", [10, 100_000])
@libraries
def test_contiguous_datasets(path, library, written, count):
    with Partner(library, path) as writer:
        writer(f"f = h5.File(path, 'w', libver={V110}); d = f.create_dataset('d', 100_000, 'i8')")
        write = f"d[:{count}] = np.arange({count}); d.flush()"
        writer(write if written == "before" else "pass")
        writer("f.swmr_mode = True")
        writer(write if written == "after" else "pass")
        with h5bind.File(path, swmr=True) as file:
            dataset = file["d"]
            if written == "after the reader came":
                assert not dataset[:count].any()
                writer(write)
            dataset.refresh()
            assert np.array_equal(dataset[:count], np.arange(count))
            assert file.id.get_filesize() <= 2 * dataset.nbytes


@pytest.mark.parametrize("kind", KINDS)
def test_an_unlocked_reader_gets_past_the_end_that_the_file_had(path, kind):
    with Partner("h5py", path) as writer:
        writer("f = h5.File(path, 'w', locking=False)")
        writer("text = h5.string_dtype(); KINDS = {'strings': text, 'ragged': h5.vlen_dtype('i4')}")
        writer("KINDS['records'] = np.dtype([('n', 'i4'), ('text', text)])")
        writer("KINDS['rows of strings'] = h5.vlen_dtype(text)")
        writer(f"f.create_dataset('d', (0,), KINDS[{kind!r}], maxshape=(None,), chunks=(1,))")
        writer("f.flush()")
        with h5bind.File(path, locking=False) as file:
            dataset = file["d"]
            for n in range(2, 20):
                add(writer, kind, "d", n)
                dataset.refresh()
                assert plain(dataset[-1]) == value_of(kind, n)


def test_a_refresh_that_meets_half_a_header_keeps_the_dataset_open(path, monkeypatch):
    create(path, "i4")
    with h5bind.File(path, locking=False) as file:
        dataset, other = file["d"], file["d"]
        with Partner("h5py", path) as writer:
            writer("with h5.File(path, 'r+') as f: f['d'].resize(2, 0); f['d'][:] = 5, 6")
        whole = path.read_bytes()
        torn = bytearray(whole)
        torn[h5bind.h5o.get_info(dataset.id).addr + 20] ^= 1
        path.write_bytes(torn)
        monkeypatch.setattr(time, "sleep", lambda _: path.write_bytes(whole))
        dataset.refresh()
        assert path.read_bytes() == whole
        assert dataset[...].tolist() == other[...].tolist() == [5, 6]


# ---- Writers ----


def allocated_early():
    creation = h5bind.h5p.create(h5bind.h5p.DATASET_CREATE)
    creation.set_alloc_time(h5bind.h5d.ALLOC_TIME_EARLY)
    return creation


def shrink(dataset):
    dataset.resize(len(dataset) - 1, 0)


def write_through_libhdf5(dataset):
    everything = h5bind.h5s.ALL
    dataset.id.write(everything, everything, np.ones(dataset.shape, ">f4"))


@pytest.mark.parametrize("is_swmr", [True, False])
@pytest.mark.parametrize("compression", [None, "gzip"])
@pytest.mark.parametrize("before", [shrink, write_through_libhdf5, "early"])
def test_no_extent_is_published_ahead_of_its_rows(path, before, compression, is_swmr):
    with h5bind.File(path, "w", libver=V110) as file, Partner("h5py", path) as reader:
        dataset = file.create_dataset(
            "d",
            data=np.ones((3, 2), "i4"),
            maxshape=(None, None),
            chunks=(16, 2),
            compression=compression,
            dcpl=allocated_early() if before == "early" else None,
        )
        if is_swmr:
            file.swmr_mode = True
        else:
            file.flush()
        # A copy, without the mark of an ordinary writer, is what any reader could find now.
        snapshot = path.with_name("snapshot.h5")
        for _ in range(3):
            if before != "early":
                before(dataset)
            file.flush()
            published = len(dataset)
            dataset.append(np.ones((2, dataset.shape[1])))
            assert dataset[...].all()
            snapshot.write_bytes(path.read_bytes())
            h5bind.recover(snapshot, force=True)
            look = f"with h5.File({str(snapshot)!r}) as f: result = len(f['d']), f['d'][...].min()"
            assert reader(f"{look}.item()") == str((published, 1))


@pytest.mark.parametrize("dtype", ["S1", TEXT])
def test_a_full_metadata_cache_does_not_publish_an_extent(path, dtype):
    names = [f"d{number}" for number in range(600)]
    create(path, dtype, names)
    with h5bind.File(path, "r+", libver="v110") as file, Partner("h5py", path) as reader:
        cache = file.id.get_mdc_config()
        cache.set_initial_size, cache.min_size = True, 1024
        cache.initial_size = cache.max_size = 32768
        file.id.set_mdc_config(cache)
        file.swmr_mode = True
        datasets = [file[name] for name in names]
        for dataset in datasets:
            dataset.append(b"x")
        look = """
            with h5.File(path, swmr=True) as f:
                result = {tuple(d[:].tolist()) for d in f.values()}
        """
        assert reader(look) == "{()}"
        file.flush()
        assert reader(look) == "{(b'x',)}"


def test_flushing_one_dataset_after_a_copy_publishes_no_bare_extent_of_another(path):
    create(path, "i4", "ab", compression="gzip")
    with h5bind.File(path, "r+", libver="v110") as file, Partner("h5py", path) as reader:
        h5bind.h5o.copy(file.id, b"a", file.id, b"copy")
        file.swmr_mode = True
        first, second = file["a"], file["b"]
        first.append(1)
        second.append(2)
        first.flush()
        reader("f = h5.File(path, swmr=True)")
        assert reader("result = f['a'][:].tolist()") == "[1]"
        assert reader("result = f['b'][:].tolist()") in ("[]", "[2]")


def test_appended_strings_reach_the_file_ahead_of_their_extent(path):
    create(path, TEXT)
    with h5bind.File(path, "r+", libver="v110") as file, Partner("h5py", path) as reader:
        file.swmr_mode = True
        dataset = file["d"]
        dataset.append("a line of the log")
        assert b"a line of the log" in path.read_bytes()
        assert reader("result = len(h5.File(path, swmr=True)['d'])") == "0"


def test_a_string_that_its_writer_has_half_written_is_not_given_out(path):
    with h5bind.File(path, "w", libver=("v110", "v110")) as file:
        file.create_dataset("d", data=["first"], maxshape=(None,)).append("x" * 500)
    data = path.read_bytes()
    middle, end = data.index(b"x" * 500) + 250, data.index(b"GCOL") + 4096
    path.write_bytes(data[:middle] + bytes(end - middle) + data[end:])
    with h5bind.File(path, swmr=True) as file:
        assert file["d"][0] == b"first"
        with pytest.raises(OSError, match="heap"):
            file["d"][...]
