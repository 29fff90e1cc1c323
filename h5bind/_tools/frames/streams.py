"""A table as a stream of Arrow batches."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from h5bind._tools.frames.from_arrow import stored_dtype
from h5bind._tools.frames.layout import SCHEMA, Column, TableLayout, naming_column
from h5bind._tools.frames.numpy_values import Array
from h5bind._tools.frames.scanning import RowBlock, Scan
from h5bind._tools.frames.to_arrow import arrow_array, arrow_type

UNKNOWN_DTYPE = {"pandas_type": "mixed", "numpy_type": "object", "metadata": None}
"""What pandas' metadata says of a column whose dtype is left to pyarrow."""

_CATEGORY_TYPE = b"h5bind-category-type"


def stored_schema(layout: TableLayout) -> pa.Schema:
    """Return the schema of the frame that a table was made from, or an empty one."""
    if not layout.is_ours:
        return pa.schema([])
    try:
        schema = pa.ipc.read_schema(pa.py_buffer(layout.source.attrs[SCHEMA].tobytes()))
        return pa.schema(map(_with_category_type, schema), schema.metadata)
    except (pa.ArrowException, OSError) as error:
        raise layout.refusal(f"its attribute {SCHEMA!r} is damaged ({error})") from error


def serialized(schema: pa.Schema) -> Array:
    """Return what `stored_schema` reads."""
    fields = map(_without_category_type, schema)
    return np.frombuffer(pa.schema(fields, schema.metadata).serialize(), np.uint8)


def to_base64(table: pa.Table) -> str:
    """Return a small table as an Arrow IPC stream in Base64."""
    schema = pa.schema(map(_without_category_type, table.schema), table.schema.metadata)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, schema) as writer:
        writer.write_table(_viewed_as(table, schema))
    return base64.b64encode(sink.getvalue()).decode()


def from_base64(text: str) -> pa.Table:
    """Undo `to_base64`."""
    table = pa.ipc.open_stream(base64.b64decode(text)).read_all()
    schema = pa.schema(map(_with_category_type, table.schema), table.schema.metadata)
    return _viewed_as(table, schema)


def _viewed_as(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Put on or take off the extension types of categories. Older pyarrows' `view` cannot."""
    arrays = [column.combine_chunks() for column in table.columns]
    for at, (array, type) in enumerate(zip(arrays, schema.types, strict=True)):
        if array.type != type:
            values = array.dictionary
            if isinstance(values, pa.ExtensionArray):
                values = values.storage
            else:
                values = pa.ExtensionArray.from_storage(type.value_type, values)
            arrays[at] = pa.DictionaryArray.from_arrays(array.indices, values, ordered=type.ordered)
    return pa.table(arrays, schema=schema)


def _without_category_type(field: pa.Field) -> pa.Field:
    """Move the extension type of a dictionary's values into the field's metadata.

    Arrow's format confuses such a dictionary, as `pandas.cut` gives, with an extension of one.
    """
    type = field.type
    if not pa.types.is_dictionary(type) or not isinstance(type.value_type, pa.BaseExtensionType):
        return field
    aside = base64.b64encode(pa.schema([("categories", type.value_type)]).serialize())
    plain = pa.dictionary(type.index_type, type.value_type.storage_type, type.ordered)
    return field.with_type(plain).with_metadata((field.metadata or {}) | {_CATEGORY_TYPE: aside})


def _with_category_type(field: pa.Field) -> pa.Field:
    metadata = dict(field.metadata or {})
    if _CATEGORY_TYPE not in metadata:
        return field
    (values,) = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(metadata[_CATEGORY_TYPE]))).types
    if not isinstance(values, pa.BaseExtensionType):  # its package has not been imported
        return field
    del metadata[_CATEGORY_TYPE]
    type = pa.dictionary(field.type.index_type, values, field.type.ordered)
    return field.with_type(type).with_metadata(metadata)


def field_of(column: Column, stored: pa.Schema) -> pa.Field:
    """Return the field that a column came from, if it is still stored as such, or one that fits."""
    field = _original_field(column, stored)
    return _fitting_field(column) if field is None else field


def _original_field(column: Column, stored: pa.Schema) -> pa.Field | None:
    if column.is_replaced or (position := stored.get_field_index(column.name)) < 0:
        return None
    field, has_categories = stored.field(position), column.categories is not None
    if pa.types.is_dictionary(field.type) != has_categories:
        return None
    type = field.type.value_type if has_categories else field.type
    return _with_room(field, column) if stored_dtype(type) == _value_dtype(column) else None


def _fitting_field(column: Column) -> pa.Field:
    type = arrow_type(_value_dtype(column))
    if column.categories is not None:
        type = pa.dictionary(arrow_type(column.dtype), type, column.ordered)
    return pa.field(column.name, type)


def _value_dtype(column: Column) -> np.dtype[Any]:
    if column.categories is None:
        return column.dtype
    return np.dtype((column.categories.dtype, column.categories.shape[1:]))


def _with_room(field: pa.Field, column: Column) -> pa.Field:
    """Widen the indices of a dictionary that appends have added to."""
    if column.categories is None:
        return field
    if len(column.categories) <= np.iinfo(stored_dtype(field.type.index_type)).max:
        return field
    return field.with_type(pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered))


def schema_of(scan: Scan) -> pa.Schema:
    stored = stored_schema(scan.layout)
    fields, changed = [], set()
    for column in scan.columns:
        with naming_column(column.name, "read", scan.layout.source):
            if (field := _original_field(column, stored)) is None:
                field = _fitting_field(column)
                changed.add(column.name)
        fields.append(field)
    return _updated_for_pandas(pa.schema(fields, stored.metadata), len(scan.rows), changed)


def _updated_for_pandas(schema: pa.Schema, length: int, changed: set[str]) -> pa.Schema:
    """Let a RangeIndex, which pandas keeps in the metadata alone, run to the last row.

    Also forget the dtypes of columns that have changed, or their values would be forced into them.
    """
    described = schema.pandas_metadata
    if not described:
        return schema
    for entry in described["columns"]:
        if entry.get("field_name") in changed:
            entry.update(UNKNOWN_DTYPE)
    for index in described["index_columns"]:
        if isinstance(index, dict):
            index["stop"] = index["start"] + length * index["step"]
    return with_pandas_metadata(schema, described)


def with_pandas_metadata(schema: pa.Schema, described: dict[str, Any]) -> pa.Schema:
    return schema.with_metadata((schema.metadata or {}) | {b"pandas": json.dumps(described)})


def reader(scan: Scan) -> pa.RecordBatchReader:
    schema = schema_of(scan)
    return pa.RecordBatchReader.from_batches(schema, record_batches(scan, schema))


def record_batches(scan: Scan, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    dictionaries: dict[str, pa.Array] = {}
    for block in scan.blocks():
        arrays = []
        for column, type in zip(scan.columns, schema.types, strict=True):
            with naming_column(column.name, "read", scan.layout.source):
                arrays.append(_array(block, column, type, dictionaries))
        yield pa.RecordBatch.from_arrays(arrays, schema=schema)


def _array(
    block: RowBlock, column: Column, type: pa.DataType, dictionaries: dict[str, pa.Array]
) -> pa.Array:
    values, missing = block.stored(column), block.missing(column)
    if column.categories is None:
        if column.nan_is_missing:
            missing = np.isnan(values)
        return arrow_array(values, column.dtype, type, missing)
    if column.name not in dictionaries:
        categories = block.scan.categories(column)
        dictionaries[column.name] = arrow_array(
            categories, column.categories.dtype, type.value_type
        )
    indices = pa.array(values.astype(stored_dtype(type.index_type)), mask=missing)
    return pa.DictionaryArray.from_arrays(indices, dictionaries[column.name], ordered=type.ordered)
