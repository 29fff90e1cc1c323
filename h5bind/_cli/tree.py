"""Print a file's hierarchy: shapes, types, chunks, filters, ratios, attributes and links.

No data is read. Soft and external links are shown but not followed, and an object with several
names is listed under the first.

examples:
  h5bind tree data.h5
  h5bind tree data.h5 /train --depth 1 --no-attrs
"""

from __future__ import annotations

import argparse

from h5bind._cli import options, terminal
from h5bind._cli.status import OK
from h5bind._tools.inputs import open_input
from h5bind._tools.inspect.tree import tree_facts, tree_lines


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE")
    add("path", metavar="PATH", nargs="?", help="where to start (default: the root)")
    add("-d", "--depth", type=options.positive_integer, metavar="N", help="stop N levels down")
    add("--no-attrs", dest="attrs", action="store_false", help="leave out attributes")
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    with open_input(args.file) as file:
        top = file if args.path is None else file[args.path]
        if args.json:
            terminal.say_json_list(facts for _, facts in tree_facts(top, args.depth, args.attrs))
        else:
            for line in tree_lines(top, args.depth, args.attrs):
                terminal.say(*line)
    return OK
