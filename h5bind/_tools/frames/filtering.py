"""`Table.where`: testing each block of rows, and the arrays that the test is given."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from h5bind._tools.frames import numpy_values
from h5bind._tools.frames.layout import Column
from h5bind._tools.frames.numpy_values import Array
from h5bind._tools.frames.scanning import RowBlock, Scan


def where(scan: Scan, test: Callable[[TestedRows], Any], results: Sequence[Column]) -> Array:
    """Do `Table.where`."""
    found: dict[str, list[Array]] = {column.name: [] for column in results}

    def keep(block: RowBlock, positions: Array) -> None:
        for column in results:
            found[column.name].append(block.readable(column, positions))

    count = 0
    for block in scan.blocks():
        positions = np.flatnonzero(_checked_mask(test(TestedRows(block)), block))
        if len(positions):
            keep(block, positions)
            count += len(positions)
    if not count:
        keep(RowBlock(scan, slice(0, 0)), np.empty(0, np.intp))
    joined = {name: _joined(found.pop(name)) for name in list(found)}
    return numpy_values.records(joined, (count,))


def _checked_mask(result: Any, block: RowBlock) -> Array:
    mask = np.asarray(np.ma.filled(result, False))
    if mask.shape != (len(block),) or (mask.dtype != bool and mask.size):
        raise block.scan.layout.refusal(
            f"the test must return one bool for each of the {len(block):,} rows of a block, "
            f"but gave {mask.dtype} of the shape {mask.shape}",
            TypeError,
        )
    return mask


def _joined(parts: list[Array]) -> Array:
    join: Any = np.ma.concatenate if np.ma.isMaskedArray(parts[0]) else np.concatenate
    joined: Array = join(parts)
    return joined


def _unmasked(operator: str, result_of_gap: bool) -> Any:
    def compare(self: Any, other: Any) -> Any:
        return np.ma.filled(getattr(np.ma.MaskedArray, operator)(self, other), result_of_gap)

    return compare


class _Gaps(np.ma.MaskedArray[Any, Any]):
    """A masked column whose missing values compare like NaN.

    With NumPy's rules, `(rows["a"] > 0) | (rows["b"] > 0)` would be masked wherever `a` is.
    """

    __eq__, __ne__ = _unmasked("__eq__", False), _unmasked("__ne__", True)
    __lt__, __le__ = _unmasked("__lt__", False), _unmasked("__le__", False)
    __gt__, __ge__ = _unmasked("__gt__", False), _unmasked("__ge__", False)

    def __or__(self, other: Any) -> Any:
        if self.dtype != bool:
            return super().__or__(other)
        return self.filled(False) | np.ma.filled(other, False)

    def __and__(self, other: Any) -> Any:
        if self.dtype != bool:
            return super().__and__(other)
        return self.filled(False) & np.ma.filled(other, False)

    __ror__, __rand__, __ior__, __iand__ = __or__, __and__, __or__, __and__

    def __invert__(self) -> Any:
        inverted: Any = np.invert(self)
        # `plain &= inverted` ignores the mask, so what lies beneath it must stay false.
        inverted.data[np.ma.getmaskarray(inverted)] = 0
        return inverted


class _Labels(np.ndarray[Any, Any]):
    """A column that may hold text, and raises if that is compared with bytes or a number.

    NumPy would just find no match. The slip is easy to make, since a Dataset gives text as bytes
    and an enum as numbers.
    """

    def _require_comparable(self, other: Any) -> None:
        if isinstance(other, bytes | numbers.Number) and any(
            isinstance(each, str) for each in self.flat
        ):
            raise TypeError(
                f"A table gives text, enums and decimals as str, so no row can equal {other!r}"
            )

    def __eq__(self, other: Any) -> Any:
        self._require_comparable(other)
        return np.asarray(self) == other

    def __ne__(self, other: Any) -> Any:
        self._require_comparable(other)
        return np.asarray(self) != other


class TestedRows:
    """What the test of `Table.where` gets: `rows["name"]` reads a column of a block."""

    def __init__(self, block: RowBlock) -> None:
        self._block = block
        self._columns: dict[str, Array] = {}

    def __len__(self) -> int:
        return len(self._block)

    def __getitem__(self, name: str) -> Array:
        scan = self._block.scan
        if not isinstance(name, str):
            raise TypeError(f"A block of rows is indexed by the name of a column, not by {name!r}")
        if name not in self._columns:
            (column,) = scan.layout.chosen([name])
            if all(column is not each for each in scan.columns):
                raise KeyError(f"The column {name!r} is not among those that were chosen")
            # Read-only, since the rows that match are taken from the same memory.
            values = self._block.readable(column)
            if np.ma.isMaskedArray(values):
                if values.dtype == bool:  # `plain &= values` sees what lies beneath the mask
                    values = np.ma.masked_array(np.ma.filled(values, False), np.ma.getmask(values))
                values = values.view(_Gaps)
            else:
                values = values.view(_Labels if values.dtype.kind in "UO" else np.ndarray)
            self._columns[name] = values
            values.flags.writeable = False
        return self._columns[name]
