"""Reading and writing elements and fields, at both levels of the API."""

import numpy as np

from .. import model, opening
from ..indices import draw_index, evaluate
from ..scene import require
from .registry import operation


def write_at(scene, place, index, fields=(), noise=None):
    dataset, key = place.node, evaluate(index)
    require(is_mapped(dataset, key))
    shape = np.empty(dataset.shape, bool)[key].shape
    expression, values = scene.new_values(dataset.layout, shape, noise)
    if fields:
        index = ", ".join([*([] if index == "()" else [index]), *map(repr, fields)])
        expression += f"[{fields[0]!r}]" if len(fields) == 1 else f"[{list(fields)}]"
    scene.do(f"{place}[{index}] = {expression}{'' if shape else '[()]'}")
    scene.model.write(dataset, key, values, fields)


def read_at(scene, place, index):
    scene.expect(f"{place}[{index}]", scene.model.read(place.node)[evaluate(index)])


def is_mapped(dataset, key):
    """Whether each selected element has somewhere to go, which in a virtual dataset it may not."""
    if not dataset.sources:
        return True
    mapped = np.zeros(dataset.shape, bool)
    for source in dataset.sources:
        mapped[source.rows] = True
    return mapped[key].all()


@operation(14, "changes")
def write(scene):
    place = scene.pick_dataset(writable=True)
    write_at(scene, place, draw_index(scene.rng, place.node.shape))


@operation(10, "reads")
def read(scene):
    place = scene.pick_dataset()
    read_at(scene, place, draw_index(scene.rng, place.node.shape))


@operation(3, "reads")
def read_whole(scene):
    place = scene.pick_dataset()
    scene.expect(f"{place}.shape", place.node.shape)
    read_at(scene, place, "...")


@operation(2, "changes")
def iterate_while_writing(scene):
    """Rows that were read ahead must not hide a write."""
    place = scene.pick_dataset(lambda dataset: dataset.shape and dataset.shape[0], writable=True)
    scene.do(f"rows = iter({place})")
    for row in range(min(place.node.shape[0], 12)):
        if scene.chance(0.2) and is_mapped(place.node, row):
            write_at(scene, place, str(row))
        scene.expect("next(rows)", scene.model.read(place.node)[row])
    scene.do("del rows")


@operation(3, "changes")
def overwrite_and_read_back(scene):
    """The read finds the values in the cache, or else where they have only just been stored."""
    place = scene.pick_dataset(writable=True)
    index = draw_index(scene.rng, place.node.shape)
    write_at(scene, place, index)
    if scene.chance(0.7):
        opening.flush_dataset(scene, place)
    read_at(scene, place, index)


@operation(2, "changes")
def overwrite_row_with_noise(scene):
    """A filter may give up on noise, so the chunk's mask can change while its size does not."""

    def suits(dataset):
        return {"lzf", "szip"} & set(dataset.layout.filters) and dataset.values.size

    place = scene.pick_dataset(suits, writable=True)
    if place.path and scene.chance(0.7):  # libhdf5 forgets a mask when the dataset is closed
        place = scene.keep(place)
    row = str(scene.rng.randrange(place.node.shape[0]))
    write_at(scene, place, row, noise=True)
    opening.flush_dataset(scene, place)
    read_at(scene, place, row)


@operation(2, "changes")
def broadcast_one_value(scene):
    place = scene.pick_dataset(lambda dataset: dataset.dtype.kind in "iuf", writable=True)
    index, number = draw_index(scene.rng, place.node.shape), scene.rng.randrange(100)
    key = evaluate(index)
    require(is_mapped(place.node, key))
    scene.do(f"{place}[{index}] = {number}")
    scene.model.write(place.node, key, np.array(number))


@operation(4, "changes")
def write_fields(scene):
    place = scene.pick_dataset(lambda dataset: dataset.dtype.names, writable=True)
    fields = scene.rng.sample(place.node.dtype.names, scene.rng.choice([1, 1, 2]))
    write_at(scene, place, draw_index(scene.rng, place.node.shape), fields)


@operation(2, "reads")
def read_field(scene):
    place = scene.pick_dataset(lambda dataset: dataset.dtype.names)
    name, index = scene.rng.choice(place.node.dtype.names), draw_index(scene.rng, place.node.shape)
    expected = scene.model.read(place.node)[evaluate(index)][name]
    scene.expect(f"{place}.fields({name!r})[{index}]", expected)
    scene.expect(f"{place}.dtype.names", place.node.dtype.names)


def _second_row(scene, row_shape):
    """Return an index for row 1 of an array, as `read_direct` and `write_direct` understand it."""
    index = scene.rng.choice(["1", "True", "np.array(1)", "np.uint64(1)"])
    if row_shape and row_shape[-1] and scene.chance(0.5):  # NumPy would move this axis to the front
        index += f", ..., tuple(range({row_shape[-1]}))"
    return index


@operation(2, "reads")
def read_direct(scene):
    """The selection goes to one row of an array with three, or is broadcast to two."""
    place = scene.pick_dataset()
    whole, index = scene.model.read(place.node), draw_index(scene.rng, place.node.shape)
    positions = np.arange(whole.size).reshape(whole.shape)[evaluate(index)]
    expression, expected = scene.new_values(place.node.layout, (3, *positions.shape))
    rows, in_array = [1], _second_row(scene, positions.shape)
    if scene.chance(0.4):
        rows, in_array = [0, 2], scene.rng.choice(["::2", "(0, 2), ..."])
    expected[rows] = whole.reshape(-1)[positions[None]]
    scene.do(f"out = {expression}")
    scene.do(f"{place}.read_direct(out, np.s_[{index}], np.s_[{in_array}])")
    scene.expect("out", expected)


@operation(2, "changes")
def write_direct(scene):
    """The row that is written may lack the first axes of the selection, and is then broadcast."""
    place = scene.pick_dataset(writable=True)
    index = draw_index(scene.rng, place.node.shape)
    key = evaluate(index)
    require(is_mapped(place.node, key))
    shape = np.empty(place.node.shape, bool)[key].shape
    row_shape = shape[scene.rng.choice([0, 0, 1, len(shape)]) :]
    expression, values = scene.new_values(place.node.layout, (2, *row_shape))
    in_array = _second_row(scene, row_shape)
    scene.do(f"{place}.write_direct({expression}, np.s_[{in_array}], np.s_[{index}])")
    scene.model.write(place.node, key, np.broadcast_to(values[1, ...], shape))


@operation(2, "changes")
def write_low_level(scene):
    place = scene.pick_dataset(lambda dataset: is_mapped(dataset, ...), writable=True)
    expression, values = scene.new_values(place.node.layout, place.node.shape)
    scene.do(f"{place}.id.write(h5bind.h5s.ALL, h5bind.h5s.ALL, {expression})")
    scene.model.write(place.node, ..., values)


@operation(2, "reads")
def read_low_level(scene):
    place = scene.pick_dataset()
    scene.do(f"out = np.zeros({place.node.shape}, DTYPES[{place.node.layout.type_name!r}])")
    scene.do(f"{place}.id.read(h5bind.h5s.ALL, h5bind.h5s.ALL, out)")
    scene.expect("out", scene.model.read(place.node))


@operation(1, "reads")
def read_everything(scene):
    handle = scene.pick(scene.handles)
    root = scene.model.files[handle.file.name].root
    sources = [it for node in model.hard_linked(root) for it in getattr(node, "sources", ())]
    require(not scene.stays_in_one_file or all(it.filename == handle.file.name for it in sources))
    scene.expect(f"contents({handle})", scene.model.describe(root))
