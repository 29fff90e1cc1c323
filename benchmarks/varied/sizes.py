"""Compares the bytes that h5bind and h5py store with gzip, for each kind of data. No timing."""

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np

import data
import field.data
import varied.data
import workloads
from data import scaled
from measure import BenchmarkError
from report import Report
from rows import SIZE_LIMIT
from workloads import Array

SETTINGS = [(level, shuffle) for shuffle in (False, True) for level in (1, 4, 6, 9)]
_COLUMNS = [f"{level}{'+shuffle' * shuffle}" for level, shuffle in SETTINGS]
HEADINGS = "".join(f"{column:>11}" for column in _COLUMNS)

# One to five megabytes of each kind, and its chunks.
KINDS: dict[str, tuple[Callable[[float], Array], tuple[int, ...]]] = {
    "images": (lambda scale: data.images(scaled(24, scale, 4)), (4, *data.IMAGE)),
    "gradients": (lambda scale: varied.data.gradients(scaled(24, scale, 4)), (4, *data.IMAGE)),
    "portrait": (lambda scale: varied.data.portrait(), (300, 256, 3)),
    "photos": (lambda scale: varied.data.photos(scaled(80, scale, 10)), (10, *varied.data.PHOTO)),
    "frames": (lambda scale: field.data.frames(scaled(1, scale)), (1, 512, 512)),
    "field": (lambda scale: data.field(scale / 8)[:, :128], data.FIELD_CHUNKS),
    "rounded-field": (
        lambda scale: varied.data.rounded_field(scale / 15),
        varied.data.FIELD_CHUNKS,
    ),
    "sparse-counts": (lambda scale: _dense_counts(scaled(50, scale, 10)), (10, 5000)),
    "sparse-values": (lambda scale: field.data.sparse_counts(scaled(500, scale, 99))[0], (50_000,)),
    "sparse-indices": (
        lambda scale: field.data.sparse_counts(scaled(500, scale, 99))[1],
        (50_000,),
    ),
    "table-float32": (lambda scale: data.table(scale / 40), (1024, 32)),
    "table-float64": (lambda scale: varied.data.table(scale / 40), (5000, 10)),
    "table-readings": (
        lambda scale: field.data.readings(scaled(50_000, scale, 4096), 16),
        (4096, 16),
    ),
    "table-records": (lambda scale: data.records(scaled(80_000, scale, 8192)), (8192,)),
}


def _dense_counts(cells: int) -> Array:
    values, columns, starts = field.data.sparse_counts(cells)
    matrix = np.zeros((cells, field.data.GENES), np.int32)
    matrix[np.repeat(np.arange(cells), np.diff(starts)), columns] = values
    return matrix


def _stored_bytes(library: str, path: Path, array: Array, **storage: Any) -> int:
    workloads.write(importlib.import_module(library), str(path), array, **storage)
    with h5py.File(path, "r") as file:
        if not np.array_equal(file["data"][...], array):
            raise BenchmarkError(f"{library} gave a wrong result")
        return int(file["data"].id.get_storage_size())


def compare(report: Report, scale: float, kind: str, folder: Path) -> None:
    make, chunks = KINDS[kind]
    array = make(scale)
    ratios = []
    for level, shuffle in SETTINGS:
        storage = {"compression": "gzip", "compression_opts": level, "shuffle": shuffle}
        theirs, ours = (
            _stored_bytes(library, folder / f"{library}.h5", array, chunks=chunks, **storage)
            for library in ("h5py", "h5bind")
        )
        ratios.append(ours / theirs)
    cells = [f"{ratio - 1:+.1%}" for ratio in ratios]
    text = "".join(f"{cell:>11}" for cell in cells) + f"  limit {SIZE_LIMIT - 1:+.0%}"
    figures = {"Work": kind} | dict(zip(_COLUMNS, cells, strict=True))
    report.add(f"size-{kind}", text, max(ratios) <= SIZE_LIMIT, figures)
