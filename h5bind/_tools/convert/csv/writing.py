"""Arrays as rows of text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from h5bind._tools.convert.csv.cells import guarded

_MOST_CELLS = 100_000  # at a time: as Python objects they take many times an array's memory
# Quoted whatever the delimiter, since a spreadsheet may split at another and find a formula.
_NEEDS_QUOTES = r'[",;\t|\n\r#]|^[\s\ufeff]|\s$|^$'


def write_table(
    file: TextIO, dtype: np.dtype[Any], blocks: Iterable[NDArray[Any]], delimiter: str, decimal: str
) -> None:
    """Write blocks of whole rows, below a header if they are records."""
    names = [name for name, _ in flat_columns(np.empty(0, dtype))] if dtype.names else []
    # The spaces in a lone column could be taken for its delimiters.
    special = re.compile(f"{_NEEDS_QUOTES}|{re.escape(delimiter)}" + "| " * (len(names) < 2))

    def cell(text: str) -> str:
        text = guarded(text)
        return '"' + text.replace('"', '""') + '"' if special.search(text) else text

    def number(value: object) -> str:
        return str(value).replace(".", decimal)

    def cells(values: NDArray[Any]) -> list[str]:
        if np.ma.isMaskedArray(values):
            pairs = zip(np.ma.getmaskarray(values), cells(np.ma.getdata(values)), strict=True)
            return ['""' if is_missing else text for is_missing, text in pairs]
        if values.dtype.kind in "UO":
            return [number(it) if type(it) is Decimal else cell(it or "") for it in values.tolist()]
        if values.dtype.kind == "V":
            return ["0x" + item.hex() for item in values.tolist()]
        if values.dtype.kind in "Mm":
            return [f'"{text}"' if special.search(text) else text for text in map(str, values)]
        # Python prints the shortest digits that give the same double, which holds any float32.
        numbers = values if values.dtype.char in "gG" else values.tolist()
        return list(map(str if decimal == "." else number, numbers))

    if names:
        file.write(delimiter.join(map(cell, names)) + "\n")
    for block in blocks:
        width = len(names) or block[:1].size
        step = max(_MOST_CELLS // max(width, 1), 1)
        for start in range(0, len(block), step):
            part = block[start : start + step]
            rows: Iterable[Iterable[str]]
            if dtype.names:
                rows = zip(*(cells(values) for _, values in flat_columns(part)), strict=True)
            else:
                flat = cells(part.ravel())
                rows = (flat[at : at + width] for at in range(0, len(flat), width))
            file.writelines(delimiter.join(row) + "\n" for row in rows)


def flat_columns(values: NDArray[Any], name: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    """Take records apart into `position.x`, `samples[0]` and so on."""
    if values.ndim > 1:
        for index in range(values.shape[1]):
            yield from flat_columns(values[:, index], f"{name}[{index}]")
    elif values.dtype.names:
        for field in values.dtype.names:
            yield from flat_columns(values[field], f"{name}.{field}" if name else field)
    else:
        yield name, values
