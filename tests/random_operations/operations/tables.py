"""Datasets of records, and groups, as tables."""

from importlib.util import find_spec

import numpy as np

from .. import elements, model
from ..layouts import draw_layout
from ..scene import require
from .creation import add_dataset
from .registry import operation


def _operation_needing(packages, weight):
    """Register an operation only where its optional packages are installed."""
    return operation(weight) if all(map(find_spec, packages)) else lambda function: function


def _number_fields(dataset):
    names = dataset.dtype.names or ()
    return [name for name in names if dataset.dtype[name].kind in "iuf"]


def _is_table(dataset):
    return len(dataset.shape) == 1 and _number_fields(dataset)


def _native(values):
    return values.astype(values.dtype.newbyteorder("="))


@operation(1, "changes")
def create_records(scene):
    group, layout = scene.pick_writable_group(), draw_layout(scene.rng)
    while not (elements.DTYPES[layout.type_name].names and len(layout.shape) == 1):
        layout = draw_layout(scene.rng)
    add_dataset(scene, group, group.node, scene.new_name("d"), layout)


@operation(1.5, "reads")
def filter_records(scene):
    place = scene.pick_dataset(_is_table)
    values = scene.model.read(place.node)
    tested, wanted = scene.rng.choices(_number_fields(place.node), k=2)
    limit = scene.rng.randrange(100)
    found = f"h5bind.Table({place}).where(lambda rows: rows[{tested!r}] < {limit})"
    scene.expect(f"{found}[{wanted!r}]", _native(values[wanted][values[tested] < limit]))


def _pick_columns(scene):
    """Return a group, and by name its datasets of numbers that have one length."""
    group = scene.pick(scene.places(model.Group))
    columns = {
        name: node
        for name, node in group.node.links.items()
        if isinstance(node, model.Dataset) and node.shape and node.dtype.kind in "iuf"
        if not node.sources
    }
    length = columns[scene.pick(columns)].shape[0]
    return group, {name: node for name, node in columns.items() if node.shape[0] == length}


@operation(1, "reads")
def read_members_as_columns(scene):
    group, columns = _pick_columns(scene)
    name, step = scene.pick(columns), scene.rng.choice([1, 2, -1])
    expected = _native(scene.model.read(columns[name])[::step])
    scene.expect(f"h5bind.Table({group}, {list(columns)})[::{step}][{name!r}]", expected)


def _range_into_pandas(scene, table, length):
    """Read rows into the variable `frame`, and return their slice, which may pass either end."""
    bounds = [scene.rng.randint(-length - 2, length + 2) for _ in range(2)]
    start, stop = (None if scene.chance(0.3) else bound for bound in bounds)
    scene.do(f"frame = {table}.to_pandas({start=}, {stop=})")
    return slice(start, stop)


# Not for forked children, each of which might have to import pandas.
@_operation_needing(["pandas", "pyarrow"], 1)
def read_rows_into_pandas(scene):
    if scene.chance(0.5):
        place = scene.pick_dataset(_is_table)
        records = scene.model.read(place.node)
        columns = {name: records[name] for name in _number_fields(place.node)}
    else:
        place, nodes = _pick_columns(scene)
        columns = {name: scene.model.read(it) for name, it in nodes.items() if len(it.shape) == 1}
        require(columns)
    names = scene.rng.sample(sorted(columns), scene.rng.randint(1, len(columns)))
    length = len(columns[names[0]])
    rows = _range_into_pandas(scene, f"h5bind.Table({place}, {names})", length)
    scene.expect("list(frame.columns)", names)
    scene.expect("list(frame.index)", list(range(length)[rows]))
    for name in names:
        scene.expect(f"frame[{name!r}].to_numpy()", _native(columns[name][rows]))


@_operation_needing(["pyarrow"], 1.5)
def append_records(scene):
    place = scene.pick_dataset(_is_table, writable=True)
    dataset = place.node
    require(dataset.layout.chunks and dataset.layout.maxshape[0] is None)
    (length,), count = dataset.shape, scene.rng.randint(1, 3)
    expression, values = scene.new_values(dataset.layout, (count,))
    scene.do(f"h5bind.Table({place}).append({expression})")
    dataset.resize((length + count,))
    scene.model.write(dataset, np.s_[length:], values)


@_operation_needing(["pyarrow"], 1)
def store_a_frame_for_a_while(scene):
    """The second append gives a column a mask, of which a view through any handle must learn."""
    group, name = scene.pick_writable_group(), scene.new_name("t")
    other = scene.pick(place for place in scene.places(model.Group) if place.node is group.node)
    compression = scene.rng.choice([None, "gzip"])
    frame = {"n": [1, 2, 3], "text": ["a", "", "c"]}
    scene.do(f"table = {group}.create_table({name!r}, {frame}, {compression=}, chunks=2)")
    scene.do(f"view = h5bind.Table({other}[{name!r}])")
    scene.do(f"table.append({frame})")
    scene.do("table.append({'text': ['d'], 'n': [None]})")
    scene.expect("raises(table.append, {'text': [None], 'n': [0.5]})", True)
    scene.do("table.append(view[-2:])")
    numbers, texts = [1, 2, 3, 1, 2, 3, None, 3, None], ["a", "", "c", "a", "", "c", "d", "c", "d"]
    scene.expect("view['n'].tolist()", numbers)
    scene.expect("view['text'].tolist()", texts)
    if find_spec("pandas"):
        rows = _range_into_pandas(scene, "view", len(numbers))
        scene.expect("frame['n'].dtype.name", "Int64")
        scene.expect("frame['n'].to_numpy(object, na_value=None).tolist()", numbers[rows])
        scene.expect("frame['text'].tolist()", texts[rows])
    scene.do(f"del table, view, {group}[{name!r}]")
