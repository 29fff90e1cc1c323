"""What `concat` returns."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from h5bind._core.selection.indices import Selection
from h5bind._core.selection.multiblock import MultiBlockSlice
from h5bind._high.dataset import Dataset
from h5bind._high.views import AbstractView, refuse_to_share
from h5bind._tools.background import read_each
from h5bind._tools.blocks import BLOCK_BYTES
from h5bind._tools.concatenation import keys
from h5bind._tools.concatenation.shards import Joined, Shards
from h5bind._tools.placing import placer, unset_array
from h5bind._tools.row_sets import Rows, chosen_row, chosen_rows

_ROWS_IN_BLOCK = 4096

# A method of `Dataset` that makes a view, and its arguments.
_View = tuple[str, tuple[Any, ...]]


class JoinedDatasets(Joined):
    """Datasets that are read as one, along their first axis. `concat` makes it.

    It takes any index that a `Dataset` does, apart from a region reference. Rows that a shard
    gains later are not seen. Reading a shard that has lost rows or changed its type raises OSError.

    Examples
    --------
    >>> f["a"], f["b"] = [[1, 2], [3, 4]], [[5, 6]]
    >>> joined = h5bind.concat([f["a"], f["b"]])
    >>> joined.shape, joined[[2, 0], 1].tolist()
    ((3, 2), [6, 2])
    """

    def __init__(self, shards: Shards, view: _View | None = None) -> None:
        super().__init__(shards)
        self._view = view
        if view is not None:
            self._form = self._form._replace(dtype=self._shard(0).dtype)

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis, as it was when the shards were joined.

        Examples
        --------
        >>> f["a"], f["b"] = [[1, 2], [3, 4]], [[5, 6]]
        >>> h5bind.concat([f["a"], f["b"]]).shape
        (3, 2)
        """
        return (len(self), *self._form.item_shape)

    @property
    def ndim(self) -> int:
        """The number of axes.

        Examples
        --------
        >>> f["a"], f["b"] = [[1, 2], [3, 4]], [[5, 6]]
        >>> h5bind.concat([f["a"], f["b"]]).ndim
        2
        """
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements.

        Examples
        --------
        >>> f["a"], f["b"] = [[1, 2], [3, 4]], [[5, 6]]
        >>> h5bind.concat([f["a"], f["b"]]).size
        6
        """
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The number of bytes that all shards would take as one array.

        Examples
        --------
        >>> f["a"], f["b"] = [[1, 2], [3, 4]], [[5, 6]]
        >>> h5bind.concat([f["a"], f["b"]]).nbytes
        48
        """
        return self.size * self.dtype.itemsize

    def __repr__(self) -> str:
        return f'<HDF5 {self._title()}: shape {self.shape}, type "{self.dtype.str}">'

    def astype(self, dtype: DTypeLike) -> JoinedDatasets:
        """Return a view that converts while it reads, like `Dataset.astype`.

        Parameters
        ----------
        dtype : dtype-like
            The type of the arrays that the view gives.

        Returns
        -------
        JoinedDatasets
            The view, which shares the open files.

        Raises
        ------
        TypeError
            If this object or one of its shards is a view already.

        Examples
        --------
        >>> f["a"], f["b"] = [1, 2], [3]
        >>> h5bind.concat([f["a"], f["b"]]).astype("float32")[1:]
        array([2., 3.], dtype=float32)
        """
        return self._viewed("astype", np.dtype(dtype))

    def asstr(self, encoding: str | None = None, errors: str = "strict") -> JoinedDatasets:
        """Return a view that reads strings as `str`, like `Dataset.asstr`.

        Parameters
        ----------
        encoding : str, optional
            By default, the one that the shards declare.
        errors : str, default "strict"
            As for `bytes.decode`.

        Returns
        -------
        JoinedDatasets
            The view, which shares the open files.

        Raises
        ------
        TypeError
            If the elements are not strings, or this object or one of its shards is a view already.

        Examples
        --------
        >>> f["a"], f["b"] = ["cat", "dog"], ["owl"]
        >>> h5bind.concat([f["a"], f["b"]]).asstr()[-1]
        'owl'
        """
        return self._viewed("asstr", encoding, errors)

    def fields(self, names: Any) -> JoinedDatasets:
        """Return a view of some fields of the records, like `Dataset.fields`.

        Parameters
        ----------
        names : str or list of str
            One name gives that field's values, and a list gives records with those fields.

        Returns
        -------
        JoinedDatasets
            The view, which shares the open files.

        Raises
        ------
        TypeError
            If this object or one of its shards is a view already.
        ValueError
            If the elements have no such field.

        Examples
        --------
        >>> f["a"] = f["b"] = np.array([(7, 0.5)], [("label", "i4"), ("weight", "f4")])
        >>> h5bind.concat([f["a"], f["b"]]).fields("label")[:].tolist()
        [7, 7]
        """
        return self._viewed("fields", names if isinstance(names, str) else tuple(names))

    def _viewed(self, method: str, *arguments: Any) -> JoinedDatasets:
        if self._view or any(isinstance(it, AbstractView) for it in self._shards.sources):
            raise TypeError(f"The {self._title()} is a view already, so it has no {method}()")
        return JoinedDatasets(self._shards, (method, arguments))

    def _shard(self, number: int) -> Any:
        shard = self._shards[number]
        return shard if self._view is None else getattr(shard, self._view[0])(*self._view[1])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """Read all shards into one array. NumPy calls this, as in `np.asarray(joined)`.

        Parameters
        ----------
        dtype : dtype-like, optional
            NumPy casts to it after reading. To convert as a dataset does, use `astype`.
        copy : bool, optional
            As for `Dataset.__array__`.

        Examples
        --------
        >>> f["a"], f["b"] = [[1, 2], [3, 4]], [[5, 6]]
        >>> np.asarray(h5bind.concat([f["a"], f["b"]])).shape
        (3, 2)
        """
        refuse_to_share(self, copy)
        return np.asarray(self[...], dtype)

    def __iter__(self) -> Iterator[Any]:
        """Iterate over the rows, which are read a block at a time.

        Examples
        --------
        >>> f["a"], f["b"] = [[1, 2], [3, 4]], [[5, 6]]
        >>> list(h5bind.concat([f["a"], f["b"]]))
        [array([1, 2]), array([3, 4]), array([5, 6])]
        """
        row_bytes = max(self.nbytes // max(len(self), 1), 1)
        step = min(max(BLOCK_BYTES // row_bytes, 1), _ROWS_IN_BLOCK)
        for start in range(0, len(self), step):
            # Copies, so that a row that is kept does not keep the whole block.
            for row in self[start : start + step]:
                yield row.copy() if isinstance(row, np.ndarray | np.void) else row

    def __getitem__(self, key: Any) -> Any:
        """Read from the shards that an index touches.

        Parameters
        ----------
        key : index
            As for `Dataset.__getitem__`, apart from a region reference.

        Returns
        -------
        ndarray or scalar

        Raises
        ------
        IndexError
            If an integer is out of range.
        OSError
            If a shard has lost rows or changed its type since it was joined.

        Examples
        --------
        >>> f["a"], f["b"] = [[1, 2], [3, 4]], [[5, 6]]
        >>> h5bind.concat([f["a"], f["b"]])[1:, 0]
        array([3, 5])
        """
        items = key if isinstance(key, tuple) else (key,)
        if names := [item for item in items if isinstance(item, str)]:
            others = tuple(item for item in items if not isinstance(item, str))
            return self.fields(names[0] if len(names) == 1 else names)[others]
        try:
            shape = Selection(self.shape, items).shape + self.dtype.shape
        except (TypeError, ValueError, IndexError) as error:
            raise type(error)(f"{error} (in the {self._title()})") from None
        first, rest = keys.with_rows_first(items, self.ndim)
        if isinstance(first, int):
            number, row = self._shards.locate(first % len(self))
            values = self._shard(number)[row, *rest]
            return values.reshape(shape) if any(item is None for item in items) else values
        if 0 in shape:
            return np.zeros(shape, self.dtype.base)
        if isinstance(first, slice):
            values = self._ranges([range(len(self))[first]], rest)
        elif isinstance(first, MultiBlockSlice):
            start, stride, count, block = first.indices(len(self))
            starts = range(start, start + count * stride, stride)
            values = self._ranges([range(start, start + block) for start in starts], rest)
        else:
            values = self._points(first % len(self), rest)
        return values.reshape(shape)

    def _ranges(self, ranges: list[range], rest: tuple[Any, ...]) -> NDArray[Any]:
        item_shape, step = self.shape[1:], ranges[0].step
        rows = slice(None, None, 1 if step > 0 else -1)
        shape = Selection((sum(map(len, ranges)), *item_shape), (rows, *rest)).shape
        before = (slice(None),) * keys.axis_of_rows(step, rest, item_shape)
        parts = [
            (number, (taken, *rest), (*before, slice(done + places.start, done + places.stop)))
            for done, each in zip(range(0, len(self), len(ranges[0])), ranges, strict=False)
            for number, taken, places in self._shards.split_range(each)
        ]
        return self._gathered(shape, parts)

    def _points(self, rows: Rows, rest: tuple[Any, ...]) -> NDArray[Any]:
        rows, rest = keys.as_points(rows, rest)
        parts = []
        for number, own, places in self._shards.split_rows(rows):
            others = (item[places] if isinstance(item, np.ndarray) else item for item in rest)
            parts.append((number, (own, *others), (places,)))
        one = (item[:1] if isinstance(item, np.ndarray) else item for item in (rows, *rest))
        return self._gathered((len(rows), *Selection(self.shape, tuple(one)).shape[1:]), parts)

    def _gathered(self, shape: tuple[int, ...], parts: list[Any]) -> NDArray[Any]:
        """Read parts, each a shard's number, an index into the shard, and one into the result."""
        if len(parts) == 1:
            whole: NDArray[Any] = self._shard(parts[0][0])[parts[0][1]]
            return whole
        values = unset_array(shape + self.dtype.shape, self.dtype.base)

        def read(part: tuple[int, Any, Any]) -> None:
            number, key, place = part
            shard = self._shard(number)
            if type(shard) is Dataset and isinstance(place[-1], slice):
                placer(shard)(key, values[place])
            else:
                values[place] = shard[key]

        read_each(read, parts, values.nbytes)
        return values


class JoinedRagged(Joined):
    """Ragged samples of several groups, read as those of one `Ragged`. `concat` makes it.

    An integer index gives an array. A slice, a list of integers or a mask gives a list of arrays.

    Examples
    --------
    >>> f.create_ragged("a", "int32").extend([[1, 2, 3], [4]])
    >>> f.create_ragged("b", "int32").append([5, 6])
    >>> tokens = h5bind.concat([f["a"], f["b"]])
    >>> len(tokens), [sample.tolist() for sample in tokens[1:]]
    (3, [[4], [5, 6]])
    """

    @property
    def item_shape(self) -> tuple[int, ...]:
        """The shape of a sample without its first axis.

        Examples
        --------
        >>> h5bind.concat([f.create_ragged("clouds", "f4", (3,))]).item_shape
        (3,)
        """
        return self._form.item_shape

    def __repr__(self) -> str:
        return (
            f"<HDF5 {self._title()}: {len(self)} ragged samples of shape "
            f'{(None, *self.item_shape)}, type "{self.dtype.str}">'
        )

    def __iter__(self) -> Iterator[NDArray[Any]]:
        """Iterate over the samples of each shard in turn.

        Examples
        --------
        >>> f.create_ragged("tokens", "i8").extend([[1, 2, 3], [4]])
        >>> [len(sample) for sample in h5bind.concat([f["tokens"], f["tokens"]])]
        [3, 1, 3, 1]
        """
        for number, taken, _ in self._shards.split_range(range(len(self))):
            yield from itertools.islice(self._shards[number], taken.stop)

    def __getitem__(self, key: Any) -> Any:
        """Read one sample, or several.

        Parameters
        ----------
        key : int, slice, list of int, or mask
            Which samples to read.

        Returns
        -------
        ndarray or list of ndarray
            One array for an integer, and otherwise a list.

        Raises
        ------
        IndexError
            If a number is out of range.

        Examples
        --------
        >>> f.create_ragged("tokens", "i8").extend([[1, 2, 3], [4]])
        >>> h5bind.concat([f["tokens"], f["tokens"]])[1:3]
        [array([4]), array([1, 2, 3])]
        """
        try:
            row = chosen_row(key, len(self))
            rows = chosen_rows(key, len(self)) if row is None else range(0)
        except (TypeError, IndexError) as error:
            raise type(error)(f"{error} (in the {self._title()})") from None
        if row is not None:
            number, row = self._shards.locate(row)
            return self._shards[number][row]
        split = self._shards.split_range if isinstance(rows, range) else self._shards.split_rows
        samples = np.empty(len(rows), object)

        def read(part: tuple[int, Any, Any]) -> None:
            number, own, places = part
            samples[places] = np.fromiter(self._shards[number][own], object)

        mean_bytes = self._shards.stored_bytes // max(len(self), 1)
        read_each(read, list(split(rows)), len(rows) * mean_bytes)  # type: ignore[arg-type]
        return samples.tolist()
