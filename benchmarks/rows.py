"""What is measured, at which size, and the target for it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import data
import jobs
import peers
from jobs import TABLE_CHUNKS
from measure import Job

Prepare = Callable[[Path, float], Job]
REPEATS = 9  # the most runs of one job
SIZE_LIMIT = 1.05  # of a compressed file, times the size of h5py's


@dataclass(frozen=True)
class Row:
    """A comparison with h5py."""

    name: str
    title: str
    prepare: Prepare
    target: float = 1  # times h5py's speed
    largest_file: float | None = None  # times the size of h5py's


@dataclass(frozen=True)
class RowSet:
    """Rows that are summed up in a geometric mean."""

    title: str
    target: float  # for the mean
    rows: list[Row]
    repeats: int = REPEATS
    system_repeats: int = REPEATS  # for the column of the system's libhdf5


@dataclass(frozen=True)
class Peer:
    """Another library's way to do a row's job."""

    row: Row
    library: str
    write: Callable[..., Any] | None  # without it, the library reads the HDF5 file
    read: Callable[..., Any]
    target: float = 1  # h5bind's speed, as a multiple of this library's


# fmt: off
TABLE = RowSet("Everyday jobs", target=6, rows=[
    Row("gzip-read", "Read a 67 MB float32 field, gzip", jobs.read_field, 3.2),
    Row("gzip-write", "Write it", jobs.write_field, 4.5, SIZE_LIMIT),
    Row("lzf-read", "Read it in LZF", partial(jobs.read_field, compression="lzf"), 3),
    Row("grow-images", "Append 512 images one by one, gzip", jobs.grow_images, 4.5, SIZE_LIMIT),
    Row("epoch", "Read 1,024 images in shuffled batches, gzip", jobs.shuffled_epoch, 20),
    Row("rows", "50,000 random rows of a 1,000,000×32 table", jobs.random_rows, 6),
    Row("rows-chunked", "The same in chunks of 1,024×32",
        partial(jobs.random_rows, chunks=TABLE_CHUNKS), 20),
    Row("strided", "ds[::7, ::2] on the chunked table",
        partial(jobs.read_table, key=np.s_[::7, ::2], chunks=TABLE_CHUNKS), 15),
    Row("row-loop", "ds[i] for 100,000 random rows", jobs.row_loop, 7),
    Row("append-rows", "Append 20,000 rows one by one", jobs.append_rows, 20),
    Row("create", "Create 5,000 datasets with two attributes", jobs.create_objects, 4.5),
    Row("walk", "Walk them, reading everything", jobs.walk_objects, 5),
    Row("strings", "Read 500,000 strings", jobs.read_strings, 4),
    Row("plain-read", "Read a 128 MB contiguous array", jobs.read_table, 1.6),
    Row("plain-write", "Write it", jobs.write_table, 1),
])

NOTHING_SLOWER = [
    Row("small-chunks", "Read the field in chunks of 4 KB",
        partial(jobs.read_field, chunks=(4, 16, 16))),
    Row("small-chunks-write", "Write it in chunks of 4 KB", jobs.write_small_chunks),
    Row("one-chunk", "Read one gzip chunk of 100 MB", jobs.read_one_chunk),
    Row("one-element", "One element from a million chunks", jobs.one_element),
    Row("column", "A column of the table", partial(jobs.read_table, key=np.s_[:, 5])),
    Row("column-chunked", "A column of the chunked table",
        partial(jobs.read_table, key=np.s_[:, 5], chunks=TABLE_CHUNKS)),
    Row("compound-field", "One field of 2,000,000 records", jobs.compound_field),
    Row("conversion", "Read the table as float64", jobs.conversion),
    Row("big-endian", "Read a big-endian table", jobs.big_endian),
    Row("mask", "A tenth of 2,000,000 values, by mask", jobs.mask),
    Row("writable", "Read the field in mode r+", jobs.read_field_writable),
    Row("cold", "Read the field from a cold page cache", jobs.read_field_cold),
    Row("open-close", "Open and close a file 2,000 times", jobs.open_and_close),
    Row("many-files", "Create 1,000 small files", jobs.create_files),
    Row("overwrite", "Overwrite the flushed 128 MB array",
        lambda path, scale: jobs.overwriting(jobs.write_table(path, scale))),
    Row("overwrite-gzip", "Overwrite the flushed field, gzip",
        lambda path, scale: jobs.overwriting(jobs.write_field(path, scale))),
    Row("import", "Start Python and import the library", jobs.start_and_import),
    Row("one-thread-read", "Read the field on one thread",
        lambda path, scale: jobs.on_one_thread(jobs.read_field(path, scale))),
    Row("one-thread-write", "Write the field on one thread",
        lambda path, scale: jobs.on_one_thread(jobs.write_field(path, scale))),
]
# fmt: on

_ROWS = {row.name: row for row in TABLE.rows}
PEERS = [
    Peer(_ROWS["gzip-read"], "zarr", peers.zarr_write, peers.zarr_read),
    Peer(_ROWS["gzip-read"], "tensorstore", peers.tensorstore_write, peers.tensorstore_read),
    Peer(_ROWS["gzip-read"], "tables", None, peers.tables_read),
    Peer(_ROWS["gzip-read"], "pyfive", None, peers.pyfive_read),
    Peer(_ROWS["gzip-read"], "hidefix", None, peers.hidefix_read),
    Peer(_ROWS["gzip-write"], "zarr", peers.zarr_write, peers.zarr_read),
    Peer(_ROWS["gzip-write"], "tensorstore", peers.tensorstore_write, peers.tensorstore_read),
    Peer(_ROWS["gzip-write"], "tables", peers.tables_write, peers.tables_read),
    Peer(_ROWS["plain-read"], "numpy", peers.numpy_write, peers.numpy_read),
    Peer(_ROWS["plain-write"], "numpy", peers.numpy_write, peers.numpy_read, target=1 / 1.1),
]

# Epochs of `batches`, over files four times the size of its buffer.
EPOCHS: dict[str, Callable[[Path, float], tuple[Job, Job]]] = {
    "batches-images": lambda path, scale: jobs.epochs(
        path, data.images(data.scaled(2048, scale)), chunk_rows=8, size=32
    ),
    "batches-table": lambda path, scale: jobs.epochs(
        path, data.table(2 * scale), chunk_rows=1024, size=256
    ),
}
SHUFFLING_LIMIT = 1.5  # times the time in order
SAVE_TARGET, LOAD_TARGET = 4, 2.5  # times the speed of np.savez_compressed and np.load

TRANSACTIONS = [_ROWS[name] for name in ("plain-write", "gzip-write", "grow-images")]
TRANSACTION_LIMIT = 1.15  # times the time of an ordinary write and an fsync

UNDO_LIMIT = 1.1  # times the time with H5BIND_UNDO=0

# How the source is stored.
REPACKS: dict[str, dict[str, Any]] = {
    "repack-plain": {},
    "repack-gzip": {"compression": "gzip", "compression_opts": 1},
}
REPACK_TARGET = 3  # times h5repack's speed
COMMAND_MEMORY_LIMIT = 300_000_000

# Each is run with a factor of 1 and of 10, which multiplies what its name says.
GROWTH: dict[str, Callable[[Path, float, int], Job]] = {
    "elements": lambda path, scale, factor: jobs.read_field(path, scale * factor / 2),
    "chunks": lambda path, scale, factor: jobs.read_table(
        path, scale * factor / 5, chunks=(32, 32)
    ),
    "index": lambda path, scale, factor: jobs.random_rows(path, scale, share=0.02 * factor),
    "objects-created": lambda path, scale, factor: jobs.create_objects(path, scale * factor),
    "objects-walked": lambda path, scale, factor: jobs.walk_objects(path, scale * factor),
}
GROWTH_LIMIT = 12
