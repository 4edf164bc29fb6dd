# Written by tools/make_stubs.py. Do not edit.
"""Equality and hashing of types, in C: the compiler does little else as often."""

class Interned:
    """Of its kind it equals only itself. Another library's object may stand for the same thing.

    A subclass gives `_key`, to hash as that object does, and `_stands_for`.
    """

    def __hash__(self) -> int: ...
    def __eq__(self, other: object, /) -> bool: ...
