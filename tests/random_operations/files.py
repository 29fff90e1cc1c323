"""The files of a sequence: their drivers and formats, and which handles are open on them."""

from dataclasses import dataclass, field

import h5bind

OWN_DRIVER = (None, "sec2")
_DRIVER_WEIGHTS = {None: 10, "sec2": 2, "stdio": 1, "core": 1, "family": 1, "split": 1, "object": 1}
_FORMATS = {
    "v108": (1, 8),
    "v110": (1, 10),
    "v112": (1, 12),
    "v114": (1, 14),
    "v200": (2, 0),
}
_KNOWN_FORMATS = [
    name for name, since in _FORMATS.items() if h5bind.version.hdf5_version_tuple[:2] >= since
]


@dataclass(eq=False)
class Handle:
    variable: str
    file: "File"
    writable: bool

    def __str__(self):
        return self.variable


@dataclass(eq=False)
class File:
    name: str
    driver: str | None
    libver: str | None
    handles: list = field(default_factory=list)
    writable: bool = False  # libhdf5 opens a file once, in the mode of the first handle
    may_be_held_read_only: bool = False  # by an object whose link or source leads here
    uses_transactions: bool = False
    committed: object = None  # the contents at the last commit, while there is a transaction
    flushed: object = None  # those at the last flush, in a child that is about to be killed

    def __str__(self):
        return self.name

    @property
    def stream(self):
        """The variable that holds the file object."""
        return self.name.removesuffix(".h5") + "_stream"

    def opening(self, library, mode, **options):
        """Return the call that opens the file, as text."""
        name = self.stream if self.driver == "object" else repr(self.name)
        if self.driver == "family":
            name = repr(self.name.replace(".", "%d."))
            options |= {"driver": "family", "memb_size": 2**16}
        elif self.driver == "split" or (self.driver not in (None, "object") and library != "h5py"):
            options["driver"] = self.driver
        given = "".join(f", {key}={value!r}" for key, value in options.items() if value)
        return f"{library}.File({name}, {mode!r}{given})"

    def bounds_for_h5py(self):
        """Return a `libver` that keeps h5py's newer libhdf5 to what h5bind's can read."""
        newest = _KNOWN_FORMATS[-1]
        return {None: "earliest", "latest": newest}.get(self.libver, self.libver), newest

    def can_lead_to(self, other):
        """Whether this file may have links to `other`, and virtual sources in it."""
        # One way only, so that files never hold each other open. libhdf5 opens the target with
        # the driver of the file that leads to it.
        if self.name >= other.name:
            return False
        drivers = {self.driver, other.driver}
        return drivers <= set(OWN_DRIVER) or drivers in ({"stdio"}, {"core"})


def draw_files(rng):
    def draw_driver():
        return rng.choices(list(_DRIVER_WEIGHTS), _DRIVER_WEIGHTS.values())[0]

    def draw_libver():
        # Drawn among all formats, so that a seed makes the same choices on every libhdf5.
        libver = rng.choice([None, None, None, "earliest", "earliest", "latest", *_FORMATS])
        return "latest" if libver in _FORMATS and libver not in _KNOWN_FORMATS else libver

    first = File("a.h5", draw_driver(), draw_libver())
    # A link would open the second file without its transaction, so only the first has any.
    first.uses_transactions = first.driver in OWN_DRIVER and rng.random() < 0.4
    second = File("b.h5", rng.choice([first.driver, draw_driver()]), draw_libver())
    return [first, second] if rng.random() < 0.6 else [first]
