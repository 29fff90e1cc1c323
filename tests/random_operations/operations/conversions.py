"""Values that reach a dataset in another dtype, whose fields must be matched by name."""

import numpy as np

from .. import model
from ..indices import draw_index, evaluate
from ..layouts import Layout
from ..scene import require
from .registry import operation
from .transfers import is_mapped

PARTS = [("i", "f8"), ("r", "f8")]  # of a complex number, with the real one last


@operation(2, "changes")
def transfer_parts_of_complex_numbers(scene):
    place = scene.pick_dataset(lambda dataset: dataset.dtype.kind == "c", writable=True)
    require(is_mapped(place.node, ...))
    expression, values = scene.new_values(place.node.layout, place.node.shape)
    scene.do(f"parts = np.zeros({place.node.shape}, {PARTS})")
    scene.do(f"parts['r'], parts['i'] = {expression}.real, -1")
    scene.do(f"{place}[...] = parts")
    scene.model.write(place.node, ..., np.asarray(values - 1j))
    numbers, index = scene.model.read(place.node), draw_index(scene.rng, place.node.shape)
    expected = np.zeros(numbers.shape, PARTS)
    expected["r"], expected["i"] = numbers.real, numbers.imag
    scene.expect(f"{place}.astype({PARTS})[{index}]", expected[evaluate(index)])


@operation(2, "changes")
def create_from_dataset_with_other_fields(scene):
    """The source has some of the new dataset's fields, in any order, or complex numbers' parts."""
    source = scene.pick_dataset(lambda dataset: dataset.dtype.names or dataset.dtype.kind == "c")
    require(source.node.values.size)
    group, name = scene.pick_writable_group(), scene.new_name("d")
    layout = Layout(source.node.layout.type_name, source.node.shape)
    dtype, between = f"DTYPES[{layout.type_name!r}]", f"{group}['between']"
    if names := source.node.dtype.names:
        fields = scene.rng.sample(names, scene.rng.randint(1, len(names)))
        other = f"[(field, {dtype}[field]) for field in {fields}]"
        data = source if len(fields) == len(names) else f"{source}[...][{fields}]"
    else:
        fields, other, data = [...], PARTS, source
    scene.do(f"{group}.create_dataset('between', data={data}, dtype={other})")
    scene.do(f"{group}.create_dataset({name!r}, data={between}, dtype={dtype})")
    scene.do(f"del {between}")
    values = model.Dataset(layout).values
    for field in fields:
        values[field] = scene.model.read(source.node)[field]
    scene.latest = group.node.links[name] = model.Dataset(layout, values)
    scene.expect(f"{group}[{name!r}][...]", values)
