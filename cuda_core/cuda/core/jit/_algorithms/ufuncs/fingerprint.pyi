# Written by tools/make_stubs.py. Do not edit.
"""Tells, with no Python call, that a ufunc's operands are like those of an earlier call."""

from typing import Any

def fingerprint(
    operands: tuple[Any, ...], inputs: int, any_device: int
) -> tuple[bytes, bytes] | None:
    """Return what is equal for operands of the same types, layouts, alignments and device.

    It is None unless all are numbers, or device arrays that a launch reads in place, and no
    output lies partly over another operand.
    """
