"""pandas' frames to and from Arrow: pyarrow converts them, and this adds what it leaves out."""

from __future__ import annotations

import contextlib
import re
from typing import Any

import numpy as np
import pyarrow as pa

from h5bind._tools.frames import streams
from h5bind._tools.frames.layout import INDEX, NA_VALUE, Column, TableLayout
from h5bind._tools.frames.python_objects import faithful
from h5bind._tools.frames.scanning import Scan
from h5bind._tools.frames.to_arrow import is_text

UNNAMED_INDEX = "__index_level_0__"  # pyarrow's name for an index that has none

# Our keys in pandas' metadata
_FREQUENCY = "h5bind-index-frequency"
_CATEGORIES_DTYPE = "h5bind-categories-dtype"
_STORAGE = "h5bind-string-storage"
_LABELS = "h5bind-column-labels"
_FIELD = "h5bind-field"  # the column of the labels' table that has the names

_LABELS_AS_TEXT = ("string", "integer", "empty", "mixed", "mixed-integer")  # as pandas infers them
_STORAGES = ("python", "pyarrow")  # of pandas' dtype `string`
_NULLABLE = re.compile(r"U?Int\d+|Float\d+|boolean|string")  # pandas' dtypes with pd.NA


def has_default_index(frame: Any) -> bool:
    """Whether the index only counts the rows."""
    import pandas as pd

    return frame.index.name is None and (
        isinstance(frame.index, pd.RangeIndex) and frame.index.equals(pd.RangeIndex(len(frame)))
    )


def from_pandas(frame: Any, keep_index: bool) -> pa.Table:
    import pandas as pd

    table = _as_table(frame, keep_index)
    described = table.schema.pandas_metadata
    # pyarrow stores column labels as text, and so reads False back as True, and loses categories.
    if frame.columns.inferred_type not in _LABELS_AS_TEXT or isinstance(
        frame.columns, pd.MultiIndex
    ):
        fields = pd.DataFrame({_FIELD: table.column_names[: frame.shape[1]]}, frame.columns)
        with contextlib.suppress(TypeError, ValueError, NotImplementedError):  # they stay text
            described[_LABELS] = streams.to_base64(_as_table(fields, keep_index=True))
    schema = streams.with_pandas_metadata(table.schema, described)
    return table.replace_schema_metadata(schema.metadata)


def _as_table(frame: Any, keep_index: bool) -> pa.Table:
    import pandas as pd

    if frame.columns.has_duplicates:
        name = frame.columns[frame.columns.duplicated()][0]
        raise ValueError(f"the column {name!r} appears twice")
    if not keep_index:
        frame = frame.reset_index(drop=True)
    dtypes = {name: it for name, it in frame.dtypes.items() if isinstance(it, np.dtype)}
    if swapped := {name: it.newbyteorder() for name, it in dtypes.items() if not it.isnative}:
        frame = frame.astype(swapped)
    if isinstance(frame.index, pd.MultiIndex):
        frame = frame.set_axis(_with_nullable_levels(frame.index))
    table = pa.Table.from_pandas(frame, preserve_index=keep_index or None, nthreads=1)
    for at, type in enumerate(table.schema.types):
        if pa.types.is_list(type) and pa.types.is_floating(type.value_type):
            table = table.set_column(at, table.field(at), _with_nan(table.column(at)))
    described = table.schema.pandas_metadata
    levels = map(frame.index.get_level_values, range(frame.index.nlevels if keep_index else 0))
    for at, values in enumerate([*(values for _, values in frame.items()), *levels]):
        if hasattr(values.dtype, "categories"):
            metadata = described["columns"][at]["metadata"]
            metadata[_CATEGORIES_DTYPE] = str(values.dtype.categories.dtype)
        elif str(values.dtype) == "string" and values.dtype.storage in _STORAGES:
            entry = described["columns"][at]
            entry["metadata"] = (entry["metadata"] or {}) | {_STORAGE: values.dtype.storage}
        column = table.column(at)
        if (exact := faithful_column(column, values)) is not column:
            table = table.set_column(at, table.field(at).with_type(exact.type), exact)
    if frequency := getattr(frame.index, "freqstr", None):
        described[_FREQUENCY] = frequency
    schema = streams.with_pandas_metadata(table.schema, described)
    return table.replace_schema_metadata(schema.metadata)


def faithful_column(array: pa.Array | pa.ChunkedArray, values: Any) -> Any:
    """Do `faithful` for a Series or an Index, whose Python objects may also be its categories."""
    categories = getattr(values.dtype, "categories", None)
    if categories is None:
        return faithful(array, values) if values.dtype == object else array
    coded = array.chunk(0) if isinstance(array, pa.ChunkedArray) else array
    exact = dictionary = coded.dictionary
    if categories.dtype == object:
        exact = faithful(dictionary, categories)
    elif getattr(categories, "tz", None) and not dictionary.type.tz:  # older pyarrows drop it
        exact = pa.array(categories)
    if exact is dictionary:
        return array
    return pa.DictionaryArray.from_arrays(coded.indices, exact, ordered=coded.type.ordered)


def _with_nullable_levels(index: Any) -> Any:
    """pandas would hand over a level of integers with missing values as floats, which round."""
    for at, (level, codes) in enumerate(zip(index.levels, index.codes, strict=True)):
        if level.dtype.kind in "iu" and isinstance(level.dtype, np.dtype) and (codes < 0).any():
            index = index.set_levels(level.astype(_nullable_name(level.dtype)), level=at)
    return index


def _nullable_name(integers: np.dtype[Any] | pa.DataType) -> str:
    return str(integers).replace("uint", "UInt").replace("int", "Int")


def _with_nan(lists: pa.ChunkedArray) -> pa.Array:
    """pyarrow takes each NaN in a list for a missing value, which a list cannot store."""
    whole = lists.combine_chunks()
    values = pa.array(whole.values.to_numpy(zero_copy_only=False))
    return pa.ListArray.from_arrays(whole.offsets, values, whole.type, mask=whole.is_null())


def indices_in(schema: pa.Schema) -> list[str]:
    """Return the names of the fields that hold the levels of a pandas index."""
    levels = (schema.pandas_metadata or {}).get("index_columns", [])
    return [level for level in levels if isinstance(level, str) and level in schema.names]


def columns_with_na(schema: pa.Schema) -> set[str]:
    """Return the names of the fields whose pandas dtype has pd.NA, and an encoding in anndata."""
    entries = (schema.pandas_metadata or {}).get("columns", [])
    kinds = {entry.get("field_name"): entry["numpy_type"] for entry in entries}
    return {name for name, it in kinds.items() if _NULLABLE.fullmatch(it) and "Float" not in it}


def without_stale_range(schema: pa.Schema, length: int) -> pa.Schema | None:
    """Return a mended schema if it still has the RangeIndex of a frame that was cut or joined."""
    described = schema.pandas_metadata or {}
    for index in described.get("index_columns", []):
        if isinstance(index, dict) and (index["start"], index["step"]) != (0, 1):
            rows = range(index["start"], index["stop"], index["step"])
            if len(rows) != length:
                return streams.with_pandas_metadata(schema, described | {"index_columns": []})
    return None


def index_columns(layout: TableLayout) -> list[str]:
    if layout.index is not None:
        return [layout.index]
    return [name for name in indices_in(streams.stored_schema(layout)) if name in layout.columns]


def to_pandas(scan: Scan) -> Any:
    import pandas as pd

    pa.array(pd.array([], "period[D]"))  # makes pandas register its Arrow extension types
    schema = streams.schema_of(scan)
    table = pa.Table.from_batches(streams.record_batches(scan, schema), schema)
    described, levels = _described(scan, schema), index_columns(scan.layout)
    if _LABELS in described:
        described["column_indexes"] = []
    frame = _as_frame(table, described, levels)
    if not levels and scan.rows.start:  # the rows keep their numbers in the whole table
        frame.index += scan.rows.start * frame.index.step
    if _LABELS not in described:
        return frame
    labels = streams.from_base64(described[_LABELS])
    fields = _as_frame(labels, labels.schema.pandas_metadata, indices_in(labels.schema))
    names = [name for name in schema.names if name not in levels]
    places = pd.Index(fields[_FIELD]).get_indexer(names)
    if (places >= 0).all():  # not so if another program has added a column
        frame.columns = fields.index[places]
    return frame


def _as_frame(table: pa.Table, described: dict[str, Any], levels: list[str]) -> Any:
    import pandas as pd

    schema, names = table.schema, set(table.column_names)
    mended: dict[str, Any] = {}
    for entry in described["columns"]:
        name = entry["field_name"]
        at = schema.get_field_index(name) if name in names else -1
        if at >= 0 and (values := _mended(table.column(at), entry, name in levels)) is not None:
            mended[name] = values
            table = table.set_column(at, name, pa.nulls(len(table)))
        if name in mended or at < 0:
            entry.update(streams.UNKNOWN_DTYPE)

    table = table.replace_schema_metadata(streams.with_pandas_metadata(schema, described).metadata)
    frame = table.to_pandas(integer_object_nulls=True)
    for at, name in enumerate(name for name in schema.names if name not in levels):
        if name in mended:
            frame.isetitem(at, pd.Series(mended[name], frame.index, mended[name].dtype))
    if mended.keys() & levels:
        index = [mended.get(it, frame.index.get_level_values(at)) for at, it in enumerate(levels)]
        joined = pd.MultiIndex.from_arrays(index) if len(index) > 1 else pd.Index(index[0])
        frame.index = joined.set_names(frame.index.names)
    frequency = described.get(_FREQUENCY)
    if frequency and isinstance(frame.index, pd.DatetimeIndex | pd.TimedeltaIndex):
        with contextlib.suppress(ValueError):  # rows were appended that are out of step
            frame.index.freq = frequency
    return frame


def _mended(values: pa.ChunkedArray, entry: dict[str, Any], is_index: bool) -> Any:
    """Return a column that pyarrow would give another dtype than it had, or else None."""
    import pandas as pd

    type = values.type
    if entry["numpy_type"].endswith("[pyarrow]"):
        return pd.arrays.ArrowExtensionArray(values)
    if (storage := (entry["metadata"] or {}).get(_STORAGE)) in _STORAGES and is_text(type):
        return pd.StringDtype(storage).__from_arrow__(values)
    if is_index and _NULLABLE.fullmatch(entry["numpy_type"]):
        return pd.api.types.pandas_dtype(entry["numpy_type"]).__from_arrow__(values)
    inferred = "unicode|u?int|float|bool|datetime|timedelta"
    is_span = entry["pandas_type"] == "object" and pa.types.is_duration(type)
    if entry["numpy_type"] == "object" and (is_span or re.match(inferred, entry["pandas_type"])):
        return pd.Index(values.to_pylist(), dtype=object)
    if is_index and pa.types.is_list(type):
        return _tuples(values)
    if not pa.types.is_dictionary(type):
        return None
    if is_text(type.value_type) and entry["pandas_type"] != "categorical":
        return None  # perhaps an enum, whose labels vary by block
    return _categorical(values, (entry["metadata"] or {}).get(_CATEGORIES_DTYPE, ""))


def _tuples(lists: pa.Array | pa.ChunkedArray) -> Any:
    """Return lists as an index of tuples, which they must have been: labels are hashable."""
    import pandas as pd

    rows = [None if row is None else tuple(row) for row in lists.to_pylist()]
    return pd.Index(rows, dtype=object, tupleize_cols=False)


def _categorical(values: pa.ChunkedArray, dtype: str) -> Any:
    import pandas as pd

    dictionary = values.chunk(0).dictionary
    if pa.types.is_list(dictionary.type):
        categories = _tuples(dictionary)
    else:
        categories = pd.Index(pa.chunked_array([dictionary]).to_pandas())
    if dtype == "object" or _NULLABLE.fullmatch(dtype):
        categories = categories.astype(dtype)
    # Arrow and an append can bring categories that pandas refuses: NaN, and -0.0 beside 0.0.
    places, categories = categories.factorize()
    codes = pa.concat_arrays([chunk.indices for chunk in values.chunks]).cast(pa.int64())
    codes = np.append(places, -1)[codes.fill_null(-1).to_numpy()]
    return pd.Categorical.from_codes(codes, categories, values.type.ordered)


def _described(scan: Scan, schema: pa.Schema) -> dict[str, Any]:
    """Return pandas' metadata, completed for tables that did not come from pandas as they are."""
    layout = scan.layout
    described: dict[str, Any] = schema.pandas_metadata or {
        "index_columns": index_columns(layout),
        "column_indexes": [],
        "columns": [],
    }
    entries = {entry["field_name"]: entry for entry in described["columns"]}
    for column, type in zip(scan.columns, schema.types, strict=True):
        label = None if column.name == layout.index == INDEX else column.name
        entry = entries.setdefault(
            column.name, {"name": label, "field_name": column.name} | streams.UNKNOWN_DTYPE
        )
        is_known = entry["pandas_type"] != streams.UNKNOWN_DTYPE["pandas_type"]
        # Integers with missing values would become floats, which cannot hold all of them.
        if column.mask is not None and not (is_known and entry["numpy_type"] == "object"):
            if pa.types.is_integer(type) and "pyarrow" not in entry["numpy_type"]:
                entry["numpy_type"] = _nullable_name(type)
            elif pa.types.is_boolean(type) and "pyarrow" not in entry["numpy_type"]:
                entry["numpy_type"] = "boolean"
            elif is_text(type) and not is_known and _is_marked_na(layout, column):
                entry["numpy_type"] = "string"
    return described | {"columns": list(entries.values())}


def _is_marked_na(layout: TableLayout, column: Column) -> bool:
    """Whether anndata would give a column of text pd.NA for missing values, and not NaN."""
    assert column.link is not None
    return bool(layout.source[column.link].attrs.get(NA_VALUE, "NA") == "NA")
