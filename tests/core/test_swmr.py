"""SWMR writers and readers take the engine, and each works with h5py as the other."""

import contextlib

import numpy as np
import pytest
from support.partner import Partner
from support.strategies import pieces, route

import h5bind

FILTERS = [{}, {"compression": "lzf", "shuffle": True, "fletcher32": True}]
LIBRARIES = ["h5py", "h5bind"]


def create(path, maxshape, filters):
    with h5bind.File(path, "w", libver=("v110", "v110")) as file:
        file.create_dataset("d", (0, 6), "i4", maxshape=maxshape, chunks=(4, 3), **filters)


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("filters", FILTERS)
@pytest.mark.parametrize("maxshape", [(None, 6), (None, None), (50, 6)])
def test_a_reader_sees_each_flush(path, library, filters, maxshape):
    create(path, maxshape, filters)
    expected = np.zeros((0, 6), "i4")
    with Partner(library, path) as writer:
        writer("f = h5.File(path, 'r+', libver='v110'); d = f['d']; f.swmr_mode = True")
        with h5bind.File(path, swmr=True) as file:
            dataset = file["d"]
            for step in range(1, 20):
                writer(f"d.resize({step}, 0); d[-1] = {step}; d[0, 1] = -{step}; d.flush()")
                expected = np.vstack([expected, np.full(6, step)])
                expected[0, 1] = -step
                dataset.refresh()
                with route("engine"):
                    assert np.array_equal(dataset[-1], expected[-1])
                    assert np.array_equal(dataset[...], expected)
        writer("f.close()")


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("filters", FILTERS)
@pytest.mark.parametrize("flush", ["dataset", "file"])
def test_each_flush_of_a_writer_is_seen(path, library, filters, flush):
    create(path, (None, 6), filters)
    with h5bind.File(path, "r+", libver="v110") as file, Partner(library, path) as reader:
        dataset = file["d"]
        file.swmr_mode = True
        reader("d = h5.File(path, swmr=True)['d']")
        for length in [*range(1, 12), 6, 9]:
            with route("engine"):
                dataset.resize(length, 0)
                dataset[-1] = length
            (file if flush == "file" else dataset).flush()
            assert reader("d.refresh(); result = d[...].tolist()") == str(dataset[...].tolist())
        assert dataset[:, 0].tolist() == [1, 2, 3, 4, 5, 6, 0, 0, 9]


def test_a_reader_decodes_a_chunk_once_between_refreshes(path):
    create(path, (None, 6), FILTERS[1])
    with Partner("h5py", path) as writer:
        writer("f = h5.File(path, 'r+', libver='v110'); d = f['d']; f.swmr_mode = True")
        writer("d.resize(4, 0); d[...] = 1; d.flush()")
        with h5bind.File(path, swmr=True) as file, pieces() as taken:
            dataset = file["d"]
            for row in range(4):
                assert dataset[row, 0] == 1
                writer("d.resize(len(d) + 4, 0); d[-1] = 2; d.flush()")
        assert taken["cache"] == 3
        writer("f.close()")


@pytest.mark.parametrize("is_endless", [False, True])
@pytest.mark.parametrize("holds_source", [False, True])
def test_a_virtual_dataset_follows_a_live_source(path, tmp_path, is_endless, holds_source):
    create(path, (None, 6), FILTERS[1])
    end = h5bind.UNLIMITED if is_endless else 9
    layout = h5bind.VirtualLayout((9, 6), "i4", maxshape=(None, 6) if is_endless else None)
    layout[:end] = h5bind.VirtualSource(path, "d", (10, 6), maxshape=(None, 6))[:end]
    with h5bind.File(tmp_path / "v.h5", "w", libver="v110") as file:
        file.create_virtual_dataset("v", layout)
    with Partner("h5py", path) as writer:
        writer("f = h5.File(path, 'r+', libver='v110'); d = f['d']; f.swmr_mode = True")
        with h5bind.File(tmp_path / "v.h5", swmr=True) as file, contextlib.ExitStack() as stack:
            if holds_source:
                stack.enter_context(h5bind.File(path, swmr=True))
            virtual = file["v"]
            for step in range(1, 9):
                writer(f"d.resize({step}, 0); d[-1] = {step}; d.flush()")
                virtual.refresh()
                with route("engine"):
                    assert virtual[:step, 0].tolist() == list(range(1, step + 1))
        writer("f.close()")


@pytest.mark.parametrize("name", ["v", "nested"])
@pytest.mark.parametrize("filters", FILTERS)
def test_endless_virtual_datasets_beside_their_live_source(path, name, filters):
    create(path, (None, 6), filters)
    with h5bind.File(path, "r+", libver="v110") as file:
        last = file["d"]
        last.append(np.ones((1, 6)))
        for made in ("v", "nested"):
            layout = h5bind.VirtualLayout((1, 6), "i4", maxshape=(None, 6))
            layout[: h5bind.UNLIMITED] = h5bind.VirtualSource(last)[: h5bind.UNLIMITED]
            last = file.create_virtual_dataset(made, layout, fillvalue=-1)
    with Partner("h5py", path) as writer:
        writer("f = h5.File(path, 'r+', libver='v110'); d = f['d']; f.swmr_mode = True")
        with h5bind.File(path, swmr=True) as file:
            virtual = file[name]
            assert virtual[:, 0].tolist() == [1]
            for step in range(2, 11):
                writer(f"d.resize({step}, 0); d[-1] = {step}; d.flush()")
                virtual.refresh()
                expected = [*range(1, step + 1)]
                # libhdf5 does not let the extent of one virtual dataset follow another's.
                assert virtual[:, 0].tolist() == (expected if name == "v" else [1])
                assert file["d"][:, 0].tolist() == expected
        writer("f.close()")
