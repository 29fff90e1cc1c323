"""Values that reach a dataset in another dtype, whose fields must be matched by name."""

import numpy as np

from .. import elements, model
from ..indices import draw_index, evaluate
from ..layouts import Layout
from ..scene import require
from .registry import operation
from .transfers import is_mapped

PARTS = [("i", "f4"), ("r", "f8")]  # of a complex number, with the real one last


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


@operation(1, "changes")
def create_attribute_from_dataset_with_other_fields(scene):
    place, group = scene.pick(filter(scene.may_write, scene.places())), scene.pick_writable_group()
    type_name = scene.rng.choice([name for name, it in elements.DTYPES.items() if it.names])
    expression, values = scene.new_values(Layout(type_name, (2,)), (2,))
    fields = scene.rng.sample(values.dtype.names, scene.rng.randint(1, len(values.dtype.names)))
    dtype, between = f"DTYPES[{type_name!r}]", f"{group}['between']"
    other = f"[(field, {dtype}[field]) for field in {fields}]"
    scene.do(f"{group}.create_dataset('between', data={expression}[{fields}], dtype={other})")
    scene.do(f"{place}.attrs.create('records', {between}, dtype={dtype})")
    scene.do(f"del {between}")
    records = place.node.attrs["records"] = elements.filled(type_name, (2,))
    for field in fields:
        records[field] = values[field]
    scene.expect(f"{place}.attrs['records']", records)


@operation(1, "changes")
def create_with_fill_value_for_some_fields(scene):
    group, name = scene.pick_writable_group(), scene.new_name("d")
    type_name = scene.rng.choice(["pair", "padded", "out of order"])
    names = elements.DTYPES[type_name].names
    given = {field: scene.rng.randint(1, 99) for field in scene.rng.sample(names, len(names) - 1)}
    layout = Layout(type_name, (3,), fill=tuple(given.get(field, 0) for field in names))
    fill = f"np.array({tuple(given.values())}, {[(field, 'i8') for field in given]})[()]"
    scene.do(f"{group}.create_dataset({name!r}, (3,), DTYPES[{type_name!r}], fillvalue={fill})")
    scene.latest = group.node.links[name] = model.Dataset(layout)
    scene.expect(f"{group}[{name!r}][...]", scene.latest.values)


@operation(1, "changes")
def write_record_of_one_field(scene):
    place = scene.pick_dataset(lambda dataset: dataset.dtype.names, writable=True)
    require(is_mapped(place.node, ...))
    field = scene.rng.choice(place.node.dtype.names)
    expression, record = scene.new_values(place.node.layout, ())
    scene.do(f"{place}[..., {field!r}] = {expression}[[{field!r}]][()]")
    values = scene.model.read(place.node).copy()
    values[field] = record[field]
    scene.model.write(place.node, ..., values)
    scene.expect(f"{place}[...]", scene.model.read(place.node))
