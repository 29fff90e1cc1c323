"""Reading the closed files from a URL and from a file object, with all that they lead to."""

from importlib.util import find_spec

from .. import model, opening
from ..indices import draw_index, evaluate
from ..scene import require
from .registry import operation


@operation(0.7)
def read_from_elsewhere(scene):
    file = scene.pick(it for it in scene.files.values() if it.driver not in ("family", "split"))
    require(file.driver != "object")
    places = [
        place for place in scene.places(model.Dataset) if place.path and place.handle.file is file
    ]
    require(places)
    opening.close_all(scene)
    ways = [f"served({file.name!r})", f"open({file.name!r}, 'rb')"]
    way = scene.rng.choice(ways if find_spec("fsspec") and find_spec("aiohttp") else ways[1:])
    scene.do(f"way = {way}; elsewhere = h5bind.File(way.__enter__())")
    for _ in range(4):
        place = scene.pick(places)
        index = draw_index(scene.rng, place.node.shape)
        expected = scene.model.read(place.node)[evaluate(index)]
        scene.expect(f"elsewhere[{place.path!r}][{index}]", expected)
    scene.do("elsewhere.close(); way.__exit__(None, None, None)")
    opening.open_all(scene)
