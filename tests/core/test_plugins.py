"""Filters from hdf5plugin. What is loaded stays loaded, so most tests start a process."""

import os
import subprocess
import sys

import h5py
import hdf5plugin
import numpy as np
import pytest
from support.compiling import shared_library

from h5bind._core.runtime import plugins

DATA = np.arange(20_000, dtype="i4").reshape(100, 200)
LOSSLESS = {
    "blosc": hdf5plugin.Blosc,
    "blosc2": hdf5plugin.Blosc2,
    "lz4": hdf5plugin.LZ4,
    "bitshuffle": hdf5plugin.Bitshuffle,
    "bzip2": hdf5plugin.BZip2,
}
PRELUDE = f"""
import os, sys
import numpy as np
DATA = np.arange(20_000, dtype="i4").reshape(100, 200)
NAMES = {list(LOSSLESS)}
"""


def run(program, folder, **variables):
    environment = {key: value for key, value in os.environ.items() if "HDF5_PLUGIN" not in key}
    program = f"{PRELUDE}\nimport h5bind\nos.chdir({str(folder)!r})\n{program}"
    done = subprocess.run(
        [sys.executable, "-c", program], env=environment | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def assert_compressed(path):
    with h5py.File(path) as file:
        assert sorted(file) == sorted(LOSSLESS)
        for name, dataset in file.items():
            np.testing.assert_array_equal(dataset, DATA)
            assert dataset.id.get_create_plist().get_filter(0)[0] == LOSSLESS[name].filter_id
            assert dataset.id.get_chunk_info(0).filter_mask == 0


@pytest.fixture
def written(tmp_path):
    with h5py.File(tmp_path / "theirs.h5", "w") as file:
        for name, options in LOSSLESS.items():
            file.create_dataset(name, data=DATA, **options())
    return tmp_path


COPY = """
with h5bind.File("theirs.h5") as source, h5bind.File("ours.h5", "w") as target:
    for name in NAMES:
        target.create_dataset(name, data=source[name][:], compression=name)
"""


@pytest.mark.parametrize("setup", ["", "del os.memfd_create"], ids=["memory", "temporary file"])
def test_plugins_load_without_importing_anything(written, setup):
    if setup and not hasattr(os, "memfd_create"):
        pytest.skip("this system always uses a temporary file")
    run(f"{setup}{COPY}assert not {{'h5py', 'hdf5plugin'}} & set(sys.modules)", written)
    assert_compressed(written / "ours.h5")


@pytest.mark.parametrize("on_the_path", [False, True])
@pytest.mark.parametrize("h5py_first", [False, True])
def test_h5py_keeps_working_beside_them(written, h5py_first, on_the_path):
    write = """
for library, path in [(h5py, "again.h5"), (h5bind, "last.h5")]:
    with library.File(path, "w") as file:
        for name, options in zip(NAMES, "Blosc Blosc2 LZ4 Bitshuffle BZip2".split()):
            file.create_dataset(name, data=DATA, **getattr(hdf5plugin, options)())
"""
    steps = ["import h5py, hdf5plugin", COPY]
    variables = {"HDF5_PLUGIN_PATH": hdf5plugin.PLUGIN_PATH} if on_the_path else {}
    if on_the_path:  # h5py would otherwise load these unbound, and fail to write by itself
        steps[0] += "; hdf5plugin.register(force=True)"
    run("\n".join(steps if h5py_first else steps[::-1]) + write, written, **variables)
    for name in ("ours.h5", "again.h5", "last.h5"):
        assert_compressed(written / name)


def test_the_plugin_path_serves_without_the_package(written):
    (written / "own").mkdir()
    for entry in os.scandir(hdf5plugin.PLUGIN_PATH):
        if "bzip2" in entry.name:
            (written / "own" / entry.name).symlink_to(entry.path)
    with h5py.File(written / "theirs.h5", "r+") as file:
        file.create_dataset("zfp", data=DATA, **hdf5plugin.Zfp())
    program = """
sys.modules["hdf5plugin"] = None
with h5bind.File("theirs.h5") as file:
    assert (file["bzip2"][:] == DATA).all()
    try:
        file["zfp"][:]
    except OSError as error:
        print(error)
"""
    message = run(program, written, HDF5_PLUGIN_PATH=str(written / "own"))
    assert "'zfp' (id 32013)" in message
    assert "pip install" in message


PROBE = """
from h5bind._core.runtime import plugins
assert not plugins.ensure_filter(307)
print(plugins.missing_filter_message(307))
"""


def test_turning_plugins_off_is_respected(tmp_path):
    assert "turned off" in run(PROBE, tmp_path, HDF5_PLUGIN_PRELOAD="::")


def test_a_damaged_library_is_named(tmp_path):
    folder = tmp_path / "site" / "hdf5plugin" / "plugins"
    folder.mkdir(parents=True)
    (folder.parent / "__init__.py").touch()
    (folder / "libh5bzip2.so").write_text("not a library")
    message = run(f"sys.path.insert(0, os.path.abspath('site')){PROBE}", tmp_path)
    assert "did not load" in message
    assert str(folder) in message


def test_an_unregistered_filter_is_registered_again(tmp_path):
    program = """
from h5bind._core.runtime import plugins
for _ in range(2):
    assert not h5bind.h5z.filter_avail(307)
    assert plugins.ensure_filter(307)
    h5bind.h5z.unregister_filter(307)
"""
    run(program, tmp_path)


def test_names_and_options_are_those_of_hdf5plugin():
    for name, filter_id in hdf5plugin.FILTERS.items():
        assert plugins.filter_id_for(name) == filter_id
        (options,) = hdf5plugin.get_filters(name)
        assert plugins.default_options(filter_id) == options().filter_options
    assert plugins.filter_id_for("gzip") is None


@pytest.mark.parametrize("filter_id", [-1, 99, 403, 70_000])
def test_unknown_filters(filter_id):
    assert not plugins.ensure_filter(filter_id)
    assert plugins.default_options(filter_id) == ()
    message = plugins.missing_filter_message(filter_id, b"squeeze; see its manual")
    assert f"'squeeze' (id {filter_id})" in message
    assert "HDF5_PLUGIN_PATH" in message


FAILING_FILTER = """
#include <stddef.h>
static size_t refuse(void) { return 0; }
static const struct {
    int version, id;
    unsigned encodes, decodes;
    const char *name;
    void *can_apply, *set_local, *filter;
} filter = {1, 300, 1, 1, "refusing", 0, 0, refuse};
int H5PLget_plugin_type(void) { return 0; }
const void *H5PLget_plugin_info(void) { return &filter; }
"""


@pytest.mark.parametrize("handle", ["dropped", "closed", "kept"])
def test_a_filter_that_fails_as_its_dataset_closes_is_reported(tmp_path, handle):
    shared_library(FAILING_FILTER, tmp_path / "librefusing.so")
    program = f"""
sys.unraisablehook = lambda _: os._exit(3)
dcpl = h5bind.h5p.create(h5bind.h5p.DATASET_CREATE)
dcpl.set_filter(300, h5bind.h5z.FLAG_MANDATORY)
file = h5bind.File("a.h5", "w")
file["before"] = DATA
dataset = file.create_dataset("d", data=DATA, chunks=(50, 200), dcpl=dcpl)
if {handle == "closed"}:
    dataset.id.close()
if {handle == "dropped"}:
    del dataset
try:
    file.close()
except OSError as error:
    print(error)
"""
    message = run(program, tmp_path, HDF5_PLUGIN_PATH=str(tmp_path))
    assert "'/d'" in message and "a.h5" in message
    with h5py.File(tmp_path / "a.h5") as file:
        assert np.array_equal(file["before"], DATA)


def test_shuffling_before_a_lossy_plugin_warns(tmp_path):
    program = """
import warnings
warnings.simplefilter("error")
with h5bind.File("a.h5", "w") as file:
    file.create_dataset("fine", data=DATA, compression="zfp")
    try:
        file.create_dataset("noise", data=DATA, compression="zfp", shuffle=True)
    except h5bind.DataLossWarning as warning:
        print(list(file), warning)
"""
    assert run(program, tmp_path).startswith("['fine'] zfp can round")
