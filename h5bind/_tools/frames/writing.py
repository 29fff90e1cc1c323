"""Adding pieces of a frame to the columns of a table, in a way that can be taken back."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from h5bind._core.runtime.lock import library_lock
from h5bind._core.runtime.warning_types import DataLossWarning, raising
from h5bind._core.types.special_dtypes import check_string_dtype
from h5bind._high.dataset import Dataset
from h5bind._high.group import Group
from h5bind._tools.frames import pandas_frames, streams
from h5bind._tools.frames.from_arrow import converted, stored_values
from h5bind._tools.frames.layout import (
    ENCODING,
    ENCODING_VERSION,
    NA_VALUE,
    REVISION,
    Column,
    TableLayout,
    naming_column,
)
from h5bind._tools.frames.numpy_values import Array


def mark(member: Dataset | Group, encoding: str, version: str) -> None:
    """Say which of anndata's encodings an object has."""
    member.attrs[ENCODING] = encoding
    member.attrs[ENCODING_VERSION] = version


def mark_array(dataset: Dataset) -> None:
    mark(dataset, "string-array" if _is_text(dataset) else "array", "0.2.0")


def _is_text(dataset: Dataset) -> bool:
    return dataset.dtype.kind == "O" and check_string_dtype(dataset.dtype) is not None


def spare_name(group: Group) -> str:
    """Return a name for a group that is being built. It marks what a killed writer leaves."""
    names = (f"h5bind-unfinished-{number}" for number in itertools.count())
    return next(name for name in names if name not in group)


class _Cells(NamedTuple):
    """What a piece adds to one column."""

    values: Array
    missing: Array | None = None
    categories: Array | None = None


class Writer:
    """Appends to a table until it is done, or until `undo` puts all back as it was."""

    def __init__(self, layout: TableLayout, subject: str, is_new: bool = False) -> None:
        self._layout = layout
        self._subject = subject
        self._is_new = is_new
        self._columns = list(layout.columns.values())
        stored = streams.stored_schema(layout)
        self._with_na = pandas_frames.columns_with_na(stored)
        self._fields = {}
        owners: dict[Dataset, str] = {}
        for column in self._columns:
            with naming_column(column.name, "store", subject):
                owner = owners.setdefault(column.values, column.name)
                if owner != column.name and column.link is not None:
                    raise ValueError(f"it is another link to the dataset of {owner!r}")
                self._fields[column.name] = streams.field_of(column, stored)
        self._masks = {it.name: it.mask for it in self._columns if it.mask is not None}
        self._codes: dict[str, dict[Any, int]] = {}
        self._lengths: dict[int, tuple[Dataset, int]] = {}
        self._undo_steps: list[Callable[[], None]] = []

    def write(self, piece: pa.Table) -> None:
        cells = {}
        for column in self._columns:
            with naming_column(column.name, "store", self._subject):
                cells[column.name] = self._cells(column, piece.column(column.name))
        source = self._layout.source
        # No flush, by the clock or from another thread, comes between the columns.
        with library_lock:
            if isinstance(source, Dataset):
                records = np.zeros(len(piece), source.dtype)
                for name, each in cells.items():
                    records[name] = each.values
                self._extend(source, records)
                return
            try:
                for column in self._columns:
                    with naming_column(column.name, "store", self._subject):
                        self._store(source, column, cells[column.name])
            except BaseException:
                with contextlib.suppress(Exception):  # the first failure is the one to tell
                    self.undo()
                raise

    def undo(self) -> None:
        with library_lock:
            for dataset, length in self._lengths.values():
                if len(dataset) != length:
                    dataset.resize(length, axis=0)
            while self._undo_steps:
                self._undo_steps.pop()()

    def _cells(self, column: Column, chunks: pa.ChunkedArray) -> _Cells:
        field = self._fields[column.name]
        if chunks.null_count and not field.nullable:
            raise ValueError("it was declared to have no missing values")
        if column.categories is not None:
            return self._coded(column, column.categories, chunks, field.type)
        dtype = column.dtype
        parts = [stored_values(converted(it, field.type), dtype) for it in chunks.chunks]
        parts = parts or [(np.empty(0, dtype), None)]
        values = parts[0][0] if len(parts) == 1 else np.concatenate([it for it, _ in parts])
        if all(missing is None for _, missing in parts):
            return _Cells(values)
        if column.name not in self._masks:
            if column.nan_is_missing or (dtype.kind == "f" and not self._layout.is_ours):
                return _Cells(values)
            if not self._layout.is_ours:
                raise ValueError("values are missing, and it has no way to mark them")
            if self._layout.source.file.swmr_mode:
                raise ValueError("values are missing, and under SWMR it cannot be given a mask")
        masks = [np.zeros(len(it), bool) if missing is None else missing for it, missing in parts]
        return _Cells(values, np.concatenate(masks))

    def _coded(
        self, column: Column, categories: Dataset, chunks: pa.ChunkedArray, type: pa.DataType
    ) -> _Cells:
        """Translate values into the column's codes, and find the categories that are new."""
        if column.name not in self._codes:
            self._codes[column.name] = {key: at for at, key in enumerate(_keys(categories[...]))}
        known, count = self._codes[column.name], len(categories)
        is_closed = column.ordered and count and not self._is_new
        dtype = np.dtype((categories.dtype, categories.shape[1:]))
        codes, added, dictionary = [np.empty(0, np.int64)], [np.empty(0, dtype)], None
        for chunk in chunks.chunks:
            if not pa.types.is_dictionary(chunk.type):
                chunk = converted(chunk, type)
            indices = chunk.indices.cast(pa.int64()).fill_null(-1).to_numpy()
            if dictionary is None or is_closed or not chunk.dictionary.equals(dictionary):
                dictionary = chunk.dictionary
                values, _ = stored_values(converted(dictionary, type.value_type), dtype)
                wanted = dictionary.is_valid().to_numpy(zero_copy_only=False)
                if is_closed:  # a category that no row has does no harm
                    wanted = wanted & np.isin(np.arange(len(values)), indices)
                translation, new = np.full(len(values) + 1, -1), []
                for at, key in enumerate(_keys(values)):
                    if wanted[at]:
                        if key not in known:
                            known[key], count = count, count + 1
                            new.append(at)
                        translation[at] = known[key]
                if new and is_closed:
                    label = dictionary[new[0]].as_py()
                    raise ValueError(f"{label!r} has no place among its ordered categories")
                added.append(values[new])
            codes.append(translation[indices])
        if count - 1 > np.iinfo(column.dtype).max:
            raise ValueError(f"its codes, of {column.dtype}, cannot count {count:,} categories")
        return _Cells(np.concatenate(codes).astype(column.dtype), None, np.concatenate(added))

    def _store(self, group: Group, column: Column, cells: _Cells) -> None:
        if column.categories is not None and cells.categories is not None:
            self._extend(column.categories, cells.categories)
            if len(cells.categories) and group.file.swmr_mode:
                group.file.flush()  # a reader must have the categories before their codes
        # A nullable dtype has its mask from the start, since SWMR allows none to be added.
        needs_mask = cells.missing is not None or (self._is_new and column.name in self._with_na)
        if needs_mask and column.categories is None and column.name not in self._masks:
            self._masks[column.name] = self._add_mask(group, column)
        if (mask := self._masks.get(column.name)) is not None:
            none = np.zeros(len(cells.values), bool)
            self._extend(mask, none if cells.missing is None else cells.missing)
        self._extend(column.values, cells.values)

    def _extend(self, dataset: Dataset, values: Array) -> None:
        if len(values):
            self._lengths.setdefault(id(dataset), (dataset, len(dataset)))
            with contextlib.nullcontext() if self._layout.is_ours else _refusing_loss():
                dataset.append(values)

    def _add_mask(self, group: Group, column: Column) -> Dataset:
        """Put a group of `values` and `mask` in the place of a dataset. No value is copied."""
        values, link = column.values, column.link
        assert link is not None
        spare = spare_name(group)
        self._undo_steps.append(functools.partial(_remove_mask, group, link, values, spare))
        _count_revision(group)
        nullable = group.create_group(spare)
        kinds = {"b": "nullable-boolean", "i": "nullable-integer", "u": "nullable-integer"}
        if _is_text(values):
            mark(nullable, "nullable-string-array", "0.1.0")
            nullable.attrs[NA_VALUE] = "NA" if column.name in self._with_na else "NaN"
        else:
            mark(nullable, kinds.get(column.dtype.kind, "h5bind-nullable"), "0.1.0")
        mask = nullable.create_dataset(
            "mask",
            (len(values),),
            bool,
            maxshape=(None,),
            chunks=(values.chunks or values.shape)[:1],
            compression="gzip" if values.filter_ids else None,
            fletcher32=values.fletcher32,
        )
        mark_array(mask)
        nullable["values"] = values
        del group[link]
        group.move(spare, link)
        return mask


@contextlib.contextmanager
def _refusing_loss() -> Iterator[None]:
    """Another program's type may hold less than its dtype, as a string that must end in NUL."""
    try:
        with raising(DataLossWarning):
            yield
    except DataLossWarning as loss:
        raise ValueError(loss) from None


def _remove_mask(group: Group, link: str | bytes, values: Dataset, spare: str) -> None:
    """Undo `_add_mask`, however far it came. The values are never without a link."""
    _count_revision(group)
    if group.get(link, getclass=True) is Group:
        group.move(link, spare)
    if link not in group:
        group[link] = values
    if spare in group:
        del group[spare]


def _count_revision(group: Group) -> None:
    group.attrs.modify(REVISION, group.attrs[REVISION] + 1)


def _keys(categories: Array) -> list[Any]:
    """Return a hashable stand-in for each category."""
    if categories.dtype.hasobject or categories.dtype.kind == "S":
        return [it.tobytes() if isinstance(it, np.ndarray) else it for it in categories.tolist()]
    return [row.tobytes() for row in categories]
