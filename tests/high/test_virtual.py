"""Virtual datasets."""

import h5py
import numpy as np
import pytest

from h5bind import UNLIMITED, File, MultiBlockSlice, VirtualLayout, VirtualSource

GRID = np.arange(12).reshape(3, 4)


def test_parts_of_several_files(file, path, tmp_path):
    layout = VirtualLayout((3, 4), "i4", maxshape=(None, 4))
    for row in (0, 2):
        with File(tmp_path / f"{row}.h5", "w") as source:
            source["data"] = GRID[row]
        layout[row] = VirtualSource(tmp_path / f"{row}.h5", "data", 4)
    virtual = file.create_virtual_dataset("a/virtual", layout, fillvalue=-1)
    expected = [[0, 1, 2, 3], [-1] * 4, [8, 9, 10, 11]]
    assert virtual.is_virtual and virtual.maxshape == (None, 4)
    assert virtual[:].tolist() == expected
    last = virtual.virtual_sources()[-1]
    assert (last.file_name, last.dset_name) == (str(tmp_path / "2.h5"), "data")
    assert last.vspace.get_select_bounds() == ((2, 0), (2, 3))
    file.close()
    with h5py.File(path) as oracle:
        assert oracle["a/virtual"][:].tolist() == expected


@pytest.mark.parametrize(
    "key", [np.s_[...], np.s_[1], np.s_[::2, 1:], np.s_[:, [0, 3]], np.s_[-1, -1], GRID % 5 == 0]
)
def test_selections(file, key):
    source = VirtualSource(file.create_dataset("grid", data=GRID))[key]
    assert source.shape == GRID[key].shape
    layout = VirtualLayout(source.shape, GRID.dtype)
    if isinstance(key, np.ndarray):  # libhdf5 maps no lists of points
        with pytest.raises((ValueError, NotImplementedError, RuntimeError), match="point"):
            layout[...] = source
        return
    layout[...] = source
    np.testing.assert_array_equal(file.create_virtual_dataset("virtual", layout)[()], GRID[key])


@pytest.mark.parametrize("key", [np.s_[::-1], [2, 0, 1], [0, 0, 1]])
def test_an_order_that_cannot_be_stored_is_refused(key):
    with pytest.raises((TypeError, ValueError)):
        VirtualSource("a.h5", "data", 3)[key]


@pytest.mark.parametrize("known_in_advance", [False, True])
def test_sources_in_the_same_file_survive_renaming(tmp_path, known_in_advance):
    path = tmp_path / "50% done.h5"
    with File(path, "w") as file:
        source = VirtualSource(file.create_dataset("100%", data=GRID))
        if known_in_advance:
            with file.build_virtual_dataset("virtual", (3, 4), "i8") as layout:
                layout[:] = source
        else:
            layout = VirtualLayout((3, 4), "i8")
            layout[:] = source
            file.create_virtual_dataset("virtual", layout)
    with File(path.rename(tmp_path / "renamed.h5")) as file:
        np.testing.assert_array_equal(file["virtual"], GRID)


def test_unlimited_selections_grow(file):
    layout = VirtualLayout((0, 2), "i8", maxshape=(None, 2))
    for parity in (0, 1):
        source = file.create_dataset(f"{parity}", (0, 4), "i8", maxshape=(None, 4))
        ends = MultiBlockSlice(stride=3, count=2)
        layout[parity:UNLIMITED:2, ...] = VirtualSource(source)[:UNLIMITED, ends]
    file.create_virtual_dataset("virtual", layout)
    for parity in (0, 1):
        file[f"{parity}"].resize(3, axis=0)
        file[f"{parity}"][:] = GRID + 100 * parity
    assert file["virtual"][:].tolist() == [
        [0, 3],
        [100, 103],
        [4, 7],
        [104, 107],
        [8, 11],
        [108, 111],
    ]


def test_mistakes(file):
    data = file.create_dataset("data", data=GRID)
    layout = VirtualLayout((2, 2), "i8", filename="elsewhere.h5")
    with pytest.raises(ValueError, match=r"shape \(3, 4\) to \(2,\)"):
        layout[0] = VirtualSource(data)
    with pytest.raises(TypeError, match="takes a VirtualSource"):
        layout[0] = data
    with pytest.raises(ValueError, match="elsewhere.h5"):
        file.create_virtual_dataset("virtual", layout)
    with pytest.raises(TypeError, match="takes no shape"):
        VirtualSource(data, shape=(3,))
    with pytest.raises(TypeError, match="needs the shape"):
        VirtualSource("a.h5", "data")
    with pytest.raises(RuntimeError, match="once"):
        VirtualSource(data)[0][0]
    with pytest.raises(RuntimeError, match="Not a virtual dataset"):
        data.virtual_sources()
    assert list(file) == ["data"]


def test_points_that_lie_in_several_sources_and_in_none(file):
    layout = VirtualLayout((3, 4), "i8")
    for row in 0, 2:
        layout[row] = VirtualSource(file.create_dataset(str(row), data=np.arange(4) + row))
    virtual = file.create_virtual_dataset("virtual", layout, fillvalue=-1)
    assert virtual[[2, 1, 0, 2], [3, 0, 1, 3]].tolist() == [5, -1, 1, 5]
    virtual[virtual[...] == 3] = 9
    assert virtual[...].tolist() == [[0, 1, 2, 9], [-1] * 4, [2, 9, 4, 5]]
