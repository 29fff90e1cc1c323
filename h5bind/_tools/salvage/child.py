"""The process that reads the source of a salvage and writes its copy."""

from __future__ import annotations

import contextlib
import os
from typing import Any

from h5bind._high.files import File
from h5bind._high.operations.tree_copying import track_like
from h5bind._low import _addresses, h5g, h5p
from h5bind._tools.confinement import Parent, serve
from h5bind._tools.repack import create_copy
from h5bind._tools.salvage import losses
from h5bind._tools.salvage.copying import Salvager
from h5bind._tools.salvage.losses import Losses, Place
from h5bind._tools.salvage.source import Source
from h5bind._tools.salvage.steps import Failure, Order, Steps
from h5bind._tools.salvage.strays import find_strays
from h5bind._tools.text import describe_error


class _Job:
    def __init__(self, order: Order, parent: Parent) -> None:
        self.order, self.parent = order, parent
        self.steps, self.losses = Steps(order, parent), Losses()
        self.source = Source(order.readable, order.source)
        self.home: tuple[h5g.GroupID, bytes] | None = None

    def run(self) -> None:
        file = self.create_target()
        self.steps.target = file.id
        salvager = Salvager(self.source, h5g.open(file.id, b"/"), self.steps, self.losses)
        whole = Place(self.losses, b"/", _addresses.address_of(salvager.root))
        self.note_state(whole)
        salvager.make_root(self.source.superblock.root)
        if self.losses.has(losses.OBJECT, losses.MEMBERS):
            self.make_strays(salvager)
        salvager.fill()
        if self.order.has_unused_undo_file:
            self.doubt_undo_file(whole)

        self.parent.send("step", None)
        listed_in = None
        if self.losses:
            home, path = self.make_home(salvager.root)
            listed_in = self.losses.store(home, path.decode(), self.order.source)
        file.close()
        folders = {
            os.path.dirname(os.path.realpath(it)) for it in (self.order.source, self.order.target)
        }
        if salvager.relative_names and len(folders) > 1:
            name = min(salvager.relative_names)
            self.note(f"the copy is in another folder, and names {name!r} by a relative path")
        for loss in self.losses:
            self.parent.send("loss", *loss)
        self.parent.send("copied", len(salvager.made), listed_in)
        self.parent.finish()

    def note(self, text: str) -> None:
        self.parent.send("note", text)

    def note_state(self, whole: Place) -> None:
        """Say what is wrong with the file as a whole."""
        source, superblock = self.source, self.source.superblock
        if problem := self.order.journal_problem:
            whole.lose(losses.UNVERIFIED, f"old and new bytes may be mixed: {problem}")
        elif source.is_torn:
            reason = "old and new bytes may be mixed: it is torn, and its journal is missing"
            whole.lose(losses.UNVERIFIED, reason)
        elif not superblock.is_intact:
            whole.lose(losses.UNVERIFIED, "the file's superblock is damaged")
        elif superblock.end > source.size:
            self.note(f"it is truncated, to {source.size:,} of {superblock.end:,} bytes")
        elif superblock.end < source.size and not superblock.is_open:
            self.note("it is longer than it says: perhaps its writer died, and had not flushed all")
        if superblock.is_open:
            self.note("its writer has not closed it: what was not flushed may be missing")
        if source.lacks_extension:
            self.note("it is read without the extension of its superblock, which is unusable")

    def doubt_undo_file(self, whole: Place) -> None:
        """An undo file does not fit a file that was damaged after its writer died."""
        if self.losses or self.source.superblock.end > self.source.size:
            reason = "old and new bytes may be mixed: its writer's undo file took nothing back"
            whole.lose(losses.UNVERIFIED, reason)
        else:
            self.note("its writer has left an undo file, which took nothing back")

    def create_target(self) -> File:
        superblock = self.source.superblock
        fcpl = h5p.create(h5p.FILE_CREATE)
        fcpl.set_userblock(superblock.position)
        fcpl.set_sizes(superblock.address_size, superblock.length_size)  # those of references too
        fcpl.set_obj_track_times(False)
        with contextlib.suppress(Failure), self.steps.take(superblock.root, "order of the root"):
            track_like(fcpl, self.source.open_group(superblock.root).get_create_plist())
        return create_copy(self.order.target, fcpl, superblock.version)

    def make_strays(self, salvager: Salvager) -> None:
        known = salvager.addresses.keys() | salvager.failures.keys()
        if strays := find_strays(self.source, self.steps, known):
            home, path = self.make_home(salvager.root)
            group = h5g.create(home, b"found")
            for address in strays:
                if address not in salvager.addresses and address not in salvager.failures:
                    salvager.make_stray(address, group, path + b"/found")

    def make_home(self, root: h5g.GroupID) -> tuple[h5g.GroupID, bytes]:
        """Return the group for the list and the strays, and its path."""
        if self.home is None:
            name = losses.free_name(root)
            self.home = h5g.create(root, name), b"/" + name
        return self.home


def _work(fields: dict[str, Any], parent: Parent) -> None:
    order = Order(**fields)
    parent.send("step", None)
    try:
        _Job(order, parent).run()
    except Exception as error:
        parent.refuse(f"Unable to salvage {order.source!r} ({describe_error(error)})")


if __name__ == "__main__":
    serve(_work)
