"""What a conversion is asked to do, and what came of it."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from h5bind import Dataset
from h5bind._tools.convert.csv.options import TableOptions
from h5bind._tools.progress import Progress, no_progress
from h5bind._tools.text import decoded

DEFAULT_NAME = "data"
_PACKING = ("scale_factor", "add_offset")  # with which netCDF stores measurements as integers


class Converted(NamedTuple):
    path: str | bytes
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


@dataclass
class Job:
    source: str
    target: str
    overwrite: bool = False
    dataset: str | None = None
    compression: str | None = None
    level: int | None = None
    table: TableOptions = field(default_factory=TableOptions)
    labels: str | None = None
    columns: dict[str, str] = field(default_factory=dict)  # the label file's, by their role
    size: tuple[int, int] | None = None  # width and height
    fit: str | None = None
    encoded: bool = False
    progress: Progress = no_progress

    converted: list[Converted] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # choices that were made for the user
    left_out: list[tuple[str, str]] = field(default_factory=list)  # what, and why

    def refuse_to_replace(self, path: str, role: str) -> None:
        if all(map(os.path.exists, (path, self.target))) and os.path.samefile(path, self.target):
            raise ValueError(f"{self.target} is both {role} and the destination")

    def record(self, dataset: Dataset) -> None:
        for name, _, _ in dataset.external or ():
            for folder in "", os.path.dirname(self.source):
                role = f"the external storage of {decoded(dataset.name)}"
                self.refuse_to_replace(os.path.join(folder, name), role)
        self.converted.append(Converted(dataset.name, dataset.shape, dataset.dtype))
        if found := [name for name in _PACKING if name in dataset.attrs]:
            self.notes.append(
                f"{decoded(dataset.name)} in {self.source} is exported as it is stored, without "
                f"applying its {' and '.join(found)}"
            )

    def storage(self, dtype: np.dtype[Any]) -> dict[str, Any]:
        """Return the options with which to create a dataset that has elements."""
        shuffle = bool(self.compression) and dtype.itemsize > 1 and not dtype.hasobject
        return {"compression": self.compression, "compression_opts": self.level, "shuffle": shuffle}
