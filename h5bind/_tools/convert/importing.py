"""From .npy, .npz and text into HDF5."""

from __future__ import annotations

import contextlib
import io
import math
import os
import zipfile
import zlib
from collections.abc import Callable
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from h5bind import File, h5t
from h5bind._tools.background import ahead
from h5bind._tools.blocks import run_shape, shape_of, size_of, tiles, whole
from h5bind._tools.convert.csv.records import DelimitedFile
from h5bind._tools.convert.csv.table import TextTable
from h5bind._tools.convert.job import DEFAULT_NAME, Job
from h5bind._tools.text import counted

_CHUNK_BYTES = 1 << 20
_LONGEST_HEADER = 1 << 20
_LARGEST_TYPE = 65_000  # the description of a type must fit one message of an object header


def from_npy(job: Job, file: File) -> None:
    total = os.path.getsize(job.source)
    with open(job.source, "rb") as stream:
        name = job.dataset or DEFAULT_NAME
        _copy_npy(job, job.source, stream, total, file, name, lambda n: job.progress(n, total))


def from_npz(job: Job, file: File) -> None:
    try:
        with zipfile.ZipFile(job.source) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            total, done = sum(member.file_size for member in members), 0

            def advance(count: int) -> None:
                job.progress(done + count, total)

            for member in members:
                origin = f"{member.filename!r} in {job.source}"
                # A name that begins with a slash must not lead out of the chosen group.
                name = f"{job.dataset or ''}/{member.filename.removesuffix('.npy')}"
                with archive.open(member) as stream:
                    if stream.read(len(npy.MAGIC_PREFIX)) == npy.MAGIC_PREFIX:
                        stream.seek(0)
                        _copy_npy(job, origin, stream, member.file_size, file, name, advance)
                    else:
                        job.left_out.append((member.filename, "it is not an array"))
                done += member.file_size
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{job.source} is damaged, or not an .npz file: {error}") from error


def _copy_npy(
    job: Job,
    origin: str,
    stream: IO[bytes],
    length: int,
    file: File,
    name: str,
    advance: Callable[[int], None],
) -> None:
    shape, is_fortran, dtype = _read_header(origin, stream)
    if dtype.hasobject:
        raise ValueError(
            f"{origin} is an array of objects, which only unpickling could read: that is refused, "
            "since it can run any code"
        )
    size = math.prod(shape) * dtype.itemsize
    if size > length - stream.tell():
        raise ValueError(f"{origin} is truncated: its shape {shape} needs {size:,} bytes")

    # The file is read in its own order, a chunk at a time.
    order = slice(None, None, -1 if is_fortran else 1)
    run = run_shape(shape[order], _CHUNK_BYTES // max(dtype.itemsize, 1))
    options = job.storage(dtype) if shape and size else {}
    if options and (job.compression or (is_fortran and size > _CHUNK_BYTES)):
        options["chunks"] = run[order]
    dataset = file.create_dataset(name, shape, dtype, **options)
    for block in tiles(whole(shape[order]), run) if size else ():
        data = stream.read(size_of(block) * dtype.itemsize)
        values = np.frombuffer(data, dtype).reshape(shape_of(block))
        try:
            dataset[block[order]] = values.T if is_fortran else values
        except UnicodeError as error:
            raise ValueError(f"{origin} holds text that UTF-8 cannot: {error}") from error
        advance(stream.tell())
    job.record(dataset)
    if rest := length - stream.tell():  # as when np.save was called twice on one open file
        job.left_out.append(
            (f"the last {counted(rest, 'byte')} of {origin}", "they follow its array")
        )


def _read_header(origin: str, stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    try:
        major, _ = npy.read_magic(stream)
        if major not in (1, 2, 3):
            raise ValueError(f"its version is {major}")
        width = 2 if major == 1 else 4
        if (length := int.from_bytes(stream.read(width), "little")) > _LONGEST_HEADER:
            raise ValueError(f"its header has {length:,} bytes, and {_LONGEST_HEADER:,} are read")
        if len(text := stream.read(length)) < length:
            raise ValueError("it ends within its header")
        # Version 3 differs only in being UTF-8, for which NumPy has no public reader. The header is
        # a Python literal, so it means the same in ASCII with escapes.
        if major == 3:
            text = text.decode().encode("ascii", "backslashreplace")
        header = io.BytesIO(len(text).to_bytes(4, "little") + text)
        shape, is_fortran, dtype = npy.read_array_header_2_0(header, max_header_size=len(text))
        if min(shape, default=0) < 0:
            raise ValueError(f"its shape is {shape}")
    except Exception as error:  # NumPy's parser raises several kinds
        raise ValueError(f"{origin} is not a readable .npy file: {error}") from error
    return shape, is_fortran, dtype


def from_text(job: Job, file: File) -> None:
    table = TextTable(DelimitedFile(job.source, job.table, job.notes.append), job.progress)
    if table.dtype.names and len(h5t.py_create(table.dtype, logical=True).encode()) > _LARGEST_TYPE:
        _try_wide_type(job, table.dtype)
    options = job.storage(table.dtype) if table.shape[0] else {}
    dataset = file.create_dataset(job.dataset or DEFAULT_NAME, table.shape, table.dtype, **options)
    if table.dtype.names and not dataset.dtype.names:
        job.notes.append(
            f"{job.source}: h5bind and h5py read columns named r and i as one of complex numbers"
        )
    start = 0
    with contextlib.closing(ahead(table.arrays())) as blocks:  # parsed while libhdf5 stores strings
        for rows in blocks:
            dataset[start : start + len(rows)] = rows
            start += len(rows)
    job.record(dataset)


def _try_wide_type(job: Job, dtype: np.dtype[Any]) -> None:
    with File.in_memory() as trial:
        try:
            trial.create_dataset(DEFAULT_NAME, (0,), dtype)
        except (ValueError, OSError, RuntimeError) as error:
            raise ValueError(
                f"{job.source} has {len(dtype.names or ()):,} columns, more than HDF5 can name in "
                "one type: for a plain array, pass --header none and --skip with the header's line"
            ) from error
