"""h5bind's own way through virtual datasets gives what libhdf5's does, with few files open."""

import os
import random
import warnings

import h5py
import numpy as np
import pytest
from support.processes import python
from support.strategies import pieces, route

import h5bind
from h5bind import MissingSourceWarning, VirtualLayout, VirtualSource, h5f
from h5bind._core.routes.choice import explain

STORAGE = [{}, {"chunks": True}, {"chunks": True, "compression": "lzf"}]


def slab(rng, length, room):
    """Return start, count, stride and block of `length` coordinates below `room`."""
    for _ in range(5):
        block = rng.choice([size for size in (1, 1, 2, 3) if length % size == 0])
        count, stride = length // block, block + rng.randrange(3)
        if (slack := room - (count - 1) * stride - block) >= 0:
            return rng.randint(0, slack), count, stride, block
    return rng.randint(0, room - length), length, 1, 1


def space_of(shape, slabs):
    space = h5py.h5s.create_simple(shape)
    if slabs:
        space.select_hyperslab(*zip(*slabs, strict=True))
    return space


def add_source(rng, folder, dcpl, shape, number, slabs):
    lengths = [count * block for _, count, _, block in slabs]
    lengths = [length for length in lengths if length > 1 or rng.random() < 0.5]
    if len(lengths) > 1 and rng.random() < 0.3:
        lengths[:2] = [lengths[0] * lengths[1]]
    lengths.insert(rng.randint(0, len(lengths)), 1) if not lengths or rng.random() < 0.2 else None
    is_whole = rng.random() < 0.3
    extent = tuple(length + (0 if is_whole else rng.randrange(8)) for length in lengths)
    taken = None if is_whole else [slab(rng, *pair) for pair in zip(lengths, extent, strict=True)]
    name = rng.choice(["v.h5", "a.h5", "b.h5"])
    stored = b"." if name == "v.h5" else name.encode()
    dcpl.set_virtual(space_of(shape, slabs), stored, b"s%d" % number, space_of(extent, taken))
    with h5py.File(folder / name, "a") as file:
        if rng.random() < 0.9:
            values = np.arange(np.prod(extent)).reshape(extent) + 1000 * number
            dtype = rng.choice(["i4", "i4", ">i4", "f8"])
            file.create_dataset(f"s{number}", data=values, dtype=dtype, **rng.choice(STORAGE))


def make_random(rng, folder, is_tiled):
    shape = tuple(rng.randint(1, 9) for _ in range(rng.randint(1, 3)))
    dcpl = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    count = min(rng.randint(1, 4), shape[0])
    for number in range(count):
        if is_tiled:  # the sources take turns along the first axis
            slabs = [(number, len(range(number, shape[0], count)), count, 1)]
            slabs += [(0, length, 1, 1) for length in shape[1:]]
        else:
            slabs = [slab(rng, rng.randint(1, room), room) for room in shape]
        add_source(rng, folder, dcpl, shape, number, slabs)
    with h5py.File(folder / "v.h5", "a") as file:
        file.create_dataset("v", shape, "i4", dcpl=dcpl)
    return shape


def random_key(rng, shape):
    if rng.random() < 0.15:
        return np.random.default_rng(rng.randrange(99)).random(shape) < 0.5
    key = []
    for length in shape:
        ends = sorted([rng.randrange(length), rng.randint(1, length)])
        key.append(
            rng.choice(
                [
                    slice(None),
                    slice(*ends, rng.randint(1, 3)),
                    slice(None, None, -rng.randint(1, 2)),
                    slice(ends[0], ends[0] + 1),
                ]
            )
        )
    axis = rng.randrange(len(shape))
    key[axis] = rng.choice(
        [key[axis], rng.randrange(shape[axis]), rng.choices(range(shape[axis]), k=5)]
    )
    return tuple(key)


def by_h5py(folder):
    with h5py.File(folder / "v.h5") as file:
        return file["v"][...]


@pytest.mark.filterwarnings("ignore::h5bind.MissingSourceWarning")
@pytest.mark.parametrize("seed", range(int(os.environ.get("H5BIND_VIRTUAL_SEEDS", "60"))))
def test_random_mappings_read_as_in_h5py(tmp_path, seed):
    rng = random.Random(seed)
    shape = make_random(rng, tmp_path, seed % 3 == 0)
    expected = by_h5py(tmp_path)
    with h5bind.File(tmp_path / "v.h5") as file:
        virtual = file["v"]
        for _ in range(30):
            key = random_key(rng, shape)
            assert np.array_equal(virtual[key], expected[key]), key
        out = np.full(shape[::-1], -7.0).T
        virtual.read_direct(out) if out.flags.c_contiguous else np.copyto(out, virtual)
        assert np.array_equal(out, expected)
        assert explain(virtual.id)[0] == "sources"


@pytest.mark.parametrize("seed", range(30))
def test_random_mappings_are_written_as_h5py_reads_them(tmp_path, seed):
    rng = random.Random(seed)
    shape = make_random(rng, tmp_path, True)
    expected = by_h5py(tmp_path)
    with h5bind.File(tmp_path / "v.h5", "r+") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", MissingSourceWarning)
        virtual = file["v"]
        for _ in range(15):
            key = random_key(rng, shape)
            values = -np.arange(expected[key].size).reshape(expected[key].shape) - 1
            try:
                virtual[key] = values
                expected[key] = values
            except OSError as error:
                assert "unmapped" in str(error)
            assert np.array_equal(virtual[...], expected), key
    assert np.array_equal(by_h5py(tmp_path), expected)


def stack(folder, count, dtype="i4", **options):
    layout = VirtualLayout((count, 6), dtype)
    for number in range(count):
        with h5bind.File(folder / f"{number}.h5", "w") as file:
            data = np.full(6, number).astype(dtype)
            layout[number] = VirtualSource(file.create_dataset("d", data=data, **options))
    with h5bind.File(folder / "v.h5", "w") as file:
        file.create_virtual_dataset("v", layout, fillvalue=-1 if dtype == "i4" else None)
    return folder / "v.h5"


FEW_DESCRIPTORS = """
    import os, resource, sys, h5bind
    resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))
    with h5bind.File(sys.argv[1], "r+") as file:
        taken = [os.dup(0) for _ in range(int(sys.argv[2]))]
        virtual = file["v"]
        virtual[:, 1] = 7
        print(virtual[:, :2].sum(0).tolist())
"""


@pytest.mark.parametrize("taken", [0, 33])
def test_more_sources_than_descriptors(tmp_path, taken):
    result = python(FEW_DESCRIPTORS, stack(tmp_path, 60, compression="lzf"), str(taken))
    assert (result.stdout, result.stderr) == (f"[{sum(range(60))}, 420]\n", "")
    assert by_h5py(tmp_path)[:, 1].tolist() == [7] * 60


def test_libhdf5_does_not_take_a_lack_of_descriptors_for_missing_sources(tmp_path):
    code = FEW_DESCRIPTORS.replace("virtual[:, 1] = 7", "")
    result = python(code, stack(tmp_path, 60), "0", H5BIND_ENGINE="0")
    assert result.stdout == "" and "ulimit -n" in result.stderr


@pytest.mark.parametrize("dtype", ["i4", h5bind.string_dtype()])
@pytest.mark.parametrize("trouble", ["damaged", "group", "folder"])
def test_a_source_that_is_there_but_will_not_open_is_an_error(path, tmp_path, dtype, trouble):
    source = tmp_path / "s.h5"
    if trouble == "damaged":
        source.write_bytes(b"not HDF5" * 100)
    elif trouble == "folder":
        source.mkdir()
    else:
        with h5bind.File(source, "w") as file:
            file.create_group("d")
    with h5bind.File(path, "w") as file:
        with file.build_virtual_dataset("v", (2,), dtype) as layout:
            layout[...] = VirtualSource("s.h5", "d", (2,))
        with pytest.raises(OSError, match=r"source 'd' in 's.h5' of the virtual dataset '/v'"):
            file["v"][...]


def test_a_source_that_another_process_writes_is_an_error(tmp_path):
    path = stack(tmp_path, 2)
    with h5bind.File(tmp_path / "1.h5", "r+"):
        result = python("import sys, h5bind; h5bind.File(sys.argv[1])['v'][...]", path)
    assert "BlockingIOError" in result.stderr and "1.h5" in result.stderr


def test_sources_close_with_their_dataset(tmp_path):
    with h5bind.File(stack(tmp_path, 3)) as file:
        before = h5f.get_obj_count()
        virtual = file["v"]
        assert virtual[:, 0].tolist() == [0, 1, 2]
        del virtual
        assert h5f.get_obj_count() == before
        h5py.File(tmp_path / "1.h5", "r+").close()


def test_a_flush_stores_what_was_written_to_other_files(tmp_path):
    code = """
        import os, sys, h5bind
        file = h5bind.File(sys.argv[1], "r+")
        virtual = file["v"]
        virtual[:, 0] = 9
        file.flush()
        os._exit(0)
    """
    assert python(code, stack(tmp_path, 2, chunks=(6,))).stderr == ""
    assert by_h5py(tmp_path)[:, 0].tolist() == [9, 9]


def test_small_transfers_decode_a_chunk_once(file):
    source = VirtualSource(file.create_dataset("s", data=np.arange(100), compression="lzf"))
    with file.build_virtual_dataset("v", (100,), "i8") as layout:
        for start in range(0, 100, 10):
            layout[start : start + 10] = source[90 - start : 100 - start]
    virtual = file["v"]
    with route("engine"), pieces() as taken:
        assert virtual[5:].sum() == sum(range(100)) - sum(range(90, 95))
        for index in range(100):
            virtual[index] = virtual[index] + 1
    assert sum(taken.values()) - taken["cache"] <= 1
    assert file["s"][...].tolist() == list(range(1, 101))


def test_a_source_that_is_still_short_shows_its_own_fill_value(path):
    with h5bind.File(path, "w") as file:
        source = file.create_dataset(
            "s", data=np.ones((3, 2), "i4"), maxshape=(None, 2), chunks=(2, 2), fillvalue=5
        )
        with file.build_virtual_dataset("v", (7, 2), "i4", fillvalue=-1) as layout:
            layout[:6] = VirtualSource(".", source.name, (9, 2))[:6]
        with route("engine"):
            values = file["v"][...]
            assert file["v"][[5, 2, 6, 3], 0].tolist() == [5, 1, -1, 5]
    with h5py.File(path) as file:
        assert np.array_equal(values, file["v"][...])


def test_endless_mappings_follow_their_sources(path):
    with h5bind.File(path, "w") as file:
        layout = VirtualLayout((2,), "i4", maxshape=(None,))
        sources = [
            file.create_dataset(name, data=[1], dtype="i4", maxshape=(None,)) for name in "ab"
        ]
        for first, source in enumerate(sources):
            layout[first : h5bind.UNLIMITED : 2] = VirtualSource(source)[: h5bind.UNLIMITED]
        virtual = file.create_virtual_dataset("v", layout, fillvalue=-1)
        sources[0].append([2, 3])
        with route("engine"):
            assert virtual[...].tolist() == [1, 1, 2, -1, 3]
        sources[1].append([4, 5, 6])
        assert virtual[...].tolist() == [1, 1, 2, 4, 3, 5, -1, 6]


def test_a_source_that_is_flattened_is_left_to_libhdf5(file):
    with file.build_virtual_dataset("v", (6,), "i8") as layout:
        layout[...] = VirtualSource(file.create_dataset("s", data=np.arange(6).reshape(2, 3)))
    virtual = file["v"]
    assert virtual[1:].tolist() == [1, 2, 3, 4, 5]
    assert explain(virtual.id) == ("library", "library", "it gives a source another shape")


def test_a_large_share_is_not_staged_whole(file):
    values = np.arange(6 << 20, dtype="i4").reshape(12, -1)
    with file.build_virtual_dataset("v", values.shape, "i4") as layout:
        layout[...] = VirtualSource(file.create_dataset("s", data=values))
    rows = [7, 3, 3, 11, 0, 1, 2, 9, 8, 5, 4]
    assert np.array_equal(file["v"][rows], values[rows])


def test_a_source_beside_the_working_directory_is_not_taken_for_the_right_one(
    tmp_path, monkeypatch
):
    for folder, count in (("right", 2), ("wrong", 0)):
        (tmp_path / folder).mkdir()
        monkeypatch.chdir(tmp_path / folder)
        with h5bind.File("s.h5", "w") as source, h5bind.File("v.h5", "w") as file:
            with file.build_virtual_dataset("v", (1,), "i8") as layout:
                layout[...] = VirtualSource(source.create_dataset("d", data=[count]))
    monkeypatch.chdir(tmp_path / "right")
    with h5bind.File("v.h5") as file:
        early = file["v"]
        explain(early.id)
        monkeypatch.chdir(tmp_path / "wrong")
        assert early[0] == 2
        del early
        assert file["v"][0] == 2


def test_nested_datasets_that_push_out_each_others_files(tmp_path):
    path = stack(tmp_path, 30, compression="lzf")
    with h5bind.File(path, "r+") as file:
        file.copy("v", "again")
        with file.build_virtual_dataset("both", (30, 12), "i4") as layout:
            layout[:, :6], layout[:, 6:] = VirtualSource(file["v"]), VirtualSource(file["again"])
    code = """
        import resource, signal, sys, h5bind
        signal.alarm(60)
        for limit in range(40, 300, 20):
            resource.setrlimit(resource.RLIMIT_NOFILE, (limit, 300))
            with h5bind.File(sys.argv[1]) as file:
                assert file["both"][...].tolist() == [[row] * 12 for row in range(30)]
    """
    result = python(code, path)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("engine", ["0", "1"])
@pytest.mark.parametrize("given", ["sys.argv[1]", "open(sys.argv[1], 'rb')"])
def test_a_program_may_end_with_a_virtual_dataset_open(path, engine, given):
    with h5bind.File(path, "w") as file, file.build_virtual_dataset("v", (2,), "i8") as layout:
        layout[...] = VirtualSource(file.create_dataset("s", data=[1, 2]))
    code = f"import sys, h5bind; f = h5bind.File({given}); v = f['v']; print(v[:])"
    result = python(code, path, H5BIND_ENGINE=engine)
    assert (result.returncode, result.stdout) == (0, "[1 2]\n")


@pytest.mark.parametrize("is_whole", [False, True])
@pytest.mark.parametrize("length", [0, 1, 17, 24, 35])
def test_any_selection_of_a_short_source(file, is_whole, length):
    source = file.create_dataset("s", data=np.arange(36), chunks=(7,), fillvalue=-7)
    with file.build_virtual_dataset("v", (2, 3, 6), "i8", fillvalue=-1) as layout:
        layout[...] = VirtualSource(source) if is_whole else VirtualSource(".", "s", (40,))[:36]
    virtual, rng = file["v"], random.Random(length)
    for kept in (length, 36):
        source.resize(kept, 0)
        expected = np.where(np.arange(36) < length, np.arange(36), -7).reshape(virtual.shape)
        for _ in range(40):
            key = random_key(rng, virtual.shape)
            assert np.array_equal(virtual[key], expected[key]), key


def test_sources_behind_external_links(tmp_path):
    path = stack(tmp_path, 60)
    with h5bind.File(path, "w") as file, file.build_virtual_dataset("v", (60, 6), "i4") as layout:
        for number in range(60):
            file[f"link{number}"] = h5bind.ExternalLink(f"{number}.h5", "d")
            layout[number] = VirtualSource(".", f"link{number}", (6,))
    for taken in ("0", "33"):
        result = python(FEW_DESCRIPTORS, path, taken)
        assert (result.stdout, result.stderr) == (f"[{sum(range(60))}, 420]\n", "")
    (tmp_path / "1.h5").unlink()
    (tmp_path / "2.h5").write_bytes(b"not HDF5")
    with h5bind.File(path) as file:
        with pytest.warns(MissingSourceWarning, match="link1"):
            file["v"][1]
        with pytest.raises(OSError, match=r"'link2'.* cannot be opened"):
            file["v"][2]


def test_a_loss_in_a_source_that_is_pushed_out_is_raised_to_its_writer(path, tmp_path):
    with h5bind.File(tmp_path / "s.h5", "w") as other, h5bind.File(path, "w") as file:
        source = other.create_dataset("d", (100_000,), "f8", chunks=(10_000,), compression="lzf")
        with file.build_virtual_dataset("v", source.shape, "f8") as layout:
            layout[...] = VirtualSource(source)
    code = """
        import resource, signal, sys, h5bind, numpy as np
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))
        file = h5bind.File(sys.argv[1], "r+")
        virtual = file["v"]
        virtual[:9000] = np.random.rand(9000)
        print(h5bind.File(sys.argv[2])["v"][:, 0].sum())
        file.flush()
        print("flushed")
    """
    result = python(code, path, stack(tmp_path, 30))
    assert result.stdout == "435\n" and "s.h5" in result.stderr


def test_a_program_may_close_the_files_of_sources(tmp_path):
    with h5bind.File(stack(tmp_path, 2)) as file:
        virtual = file["v"]
        virtual[...]
        for other in h5f.get_obj_ids(types=h5f.OBJ_FILE):
            if other.name.endswith(b"1.h5") and bytes(tmp_path) in other.name:
                h5bind.File(other).close()
        assert virtual[:, 0].tolist() == [0, 1]
