"""Stored chunks, written and read past the filters."""

from ..chunk_bytes import KNOWN_FILTERS, applied
from ..indices import evaluate
from ..scene import require
from .registry import operation
from .transfers import read_at, write_at


def _pick_chunked(scene):
    def suits(dataset):
        return dataset.layout.chunks and dataset.values.size and not dataset.dtype.hasobject

    return scene.pick_dataset(suits, writable=True)


def _draw_whole_chunk(scene, dataset):
    """Return the origin and the index of a chunk that lies within the extent."""
    chunks = dataset.layout.chunks
    counts = [length // size for length, size in zip(dataset.shape, chunks, strict=True)]
    require(all(counts))
    first = scene.chance(0.5)  # so that one chunk is overwritten again and again
    origin = tuple(
        0 if first else scene.rng.randrange(count) * size
        for count, size in zip(counts, chunks, strict=True)
    )
    return origin, ", ".join(f"{at}:{at + size}" for at, size in zip(origin, chunks, strict=True))


@operation(4, "changes")
def write_direct_chunk(scene):
    place = _pick_chunked(scene)
    layout = place.node.layout
    origin, index = _draw_whole_chunk(scene, place.node)
    filter_mask = sum(
        1 << position
        for position, name in enumerate(layout.filters)
        if name not in KNOWN_FILTERS or scene.chance(0.4)
    )
    expression, values = scene.new_values(layout, layout.chunks)
    data = f"encode({expression}, {applied(layout.filters, filter_mask)})"
    # Without filters a chunk never moves, so a surplus or a new mask could harm what follows it.
    if not layout.filters:
        data += scene.rng.choice(["", " + bytes(1)", " + bytes(500)"])
        filter_mask = scene.rng.choice([0, 1, 0xFFFFFFFF])
    scene.do(f"{place}.id.write_direct_chunk({origin}, {data}, {filter_mask})")
    scene.model.write(place.node, evaluate(index), values)
    if scene.chance(0.3) and layout.filters:
        scene.expect(f"{place}.id.read_direct_chunk({origin})[0]", filter_mask)
    if scene.chance(0.3):
        read_at(scene, place, scene.rng.choice([index, "..."]))


@operation(3, "changes")
def transplant_direct_chunk(scene):
    """Whatever the filters, a chunk's bytes and mask give the same values in another position."""
    place = _pick_chunked(scene)
    dataset, layout = place.node, place.node.layout
    (origin, index), (new_origin, new_index) = (_draw_whole_chunk(scene, dataset) for _ in range(2))
    values = dataset.values[evaluate(index)]
    # A chunk that holds only fill values may not be stored at all.
    if scene.chance(0.5) or (values == dataset.filled(())).all():
        write_at(scene, place, index)
    values = dataset.values[evaluate(index)].copy()

    scene.do(f"filter_mask, data = {place}.id.read_direct_chunk({origin})")
    filters = applied(layout.filters, scene.variables["filter_mask"])
    if set(filters) <= set(KNOWN_FILTERS):
        scene.expect(f"decode(data, {filters}, DTYPES[{layout.type_name!r}])", values.reshape(-1))
    scene.do(f"{place}.id.write_direct_chunk({new_origin}, data, filter_mask)")
    scene.model.write(dataset, evaluate(new_index), values)


@operation(1.5, "changes")
def rewrite_chunk_of_descriptors(scene):
    """Strings and rows take more room in a chunk than their type says, and the chunk no more."""

    def suits(dataset):
        return dataset.layout.chunks and not dataset.layout.filters and dataset.dtype.hasobject

    place = scene.pick_dataset(suits, writable=True)
    origin, index = _draw_whole_chunk(scene, place.node)
    write_at(scene, place, index)
    scene.do(f"data = {place}.id.read_direct_chunk({origin})[1]")
    scene.expect(f"raises({place}.id.write_direct_chunk, {origin}, data[:-1])", True)
    scene.do(f"{place}.id.write_direct_chunk({origin}, data + bytes({scene.rng.choice([0, 500])}))")
    read_at(scene, place, "...")
