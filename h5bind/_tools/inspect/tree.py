"""The hierarchy below an object, as facts and as lines of text."""

from __future__ import annotations

from collections.abc import Iterator

from h5bind._high.base import HLObject
from h5bind._high.files import File
from h5bind._tools.facts import Facts, entry_facts
from h5bind._tools.survey import READ_ERRORS, Entry, survey
from h5bind._tools.text import byte_size, counted, decoded, describe_error, printable
from h5bind._tools.values import as_text, shortened

Line = list[tuple[str, str]]
"""Pieces of text, each with the name of a style or an empty one."""

_WIDTH = 80  # of a value or a type
_DEEPEST_INDENT = 64  # or a long chain of groups would take quadratic space


def tree_text(top: HLObject, depth: int | None, attrs: bool) -> str:
    lines = tree_lines(top, depth, attrs)
    return "\n".join(printable("".join(text for text, _ in line)) for line in lines)


def tree_facts(top: HLObject, depth: int | None, attrs: bool) -> Iterator[tuple[Entry, Facts]]:
    for entry in survey(top):
        facts = entry_facts(entry, attributes=attrs, sizes=True)
        if depth is None or entry.depth < depth:
            try_to_enter(entry, facts)
        yield entry, facts


def try_to_enter(entry: Entry, facts: Facts) -> None:
    if facts["kind"] == "group":
        try:
            entry.enter()
        except READ_ERRORS as error:
            facts["error"] = describe_error(error)


def tree_lines(top: HLObject, depth: int | None, attrs: bool) -> Iterator[Line]:
    indents = [""]  # what precedes the members of the open group at each depth
    for entry, facts in tree_facts(top, depth, attrs):
        branch = indent = ""
        if entry.depth:
            above = indents[entry.depth]
            branch = above + ("└── " if entry.is_last else "├── ")
            indent = above + ("    " if entry.is_last else "│   ") * (entry.depth < _DEEPEST_INDENT)
        indents[entry.depth + 1 :] = [indent]
        yield [(branch, "dim"), *headline(shown_name(entry), facts, listed=bool(entry.members))]
        indent += "│ " if entry.members else "  "
        for name, attribute in facts.get("attributes", {}).items():
            yield [(indent, "dim"), (f"@{name}", "yellow"), (f" = {attribute_text(attribute)}", "")]


def shown_name(entry: Entry) -> str:
    if isinstance(entry.object, File):
        return entry.object.filename
    return decoded(entry.name) or "(anonymous)"


def headline(name: str, facts: Facts, *, listed: bool) -> Line:
    """Return a name and what it stands for. `listed` says that a group's members follow."""
    kind = facts["kind"]
    line: Line
    if kind == "group":
        is_member = "/" not in name and facts["path"] != "/"
        line = [(name + "/" * is_member, "blue")]
        if facts["members"] and not listed:
            line.append((f"  {counted(facts['members'], 'member')}", "dim"))
    elif kind == "dataset":
        line = [
            (name, "bold"),
            (f"  {shape_text(facts['shape'])} {shortened(facts['type'], _WIDTH)}", "green"),
            ("".join(f"  {part}" for part in _storage(facts)), "dim"),
        ]
    elif kind == "datatype":
        line = [(name, "bold"), (f"  datatype {shortened(facts['type'], _WIDTH)}", "green")]
    elif "target" in facts:
        file = f"{facts['file']}:" if "file" in facts else ""
        line = [(name, "cyan"), (f" -> {file}{facts['target']}", ""), (f"  {kind}", "dim")]
    else:
        line = [(name, "cyan"), ("" if kind == "unknown" else f"  {kind}", "dim")]
    if "error" in facts:
        line.append((f"  unreadable: {facts['error']}", "red"))
    return line


def shape_text(shape: tuple[int | None, ...] | None) -> str:
    if not shape:
        return "empty" if shape is None else "scalar"
    return str(shape).replace("None", "∞")


def _storage(facts: Facts) -> Iterator[str]:
    if facts["bytes"] and facts["shape"]:
        yield byte_size(facts["bytes"])
    if facts["maxshape"] != facts["shape"]:
        yield f"max {shape_text(facts['maxshape'])}"
    if facts["chunks"]:
        yield f"chunks {facts['chunks']}"
    if facts["layout"] in ("virtual", "external"):
        yield facts["layout"]
    if facts["filters"]:
        yield ", ".join(facts["filters"])
    if facts.get("ratio"):
        yield f"ratio {facts['ratio']:.1f}"


def attribute_text(facts: Facts, width: int = _WIDTH) -> str:
    if "error" in facts:
        return f"(unreadable: {facts['error']})"
    if "value" in facts:
        return as_text(facts["value"], width)
    return f"{shape_text(facts['shape'])} {shortened(facts['type'], width)}"
