"""Prepares each job's input and expected result, with h5py and hdf5plugin."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin
import numpy as np

import data as first_data
import workloads as first_workloads
from data import GZIP_FIELD, scaled
from field import data, workloads
from field.data import FRAME
from jobs import reading, writing
from measure import BenchmarkError, Job
from workloads import Array

# hdf5plugin's defaults, as plain keywords. Blosc2's are BloscLZ at level 5 with a shuffle.
CODECS: dict[str, dict[str, Any]] = {
    "bitshuffle": dict(hdf5plugin.Bitshuffle(cname="lz4")),
    "blosc": dict(hdf5plugin.Blosc()),
    "blosc2": dict(hdf5plugin.Blosc2()),
    "lz4": dict(hdf5plugin.LZ4()),
    "szip": {"compression": "szip"},
}
_read_back = partial(first_workloads.read, h5py)


def _field(scale: float) -> Array:
    return first_data.field(2 * scale)


def read_frames(path: Path, scale: float, codec: str, count: int = 240, key: Any = ...) -> Job:
    stack = data.frames(scaled(count, scale))
    job = reading(path, stack, key, chunks=(1, *FRAME), **CODECS[codec])
    return replace(job, packages=("hdf5plugin",))


def write_frames(path: Path, scale: float, codec: str) -> Job:
    job = writing(path, data.frames(scaled(160, scale)), chunks=(1, *FRAME), **CODECS[codec])
    return replace(job, packages=("hdf5plugin",))


def scale_offset(path: Path, scale: float) -> Job:
    """The filter rounds, so the values to match are h5py's, once they are seen to be close."""
    array = first_data.field(scale)
    job = reading(path, array, **GZIP_FIELD | {"shuffle": False, "scaleoffset": 2})
    stored = _read_back(str(path))
    if np.abs(stored - array).max() > 0.011:
        raise BenchmarkError("h5py did not keep two decimals")
    return replace(job, expected=stored)


def virtual(path: Path, scale: float) -> Job:
    array = _field(scale)
    layout = h5py.VirtualLayout(array.shape, array.dtype)
    start = 0
    for n, part in enumerate(np.array_split(array, 8)):
        source = path.with_name(f"part{n}.h5")
        depth, *others = GZIP_FIELD["chunks"]
        storage = GZIP_FIELD | {"chunks": (min(depth, len(part)), *others)}
        first_workloads.write(h5py, str(source), part, **storage)
        layout[start : start + len(part)] = h5py.VirtualSource(source.name, "data", part.shape)
        start += len(part)
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("data", layout)
    return Job(first_workloads.read, path, {}, array)


def swmr_read(path: Path, scale: float) -> Job:
    array = _field(scale)
    # The newest format that every supported libhdf5 can read.
    with h5py.File(path, "w", libver=("v110", "v110")) as file:
        file.create_dataset("data", data=array, maxshape=(None, *array.shape[1:]), **GZIP_FIELD)
    return Job(workloads.read_live, path, {}, array)


def _flushing(path: Path, items: Array, **options: Any) -> Job:
    arguments = {"items": items, "compression": "gzip", **options}
    return Job(workloads.append_and_flush, path, arguments, items, _read_back)


def swmr_append(path: Path, scale: float) -> Job:
    return _flushing(path, data.frames(scaled(16, scale)), swmr=True, chunks=(1, 512, 512))


def append_and_flush(path: Path, scale: float) -> Job:
    return _flushing(path, data.readings(scaled(1500, scale), 16), swmr=False, chunks=(256, 16))


def file_object(path: Path, scale: float) -> Job:
    job = reading(path, _field(scale), **GZIP_FIELD)
    return replace(job, work=workloads.read_file_object, arguments={})


def write_strings(path: Path, scale: float) -> Job:
    strings = first_data.strings(scaled(1_000_000, scale))
    read_back = partial(first_workloads.read_strings, h5py)
    return Job(workloads.write_strings, path, {"strings": strings}, strings, read_back)


def read_strings_writable(path: Path, scale: float) -> Job:
    strings = first_data.strings(scaled(1_000_000, scale))
    workloads.write_strings(h5py, str(path), strings)
    return Job(first_workloads.read_strings, path, {"mode": "r+"}, strings)


def write_ragged(path: Path, scale: float) -> Job:
    rows = data.ragged_rows(scaled(300_000, scale, 2))
    return Job(workloads.write_ragged, path, {"rows": rows}, rows, _read_back)


def read_ragged(path: Path, scale: float) -> Job:
    rows = data.ragged_rows(scaled(300_000, scale, 2))
    workloads.write_ragged(h5py, str(path), rows)
    return Job(first_workloads.read, path, {}, rows)


def read_records(path: Path, scale: float) -> Job:
    records = data.variants(scaled(750_000, scale))
    dtype = [*records.dtype.descr[:-1], ("id", h5py.string_dtype())]
    return reading(path, records.astype(dtype))


def small_files(path: Path, scale: float) -> Job:
    """Each has a spectrum of 2,048 points in three datasets, and three attributes: 30 KB."""
    rng = np.random.default_rng(26)
    folder = path.with_name("spectra")
    folder.mkdir()
    expected = []
    for n in range(scaled(400, scale)):
        attributes = {"sample": f"S{n}", "run": np.int64(n), "exposure": np.float64(rng.random())}
        arrays = {
            "wavelength": np.linspace(380, 750, 2048, dtype=np.float32),
            "flux": rng.gamma(9, 10, 2048).astype(np.float32),
            "error": rng.gamma(9, 1, 2048).astype(np.float32),
        }
        with h5py.File(folder / f"{n:06}.h5", "w") as file:
            file.attrs.update(attributes)
            file.update(arrays)
        expected.append((attributes, arrays))
    return Job(workloads.read_folder, folder, {}, expected)
