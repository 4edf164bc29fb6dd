# Written by tools/make_stubs.py. Do not edit.
"""The table of driver functions, filled on first use.

Calling a cimported `cydriver` function would import that module with ours, which is slow. The
pointers declared in driver.pxd are instead taken from its `__pyx_capi__` when CUDA starts.
"""

def start() -> int:
    """Load and initialise the driver, unless that is done."""

def is_started() -> bool:
    """Say whether this package has started the driver in this process."""

def _after_fork() -> None: ...
