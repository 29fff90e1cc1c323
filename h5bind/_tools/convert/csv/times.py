"""A column of dates or times, which NumPy reads."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from h5bind._tools.convert.csv.cells import forms_of, shown
from h5bind._tools.convert.csv.columns import Column

# Cells are checked first, since NumPy would also take "now", and 20240131 as a year.
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[-+]\d\d(:?\d\d)?)?)?")
# The first pattern that is found, in --time-format or else in the cells, gives the unit.
_UNITS = {r"\.\d{7}": "ns", r"\.\d{4}|%f": "us", r"\.\d": "ms", r":|%[HIMSXcz]": "s", "": "D"}


class TimeColumn(Column):
    def watch(self, cells: Sequence[str], lines: Sequence[int]) -> None:
        self._forms |= dict.fromkeys(filter(_ISO.fullmatch, {*forms_of(cells)}), (0, ""))
        self._count += len(cells)

    def settle(self, evidence: set[str]) -> None:
        forms = self.file.options.time_format or " ".join(self._forms)
        self.dtype = np.dtype(next(f"M8[{_UNITS[it]}]" for it in _UNITS if re.search(it, forms)))

    def convert(self, cells: Any, lines: Sequence[int]) -> NDArray[Any]:
        form, gaps = self.file.options.time_format, {*self.missing, "NaT"}
        # NumPy warns that a time with an offset becomes UTC. strptime raises re.error for a
        # format that has one field twice.
        with suppress(ValueError, re.error), warnings.catch_warnings(action="ignore"):
            given = {*cells} - gaps
            iso = {it: datetime.strptime(it, form).isoformat() if form else it for it in given}
            fits = self.dtype != "M8[ns]" or all("1678" < it < "2262" for it in given)
            if fits and all(map(_ISO.fullmatch, {*forms_of([*iso.values()])})):
                return np.array([iso.get(cell, "NaT") for cell in cells], self.dtype)
        if half := len(cells) // 2:  # one of these raises for the first cell at fault
            self.convert(cells[:half], lines[:half])
            self.convert(cells[half:], lines[half:])
        cause = f"{shown(cells[0])} is no {self.dtype} like {form or '2024-01-31 23:59'}"
        raise self.file.error(lines[0], f"{cause}: see --time-format and --missing")
