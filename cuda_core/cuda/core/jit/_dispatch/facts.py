"""Finds what a compile may take as constants: the GPU's architecture, and the launch's block."""

from __future__ import annotations

import functools
from typing import Any

from cuda.core.jit._compiler import LaunchFacts
from cuda.core.jit._compiler.limits import NeedsLaunch
from cuda.core.jit._dispatch import hooks
from cuda.core.jit._targets.selection import current_target

#: For `forall`, whose best block cannot be measured before there is code.
_USUAL_BLOCK = 256


def facts_for(dispatcher: Any, may_start: bool = True) -> LaunchFacts:
    """Return the facts of the current device, and of the kernel's launch if one is under way."""
    target, launch, block = current_target(), hooks.current_launch_config(), None
    if launch is not None and launch.dispatcher is dispatcher:
        block = launch.blockdim or ((*dispatcher._options.launch_bounds, _USUAL_BLOCK)[0], 1, 1)

    @functools.cache  # A later variant of the code must see the same.
    def architecture() -> tuple[int, int] | None:
        if not may_start and target.would_start():
            raise NeedsLaunch("the architecture is not known until CUDA has started")
        return target.architecture()

    return LaunchFacts(architecture, block)
