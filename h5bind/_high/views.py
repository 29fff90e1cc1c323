"""Views of a dataset that change how it is read or indexed."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from h5bind._core.routes import reading, writing
from h5bind._core.runtime.errors import describe_object
from h5bind._core.selection.multiblock import MultiBlockSlice
from h5bind._core.types.empty import Empty
from h5bind._high.mpi.marks import collective_in_block

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    from h5bind._high.dataset import Dataset

_BASIC_INDICES = (slice, int, type(Ellipsis))


def refuse_to_share(reader: object, copy: bool | None) -> None:
    """Raise what NumPy expects of an `__array__` that cannot avoid a copy."""
    if copy is False:
        raise ValueError(
            f"{type(reader).__name__}.__array__ received copy=False, but memory allocation "
            "cannot be avoided when reading from a file"
        )


def numpy_index(shape: tuple[int, ...], key: Any) -> Any:
    """Return an index that selects from an array of `shape` what `key` would from a dataset.

    It gives an array, even of one element.
    """
    key = tuple(map(_plain_item, key)) if isinstance(key, tuple) else _plain_item(key)
    items = key if isinstance(key, tuple) else (key,)
    others = [item for item in items if not isinstance(item, _BASIC_INDICES)]
    if not others:
        return items if any(item is Ellipsis for item in items) else (*items, ...)
    lists = [item for item in others if not isinstance(item, MultiBlockSlice)]
    if len(lists) > 1 or any(np.ndim(item) != 1 for item in lists):
        return key
    if not any(isinstance(item, int | MultiBlockSlice) for item in items):
        return key
    if lists and any(isinstance(item, slice) and (item.step or 1) < 0 for item in items):
        return key  # h5py refuses negative steps, so NumPy's rules apply

    gap = next((at for at, item in enumerate(items) if item is Ellipsis), len(items))
    before, after = items[:gap], items[gap + 1 :]
    items = before + (slice(None),) * (len(shape) - len(before) - len(after)) + after
    lines = [_positions(length, item) for length, item in zip(shape, items, strict=True)]
    kept = [line for line in lines if line.ndim]
    if lists and any((np.diff(line) <= 0).any() for line in kept):
        return key
    crossed = iter(np.ix_(*kept))
    return tuple(next(crossed) if line.ndim else line for line in lines)


def _plain_item(item: Any) -> Any:
    """To a dataset, True and a 0-D array are integers, and a tuple is a list."""
    try:
        return int(operator.index(item))
    except TypeError:
        return list(item) if isinstance(item, tuple) else item


def broadcast_into(target: NDArray[Any], values: Any, stored: np.dtype[Any]) -> None:
    """Assign what was read from a dataset of the type `stored`, but no field that it lacks."""
    if target.dtype.names and (names := stored.base.names):
        for name in target.dtype.names:
            if name in names:
                broadcast_into(target[name], values[name], stored.base[name])
    elif target.dtype.kind == "O" and isinstance(values, np.ndarray) and values.dtype.kind != "O":
        row = np.empty((), object)  # one ragged row, which is not to be taken apart
        row[()] = values
        target[...] = row
    else:
        target[...] = values


def _positions(length: int, item: Any) -> Any:
    if not isinstance(item, MultiBlockSlice):
        return np.arange(length)[item]
    start, stride, count, block = item.indices(length)
    return np.add.outer(start + stride * np.arange(count), np.arange(block)).ravel()


class AbstractView(ABC):
    """Has a dataset's shape, and reads from it when indexed."""

    def __init__(self, dset: Dataset) -> None:
        self._dset = dset

    @property
    @abstractmethod
    def dtype(self) -> np.dtype[Any]:
        """The dtype of what is read.

        Examples
        --------
        >>> f.create_dataset("x", (4, 5), "i2").astype("f4").dtype
        dtype('float32')
        """

    @abstractmethod
    def __getitem__(self, key: Any) -> Any: ...

    @property
    def shape(self) -> tuple[int, ...]:
        """The dataset's shape.

        Examples
        --------
        >>> f.create_dataset("x", (4, 5), "i2").astype("f4").shape
        (4, 5)
        """
        return self._dset.shape

    @property
    def ndim(self) -> int:
        """The dataset's number of axes.

        Examples
        --------
        >>> f.create_dataset("x", (4, 5), "i2").astype("f4").ndim
        2
        """
        return self._dset.ndim

    @property
    def size(self) -> int:
        """The dataset's number of elements.

        Examples
        --------
        >>> f.create_dataset("x", (4, 5), "i2").astype("f4").size
        20
        """
        return self._dset.size

    def __len__(self) -> int:
        """Return the length of the dataset's first axis.

        Examples
        --------
        >>> len(f.create_dataset("x", (4, 5), "i2").astype("f4"))
        4
        """
        return len(self._dset)

    def follow(self, timeout: float | None = None) -> Iterator[NDArray[Any]]:
        """Do `Dataset.follow`, with the values that this view reads.

        Parameters
        ----------
        timeout : float, optional
            How many seconds to wait for a new row; for ever by default.

        Yields
        ------
        ndarray
            A block of rows.

        Examples
        --------
        >>> log = f.append("log", ["start", "stop"])
        >>> next(log.asstr().follow(timeout=1)).tolist()
        ['start', 'stop']
        """
        from h5bind._high import following

        return following.follow(self._dset, self, timeout)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """Read the whole view. NumPy calls this, as in `np.asarray(view)`.

        Parameters
        ----------
        dtype, copy : optional
            As for `Dataset.__array__`.

        Examples
        --------
        >>> f["names"] = ["Ada", "Emmy"]
        >>> np.asarray(f["names"].asstr())
        array(['Ada', 'Emmy'], dtype=object)
        """
        refuse_to_share(self, copy)
        return np.asarray(self[...], dtype)


class AsTypeView(AbstractView):
    """What `Dataset.astype` returns: index it to read the dataset as another type.

    Examples
    --------
    >>> f["x"] = [1, 2]
    >>> f["x"].astype("f4")[:]
    array([1., 2.], dtype=float32)
    """

    def __init__(self, dset: Dataset, dtype: DTypeLike) -> None:
        super().__init__(dset)
        self._dtype: np.dtype[Any] = np.dtype(dtype)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    def __getitem__(self, key: Any) -> Any:
        """Read a part of the dataset, converted to this view's dtype.

        Parameters
        ----------
        key : index
            As for `Dataset.__getitem__`.

        Raises
        ------
        ConversionError
            If the stored type cannot be converted to that one.

        Examples
        --------
        >>> f["x"] = [1, 2, 3]
        >>> f["x"].astype("f4")[1:]
        array([2., 3.], dtype=float32)
        """
        return self._dset.__getitem__(key, self._dtype)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        refuse_to_share(self, copy)
        return self._dset.__array__(self._dtype if dtype is None else dtype)


class AsStrView(AbstractView):
    """What `Dataset.asstr` returns: index it to read strings as `str`.

    Examples
    --------
    >>> f["title"] = "First light"
    >>> f["title"].asstr()[()]
    'First light'
    """

    def __init__(self, dset: Dataset, encoding: str, errors: str = "strict") -> None:
        super().__init__(dset)
        self.encoding = encoding
        self.errors = errors

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(object)

    @collective_in_block(writes=False, of_view=True)
    def __getitem__(self, key: Any) -> Any:
        """Read a part of the dataset: one `str`, or an array of them with the dtype `object`.

        Parameters
        ----------
        key : index
            As for `Dataset.__getitem__`.

        Raises
        ------
        UnicodeDecodeError
            If the bytes are not in the view's encoding, and `errors` is "strict".

        Examples
        --------
        >>> f["names"] = ["Ada", "Emmy", "Lise"]
        >>> f["names"].asstr()[1:]
        array(['Emmy', 'Lise'], dtype=object)
        """
        values = self._dset._read(key, text=(self.encoding, self.errors))
        if isinstance(values, bytes):
            return values.decode(self.encoding, self.errors)
        if isinstance(values, str | Empty):
            return values
        if values.dtype.kind == "O":
            return values.view(self.dtype)  # drop the metadata that marks HDF5 strings
        decoded = [item.decode(self.encoding, self.errors) for item in values.ravel().tolist()]
        return np.array(decoded, object).reshape(values.shape)


class FieldsView(AbstractView):
    """What `Dataset.fields` returns: index it to read some fields of the records.

    Examples
    --------
    >>> f["events"] = np.zeros(4, [("id", "i4"), ("x", "f8"), ("y", "f8")])
    >>> f["events"].fields(["x", "y"]).dtype.names
    ('x', 'y')
    """

    def __init__(self, dset: Dataset, prior_dtype: np.dtype[Any], names: Any) -> None:
        super().__init__(dset)
        self._names = names if isinstance(names, str) else tuple(names)
        if prior_dtype.names is None:
            raise ValueError(
                f"Field names only allowed for compound types, but {describe_object(dset.id)} "
                f"holds {prior_dtype}"
            )
        listed = (names,) if isinstance(names, str) else self._names
        for name in listed:
            if name not in prior_dtype.names:
                raise ValueError(f"Field {name} does not appear in this type: {prior_dtype.names}")
        self._record = np.dtype([(name, prior_dtype[name]) for name in listed])

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._record[0] if isinstance(self._names, str) else self._record

    def __getitem__(self, key: Any) -> Any:
        """Read this view's fields of a part of the dataset.

        Parameters
        ----------
        key : index
            As for `Dataset.__getitem__`.

        Examples
        --------
        >>> f["events"] = np.array([(1, 0.5), (2, 1.5)], [("id", "i4"), ("mass", "f8")])
        >>> f["events"].fields("mass")[1:]
        array([1.5])
        """
        return self._dset._read(key, dtype=self._record, fields=self._names)


class OrthogonalIndex:
    """What `Dataset.oindex` gives: indexing in which each list selects along its own axis.

    Examples
    --------
    >>> f.create_dataset("x", (10, 20, 30), "f4").oindex[[0, 5], :, [1, 2, 3]].shape
    (2, 20, 3)
    """

    def __init__(self, dset: Dataset) -> None:
        self._dset = dset

    @collective_in_block(writes=False, of_view=True)
    def __getitem__(self, key: Any) -> Any:
        """Read where the selections along the axes cross. The axes stay in their order.

        Parameters
        ----------
        key : index
            For each axis an integer, a slice, a 1-D list of integers in any order, or a mask.

        Returns
        -------
        ndarray or scalar

        Raises
        ------
        IndexError
            If an index is out of range, or a list has more than one axis.

        Examples
        --------
        >>> f["x"] = np.arange(12).reshape(3, 4)
        >>> f["x"].oindex[[2, 0], [1, 3]].tolist()
        [[9, 11], [1, 3]]
        """
        return reading.read(self._dset.id, key, orthogonal=True)

    @collective_in_block(writes=True, of_view=True)
    def __setitem__(self, key: Any, value: Any) -> None:
        """Write where the selections along the axes cross.

        Parameters
        ----------
        key : index
            As for reading.
        value : array-like
            It is broadcast, and errors are raised, as by `Dataset.__setitem__`.

        Examples
        --------
        >>> x = f.create_dataset("x", (2, 3), "i8")
        >>> x.oindex[[0, 1], [0, 2]] = 7
        >>> x[:].tolist()
        [[7, 0, 7], [7, 0, 7]]
        """
        writing.write(self._dset.id, key, value, orthogonal=True)
