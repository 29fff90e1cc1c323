"""An append to a table, which adds all of its rows or none."""

from __future__ import annotations

import contextlib
import posixpath
import threading
import weakref
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from h5bind._core.runtime.errors import describe_object
from h5bind._core.runtime.lock import library_lock
from h5bind._high.dataset import Dataset
from h5bind._high.operations import paths
from h5bind._tools.frames import pandas_frames
from h5bind._tools.frames.incoming import incoming
from h5bind._tools.frames.layout import APPENDING_AT, INDEX, NOT_APPENDING, TableLayout
from h5bind._tools.frames.writing import Writer
from h5bind._tools.text import decoded


class _Turn:
    """Lets one thread at a time append to a table.

    The library's lock would deadlock: other threads that read HDF5 may feed the stream, as DuckDB's
    do.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.is_taken = False


_turns: weakref.WeakValueDictionary[int, _Turn] = weakref.WeakValueDictionary()


@contextlib.contextmanager
def _turn_at(layout: TableLayout, subject: str) -> Iterator[None]:
    with library_lock:
        turn = _turns.setdefault(hash(layout.source), _Turn())
    with turn.lock:
        if turn.is_taken:
            raise RuntimeError(f"Unable to append to {subject} from within an append to it")
        try:
            turn.is_taken = True
            yield
        finally:
            turn.is_taken = False


def append(layout: TableLayout, frame: Any) -> None:
    """Do `Table.append`."""
    subject = describe_object(layout.source.id)
    if cause := paths.why_unwritable(layout.source.id):
        raise OSError(f"Unable to append to {subject}: {cause}")
    _require_no_pytables_index(layout, subject)
    levels = pandas_frames.index_columns(layout)
    schema, pieces = incoming(frame, subject, lambda it: _keeps_index(it, levels, subject))
    names = _matched_names(schema, layout, subject)
    with _turn_at(layout, subject):
        with library_lock:
            if layout.is_outdated():
                layout = TableLayout(layout.source)
            writer = Writer(layout, subject)
            length = layout.length(list(layout.columns.values()))
            _drop_unfinished_rows(layout, length)
        try:
            _note_progress(layout, length)
            for piece in pieces:
                writer.write(piece.rename_columns(names))
            _note_progress(layout, NOT_APPENDING)
            if _is_of_pytables(layout) and "NROWS" in layout.source.attrs:
                layout.source.attrs.modify("NROWS", len(layout.source))
        except BaseException:
            # If this fails too, APPENDING_AT still tells readers where the table ends.
            with contextlib.suppress(Exception):
                writer.undo()
                _note_progress(layout, NOT_APPENDING)
            raise


def _is_of_pytables(layout: TableLayout) -> bool:
    source = layout.source
    return isinstance(source, Dataset) and "CLASS" in source.attrs and "VERSION" in source.attrs


def _require_no_pytables_index(layout: TableLayout, subject: str) -> None:
    """PyTables answers queries from its indexes, and would silently miss the new rows."""
    source = layout.source
    if _is_of_pytables(layout) and source.name:
        folder, name = posixpath.split(decoded(source.name))
        if source.file.get(posixpath.join(folder, f"_i_{name}"), {}).keys():
            raise ValueError(
                f"Unable to append to {subject}: PyTables has indexed it, and its queries would "
                "miss the new rows; append with PyTables, or call its remove_index first"
            )


def _keeps_index(frame: Any, levels: list[str], subject: str) -> bool:
    import pandas as pd

    if levels:
        return not set(levels) <= set(frame.columns) or not pandas_frames.has_default_index(frame)
    if frame.index.names != [None]:
        return True  # it may be one of the table's columns
    if len(frame) and not (isinstance(frame.index, pd.RangeIndex) and frame.index.step == 1):
        raise ValueError(
            f"Unable to append to {subject}: it stores no index, so the frame's would be lost; "
            "drop it with reset_index(drop=True)"
        )
    return False


def _matched_names(schema: pa.Schema, layout: TableLayout, subject: str) -> list[str]:
    """Return the table's name for each of the frame's columns."""
    names = schema.names
    # pyarrow and anndata have different names for an index that has none.
    if layout.index == INDEX and INDEX not in names:
        names = [INDEX if name == pandas_frames.UNNAMED_INDEX else name for name in names]
    given = set(names)
    causes = [f"it has no column {name!r}" for name in names if name not in layout.columns]
    causes += [f"the column {name!r} is missing" for name in layout.columns if name not in given]
    if causes:
        more = f", and {len(causes) - 4:,} more differ" if len(causes) > 4 else ""
        raise ValueError(f"Unable to append to {subject}: {', '.join(causes[:4])}{more}")
    return list(names)


def _drop_unfinished_rows(layout: TableLayout, length: int) -> None:
    """Cut off what a killed append has left behind the last whole row."""
    for column in layout.columns.values():
        for dataset in column.datasets:
            if len(dataset) > length:
                dataset.resize(length, axis=0)


def _note_progress(layout: TableLayout, appending_at: int) -> None:
    if not layout.is_ours:
        return
    # After a kill, an SWMR file is not rolled back as others are, so the order of writes matters.
    file = layout.source.file
    if file.swmr_mode and appending_at == NOT_APPENDING:
        file.flush()
    layout.source.attrs.modify(APPENDING_AT, appending_at)
    if file.swmr_mode:
        file.flush()
