"""Sphinx settings."""

from cuda.core._version import DISTRIBUTION_VERSION

project = "cuda.core"
release = DISTRIBUTION_VERSION
extensions = ["sphinx.ext.autodoc", "sphinx.ext.napoleon"]
default_role = "py:obj"
autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True
html_show_copyright = False
