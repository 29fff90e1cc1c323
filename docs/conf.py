"""Sphinx settings for `make docs`."""

import inspect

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


def setup(app):
    """Document what each public module offers, wherever in the package it is defined."""
    import h5bind

    for module in vars(h5bind).values():
        if inspect.ismodule(module) and module.__name__.startswith("h5bind._low."):
            module.__all__ = [
                name
                for name, value in vars(module).items()
                if name[0] != "_" and getattr(value, "__module__", "").startswith("h5bind._low")
            ]
