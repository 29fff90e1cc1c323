"""The code that is timed. `h5` is h5py or h5bind, and nothing here asks which."""

import os
from typing import Any

from workloads import Array


def read_live(h5: Any, path: str) -> Any:
    with h5.File(path, "r", libver="latest", swmr=True) as file:
        return file["data"][...]


def read_file_object(h5: Any, path: str) -> Any:
    with open(path, "rb") as stream, h5.File(stream, "r") as file:
        return file["data"][...]


def append_and_flush(h5: Any, path: str, items: Array, swmr: bool, **storage: Any) -> None:
    shape = items.shape[1:]
    with h5.File(path, "w", libver="latest" if swmr else None) as file:
        dataset = file.create_dataset(
            "data", (0, *shape), items.dtype, maxshape=(None, *shape), **storage
        )
        if swmr:
            file.swmr_mode = True
        flush = dataset.flush if swmr else file.flush
        for n, item in enumerate(items):
            dataset.resize(n + 1, axis=0)
            dataset[n] = item
            flush()


def write_strings(h5: Any, path: str, strings: Array) -> None:
    with h5.File(path, "w") as file:
        file.create_dataset("data", data=strings, dtype=h5.string_dtype())


def write_ragged(h5: Any, path: str, rows: Array) -> None:
    with h5.File(path, "w") as file:
        file.create_dataset("data", data=rows, dtype=h5.vlen_dtype(rows[0].dtype))


def read_folder(h5: Any, path: str) -> Any:
    found = []
    for name in sorted(os.listdir(path)):
        with h5.File(os.path.join(path, name), "r") as file:
            found.append((dict(file.attrs), {key: dataset[()] for key, dataset in file.items()}))
    return found
