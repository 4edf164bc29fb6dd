# Written by tools/make_stubs.py. Do not edit.
"""Reads an attribute of an extension class through its C getter, which is a fraction of getattr."""

from typing import final

@final
class Attribute:
    """One name, which is mostly read from objects of one class, and perhaps a default."""

    def __init__(self, name: str, *default: object) -> None: ...
