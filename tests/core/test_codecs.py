"""The engine's codecs against h5py with hdf5plugin: each reads what the other writes."""

import ctypes
import subprocess
import sys

import h5py
import hdf5plugin
import numpy as np
import pytest
from support.strategies import CODECS, FEATURES, assert_same, cache_budget, engine_switched, route

import h5bind

PLAIN_BLOSC = hdf5plugin.Blosc("zlib", 0)
EXAMPLES = {
    "lz4": [hdf5plugin.LZ4(), hdf5plugin.LZ4(nbytes=1000), {"compression": 32004}],
    "bitshuffle": [
        hdf5plugin.Bitshuffle(),
        hdf5plugin.Bitshuffle(nelems=264),
        hdf5plugin.Bitshuffle(cname="none"),
        hdf5plugin.Bitshuffle(cname="zstd", clevel=5),
        {"compression": 32008},
    ],
    "blosc": [
        hdf5plugin.Blosc(),
        hdf5plugin.Blosc("zstd", 3, hdf5plugin.Blosc.BITSHUFFLE),
        hdf5plugin.Blosc("snappy", 5, hdf5plugin.Blosc.NOSHUFFLE),
        PLAIN_BLOSC,
        {"compression": 32001},
    ],
    "blosc2": [
        hdf5plugin.Blosc2(),
        hdf5plugin.Blosc2("lz4", 9, hdf5plugin.Blosc2.BITSHUFFLE),
        hdf5plugin.Blosc2("zstd", 1, hdf5plugin.Blosc2.DELTA),
        hdf5plugin.Blosc2("zlib", 0, hdf5plugin.Blosc2.NOFILTER),
        {"compression": 32026, "compression_opts": (0, 2000, 0, 0, 5, 1, 1)},
        {"compression": 32026},
    ],
    "szip": [{"compression": "szip"}, {"compression": "szip", "compression_opts": ("ec", 2)}],
}
every_example = pytest.mark.parametrize(
    "options",
    [
        pytest.param(dict(options), id=f"{name}-{number}")
        for name, examples in EXAMPLES.items()
        if name in CODECS
        for number, options in enumerate(examples)
    ],
)
needs_blosc2 = pytest.mark.skipif(not FEATURES["blosc2"], reason="built without c-blosc2")

# A type, a shape and chunks. The first chunks have several blocks, and elements left over.
ARRAYS = [
    ("<u2", (2, 301, 403), (1, 301, 403)),
    (">f8", (70_001,), (70_001,)),
    ("<u4", (5, 7, 9), (2, 4, 5)),
    ("u1", (30,), (9,)),
    ("S3", (50, 61), (50, 61)),
    ("S300", (13, 11), (13, 11)),
    ("(3,)<u2", (20, 21), (20, 21)),
]


def contents(dtype, shape):
    """Counts, noise and zeros."""
    rng, dtype = np.random.default_rng(0), np.dtype(dtype)
    shape, dtype = shape + dtype.shape, dtype.base
    yield rng.poisson(3, shape).astype(dtype)
    yield rng.integers(0, 256, (*shape, dtype.itemsize), "u1").view(dtype)[..., 0]
    yield np.zeros(shape, dtype)


def write_arrays(library, path, options):
    written = {}
    with library.File(path, "w", libver="earliest") as file:
        for dtype, shape, chunks in ARRAYS:
            if options["compression"] == "szip" and np.dtype(dtype).kind in "SV":
                continue
            for values in contents(dtype, shape):
                name = str(len(written))
                file.create_dataset(name, shape, dtype, chunks=chunks, **options)[...] = values
                written[name] = values
    return written


def assert_holds(library, path, written):
    with library.File(path) as file:
        for name, values in written.items():
            assert file[name][...].tobytes() == values.tobytes(), name
            assert file[name][-1:].tobytes() == values[-1:].tobytes(), name


def stored_filters(path):
    with h5py.File(path) as file:
        return [dataset.id.get_create_plist().get_filter(0) for dataset in file.values()]


@every_example
@pytest.mark.parametrize("engine", [True, False], ids=["engine", "library"])
def test_each_reads_what_the_other_writes(tmp_path, options, engine):
    ours, theirs = tmp_path / "ours.h5", tmp_path / "theirs.h5"
    written = write_arrays(h5py, theirs, options)
    by_engine = engine and options != dict(PLAIN_BLOSC)
    with engine_switched(engine), route("engine" if by_engine else "library"):
        assert_holds(h5bind, theirs, written)
        write_arrays(h5bind, ours, options)
        assert_holds(h5bind, ours, written)
    assert_holds(h5py, ours, written)
    assert stored_filters(ours) == stored_filters(theirs)


@every_example
def test_counts_shrink_about_as_much(tmp_path, options):
    values = np.random.default_rng(0).poisson(3, (512, 512)).astype("u2")
    sizes = {}
    for library in (h5bind, h5py):
        with library.File(tmp_path / library.__name__, "w") as file:
            dataset = file.create_dataset("d", data=values, chunks=values.shape, **options)
            sizes[library] = dataset.id.get_storage_size()
    assert sizes[h5bind] < 1.05 * sizes[h5py]


@every_example
@pytest.mark.parametrize("engine", [True, False], ids=["engine", "library"])
def test_a_chunk_that_is_cut_short_is_an_error(path, options, engine):
    values = np.random.default_rng(0).poisson(3, (40, 50)).astype("u2")
    if options["compression"] == "szip" and not engine:
        pytest.skip("libhdf5's own filter does not notice")
    with h5bind.File(path, "w") as file:
        dataset = file.create_dataset("d", data=values, chunks=values.shape, **options)
        stored = dataset.id.read_direct_chunk((0, 0))[1]
        dataset.id.write_direct_chunk((0, 0), stored[: len(stored) // 2])
    with h5bind.File(path) as file, engine_switched(engine), pytest.raises(OSError, match="'/d'"):
        file["d"][...]


def test_they_need_no_plugin(tmp_path):
    names = [name for name in CODECS if name in EXAMPLES]
    program = f"""
import sys
sys.modules["hdf5plugin"] = None
import h5bind
with h5bind.File("a.h5", "w") as file:
    for name in {names}:
        file.create_dataset(name, data=range(1000), compression=name)
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    with h5py.File(tmp_path / "a.h5") as file:
        for name in names:
            assert_same(file[name][...], np.arange(1000))
            assert file[name].id.get_storage_size() < 8000


@pytest.mark.parametrize(
    ("number", "options"),
    [
        (32001, (0, 0, 0, 0, 5, 1, 9)),  # no such compressor
        (32026, (0, 0, 0, 0, 12, 1, 1)),  # no such level
        (32026, (0, 0, 0, 0, 5, 35, 1)),  # the plugin "bytedelta"
    ],
)
def test_parameters_beyond_the_engine_take_the_library_route(tmp_path, number, options):
    values = np.arange(6000, dtype="u2").reshape(60, 100)
    for writer, reader in (h5bind, h5py), (h5py, h5bind):
        path = tmp_path / writer.__name__
        with route("library"):
            with writer.File(path, "w") as file:
                file.create_dataset("d", data=values, compression=number, compression_opts=options)
            with reader.File(path) as file:
                assert_same(file["d"][...], values)


@pytest.mark.skipif("bitshuffle" not in CODECS, reason="the plugin has its own message")
def test_bitshuffle_refuses_blocks_that_are_no_multiple_of_eight(file):
    with pytest.raises(ValueError, match="multiple of 8"):
        file.create_dataset("d", (100,), "u2", compression=32008, compression_opts=(7, 2))


@pytest.mark.skipif("bitshuffle" not in CODECS, reason="built without liblz4")
def test_a_detector_chooses_its_own_blocks(path):
    values = np.arange(1001, dtype="u4")
    with h5py.File(path, "w") as file:
        model = file.create_dataset("a", data=values, chunks=1001, **hdf5plugin.Bitshuffle(64))
        dataset = file.create_dataset("d", (1001,), "u4", chunks=1001, **hdf5plugin.Bitshuffle())
        dataset.id.write_direct_chunk((0,), model.id.read_direct_chunk((0,))[1])
    with h5bind.File(path) as file:
        assert_same(file["d"][...], values)


@needs_blosc2
@pytest.mark.parametrize("writer", [h5py, h5bind])
@pytest.mark.parametrize("shape", [(40, 50, 60), (120_000,)], ids=["b2nd", "plain"])
def test_a_slice_of_blosc2_decodes_only_its_blocks(path, writer, shape):
    rng = np.random.default_rng(0)
    values = rng.poisson(3, shape).astype("u8")
    with writer.File(path, "w") as file:
        options = {"compression": 32026, "compression_opts": (0, 4096, 0, 0, 5, 1, 1)}
        dataset = file.create_dataset("d", data=values, chunks=shape, **options)
        stored = bytearray(dataset.id.read_direct_chunk((0,) * len(shape))[1])
        stored[-2100:-100] = b"\x7f" * 2000  # of the last blocks
        damaged = file.create_dataset("damaged", shape, "u8", chunks=shape, **options)
        damaged.id.write_direct_chunk((0,) * len(shape), bytes(stored))
    with h5bind.File(path) as file, cache_budget(0):
        for _ in range(100):
            starts = [rng.integers(length) for length in shape]
            key = [slice(at, at + rng.integers(1, 3000), rng.integers(1, 20)) for at in starts]
            if rng.random() < 0.3:
                key[0] = np.unique(rng.integers(shape[0], size=3))
            assert_same(file["d"][tuple(key)], values[tuple(key)])
        assert_same(file["damaged"][:3], values[:3])
        with pytest.raises(OSError, match="damaged: it cannot be decompressed"):
            file["damaged"][...]


@needs_blosc2
def test_the_environment_does_not_spoil_blosc2(tmp_path):
    program = """
import os, signal
os.environ.update(BLOSC_BLOCKSIZE="1000", BLOSC_NTHREADS="3", BLOSC_TYPESIZE="7")
import numpy as np, h5bind
values = np.arange(250_000).reshape(500, 500)
def write(name):
    with h5bind.File(name, "w") as file:
        file.create_dataset("d", data=values, chunks=(500, 500), compression="blosc2")
    with h5bind.File(name) as file:
        assert (file["d"][7:9] == values[7:9]).all()
write("a.h5")
if child := os.fork():
    assert os.waitpid(child, 0)[1] == 0
else:
    signal.alarm(30)
    write("b.h5")
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True, timeout=60)
    for name in ("a.h5", "b.h5"):
        with h5py.File(tmp_path / name) as file:
            assert_same(file["d"][...], np.arange(250_000).reshape(500, 500))


INTEGERS = ["i1", "u1", "<i2", ">u2", "<u4", ">i4", "<i8", ">u8"]


@pytest.mark.parametrize("dtype", [*INTEGERS, "<f4", ">f4", "<f8", ">f8"])
@pytest.mark.parametrize("fill", [None, 7, "undefined"])
def test_scale_offset_is_undone_to_the_last_bit(path, dtype, fill):
    rng, dtype = np.random.default_rng(0), np.dtype(dtype)
    bits = 8 * dtype.itemsize
    after = [{}, {"shuffle": True, "compression": "lzf"}, {"shuffle": True}]
    after += [{"compression": "gzip"}] * FEATURES["libdeflate"]
    with h5py.File(path, "w") as file:
        for span in range(bits + 1):  # which gives codes of every width
            if dtype.kind == "f":
                factor = int(rng.choice([0, 1, 2, 3, 5, 7, 11, bits]))
                values = (rng.random(1500) * 2.0**span + rng.normal(0, 300)) / 10.0 ** min(
                    factor, 9
                )
            else:
                factor = int(rng.choice([0, 0, span]))
                values = rng.integers(0, 2**span, 1500, "u8") + rng.integers(2**64, dtype="u8")
            values = values.astype(dtype)
            values[:: rng.integers(1, 50)] = 7
            dcpl = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
            if fill == "undefined":
                undefine_fill_value(dcpl, dtype)
            file.create_dataset(
                str(span), data=values, chunks=(1031,), scaleoffset=factor, dcpl=dcpl,
                fillvalue=7 if fill == 7 else None, **after[span % len(after)],
            )  # fmt: skip
    with h5py.File(path) as file:
        expected = {name: dataset[...] for name, dataset in file.items()}
    with route("engine"):
        assert_holds(h5bind, path, expected)


def undefine_fill_value(dcpl, dtype):
    """h5py offers no way, but its libhdf5 can be reached through any of its modules."""
    stored = h5py.h5t.py_create(dtype)
    arguments = ctypes.c_int64(dcpl.id), ctypes.c_int64(stored.id), None
    assert ctypes.CDLL(h5py.h5p.__file__).H5Pset_fill_value(*arguments) == 0
