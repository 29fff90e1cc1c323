"""Shrinking and growing."""

import numpy as np

from ..scene import require
from .registry import operation
from .transfers import read_at


def _pick_axis(scene):
    """Return a dataset that can be resized, an axis, and the least and most for its length."""
    place = scene.pick_dataset(lambda dataset: dataset.layout.chunks, writable=True)
    dataset = place.node
    axis = scene.rng.randrange(len(dataset.shape))
    # What a virtual dataset shows beyond the end of a source is up to libhdf5.
    shown = [
        source.shape[axis]
        for source in scene.sources_in_use()
        if scene.model.source_of(source) is dataset
    ]
    most = dataset.layout.maxshape[axis] or max(dataset.shape[axis], dataset.layout.shape[axis] + 8)
    return place, axis, max(shown, default=0), most


def _set_length(scene, place, axis, length):
    require(length or place.node.layout.may_be_emptied)
    shape = (*place.node.shape[:axis], length, *place.node.shape[axis + 1 :])
    calls = [f"resize({length}, axis={axis})", f"resize({shape})", f"id.set_extent({shape})"]
    scene.do(f"{place}.{scene.rng.choice(calls)}")
    place.node.resize(shape)


@operation(4, "changes")
def resize(scene):
    place, axis, least, most = _pick_axis(scene)
    if 0 in place.node.shape and scene.chance(0.8):  # or else most would end up empty
        axis = place.node.shape.index(0)
        least, most = 1, place.node.layout.shape[axis]
    _set_length(scene, place, axis, scene.rng.choice([most, scene.rng.randint(least, most)]))


@operation(1, "changes")
def shrink_to_nothing(scene):
    place, axis, least, _ = _pick_axis(scene)
    require(least == 0)
    _set_length(scene, place, axis, 0)


@operation(2, "changes")
def shrink_and_grow_again(scene):
    place, axis, least, _ = _pick_axis(scene)
    length = place.node.shape[axis]
    require(least < length)
    _set_length(scene, place, axis, scene.rng.randrange(least, length))
    _set_length(scene, place, axis, length)
    if scene.chance(0.5):
        read_at(scene, place, "...")


@operation(1.5, "changes")
def resize_beyond_the_limit(scene):
    """It is refused, so the axes that would have shrunk keep their values."""

    def suits(dataset):
        return len(dataset.shape) > 1 and any(dataset.layout.maxshape or ())

    place = scene.pick_dataset(suits, writable=True)
    limits = place.node.layout.maxshape
    axis = scene.rng.choice([axis for axis, limit in enumerate(limits) if limit])
    shape = [scene.rng.randint(min(length, 1), length) for length in place.node.shape]
    shape[axis] = limits[axis] + 1
    method = scene.rng.choice(["resize", "id.set_extent"])
    scene.expect(f"raises({place}.{method}, {tuple(shape)})", True)
    read_at(scene, place, "...")


@operation(2, "changes")
def append(scene):
    def can_grow(dataset):
        return dataset.layout.chunks and dataset.layout.maxshape[0] is None

    place = scene.pick_dataset(can_grow, writable=True)
    (length, *row), count = place.node.shape, scene.rng.randint(1, 3)
    expression, values = scene.new_values(place.node.layout, (count, *row))
    may_refer = place.node.values.size and scene.is_linked(place)
    region = may_refer and scene.chance(0.3) and scene.rng.choice(["...", "()", ":"])
    if region:
        scene.do(f"region = {place}.regionref[{region}]")
    if scene.chance(0.5):
        scene.do(f"{place}.append({expression})")
    else:
        scene.do(f"{place}.resize({length + count}, axis=0)")
        scene.do(f"{place}[-{count}:] = {expression}")
    place.node.resize((length + count, *row))
    scene.model.write(place.node, np.s_[length:], values)
    if region:  # as in h5py, a region of everything grows with its dataset, and a slice does not
        end = length if region == ":" else None
        scene.expect(f"{place}[region]", scene.model.read(place.node)[:end])
