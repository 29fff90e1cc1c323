"""Copies that go object by object, which all ranks make together."""

import numpy as np
import pytest
from together import by_h5py, comm, rank

import h5bind


def write_tree(file):
    file["outer"], file["g/data"], file["g/scale"] = [3, 4], np.eye(2), [0.5, 1.5]
    file["type"] = np.dtype("i2")
    file.create_dataset("g/typed", data=[1, 2], dtype=file["type"], compression="gzip")
    file["g/data"].dims[0].attach_scale(file["g/scale"])
    file["g/data"].dims[1].attach_scale(file["outer"])
    file["g/soft"] = h5bind.SoftLink("/outer")
    file["g"].attrs["to"] = file["outer"].ref


@pytest.fixture
def serial_path(path):
    serial_path = f"{path}.serial"
    if rank == 0:
        with h5bind.File(serial_path, "w") as serial:
            write_tree(serial)
            references = np.array([serial["outer"].ref] * 3, h5bind.ref_dtype)
            serial.create_dataset("g/references", data=references, compression="gzip")
            serial.create_dataset("text/d", data=["a"], dtype=h5bind.string_dtype(), fillvalue="?")
    comm.Barrier()
    return serial_path


def scales_of(dataset):
    return [[scale.name for scale in axis.values()] for axis in dataset.dims]


def test_within_a_file(file, path):
    write_tree(file)
    file.copy("g", "plain")
    file.copy("g", "expanded", expand_soft=True, expand_refs=True)
    with by_h5py(file, path) as serial:
        assert scales_of(serial["plain/data"]) == [["/plain/scale"], ["/outer"]]
        assert scales_of(serial["expanded/data"]) == [["/expanded/scale"], ["/expanded/soft"]]
        assert serial["expanded/typed"][:].tolist() == [1, 2]


def test_from_a_serial_file(file, path, serial_path):
    with h5bind.File(serial_path) as source:
        source.copy("g", file, expand_refs=True)
    assert file[file["g/references"][2]][:].tolist() == [3, 4]
    with by_h5py(file, path) as serial:
        assert serial[serial["g/references"][2]] == serial[serial["g"].attrs["to"]]


def test_what_cannot_be_written_in_parallel_leaves_nothing_behind(file, path, serial_path):
    with h5bind.File(serial_path) as source, pytest.raises(OSError):
        source.copy("text", file)
    file["after"] = 1
    with by_h5py(file, path) as serial:
        assert list(serial) == ["after"]
