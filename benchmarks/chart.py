"""Draws the speed-ups as an SVG bar chart."""

import math
from html import escape

WIDTH, LABELS, BARS = 820, 330, 420
TOP, STEP = 62, 24


def draw(ratios: list[tuple[str, float]], title: str, caption: str) -> str:
    """Return the chart. Its axis is logarithmic, and every bar starts at h5py's speed."""
    lowest = math.floor(min(0, *(math.log2(ratio) for _, ratio in ratios)))
    highest = math.ceil(max(1, *(math.log2(ratio) for _, ratio in ratios)))
    bottom = TOP + STEP * len(ratios)

    def x(ratio: float) -> float:
        return round(LABELS + BARS * (math.log2(ratio) - lowest) / (highest - lowest), 1)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 34}" '
        'font-family="sans-serif" font-size="13" fill="#1f2328" role="img">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
        f'<text x="16" y="26" font-size="16" font-weight="bold">{escape(title)}</text>',
        f'<text x="16" y="45" font-size="12" fill="#59636e">{escape(caption)}</text>',
    ]
    for tick in (2.0**power for power in range(lowest, highest + 1)):
        colour, label = ("#59636e", "h5py") if tick == 1 else ("#d1d9e0", f"{tick:g}×")
        parts += [
            f'<path d="M{x(tick)} {TOP - 4}V{bottom}" stroke="{colour}"/>',
            f'<text x="{x(tick)}" y="{bottom + 18}" text-anchor="middle">{label}</text>',
        ]
    for n, (label, ratio) in enumerate(ratios):
        y = TOP + STEP * n
        left, right = sorted([x(1), x(ratio)])
        colour = "#0969da" if ratio >= 1 else "#cf222e"
        parts += [
            f'<text x="{LABELS - 10}" y="{y + 13}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="{left}" y="{y}" width="{right - left:.1f}" height="17" fill="{colour}"/>',
            f'<text x="{right + 6:.1f}" y="{y + 13}" font-weight="bold">{ratio:.1f}×</text>',
        ]
    return "\n".join([*parts, "</svg>", ""])
