"""`Group.copy`, with each of its options, within a file and to another."""

import copy as python_copy

from .. import model
from ..scene import require
from .registry import operation

_OPTION_CHANCES = {
    "shallow": 0.1,
    "expand_soft": 0.35,
    "expand_external": 0.35,
    "expand_refs": 0.35,
    "without_attrs": 0.1,
}
_MOST_OBJECTS = 50  # copies of copies would soon make a sequence slow


class _ModelCopy:
    """One copy in the model. An object that is met twice is copied once."""

    def __init__(self, files, destination, options):
        self.files, self.destination, self.options = files, destination, options
        self.copies = {}
        self.origins = {}
        self.met_through_external_link = set()
        self.unnamed = []

    def run(self, filename, node):
        result = self._object(filename, node, depth=0, is_external=False)
        pending = list(self.copies)  # grows as references lead to further objects
        for original in pending:
            for name, value in self.copies[original].attrs.items():
                if isinstance(value, model.Reference):
                    self.copies[original].attrs[name] = self._reference(original, value, pending)
        return result

    def _object(self, filename, node, depth, is_external):
        if is_external:
            self.met_through_external_link.add(node)
        if node in self.copies:
            # libhdf5 knows such an object again only if its file happened to stay open.
            require(node not in self.met_through_external_link)
            return self.copies[node]
        new = self.copies[node] = python_copy.copy(node)
        self.origins[node] = filename
        new.attrs = {} if "without_attrs" in self.options else dict(node.attrs)
        if isinstance(node, model.Dataset):
            # In another file, the names of the sources would mean other things.
            require(not node.sources or filename == self.destination)
            new.values = node.values.copy()
        elif "shallow" in self.options and depth:
            new.links = {}
        else:
            new.links = {
                name: self._link(filename, link, depth + 1, is_external)
                for name, link in node.links.items()
            }
        return new

    def _link(self, filename, link, depth, is_external):
        option = {model.SoftLink: "expand_soft", model.ExternalLink: "expand_external"}
        filename, target = self.files.follow(filename, link)
        if type(link) in option and (target is None or option[type(link)] not in self.options):
            return link
        return self._object(
            filename, target, depth, is_external or isinstance(link, model.ExternalLink)
        )

    def _reference(self, holder, reference, pending):
        target, filename = reference.target, self.origins[holder]
        if target is None:
            return reference
        if "expand_refs" not in self.options:
            # It may be emptied, but never leads to an unrelated object.
            same_file = filename == self.destination
            return model.Reference(target if same_file else self.copies.get(target), True)
        require(not reference.may_be_null and not self.met_through_external_link)
        if target not in self.copies:
            self.unnamed.append(self._object(filename, target, 0, False))
            pending.append(target)
        return model.Reference(self.copies[target])


def _copy(scene, source):
    group, name = scene.pick_writable_group(), scene.new_name("copy")
    contents = scene.model.files[group.filename]
    require(scene.is_linked(source) and source.path != "")
    require(not scene.model.reaches(source.filename, source.node, group.node))
    options = [option for option, chance in _OPTION_CHANCES.items() if scene.chance(chance)]
    copying = _ModelCopy(scene.model, group.filename, options)
    new = copying.run(source.filename, source.node)
    require(len(model.objects_in(contents)) + len(copying.copies) <= _MOST_OBJECTS)

    what = repr(source.path) if source.path and scene.chance(0.5) else source
    flags = "".join(f", {option}=True" for option in options)
    scene.do(f"{source.handle}.copy({what}, {group}, {name!r}{flags})")
    group.node.links[name] = new
    contents.unnamed += copying.unnamed
    if scene.chance(0.6):
        scene.expect(f"contents({group}[{name!r}])", scene.model.describe(new))


@operation(2)
def copy_dataset(scene):
    _copy(scene, scene.pick_dataset())


@operation(3)
def copy_group(scene):
    _copy(scene, scene.pick(place for place in scene.places(model.Group) if place.path != ""))


@operation(5)
def copy_group_of_over_eight(scene):
    groups = scene.places(model.Group)
    _copy(scene, scene.pick(one for one in groups if one.path != "" and len(one.node.links) > 8))
