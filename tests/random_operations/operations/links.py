"""Hard, soft and external links, moving and deleting."""

from .. import model
from ..layouts import draw_layout
from ..scene import require
from .creation import add_dataset
from .registry import operation


def _pick_target(scene, group, filename):
    """Return an object of that file to which `group` can link without making a circle."""
    return scene.pick(
        place
        for place in scene.places()
        if place.path and place.filename == filename and not place.is_external
        if not scene.model.reaches(filename, place.node, group.node)
    )


@operation(1.5, "changes")
def hard_link(scene):
    group, name = scene.pick_writable_group(), scene.new_name("hard")
    target = _pick_target(scene, group, group.filename)
    scene.do(f"{group}[{name!r}] = {target}")
    group.node.links[name] = target.node


@operation(2, "changes")
def soft_link(scene):
    group, name = scene.pick_writable_group(), scene.new_name("soft")
    path = _pick_target(scene, group, group.filename).path
    scene.do(f"{group}[{name!r}] = h5bind.SoftLink({path!r})")
    group.node.links[name] = model.SoftLink(path)


@operation(4)
def external_link(scene):
    group, name = scene.pick_writable_group(), scene.new_name("external")
    other = scene.pick(filter(group.handle.file.can_lead_to, scene.files.values()))
    path = _pick_target(scene, group, other.name).path
    scene.do(f"{group}[{name!r}] = h5bind.ExternalLink({other.name!r}, {path!r})")
    group.node.links[name] = model.ExternalLink(other.name, path)


def _pick_link(scene):
    group = scene.pick_writable_group()
    return group, scene.pick(group.node.links)


def _leaves_nothing_dangling(scene):
    """Whether each virtual source and reference still has its object."""
    nodes = scene.objects_that_may_be_read()
    linked = {
        node for contents in scene.model.files.values() for node in model.objects_in(contents)
    }
    referred_to = {
        value.target
        for node in linked
        for value in node.attrs.values()
        if isinstance(value, model.Reference) and value.target
    }
    sources = [source for node in nodes for source in getattr(node, "sources", ())]
    return referred_to <= linked and all(map(scene.model.source_of, sources))


def _delete(scene, group, name):
    link = group.node.links.pop(name)
    if not _leaves_nothing_dangling(scene):
        group.node.links[name] = link
        require(False)
    # A dataset lives on while it is open, but a map has to go first, and so does a group, whose
    # members the model would lose sight of.
    scene.let_go(
        lambda place: (
            (place in scene.maps or isinstance(place.node, model.Group))
            and not scene.is_linked(place)
        )
    )
    scene.do(f"del {group}[{name!r}]")


@operation(2, "changes")
def delete(scene):
    _delete(scene, *_pick_link(scene))


@operation(3, "changes")
def replace_dataset(scene):
    """The new dataset has the old one's name and, as a rule, its addresses."""
    group = scene.pick_writable_group()
    links = group.node.links
    names = [name for name in links if isinstance(links[name], model.Dataset)]
    name = scene.pick([name for name in names if links[name] is scene.latest] or names)
    old = links[name]
    if scene.chance(0.7):
        scene.let_go(lambda place: place.node is old)
    _delete(scene, group, name)
    layout = old.layout if scene.chance(0.7) and not old.sources else draw_layout(scene.rng)
    add_dataset(scene, group, group.node, name, layout)


@operation(2, "changes")
def move(scene):
    (origin, old_name), new_name = _pick_link(scene), scene.new_name("moved")
    link = origin.node.links[old_name]
    destination = scene.pick(
        place
        for place in scene.places(model.Group)
        if place.handle is origin.handle and place.path is not None and not place.is_external
        if not scene.model.reaches(origin.filename, link, place.node)
    )
    destination.node.links[new_name] = origin.node.links.pop(old_name)
    if not _leaves_nothing_dangling(scene):
        origin.node.links[old_name] = destination.node.links.pop(new_name)
        require(False)
    scene.do(f"{origin}.move({old_name!r}, '{destination.path}/{new_name}')")


@operation(2)
def name_through_reference(scene):
    """Any of an object's paths will do, so long as it leads there now."""
    place = scene.pick(one for one in scene.places() if scene.is_linked(one) and one.path)
    require(not place.is_external)
    handle = place.handle
    scene.expect(f"{handle}[{handle}[{place}.ref].name] == {place}", True)
