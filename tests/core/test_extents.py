"""Shrinking and growing again gives fill values, with any filter and chunk index."""

import h5py
import hdf5plugin
import numpy as np
import pytest
from support.processes import python
from support.strategies import assert_same

import h5bind
from h5bind import h5d, h5p

NEWER_FORMAT = ("v110", "v110")
INDEXES = {
    "B-tree": ("earliest", (4, 4), (None, 6)),
    "single chunk": (NEWER_FORMAT, (6, 6), None),
    "fixed array": (NEWER_FORMAT, (4, 4), None),
    "extensible array": (NEWER_FORMAT, (4, 4), (None, 6)),
    "newer B-tree": (NEWER_FORMAT, (4, 4), (None, None)),
}
FILTERS = {
    "none": {},
    "gzip": {"compression": "gzip", "shuffle": True, "fletcher32": True},
    "scale-offset": {"scaleoffset": 0},
    "plugin": dict(hdf5plugin.LZ4()),
}


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("filters", FILTERS)
@pytest.mark.parametrize("small", [(3, 5), (0, 6)], ids=str)
@pytest.mark.parametrize("level", ["high", "low"])
def test_what_is_cut_off_does_not_return(path, index, filters, small, level):
    libver, chunks, maxshape = INDEXES[index]
    values = np.arange(1, 37).reshape(6, 6)
    with h5bind.File(path, "w", libver=libver) as file:
        options = {"chunks": chunks, "maxshape": maxshape, "fillvalue": -1} | FILTERS[filters]
        file.create_dataset("d", data=values, **options)
    for shape in small, values.shape:
        with h5bind.File(path, "r+") as file:
            (file["d"].resize if level == "high" else file["d"].id.set_extent)(shape)
            file[str(shape)] = values  # which takes any space that was freed
    expected = np.full_like(values, -1)
    expected[: small[0], : small[1]] = values[: small[0], : small[1]]
    with h5bind.File(path, "r+") as file:
        assert_same(file["d"][...], expected)
        file["d"][...] = 0
    with h5py.File(path) as file:
        assert_same(file[str(small)][...], values)


def test_shrinking_loads_the_plugin_that_it_needs(path):
    with h5bind.File(path, "w") as file:
        file.create_dataset("d", data=[1, 2, 3, 4], chunks=(4,), compression="lz4")
    code = """
        import sys, h5bind
        with h5bind.File(sys.argv[1], "r+") as file:
            for length in 1, 4:
                file["d"].id.set_extent((length,))
            print(file["d"][:])
    """
    assert python(code, path).stdout == "[1 0 0 0]\n"


def test_the_only_chunk_stays_if_its_address_cannot_change(path):
    early = h5p.create(h5p.DATASET_CREATE)
    early.set_alloc_time(h5d.ALLOC_TIME_EARLY)
    with h5bind.File(path, "w", libver=NEWER_FORMAT) as file:
        dataset = file.create_dataset("d", data=[1, 2], chunks=(2,), dcpl=early)
        with pytest.raises(RuntimeError, match="'/d'.*allocated early"):
            dataset.resize((0,))
        assert dataset[:].tolist() == [1, 2]
