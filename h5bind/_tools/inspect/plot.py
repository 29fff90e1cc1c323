"""A picture of a part of a dataset, of a kind that suits its shape, drawn in bounded memory."""

from __future__ import annotations

import math
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from h5bind._tools import blocks
from h5bind._tools.extras import needs_extra
from h5bind._tools.output import whole_output
from h5bind._tools.progress import Progress, no_progress
from h5bind._tools.slicing import Part
from h5bind._tools.text import decoded, printable
from h5bind._tools.values import shortened, type_name

KINDS = {"line": "line", "heatmap": "heat map", "image": "image", "points": "point cloud"}
FORMATS = ("png", "jpg", "jpeg", "pdf", "svg")

_MOST_STEPS = 4000  # of a line; a longer one shows the least and the greatest value of each step
_MOST_LINES = 8
_MOST_PIXELS = 1000  # along an axis
_MOST_POINTS = 50_000
_FEW_POINTS = 100
_CHANNELS = (3, 4)
_NUMBERS = "biufc"
# Names from a file are neither formulas nor TeX.
_SETTINGS: Any = {"text.parse_math": False, "text.usetex": False}


def plot(
    part: Part,
    target: str | os.PathLike[str],
    kind: str | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> str:
    """Draw a picture, and return what it shows. Of axes that are too many, it takes index 0."""
    file_format = Path(target).suffix[1:].lower()
    if file_format not in FORMATS:
        raise ValueError(f"{target}: the name of a plot ends in one of {', '.join(FORMATS)}")
    kind, part = _fitted(part, kind)
    with needs_extra("plot", "Plotting"):
        import matplotlib
        from matplotlib.figure import Figure

    title = f"{decoded(part.dataset.name)}{part}"
    with whole_output(target, overwrite=overwrite) as draft, matplotlib.rc_context(_SETTINGS):
        figure = Figure(
            figsize=(8, 6), dpi=120, layout="compressed" if kind == "heatmap" else "constrained"
        )
        if kind == "line":
            _draw_lines(figure, part, progress)
        elif kind == "heatmap":
            _draw_heat_map(figure, part)
        elif kind == "image":
            _draw_image(figure, part)
        else:
            _draw_points(figure, part)
        figure.suptitle(_label(title))
        figure.savefig(draft, format=file_format)
    return f"{KINDS[kind]} of {title}"


def _fitted(part: Part, wanted: str | None) -> tuple[str, Part]:
    """Return the kind of plot, and the part without the axes for which that has no place."""
    name, dtype = part.dataset.name, part.dataset.dtype
    if dtype.kind not in _NUMBERS and not _fields(part):
        raise TypeError(f"{name} holds {type_name(dtype)}, and only numbers can be plotted")
    if not part.shape or not part.size:
        raise ValueError(f"{name}{part} has too few values to plot")
    original = part
    if part.size > 1:
        part = part[tuple(0 if length == 1 else slice(None) for length in part.shape)]
    while part.shape:
        kinds = [] if wanted is None and _is_stack_of_clouds(part) else _kinds_for(part)
        if wanted in kinds or (kinds and wanted is None):
            return wanted or kinds[0], part
        part = part[0,]
    raise ValueError(f"{name}{original}, of shape {original.shape}, makes no {KINDS[wanted or '']}")


def _kinds_for(part: Part) -> list[str]:
    """Return the kinds that can show a part, the most natural first."""
    shape = part.shape
    if part.dataset.dtype.names:
        return [] if len(shape) > 1 else ["points"] * bool(_coordinates(part)) + ["line"]
    if len(shape) == 1:
        return ["line"]
    if len(shape) == 2:
        rows, columns = shape
        kinds = ["heatmap", "image"] + ["line"] * (columns <= _MOST_LINES)
        return ["points", *kinds] if columns <= 3 < rows else [*kinds, "points"]
    is_image = len(shape) == 3 and (shape[2] in _CHANNELS or shape[0] == 3)
    return ["image"] * is_image


def _is_stack_of_clouds(part: Part) -> bool:
    """Its shape is an image's, but in an image each row is much like the next."""
    shape = part.shape
    if part.dataset.dtype.kind != "f" or len(shape) != 3 or shape[2] != 3 or shape[1] < _FEW_POINTS:
        return False
    middle = (shape[0] - 1) // 2
    first, second = np.nan_to_num(_real(part[middle : middle + 2, :_MOST_PIXELS].read()))
    aligned = np.abs(first - second).mean()
    shifted = np.abs(first - np.roll(second, len(second) // 2, axis=0)).mean()
    return bool(aligned > 0.8 * shifted and (first.min() < 0 or shape[1] > 8 * shape[0]))


def _fields(part: Part) -> list[str]:
    dtype = part.dataset.dtype
    return [name for name in dtype.names or () if dtype[name].kind in _NUMBERS]


def _coordinates(part: Part) -> list[str]:
    fields = {name.lower(): name for name in _fields(part)}
    return [fields[axis] for axis in "xyz" if axis in fields] if fields.keys() >= {*"xy"} else []


def _label(text: str) -> str:
    return shortened(printable(text), 80)


def _real(values: NDArray[Any]) -> NDArray[np.float64]:
    """Return floats, with the magnitudes of complex numbers, and NaN for what is not finite."""
    with np.errstate(all="ignore"):
        real = (np.abs(values) if values.dtype.kind == "c" else values).astype(np.float64)
    real[~np.isfinite(real)] = np.nan
    return real


def _thinned(part: Part, *most: int) -> Part:
    """Take at most so many evenly spaced indices along the first axes."""
    steps = (-(-length // count) for length, count in zip(part.shape, most, strict=False))
    return part[tuple(slice(None, None, step) for step in steps)]


def _read(part: Part, fields: list[str]) -> NDArray[np.float64]:
    """Read rows in batches, and of records keep only some fields, as columns."""
    batch = max(blocks.BLOCK_BYTES // (part[0,].size * max(part.dataset.dtype.itemsize, 8)), 1)
    pieces = []
    for start in range(0, part.shape[0], batch):
        values = part[start : start + batch,].read()
        pieces.append(np.stack([_real(values[n]) for n in fields], 1) if fields else _real(values))
    return np.concatenate(pieces)


def _draw_lines(figure: Any, part: Part, progress: Progress) -> None:
    fields = _fields(part)[:_MOST_LINES]
    places = part.ranges[0]
    step = -(-len(places) // _MOST_STEPS)
    lows, highs = _envelope(part, fields, step, progress)
    labels = fields or [f"column {index}" for axis in part.ranges[1:] for index in axis] or [""]
    x = np.array(places[::step], float)
    panels = figure.subplots(len(labels), sharex=True, squeeze=False)[:, 0]
    for panel, label, low, high in zip(panels, labels, lows.T, highs.T, strict=True):
        if step == 1:
            panel.plot(x, low, linewidth=1, marker="." if len(x) <= 100 else None)
        else:
            panel.fill_between(x, low, high, linewidth=1, color="C0")
        panel.set_ylabel(shortened(_label(label), 120 // len(labels)))
        panel.grid(alpha=0.3)
    panels[-1].set_xlabel("index")


def _envelope(
    part: Part, fields: list[str], step: int, progress: Progress
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the least and the greatest of every `step` rows, so that no spike is lost."""
    length, row_bytes = part.shape[0], part[0,].size * part.dataset.dtype.itemsize
    lows, highs = np.full((2, -(-length // step), len(fields) or part[0,].size), np.nan)
    batch = blocks.BLOCK_BYTES // 8 // lows.shape[1]
    for start in range(0, length, batch):
        values = _read(part[start : start + batch,], fields).reshape(-1, lows.shape[1])
        cuts = np.arange(-(start % step), len(values), step).clip(0)
        steps = slice(start // step, start // step + len(cuts))
        lows[steps] = np.fmin(lows[steps], np.fmin.reduceat(values, cuts))
        highs[steps] = np.fmax(highs[steps], np.fmax.reduceat(values, cuts))
        progress((start + len(values)) * row_bytes, length * row_bytes)
    return lows, highs


def _extent(rows: range, columns: range) -> tuple[float, ...]:
    """Return the left, right, lower and upper edge, so that the ticks are the dataset's indices."""
    return tuple(
        edge
        for axis in (columns, rows[::-1])
        for edge in (axis[0] - axis.step / 2, axis[-1] + axis.step / 2)
    )


def _grid_axes(figure: Any) -> Any:
    axes = figure.subplots()
    axes.locator_params(integer=True)
    return axes


def _draw_heat_map(figure: Any, part: Part) -> None:
    aspect = "equal" if 1 / 3 <= part.shape[0] / part.shape[1] <= 3 else "auto"
    part = _thinned(part, _MOST_PIXELS, _MOST_PIXELS)
    values = _read(part, [])
    figure.colorbar(_grid_axes(figure).imshow(values, aspect=aspect, extent=_extent(*part.ranges)))


def _draw_image(figure: Any, part: Part) -> None:
    is_planar = len(part.shape) == 3 and part.shape[2] not in _CHANNELS
    part = _thinned(part, *[_MOST_PIXELS] * len(part.shape))
    values = _read(part, [])
    ranges = part.ranges[1:] if is_planar else part.ranges[:2]
    low, high = np.fmin.reduce(values, None), np.fmax.reduce(values, None)
    # Keep the two usual scales, and stretch any other.
    if part.dataset.dtype == np.uint8:
        low, high = 0, 255
    elif low >= 0 and high <= 1:
        low, high = 0, 1
    values -= low
    values /= (high - low) or 1
    pixels = np.nan_to_num(values * 255, copy=False).round().astype(np.uint8)
    pixels = np.moveaxis(pixels, 0, -1) if is_planar else pixels
    _grid_axes(figure).imshow(pixels, cmap="gray", vmin=0, vmax=255, extent=_extent(*ranges))


def _draw_points(figure: Any, part: Part) -> None:
    fields = _coordinates(part)
    points = _read(_thinned(part if fields else part[:, :3], _MOST_POINTS), fields)
    points = points[~np.isnan(points).any(1)]
    is_solid = points.shape[1] == 3
    axes = figure.add_subplot(projection="3d" if is_solid else None)
    size = min(max(200 / math.sqrt(len(points) + 1), 1.5), 40)
    colours = points[:, 2] if is_solid else None
    axes.locator_params(nbins=5)
    axes.scatter(*points.T, s=size, c=colours, linewidths=0, rasterized=True)
    spans = np.ptp(points, axis=0) if len(points) else np.zeros(1)
    if 0 < spans.max() <= 10 * spans.min():  # probably lengths in one unit
        axes.set_aspect("equal")
    names = zip("xyz"[: points.shape[1]], fields or "xyz", strict=False)
    axes.set(**{f"{axis}label": name for axis, name in names})
