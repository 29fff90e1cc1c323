"""Filters as a program sees them: which there are, and objects that name one with its options."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from h5bind._high.operations.chunking import guess_chunk as guess_chunk  # where h5py has it
from h5bind._high.operations.pipelines import DEFAULT_GZIP, DEFAULT_SZIP, decode, encode
from h5bind._high.operations.pipelines import get_filters as get_filters
from h5bind._low import h5z

__all__ = ["DEFAULT_GZIP", "DEFAULT_SZIP", "FilterRefBase", "Gzip", "decode", "encode"]


class FilterRefBase(Mapping[str, Any]):
    """A filter with its options, to pass as `compression=` or to unpack with `**`.

    A subclass sets `filter_id` and, if the filter has any, `filter_options`.
    """

    filter_id: int | None = None
    filter_options: tuple[int, ...] = ()

    def __getitem__(self, key: str) -> Any:
        return {"compression": self.filter_id, "compression_opts": self.filter_options}[key]

    def __iter__(self) -> Iterator[str]:
        return iter(("compression", "compression_opts"))

    def __len__(self) -> int:
        return 2

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FilterRefBase) and dict(self) == dict(other)

    def __hash__(self) -> int:
        return hash((self.filter_id, self.filter_options))


class Gzip(FilterRefBase):
    """The deflate filter at a level from 0 to 9."""

    filter_id = h5z.FILTER_DEFLATE

    def __init__(self, level: int = DEFAULT_GZIP) -> None:
        self.filter_options = (level,)
