"""From HDF5 into .npy, .npz and text."""

from __future__ import annotations

import math
import re
import tempfile
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from types import NoneType
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from h5bind import Dataset, File, Group, Table, check_string_dtype
from h5bind._tools import blocks
from h5bind._tools.convert.choosing import (
    chosen_dataset,
    chosen_table,
    dataset_paths,
    require_plain,
    whole_path,
    why_not_plain,
)
from h5bind._tools.convert.csv.options import WHITESPACE
from h5bind._tools.convert.csv.writing import flat_columns, write_table
from h5bind._tools.convert.job import Job
from h5bind._tools.text import decoded
from h5bind._tools.unicode_arrays import with_leaves

DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": WHITESPACE, ".dat": WHITESPACE, ".xyz": WHITESPACE}
_MOST_COLUMNS = 1_000_000
_TABLE_ROWS = 65536  # at a time, at most
_DECIMAL = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:E[-+][0-9]{1,3})?")
# What could lead out of a folder when the archive is unpacked, on any system.
_UNSAFE_IN_MEMBER = re.compile(r"[\\:%\x00-\x1f\x7f\udc80-\udcff]|(?<![^/])\.(?=[. ]*/)")


def to_npy(job: Job, file: File, draft: Path) -> None:
    dataset = chosen_dataset(job, file)
    with draft.open("wb") as stream:
        _write_npy(_Source(job, draft.parent, dataset.nbytes), dataset, stream)


def to_npz(job: Job, file: File, draft: Path) -> None:
    if job.compression not in (None, "gzip") or (job.level or 0) not in range(10):
        raise ValueError("The only --compression of an .npz file is gzip, at a level from 0 to 9")
    top = file[job.dataset or "/"]
    if isinstance(top, Group):
        paths, left_out = dataset_paths(top)
        job.left_out += left_out
    else:
        top, paths = top.parent, [decoded(chosen_dataset(job, file).name).rpartition("/")[2]]
    source = _Source(job, draft.parent, sum(top[path].nbytes for path in paths))
    method = zipfile.ZIP_DEFLATED if job.compression else zipfile.ZIP_STORED
    with zipfile.ZipFile(draft, "w", method, compresslevel=job.level) as archive:
        for path in paths:
            dataset = top[path]
            if cause := why_not_plain(dataset):
                job.left_out.append((whole_path(top, path), cause))
                continue
            with archive.open(_member_name(decoded(path)), "w", force_zip64=True) as stream:
                _write_npy(source, dataset, stream)


def _member_name(path: str) -> str:
    return _UNSAFE_IN_MEMBER.sub(lambda match: f"%{ord(match[0]) & 0xFF:02X}", path) + ".npy"


def to_text(job: Job, file: File, draft: Path) -> None:
    delimiter = job.table.delimiter or DELIMITERS[Path(job.target).suffix.lower()]
    decimal = job.table.decimal or "."
    if delimiter == decimal:
        raise ValueError(f"--decimal {decimal} needs another --delimiter, such as ';'")
    if isinstance(source := chosen_table(job, file), Table):
        dtype, rows = source[:0].dtype, _table_rows(job, source)
    else:
        dtype, rows = source.dtype.base, _dataset_rows(job, source, draft.parent)
    with draft.open("w", encoding="utf-8", errors="surrogateescape", newline="") as stream:
        write_table(stream, dtype, rows, delimiter, decimal)


def _dataset_rows(job: Job, dataset: Dataset, scratch: Path) -> Iterator[NDArray[Any]]:
    require_plain(job, dataset)
    dtype = dataset.dtype.base
    shape = dataset.shape + dataset.dtype.shape
    if len(shape) > (1 if dtype.names else 2) or math.prod(shape[1:]) > _MOST_COLUMNS:
        raise ValueError(
            f"{decoded(dataset.name)} in {job.source} has the shape {shape}, which is no table of "
            f"up to {_MOST_COLUMNS:,} columns: convert it to .npy"
        )
    text = with_leaves(dtype, lambda leaf: np.dtype(object) if leaf.kind in "SO" else leaf)
    runs = _Source(job, scratch, dataset.nbytes).runs(dataset, whole_rows=True)
    return (_recast(np.atleast_1d(values), text) for values in runs)


def _table_rows(job: Job, table: Table) -> Iterator[NDArray[Any]]:
    length, size = len(table), table[:0].dtype.itemsize
    step = min(max(blocks.BLOCK_BYTES // size, 1), _TABLE_ROWS)
    decimals = _decimal_columns(table)
    for start in range(0, length, step):
        rows = table[start : min(start + step, length)]
        for name, values in flat_columns(rows) if rows.dtype.hasobject else ():
            if values.dtype.kind == "O" and not {*map(type, values.tolist())} <= {str, NoneType}:
                raise ValueError(
                    f"Unable to convert the column {name!r} in {job.source}: it holds references "
                    "or ragged rows, which no cell can; Parquet takes ragged rows"
                )
        for name in decimals:  # as text, a negative one would be guarded like a formula
            texts = np.ma.getdata(rows)[name]
            texts[:] = [Decimal(it) if it and _DECIMAL.fullmatch(it) else it for it in texts]
        yield rows
        job.progress(start * size, length * size)


def _decimal_columns(table: Table) -> list[str]:
    """Return the columns of text that were Arrow's decimals, which only pyarrow can tell."""
    try:
        from pyarrow.types import is_decimal

        from h5bind._tools.frames.streams import stored_schema
    except ImportError:
        return []
    dtype, schema = table[:0].dtype, stored_schema(table._scan().layout)
    names = [it.name for it in schema if is_decimal(it.type) and it.name in table.columns]
    return [name for name in names if dtype[name].kind == "O"]


def _as_text(leaf: np.dtype[Any], width: int = 1) -> np.dtype[Any]:
    """Return the type that NumPy's files have for one of HDF5's, without its metadata."""
    text = check_string_dtype(leaf)
    if text is None or (text.length is not None and text.encoding == "ascii"):
        return np.dtype(leaf.str)
    return np.dtype(f"U{text.length or width}")


def _write_npy(source: _Source, dataset: Dataset, stream: IO[bytes]) -> None:
    width = 1
    if dataset.dtype.hasobject:
        width = max([1, *(_longest(dataset[(*block, ...)]) for block in blocks.blocks(dataset))])
    dtype = with_leaves(dataset.dtype.base, lambda leaf: _as_text(leaf, width))
    if dtype.names and not _is_in_order(dtype):
        dtype = np.dtype([(name, dtype[name]) for name in dtype.names])
    stream.write(_npy_header(dataset.shape + dataset.dtype.shape, dtype))
    step = max(blocks.BLOCK_BYTES // max(dtype.itemsize, 1), 1)
    for values in source.runs(dataset):
        for start in range(0, values.size, step):
            stream.write(_recast(values.reshape(-1)[start : start + step], dtype).tobytes())
    source.job.record(dataset)


def _is_in_order(dtype: np.dtype[Any]) -> bool:
    try:
        return bool(dtype.descr)
    except ValueError:  # the format cannot describe fields that are out of order
        return False


def _npy_header(shape: tuple[int, ...], dtype: np.dtype[Any]) -> bytes:
    """NumPy has no public writer for version 3, which names outside Latin-1 need."""
    text = repr({"descr": npy.dtype_to_descr(dtype), "fortran_order": False, "shape": shape})
    major, size_bytes = (1, 2) if text.isascii() and len(text) < 65_000 else (3, 4)
    magic, header = npy.magic(major, 0), text.encode()
    header += b" " * (-(len(magic) + size_bytes + len(header) + 1) % 64) + b"\n"
    return magic + len(header).to_bytes(size_bytes, "little") + header


def _longest(values: NDArray[Any]) -> int:
    if values.dtype.names:
        return max(_longest(values[name]) for name in values.dtype.names)
    if values.dtype.kind != "O":
        return 0
    return max((len(decoded(item)) for item in values.flat), default=0)


def _recast(values: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Return the values in a dtype that has text where they have bytes."""
    if dtype.names:
        if values.dtype == dtype and not dtype.hasobject:
            return values
        records = np.zeros(values.shape, dtype)
        for name in dtype.names:
            records[name] = _recast(values[name], dtype[name].base)
        return records
    if dtype.kind in "UO":
        return np.array(list(map(decoded, values.ravel().tolist())), dtype).reshape(values.shape)
    return values


class _Source:
    """Reads datasets in the order in which these formats store them."""

    def __init__(self, job: Job, scratch: Path, total: int) -> None:
        self.job, self._scratch, self._total, self._done = job, scratch, total, 0

    def runs(self, dataset: Dataset, whole_rows: bool = False) -> Iterator[NDArray[Any]]:
        if not dataset.size:
            return
        tile = blocks.block_shape(dataset)
        room = max(math.prod(tile), math.prod(dataset.shape[1:]) if whole_rows else 1)
        run = blocks.run_shape(dataset.shape, room)
        if run == tile or not dataset.filter_ids:
            yield from self._read(dataset, run)
            return
        # In this order each chunk would be decoded many times, so it goes through a plain copy.
        with (
            tempfile.TemporaryDirectory(prefix=".h5bind-", dir=self._scratch) as folder,
            File(Path(folder, "copy.h5"), "w", transactional=False) as file,
        ):
            copy = file.create_dataset("copy", dataset.shape, dataset.dtype)
            for block in blocks.blocks(dataset):
                copy[block] = dataset[block]
            yield from self._read(copy, run)

    def _read(self, dataset: Dataset, run: tuple[int, ...]) -> Iterator[NDArray[Any]]:
        for block in blocks.tiles(blocks.whole(dataset.shape), run):
            yield dataset[(*block, ...)]
            self._done += blocks.size_of(block) * dataset.dtype.itemsize
            self.job.progress(self._done, self._total)
