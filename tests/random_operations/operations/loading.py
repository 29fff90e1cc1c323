"""Joined datasets, batches and ragged samples, over whatever the other operations have made."""

import numpy as np

from .. import model
from ..indices import draw_index, evaluate
from ..layouts import Layout, draw_layout
from ..scene import require
from .registry import operation


def _joined(scene):
    """Return the expression for some datasets joined, and their rows."""
    first = scene.pick_dataset(lambda dataset: dataset.shape)

    def is_like_first(dataset):
        has_its_type = dataset.layout.type_name == first.node.layout.type_name
        return has_its_type and dataset.shape and dataset.shape[1:] == first.node.shape[1:]

    places = [first, *(scene.pick_dataset(is_like_first) for _ in range(scene.rng.randint(1, 2)))]
    parts = [scene.model.read(place.node) for place in places]
    expression = f"h5bind.concat([{', '.join(map(str, places))}])"
    return expression, np.concatenate(parts, dtype=first.node.dtype)


@operation(1.5, "reads")
def read_joined(scene):
    expression, values = _joined(scene)
    index = draw_index(scene.rng, values.shape, blocks=False)
    scene.expect(f"{expression}[{index}]", values[evaluate(index)])


@operation(1.5, "reads")
def read_in_batches(scene):
    if scene.chance(0.5):
        expression, values = _joined(scene)
    else:
        expression = scene.pick_dataset(lambda dataset: dataset.shape)
        values = scene.model.read(expression.node)
    require(len(values))
    options = {
        "size": max(len(values) // scene.rng.randint(1, 4), 1),
        "shuffle": scene.chance(0.7),
        "seed": 0,
        "buffer_bytes": max(values.nbytes, 1) * scene.rng.choice([1, 1, 100]),
    }
    wanted = list(range(len(values)))
    if scene.chance(0.4):
        wanted = options["rows"] = scene.rng.choices(wanted, k=scene.rng.randint(1, 9))
    call = f"h5bind.batches({expression}, np.arange({len(values)}), **{options}"
    scene.do(f"epoch = list({call}))")
    scene.expect("sorted(row for _, rows in epoch for row in rows)", sorted(wanted))
    for number, (_, rows) in enumerate(scene.variables["epoch"]):
        scene.expect(f"epoch[{number}][0]", values[rows])
    start = scene.rng.randrange(len(epoch := scene.variables["epoch"]))
    scene.do(f"epoch = list({call}, start={start}))")
    scene.expect("epoch[0][0]", values[epoch[start][1]])
    scene.do("del epoch")


def _extend(scene, ragged, group):
    values, offsets = group.links["values"], group.links["offsets"]
    lengths = [scene.rng.choice([0, 1, 2, 9]) for _ in range(scene.rng.randint(1, 3))]
    made = [scene.new_values(values.layout, (n, *values.shape[1:])) for n in lengths]
    scene.do(f"{ragged}.extend([{', '.join(expression for expression, _ in made)}])")
    for _, sample in made:
        start, count = offsets.values[-1], len(offsets.values)
        values.resize((start + len(sample), *values.shape[1:]))
        scene.model.write(values, np.s_[start:], sample)
        offsets.resize((count + 1,))
        scene.model.write(offsets, np.s_[count:], np.array([len(values.values)]))


@operation(1, "changes")
def create_ragged(scene):
    parent, name = scene.pick_writable_group(), scene.new_name("g")
    type_name, item = draw_layout(scene.rng).type_name, scene.rng.choice([(), (2,)])
    filters = scene.rng.choice([(), ("gzip",)])
    options = f"chunks={(4, *item)}" + (", compression='gzip'" if filters else "")
    scene.do(f"{parent}.create_ragged({name!r}, DTYPES[{type_name!r}], {item}, {options})")
    group = parent.node.links[name] = model.Group()
    group.attrs["h5bind_ragged"] = np.int64(1)
    layout = Layout(type_name, (4, *item), "extensible array", (4, *item), (None, *item), filters)
    group.links["values"] = model.Dataset(layout)
    group.links["values"].resize((0, *item))
    group.links["offsets"] = model.Dataset(
        Layout("<i8", (1,), "extensible array", (4096,), (None,), fill=-1), np.zeros(1, "<i8")
    )
    _extend(scene, f"h5bind.Ragged({parent}[{name!r}])", group)


def _is_sound_ragged(group):
    """Other operations write to its datasets too, and resize and unlink them."""
    values, offsets = group.links.get("values"), group.links.get("offsets")
    if not (isinstance(values, model.Dataset) and isinstance(offsets, model.Dataset)):
        return False
    if not values.shape or len(offsets.shape) != 1:  # another dataset has taken the name
        return False
    ends = offsets.values.tolist()
    return ends[:1] == [0] and ends == sorted(ends) and ends[-1] == len(values.values)


@operation(3, "changes")
def extend_and_read_ragged(scene):
    place = scene.pick(it for it in scene.places(model.Group) if _is_sound_ragged(it.node))
    values, offsets = place.node.links["values"], place.node.links["offsets"]
    if scene.may_write(place):
        _extend(scene, f"h5bind.Ragged({place})", place.node)
    samples = np.split(values.values, offsets.values[1:])[:-1]
    require(samples)
    rows = scene.rng.choices(range(len(samples)), k=3)
    for number, row in enumerate(rows):
        scene.expect(f"h5bind.Ragged({place})[{rows}][{number}]", samples[row])
