"""An index for blocks that repeat along an axis."""

from __future__ import annotations


class MultiBlockSlice:
    """Selects `count` blocks of `block` elements, `stride` apart, from `start` on.

    Without a count, as many whole blocks as the axis has room for.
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
        self.start = start
        self.stride = stride
        self.count = count
        self.block = block

    def indices(self, length: int) -> tuple[int, int, int, int]:
        """Return (start, stride, count, block) for an axis of `length` elements."""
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
