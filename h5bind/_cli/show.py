"""Print an object's metadata, attributes and values, or draw a picture of a dataset.

Of more values than --limit, only the ends of each axis are read and printed.

The shape decides the picture: a line for (N,), a point cloud for (N, 2) and (N, 3), a heat map for
other (H, W), and an image for (H, W, 3), (H, W, 4) and (3, H, W). Of further axes it takes index 0.

examples:
  h5bind show data.h5 /train/images --slice 0,:10
  h5bind show data.h5 /train/images --slice 7 --plot out.png
"""

from __future__ import annotations

import argparse
from typing import Any

import h5bind
from h5bind._cli import options, terminal
from h5bind._cli.status import OK
from h5bind._tools.inputs import open_input
from h5bind._tools.inspect import plot, show
from h5bind._tools.slicing import Part, parse_index

_TEXT_LIMIT = 1000
_JSON_LIMIT = 500_000


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE")
    add("path", metavar="PATH")
    add("-s", "--slice", type=_index, metavar="INDEX", help="as in NumPy, such as 0,:10 or ...,-1")
    add(
        "--limit",
        type=options.positive_integer,
        metavar="N",
        help=f"the most values to print (default: {_TEXT_LIMIT}, or {_JSON_LIMIT} as JSON)",
    )
    add("--plot", metavar="OUT", help=f"draw to this file ({', '.join(plot.FORMATS)})")
    add("--kind", choices=plot.KINDS, help="the kind of plot (default: by the shape)")
    options.add_force(parser)
    options.add_json(parser)


def _index(text: str) -> tuple[Any, ...]:
    try:
        return parse_index(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def run(args: argparse.Namespace) -> int:
    if args.kind and not args.plot:
        raise ValueError("--kind needs --plot")
    with open_input(args.file) as file:
        obj = file[args.path]
        part = None
        if isinstance(obj, h5bind.Dataset):
            part = Part.of(obj, args.slice or ())
        elif args.slice or args.plot:
            kind = type(obj).__name__.lower()
            raise TypeError(f"{args.path} in {args.file} is a {kind}, which has no values")
        if part is not None and args.plot:
            _plot(part, args)
            return OK
        if part is not None and obj.shape is None:
            part = None
        limit = args.limit or (_JSON_LIMIT if args.json else _TEXT_LIMIT)
        facts = show.object_facts(obj, "/" + args.path.strip("/"), limit)
        (_say_json if args.json else _say_text)(facts, part, limit)
    return OK


def _plot(part: Part, args: argparse.Namespace) -> None:
    with terminal.progress_bar("plot") as progress:
        shown = plot.plot(part, args.plot, args.kind, overwrite=args.force, progress=progress)
    if args.json:
        terminal.say_json({"plot": args.plot, "shows": shown})
    else:
        terminal.say(f"{args.plot}: {shown}")


def _say_json(facts: dict[str, Any], part: Part | None, limit: int) -> None:
    if part is not None and show.count_values(part) <= limit:
        facts["values"] = show.plain_values(part)
    elif part is not None:
        terminal.warn(
            f"the {show.count_values(part):,} values are left out: see --slice and --limit"
        )
    terminal.say_json(facts)


def _say_text(facts: dict[str, Any], part: Part | None, limit: int) -> None:
    for line in show.fact_lines(facts):
        terminal.say(*line)
    if part is not None:
        shown = show.printable_part(part, limit)
        lines = show.value_lines(shown, limit)
        terminal.say((str(shown), "dim"))
        for text in lines:
            terminal.say(text)
