"""Compares h5bind with h5py and other libraries, on the same source and the same files.

Each library runs in a process of its own, and they take turns. Files are opened and closed inside
the timing, the page cache is warm, and results are checked. A time is the median of up to nine
runs; no further run starts after six seconds. The sizes are in rows.py, and the data in data.py.

A missed target is marked. Only a failure or a wrong result makes the exit status non-zero.
To run two rows on an in-place build:

    PYTHONPATH=. python benchmarks/run.py gzip-read gzip-write
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Callable
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import chart
from measure import BenchmarkError
from rows import (
    EPOCHS,
    GEOMETRIC_MEAN_TARGET,
    GROWTH,
    NOTHING_SLOWER,
    PEERS,
    REPACKS,
    TABLE,
    TRANSACTIONS,
)
from sections import Benchmark, count_cpus

ROOT = Path(__file__).resolve().parents[1]
OUTPUT = ROOT / "build" / "bench"

Steps = dict[str, Callable[[Path], None]]


def plan(bench: Benchmark) -> dict[str, tuple[str, Steps]]:
    """Return each section's column headings, and its steps by name."""

    def headings(first: str, second: str, last: str) -> str:
        return f"{first:>10}{second:>11}{'ratio':>9}{last:>8}"

    versus = headings("h5py", "h5bind", "target") + ("   system" if bench.system_python else "")
    return {
        "table": (versus, {row.name: partial(bench.against_h5py, row) for row in TABLE}),
        "nothing-slower": (
            versus,
            {row.name: partial(bench.against_h5py, row) for row in NOTHING_SLOWER},
        ),
        "peers": (
            headings("peer", "h5bind", "target"),
            {f"{peer.row}-{peer.library}": partial(bench.against_peer, peer) for peer in PEERS},
        ),
        "saving": (headings("NumPy", "h5bind", "target"), {"save": bench.save, "load": bench.load}),
        "batches": (
            headings("in order", "shuffled", "limit"),
            {name: partial(bench.shuffling, name) for name in EPOCHS},
        ),
        "repack": (
            headings("h5repack", "h5bind", "target"),
            {name: partial(bench.repack, name) for name in REPACKS},
        ),
        "transactions": (
            headings("fsync", "commit", "limit"),
            {f"transaction-{name}": partial(bench.transaction, name) for name in TRANSACTIONS},
        ),
        "threads": ("", {"threads": bench.threads}),
        "growth": (
            headings("size", "10 × size", "limit"),
            {f"growth-{what}": partial(bench.growth, what) for what in GROWTH},
        ),
        "memory": (
            "",
            {
                "memory-read": bench.memory_of_read,
                "memory-append": bench.memory_of_append,
                "memory-commands": bench.memory_of_commands,
            },
        ),
    }


def describe(library: str, python: str = sys.executable) -> str:
    """Return the versions that a worker will get."""
    program = f"import {library} as h5; print(h5.__version__, 'on HDF5', h5.version.hdf5_version)"
    process = subprocess.run([python, "-P", "-c", program], stdout=subprocess.PIPE, text=True)
    if process.returncode:
        sys.exit(f"{python} cannot import {library}. For an in-place build, set PYTHONPATH=.")
    return f"{library} {process.stdout.strip()}"


def summarize_table(bench: Benchmark, caption: str, chart_file: Path | None) -> None:
    """Print the geometric mean and draw the chart, if every row was measured."""
    if not all(row.name in bench.ratios for row in TABLE):
        return
    mean = geometric_mean(bench.ratios[row.name] for row in TABLE)
    text = f"{mean:>29.2f}×{GEOMETRIC_MEAN_TARGET:>7}×"
    if all(row.name in bench.system_ratios for row in TABLE):
        text += f"{geometric_mean(bench.system_ratios[row.name] for row in TABLE):>8.2f}×"
    bench.report("geometric mean", text, mean >= GEOMETRIC_MEAN_TARGET)
    if chart_file:
        title = f"The same code runs {mean:.1f}× as fast as on h5py (geometric mean)"
        bars = [(row.title, bench.ratios[row.name]) for row in TABLE]
        chart_file.parent.mkdir(parents=True, exist_ok=True)
        chart_file.write_text(chart.draw(bars, title, caption), encoding="utf-8")
        print(f"Drew {chart_file}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("names", nargs="*", default=["*"], help="sections or rows, with wildcards (default: all)")
    add("--list", action="store_true", help="print the names of sections and rows")
    add("--scale", type=float, default=1, help="multiply the sizes (titles state those at 1)")
    add("--repeats", type=int, default=9, help="the most runs of one job")
    add("--system-python", help="a Python with h5py, and h5bind on the system's libhdf5")
    add("--folder", type=Path, default=OUTPUT, help="where the files are written")
    add("--chart", type=Path, help="default: docs/benchmark.svg, at scale 1 only")
    options = parser.parse_args()
    if options.scale <= 0 or options.repeats < 1:
        parser.error("--scale and --repeats must be positive")
    if options.chart is None and options.scale == 1:
        options.chart = ROOT / "docs" / "benchmark.svg"
    if options.system_python and os.sep in options.system_python:
        options.system_python = os.path.abspath(options.system_python)
    return options


def main() -> int:
    """Return the exit status."""
    options = parse_arguments()
    bench = Benchmark(options.scale, options.repeats, options.system_python)
    sections = plan(bench)
    if options.list:
        for section, (_, steps) in sections.items():
            print(f"{section}: {' '.join(steps)}")
        return 0
    names = [*sections, *(name for _, steps in sections.values() for name in steps)]
    for pattern in options.names:
        if not any(fnmatch(name, pattern) for name in names):
            sys.exit(f"Nothing is named {pattern!r}; --list prints the names.")

    # Workers run in other folders.
    if entries := os.environ.get("PYTHONPATH"):
        os.environ["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, entries.split(os.pathsep)))
    caption = (
        f"{describe('h5bind')} against {describe('h5py')}; Python {platform.python_version()}, "
        f"{count_cpus()} cores of {platform.machine()}"
    )
    if options.scale != 1:
        caption += f"; sizes × {options.scale:g}"
    print(caption)
    if options.system_python:
        print(f"system: {describe('h5bind', options.system_python)}")

    def is_wanted(*names: str) -> bool:
        return any(fnmatch(name, pattern) for name in names for pattern in options.names)

    options.folder.mkdir(parents=True, exist_ok=True)
    failed = []
    for section, (headings, steps) in sections.items():
        wanted = [name for name in steps if is_wanted(section, name)]
        if wanted:
            print(f"\n{section.upper():<25}{headings}".rstrip(), flush=True)
        for name in wanted:
            with tempfile.TemporaryDirectory(dir=options.folder) as folder:
                try:
                    steps[name](Path(folder).resolve())
                except (BenchmarkError, ModuleNotFoundError) as error:
                    print(f"{name:<25}FAILED: {error}", flush=True)
                    failed.append(name)
        if section == "table":
            summarize_table(bench, caption, options.chart)

    results = options.folder / "results.json"
    results.write_text(json.dumps({"setting": caption, "measurements": bench.measurements}))
    print(f"\nMissed: {', '.join(bench.missed) or 'none'}. Failed: {', '.join(failed) or 'none'}.")
    print(f"Every run's time is in {results}")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
