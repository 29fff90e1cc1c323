"""The state of one sequence, and the means by which operations choose, act and check."""

import collections
import hashlib
import random
from dataclasses import dataclass, replace

from . import model, vocabulary
from .comparing import difference
from .files import Handle


class NotApplicable(Exception):
    """An operation finds nothing to work on. It has changed nothing, and another is drawn."""


class Mismatch(AssertionError):
    """What was read is not what the model holds."""


def require(condition):
    if not condition:
        raise NotApplicable


@dataclass(eq=False)
class Place:
    """One way to reach an object. As text, it is the expression that gives the object."""

    expression: str
    handle: Handle
    node: model.Group | model.Dataset
    filename: str  # of the file that the object is in
    path: str | None  # from the handle; None for an object that is kept in a variable
    is_external: bool = False  # whether the way leads through an external link

    def __str__(self):
        return self.expression

    @property
    def other_files(self):
        """The names of the files that libhdf5 opens by itself to get at the values."""
        names = {source.filename for source in getattr(self.node, "sources", ())} - {self.filename}
        return names | {self.filename} if self.is_external else names


class Scene:
    def __init__(self, seed, log, skipped=()):
        self.seed = seed
        self.skipped = skipped
        self.step = 0
        self.rng = random.Random(seed)
        self.model = model.Model()
        self.files = {}
        self.kept = []  # places of the objects in variables
        self.maps = []  # places of the memory maps in variables
        self.latest = None  # the dataset that was picked last
        self.stays_in_one_file = False
        self.flush_every = None  # for each writer that has no transaction
        self.ran = collections.Counter()
        self.indent = ""
        self.variables = {name: getattr(vocabulary, name) for name in vocabulary.__all__}
        self._log = log
        self._heading = ""
        self._names_given = 0

    # ---- Acting and checking ----

    def begin_step(self, step, title):
        """Each step has its own random numbers, so that leaving one out hardly changes the rest."""
        self.step, self._names_given = step, 0
        self.rng = random.Random(f"{self.seed} {step} {title}")
        self._heading = f"{self.indent}# {step}: {title}\n"

    def inner_steps(self, count):
        """Return numbers for parts of this step, each of which can be left out by itself."""
        first = 100 * self.step
        return [step for step in range(first, first + count) if step not in self.skipped]

    def log(self, line):
        self._log.write(f"{self._heading}{self.indent}{line}\n".encode())
        self._heading = ""

    def do(self, statement):
        self.log(statement)
        exec(statement, self.variables)

    def expect(self, expression, expected, reader="h5bind"):
        self.log(expression)
        if complaint := difference(eval(expression, self.variables), expected):
            raise Mismatch(f"{reader} gives {complaint}")

    # ---- Choosing ----

    def chance(self, probability):
        return self.rng.random() < probability

    def new_name(self, prefix):
        self._names_given += 1
        return f"{prefix}{self.step}" + (f"_{self._names_given}" if self._names_given > 1 else "")

    def new_values(self, layout, shape, noise=None):
        """Return an expression for random values of a dataset's type, and those values."""
        noise = self.chance(0.4) if noise is None else noise
        arguments = (layout.type_name, shape, self.rng.randrange(1000), noise)
        return f"values{arguments}", vocabulary.values(*arguments)

    def pick(self, candidates):
        """Choose by a hash of their text, so that the choice survives the loss of the others."""
        candidates, salt = list(candidates), self.rng.random()
        require(candidates)
        return min(candidates, key=lambda one: hashlib.sha1(f"{salt}{one}".encode()).digest())

    def pick_dataset(self, suits=lambda dataset: True, writable=False):
        places = [
            place
            for place in self.places(model.Dataset)
            if suits(place.node) and (not writable or self.may_write(place))
        ]
        # Faults need several steps on one dataset, and often an object that stays open.
        if self.chance(0.6):
            places = [place for place in places if place.node is self.latest] or places
        if self.chance(0.5):
            places = [place for place in places if place.path is None] or places
        place = self.pick(places)
        self.latest = place.node
        return place

    def pick_writable_group(self):
        return self.pick(
            place
            for place in self.places(model.Group)
            if self.may_write(place) and not place.is_external
        )

    # ---- What there is ----

    @property
    def handles(self):
        return [handle for file in self.files.values() for handle in file.handles]

    def places(self, kind=object):
        found = list(self.kept)
        for handle in self.handles:
            root = self.model.files[handle.file.name].root
            found += self._below(handle, handle.file.name, root, "", False)
        return [
            place
            for place in found
            if isinstance(place.node, kind) and not (self.stays_in_one_file and place.other_files)
        ]

    def _below(self, handle, filename, node, path, is_external):
        expression = f"{handle}[{path!r}]" if path else str(handle)
        yield Place(expression, handle, node, filename, path, is_external)
        for name, link in getattr(node, "links", {}).items():
            target_file, target = self.model.follow(filename, link)
            if target is not None:
                leaves = is_external or isinstance(link, model.ExternalLink)
                yield from self._below(handle, target_file, target, f"{path}/{name}", leaves)

    def may_write(self, place):
        return place.handle.writable and all(
            file.writable if file.handles else not file.may_be_held_read_only
            for file in map(self.files.get, place.other_files)
        )

    def is_linked(self, place):
        """Whether the object is still in its file, and not only in a variable."""
        return place.node in model.objects_in(self.model.files[place.filename])

    def objects_that_may_be_read(self):
        """Return those in the files, in variables, and in the commits that may come back."""
        commits = [file.committed for file in self.files.values() if file.committed]
        everything = [*self.model.files.values(), *commits]
        in_files = [node for contents in everything for node in model.objects_in(contents)]
        return in_files + [place.node for place in self.kept]

    def sources_in_use(self):
        return [
            source
            for node in self.objects_that_may_be_read()
            for source in getattr(node, "sources", ())
        ]

    def keep(self, place):
        """Put an object in a variable, where it stays open."""
        kept = replace(place, expression=self.new_name("kept"), path=None)
        self.do(f"{kept} = {place}")
        self.kept.append(kept)
        return kept

    def let_go(self, is_meant):
        """Delete the variables of the kept objects and maps that `is_meant` accepts."""
        for places in (self.kept, self.maps):
            for place in list(filter(is_meant, places)):
                places.remove(place)
                self.do(f"del {place}")
