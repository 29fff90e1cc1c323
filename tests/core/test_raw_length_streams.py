"""libhdf5 keeps the filter mask of a chunk whose size stays the same.

So where a filter's chunks may be stored raw, h5bind's must never have the length of a raw one.
"""

import h5py
import hdf5plugin
import numpy as np
import pytest

import h5bind

LENGTH = 1024
NOISE = np.tile(np.random.default_rng(0).integers(0, 256, LENGTH, "u1"), (100, 1))
# Row by row these compress a little better, so that one stream is as long as its chunk.
NEARLY_NOISE = NOISE.copy()
for zeros, row in enumerate(NEARLY_NOISE):
    row[100 : 100 + zeros] = 0


@pytest.mark.parametrize("by_field", [False, True], ids=["whole", "through libhdf5"])
@pytest.mark.parametrize(
    ("old", "new"), [(NOISE, NEARLY_NOISE), (NEARLY_NOISE, NOISE)], ids=["over raw", "over stream"]
)
@pytest.mark.parametrize(
    "options", [{"compression": "lzf"}, hdf5plugin.Blosc(shuffle=0)], ids=["lzf", "blosc"]
)
def test_replacing_the_chunks_of_h5py(path, options, old, new, by_field):
    record = np.dtype([("a", "u1")])
    with h5py.File(path, "w") as file:
        file.create_dataset("d", data=old.view(record), chunks=(1, LENGTH), **options)
    with h5bind.File(path, "r+") as file:
        file["d"]["a" if by_field else ...] = new.view(record)
    for library in (h5bind, h5py):
        with library.File(path) as file:
            np.testing.assert_array_equal(file["d"]["a"], new)
            chunks = [file["d"].id.get_chunk_info(index) for index in range(len(new))]
        assert all(chunk.size != LENGTH and not chunk.filter_mask for chunk in chunks)


@pytest.mark.parametrize("length", [1, 15, 2**16, 2**16 + 1, 2**20 + 7])
def test_noise_in_a_blosc_stream(path, length):
    noise = np.random.default_rng(0).integers(0, 2**64, length, "u8")
    with h5bind.File(path, "w") as file:
        file.create_dataset("d", data=noise, chunks=noise.shape, compression="blosc")
    with h5py.File(path) as file:
        np.testing.assert_array_equal(file["d"], noise)
        assert file["d"].id.get_chunk_info(0).filter_mask == 0


def test_blosc_at_level_0_stores_raw_chunks_also_over_a_stream_of_their_length(path):
    with h5py.File(path, "w") as file:
        options = {"data": NEARLY_NOISE, "chunks": (1, LENGTH)} | dict(hdf5plugin.Blosc(shuffle=0))
        source = file.create_dataset("source", **options).id
        stored = [source.read_direct_chunk((row, 0)) for row in range(len(NOISE))]
    stream = next(data for mask, data in stored if not mask and len(data) == LENGTH)
    with h5bind.File(path, "w") as file:
        options = hdf5plugin.Blosc(clevel=0)
        dataset = file.create_dataset("d", (2, LENGTH), "u1", chunks=(1, LENGTH), **options)
        dataset.id.write_direct_chunk((0, 0), stream)
        dataset[...] = NOISE[:2]
    with h5py.File(path) as file:
        chunks = [file["d"].id.read_direct_chunk((row, 0)) for row in range(2)]
    assert chunks == [(1, NOISE[0].tobytes())] * 2
