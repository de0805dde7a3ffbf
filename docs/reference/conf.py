"""Sphinx's settings for the reference, which `make docs` builds from the docstrings."""

import dataclasses
import inspect

from sphinx.util import logging

import doa_sbl

project = "doa-sbl"
extensions = ["sphinx.ext.autodoc", "sphinx.ext.napoleon"]
default_role = "literal"
add_module_names = False
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"
napoleon_use_ivar = True
napoleon_attr_annotations = False
autodoc_default_options = {"members": True, "undoc-members": True, "inherited-members": "str,tuple,BaseException"}
autodoc_typehints = "none"  # the docstrings give shapes and units, which say more
autodoc_preserve_defaults = True
html_theme_options = {"page_width": "1200px", "sidebar_width": "260px", "fixed_sidebar": False}
html_sidebars = {"**": ["searchfield.html", "localtoc.html"]}
html_show_copyright = html_show_sourcelink = False


def _complete(app, kind, name, member, options, lines):
    """Give each setting its help text, and fail on a public name without a docstring."""
    if member is doa_sbl.Settings:
        lines += [f":param {field.name}: {field.metadata['help']}" for field in dataclasses.fields(member)]
    elif kind == "property":  # napoleon takes all before a colon for a type
        lines[:] = [*(inspect.getdoc(member) or "").splitlines(), ""]
    elif lines and lines[0].startswith("Alias for field"):
        lines.clear()
    elif not lines and (kind == "method" or name.removeprefix("doa_sbl.") in doa_sbl.__all__):
        logging.getLogger(__name__).warning(f"{name} has no docstring.")


def setup(app):
    app.connect("autodoc-process-docstring", _complete)
