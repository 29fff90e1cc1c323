"""Prints each result beside its target, and keeps the figures as Markdown, without targets."""

from dataclasses import dataclass, field

NAME_WIDTH = 27
MB = 1_000_000


def milliseconds(seconds: float) -> str:
    value = 1000 * seconds
    return f"{value:,.{0 if value >= 100 else 1 if value >= 1 else 2}f}"


def duration(seconds: float) -> str:
    return f"{milliseconds(seconds)} ms"


def factor(ratio: float) -> str:
    """Return a ratio with no more digits than a run can vouch for."""
    return f"{ratio:.{0 if ratio >= 20 else 1 if ratio >= 2 else 2}f}"


@dataclass
class Report:
    """The results so far."""

    missed: list[str] = field(default_factory=list)
    _tables: list[tuple[str, list[dict[str, str]]]] = field(default_factory=list)

    def begin(self, section: str, headings: str) -> None:
        print(f"\n{section.upper():<{NAME_WIDTH}}{headings}".rstrip(), flush=True)
        self._tables.append((section, []))

    def add(self, name: str, text: str, met: bool, figures: dict[str, str]) -> None:
        """Print `text`, and keep `figures`, by column, as a row of the section's table."""
        print(f"{name:<{NAME_WIDTH}}{text}{'' if met else '  MISSED'}", flush=True)
        if not met:
            self.missed.append(name)
        self._tables[-1][1].append({"Work": name} | figures)

    def markdown(self, caption: str) -> str:
        lines = [caption]
        for section, rows in self._tables:
            if not rows:
                continue
            columns = list(dict.fromkeys(column for row in rows for column in row))
            lines += ["", f"## {section}", "", f"| {' | '.join(columns)} |"]
            lines.append("|---|" + "---:|" * (len(columns) - 1))
            lines += [f"| {' | '.join(row.get(name, '') for name in columns)} |" for row in rows]
        return "\n".join([*lines, ""])
