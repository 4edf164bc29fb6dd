# Written by tools/make_stubs.py. Do not edit.
"""A few small blocks, kept from the driver for the next allocation on the same stream.

Freeing and then allocating on one stream may give the same memory with no wait, so skipping both
calls changes nothing but the cost. The table is used only under the GIL.
"""

def free_spares() -> bool:
    """Give every block back to its pool, and say whether there were any."""

def _after_fork() -> None: ...
