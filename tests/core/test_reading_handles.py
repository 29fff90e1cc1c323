"""A handle in mode "r" changes nothing, although the process has the file open for writing too."""

import gc

import numpy as np
import pytest

import h5bind
from h5bind import h5f

CHANGES = [
    "f['g/d'][0] = 9",
    "f['g/d'].oindex[[0]] = 9",
    "f['g/d'].write_direct(np.zeros(4))",
    "f['g/d'].resize((2,))",
    "f['g/d'].append([1])",
    "f['g/d'].make_scale()",
    "f['g/d'].regionref[1:3]",
    "f['g/d'].dims[0].label = 'x'",
    "f['g/d'].dims[0].attach_scale(f['scale'])",
    "f[f.attrs['ref']][0] = 9",
    "f['g/d'].parent.file['new'] = 1",
    "f.visititems(lambda name, found: found.attrs.create('new', 1))",
    "f.attrs['ref'] = 1",
    "f['g'].attrs.modify('a', 2)",
    "del f['g'].attrs['a']",
    "f['type'].attrs['new'] = 1",
    "f.create_group('new/deep')",
    "f.create_group(None)",
    "f.create_dataset('new', (1,), 'i1')",
    "f.create_dataset(None, (1,), 'i1')",
    "f['new'] = f['g']",
    "f['new'] = h5bind.SoftLink('/g')",
    "f['new'] = np.dtype('i1')",
    "f.move('g', 'new')",
    "f.copy('g', 'new')",
    "del f['g']",
    "f.swmr_mode = True",
]


@pytest.fixture
def writer(path):
    with h5bind.File(path, "a", libver="latest") as file:
        dataset = file.create_dataset("g/d", data=np.arange(4), maxshape=(None,))
        file["scale"], file["type"] = np.arange(4), np.dtype("i2")
        file.attrs["ref"], file["g"].attrs["a"] = dataset.ref, 1
        file.flush()
        yield file


@pytest.mark.parametrize("change", CHANGES)
def test_changes_are_refused(path, writer, change):
    before = path.read_bytes()
    with h5bind.File(path, "r") as reader:
        assert (reader.mode, reader["g"].file.mode, writer.mode) == ("r", "r", "r+")
        with pytest.raises((OSError, KeyError, RuntimeError, ValueError), match="mode 'r'"):
            exec(change, {"f": reader, "np": np, "h5bind": h5bind})
    writer.flush()
    assert path.read_bytes() == before


def test_the_writer_goes_on_and_is_seen(path, writer):
    with h5bind.File(path) as reader:
        seen = reader["g/d"]
        writer["g/d"][0] = 7
        writer.copy(reader["g"], "copy")
        assert seen[0] == reader["copy/d"][0] == 7
        writer.close()
        with pytest.raises(OSError, match="mode 'r'"):
            seen[0] = 8


def test_objects_that_outlive_the_handle(path, writer):
    dataset = h5bind.File(path)["g/d"]
    gc.collect()
    with pytest.raises(OSError, match="mode 'r'"):
        dataset[0] = 9
    assert h5f.get_obj_count(writer.id, h5f.OBJ_FILE) == 2
    del dataset
    gc.collect()
    assert h5f.get_obj_count(writer.id, h5f.OBJ_FILE) == 1
