"""The types of the datasets, and arrays of them that a seed determines."""

import math

import h5py
import numpy as np

NUMBERS = [
    "u1",
    *(order + code for order in "<>" for code in ("i2", "u4", "i8", "f2", "f4", "f8")),
]
RECORDS = {
    "pair": np.dtype([("a", "i4"), ("b", "i4")]),
    "nested": np.dtype([("a", "<i2"), ("b", ">f8"), ("c", [("d", "u1", (3,)), ("e", "S2")])]),
    "padded": np.dtype([("a", "u1"), ("b", "f8"), ("c", "i2")], align=True),
    "out of order": np.dtype(
        {"names": ["a", "b", "c"], "formats": ["i4", "i4", "u2"], "offsets": [8, 0, 4]}
    ),
}
OF_VARIABLE_LENGTH = {
    "string": h5py.string_dtype(),
    "ragged": h5py.vlen_dtype("i4"),
    "record with string": np.dtype([("a", "f8"), ("b", h5py.string_dtype()), ("c", "i2")]),
    "record with rows": np.dtype(
        {
            "names": ["a", "b", "c", "f"],
            "formats": [
                h5py.vlen_dtype("f4"),
                [("d", "u1"), ("e", h5py.string_dtype())],
                (h5py.string_dtype(), (2,)),
                ">i2",
            ],
            "offsets": [0, 16, 25, 41],  # HDF5 needs 16 bytes for a row
        }
    ),
}
OTHERS = ["<c8", ">c8", "?", "S3", "V5"]
DTYPES = {name: np.dtype(name) for name in NUMBERS + OTHERS} | RECORDS | OF_VARIABLE_LENGTH


def values(type_name, shape, seed, noise=False):
    """Return an array that compresses well or, with `noise`, hardly at all. It has no NaN."""
    array = np.zeros(shape, DTYPES[type_name])
    _randomize(array, np.random.default_rng(seed), noise)
    return array


def filled(type_name, shape, fill=None):
    """Return what a dataset holds before it is written."""
    array = np.zeros(shape, DTYPES[type_name])
    if fill is not None:
        array[...] = fill
    else:
        _make_objects_empty(array)
    return array


def _make_objects_empty(array):
    for name in array.dtype.names or ():
        _make_objects_empty(array[name])
    if h5py.check_string_dtype(array.dtype) and array.dtype.kind == "O":
        array[...] = b""
    elif array.dtype.kind == "O":
        for index in np.ndindex(array.shape):
            array[index] = np.zeros(0, h5py.check_vlen_dtype(array.dtype))


def _randomize(array, rng, noise):
    dtype, shape = array.dtype, array.shape
    if dtype.names:
        for name in dtype.names:
            _randomize(array[name], rng, noise)
    elif dtype.kind == "O":
        is_text, item = h5py.check_string_dtype(dtype), h5py.check_vlen_dtype(dtype)
        for index, number in zip(np.ndindex(shape), rng.integers(0, 999, array.size), strict=True):
            length = int(number) % 5
            array[index] = b"%d" % number * length if is_text else np.full(length, number, item)
    elif dtype.kind in "SV":
        letters = rng.integers(97, 123 if noise else 99, math.prod(shape) * dtype.itemsize, "u1")
        array[...] = letters.view(dtype).reshape(shape)
    elif dtype.kind == "b":
        array[...] = rng.integers(0, 2, shape)
    elif not noise:
        array[...] = rng.integers(1, 100) + rng.integers(0, 3, shape)
    elif dtype.kind in "iu":
        array[...] = np.frombuffer(rng.bytes(array.nbytes), dtype).reshape(shape)
    else:
        array[...] = rng.random(shape)
