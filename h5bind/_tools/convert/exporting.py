"""From HDF5 into .npy, .npz and text."""

from __future__ import annotations

import math
import posixpath
import re
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from h5bind import Dataset, File, Group, HardLink, check_string_dtype
from h5bind._tools import blocks
from h5bind._tools.convert.job import Job
from h5bind._tools.tables.options import WHITESPACE
from h5bind._tools.tables.writing import write_table
from h5bind._tools.text import decoded, describe_error
from h5bind._tools.unicode_arrays import with_leaves

DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": WHITESPACE, ".dat": WHITESPACE, ".xyz": WHITESPACE}
_MOST_COLUMNS = 1_000_000
_NAMES_TO_SHOW = 5
# What could lead out of a folder when the archive is unpacked, on any system.
_UNSAFE_IN_MEMBER = re.compile(r"[\\:%\x00-\x1f\x7f\udc80-\udcff]|(?<![^/])\.(?=[. ]*/)")


def to_npy(job: Job, file: File, draft: Path) -> None:
    dataset = _chosen_dataset(job, file)
    with draft.open("wb") as stream:
        _write_npy(_Source(job, draft.parent, dataset.nbytes), dataset, stream)


def to_npz(job: Job, file: File, draft: Path) -> None:
    if job.compression not in (None, "gzip") or (job.level or 0) not in range(10):
        raise ValueError("The only --compression of an .npz file is gzip, at a level from 0 to 9")
    top = file[job.dataset or "/"]
    if isinstance(top, Group):
        paths, left_out = _dataset_paths(top)
        job.left_out += left_out
    else:
        top, paths = top.parent, [_chosen_dataset(job, file).name.rpartition("/")[2]]
    source = _Source(job, draft.parent, sum(top[path].nbytes for path in paths))
    method = zipfile.ZIP_DEFLATED if job.compression else zipfile.ZIP_STORED
    with zipfile.ZipFile(draft, "w", method, compresslevel=job.level) as archive:
        for path in paths:
            dataset = top[path]
            if cause := _why_not_plain(dataset):
                job.left_out.append((_whole_path(top, path), cause))
                continue
            with archive.open(_member_name(decoded(path)), "w", force_zip64=True) as stream:
                _write_npy(source, dataset, stream)


def _member_name(path: str) -> str:
    return _UNSAFE_IN_MEMBER.sub(lambda match: f"%{ord(match[0]) & 0xFF:02X}", path) + ".npy"


def to_text(job: Job, file: File, draft: Path) -> None:
    dataset = _chosen_dataset(job, file)
    dtype = dataset.dtype.base
    shape = dataset.shape + dataset.dtype.shape
    if len(shape) > (1 if dtype.names else 2) or math.prod(shape[1:]) > _MOST_COLUMNS:
        raise ValueError(
            f"{decoded(dataset.name)} in {job.source} has the shape {shape}, which is no table of "
            f"up to {_MOST_COLUMNS:,} columns: convert it to .npy"
        )
    delimiter = job.table.delimiter or DELIMITERS[Path(job.target).suffix.lower()]
    decimal = job.table.decimal or "."
    if delimiter == decimal:
        raise ValueError(f"--decimal {decimal} needs another --delimiter, such as ';'")
    text = with_leaves(dtype, lambda leaf: np.dtype(object) if leaf.kind in "SO" else leaf)
    source = _Source(job, draft.parent, dataset.nbytes)
    rows = (
        _recast(np.atleast_1d(values), text) for values in source.runs(dataset, whole_rows=True)
    )
    with draft.open("w", encoding="utf-8", errors="surrogateescape", newline="") as stream:
        write_table(stream, dtype, rows, delimiter, decimal)
    job.record(dataset)


def _chosen_dataset(job: Job, file: File) -> Dataset:
    found = file[job.dataset or "/"]
    if isinstance(found, Group):
        group, paths = found, _dataset_paths(found)[0]
        if len(paths) != 1:
            names = [decoded(group[path].name) for path in paths[:_NAMES_TO_SHOW]]
            choice = ", ".join(names) + ", ..." * (len(paths) > len(names))
            raise ValueError(
                f"{job.source} has {len(paths):,} datasets in {decoded(group.name)}"
                + f": choose one with --dataset ({choice})" * bool(paths)
            )
        found = group[paths[0]]
    cause = _why_not_plain(found) if isinstance(found, Dataset) else "it is not a dataset"
    if cause is not None:
        raise ValueError(f"Unable to convert {decoded(found.name)} in {job.source}: {cause}")
    dataset: Dataset = found
    return dataset


def _dataset_paths(top: Group) -> tuple[list[Any], list[tuple[str, str]]]:
    """Return the paths of the datasets below a group, and the links that are left out, and why."""
    paths: list[Any] = []
    left_out: list[tuple[str, str]] = []
    entered, linked = {top}, {}

    def visit(path: Any) -> None:
        try:
            member = top[path]
            if isinstance(member, Dataset):
                paths.append(path)
            elif isinstance(member, Group):
                if isinstance(top.get(path, getlink=True), HardLink):
                    entered.add(member)
                else:
                    linked[path] = member
        except (KeyError, OSError, RuntimeError) as error:
            left_out.append((_whole_path(top, path), describe_error(error)))

    top.visit_links(visit)
    cause = "it links to a group elsewhere, which --dataset can choose"
    left_out += [(_whole_path(top, path), cause) for path in linked if linked[path] not in entered]
    return paths, left_out


def _whole_path(top: Group, path: str | bytes) -> str:
    return posixpath.join(decoded(top.name), decoded(path))


def _why_not_plain(dataset: Dataset) -> str | None:
    if dataset.shape is None:
        return "it is Empty, which no array can stand for"
    if with_leaves(dataset.dtype, _as_text).hasobject:
        return "it holds references or ragged rows, which NumPy could only pickle"
    return None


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
