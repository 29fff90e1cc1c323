"""What groups, datasets and committed datatypes have in common."""

from __future__ import annotations

import posixpath
from typing import TYPE_CHECKING, Any, SupportsIndex

from h5bind._core.runtime.names import decode_name
from h5bind._high import wrapping
from h5bind._high.attrs import AttributeManager
from h5bind._low import h5f, h5i, h5r

if TYPE_CHECKING:
    from h5bind._core.types.references import Reference
    from h5bind._high.files import File
    from h5bind._high.group import Group
    from h5bind._high.regions import RegionProxy


class HLObject:
    """An object in a file. Two are equal when they stand for the same stored object."""

    def __init__(self, oid: Any) -> None:
        self._id = oid

    @property
    def id(self) -> Any:
        """The low-level identifier."""
        return self._id

    @property
    def file(self) -> File:
        """The file that holds this object."""
        if not self.id:
            raise ValueError("A closed object has no file")
        file: File = wrapping.classes[h5f.FileID](self.id)
        return file

    @property
    def name(self) -> Any:
        """The absolute path: `str`, `bytes` if it is not UTF-8, or None if there is none."""
        path = h5i.get_name(self.id)
        return None if path is None else decode_name(path)

    @property
    def parent(self) -> Group:
        """The group that holds this object under its `name`."""
        path = self.name
        if path is None:
            raise ValueError("An anonymous or closed object has no parent group")
        parent: Group = self.file[posixpath.dirname(path)]
        return parent

    @property
    def ref(self) -> Reference:
        """A reference to this object, which can be stored in the same file."""
        return h5r.create(self.id, b".", h5r.OBJECT)

    @property
    def regionref(self) -> RegionProxy:
        """Makes region references, as in `dataset.regionref[2:5]`, and inspects them."""
        from h5bind._high.regions import RegionProxy

        return RegionProxy(self)

    @property
    def attrs(self) -> AttributeManager:
        """The attributes, as a mapping."""
        return AttributeManager(self)

    def _shown_name(self, *, whole: bool) -> str:
        path = h5i.get_name(self.id)
        if path is None:
            return "(anonymous)"
        return f'"{decode_name(path if whole else posixpath.basename(path))!s}"'

    def _repr_html_(self) -> str | None:
        """The collapsible tree that a notebook shows."""
        from h5bind._tools.inspect.notebook import tree_html

        return tree_html(self) if self else None

    def __hash__(self) -> int:
        return hash(self.id)

    def __eq__(self, other: object) -> bool:
        if hasattr(other, "id"):
            return bool(self.id == other.id)
        return NotImplemented

    def __bool__(self) -> bool:
        return bool(self.id)

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        from h5bind._high import pickling

        if pickling.has_own_way(type(self)):
            return super().__reduce_ex__(protocol)
        return pickling.reduce(self)
