"""A reader without a lock sees at least what h5py would, and never hides the file from others."""

import h5py
import pytest
from support.processes import python

import h5bind

storages = pytest.mark.parametrize("compression", [None, "gzip"])


def elsewhere(path, code):
    done = python(f"import sys, h5py\nwith h5py.File(sys.argv[1], 'a') as f: {code}", path)
    assert done.returncode == 0, done.stderr


def begin(path, compression):
    with h5py.File(path, "w") as file:
        file.create_dataset(
            "d", data=[1, 2], chunks=(8,), maxshape=(None,), compression=compression
        )


@storages
def test_refresh_brings_the_new_shape_and_values(path, compression):
    begin(path, compression)
    with h5bind.File(path, locking=False) as file:
        dataset = file["d"]
        assert (dataset.shape, dataset[0]) == ((2,), 1)
        elsewhere(path, "f['d'].resize((3,)); f['d'][:] = 4, 5, 6")
        dataset.refresh()
        assert (dataset.shape, len(dataset), list(dataset)) == ((3,), 3, [4, 5, 6])


def test_a_dataset_that_is_opened_again_is_read_again(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("d", data=[1, 2], chunks=(2,), shuffle=True)
    with h5bind.File(path, locking=False) as file:
        assert file["d"][0] == 1
        elsewhere(path, "f['d'][0] = 4")
        assert file["d"][0] == 4


@storages
@pytest.mark.parametrize("locking", [None, False])
def test_opening_a_path_gives_what_is_on_disk_now(path, compression, locking):
    begin(path, compression)
    with h5bind.File(path, locking=False) as old:
        kept = old["d"]
        assert kept[0] == 1
        elsewhere(path, "del f['d']; f['other'] = [0] * 99; f['d'] = [7, 8, 9]")
        with h5bind.File(path, locking=locking) as new:
            assert (list(new), new["d"][:].tolist()) == (["d", "other"], [7, 8, 9])
