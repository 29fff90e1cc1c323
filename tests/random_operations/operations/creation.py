"""New datasets, groups and attributes."""

from dataclasses import replace

import numpy as np

from .. import elements, model
from ..indices import draw_points, evaluate
from ..layouts import Layout, draw_large_array, draw_layout
from ..scene import require
from .registry import operation
from .transfers import read_at, write_at


def add_dataset(scene, group, group_node, name, layout, library="h5bind", noise=False):
    """Create a dataset in the group that the expression `group` gives, and in the model."""
    arguments, values = layout.arguments(library), None
    if noise or scene.chance(0.65):
        expression, values = scene.new_values(layout, layout.shape, noise or None)
        if layout.type_name == "ragged" and library == "h5py":
            values = None  # h5py refuses rows that happen to be equally long
        else:
            arguments += f", data={expression}"
    scene.do(f"{group}.create_dataset({name!r}, {arguments})")
    scene.latest = group_node.links[name] = model.Dataset(layout, values)


@operation(5, "changes")
def create_dataset(scene):
    group = scene.pick_writable_group()
    add_dataset(scene, group, group.node, scene.new_name("d"), draw_layout(scene.rng))


@operation(2, "changes")
def assign_new_dataset(scene):
    """`group[name] = array` has a short way of its own."""
    group, name = scene.pick_writable_group(), scene.new_name("d")
    drawn = draw_layout(scene.rng)
    layout = Layout(drawn.type_name, drawn.shape)
    expression, values = scene.new_values(layout, layout.shape)
    scene.do(f"{group}[{name!r}] = {expression}")
    scene.latest = group.node.links[name] = model.Dataset(layout, values)


@operation(1.5, "changes")
def begin_with_repeated_points(scene):
    """Their number suggests that they cover the dataset, but the rest needs the fill value."""
    group, name, layout = scene.pick_writable_group(), scene.new_name("d"), draw_layout(scene.rng)
    require(layout.shape and np.prod(layout.shape) < 1000)
    if scene.chance(0.5):  # contiguous storage is filled only if the first write leaves gaps
        layout = Layout(layout.type_name, layout.shape, fill=layout.fill)
    scene.do(f"{group}.create_dataset({name!r}, {layout.arguments('h5bind')})")
    dataset = scene.latest = group.node.links[name] = model.Dataset(layout)
    place = replace(group, expression=f"{group}[{name!r}]", node=dataset)
    write_at(scene, place, draw_points(scene.rng, layout.shape))
    read_at(scene, place, "...")


@operation(1, "changes")
def write_fields_of_record_arrays(scene):
    """An element is an array of records. The model lacks that type, so the dataset is deleted."""
    group, name = scene.pick_writable_group(), scene.new_name("d")
    type_name = scene.rng.choice([name for name, it in elements.DTYPES.items() if it.names])
    layout, dataset = Layout(type_name, (5, 2)), f"{group}[{name!r}]"
    storage = scene.rng.choice(["chunks=None", "chunks=(2,)", "chunks=(3,), compression='gzip'"])
    scene.do(f"{group}.create_dataset({name!r}, (5,), (DTYPES[{type_name!r}], (2,)), {storage})")
    expression, records = scene.new_values(layout, layout.shape)
    scene.do(f"{dataset}[...] = {expression}")
    expression, values = scene.new_values(layout, layout.shape)
    fields = scene.rng.sample(records.dtype.names, scene.rng.choice([1, 1, 2]))
    rows = scene.rng.choice(["...", "1:4", "::2", "[0, 3]"])
    scene.do(f"{dataset}[{rows}] = {expression}[{rows}][{fields}]")
    for field in fields:
        records[field][evaluate(rows)] = values[field][evaluate(rows)]
    scene.expect(f"{dataset}[...]", records)
    scene.do(f"del {dataset}")


@operation(2, "changes")
def create_group(scene):
    parent, name = scene.pick_writable_group(), scene.new_name("g")
    scene.do(f"{parent}.create_group({name!r}, track_order={scene.chance(0.2)})")
    group = parent.node.links[name] = model.Group()
    draw = draw_large_array if scene.chance(0.35) else draw_layout
    # Above eight links, libhdf5 moves them out of the group's header.
    for step in scene.inner_steps(scene.rng.choice([0, 1, 2, 9, 9])):
        scene.begin_step(step, "member_of_group")
        add_dataset(scene, f"{parent}[{name!r}]", group, scene.new_name("d"), draw(scene.rng))


@operation(1, "changes")
def set_attribute(scene):
    place = scene.pick(filter(scene.may_write, scene.places()))
    name, number = scene.rng.choice("xy"), scene.rng.randrange(1000)
    value = scene.rng.choice([number, f"text {number}"])
    scene.do(f"{place}.attrs[{name!r}] = {value!r}")
    place.node.attrs[name] = value if isinstance(value, str) else np.int64(value)


@operation(1, "changes")
def modify_fields_of_attribute(scene):
    place = scene.pick(filter(scene.may_write, scene.places()))
    type_name = scene.rng.choice([name for name, it in elements.DTYPES.items() if it.names])
    layout = Layout(type_name, scene.rng.choice([(), (2,)]))
    expression, records = scene.new_values(layout, layout.shape)
    scene.do(f"{place}.attrs['records'] = {expression}")
    expression, values = scene.new_values(layout, layout.shape)
    fields = scene.rng.sample(records.dtype.names, scene.rng.choice([1, 1, 2]))
    scene.do(f"{place}.attrs.modify('records', {expression}[{fields}])")
    for name in fields:
        records[name] = values[name]
    place.node.attrs["records"] = records
    scene.expect(f"{place}.attrs['records']", records[()])


@operation(1.5, "changes")
def set_reference(scene):
    holder = scene.pick(
        place for place in scene.places() if scene.may_write(place) and not place.is_external
    )
    target = scene.pick(
        place
        for place in scene.places(model.Dataset)
        if place.handle is holder.handle and place.path
        if not place.is_external and not place.node.sources
    )
    scene.do(f"{holder}.attrs['reference'] = {target}.ref")
    holder.node.attrs["reference"] = model.Reference(target.node)
