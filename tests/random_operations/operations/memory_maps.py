"""Memory maps, which stay in variables while other operations work on their datasets."""

import numpy as np

from .. import model
from ..files import OWN_DRIVER, Handle
from ..indices import draw_index, evaluate
from ..scene import Place
from .registry import operation


def _can_be_mapped(scene, place):
    dataset, file = place.node, scene.files[place.filename]
    return (
        dataset.layout.storage == "contiguous"
        and (dataset.shape and dataset.has_storage and not dataset.dtype.hasobject)
        and (file.driver in OWN_DRIVER and file.handles and not file.committed)
        and scene.is_linked(place)
    )


def _pick_map(scene, writable):
    """Return a map that exists, or else a new one."""
    existing = [place for place in scene.maps if place.handle.writable or not writable]
    if existing and scene.chance(0.8):
        mapped = scene.pick(existing)
    else:
        place = scene.pick(
            place
            for place in scene.places(model.Dataset)
            if _can_be_mapped(scene, place) and (not writable or scene.may_write(place))
        )
        name = scene.new_name("mapped")
        scene.do(f"{name} = {place}.mmap({'r+' if writable else 'r'!r})")
        # A map is a handle of its own: it has a mode, and outlives the one that it came from.
        handle = Handle(name, scene.files[place.filename], writable)
        mapped = Place(name, handle, place.node, place.filename, path=None)
        scene.maps.append(mapped)
    scene.latest = mapped.node
    return mapped


@operation(4)
def read_map(scene):
    place = _pick_map(scene, writable=False)
    scene.expect(f"np.array({place})", place.node.values)


@operation(4)
def write_map(scene):
    place = _pick_map(scene, writable=True)
    index = draw_index(scene.rng, place.node.shape, blocks=False)
    key = evaluate(index)
    expression, values = scene.new_values(place.node.layout, np.shape(place.node.values[key]))
    scene.do(f"{place}[{index}] = {expression}")
    scene.model.write(place.node, key, values)
