"""An index for blocks that repeat along an axis."""

from __future__ import annotations


class MultiBlockSlice:
    """An index that selects evenly spaced blocks along one axis of a dataset.

    Parameters
    ----------
    start : int
        Where the first block begins.
    stride : int
        The distance from the start of one block to that of the next.
    count : int, optional
        The number of blocks; by default as many whole ones as the axis has room for.
    block : int
        The length of a block, at most `stride`.

    Raises
    ------
    ValueError
        If `start` is negative, another number is less than 1, or the blocks would overlap.

    Examples
    --------
    >>> f["x"] = np.arange(10)
    >>> f["x"][h5bind.MultiBlockSlice(start=1, stride=4, block=2)]
    array([1, 2, 5, 6])
    """

    def __init__(
        self, start: int = 0, stride: int = 1, count: int | None = None, block: int = 1
    ) -> None:
        if start < 0:
            raise ValueError("Start can't be negative")
        if min(stride, block, 1 if count is None else count) < 1:
            raise ValueError("Stride, count and block must each be at least 1")
        if block > stride:
            raise ValueError(f"Blocks of {block} would overlap at a stride of {stride}")
        # NumPy's own integers would overflow or, if unsigned, make floats of the coordinates.
        self.start = int(start)
        self.stride = int(stride)
        self.count = None if count is None else int(count)
        self.block = int(block)

    def indices(self, length: int) -> tuple[int, int, int, int]:
        """Return (start, stride, count, block) for an axis, with the count worked out.

        Parameters
        ----------
        length : int
            The length of the axis.

        Raises
        ------
        ValueError
            If the blocks do not fit it.

        Examples
        --------
        >>> h5bind.MultiBlockSlice(start=1, stride=4, block=2).indices(10)
        (1, 4, 2, 2)
        """
        room = (length - self.start - self.block) // self.stride + 1
        count = room if self.count is None else self.count
        if not 1 <= count <= room:
            raise ValueError(f"{self!r} does not fit an axis of length {length}")
        return self.start, self.stride, count, self.block

    def __repr__(self) -> str:
        return (
            f"MultiBlockSlice(start={self.start}, stride={self.stride}, count={self.count}, "
            f"block={self.block})"
        )
