"""Several handles on a file, and objects that stay open while those come and go."""

from .. import model, opening
from ..scene import require
from .registry import operation


@operation(5)
def open_another_handle(scene):
    file = scene.pick(scene.files.values())
    # Handles on a file object would know nothing of each other.
    require(len(file.handles) < (1 if file.driver == "object" else 3))
    may_write = file.writable or not file.handles
    opening.open_handle(scene, file, scene.rng.choice(["r", "r+", "a"]) if may_write else "r")


@operation(3)
def close_one_handle(scene):
    require(len(scene.handles) > 1)
    opening.close_handle(scene, scene.pick(scene.handles))


@operation(1.5)
def close_all_and_ask_h5py(scene):
    opening.close_all(scene)
    opening.compare_closed_files(scene)
    opening.open_all(scene)


@operation(3)
def flush_file(scene):
    opening.flush(scene, scene.pick(scene.handles))


@operation(7, "changes")
def keep_dataset(scene):
    node = scene.pick_dataset().node
    scene.keep(scene.pick(place for place in scene.places() if place.node is node and place.path))


@operation(1.5, "changes")
def keep_group(scene):
    scene.keep(scene.pick(place for place in scene.places(model.Group) if place.path))


@operation(1.5, "changes")
def drop_object(scene):
    chosen = scene.pick(scene.kept + scene.maps)
    scene.let_go(lambda place: place is chosen)


@operation(1.5)
def refresh(scene):
    place = scene.pick_dataset()
    require(scene.is_linked(place))
    scene.do(f"{place}.refresh()")


@operation(1.5)
def change_through_reading_handle(scene):
    """It is refused, and later steps would notice if it had left a trace."""
    place = scene.pick(
        place
        for place in scene.places(model.Dataset)
        if not place.handle.writable and place.node.values.size
    )
    expression, _ = scene.new_values(place.node.layout, place.node.shape)
    calls = [f"{place}.__setitem__, ..., {expression}", f"{place}.attrs.create, 'refused', 1"]
    if place.node.layout.chunks:
        calls.append(f"{place}.resize, 0, 0")
    if place.path:
        calls.append(f"{place.handle}.__delitem__, {place.path!r}")
    scene.expect(f"raises({scene.rng.choice(calls)})", True)
