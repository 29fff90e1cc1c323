"""Virtual datasets. Once made, they are read and written by the same operations as any other."""

from .. import model
from ..elements import NUMBERS
from ..indices import draw_index
from ..layouts import Layout
from .registry import operation
from .transfers import read_at, write_at


def _pick_sources(scene, group):
    """Return one or two datasets of the same type and rank."""
    home = group.handle.file
    candidates = [
        place
        for place in scene.places(model.Dataset)
        if place.path and not place.is_external
        if place.handle.file is home or home.can_lead_to(place.handle.file)
        if place.node.shape and place.node.values.size and not place.node.dtype.hasobject
        # A first write through a virtual dataset does not fill the rest of contiguous storage.
        if not place.node.sources and (place.node.has_storage or place.node.layout.chunks)
    ]
    first = scene.pick(candidates)
    alike = [
        place
        for place in candidates
        if place.node is not first.node
        if (place.node.dtype, len(place.node.shape)) == (first.node.dtype, len(first.node.shape))
    ]
    return [first, scene.pick(alike)] if alike else [first]


@operation(3)
def create_virtual_dataset(scene):
    group, name = scene.pick_writable_group(), scene.new_name("v")
    places = _pick_sources(scene, group)
    row = tuple(map(min, zip(*(place.node.shape for place in places), strict=True)))[1:]
    sources, length = [], 0
    for place in places:
        count = scene.rng.choice([place.node.shape[0], scene.rng.randint(1, place.node.shape[0])])
        sources.append(model.Source(place.filename, place.path, (count, *row), length))
        length += count + scene.chance(0.2)  # a row without a source holds the fill value
    type_name = places[0].node.layout.type_name
    layout = Layout(type_name, (length, *row), "virtual", fill=5 if type_name in NUMBERS else None)

    scene.do(f"layout = h5bind.VirtualLayout({layout.shape}, DTYPES[{type_name!r}])")
    for source, place in zip(sources, places, strict=True):
        filename = "." if source.filename == group.filename else source.filename
        whole = f"h5bind.VirtualSource({filename!r}, {source.path!r}, {place.node.shape})"
        box = ", ".join(f":{count}" for count in source.shape)
        scene.do(f"layout[{source.rows.start}:{source.rows.stop}] = {whole}[{box}]")
    scene.do(f"{group}.create_virtual_dataset({name!r}, layout, fillvalue={layout.fill})")
    scene.latest = group.node.links[name] = model.Dataset(layout, sources=tuple(sources))


def _pick_with_source(scene):
    virtual = scene.pick_dataset(lambda dataset: dataset.sources)
    node = scene.model.source_of(scene.rng.choice(virtual.node.sources))
    return virtual, scene.pick_dataset(lambda dataset: dataset is node, writable=True)


@operation(3, "changes")
def write_source_and_read_virtual(scene):
    virtual, source = _pick_with_source(scene)
    write_at(scene, source, draw_index(scene.rng, source.node.shape))
    read_at(scene, virtual, "...")


@operation(3, "changes")
def write_virtual_and_read_source(scene):
    virtual, source = _pick_with_source(scene)
    virtual = scene.pick_dataset(lambda dataset: dataset is virtual.node, writable=True)
    names = virtual.node.dtype.names
    fields = [scene.rng.choice(names)] if names and scene.chance(0.5) else ()
    write_at(scene, virtual, draw_index(scene.rng, virtual.node.shape), fields)
    read_at(scene, source, "...")
