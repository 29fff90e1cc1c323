"""Random ways to create a dataset: type, shape, storage and filters."""

import math
from dataclasses import dataclass

import h5bind

from . import elements

# The name that h5bind knows, and the class that h5py needs.
PLUGINS = {
    "zstd": "Zstd",
    "lz4": "LZ4",
    "blosc": "Blosc",
    "blosc2": "Blosc2",
    "bitshuffle": "Bitshuffle",
    "bzip2": "BZip2",
}
# Further settings of those: the filter's number, and the options.
_VARIANTS = {
    "lz4 in blocks": (32004, (100,)),
    "bitshuffle alone": (32008, (16, 0)),
    "bitshuffle with zstd": (32008, (0, 3, 1)),
    "blosc with zlib": (32001, (0, 0, 0, 0, 3, 2, 4)),
    "blosc2 in blocks": (32026, (0, 256, 0, 0, 5, 2, 1)),
}
_SZIP_PIXELS = 8
_FILL_VALUES = {"string": b"n/a", "pair": (7, 8), "out of order": (7, 8, 9)}

# From the 1.10 format on, each kind of chunked storage has an index of its own. Older formats
# have one B-tree for all.
_STORAGE_WEIGHTS = {
    "contiguous": 5,
    "compact": 1,
    "single chunk": 2,
    "implicit": 1,
    "fixed array": 4,
    "extensible array": 5,
    "B-tree": 2,
}


@dataclass(frozen=True)
class Layout:
    type_name: str
    shape: tuple
    storage: str = "contiguous"
    chunks: tuple | None = None
    maxshape: tuple | None = None
    filters: tuple = ()  # in the order in which they encode
    fill: object = None

    @property
    def is_allocated_early(self):
        # libhdf5 writes to the file to make up a string fill value, so without storage such a
        # dataset cannot be read in mode "r", by either library.
        return self.storage == "implicit" or isinstance(self.fill, bytes)

    @property
    def may_be_emptied(self):
        """h5bind refuses where libhdf5 would go on using the place of a chunk that it has freed."""
        return bool(self.filters) or self.chunks != self.maxshape or not self.is_allocated_early

    def arguments(self, library):
        """Return the arguments of `create_dataset` that follow the name, as text."""
        parts = [str(self.shape), f"DTYPES[{self.type_name!r}]"]
        if self.chunks:
            parts.append(f"chunks={self.chunks}, maxshape={self.maxshape}")
        parts += [_filter_argument(name, library) for name in self.filters]
        if self.fill is not None:
            parts.append(f"fillvalue={self._fill_argument(library)}")
        if self.storage == "compact":
            parts.append(f"dcpl=compact({library})")
        elif self.is_allocated_early:
            parts.append(f"dcpl=allocated_early({library})")
        return ", ".join(parts)

    def _fill_argument(self, library):
        if not isinstance(self.fill, tuple):
            return repr(self.fill)
        if library == "h5py":  # which sorts the dataset's fields if it has to convert the record
            return f"np.array({self.fill}, DTYPES[{self.type_name!r}])"
        fields = [(name, "i8") for name in elements.DTYPES[self.type_name].names]
        return f"np.array({self.fill[::-1]}, {fields[::-1]})[()]"  # fields go by name


def draw_layout(rng):
    families = [elements.NUMBERS, elements.RECORDS, elements.OF_VARIABLE_LENGTH, elements.OTHERS]
    type_name = rng.choice(list(rng.choices(families, [5, 3, 2, 1])[0]))
    [storage] = rng.choices(list(_STORAGE_WEIGHTS), _STORAGE_WEIGHTS.values())
    fill = None
    if rng.random() < 0.4:
        fill = 7 if type_name in elements.NUMBERS else _FILL_VALUES.get(type_name)
    shape = tuple(rng.randint(1, 9) for _ in range(rng.choice([1, 1, 2, 2, 3])))
    if type_name not in elements.OF_VARIABLE_LENGTH and storage != "compact":
        # The last is large enough for the engine to use its threads.
        others = [(rng.randint(20, 200),), (3, 4, 2, 5), (rng.randint(9, 40), 64), (48, 1024)]
        [shape] = rng.choices([shape, *others], [14, 2, 1, 2, 1])
    if storage in ("contiguous", "compact"):
        return Layout(type_name, () if rng.random() < 0.05 else shape, storage, fill=fill)

    chunks = tuple(rng.randint(1 + length // 16, length) for length in shape)
    maxshape = [rng.choice([length, length + 5]) for length in shape]
    if storage == "single chunk":
        chunks = maxshape = shape
    unlimited = {"extensible array": 1, "B-tree": min(2, len(shape))}.get(storage, 0)
    for axis in rng.sample(range(len(shape)), unlimited):
        maxshape[axis] = None
    filters = () if storage == "implicit" else _draw_filters(rng, type_name, chunks)
    return Layout(type_name, shape, storage, chunks, tuple(maxshape), filters, fill)


def draw_lzf_rows(rng):
    """Return a layout whose chunks h5py stores raw, with mask 1, if they are noise."""
    # Few chunks and many, since their number decides how h5bind finds them.
    shape = (rng.choice([3, 12, 60, 400]), rng.choice([8, 64]))
    maxshape = (rng.choice([shape[0], None]), shape[1])
    storage = "fixed array" if maxshape[0] else "extensible array"
    type_name = rng.choice(["<f8", "u1", "<i8", "pair"])
    return Layout(type_name, shape, storage, (1, shape[1]), maxshape, ("lzf",))


def draw_large_array(rng):
    """Return a contiguous layout that does not fit libhdf5's buffer of 64 KiB."""
    return Layout(rng.choice(["<f8", ">i8", "pair"]), rng.choice([(10_000,), (100, 100)]))


def _draw_filters(rng, type_name, chunks):
    if type_name in elements.OF_VARIABLE_LENGTH:  # libhdf5 refuses some filters for these
        return rng.choice([(), ("gzip",), ("lzf",)])
    plugin = rng.choice([*PLUGINS, *_VARIANTS])
    [compression] = rng.choices([None, "gzip", "lzf", "zstd", "szip", plugin], [4, 3, 4, 1, 2, 7])
    if compression == "szip" and not (
        type_name in elements.NUMBERS
        and math.prod(chunks) >= _SZIP_PIXELS
        and "szip" in h5bind.filters.encode
    ):
        compression = None
    scaled = elements.DTYPES[type_name].kind in "iu" and rng.random() < 0.2
    # libhdf5 1.14 cannot read a scaled chunk that needs all its bits, and nor can its h5dump.
    scaled = scaled and h5bind.version.hdf5_version_tuple[:2] != (1, 14)
    # hdf5plugin spoils a chunk of Blosc2 unless the blocks that it is given hold whole elements.
    if compression == "blosc2 in blocks" and (scaled or type_name not in elements.NUMBERS):
        compression = "blosc2"
    needs_whole_elements = compression and compression.startswith(("szip", "bitshuffle"))
    wanted = {
        "scaleoffset": scaled,
        "shuffle": rng.random() < 0.3,
        compression: compression and not (scaled and needs_whole_elements),
        "fletcher32": rng.random() < 0.25 and not scaled,
    }
    return tuple(name for name, is_wanted in wanted.items() if is_wanted)


def _filter_argument(name, library):
    if name in ("shuffle", "fletcher32"):
        return f"{name}=True"
    if name == "scaleoffset":
        return "scaleoffset=0"  # as many bits as the integers need, so nothing is lost
    if name in _VARIANTS:
        return "compression={}, compression_opts={}".format(*_VARIANTS[name])
    if name in PLUGINS and library == "h5py":
        return f"**hdf5plugin.{PLUGINS[name]}()"
    return f"compression={name!r}"
