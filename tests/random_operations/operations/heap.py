"""Strings and ragged rows from the global heap, which reads as small as these seldom go to."""

import contextlib

from ..elements import OF_VARIABLE_LENGTH
from ..indices import draw_index, evaluate
from ..layouts import draw_layout
from .creation import add_dataset
from .registry import operation
from .transfers import read_at, write_at


def _varies_in_length(dataset):
    return dataset.dtype.hasobject


@contextlib.contextmanager
def _eager_heap(scene):
    scene.do("from h5bind._core.routes.heap_route import set_eager")
    scene.do("set_eager(True)")
    try:
        yield
    finally:
        scene.do("set_eager(False)")


def _read_somehow(scene, place):
    index = "..." if scene.chance(0.4) else draw_index(scene.rng, place.node.shape)
    names = place.node.dtype.names
    with _eager_heap(scene):
        if names and scene.chance(0.4):
            name = scene.rng.choice(names)
            expected = scene.model.read(place.node)[name]
            if expected.shape == place.node.shape:  # or else an ellipsis would mean other axes
                return scene.expect(f"{place}.fields({name!r})[{index}]", expected[evaluate(index)])
            return scene.expect(f"{place}.fields({name!r})[...]", expected)
        return read_at(scene, place, index)


@operation(2, "changes")
def create_in_heap(scene):
    group, layout = scene.pick_writable_group(), draw_layout(scene.rng)
    while layout.type_name not in OF_VARIABLE_LENGTH:
        layout = draw_layout(scene.rng)
    add_dataset(scene, group, group.node, scene.new_name("d"), layout)


@operation(6, "reads")
def read_from_heap(scene):
    _read_somehow(scene, scene.pick_dataset(_varies_in_length))


@operation(3, "changes")
def overwrite_between_heap_reads(scene):
    """The file may still have the old value, under the same number and of the same length."""
    place = scene.pick_dataset(_varies_in_length, writable=True)
    if place.path and scene.chance(0.5):  # so that what the route knows of the dataset lives on
        place = scene.keep(place)
    _read_somehow(scene, place)
    write_at(scene, place, draw_index(scene.rng, place.node.shape))
    _read_somehow(scene, place)
