"""What the kept files hold."""

import numpy as np

TABLE = (np.arange(120) ** 2 % 251).astype("<i4").reshape(20, 6)
WORDS = ["größe", "", "李"]
FILTERS = {
    "contiguous": {},
    "gzip": {"chunks": (8, 6), "compression": "gzip", "shuffle": True, "fletcher32": True},
    "lzf": {"chunks": (8, 6), "compression": "lzf"},
    "zstd": {"chunks": (8, 6), "compression": "zstd"},
}

# One value of each kind in layout 1 of `save`, and each escape in a name.
SAVED = {
    "compact": TABLE,
    "chunked": np.arange(3000, dtype=">u2") % 7,
    "no elements": np.zeros((0, 3), "f4"),
    "array0d": np.array(2.5),
    "scalar": np.int8(-3),
    "number": {"bool": True, "int": -(2**63), "float": 0.1, "complex": 1 - 2j},
    "int": -(3**50),
    "str": "größe\0",
    "bytes": b"\xff\0",
    "none": None,
    "strings": np.array(WORDS, object),
    "unicode": np.array(WORDS),
    "times": np.array(["2001-02-03"], "M8[s]"),
    "names": {"a/b": 1, "100%": 2, "\0": 3, ".": 4, "": 5},
}
