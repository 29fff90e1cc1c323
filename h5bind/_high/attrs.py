"""The attributes of an object, as a mapping."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from h5bind._core.routes import attributes
from h5bind._core.runtime.names import encode_name
from h5bind._high.mpi.marks import collective, renamed
from h5bind._high.name_mapping import NameMapping
from h5bind._high.operations.creation import stored_type
from h5bind._low import h5a

if TYPE_CHECKING:
    from h5bind._high.base import HLObject


class AttributeManager(NameMapping):
    """Small named values on a group, dataset or datatype: what its `attrs` is.

    An attribute is read and written whole. Text comes back as `str`, a scalar as a NumPy scalar.
    """

    def __init__(self, parent: HLObject) -> None:
        self._id = parent.id

    def __getitem__(self, name: str | bytes) -> Any:
        # Through h5a.open, which h5netcdf's tests replace to count the reads.
        return attributes.value_of(h5a.open(self._id, encode_name(name)))

    @collective("set an attribute of")
    def __setitem__(self, name: str | bytes, value: Any) -> None:
        self.create(name, data=value)

    @collective("delete an attribute of")
    def __delitem__(self, name: str | bytes) -> None:
        h5a.delete(self._id, encode_name(name))

    def __contains__(self, name: Any) -> bool:
        return attributes.exists(self._id, name)

    def __len__(self) -> int:
        return h5a.get_num_attrs(self._id)

    def __iter__(self) -> Iterator[Any]:
        return iter(attributes.names(self._id))

    def __reversed__(self) -> Iterator[Any]:
        return reversed(attributes.names(self._id))

    def get_id(self, name: str | bytes) -> h5a.AttrID:
        """Return an attribute's low-level identifier, which has its shape and dtype."""
        return h5a.open(self._id, encode_name(name))

    @collective("set an attribute of", renamed(data="value"))
    def create(self, name: str | bytes, data: Any, shape: Any = None, dtype: Any = None) -> None:
        """Make an attribute, of the data's shape and dtype unless others are given.

        One of the same name is replaced, or stays as it was if that fails.
        """
        datatype, dtype = (None, None) if dtype is None else stored_type(dtype)
        attributes.create(self._id, name, data, shape, dtype, datatype)

    @collective("modify an attribute of")
    def modify(self, name: str | bytes, value: Any) -> None:
        """Set an attribute's value, keeping its type and shape; create it if there is none."""
        if name in self:
            attributes.modify(self._id, name, value)
        else:
            self[name] = value

    def __repr__(self) -> str:
        if not self._id:
            return "<Attributes of closed HDF5 object>"
        return f"<Attributes of HDF5 object at {id(self._id)}>"
