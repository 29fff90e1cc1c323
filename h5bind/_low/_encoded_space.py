"""Checks the framing of an encoded dataspace.

H5Sdecode takes no length and believes the counts that it reads. The layouts of the extent and the
selection are those of the HDF5 file format specification.
"""

_NONE, _POINTS, _HYPERSLABS, _ALL = range(4)
_MAX_RANK = 32
_WIDTHS = (2, 4, 8)


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._position = 0

    def take(self, size: int) -> bytes:
        start = self._position
        self._position += size
        _require(self._position <= len(self._data), "it is cut short")
        return self._data[start : self._position]

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def width(self) -> int:
        width = self.number(1)
        _require(width in _WIDTHS, f"it has integers of {width} bytes")
        return width


def check_encoded_space(data: bytes) -> None:
    """Raise ValueError unless decoding `data` stays within it."""
    reader = _Reader(data)
    _require(reader.take(2) == b"\1\0", "it does not begin like one")
    width = reader.width()
    rank = _check_extent(_Reader(reader.take(reader.number(4))), width)
    _check_selection(reader, rank)


def _check_extent(reader: _Reader, width: int) -> int:
    version, rank, flags = reader.take(3)
    _require(version in (1, 2), f"its extent has version {version}")
    _require(rank <= _MAX_RANK, f"it has {rank} axes")
    if version == 1:
        reader.take(5)
    else:
        kind = reader.number(1)
        _require(kind == 1 or (kind in (0, 2) and not rank), "its class does not suit its rank")
    has_maximum = flags & 1
    reader.take(rank * width * (1 + has_maximum))
    return rank


def _check_selection(reader: _Reader, rank: int) -> None:
    kind, version = reader.number(4), reader.number(4)
    regular = False
    if version == 1 and kind in (_NONE, _POINTS, _HYPERSLABS, _ALL):
        reader.take(8)
        width = 4
    elif (kind, version) == (_POINTS, 2):
        width = reader.width()
    elif (kind, version) == (_HYPERSLABS, 2):
        regular = bool(reader.number(1) & 1)
        reader.take(4)
        width = 8
    else:
        _require((kind, version) == (_HYPERSLABS, 3), "its selection is of an unknown kind")
        regular = bool(reader.number(1) & 1)
        width = reader.width()
    if kind in (_NONE, _ALL):
        return
    _require(reader.number(4) == rank > 0, "its selection and its extent differ in rank")
    if regular:
        reader.take(4 * rank * width)
    else:
        corners = 1 if kind == _POINTS else 2
        reader.take(reader.number(width) * corners * rank * width)


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise ValueError(f"Not an encoded dataspace: {problem}")
