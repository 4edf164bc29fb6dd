# Written by tools/make_stubs.py. Do not edit.
"""The DLPack exchange table of StridedMemoryView: what C code calls in place of ``__dlpack__``."""

class _Offer:
    """Offers a tensor that C code has handed over."""

    def __init__(self, capsule: object, device: tuple[int, int]) -> None: ...
    def __dlpack__(self, **options: object) -> object: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...

def set_view_class(kind: type) -> None:
    """Name the class of views, whose own body needs the table."""

def exchange_table() -> object:
    """Fill the table, and return the capsule that publishes it."""
