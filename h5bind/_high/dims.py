"""Dimension scales: labels and coordinate datasets for the axes of a dataset."""

from __future__ import annotations

import operator
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from h5bind._core.runtime.errors import describe_object
from h5bind._core.runtime.names import decode_name, encode_name
from h5bind._core.runtime.warning_types import H5pyDeprecationWarning
from h5bind._high.mpi.marks import collective
from h5bind._high.operations import paths
from h5bind._high.wrapping import wrap
from h5bind._low import h5d, h5ds

if TYPE_CHECKING:
    from h5bind._high.dataset import Dataset


def _with_axis(proxy: DimensionProxy, given: dict[str, Any]) -> dict[str, Any]:
    return given | {"axis": proxy._dimension}


class DimensionProxy:
    """One axis of a dataset: its label, and its scales by position or by name."""

    def __init__(self, id_: h5d.DatasetID, dimension: int) -> None:
        self._id = id_
        self._dimension = dimension

    @property
    def label(self) -> Any:
        """The name of the axis, or "" if it has none."""
        return decode_name(h5ds.get_label(self._id, self._dimension) or b"")

    @label.setter
    @collective("label an axis of", _with_axis)
    def label(self, label: str | bytes) -> None:
        self._check_writable("label")
        h5ds.set_label(self._id, self._dimension, encode_name(label))

    @collective("attach a scale to", _with_axis)
    def attach_scale(self, dset: Dataset) -> None:
        """Make `dset` a scale of this axis."""
        self._check_writable("attach a scale to")
        h5ds.attach_scale(self._id, dset.id, self._dimension)

    @collective("detach a scale from", _with_axis)
    def detach_scale(self, dset: Dataset) -> None:
        """Undo `attach_scale`."""
        self._check_writable("detach a scale from")
        h5ds.detach_scale(self._id, dset.id, self._dimension)

    def values(self) -> list[Dataset]:
        """Return the scales."""
        scales: list[h5d.DatasetID] = []
        if len(self):  # libhdf5 refuses to iterate over none
            h5ds.iterate(self._id, self._dimension, scales.append, 0)
        return [wrap(scale) for scale in scales]

    def items(self) -> list[tuple[Any, Dataset]]:
        """Return the scales, each with the name that `make_scale` gave it."""
        return [(decode_name(h5ds.get_scale_name(s.id) or b""), s) for s in self.values()]

    def keys(self) -> list[Any]:
        """Return the names of the scales."""
        return [name for name, _ in self.items()]

    def __getitem__(self, item: int | str | bytes) -> Dataset:
        if not len(self):
            raise RuntimeError(f"{self._describe()} has no scales")
        if isinstance(item, str | bytes):
            wanted = decode_name(encode_name(item))
            for name, scale in self.items():
                if name == wanted:
                    return scale
            raise KeyError(f"{self._describe()} has no scale {item!r}, only {self.keys()}")
        scales = self.values()
        if not -len(scales) <= operator.index(item) < len(scales):
            raise IndexError(f"{self._describe()} has {len(scales)} scales, so none at {item}")
        return scales[item]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.keys())

    def __len__(self) -> int:
        return h5ds.get_num_scales(self._id, self._dimension)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, DimensionProxy):
            return NotImplemented
        return (self._id, self._dimension) == (other._id, other._dimension)

    def __hash__(self) -> int:
        return hash((self._id, self._dimension))

    def __repr__(self) -> str:
        if not self._id:
            return "<Dimension of closed HDF5 dataset>"
        return f'<"{self.label}" dimension {self._dimension} of HDF5 dataset at {id(self._id)}>'

    def _describe(self) -> str:
        return f"Axis {self._dimension} of {describe_object(self._id)}"

    def _check_writable(self, action: str) -> None:
        # libhdf5's dimension scale functions fail without saying why.
        if cause := paths.why_unwritable(self._id):
            action = f"{action} axis {self._dimension}"
            raise paths.failure(RuntimeError, action, self._id, None, cause)


class DimensionManager:
    """The axes of a dataset, as a sequence."""

    def __init__(self, parent: Dataset) -> None:
        self._id = parent.id

    def __getitem__(self, index: int) -> DimensionProxy:
        rank = len(self)
        if not -rank <= operator.index(index) < rank:
            raise IndexError(f"Index {index} out of range: {describe_object(self._id)} is {rank}-D")
        return DimensionProxy(self._id, operator.index(index) % rank)

    def __len__(self) -> int:
        return int(self._id.rank)

    def __iter__(self) -> Iterator[DimensionProxy]:
        return (DimensionProxy(self._id, axis) for axis in range(len(self)))

    def __repr__(self) -> str:
        if not self._id:
            return "<Dimensions of closed HDF5 dataset>"
        return f"<Dimensions of HDF5 object at {id(self._id)}>"

    def create_scale(self, dset: Dataset, name: str = "") -> None:
        """Deprecated: call `dset.make_scale(name)`."""
        warnings.warn(
            "dims.create_scale(dataset, name) is deprecated: call dataset.make_scale(name)",
            H5pyDeprecationWarning,
            stacklevel=2,
        )
        dset.make_scale(name)
