"""Dimension scales."""

import h5py
import numpy as np
import pytest

import h5bind


@pytest.fixture
def data(file):
    data = file.create_dataset("data", (2, 3), "f4")
    for name, label in (("x", "länge"), ("y", "")):
        file[name] = np.arange(3)
        file[name].make_scale(label)
        data.dims[1].attach_scale(file[name])
    data.dims[0].label = "время"
    return data


def test_scales_by_position_and_name(file, data):
    axis = data.dims[-1]
    assert axis == data.dims[1] != data.dims[0]
    assert axis.items() == [("länge", file["x"]), ("", file["y"])]
    assert axis[0] == axis["länge"] == file["x"] and axis[-1] == file["y"]
    assert [(each.label, list(each)) for each in data.dims] == [("время", []), ("", ["länge", ""])]
    axis.detach_scale(file["x"])
    assert axis.values() == [file["y"]]


def test_h5py_sees_them(file, data, path):
    file.close()
    with h5py.File(path) as oracle:
        dims = oracle["data"].dims
        assert (dims[0].label, dims[1]["länge"].name, len(dims[1])) == ("время", "/x", 2)


def test_what_is_not_there(data):
    with pytest.raises(IndexError, match="2-D"):
        data.dims[2]
    with pytest.raises(IndexError, match="has 2 scales"):
        data.dims[1][2]
    with pytest.raises(KeyError, match="no scale 'z'"):
        data.dims[1]["z"]
    with pytest.raises(RuntimeError, match="no scales"):
        data.dims[0][0]


def test_changes_in_mode_r(file, data, path):
    file.close()
    with h5bind.File(path) as file, pytest.raises(RuntimeError, match="mode 'r'"):
        file["data"].dims[0].label = "t"


def test_create_scale_is_deprecated(file, data):
    file["z"] = [1, 2]
    with pytest.warns(h5bind.h5py_warnings.H5pyDeprecationWarning):
        data.dims.create_scale(file["z"], "z")
    assert file["z"].is_scale


def test_a_scale_that_would_vanish_at_the_close_is_refused(file, data):
    scale = file.create_dataset(None, data=[0, 1])
    with pytest.raises(ValueError, match="name"):
        data.dims[0].attach_scale(scale)
    assert len(data.dims[0]) == 0
    file["named"] = scale
    data.dims[0].attach_scale(scale)
    assert data.dims[0][0] == file["named"]
