"""Random datasets and indices, and ways to see which route a transfer takes."""

import contextlib
import math

import hdf5plugin
import numpy as np
from hypothesis import strategies as st

import h5bind
from h5bind._core.routes import choice, engine_read, transfer_parts
from h5bind._core.runtime import engine
from h5bind._core.storage import chunk_cache

FEATURES = engine.features()
_NEEDS = {
    "lzf": [],
    "gzip": ["libdeflate"],
    "zstd": ["zstd"],
    "lz4": ["lz4"],
    "bitshuffle": ["lz4", "zstd"],
    "blosc": ["blosc"],
    "blosc2": ["blosc2"],
    "szip": ["libaec"],
}
_PLUGINS = {  # which h5py knows only by their numbers
    "zstd": hdf5plugin.Zstd(),
    "lz4": hdf5plugin.LZ4(),
    "bitshuffle": hdf5plugin.Bitshuffle(),
    "blosc": hdf5plugin.Blosc(),
    "blosc2": hdf5plugin.Blosc2(),
}
# The compressions that the engine of this build reads and writes.
CODECS = [name for name, libraries in _NEEDS.items() if all(map(FEATURES.get, libraries))]
# For tests that need the engine to do some compression that h5py reads without a plugin.
ENGINE_CODEC = "gzip" if "gzip" in CODECS else "lzf"

DTYPES = [
    *(order + code for order in "<>" for code in ("i2", "u4", "i8", "f2", "f4", "f8", "c8")),
    "u1",
    "?",
    "S3",
    "V5",
    [("a", "<i2"), ("b", ">f8"), ("c", [("d", "u1", (3,)), ("e", "S2")])],
]


@contextlib.contextmanager
def engine_switched(on):
    was = choice.set_engine(on)
    try:
        yield
    finally:
        choice.set_engine(was)


@contextlib.contextmanager
def cache_budget(size):
    was = chunk_cache.set_budget(size)
    try:
        yield
    finally:
        chunk_cache.set_budget(was)


@contextlib.contextmanager
def threads(count):
    h5bind.set_num_threads(count)
    try:
        yield
    finally:
        h5bind.set_num_threads(None)


@contextlib.contextmanager
def _counted(counts):
    before, during = counts(), {}
    yield during
    during.update({name: n - before[name] for name, n in counts().items() if n > before[name]})


def pieces():
    """Gives, after the block, how many chunks the engine took from each origin."""
    return _counted(engine_read.pieces_by_origin)


@contextlib.contextmanager
def route(expected):
    """Asserts that the block transfers data, and only by this route."""
    with _counted(transfer_parts.transfers_by_route) as taken:
        yield
    assert set(taken) == {expected}


def random_array(rng, shape, dtype):
    """Small numbers, which compress, with no NaN, so that arrays can be compared."""
    dtype = np.dtype(dtype)
    values = np.zeros(shape, dtype)
    if dtype.names:
        for name in dtype.names:
            values[name] = random_array(rng, values[name].shape, dtype[name].base)
    elif dtype.kind in "SV":
        letters = rng.integers(97, 101, math.prod(shape) * dtype.itemsize, dtype="u1")
        values[...] = letters.view(dtype).reshape(shape)
    else:
        values[...] = rng.integers(0, 2 if dtype.kind == "b" else 100, shape)
    return values


def assert_same(actual, expected):
    assert type(actual) is type(expected)
    assert np.shape(actual) == np.shape(expected)
    assert actual.dtype == expected.dtype
    assert np.array_equal(actual, expected)


@st.composite
def dataset_options(draw):
    """Arguments of create_dataset."""
    shape = tuple(draw(st.lists(st.integers(1, 9), min_size=1, max_size=4)))
    options = {"shape": shape, "dtype": np.dtype(draw(st.sampled_from(DTYPES)))}
    if options["dtype"].kind in "iuf" and draw(st.booleans()):
        options["fillvalue"] = 7
    if draw(st.integers(0, 4)) == 0:
        return options
    chunks = tuple(draw(st.integers(1, length)) for length in shape)
    suits_szip = options["dtype"].kind in "iuf" and math.prod(chunks) >= 8
    compressions = [None, *(name for name in CODECS if name != "szip" or suits_szip)]
    compression = draw(st.sampled_from(compressions))
    return options | {
        "chunks": chunks,
        "maxshape": tuple(draw(st.sampled_from([n, n, n + 5, None])) for n in shape),
        **_PLUGINS.get(compression, {"compression": compression}),
        "shuffle": draw(st.booleans()),
        "fletcher32": draw(st.booleans()),
    }


def _slices(length, steps):
    bound = st.none() | st.integers(-length - 1, length + 1)
    return st.just(slice(None)) | st.builds(slice, bound, bound, st.sampled_from(steps))


def _masks(shape):
    seeds = st.integers(0, 2**16)
    return seeds.map(lambda seed: np.random.default_rng(seed).random(shape) < 0.5)


@st.composite
def h5py_indices(draw, shape):
    """Indices that h5py accepts, and that mean the same to NumPy."""
    if draw(st.integers(0, 9)) == 0:
        return draw(_masks(shape))
    listed = draw(st.integers(-len(shape), len(shape) - 1))
    key = []
    for axis, length in enumerate(shape):
        if axis == listed and length:
            chosen = st.sets(st.integers(0, length - 1), min_size=1).map(sorted)
            key.append(draw(chosen | _masks((length,))))
        elif length and (listed < 0 or abs(axis - listed) == 1) and draw(st.booleans()):
            key.append(draw(st.integers(-length, length - 1)))
        else:
            key.append(draw(_slices(length, [None, 1, 2, 3, 5])))
    return tuple(key[: draw(st.integers(max(listed, 0), len(key)))])


@st.composite
def numpy_indices(draw, shape):
    """Indices with something that h5py refuses, so that NumPy's rules apply."""
    together = draw(st.sampled_from([(1,), (4,), (2, 3), (0,)]))
    key = []
    for length in shape:
        kind = draw(st.sampled_from(["slice", "slice", "array", "integer"])) if length else "slice"
        if kind == "slice":
            key.append(draw(_slices(length, [None, 2, -1, -2, -3])))
        elif kind == "integer":
            key.append(draw(st.integers(-length, length - 1)))
        else:
            rng = np.random.default_rng(draw(st.integers(0, 2**16)))
            own = draw(st.sampled_from([together, together[-1:], (1,)]))
            key.append(rng.integers(-length, length, own))
    if draw(st.booleans()):
        start = draw(st.integers(0, len(key)))
        key[start : draw(st.integers(start, len(key)))] = [...]
    key.insert(draw(st.integers(0, len(key))), None)
    return tuple(key)
