"""The one factory that wraps an identifier in its class.

A group opens datasets, and a dataset gives its file, which is a group. So that their modules need
not import each other, each class enters itself here where it is defined.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from h5bind._core.runtime.identifiers import ObjectID
from h5bind._low import h5t

_Class = TypeVar("_Class", bound=type)

# File, Group, Dataset and Datatype, by the class of their identifiers.
classes: dict[type[ObjectID], Any] = {}


def wraps(kind: type[ObjectID]) -> Callable[[_Class], _Class]:
    """Declare the class that stands for identifiers of one kind."""

    def enter(cls: _Class) -> _Class:
        classes[kind] = cls
        return cls

    return enter


def wrap(identifier: ObjectID) -> Any:
    """Return the File, Group, Dataset or Datatype that stands for an identifier."""
    # Only datatypes have identifiers of many classes.
    return (classes.get(type(identifier)) or classes[h5t.TypeID])(identifier)
