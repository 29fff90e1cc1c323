"""What the files should hold, in dictionaries and NumPy arrays. Nothing here touches a file."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from . import elements
from .comparing import OneOf


class SoftLink(NamedTuple):
    path: str


class ExternalLink(NamedTuple):
    filename: str
    path: str


class Reference(NamedTuple):
    """The value of an attribute that refers to a dataset."""

    target: object
    may_be_null: bool = False


class Source(NamedTuple):
    """A box at the origin of a dataset, which a virtual dataset shows from one of its rows on."""

    filename: str
    path: str
    shape: tuple
    first_row: int

    @property
    def box(self):
        return tuple(map(slice, self.shape))

    @property
    def rows(self):
        return slice(self.first_row, self.first_row + self.shape[0])


class Group:
    def __init__(self):
        self.links = {}  # to a Group, a Dataset, a SoftLink or an ExternalLink
        self.attrs = {}


class Dataset:
    def __init__(self, layout, values=None, sources=()):
        self.layout = layout
        self.sources = sources  # only a virtual dataset has any
        self.attrs = {}
        self.has_storage = values is not None
        self.values = self.filled(layout.shape) if values is None else values

    @property
    def shape(self):
        return self.values.shape

    @property
    def dtype(self):
        return self.values.dtype

    def filled(self, shape):
        return elements.filled(self.layout.type_name, shape, self.layout.fill)

    def resize(self, shape):
        common = tuple(map(slice, np.minimum(shape, self.shape)))
        old, self.values = self.values, self.filled(shape)
        self.values[common] = old[common]


@dataclass
class Contents:
    """Everything in one file."""

    root: Group = field(default_factory=Group)
    unnamed: list = field(default_factory=list)  # copied only because a reference led to them


class Model:
    def __init__(self):
        self.files = {}  # Contents, by file name

    def follow(self, filename, link):
        """Return the file and the object that a link leads to. The object is None if it dangles."""
        if isinstance(link, SoftLink):
            return self.find(filename, link.path)
        if isinstance(link, ExternalLink):
            return self.find(link.filename, link.path)
        return filename, link

    def find(self, filename, path):
        node = self.files[filename].root
        for name in filter(None, path.split("/")):
            link = node.links.get(name) if isinstance(node, Group) else None
            filename, node = self.follow(filename, link)
        return filename, node

    def source_of(self, source):
        return self.find(source.filename, source.path)[1]

    def read(self, dataset):
        """Return all values. The array is the model's own, and not to be changed."""
        for source in dataset.sources:
            dataset.values[source.rows] = self.source_of(source).values[source.box]
        return dataset.values

    def write(self, dataset, key, values, fields=()):
        """Assign `values`, which has the shape of the selection and the type of the dataset."""
        whole = self.read(dataset)
        # By position, since NumPy would take a ragged row for several elements.
        positions = np.arange(whole.size).reshape(whole.shape)[key].reshape(-1)
        flat, values = whole.reshape(-1), values.reshape(-1)
        for name in fields or [...]:
            flat[name][positions] = values[name]
        for source in dataset.sources:
            self.source_of(source).values[source.box] = whole[source.rows]
        dataset.has_storage |= bool(positions.size)

    def describe(self, node):
        """Return what `comparing.contents` should give for an object."""
        if isinstance(node, SoftLink | ExternalLink):
            return f"link to {':'.join(node)}"
        attrs = {name: self._describe_attribute(value) for name, value in node.attrs.items()}
        if isinstance(node, Group):
            members = {name: self.describe(link) for name, link in node.links.items()}
            return {"attrs": attrs, "members": members}
        described = {"attrs": attrs, "shape": node.shape, "values": self.read(node)}
        if node.layout.type_name == "string":
            described["fill"] = node.layout.fill or b""
        return described

    def _describe_attribute(self, value):
        if isinstance(value, np.ndarray):
            return value[()]
        if not isinstance(value, Reference):
            return value
        target = None if value.target is None else self.read(value.target)
        return OneOf([target, None]) if value.may_be_null else target

    def reaches(self, filename, link, group):
        """Whether links of any kind lead from `link` to `group`."""
        filename, node = self.follow(filename, link)
        return node is group or (
            isinstance(node, Group)
            and any(self.reaches(filename, below, group) for below in node.links.values())
        )


def hard_linked(node):
    """Yield an object and all that hard links lead to from it."""
    yield node
    if isinstance(node, Group):
        for link in node.links.values():
            if isinstance(link, Group | Dataset):
                yield from hard_linked(link)


def objects_in(contents):
    return [*hard_linked(contents.root), *contents.unnamed]
