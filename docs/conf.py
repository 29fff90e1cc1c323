"""Sphinx settings for `make docs`."""

import inspect
import re

project = "h5bind"
extensions = ["myst_parser", "sphinx.ext.autodoc"]
html_theme = "furo"
html_title = "h5bind"
html_show_copyright = False
myst_heading_anchors = 3
default_role = "literal"
autodoc_default_options = {"members": True}
autodoc_class_signature = "separated"
autodoc_member_order = "bysource"


def escape_prefixes(app, what, name, obj, options, lines):
    """To reStructuredText, the prefix in "a SELECT_ constant" would be a link."""
    lines[:] = [re.sub(r"(?<=[A-Z])_(?![\w`])", r"\\_", line) for line in lines]


def setup(app):
    """Document what each public module offers, wherever in the package it is defined."""
    import h5bind

    app.connect("autodoc-process-docstring", escape_prefixes)
    for module in vars(h5bind).values():
        if inspect.ismodule(module) and module.__name__.startswith("h5bind._low."):
            module.__all__ = [
                name
                for name, value in vars(module).items()
                if name[0] != "_" and getattr(value, "__module__", "").startswith("h5bind._low")
            ]
