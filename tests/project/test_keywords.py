"""The options of `create_dataset`, `File` and their kin are known to signatures and to mypy."""

import inspect
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

import h5bind
from h5bind._core.runtime import engine
from h5bind._high import keywords
from h5bind._high.operations import creation

ROOT = Path(__file__).resolve().parents[2]

PROGRAM = """
import io, pathlib
import hdf5plugin, numpy as np
import h5bind

f = h5bind.File(pathlib.Path("a.h5"), "w", libver=("v110", "latest"), rdcc_nbytes=1e9)
h5bind.File(io.BytesIO(), mode="a", locking="best-effort", track_order=1)
h5bind.File("a.h5", "w", "core", "latest", 512, backing_store=False)
h5bind.File("a.h5", driver="family", memb_size=2**20)
h5bind.File("a.h5", "w", driver="registered_by_the_program", its_own_option=1)
h5bind.File("a.h5", f.mode, libver=f.libver, driver=f.driver)
h5bind.File.in_memory(block_size=4096, track_order=True)
x = f.create_dataset("x", (9,), "f4", chunks=True, maxshape=(None,), compression="gzip", shuffle=1)
f.create_dataset("x", data=[1], compression=4)
f.create_dataset("x", data=[1], compression=np.int64(32015), compression_opts=(3,))
f.create_dataset("x", data=[1], compression=hdf5plugin.Zstd())
f.create_dataset("x", data=[1], **hdf5plugin.Zstd())
f.create_dataset("x", data=[1], **h5bind.filters.Gzip(), fill_time="never")
f.create_dataset("x", x.shape, x.dtype, compression=x.compression, scaleoffset=x.scaleoffset)
f.require_dataset("x", 1, "i8", data=[1], compression="lzf")
f.create_dataset_like("y", x, shape=(3,), dtype="f8", compression=None)
f.append("x", [1], dtype="f4", **hdf5plugin.Zstd())
mixed = {"compression": "gzip", "compression_opts": 4}
f.create_dataset("x", data=[1], **mixed).shape
f.require_dataset("x", 1, "i8", **mixed)
f.create_dataset_like("y", x, **mixed)
opening = {"libver": "latest", "swmr": True}
h5bind.File("a.h5", "r", **opening)
h5bind.concat([x, x]).shape
h5bind.concat("part*.h5", "x", mode="r", locking=False, storage_options={"anon": True})
h5bind.concat(["a.h5"], name=b"x", driver="registered_by_the_program", its_own_option=1)
h5bind.concat("part*.h5", "x", **opening)
h5bind.save("a.h5", {}, attrs={"step": 1}, compression="gzip")
h5bind.save(f, {}, compression=hdf5plugin.Zstd())
h5bind.save(f, {}, compression=x.compression)
h5bind.load("a.h5", keys=["x"], exact=True, storage_options={"anon": True})

f.create_dataset("x", data=[1], compresion="gzip")  # wrong
f.create_dataset("x", data=[1], compression="gzp")  # wrong
f.create_dataset("x", data=[1], fill_time="nevr")  # wrong
f.require_dataset("x", 1, "i8", compresion="gzip")  # wrong
f.create_dataset_like("y", x, compression="gzp")  # wrong
f.append("x", [1], shape=(1,))  # wrong
f.create_distributed("x", [1], chunk=(1,))  # wrong
f.create_ragged("x", "i4", compression="gzp")  # wrong
f.create_table("x", {}, scaleoffset=2)  # wrong
h5bind.File("a.h5", "rw")  # wrong
h5bind.File("a.h5", mode="rw", driver="core")  # wrong
h5bind.File("a.h5", "w", libvr="latest")  # wrong
h5bind.File.in_memory(mode="w")  # wrong
h5bind.concat("part*.h5", "x", lokcing=False)  # wrong
h5bind.concat("part*.h5", "x", mode="a")  # wrong
h5bind.save("a.h5", {}, compresion="gzip")  # wrong
h5bind.save("a.h5", {}, compression="gzp")  # wrong
h5bind.load("a.h5", storage_option={})  # wrong
"""


def test_mypy_flags_the_wrong_calls_and_no_others(tmp_path):
    pytest.importorskip("mypy")
    pytest.importorskip("hdf5plugin")
    program = tmp_path / "program.py"
    program.write_text(PROGRAM)
    # From the root, for the project's settings and the cache that `make lint` has filled.
    command = [sys.executable, "-m", "mypy", "--show-absolute-path", os.fspath(program)]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    flagged = {int(line) for line in re.findall(r"program\.py:(\d+): error", said.stdout)}
    wrong = {at for at, line in enumerate(PROGRAM.split("\n"), 1) if line.endswith("# wrong")}
    assert flagged == wrong, said.stdout + said.stderr


def defaults_of(function):
    parameters = inspect.signature(function).parameters.values()
    return {it.name: it.default for it in parameters if it.default is not it.empty}


def test_the_signature_of_create_dataset_has_every_option_that_it_takes(file):
    taken = defaults_of(creation._creation_plist) | defaults_of(creation.access_plist)
    assert defaults_of(file.create_dataset).keys() == {*taken, "shape", "dtype", "data"}


def test_the_types_of_file_have_every_option_that_it_takes():
    taken = defaults_of(h5bind.File).keys() - {"mode", "driver"}
    assert taken <= keywords.FileOptions.__annotations__.keys()
    assert defaults_of(h5bind.File.in_memory).keys() == taken - {"locking"} | {
        "file_image",
        "block_size",
    }


def test_the_names_of_compression_are_those_of_the_filter_table():
    plugins = {name for row in engine.filters() if row[2] for name in row[1:3]}
    assert set(get_args(keywords.CompressionName)) == plugins | {"gzip", "lzf", "szip"}


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("create_dataset", {"data": [1, 2]}),
        ("require_dataset", {"shape": 2, "dtype": "i8"}),
        ("append", {"rows": [1, 2]}),
        ("create_distributed", {"local": [1, 2]}),
        ("create_ragged", {"dtype": "i8"}),
        ("create_table", {"frame": {"a": [1, 2]}}),
    ],
)
def test_a_method_takes_the_defaults_that_its_signature_shows(file, method, arguments):
    if method == "create_table":
        pytest.importorskip("pyarrow")
    create = getattr(file, method)
    assert defaults_of(create)["compression"] is None
    create("shown", **defaults_of(create) | arguments)
    create("plain", **arguments)
    assert file["shown"].attrs.keys() == file["plain"].attrs.keys()
    assert storage_below(file["shown"]) == storage_below(file["plain"])


def storage_below(obj):
    if isinstance(obj, h5bind.Group):
        return {name: storage_below(member) for name, member in obj.items()}
    return obj.shape, obj.maxshape, obj.dtype, obj.chunks, obj.filter_ids


def test_the_defaults_of_create_dataset_like_keep_what_the_model_has(file):
    model = file.create_dataset("model", (9,), "f4", chunks=(3,), compression="lzf")
    like = file.create_dataset_like("like", model, **defaults_of(file.create_dataset_like))
    assert storage_below(like) == storage_below(model)


def test_in_memory_takes_the_defaults_that_its_signature_shows():
    with h5bind.File.in_memory(**defaults_of(h5bind.File.in_memory)) as file:
        assert (file.driver, file.mode) == ("core", "r+")


def test_indexing_methods_go_by_their_own_names(path):
    with h5bind.File(path, "w") as file:
        file["x"] = [7, 8]
    with h5bind.File(path) as file:
        assert pickle.loads(pickle.dumps(file["x"].__getitem__))(1) == 8
    assert h5bind.Dataset.__setitem__.__qualname__ == "Dataset.__setitem__"


def test_errors_can_be_caught_by_their_public_names(file):
    x = file.create_dataset("x", data=[1, 2, 3])
    with pytest.raises(h5bind.BroadcastError):
        x[:] = [1, 2]
    with pytest.raises(h5bind.ConversionError):
        x.astype("S3,S3")[:]
    file.close()
    with pytest.raises(h5bind.ClosedError):
        x[0]
    with pytest.raises(h5bind.ClosedLookupError):
        file["x"]
