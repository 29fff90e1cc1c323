"""The code that is timed in packages built on h5py. They get `h5` by their own `import h5py`.

Only the package's reading or writing is timed: not the making of its objects, nor their turning
into plain values for the check.
"""

import time
from datetime import UTC, datetime
from typing import Any

import numpy as np

from workloads import Array, Timed

SAMPLING_RATE = 1000.0


def anndata_values(cells: Any) -> Any:
    """Return the contents as plain values."""
    matrix = cells.X
    return {
        "X": (matrix.shape, matrix.data, matrix.indices.astype("i8"), matrix.indptr.astype("i8")),
        "obs": cells.obs.to_dict("split"),
        "var": cells.var.to_dict("split"),
        "obsm": dict(cells.obsm),
    }


def anndata_write(h5: Any, path: str, cells: Any) -> None:
    cells.write_h5ad(path, compression="gzip")


def anndata_read(h5: Any, path: str) -> Timed:
    import anndata

    start = time.perf_counter()
    cells = anndata.read_h5ad(path)
    seconds = time.perf_counter() - start
    return Timed(anndata_values(cells), seconds)


def anndata_read_rows(h5: Any, path: str, rows: Array) -> Timed:
    import anndata

    start = time.perf_counter()
    backed = anndata.read_h5ad(path, backed="r")
    cells = backed[rows].to_memory()
    backed.file.close()
    seconds = time.perf_counter() - start
    return Timed(anndata_values(cells), seconds)


def xarray_values(dataset: Any) -> Any:
    """Return the contents as plain values."""
    return {name: (it.dims, it.attrs, it.values) for name, it in dataset.variables.items()}


def xarray_write(h5: Any, path: str, dataset: Any, chunks: tuple[int, ...]) -> None:
    storage = {"zlib": True, "complevel": 4, "shuffle": True, "chunksizes": chunks}
    dataset.to_netcdf(path, engine="h5netcdf", encoding=dict.fromkeys(dataset.data_vars, storage))


def xarray_read(h5: Any, path: str) -> Timed:
    import xarray

    start = time.perf_counter()
    dataset = xarray.load_dataset(path, engine="h5netcdf")
    seconds = time.perf_counter() - start
    return Timed(xarray_values(dataset), seconds)


def pynwb_write(h5: Any, path: str, series: dict[str, Array]) -> Timed:
    import pynwb

    # A session can be written only once, so each run makes its own.
    session = pynwb.NWBFile("A recording", "session-1", datetime(2024, 5, 6, tzinfo=UTC))
    for name, values in series.items():
        session.add_acquisition(
            pynwb.TimeSeries(name=name, data=values, unit="mV", rate=SAMPLING_RATE)
        )
    start = time.perf_counter()
    with pynwb.NWBHDF5IO(path, "w") as file:
        file.write(session)
    return Timed(None, time.perf_counter() - start)


def pynwb_read(h5: Any, path: str) -> Any:
    import pynwb

    with pynwb.NWBHDF5IO(path, "r") as file:
        acquired = file.read().acquisition
        return {name: (it.unit, np.float64(it.rate), it.data[:]) for name, it in acquired.items()}
