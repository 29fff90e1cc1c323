"""Convert between HDF5 and .npy, .npz, Parquet or text tables, or from a folder of images.

examples:
  h5bind convert arrays.npz arrays.h5 --compression gzip
  h5bind convert readings.csv data.h5 --dataset sensors/readings
  h5bind convert data.h5 readings.csv --dataset sensors/readings
  h5bind convert data.h5 readings.parquet --dataset sensors/readings
  h5bind convert photos/ photos.h5 --labels labels.csv --size 224x224

From HDF5, the ending of DST chooses the format: .npy, .npz, .parquet, .csv, .tsv, or for columns
between spaces .txt, .dat or .xyz. The exit status is 1 if DST was written but something was left
out.
"""

from __future__ import annotations

import argparse
import dataclasses
import functools
import re

from h5bind._cli import options, terminal
from h5bind._cli.status import FOUND, OK
from h5bind._tools.convert import convert, source_kind, target_kind
from h5bind._tools.convert.csv.options import NO_HEADER, WHITESPACE, TableOptions
from h5bind._tools.convert.job import Job
from h5bind._tools.convert.labels import ROLES
from h5bind._tools.text import decoded
from h5bind._tools.values import type_name

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": WHITESPACE, "whitespace": WHITESPACE}
_LONGEST_SIDE = 16384
_TABLE_OPTIONS = [field.name for field in dataclasses.fields(TableOptions)]


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SRC", help="a file, or a folder of images")
    add("target", metavar="DST", help="the file to create")
    add("--dataset", metavar="PATH", help="the dataset or group in the HDF5 file")
    add(
        "-c",
        "--compression",
        type=options.compression,
        metavar="NAME[:LEVEL]",
        help="gzip[:0-9], zstd[:LEVEL], lzf or a lossless filter of hdf5plugin; for .npz, gzip; "
        "for Parquet, snappy (the default), gzip, zstd, lz4, brotli or none",
    )
    options.add_force(parser)
    options.add_json(parser)

    add = parser.add_argument_group("images").add_argument
    add("--labels", metavar="CSV", help="a table with the columns filename, label and maybe split")
    for role in ROLES:
        add(f"--{role}-column", metavar="NAME", help=f"the column to take for {role}")
    add("--size", metavar="WxH", type=_size, help="scale every image to this width and height")
    add("--fit", choices=("crop", "pad", "stretch"), help="how to reach --size (default: stretch)")
    add("--encoded", action="store_true", help="store the files' own bytes, as ragged samples")

    about = "These are found out from the file; a message names the one that is needed."
    add = parser.add_argument_group("tables and label files", about).add_argument
    add("--encoding", metavar="NAME", help="such as utf-16, cp1252 or shift-jis")
    add("--delimiter", metavar="CHAR", type=_delimiter, help="one character, tab or space")
    add("--decimal", metavar="MARK", choices=(".", ","), help="a point or a comma")
    add("--header", metavar="LINE", type=_header, help="the line that names the columns, or none")
    add("--comment", metavar="TEXT", help="what a comment begins with, or '' if there are none")
    add("--pad", action="store_true", help="take cells that short rows lack for missing values")
    add("--fill", metavar="NUMBER", type=int, help="for missing integers, which then stay integers")
    add("--time-format", metavar="FORMAT", help="for --time, such as '%%d/%%m/%%Y' (default: ISO)")
    add = functools.partial(add, action="append", default=[])
    add("--skip", metavar="LINES", type=_lines, help="lines to leave out, such as 2 or 1-3,90-")
    add("--missing", metavar="TEXT", help="another way to write a missing value (repeatable)")
    add("--text", metavar="COLUMN", help="keep this column as text (repeatable)")
    add("--time", metavar="COLUMN", help="read this column as dates or times (repeatable)")


def run(args: argparse.Namespace) -> int:
    kind, target = source_kind(args.source), target_kind(args.target)
    _refuse_idle_options(args, kind, target)
    compression, level = args.compression or ("snappy" if target == "parquet" else "none", None)
    args.skip = [lines for given in args.skip for lines in given]
    job = Job(
        args.source,
        args.target,
        overwrite=args.force,
        dataset=args.dataset,
        compression=None if compression == "none" else compression,
        level=level,
        table=TableOptions(**{name: getattr(args, name) for name in _TABLE_OPTIONS}),
        labels=args.labels,
        columns={role: name for role in ROLES if (name := getattr(args, f"{role}_column"))},
        size=args.size,
        fit=args.fit,
        encoded=args.encoded,
    )
    with terminal.progress_bar("convert", " images" if kind == "images" else "B") as job.progress:
        convert(job)

    for note in job.notes:
        terminal.warn(note)
    for what, why in job.left_out:
        terminal.warn(f"left out {what}: {why}")
    datasets = [
        {"path": decoded(path), "shape": shape, "type": type_name(dtype)}
        for path, shape, dtype in job.converted
    ]
    if args.json:
        left_out = [{"name": what, "reason": why} for what, why in job.left_out]
        terminal.say_json({"datasets": datasets, "notes": job.notes, "left_out": left_out})
    else:
        for dataset in datasets:
            terminal.say((str(dataset["path"]), "bold"), f"  {dataset['shape']} {dataset['type']}")
    return FOUND if job.left_out else OK


def _refuse_idle_options(args: argparse.Namespace, source: str, target: str) -> None:
    """Ignoring an option in silence would leave the user with another file than they think."""
    reads_table = source == "text" or args.labels is not None
    uses = {
        **dict.fromkeys(["labels", "encoded"], (source == "images", "a folder of images")),
        "size": (source == "images" and not args.encoded, "a folder of images without --encoded"),
        "fit": (args.size is not None, "images that are scaled with --size"),
        **{f"{role}_column": (args.labels is not None, "a file of --labels") for role in ROLES},
        "compression": (target in ("hdf5", "npz", "parquet"), "writing HDF5, .npz or Parquet"),
        **dict.fromkeys(_TABLE_OPTIONS, (reads_table, "reading a table")),
        **dict.fromkeys(["delimiter", "decimal"], (reads_table or target == "text", "tables")),
        "time_format": (bool(args.time), "columns that --time names"),
    }
    for name, (is_used, purpose) in uses.items():
        value = getattr(args, name)
        if not is_used and value is not False and value not in (None, []):
            option = "--" + name.replace("_", "-")
            raise ValueError(f"{option} is for {purpose}, not for {args.source} to {args.target}")
    if both := {*args.text} & {*args.time}:
        raise ValueError(f"The column {min(both)!r} cannot be both --text and --time")


def _size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*([0-9]+)\s*(?:[xX×,]\s*([0-9]+)\s*)?", text)
    width, height = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
    if not (0 < width <= _LONGEST_SIDE and 0 < height <= _LONGEST_SIDE):
        complaint = f"{text!r} is not a size such as 224x224, of up to {_LONGEST_SIDE} a side"
        raise argparse.ArgumentTypeError(complaint)
    return width, height


def _delimiter(text: str) -> str:
    character = _DELIMITER_NAMES.get(text.lower(), text)
    if len(character) != 1 or character in '"\r\n':
        raise argparse.ArgumentTypeError(f"{text!r} is not one character, tab or space")
    return character


def _header(text: str) -> int:
    return NO_HEADER if text.lower() == "none" else options.positive_integer(text)


def _lines(text: str) -> list[range]:
    spans = []
    for part in text.split(","):
        first, dash, last = part.strip().partition("-")
        start = options.positive_integer(first)
        stop = options.positive_integer(last) if last else 2**62 if dash else start
        if stop < start:
            raise argparse.ArgumentTypeError(f"{part!r} ends before it begins")
        spans.append(range(start, stop + 1))
    return spans
