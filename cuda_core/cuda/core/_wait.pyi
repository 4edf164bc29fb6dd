# Written by tools/make_stubs.py. Do not edit.
"""Waiting for the GPU in a way that Ctrl-C can interrupt.

The driver's own waits ignore signals. So the main thread, the only one that Python gives signals
to, polls until the work is done; the driver's wait then returns at once, and flushes printf.
"""

open_bodies: dict[object, int] = {}

def _after_fork() -> None: ...
