"""Prepares the jobs of anndata, xarray and pynwb. In this process they run on h5py."""

from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from data import scaled, sorted_sample
from field import data
from field import package_workloads as workloads
from measure import Job

ANNDATA, PYNWB = ("anndata",), ("pynwb",)
XARRAY = ("h5netcdf", "xarray", "dask.array", "distributed")  # it imports dask on first use


def _cells(count: int) -> Any:
    import anndata
    import pandas as pd
    from scipy.sparse import csr_matrix

    rng = np.random.default_rng(27)
    matrix = csr_matrix(data.sparse_counts(count), (count, data.GENES))
    barcodes = ["".join(bases) for bases in rng.choice(list("ACGT"), (count, 16))]
    about_cells = {
        "cluster": pd.Categorical(rng.choice([f"type {n}" for n in range(12)], count)),
        "genes": np.diff(matrix.indptr),
        "mitochondrial": rng.beta(2, 30, count),
    }
    return anndata.AnnData(
        matrix,
        obs=pd.DataFrame(about_cells, [f"{code}-{n}" for n, code in enumerate(barcodes)]),
        var=pd.DataFrame(
            {"variable": rng.random(data.GENES) < 0.1}, [f"ENSG{n:011}" for n in range(data.GENES)]
        ),
        obsm={"X_pca": rng.standard_normal((count, 50), np.float32)},
    )


def anndata_write(path: Path, scale: float) -> Job:
    cells = _cells(scaled(4000, scale))
    return Job(
        workloads.anndata_write,
        path,
        {"cells": cells},
        workloads.anndata_values(cells),
        lambda name: workloads.anndata_read(h5py, name).result,
        packages=ANNDATA,
    )


def _stored_cells(path: Path, scale: float) -> Any:
    cells = _cells(scaled(10_000, scale))
    workloads.anndata_write(h5py, str(path), cells)
    return cells


def anndata_read(path: Path, scale: float) -> Job:
    expected = workloads.anndata_values(_stored_cells(path, scale))
    return Job(workloads.anndata_read, path, {}, expected, packages=ANNDATA)


def anndata_backed(path: Path, scale: float) -> Job:
    cells = _stored_cells(path, scale)
    rows = sorted_sample(len(cells), scaled(1500, scale))
    expected = workloads.anndata_values(cells[rows].copy())
    return Job(workloads.anndata_read_rows, path, {"rows": rows}, expected, packages=ANNDATA)


def _weather(path: Path, days: int) -> Job:
    import xarray

    axes, units = ("time", "lat", "lon"), {"temperature": "K", "precipitation": "mm"}
    dataset = xarray.Dataset(
        {
            name: (axes, values, {"units": units[name]})
            for name, values in data.weather(days).items()
        },
        {
            "time": (np.datetime64("2020-01-01") + np.arange(days)).astype("datetime64[ns]"),
            "lat": np.arange(-89.5, 90),
            "lon": np.arange(0.5, 360),
        },
    )
    return Job(
        workloads.xarray_write,
        path,
        {"dataset": dataset, "chunks": (min(days, 10), 90, 180)},
        workloads.xarray_values(dataset),
        lambda name: workloads.xarray_read(h5py, name).result,
        packages=XARRAY,
    )


def xarray_write(path: Path, scale: float) -> Job:
    return _weather(path, scaled(90, scale))


def xarray_read(path: Path, scale: float) -> Job:
    writing = _weather(path, scaled(240, scale))
    writing.work(h5py, str(path), **writing.arguments)
    return Job(workloads.xarray_read, path, {}, writing.expected, packages=XARRAY)


def pynwb_write(path: Path, scale: float) -> Job:
    path = path.with_suffix(".nwb")
    channels = data.readings(30_000, scaled(150, scale)).T.copy()
    series = {f"channel{n:03}": values for n, values in enumerate(channels)}
    rate = np.float64(workloads.SAMPLING_RATE)
    expected = {name: ("mV", rate, values) for name, values in series.items()}
    read_back = partial(workloads.pynwb_read, h5py)
    return Job(workloads.pynwb_write, path, {"series": series}, expected, read_back, packages=PYNWB)


def pynwb_read(path: Path, scale: float) -> Job:
    writing = pynwb_write(path, scale)
    writing.work(h5py, str(writing.path), **writing.arguments)
    return Job(workloads.pynwb_read, writing.path, {}, writing.expected, packages=PYNWB)
