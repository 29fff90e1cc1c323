"""MissingSourceWarning is given just when libhdf5 reads fill values for want of a source."""

import h5py
import hdf5plugin
import numpy as np
import pytest
from support.processes import python

import h5bind
from h5bind import MissingSourceWarning, VirtualLayout, VirtualSource

pytestmark = pytest.mark.filterwarnings("error::h5bind.MissingSourceWarning")


def make_source(path, **options):
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file.create_dataset("d", data=np.ones(400, "i4"), **options)


def make_virtual(path, *sources, name="v"):
    layout = VirtualLayout((len(sources), 400), "i4")
    for row, (file_name, dataset_name) in enumerate(sources):
        layout[row] = VirtualSource(file_name, dataset_name, (400,))
    with h5bind.File(path, "a") as file:
        file.create_virtual_dataset(name, layout, fillvalue=-1)


@pytest.mark.parametrize("mode", ["r", "r+"])
@pytest.mark.parametrize(
    ("source", "named"),
    [
        (("gone.h5", "d"), "'d' in 'gone.h5'"),
        (("there.h5", "gone"), "'gone' in 'there.h5'"),
        ((".", "gone"), r"'gone' in '.*test\.h5'"),
    ],
)
def test_only_a_read_that_needs_the_source_warns(path, tmp_path, mode, source, named):
    make_source(tmp_path / "there.h5")
    make_virtual(path, ("there.h5", "d"), source, ("there.h5", "d"))
    with h5bind.File(path, mode) as file:
        virtual = file["v"]
        for key in (0, np.s_[::2], [0, 2], np.s_[1:1]):
            assert (virtual[key] == 1).all()
        for key in (..., 1, (1, 5)):
            with pytest.warns(MissingSourceWarning, match=f"'/v'.*: {named}$") as caught:
                assert virtual[key].min() == -1
            assert [warning.filename for warning in caught] == [__file__]


def test_a_source_that_turns_up(path, tmp_path):
    make_virtual(path, ("late.h5", "d"))
    with h5bind.File(path) as file:
        virtual = file["v"]
        with pytest.raises(MissingSourceWarning):
            virtual[...]
        make_source(tmp_path / "late.h5")
        assert (virtual[...] == 1).all()


@pytest.mark.parametrize(
    ("stored", "actual"),
    [
        ("s.h5", "home/s.h5"),
        ("s.h5", "current/s.h5"),
        ("s.h5", "prefix/s.h5"),
        ("../other/s.h5", "other/s.h5"),
        ("{}/other/s.h5", "other/s.h5"),
        ("{}/moved/s.h5", "home/s.h5"),
        ("100%%.h5", "home/100%.h5"),
    ],
)
def test_sources_are_found_wherever_libhdf5_finds_them(tmp_path, monkeypatch, stored, actual):
    for folder in ("home", "current"):
        (tmp_path / folder).mkdir()
    make_source(tmp_path / actual)
    make_virtual(tmp_path / "home/v.h5", (stored.format(tmp_path), "d"))
    monkeypatch.chdir(tmp_path)
    with h5bind.File("home/v.h5") as file:
        monkeypatch.chdir("current")
        virtual = file.require_dataset("v", (1, 400), "i4", virtual_prefix=tmp_path / "prefix")
        assert (virtual[...] == 1).all()


@pytest.mark.parametrize("prefix", ["${{ORIGIN}}/sub", "{0}/none:{0}/sub"])
def test_prefix_from_the_environment(path, tmp_path, prefix):
    make_source(tmp_path / "sub/s.h5")
    make_virtual(path, ("s.h5", "d"))
    code = "import sys, h5bind; print(h5bind.File(sys.argv[1])['v'][...].min())"
    result = python(code, path, HDF5_VDS_PREFIX=prefix.format(tmp_path))
    assert (result.stdout, result.stderr) == ("1\n", "")


def test_the_end_of_a_series_is_not_missing(file, tmp_path):
    for number in range(2):
        make_source(tmp_path / f"part{number}.h5")
    space = h5bind.h5s.create_simple((0,), (h5bind.UNLIMITED,))
    space.select_hyperslab((0,), (h5bind.UNLIMITED,), (400,), (400,))
    dcpl = h5bind.h5p.create(h5bind.h5p.DATASET_CREATE)
    dcpl.set_virtual(space, b"part%b.h5", b"d", h5bind.h5s.create_simple((400,)))
    virtual = file.create_dataset("v", (0,), "i4", maxshape=(None,), dcpl=dcpl)
    assert virtual[...].tolist() == [1] * 800


def test_sources_of_a_source_and_many_of_them(path):
    make_virtual(path, *[(f"{number}.h5", "d") for number in range(8)], name="inner")
    with h5bind.File(path, "a") as file:
        with file.build_virtual_dataset("outer", (7, 400), "i4") as layout:
            layout[...] = VirtualSource(file["inner"])[1:]
        with pytest.raises(MissingSourceWarning, match=r": 'd' in '1\.h5'.* and 2 more$"):
            file["outer"][...]


def test_the_plugin_of_a_source_is_loaded(path, tmp_path):
    make_source(tmp_path / "s.h5", **hdf5plugin.BZip2())
    make_virtual(path, ("s.h5", "d"))
    result = python("import sys, h5bind; print(h5bind.File(sys.argv[1])['v'][...].sum())", path)
    assert (result.stdout, result.stderr) == ("400\n", "")
