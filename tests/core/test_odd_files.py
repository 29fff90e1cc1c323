"""A valid file is never called damaged, and a damaged one is an OSError, not a crash."""

import ctypes
import os
import struct
import warnings

import h5py
import numpy as np
import pytest
from support.processes import python

import h5bind

WORDS = [b"word %d" % number for number in range(200)]


def with_cache_image():
    """An access list for h5py, which has no method for this."""
    fapl = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    fapl.set_libver_bounds(h5py.h5f.LIBVER_V110, h5py.h5f.LIBVER_V110)
    version, generate, keep_size, age_out = 1, True, False, -1
    config = struct.pack("i??i", version, generate, keep_size, age_out)
    library = ctypes.CDLL(h5py.h5p.__file__)
    assert library.H5Pset_mdc_image_config(ctypes.c_int64(fapl.id), config) >= 0
    return fapl


def test_strings_that_are_only_in_the_image_of_the_metadata_cache(path):
    with h5py.File(path, "w", libver=("v110", "v110")) as file:
        file["d"] = WORDS[::-1]
    with h5py.File(h5py.h5f.open(bytes(path), h5py.h5f.ACC_RDWR, with_cache_image())) as file:
        file["d"][...] = WORDS
    with h5bind.File(path) as file:
        assert file["d"][...].tolist() == WORDS


def test_strings_whose_fill_value_h5py_has_spoilt_in_copying(path, tmp_path):
    with h5py.File(tmp_path / "first.h5", "w") as first, h5py.File(path, "w") as file:
        first.create_dataset("d", data=WORDS, chunks=(50,), fillvalue="none")
        file["before"] = np.ones(1000)
        first.copy("d", file)
    with h5bind.File(path) as file:
        assert file["d"][...].tolist() == WORDS


@pytest.mark.parametrize("use", ["f['d'][:]", "f['d'][0] = 1", "f['v'][:]", "f['d'].resize((2,))"])
@pytest.mark.parametrize("engine", ["0", "1"])
def test_a_chunk_that_is_shorter_than_its_checksum(path, use, engine):
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("d", (8,), "i4", chunks=(4,), fletcher32=True)
        dataset.id.write_direct_chunk((0,), b"xy")
        layout = h5py.VirtualLayout((8,), "i4")
        layout[:] = h5py.VirtualSource(dataset)
        file.create_virtual_dataset("v", layout)
    code = f"import sys, h5bind\nwith h5bind.File(sys.argv[1], 'r+') as f: {use}"
    done = python(code, path, H5BIND_ENGINE=engine)
    assert done.returncode == 1
    assert "OSError" in done.stderr and "the chunk at (0,) is damaged" in done.stderr


def test_only_a_read_beyond_the_end_of_an_external_file_warns(file, tmp_path):
    parts = [(tmp_path / "first.raw", 0, 4), (tmp_path / "second.raw", 10, 4)]
    dataset = file.create_dataset("d", data=np.ones(8, "u1"), external=parts)
    os.truncate(tmp_path / "second.raw", 12)
    with warnings.catch_warnings(action="error"):
        assert dataset[:6].tolist() == [1] * 6
    with pytest.warns(h5bind.MissingSourceWarning, match="'/d'.*second.raw.*ends too soon"):
        assert dataset[5:].tolist() == [1, 0, 0]


def test_an_unfiltered_edge_chunk_needs_no_room_for_a_checksum(path):
    dcpl = h5bind.h5p.create(h5bind.h5p.DATASET_CREATE)
    dcpl.set_chunk((2,))
    dcpl.set_fletcher32()
    libhdf5 = ctypes.CDLL(h5bind.h5z.__file__)
    assert libhdf5.H5Pset_chunk_opts(ctypes.c_int64(dcpl.id), 2) == 0  # DONT_FILTER_PARTIAL_CHUNKS
    with h5bind.File(path, "w", libver=("v110", "v110")) as file:
        file.create_dataset("d", data=[1, 2, 3], dtype="u1", dcpl=dcpl)
    with h5bind.File(path) as file:
        assert file["d"][...].tolist() == [1, 2, 3]


def test_an_unwritten_chunk_is_never_called_damaged(path):
    """Some versions of libhdf5 must be able to write in order to give a string's fill value."""
    with h5bind.File(path, "w") as file:
        file.create_dataset("d", (4,), h5bind.string_dtype(), chunks=(2,), fillvalue="fill")[0] = (
            "a"
        )
    with h5bind.File(path) as file:
        try:
            assert file["d"][...].tolist() == [b"a", b"fill", b"fill", b"fill"]
        except OSError as error:
            assert "no write intent" in str(error) and "damaged" not in str(error)
