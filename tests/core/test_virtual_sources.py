"""Virtual datasets whose sources are not what they were, or are used by other handles too."""

import h5py
import numpy as np
import pytest
from support.processes import python

import h5bind
from h5bind import MissingSourceWarning, VirtualLayout, VirtualSource


def show(file, source, dtype="i8"):
    layout = VirtualLayout(source.shape, dtype)
    layout[...] = source
    return file.create_virtual_dataset("v", layout, fillvalue=None)


def test_a_source_that_has_gained_rows_shows_the_first(file):
    source = file.create_dataset("s", data=np.arange(6).reshape(2, 3), maxshape=(None, None))
    virtual = show(file, VirtualSource(source))
    source.resize((4, 3))
    assert virtual[...].tolist() == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize("shape", [(2, 5), (2, 6), (4, 2)])
def test_a_source_whose_rows_have_changed_is_refused(file, shape):
    source = file.create_dataset("s", data=np.arange(6).reshape(2, 3), maxshape=(None, None))
    virtual = show(file, VirtualSource(source))
    source.resize(shape)
    with pytest.raises(OSError, match="another shape of its source '/s'"):
        virtual[1]


def test_nothing_is_read_or_written_past_the_end_of_a_source(file):
    file["s"], file["next"] = np.arange(4), np.arange(100)
    virtual = show(file, VirtualSource(".", "s", (9,))[1:])
    assert virtual[:3].tolist() == [1, 2, 3]
    with pytest.raises(OSError, match="another shape"):
        virtual[:4]
    with pytest.raises(OSError, match="another shape"):
        virtual[...] = -5
    assert file["next"][...].tolist() == list(range(100))


def test_a_dataset_that_is_its_own_source_is_refused(file):
    with pytest.raises(OSError, match="a source of itself"):
        show(file, VirtualSource(".", "v", (4,)))[...]


@pytest.mark.parametrize(
    ("dtype", "value"), [(h5bind.string_dtype(), "x"), (h5bind.vlen_dtype("i4"), [1, 2])]
)
def test_variable_length_is_not_written_through(file, dtype, value):
    virtual = show(file, VirtualSource(file.create_dataset("s", (3,), dtype)), dtype)
    with pytest.raises(OSError, match="write to its source"):
        virtual[0] = value


def test_a_source_that_is_gone_after_a_refresh_is_named(path, tmp_path):
    with h5bind.File(tmp_path / "s.h5", "w") as source, h5bind.File(path, "w") as file:
        show(file, VirtualSource(source.create_dataset("d", data=[1, 2])))
    with h5bind.File(path) as file:
        virtual = file["v"]
        assert virtual[...].tolist() == [1, 2]
        (tmp_path / "s.h5").unlink()
        virtual.refresh()
        with pytest.warns(MissingSourceWarning, match="s.h5"):
            assert virtual[...].tolist() == [0, 0]


def test_a_source_keeps_the_strings_that_a_closed_virtual_dataset_lacked(path, tmp_path):
    records = np.array([(1, "x"), (2, "yy")], [("a", "i4"), ("s", h5bind.string_dtype())])
    with h5bind.File(tmp_path / "s.h5", "w") as source, h5bind.File(path, "w") as file:
        show(file, VirtualSource(source.create_dataset("d", data=records)), [("a", "i4")])
    with h5bind.File(path) as file:
        virtual = file["v"]
        assert virtual["a"].tolist() == [1, 2]
        source = h5bind.File(tmp_path / "s.h5")
        direct = source["d"]
    with source, h5bind.File(path), h5bind.File(path):  # which take the memory that was freed
        assert direct["s"].tolist() == [b"x", b"yy"]


def test_closing_commits_a_source_that_an_unused_handle_holds(path, tmp_path):
    with h5bind.File(tmp_path / "s.h5", "w") as source, h5bind.File(path, "w") as file:
        show(file, VirtualSource(source.create_dataset("d", data=[1, 2])))
    code = """
        import os, sys, h5bind
        file = h5bind.File(sys.argv[1], "r+")
        unused = file["v"]
        with h5bind.File(sys.argv[2], "r+", transactional=True) as source:
            file["v"][...]
            source["d"][0] = 9
        os._exit(0)
    """
    assert python(code, path, tmp_path / "s.h5").returncode == 0
    with h5bind.File(tmp_path / "s.h5") as source:
        assert source["d"][0] == 9


@pytest.mark.parametrize("chunk", [8, 2])
def test_a_source_that_an_unused_handle_holds_is_refreshed(path, chunk):
    if chunk < 6 and h5bind.h5.get_libversion() < (2,):
        pytest.skip("without SWMR, this libhdf5 reads nothing past the end that a file had")
    with h5bind.File(path, "w", libver=("v110", "v110")) as file:
        source = file.create_dataset("d", data=np.arange(4), maxshape=(None,), chunks=(chunk,))
        show(file, VirtualSource(source)[:4])
    with h5bind.File(path, locking=False) as file:
        source, unused = file["d"], file["v"]
        file["v"][...]
        with h5py.File(path, "r+", locking=False) as writer:
            writer["d"].resize((6,))
            writer["d"][...] = 7
        source.refresh()
        assert (source[...].tolist(), unused[...].tolist()) == ([7] * 6, [7] * 4)


@pytest.mark.parametrize(
    ("shape", "shown", "key", "grown", "is_right"),
    [
        ((3, 3, 1), (3, 3, 1), ..., (3, 3, 3), False),
        ((4, 6), (8, 6), np.s_[::2], (4, 8), False),
        ((4, 6), (8, 6), np.s_[::2], (5, 6), True),
        ((4, 6), (4, 6, 2), np.s_[:, :, 1], (5, 6), True),
        ((2, 3), (6,), ..., (2, 6), False),
    ],
)
def test_a_source_grows_after_a_first_read(file, shape, shown, key, grown, is_right):
    values = np.arange(np.prod(shape)).reshape(shape)
    source = file.create_dataset("s", data=values, maxshape=(None,) * len(shape))
    layout = VirtualLayout(shown, "i8")
    layout[key] = VirtualSource(source)
    virtual = file.create_virtual_dataset("v", layout)
    before = virtual[...]
    source.resize(grown)
    if is_right:
        assert np.array_equal(virtual[...], before)
    else:
        with pytest.raises(OSError, match="another shape"):
            virtual[...]


def test_a_long_ring_is_refused(file):
    for number in range(20):
        following = VirtualSource(".", f"/{(number + 1) % 20}/v", (4,))
        show(file.create_group(str(number)), following)
    with pytest.raises(OSError, match="a source of itself"):
        file["0/v"][...]


def test_a_dataset_may_show_some_of_its_own_elements_again(file):
    layout = VirtualLayout((4,), "i8")
    layout[::2] = VirtualSource(file.create_dataset("s", data=[1, 2]))
    layout[1::2] = VirtualSource(".", "v", (4,))[::2]
    assert file.create_virtual_dataset("v", layout)[:].tolist() == [1, 1, 2, 2]


def test_what_a_short_source_has_is_read_through_two_virtual_datasets(file):
    file["s"] = np.arange(4)
    inner = show(file.create_group("inner"), VirtualSource(".", "/s", (9,))[1:])
    outer = show(file, VirtualSource(inner))
    assert outer[:3].tolist() == [1, 2, 3]
    with pytest.raises(OSError, match="another shape"):
        outer[...]
