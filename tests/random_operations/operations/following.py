"""Following a dataset, through any handle, while rows are added through another."""

import numpy as np

from .registry import operation


def _expect_rows(scene, place, start):
    """Blocks may have any length, but none is empty, and together they are the rows."""
    values = scene.model.read(place.node)
    while start < len(values):
        scene.do("block = next(blocks)")
        stop = start + max(len(scene.variables["block"]), 1)
        scene.expect("block", values[start:stop])
        start = stop


@operation(1, "reads")
def follow_to_the_end(scene):
    place = scene.pick_dataset(lambda dataset: dataset.shape)
    scene.do(f"blocks = {place}.follow(0)")
    _expect_rows(scene, place, 0)
    scene.expect("list(blocks)", [])
    scene.do("del blocks")


@operation(1.5, "changes")
def follow_while_appending(scene):
    def can_grow(dataset):
        return dataset.layout.chunks and dataset.layout.maxshape[0] is None

    dataset = scene.pick_dataset(can_grow, writable=True).node
    followed = scene.pick_dataset(lambda other: other is dataset)
    scene.do(f"blocks = {followed}.follow(0)")
    _expect_rows(scene, followed, 0)
    for _ in range(scene.rng.randint(1, 3)):
        place = scene.pick_dataset(lambda other: other is dataset, writable=True)
        (length, *row), count = dataset.shape, scene.rng.randint(1, 3)
        expression, values = scene.new_values(dataset.layout, (count, *row))
        scene.do(f"{place}.append({expression})")
        dataset.resize((length + count, *row))
        scene.model.write(dataset, np.s_[length:], values)
        _expect_rows(scene, followed, length)
    scene.expect("list(blocks)", [])
    scene.do("del blocks")
