"""Copying a file object by object, which leaves its unused space behind."""

from __future__ import annotations

import os
import warnings
from dataclasses import dataclass
from pathlib import Path

from h5bind._high.dataset import Dataset
from h5bind._high.files import File
from h5bind._high.operations import data_copying
from h5bind._high.operations.data_copying import Method
from h5bind._high.operations.tree_copying import TreeCopier, track_like
from h5bind._low import _value_copier, h5d, h5f, h5g, h5i, h5p, h5t
from h5bind._tools import blocks
from h5bind._tools.inputs import open_input
from h5bind._tools.output import whole_output
from h5bind._tools.progress import Progress, no_progress
from h5bind._tools.storage import KeptAsItIs, Storage, new_creation_list
from h5bind._tools.text import counted, decoded


@dataclass(frozen=True)
class Repacked:
    objects: int
    bytes_before: int
    bytes_after: int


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
    with open_input(source) as old, whole_output(target, overwrite=overwrite) as draft:
        if old.swmr_mode and os.path.exists(target) and os.path.samefile(source, target):
            raise OSError(
                f"{os.fspath(target)} is open for SWMR writing, and its writer would go on with "
                "the file that is replaced; if it is dead, run `h5bind recover --force` first"
            )
        bytes_before = os.path.getsize(source)
        with _create_like(old, draft) as new:
            copier = _Repacker(new, storage, progress)
            copier.copy_file(old)
        copy_user_block(source, draft, old.userblock_size)
        moved = Path(source).resolve().parent != draft.parent
        if moved and copier.relative_names:
            _warn(
                f"the copy is in another folder, and names {min(copier.relative_names)!r} "
                "by a relative path"
            )
    return Repacked(len(copier.made), bytes_before, os.path.getsize(target))


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)


def _create_like(old: File, path: Path) -> File:
    fcpl = old.id.get_create_plist()
    track_like(fcpl, h5g.open(old.id, b"/").get_create_plist())
    return create_copy(path, fcpl, fcpl.get_version()[0])


def create_copy(path: str | Path, fcpl: h5p.PropFCID, superblock_version: int) -> File:
    """Create a file in a format that can hold all that one with such a superblock does."""
    fapl = h5p.create(h5p.FILE_ACCESS)
    oldest = h5f.LIBVER_V110 if superblock_version >= 3 else h5f.LIBVER_V18
    fapl.set_libver_bounds(oldest, h5f.LIBVER_LATEST)
    return File(h5f.create(path, h5f.ACC_TRUNC, fcpl, fapl))


def copy_user_block(source: str | os.PathLike[str], target: Path, size: int) -> None:
    with open(source, "rb") as old, open(target, "r+b") as new:
        for start in range(0, size, blocks.BLOCK_BYTES):
            new.write(old.read(min(blocks.BLOCK_BYTES, size - start)))


class _Repacker(TreeCopier):
    """Copies a whole file, storing its datasets anew and reporting its progress."""

    def __init__(self, new: File, storage: Storage, progress: Progress) -> None:
        super().__init__(h5g.open(new.id, b"/"))
        self.storage, self.progress = storage, progress
        self.relative_names: set[str] = set()
        self.ranks: set[int] = set()
        self.done = self.total = 0

    def copy_file(self, old: File) -> None:
        self.make_members(h5g.open(old.id, b"/"), self.destination)
        chunks = self.storage.chunks
        if isinstance(chunks, tuple) and len(chunks) not in self.ranks:
            raise ValueError(f"No dataset has as many axes as the chunks {chunks}")
        self.fill()
        if count := self.null_references:
            _warn(f"{counted(count, 'reference')} led nowhere, and became null")
        if count := self.lost_attachments:
            _warn(f"left out {counted(count, 'scale attachment')} that led nowhere")

    def note_external_link(self, file_name: bytes) -> None:
        self._note_file(os.fsdecode(file_name))

    def _note_file(self, name: str) -> None:
        if name != "." and not os.path.isabs(name):
            self.relative_names.add(name)

    def storage_for(self, dataset: h5d.DatasetID) -> tuple[Method, h5p.PropDCID | None]:
        self.progress(0, None)
        original = Dataset(dataset)
        self.ranks.add(original.ndim)
        try:
            dcpl = new_creation_list(original, self.storage)
        except KeptAsItIs as reason:
            _warn(f"{decoded(h5i.get_name(dataset) or b'')} is copied as it is: {reason}")
            dcpl = None
        method = Method.VALUES
        if dcpl is None:
            method = data_copying.choose_method(dataset, self.destination, anew=True)
        if method in (Method.CHUNKS, Method.VALUES):
            self.total += original.nbytes
        elif original.is_virtual:
            mappings = dataset.get_create_plist()
            for index in range(mappings.get_virtual_count()):
                self._note_file(mappings.get_virtual_filename(index))
        return method, dcpl

    def copy_chunks(self, original: h5d.DatasetID, copy: h5d.DatasetID) -> None:
        start, size, chunks = self.done, Dataset(original).nbytes, original.get_num_chunks()
        for count, origin in enumerate(data_copying.chunk_origins(original), 1):
            data_copying.copy_chunk(original, copy, origin)
            self.progress(start + size * count // chunks, self.total)
        self.done = start + size

    def copy_values(
        self, original: h5d.DatasetID, copy: h5d.DatasetID, values: _value_copier.ValueCopier
    ) -> None:
        """Go in blocks that suit the chunks of both datasets, which may differ here."""
        old, new = Dataset(original), Dataset(copy)
        end = self.done + old.nbytes
        as_array = is_exact_in_numpy(old)
        for block in blocks.stored_blocks(old, blocks.block_shape(old, suits=new)):
            if as_array:
                new[block] = old[block]
            else:
                space = original.get_space()
                if block:
                    space.select_hyperslab(tuple(a.start for a in block), blocks.shape_of(block))
                values.copy_selection(original, copy, space)
            self.done += blocks.size_of(block) * old.dtype.itemsize
            self.progress(self.done, self.total)
        self.done = end


def is_exact_in_numpy(dataset: Dataset) -> bool:
    """Whether values keep every bit as an array, in which form they are coded in parallel."""
    dtype = dataset.dtype
    return not dtype.hasobject and h5t.py_create(dtype, logical=True) == dataset.id.get_type()
