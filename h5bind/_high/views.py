"""Views of a dataset that change how it is read or indexed."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from h5bind._core.routes import reading, writing
from h5bind._core.selection.multiblock import MultiBlockSlice
from h5bind._core.types.empty import Empty
from h5bind._high.mpi.marks import collective_in_block

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    from h5bind._high.dataset import Dataset

_BASIC_INDICES = (slice, int, type(Ellipsis), np.integer)


def refuse_to_share(reader: object, copy: bool | None) -> None:
    """Raise what NumPy expects of an `__array__` that cannot avoid a copy."""
    if copy is False:
        raise ValueError(
            f"{type(reader).__name__}.__array__ received copy=False, but memory allocation "
            "cannot be avoided when reading from a file"
        )


def numpy_index(shape: tuple[int, ...], key: Any) -> Any:
    """Return an index that selects from an array of `shape` what `key` would from a dataset."""
    items = key if isinstance(key, tuple) else (key,)
    others = [item for item in items if not isinstance(item, _BASIC_INDICES)]
    if not others:
        return key
    lists = [item for item in others if not isinstance(item, MultiBlockSlice)]
    if len(lists) > 1 or any(np.ndim(item) != 1 for item in lists):
        return key
    if not any(isinstance(item, int | np.integer | MultiBlockSlice) for item in items):
        return key
    if lists and any(isinstance(item, slice) and (item.step or 1) < 0 for item in items):
        return key  # which h5py refuses, like an unsorted list, so NumPy's rules apply

    gap = next((at for at, item in enumerate(items) if item is Ellipsis), len(items))
    before, after = items[:gap], items[gap + 1 :]
    items = before + (slice(None),) * (len(shape) - len(before) - len(after)) + after
    lines = [_positions(length, item) for length, item in zip(shape, items, strict=True)]
    kept = [line for line in lines if line.ndim]
    if lists and any((np.diff(line) <= 0).any() for line in kept):
        return key
    crossed = iter(np.ix_(*kept))
    return tuple(next(crossed) if line.ndim else line for line in lines)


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
        """The dtype of what is read."""

    @abstractmethod
    def __getitem__(self, key: Any) -> Any: ...

    @property
    def shape(self) -> tuple[int, ...]:
        """The dataset's shape."""
        return self._dset.shape

    @property
    def ndim(self) -> int:
        """The dataset's number of dimensions."""
        return self._dset.ndim

    @property
    def size(self) -> int:
        """The dataset's number of elements."""
        return self._dset.size

    def __len__(self) -> int:
        return len(self._dset)

    def follow(self, timeout: float | None = None) -> Iterator[NDArray[Any]]:
        """Do `Dataset.follow`, with the values of this view."""
        from h5bind._high import following

        return following.follow(self._dset, self, timeout)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        refuse_to_share(self, copy)
        return np.asarray(self[...], dtype)


class AsTypeView(AbstractView):
    """What `Dataset.astype` returns."""

    def __init__(self, dset: Dataset, dtype: DTypeLike) -> None:
        super().__init__(dset)
        self._dtype: np.dtype[Any] = np.dtype(dtype)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    def __getitem__(self, key: Any) -> Any:
        return self._dset.__getitem__(key, self._dtype)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        refuse_to_share(self, copy)
        return self._dset.__array__(self._dtype if dtype is None else dtype)


class AsStrView(AbstractView):
    """What `Dataset.asstr` returns."""

    def __init__(self, dset: Dataset, encoding: str, errors: str = "strict") -> None:
        super().__init__(dset)
        self.encoding = encoding
        self.errors = errors

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(object)

    @collective_in_block(writes=False, of_view=True)
    def __getitem__(self, key: Any) -> Any:
        values = self._dset._read(key, text=(self.encoding, self.errors))
        if isinstance(values, bytes):
            return values.decode(self.encoding, self.errors)
        if isinstance(values, str | Empty):
            return values
        if values.dtype.kind == "O":
            return values.view(self.dtype)  # no longer to be taken for stored strings
        decoded = [item.decode(self.encoding, self.errors) for item in values.ravel().tolist()]
        return np.array(decoded, object).reshape(values.shape)


class FieldsView(AbstractView):
    """What `Dataset.fields` returns."""

    def __init__(self, dset: Dataset, prior_dtype: np.dtype[Any], names: Any) -> None:
        super().__init__(dset)
        self._names = names if isinstance(names, str) else tuple(names)
        if prior_dtype.names is None:
            raise ValueError("Field names only allowed for compound types")
        listed = (names,) if isinstance(names, str) else self._names
        for name in listed:
            if name not in prior_dtype.names:
                raise ValueError(f"Field {name} does not appear in this type: {prior_dtype.names}")
        self._record = np.dtype([(name, prior_dtype[name]) for name in listed])

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._record[0] if isinstance(self._names, str) else self._record

    def __getitem__(self, key: Any) -> Any:
        return self._dset._read(key, dtype=self._record, fields=self._names)


class OrthogonalIndex:
    """What `Dataset.oindex` is."""

    def __init__(self, dset: Dataset) -> None:
        self._dset = dset

    @collective_in_block(writes=False, of_view=True)
    def __getitem__(self, key: Any) -> Any:
        return reading.read(self._dset.id, key, orthogonal=True)

    @collective_in_block(writes=True, of_view=True)
    def __setitem__(self, key: Any, value: Any) -> None:
        writing.write(self._dset.id, key, value, orthogonal=True)
