"""Draws the speed-ups as an SVG bar chart."""

import math
from html import escape
from typing import NamedTuple

WIDTH, LABELS, BARS = 820, 330, 430
TOP, HEADING, STEP, AXIS = 56, 36, 20, 26
TITLE = "How many times as fast the same code runs on h5bind as on h5py"


class Panel(NamedTuple):
    """A set of jobs, with the label and the speed-up of each."""

    title: str
    mean: float
    bars: list[tuple[str, float]]


def draw(panels: list[Panel], caption: str) -> str:
    """Return the chart. Its panels share a logarithmic scale; every bar starts at h5py's speed."""
    powers = [math.log2(ratio) for panel in panels for _, ratio in panel.bars]
    lowest, highest = min(0, *powers), math.ceil(max(1, *powers))

    def x(ratio: float) -> float:
        return round(LABELS + BARS * (math.log2(ratio) - lowest) / (highest - lowest), 1)

    parts, y = [], TOP
    for title, mean, bars in panels:
        y += HEADING
        bottom = y + STEP * len(bars)
        heading = f"{escape(title)}: {mean:.1f}× (geometric mean of {len(bars)})"
        parts.append(
            f'<text x="16" y="{y - 13}" font-size="14" font-weight="bold">{heading}</text>'
        )
        for tick in (2.0**power for power in range(math.ceil(lowest), highest + 1)):
            colour, label = ("#59636e", "h5py") if tick == 1 else ("#d1d9e0", f"{tick:g}×")
            parts += [
                f'<path d="M{x(tick)} {y - 4}V{bottom}" stroke="{colour}"/>',
                f'<text x="{x(tick)}" y="{bottom + 16}" text-anchor="middle">{label}</text>',
            ]
        for label, ratio in bars:
            left, right = sorted([x(1), x(ratio)])
            colour = "#0969da" if ratio >= 1 else "#cf222e"
            parts += [
                f'<text x="{LABELS - 10}" y="{y + 12}" text-anchor="end">{escape(label)}</text>',
                f'<rect x="{left}" y="{y}" width="{right - left:.1f}" height="15" '
                f'fill="{colour}"/>',
                f'<text x="{right + 6:.1f}" y="{y + 12}" font-weight="bold">{ratio:.1f}×</text>',
            ]
            y += STEP
        y += AXIS
    head = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y + 6}" '
        'font-family="sans-serif" font-size="13" fill="#1f2328" role="img">',
        f"<title>{TITLE}</title>",
        '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
        f'<text x="16" y="26" font-size="16" font-weight="bold">{TITLE}</text>',
        f'<text x="16" y="45" font-size="12" fill="#59636e">{escape(caption)}</text>',
    ]
    return "\n".join([*head, *parts, "</svg>", ""])
