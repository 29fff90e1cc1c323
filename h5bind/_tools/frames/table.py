"""The public class, and the function behind `Group.create_table`."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from h5bind._core.runtime.errors import describe_object, name_subject
from h5bind._core.runtime.lock import library_lock
from h5bind._high.dataset import Dataset
from h5bind._high.group import Group
from h5bind._tools.extras import needs_extra
from h5bind._tools.frames import filtering
from h5bind._tools.frames.layout import TableLayout
from h5bind._tools.frames.numpy_values import Array
from h5bind._tools.frames.scanning import RowBlock, Scan
from h5bind._tools.row_sets import listed_rows
from h5bind._tools.text import counted


class Table:
    """A view of a compound dataset, or of a group of datasets of one length, as rows and columns.

    pyarrow, Polars and DuckDB read it as it is, a batch at a time. Values come as NumPy arrays:
    text as `str`, enums and categories as their labels, and missing values as NaN, NaT or None,
    or else under a mask. No row is read until it is asked for.

    Parameters
    ----------
    obj : Dataset or Group
        A dataset of records with one axis, a data frame of anndata or of `Group.create_table`, or
        any other group, whose datasets with an axis are then the columns.
    columns : sequence of str, optional
        The names of the columns to take, in their order. By default all are taken.

    Raises
    ------
    TypeError
        If `obj` is neither a group nor a dataset of records.
    ValueError
        If the columns differ in length, or the records do not have one axis.
    KeyError
        If one of `columns` is not there.
    OSError
        If the table's layout needs a later version of h5bind.

    See Also
    --------
    Group.create_table : Store a frame as a table.

    Examples
    --------
    >>> f["pets/name"], f["pets/legs"] = ["cat", "hen"], [4, 2]
    >>> table = h5bind.Table(f["pets"])
    >>> table.columns, len(table)
    (('legs', 'name'), 2)
    >>> table[1]["name"]
    'hen'
    """

    def __init__(self, obj: Dataset | Group, columns: Sequence[str] | None = None) -> None:
        if not isinstance(obj, Dataset | Group):
            raise TypeError(f"A Table is a view of a Dataset or a Group, not of {type(obj)}")
        self._chosen = None if columns is None else _names(columns)
        with library_lock:
            self._layout = TableLayout(obj, self._chosen)
            self._scan()

    def _scan(self, names: Sequence[str] | None = None) -> Scan:
        with library_lock:  # which an append holds while its columns differ in length
            if self._layout.is_outdated():
                self._layout = TableLayout(self._layout.source, self._chosen)
            return Scan(self._layout, self._layout.chosen(self.columns if names is None else names))

    def _among_own(self, columns: Sequence[str]) -> tuple[str, ...]:
        names, own = _names(columns), set(self.columns)
        for name in names:
            if name not in own:
                raise KeyError(f"The table {self._subject} has no column {name!r}")
        return names

    @property
    def _subject(self) -> str:
        return describe_object(self._layout.source.id)

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns, as a tuple. A data frame's stored index is the last of them.

        Examples
        --------
        >>> f["points"] = np.zeros(3, [("x", "f4"), ("y", "f4")])
        >>> h5bind.Table(f["points"]).columns
        ('x', 'y')
        """
        return tuple(self._layout.columns) if self._chosen is None else self._chosen

    def __len__(self) -> int:
        """Return the number of rows, with those that were appended through other handles.

        Examples
        --------
        >>> f["events"] = np.array([(1, 0.5), (2, 1.5)], [("id", "i4"), ("mass", "f8")])
        >>> len(h5bind.Table(f["events"]))
        2
        """
        return self._scan().length

    def __getitem__(self, key: Any) -> Any:
        """Read a column or some rows, or choose columns.

        Parameters
        ----------
        key : str, list of str, int, slice, or array_like of int or bool
            The name of a column, several names, or rows as in NumPy.

        Returns
        -------
        numpy.ndarray, numpy.void or Table
            For a name, that column. For a list of names, a `Table` of those, and nothing is read.
            For an integer, a record. For a slice, positions or a mask, a structured array. Arrays
            are masked where a value can be missing and its type has no NaN, NaT or None.

        Raises
        ------
        KeyError
            If there is no such column.
        IndexError
            If there is no such row, or a mask has another length than the table.
        TypeError
            If `key` is of any other kind.

        Examples
        --------
        >>> table = f.create_table("t", {"x": [5, 6, 7], "y": [0.5, 1.5, 2.5]})
        >>> table["x"]
        array([5, 6, 7])
        >>> table[[2, 0]].tolist()
        [(7, 2.5), (5, 0.5)]
        >>> table[["y"]].columns
        ('y',)
        """
        if isinstance(key, str):
            with library_lock:
                scan = self._scan(self._among_own([key]))
                # `len(self)` looks at every column, so a loop over 5,000 would take a minute.
                length = scan.length if scan.layout.keeps_columns_even else len(self)
            return RowBlock(scan, slice(0, length)).readable(scan.columns[0])
        if isinstance(key, list | tuple) and key and all(isinstance(it, str) for it in key):
            view = object.__new__(type(self))
            view._layout, view._chosen = self._layout, self._among_own(key)
            view._scan()
            return view
        scan = self._scan()
        if key is Ellipsis or isinstance(key, slice):
            rows = range(scan.length)[slice(None) if key is Ellipsis else key]
            rising = (rows if rows.step > 0 else rows[::-1]) or range(0)
            values = RowBlock(scan, slice(rising.start, rising.stop, rising.step)).records()
            return values if rows.step > 0 else values[::-1]
        if isinstance(key, int | np.integer) and not isinstance(key, bool):
            row = int(self._positions([operator.index(key)], scan.length)[0])
            return RowBlock(scan, slice(row, row + 1)).records()[0]
        return RowBlock(scan, self._positions(key, scan.length)).records()

    def _positions(self, key: Any, length: int) -> Array:
        rows = np.asarray(np.ma.filled(key, False) if np.ma.isMaskedArray(key) else key)
        if isinstance(key, tuple) or rows.ndim != 1 or (rows.size and rows.dtype.kind not in "biu"):
            raise TypeError(
                f"The table {self._subject} takes a name, a list of names, an integer, a slice, "
                "a list of integers or a mask as its index"
            )
        try:
            return listed_rows(rows, length)
        except IndexError as error:
            name_subject(error, self._layout.source.id)
            raise

    def __contains__(self, name: object) -> bool:
        """Return whether there is a column of this name.

        Parameters
        ----------
        name : str
            The column's name.

        Examples
        --------
        >>> f["events"] = np.array([(1, 0.5), (2, 1.5)], [("id", "i4"), ("mass", "f8")])
        >>> "mass" in h5bind.Table(f["events"])
        True
        """
        return name in self.columns

    def __iter__(self) -> Iterator[Any]:
        """Yield each row as a record. The rows are read a block at a time.

        Examples
        --------
        >>> f["events"] = np.array([(1, 0.5), (2, 1.5)], [("id", "i4"), ("mass", "f8")])
        >>> [int(row["id"]) for row in h5bind.Table(f["events"])]
        [1, 2]
        """
        for block in self._scan().blocks():
            yield from block.records()

    def where(self, test: Callable[[Any], Any], columns: Sequence[str] | None = None) -> Array:
        """Return the rows that pass a test.

        The table is read in blocks, so that only the result has to fit in memory. In a group, a
        column is read only if the test asks for it, or if it is wanted and the block has a match.

        Parameters
        ----------
        test : callable
            A function of a block of rows, in which ``rows["name"]`` is a column as a read-only
            array. It returns one bool for each row. Text is `str`, and a missing value is unequal
            to every other.
        columns : sequence of str, optional
            The columns of the result, by default all. The test may use others too.

        Returns
        -------
        numpy.ndarray
            The rows in their order, as a structured array. It is a masked one if a column is.

        Raises
        ------
        TypeError
            If the test returns anything but one bool for each row, or compares text with bytes or
            a number.
        KeyError
            If the test or `columns` names a column that is not there.

        Examples
        --------
        >>> table = f.create_table("pets", {"name": ["cat", "hen"], "legs": [4, 2]})
        >>> table.where(lambda rows: rows["legs"] > 2, ["name"]).tolist()
        [('cat',)]
        """
        if not callable(test):
            raise TypeError(
                f"The test is a function such as `lambda rows: rows['x'] > 0`: {test!r}"
            )
        scan = self._scan()
        names = self.columns if columns is None else self._among_own(columns)
        return filtering.where(scan, test, scan.layout.chosen(names))

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        """Return the rows as an Arrow stream, in batches of bounded size.

        This is what ``pyarrow.table(table)``, ``polars.DataFrame(table)`` and DuckDB call. The
        stream has the rows that are there now, and needs the file to stay open.

        Parameters
        ----------
        requested_schema : PyCapsule, optional
            An Arrow schema, to which the batches are cast.

        Returns
        -------
        PyCapsule
            An ``ArrowArrayStream``.

        Raises
        ------
        TypeError
            If Arrow has no type for a column, such as one of references.
        ImportError
            If pyarrow is not installed.

        Examples
        --------
        >>> import pyarrow
        >>> pyarrow.table(f.create_table("t", {"x": [1, None]})).to_pydict()
        {'x': [1, None]}
        """
        with needs_extra("tables", "Reading a table as Arrow"):
            from h5bind._tools.frames import streams

        return streams.reader(self._scan()).__arrow_c_stream__(requested_schema)

    def to_pandas(self, *, start: int | None = None, stop: int | None = None) -> Any:
        """Read the table, or a range of its rows, into a pandas DataFrame.

        Parameters
        ----------
        start, stop : int, optional
            The rows to read, as in the slice ``start:stop``. They keep their index.

        Returns
        -------
        pandas.DataFrame
            A stored index is the frame's index, also if the view has only some of the columns.
            Integers and booleans with missing values have pandas' nullable dtypes.

        Raises
        ------
        TypeError
            If Arrow has no type for a column, such as one of references.
        ValueError
            If text is not UTF-8.
        ImportError
            If pandas or pyarrow is not installed.

        Examples
        --------
        >>> table = f.create_table("pets", {"name": ["cat", "hen"], "legs": [4, 2]})
        >>> table.to_pandas()
          name  legs
        0  cat     4
        1  hen     2
        >>> table.to_pandas(start=-1)
          name  legs
        1  hen     2
        """
        with needs_extra("tables", "Table.to_pandas"):
            from h5bind._tools.frames import pandas_frames

        names = dict.fromkeys([*self.columns, *pandas_frames.index_columns(self._layout)])
        scan = self._scan(list(names))
        scan.rows = scan.rows[start:stop]
        return pandas_frames.to_pandas(scan)

    def append(self, frame: Any) -> None:
        """Add rows at the end: all of them or, if anything fails, none.

        Parameters
        ----------
        frame : DataFrame, dict of columns, structured array or Arrow stream
            Anything that `Group.create_table` takes, with all of the table's columns in any order.
            Values are converted to the columns' types if none changes. New categories are added
            unless they are ordered.

        Raises
        ------
        ValueError
            If the frame has other columns, a value would change, or a dataset cannot grow.
        TypeError
            If a column is of another kind, such as text for numbers.
        OSError
            If the file is not writable.
        ImportError
            If pyarrow is not installed.

        Examples
        --------
        >>> table = f.create_table("pets", {"name": ["cat"], "legs": [4]})
        >>> table.append({"name": ["hen", "eel"], "legs": [2, None]})
        >>> table["legs"].tolist()
        [4, 2, None]
        """
        with needs_extra("tables", "Table.append"):
            from h5bind._tools.frames import appending

        with library_lock:
            # Open the columns anew: rows appended to one that was since replaced would be lost.
            source = self._layout.source
            self._layout = TableLayout(source, self._chosen)
            whole = self._layout if self._chosen is None else TableLayout(source)
        appending.append(whole, frame)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._layout.source, self._chosen)

    def __repr__(self) -> str:
        source = self._layout.source
        if not source:
            return "<Closed HDF5 table>"
        return (
            f"<HDF5 table {source._shown_name(whole=True)}: {counted(len(self.columns), 'column')}>"
        )


def _names(columns: Sequence[str]) -> tuple[str, ...]:
    return (columns,) if isinstance(columns, str) else tuple(columns)


def create_table(group: Group, name: str | bytes, frame: Any, options: Mapping[str, Any]) -> Table:
    """Do `Group.create_table`."""
    with needs_extra("tables", "Group.create_table"):
        from h5bind._tools.frames import creating

    creating.create(group, name, frame, options)
    return Table(group[name])
