"""Copying a file object by object, which leaves its unused space behind.

The first pass makes every object and link. The second fills in attributes and values, when each
reference has a copy of its target to point to.
"""

from __future__ import annotations

import enum
import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from h5bind._high.base import HLObject
from h5bind._high.dataset import Dataset
from h5bind._high.datatype import Datatype
from h5bind._high.files import File
from h5bind._high.group import Group
from h5bind._low import _copying, h5a, h5d, h5f, h5g, h5l, h5o, h5p, h5t
from h5bind._low._chunk_queries import written_origins
from h5bind._tools import blocks
from h5bind._tools.output import whole_output
from h5bind._tools.progress import Progress, no_progress
from h5bind._tools.storage import (
    KeptAsItIs,
    Storage,
    has_references,
    has_reusable_filters,
    new_creation_list,
)
from h5bind._tools.survey import Entry, survey
from h5bind._tools.text import counted, decoded


@dataclass(frozen=True)
class Repacked:
    objects: int
    bytes_before: int
    bytes_after: int


class _Method(enum.Enum):
    """How a dataset's data gets into the copy."""

    WITH_OBJECT = enum.auto()  # libhdf5 has copied it, or it lies in other files
    CHUNKS = enum.auto()  # as they are stored, without being decoded
    VALUES = enum.auto()


def repack(
    source: str | os.PathLike[str],
    target: str | os.PathLike[str],
    storage: Storage,
    *,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Repacked:
    """Write a copy of `source`, which may also be the `target`."""
    # The source stays open, and so locked against writers, until the copy has taken its name.
    with File(source) as old, whole_output(target, overwrite=overwrite) as draft:
        bytes_before = os.path.getsize(source)
        with _create_like(old, draft) as new:
            copier = _Copier(old, new, storage, progress)
            copier.make_objects()
            copier.fill_objects()
        _copy_user_block(source, draft, old.userblock_size)
        moved = Path(source).resolve().parent != draft.parent
        if moved and copier.relative_names:
            _warn(
                f"the copy is in another folder, and names {min(copier.relative_names)!r} "
                "by a relative path"
            )
    return Repacked(len(copier.addresses), bytes_before, os.path.getsize(target))


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)


def _create_like(old: File, path: Path) -> File:
    fcpl = old.id.get_create_plist()
    superblock_version = fcpl.get_version()[0]
    _track_like(fcpl, h5g.open(old.id, b"/").get_create_plist())
    fapl = h5p.create(h5p.FILE_ACCESS)
    oldest = h5f.LIBVER_V110 if superblock_version >= 3 else h5f.LIBVER_V18
    fapl.set_libver_bounds(oldest, h5f.LIBVER_LATEST)
    return File(h5f.create(path, h5f.ACC_TRUNC, fcpl, fapl))


def _track_like(new: Any, old: Any) -> Any:
    """Carry over what keeps its order. Timestamps cannot be set, and are left out."""
    new.set_attr_creation_order(old.get_attr_creation_order())
    if isinstance(old, h5p.PropGCID):
        new.set_link_creation_order(old.get_link_creation_order())
    new.set_obj_track_times(False)
    return new


def _copy_user_block(source: str | os.PathLike[str], target: Path, size: int) -> None:
    with open(source, "rb") as old, open(target, "r+b") as new:
        for start in range(0, size, blocks.BLOCK_BYTES):
            new.write(old.read(min(blocks.BLOCK_BYTES, size - start)))


class _Copier:
    def __init__(self, old: File, new: File, storage: Storage, progress: Progress) -> None:
        self.old, self.new, self.storage, self.progress = old, new, storage, progress
        self.addresses: dict[int, int] = {}
        self.values = _copying.ValueCopier(self.addresses)
        self.paths: list[tuple[bytes, _Method | None]] = []
        # Committed types, which need not have a name, by their old address: original and copy.
        self.types: dict[int, tuple[h5t.TypeID, h5t.TypeID]] = {}
        self.relative_names: set[str] = set()
        self.ranks: set[int] = set()
        self.done = self.total = 0

    # ---- Objects and links ----

    def make_objects(self) -> None:
        groups: list[h5g.GroupID] = []  # the copies of those that lead to the entry
        for entry in survey(self.old):
            del groups[entry.depth :]
            made = self._make(entry, groups[-1]) if groups else h5g.open(self.new.id, b"/")
            if made is not None:
                self.addresses[entry.address] = _copying.address_of(made)
            if isinstance(made, h5g.GroupID):
                self.paths.append((entry.path, None))
                groups.append(made)
                entry.enter()
            self.progress(0, None)
        chunks = self.storage.chunks
        if isinstance(chunks, tuple) and len(chunks) not in self.ranks:
            raise ValueError(f"No dataset has as many axes as the chunks {chunks}")

    def _make(self, entry: Entry, group: h5g.GroupID) -> Any:
        """Make a link, and return the object that was made for it, if any."""
        assert entry.parent is not None
        name, lcpl = entry.name, None
        if entry.parent.id.links.get_info(name).cset == h5t.CSET_UTF8:
            lcpl = h5p.create(h5p.LINK_CREATE)
            lcpl.set_char_encoding(h5t.CSET_UTF8)
        if not entry.is_new_object:
            self._make_link(entry, group, lcpl)
            return None
        original = entry.open()
        if isinstance(original, Group):
            gcpl = _track_like(h5p.create(h5p.GROUP_CREATE), original.id.get_create_plist())
            return h5g.create(group, name, lcpl, gcpl)
        if isinstance(original, Datatype):
            h5o.link(self._type_for(original.id), group, name, lcpl)
            return None
        return self._make_dataset(entry, group, lcpl)

    def _make_link(self, entry: Entry, group: h5g.GroupID, lcpl: h5p.PropLCID | None) -> None:
        if entry.first_path is not None:
            group.links.create_hard(entry.name, self.new.id, entry.first_path, lcpl)
        elif entry.link_type == h5l.TYPE_SOFT:
            group.links.create_soft(entry.name, entry.link_value(), lcpl)
        elif entry.link_type == h5l.TYPE_EXTERNAL:
            file, path = entry.link_value()
            self._note_file(os.fsdecode(file))
            group.links.create_external(entry.name, file, path, lcpl)
        else:
            value = entry.link_value()
            _copying.create_custom_link(group, entry.name, entry.link_type, value, lcpl)

    def _note_file(self, name: str) -> None:
        if name != "." and not os.path.isabs(name):
            self.relative_names.add(name)

    def _make_dataset(self, entry: Entry, group: h5g.GroupID, lcpl: h5p.PropLCID | None) -> Any:
        dataset: Dataset = entry.open()
        self.ranks.add(dataset.ndim)
        try:
            dcpl = new_creation_list(dataset, self.storage)
        except KeptAsItIs as reason:
            _warn(f"{decoded(entry.path)} is copied as it is: {reason}")
            dcpl = None
        method = _Method.VALUES if dcpl else _method_for_same_storage(dataset)
        self.paths.append((entry.path, method))
        if method is not _Method.WITH_OBJECT:
            self.total += dataset.nbytes
            dcpl = dcpl or dataset.id.get_create_plist()
            dcpl.set_obj_track_times(False)
            datatype = self._type_for(dataset.id.get_type())
            return h5d.create(group, entry.name, datatype, dataset.id.get_space(), dcpl, lcpl)
        if dataset.is_virtual:
            dcpl = dataset.id.get_create_plist()
            for index in range(dcpl.get_virtual_count()):
                self._note_file(dcpl.get_virtual_filename(index))
        options = h5p.create(h5p.OBJECT_COPY)
        options.set_copy_object(h5o.COPY_WITHOUT_ATTR_FLAG)
        h5o.copy(self.old.id, entry.path, group, entry.name, options, lcpl)
        return h5o.open(group, entry.name)

    def _type_for(self, datatype: h5t.TypeID) -> h5t.TypeID:
        """Return the type for the copy: a committed type is shared there as it is here."""
        if not datatype.committed():
            return datatype
        address = _copying.address_of(datatype)
        if address not in self.types:
            copy = datatype.copy()
            tcpl = datatype.get_create_plist()
            tcpl.set_obj_track_times(False)
            _copying.commit_unnamed(self.new.id, copy, tcpl)
            self.types[address] = datatype, copy
            self.addresses[address] = _copying.address_of(copy)
        return self.types[address][1]

    # ---- Attributes and values ----

    def fill_objects(self) -> None:
        for path, method in self.paths:
            original, copy = self.old[path], self.new[path]
            self._copy_attributes(original, copy)
            if method is _Method.CHUNKS:
                self._copy_chunks(original, copy)
            elif method is _Method.VALUES:
                self._copy_values(original, copy)
        filled: set[int] = set()
        while waiting := sorted(self.types.keys() - filled):  # attributes can bring more types
            for address in waiting:
                self._copy_attributes(*map(Datatype, self.types[address]))
            filled.update(waiting)
        if self.values.dangling:
            _warn(f"{counted(self.values.dangling, 'reference')} led nowhere, and became null")

    def _copy_attributes(self, original: HLObject, copy: HLObject) -> None:
        if comment := h5o.get_comment(original.id):
            h5o.set_comment(copy.id, comment)
        attrs = original.attrs
        for name in attrs:
            old = attrs.get_id(name)
            new = h5a.create(copy.id, old.name, self._type_for(old.get_type()), old.get_space())
            self.values.copy_attribute(old, new)

    def _copy_chunks(self, original: Dataset, copy: Dataset) -> None:
        origins = np.array(written_origins(original.id), np.uint64).reshape(-1, original.ndim)
        start, size = self.done, original.nbytes
        for count, row in enumerate(origins, 1):
            origin = row.tolist()
            mask, data = original.id.read_direct_chunk(origin)
            copy.id.write_direct_chunk(origin, data, mask)
            self.progress(start + size * count // len(origins), self.total)
        self.done = start + size

    def _copy_values(self, original: Dataset, copy: Dataset) -> None:
        end = self.done + original.nbytes
        as_array = _is_exact_in_numpy(original)
        shape = blocks.block_shape(original, suits=copy)
        for block in blocks.stored_blocks(original, shape):
            if as_array:
                copy[block] = original[block]
            else:
                space = original.id.get_space()
                if block:
                    space.select_hyperslab(tuple(a.start for a in block), blocks.shape_of(block))
                self.values.copy_selection(original.id, copy.id, space)
            self.done += blocks.size_of(block) * original.dtype.itemsize
            self.progress(self.done, self.total)
        self.done = end


def _method_for_same_storage(dataset: Dataset) -> _Method:
    if dataset.is_virtual:
        return _Method.WITH_OBJECT
    if has_references(dataset):
        if dataset.external:
            raise ValueError(f"{dataset.name} keeps references in a raw file, which is not copied")
        return _Method.VALUES
    if dataset.external or not has_reusable_filters(dataset):
        return _Method.WITH_OBJECT
    return _Method.CHUNKS if dataset.filter_ids and not dataset.dtype.hasobject else _Method.VALUES


def _is_exact_in_numpy(dataset: Dataset) -> bool:
    """Whether values keep every bit as an array, in which form they are coded in parallel."""
    dtype = dataset.dtype
    return not dtype.hasobject and h5t.py_create(dtype, logical=True) == dataset.id.get_type()
