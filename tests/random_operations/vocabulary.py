"""The names that the steps of a sequence use. A log imports them all."""

import contextlib
import io
import multiprocessing
import os
import tempfile
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import h5py
import hdf5plugin
import numpy as np
from support.http_server import serving

import h5bind
from h5bind import MultiBlockSlice

from .chunk_bytes import decode, encode
from .comparing import contents
from .elements import DTYPES, values
from .hooks import set_budget, set_engine
from .indices import coordinates, mask

__all__ = [
    "h5bind",
    "h5py",
    "hdf5plugin",
    "io",
    "multiprocessing",
    "np",
    "os",
    "tempfile",
    "DTYPES",
    "MultiBlockSlice",
    "contents",
    "coordinates",
    "decode",
    "encode",
    "mask",
    "set_budget",
    "set_engine",
    "values",
    "allocated_early",
    "at_once",
    "compact",
    "moved_to_memory",
    "raises",
    "served",
    "warns_of_rollback",
]


def compact(library):
    creation = library.h5p.create(library.h5p.DATASET_CREATE)
    creation.set_layout(library.h5d.COMPACT)
    return creation


def allocated_early(library):
    creation = library.h5p.create(library.h5p.DATASET_CREATE)
    creation.set_alloc_time(library.h5d.ALLOC_TIME_EARLY)
    return creation


def raises(function, *arguments):
    """Whether a call raises one of the errors by which h5bind refuses something."""
    try:
        function(*arguments)
    except (KeyError, OSError, RuntimeError, ValueError):
        return True
    return False


def warns_of_rollback(file):
    """Leave a file's `with` block by an exception, and return whether that gives the warning."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", h5bind.RollbackWarning)
        file.__exit__(RuntimeError, RuntimeError(), None)
    return any(warning.category is h5bind.RollbackWarning for warning in caught)


def at_once(*jobs):
    """On a thread for each (dataset, key, values), write those values and read them back."""
    start = threading.Barrier(len(jobs))

    def work(dataset, key, new):
        start.wait()
        dataset[key] = new
        return dataset[key]

    with ThreadPoolExecutor(len(jobs)) as pool:
        futures = [pool.submit(work, *job) for job in jobs]
    return {number: future.result() for number, future in enumerate(futures)}


def moved_to_memory(stream):
    with stream:
        stream.seek(0)
        return io.BytesIO(stream.read())


@contextlib.contextmanager
def served(name):
    """Give the URL of a file in the working directory."""
    with serving(os.getcwd()) as server:
        yield f"{server.url}/{name}"
