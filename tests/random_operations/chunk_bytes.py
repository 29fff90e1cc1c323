"""Stored chunks, made and taken apart without either library."""

import zlib

import numpy as np

KNOWN_FILTERS = ("shuffle", "gzip")


def applied(filters, filter_mask):
    return [name for position, name in enumerate(filters) if not filter_mask >> position & 1]


def encode(array, filters):
    data = array.tobytes()
    if "shuffle" in filters:
        data = np.frombuffer(data, "u1").reshape(-1, array.itemsize).T.tobytes()
    return zlib.compress(data, 1) if "gzip" in filters else data


def decode(data, filters, dtype):
    if "gzip" in filters:
        data = zlib.decompress(data)
    if "shuffle" in filters:
        data = np.frombuffer(data, "u1").reshape(dtype.itemsize, -1).T.tobytes()
    return np.frombuffer(data, dtype)
