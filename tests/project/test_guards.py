"""Each libhdf5 call that changes a file or sees its data stands within the guard that it needs.

A call is guarded if a guard is in force on its line, or on every way to its `cdef` function.
"""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

PACKAGE = Path(__file__).resolve().parents[2] / "h5bind"

CHANGES_DATA = {"changing_data", "reshaping"}
SEES_DATA = {"looking", "handing_over", *CHANGES_DATA}
GUARDS = {"changing", "creating", "deleting", "copying", "writing", "looking_at_file", *SEES_DATA}

# The calls, and the guards of which they need one.
NEEDS = {
    r"H5A(create|delete|rename|write)\w*|H5DS(set|attach|detach)\w*": {"changing"},
    r"H5G(create|link|move|set_comment)\w*|H5L(create|move|copy)\w*|H5Tcommit(2|_anon)": {
        "changing"
    },
    r"H5O(link|set_comment\w*|\w+_refcount)": {"changing"},
    r"H5Ldelete\w*|H5Gunlink": {"deleting"},
    r"H5Ocopy": {"copying"},
    r"H5Dcreate\w*": {"creating"},
    r"H5Dwrite\w*": {"creating", *CHANGES_DATA},
    r"H5Dset_extent": {"writing", "reshaping"},
    r"H5Drefresh": {"handing_over"},
    r"H5D(read\w*|flush|chunk_iter)|h5b_read_chunk": SEES_DATA,
    r"H5Dget_(chunk_info\w*|\w*storage_size|num_chunks|space_status)": SEES_DATA,
    r"H5F(flush|get_file_image|get_filesize|get_freespace|start_swmr_write)": {
        "looking_at_file",
        *SEES_DATA,
    },
}

# What guards are made of: these keep the engine's cache and libhdf5's in step, and need no guard.
OWNERS = {
    "chunk_cache",
    "chunk_index",
    "read_plans",
    "layout",
    "reopening",
    "source_pool",
    "states",
    "guards",
}

# A generator has to be a `def`, though only Cython calls it.
GENERATORS = {".true_origins"}

DEFINITION = re.compile(r"(c?p?def) (?!class)[^=(]*?(\w+)\(")
GUARD_MADE = re.compile(rf"\b({'|'.join(GUARDS)})\(")
STRING_OR_COMMENT = re.compile(r'"""(?s:.*?)"""|"(?:\\.|[^"\\\n])*"|#.*')


@dataclass
class Statement:
    module: str
    number: int
    text: str
    function: str  # as it is called: "name", or ".name" for a method
    is_entry: bool  # whether Python can call that function
    guards: frozenset


def logical_lines(source):
    """Each statement's line number, indent and text, without strings and comments."""
    source = STRING_OR_COMMENT.sub(lambda match: '""' + "\n" * match[0].count("\n"), source)
    text = ""
    for number, line in enumerate(source.splitlines(), 1):
        if not text:
            first, indent = number, len(line) - len(line.lstrip())
        text += line.strip()
        if text and sum(map(text.count, "([{")) == sum(map(text.count, ")]}")):
            yield first, indent, text
            text = ""


def statements_of(module, source):
    blocks = []  # indent, and the guards that the block's header brings
    function, is_entry, variables, entered = "", True, {}, set()
    for number, indent, text in logical_lines(source):
        if text == '""':
            continue
        blocks = [block for block in blocks if block[0] < indent]
        in_force = frozenset().union(*(guards for _, guards in blocks))
        brought = set()
        if definition := DEFINITION.match(text):
            function = ("." if indent else "") + definition[2]
            is_entry, variables = definition[1] != "cdef" and function not in GENERATORS, {}
        elif text.startswith("with "):
            brought = set(GUARD_MADE.findall(text)) | variables.get(text[5:-1], set())
        elif text == "try:":
            brought = entered
        elif assignment := re.match(r"(?:cdef Guard )?(\w+) = ", text):
            variables.setdefault(assignment[1], set()).update(GUARD_MADE.findall(text))
        entered = variables.get(text.removesuffix(".enter()"), set())
        blocks.append((indent, brought))
        if not definition:
            yield Statement(module, number, text, function, is_entry, in_force)


def callers_of(callee, statements, sources):
    name = callee.function.lstrip(".")
    if callee.function.startswith("."):
        return [s for s in statements if s.module == callee.module and f".{name}(" in s.text]
    imported = re.compile(rf"\.{callee.module} cimport (\([^)]*|.*)\b{name}\b")
    modules = {callee.module, *(module for module in sources if imported.search(sources[module]))}
    call = re.compile(rf"(?<![\w.]){name}\(")
    return [
        s
        for s in statements
        if (s.module in modules and call.search(s.text)) or f"{callee.module}.{name}(" in s.text
    ]


def unguarded_calls(sources):
    statements = [s for module in sources for s in statements_of(module, sources[module])]

    def open_ways(statement, needed, way):
        here = f"{statement.module}:{statement.function}"
        if statement.guards & needed or statement.module in OWNERS or here in way:
            return
        callers = [] if statement.is_entry else callers_of(statement, statements, sources)
        if not callers:
            yield " < ".join([*way, here])
        for caller in callers:
            yield from open_ways(caller, needed, [*way, here])

    return {
        way
        for calls, needed in NEEDS.items()
        for statement in statements
        if (call := re.search(rf"\b({calls})\(", statement.text))
        for way in open_ways(statement, needed, [call[1]])
    }


def test_every_call_is_within_its_guard():
    sources = {path.stem: path.read_text() for path in PACKAGE.rglob("*.pyx")}
    assert sorted(unguarded_calls(sources)) == []


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def f():\n    with deleting(a):\n        H5Ldelete(a)", []),
        ("def f():\n    with lock:\n        H5Ldelete(a)", ["H5Ldelete < m:f"]),
        ("def f():\n    with changing(a):\n        H5Ldelete(a)", ["H5Ldelete < m:f"]),
        ("def f():\n    with deleting(a):\n        pass\n    H5Ldelete(a)", ["H5Ldelete < m:f"]),
        (
            """
            cdef int helper(hid_t a) except -1:
                return H5Dread(a)
            def careful():
                cdef Guard guard = looking(a)
                guard.enter()
                try:
                    helper(a)
                finally:
                    guard.leave(True)
            def forgetful():
                cdef Guard guard = looking(a)
                helper(a)
            """,
            ["H5Dread < m:helper < m:forgetful"],
        ),
    ],
)
def test_a_forgotten_or_wrong_guard_is_found(source, expected):
    assert sorted(unguarded_calls({"m": textwrap.dedent(source)})) == expected
