"""A column of a data frame, which may be stored with a mask, as codes, or under another name."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from h5bind._high.dataset import Dataset
from h5bind._high.group import Group
from h5bind._tools.frames.layout import COLUMN_ORDER, TableLayout
from h5bind._tools.frames.numpy_values import with_missing
from h5bind._tools.inspect.slicing import Part
from h5bind._tools.text import decoded


def find_column(group: Group, name: str) -> tuple[Any, Part | None]:
    """Return the member that holds a column, and its values if it has any that can be shown."""
    layout = TableLayout(group) if COLUMN_ORDER in group.attrs else None
    if layout is None or name not in layout.columns:
        member = group[name]
        return member, Part.of(member) if isinstance(member, Dataset) else None
    column = layout.columns[name]
    assert column.link is not None
    member, values = group[column.link], column.values
    axes = tuple(map(range, (layout.length([column]), *values.shape[1:])))
    if column.categories is not None:
        categories = column.categories[...]
        is_plain = categories.ndim == 1 and not categories.dtype.names
        coded = _Coded(values, axes, member=member, categories=categories)
        return member, coded if is_plain else None
    if column.mask is not None:
        masked = _Masked(values, axes, member=member, mask=column.mask)
        return member, None if values.dtype.names else masked
    return member, Part(values, axes)


@dataclass(frozen=True, kw_only=True)
class _Encoded(Part):
    """A part whose values are decoded from its dataset's, and which has the column's name."""

    member: Dataset | Group

    @property
    def name(self) -> str:
        return decoded(self.member.name or "(anonymous)")


@dataclass(frozen=True, kw_only=True)
class _Masked(_Encoded):
    """What is missing reads as NaN, NaT or None, and among integers and booleans as masked."""

    mask: Dataset

    def read_at(self, places: list[Any]) -> NDArray[Any]:
        rows = Part(self.mask, self.axes[:1])
        missing = rows.read_at(places[: len(rows.ranges)]).astype(bool)
        values = super().read_at(places)
        return with_missing(values.astype(object) if values.dtype.kind in "SV" else values, missing)


@dataclass(frozen=True, kw_only=True)
class _Coded(_Encoded):
    """Reads as the categories for which the dataset has codes."""

    categories: NDArray[Any]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.categories.dtype

    def read_at(self, places: list[Any]) -> NDArray[Any]:
        codes = super().read_at(places)
        values = np.zeros(codes.shape, object if self.dtype.kind in "SV" else self.dtype)
        values[codes >= 0] = self.categories[codes[codes >= 0]]
        return with_missing(values, np.asarray(codes < 0))
