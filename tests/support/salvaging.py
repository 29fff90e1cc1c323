"""Damaging copies of a file, salvaging them, and finding what differs without being listed.

h5py reads both the original and the result.
"""

import h5py
import numpy as np

from support.command import h5bind_command

DAMAGES = ("cut", "bits in chunks", "bits anywhere")
_CHECKSUMS = (h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_FLETCHER32)
_UNREADABLE = (OSError, KeyError, TypeError, ValueError, RuntimeError)


def region_of(text):
    return tuple(slice(*map(int, axis.split(":"))) for axis in text.split(",") if axis)


def listed_in(path, table="/h5bind-salvage/lost"):
    with h5py.File(path) as file:
        rows = file[table][()]
    names = rows.dtype.names
    return [{name: row[name].decode("utf-8", "surrogateescape") for name in names} for row in rows]


def flip(path, offset, bit=0):
    with open(path, "r+b") as file:
        file.seek(offset)
        byte = file.read(1)[0]
        file.seek(offset)
        file.write(bytes([byte ^ 1 << bit]))


def filters_of(dataset):
    dcpl = dataset.id.get_create_plist()
    return [dcpl.get_filter(index)[::2] for index in range(dcpl.get_nfilters())]


def has_checksums(dataset):
    """Strings and ragged rows lie in a heap, which has none."""
    is_checked = any(number in _CHECKSUMS for number, _ in filters_of(dataset))
    return is_checked and not dataset.dtype.hasobject


def checked_chunks(path):
    """Return where each chunk lies that has a checksum."""
    chunks = []

    def note(name, member):
        try:
            if isinstance(member, h5py.Dataset) and has_checksums(member):
                member.id.chunk_iter(chunks.append)
        except _UNREADABLE:
            pass

    with h5py.File(path) as file:
        file.visititems(note)
    return [chunk for chunk in chunks if not chunk.filter_mask]


def damage(path, how, random):
    """Return False if the file has nothing to be damaged in that way."""
    size = path.stat().st_size
    if how == "cut":
        with open(path, "r+b") as file:
            file.truncate(random.randrange(size // 8, size))
    elif how == "bits in chunks":
        if not (chunks := checked_chunks(path)):
            return False
        for chunk in random.sample(chunks, min(len(chunks), 3)):
            flip(path, chunk.byte_offset + random.randrange(chunk.size), random.randrange(8))
    else:
        # Most bytes are values, and most metadata is near the start.
        for end in (size, size, size, *[min(size, 8192)] * 3):
            flip(path, random.randrange(end), random.randrange(8))
    return True


def salvage_damaged(original, folder, how, random, *words):
    """Damage a copy, salvage it, and assert that all was well. Return the report, if any."""
    damaged, saved = folder / "damaged.h5", folder / "saved.h5"
    damaged.write_bytes(original.read_bytes())
    if not damage(damaged, how, random):
        return None
    before = damaged.read_bytes()
    result = h5bind_command("salvage", damaged, saved, "--force", "--json", *words)
    assert damaged.read_bytes() == before
    if result.status == 2:
        assert "signature not found" in result.err or "its superblock" in result.err, result.err
        return None
    report = result.json
    assert (result.status, result.err) == (bool(report["lost"]), "")
    assert not report["lost"] or listed_in(saved, report["list"]) == report["lost"]
    differences = unlisted(original, saved, report["lost"], is_strict=how != "bits anywhere")
    assert not differences, differences
    return report


def unlisted(original, saved, lost, is_strict=True):
    """Return what differs and is not in `lost`.

    Unless `is_strict`, that is asked only of the values that have checksums.
    """
    with h5py.File(original) as old, h5py.File(saved) as new:
        return _Comparison(old, new, lost, is_strict).run()


def _address(member):
    return h5py.h5o.get_info(member.id).addr


def _encoded(text):
    return text.encode("utf-8", "surrogateescape") if isinstance(text, str) else text


def _is_hard(group, name):
    return group.id.links.get_info(name).type == h5py.h5l.TYPE_HARD


def _target(group, name):
    kind = group.id.links.get_info(name).type
    has_value = kind in (h5py.h5l.TYPE_SOFT, h5py.h5l.TYPE_EXTERNAL)
    return kind, has_value and group.id.links.get_val(name)


class _Comparison:
    def __init__(self, old, new, lost, is_strict):
        self.old, self.new, self.is_strict = old, new, is_strict
        self.pairs, self.found = {}, []
        # An object is listed under one of its names only.
        self.lost = {}
        for loss in lost:
            path = _encoded(loss["path"])
            if loss["kind"] in ("object", "link"):
                path, _, name = path.rpartition(b"/")
                loss = loss | {"attribute": name}
            try:
                self.lost.setdefault(_address(new[path or b"/"]), []).append(loss)
            except _UNREADABLE:  # a committed type without a name, or what h5py cannot open
                continue

    def listed(self, copy, *kinds, name=b""):
        losses = self.lost.get(_address(copy), [])
        return [it for it in losses if it["kind"] in kinds and _encoded(it["attribute"]) == name]

    def differs(self, what, is_checked=False):
        if self.is_strict or is_checked:
            self.found.append(what)

    def run(self):
        self.pair(self.old["/"], self.new["/"])
        for member, copy in self.pairs.values():
            if self.is_strict:
                self.compare_attributes(member, copy)
            if isinstance(member, h5py.Dataset):
                self.compare_values(member, copy)
        return self.found

    def pair(self, member, copy):
        if type(member) is not type(copy):
            self.differs(f"{member.name} is a {type(copy).__name__}")
        elif _address(member) not in self.pairs:
            self.pairs[_address(member)] = member, copy
            for name in member.id if isinstance(member, h5py.Group) else ():
                self.compare_link(member, copy, name)

    def compare_link(self, group, copy, name):
        if not copy.id.links.exists(name):
            if not (self.listed(copy, "members") or self.listed(copy, "object", "link", name=name)):
                self.differs(f"{group.name} lacks {name}")
        elif _is_hard(group, name) and _is_hard(copy, name):
            try:
                pair = group[name], copy[name]
            except _UNREADABLE as error:
                self.differs(f"{name} in {group.name} does not open: {error}")
            else:
                self.pair(*pair)
        elif _target(group, name) != _target(copy, name):
            self.differs(f"the link {name} in {group.name}")

    def compare_attributes(self, member, copy):
        for name in member.attrs:
            encoded = _encoded(name)
            if self.listed(copy, "attribute", "references", name=encoded):
                continue
            if name not in copy.attrs:
                if not self.listed(copy, "attributes") and name != "REFERENCE_LIST":
                    self.differs(f"{member.name} lacks @{name}")
            elif name != "REFERENCE_LIST":  # which loses the datasets that are lost
                try:
                    value = member.attrs[name]
                except _UNREADABLE:
                    continue
                if not self.is_same(value, copy.attrs[name]):
                    self.differs(f"{member.name} @{name}")

    def compare_values(self, dataset, copy):
        if dataset.is_virtual or dataset.external:
            return
        try:
            is_checked, values = has_checksums(dataset), dataset[...]
        except _UNREADABLE:
            return
        if not (self.is_strict or is_checked):
            return
        if (dataset.shape, dataset.id.get_type()) != (copy.shape, copy.id.get_type()):
            has_checked_header = h5py.h5o.get_info(dataset.id).hdr.version > 1
            self.differs(f"the shape or type of {dataset.name}", has_checked_header)
        elif dataset.shape is not None and not self.listed(copy, "references"):
            kept = np.ones(dataset.shape, bool)
            for loss in self.listed(copy, "values", "unverified"):
                kept[region_of(loss["region"])] = False
            if kept.any() and not self.is_same(values[kept], copy[...][kept]):
                self.differs(f"the values of {dataset.name}", is_checked)

    def is_same(self, a, b):
        if isinstance(a, h5py.Reference):
            if not (a and b):
                return bool(a) == bool(b)
            pair = self.pairs.get(_address(self.old[a]))
            return pair is None or pair[1] == self.new[b]
        if not isinstance(a, np.ndarray | np.generic):
            return a == b
        a, b = np.asarray(a), np.asarray(b)
        if a.shape != b.shape:
            return False
        if a.dtype.names:
            return all(self.is_same(a[name], b[name]) for name in a.dtype.names)
        if a.dtype.hasobject:
            return all(map(self.is_same, a.flat, b.flat))
        return np.array_equal(a, b, equal_nan=a.dtype.kind in "fc")
