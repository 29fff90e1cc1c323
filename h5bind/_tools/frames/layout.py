"""Where the columns of a table are stored, and how many rows they have."""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from h5bind._core.runtime.errors import describe_object
from h5bind._high.dataset import Dataset
from h5bind._high.group import Group
from h5bind._tools.text import counted, decoded

# anndata's attributes
ENCODING = "encoding-type"
ENCODING_VERSION = "encoding-version"
COLUMN_ORDER = "column-order"
INDEX = "_index"
NA_VALUE = "na-value"

# Ours, on the table's group
VERSION = "h5bind-table-version"
SCHEMA = "h5bind-arrow-schema"
REVISION = "h5bind-revision"
APPENDING_AT = "h5bind-appending-at"
NOT_APPENDING = -1
CURRENT_VERSION = 1

# Ours, on the dataset of a column's values
NAME = "h5bind-name"
NAN_IS_MISSING = "h5bind-nan-is-missing"
TIME_ZONE = "h5bind-time-zone"


@dataclass
class Column:
    """The datasets of one column."""

    name: str
    values: Dataset  # the codes, if there are categories
    link: str | bytes | None = None  # in the table's group; None for a field of `values`
    mask: Dataset | None = None
    categories: Dataset | None = None
    ordered: bool = False
    nan_is_missing: bool = False
    is_replaced: bool = False  # by another program, so that the stored schema does not apply

    @property
    def dtype(self) -> np.dtype[Any]:
        """The stored type of one cell, which is a subarray if the cell holds several values."""
        dtype = self.values.dtype
        if self.link is None:
            field: np.dtype[Any] = dtype[self.name]
            return field
        inner = self.values.shape[1:]
        return np.dtype((dtype.base, inner + dtype.shape)) if inner else dtype

    @property
    def datasets(self) -> list[Dataset]:
        """The column's datasets that have an element for each row."""
        return [self.values] if self.mask is None else [self.values, self.mask]


@contextlib.contextmanager
def naming_column(name: str, action: str, subject: Any) -> Iterator[None]:
    """Make errors name the column and the table. `subject` is an object or its description."""
    try:
        yield
    except (TypeError, ValueError, OverflowError, NotImplementedError) as error:
        kind = TypeError if isinstance(error, TypeError | NotImplementedError) else ValueError
        table = subject if isinstance(subject, str) else describe_object(subject.id)
        raise kind(f"Unable to {action} the column {name!r} of {table}: {error}") from error


class TableLayout:
    """The columns that were found in a compound dataset or a group, or those that are `wanted`."""

    def __init__(self, source: Dataset | Group, wanted: Sequence[str] | None = None) -> None:
        self.source = source
        self.index: str | None = None  # the column that anndata takes for the row labels
        self.is_ours = isinstance(source, Group) and VERSION in source.attrs
        if self.is_ours and (version := source.attrs[VERSION]) != CURRENT_VERSION:
            cause = f"its layout has version {version}, which needs a newer h5bind"
            raise self.refusal(cause, OSError)
        self._revision = self._stored_revision()
        file = source.file
        self._is_read_live = file.swmr_mode and file.mode == "r"
        if isinstance(source, Dataset):
            found = self._fields(source)
        elif COLUMN_ORDER in source.attrs:
            found = self._listed_columns(source, wanted)
        else:
            found = self._member_columns(source, wanted)
        self.columns = {column.name: column for column in found}

    def refusal(self, cause: str, kind: type[Exception] = ValueError) -> Exception:
        return kind(f"Unable to read {describe_object(self.source.id)} as a table: {cause}")

    def chosen(self, names: Sequence[str]) -> list[Column]:
        """Return the columns with these names."""
        for name, count in collections.Counter(names).items():
            if name not in self.columns:
                raise KeyError(
                    f"The table {describe_object(self.source.id)} has no column {name!r}"
                )
            if count > 1:
                raise self.refusal(f"the column {name!r} was asked for twice")
        return [self.columns[name] for name in names]

    @property
    def keeps_columns_even(self) -> bool:
        """Whether any one column tells the number of rows."""
        return self.is_ours and not self._is_read_live

    def is_outdated(self) -> bool:
        """Whether a column has gained or lost its mask since this layout was read."""
        return self._stored_revision() != self._revision

    def _stored_revision(self) -> int:
        return int(self.source.attrs[REVISION]) if self.is_ours else 0

    def length(self, columns: Sequence[Column]) -> int:
        """Return the number of whole rows, or raise if the columns differ in length."""
        if self._is_read_live:
            return self._live_length(columns)
        if isinstance(self.source, Dataset):
            return len(self.source)
        lengths = [(each.name, len(dataset)) for each in columns for dataset in each.datasets]
        counts = collections.Counter(length for _, length in lengths)
        if not counts:
            return 0
        before_append = int(self.source.attrs[APPENDING_AT]) if self.is_ours else NOT_APPENDING
        if 0 <= before_append <= min(counts):
            return before_append
        if len(counts) > 1:
            usual = counts.most_common(1)[0][0]
            name, length = next(pair for pair in lengths if pair[1] != usual)
            other = next(pair[0] for pair in lengths if pair[1] == usual)
            raise self.refusal(
                f"the column {name!r} has {counted(length, 'row')}, but {other!r} has {usual:,}; "
                "pass `columns` to choose columns of one length"
            )
        return min(counts)

    def _live_length(self, columns: Sequence[Column]) -> int:
        """An SWMR reader sees each column grow at another moment, so the shortest one counts."""
        datasets = {id(dataset): dataset for each in columns for dataset in each.datasets}.values()
        categories = [each.categories for each in columns if each.categories is not None]
        for dataset in [*datasets, *categories]:  # in the opposite order from the writer's
            dataset.refresh()
        return min(map(len, datasets), default=0)

    def _fields(self, dataset: Dataset) -> list[Column]:
        if dataset.dtype.names is None:
            raise self.refusal(f"it holds {dataset.dtype}, not records", TypeError)
        if dataset.ndim != 1:
            raise self.refusal(f"its records have the shape {dataset.shape}, not one axis")
        return [Column(name, dataset) for name in dataset.dtype.names]

    def _member_columns(self, group: Group, wanted: Sequence[str] | None) -> list[Column]:
        found = []
        for link in group if wanted is None else [name for name in wanted if name in group]:
            member = self._member(group, link)
            if isinstance(member, Dataset) and member.shape:
                found.append(Column(decoded(link), member, link))
        if not found and wanted is None:
            raise self.refusal("it holds no dataset with an axis")
        return found

    def _listed_columns(self, group: Group, wanted: Sequence[str] | None) -> list[Column]:
        order = group.attrs[COLUMN_ORDER]
        links = [decoded(link) for link in np.ravel(order).tolist()]
        index = decoded(group.attrs[INDEX]) if INDEX in group.attrs else None
        if index is not None and index not in links:
            links.append(index)
        found = []
        for link in links:
            try:
                found.append(self._encoded_column(group, link))
            except ValueError:
                if wanted is None or link in wanted:
                    raise
        self.index = next((column.name for column in found if column.link == index), None)
        return found

    def _encoded_column(self, group: Group, link: str) -> Column:
        """Open a column in one of anndata's encodings."""
        member = self._member(group, link)
        if isinstance(member, Dataset):
            column = Column(link, member, link)
            if "categories" in member.attrs:  # as anndata 0.7 wrote them
                column.categories = group[member.attrs["categories"]]
                column.ordered = bool(column.categories.attrs.get("ordered", False))
        elif isinstance(member, Group) and "codes" in member and "categories" in member:
            categories = member["categories"]
            if isinstance(categories, Group) and "values" in categories:  # no category is masked
                categories = categories["values"]
            ordered = bool(member.attrs.get("ordered", False))
            column = Column(link, member["codes"], link, categories=categories, ordered=ordered)
        elif isinstance(member, Group) and "values" in member and "mask" in member:
            column = Column(link, member["values"], link, mask=member["mask"])
        else:
            encoding = member.attrs.get(ENCODING)
            raise self.refusal(f"the column {link!r} has the unknown encoding {encoding!r}")
        parts = [*column.datasets, *([] if column.categories is None else [column.categories])]
        if not all(isinstance(part, Dataset) and part.shape for part in parts):
            raise self.refusal(f"the column {link!r} is not made of datasets with an axis")
        if self.is_ours:
            attrs = column.values.attrs
            column.name = attrs[NAME] if NAME in attrs else link  # noqa: SIM401 (`get` is slower)
            column.nan_is_missing = NAN_IS_MISSING in attrs
            column.is_replaced = ENCODING not in attrs
        return column

    def _member(self, group: Group, link: str | bytes) -> Any:
        try:
            return group[link]
        except KeyError as error:
            raise self.refusal(f"the column {link!r} cannot be opened ({error.args[0]})") from error
