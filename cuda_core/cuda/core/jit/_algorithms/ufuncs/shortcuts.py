"""What is left to do for a call whose operands have the fingerprint of an earlier call's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from cuda.core.jit._algorithms.ufuncs.casting import as_scalar
from cuda.core.jit._algorithms.ufuncs.operands import Operands, as_returned, is_scalar, new_array
from cuda.core.jit._arrays.device import as_array


class Shortcut:
    """Repeats the launch that a call has made, for other arrays and numbers.

    Args:
        call: That call's operands, none of which was copied.
        targets: The arrays that it filled.
        views: What the kernel got for each operand; None if it got them as they were.
        scalars: The dtype to which each number was converted, by position.
        tasks: The number of threads.
        rest: The kernel's last arguments.
    """

    def __init__(
        self,
        call: Operands,
        targets: Sequence[Any],
        views: Sequence[Any] | None,
        scalars: dict[int, np.dtype],
        tasks: int,
        rest: tuple[Any, ...],
    ) -> None:
        self._new = [(x.shape, x.strides, x.dtype, call.device) for x in targets]
        self._layouts = views and [None if is_scalar(x) else (x.shape, x.strides) for x in views]
        self._scalars, self.tasks, self._rest = scalars, tasks, rest

    def run(self, launch: Any, inputs: Any, outputs: Any, stream: Any) -> list[Any]:
        """Return the results."""
        if self._scalars:
            inputs = converted(inputs, self._scalars)
        outputs = targets = outputs or tuple([new_array(*new, stream) for new in self._new])
        if self._layouts:
            pairs = zip(inputs + outputs, self._layouts, strict=True)
            views = tuple([as_array(x)._view(0, *layout) if layout else x for x, layout in pairs])
            inputs, targets = views[: len(inputs)], views[len(inputs) :]
        launch(inputs, targets, *self._rest)
        return [as_returned(output) for output in outputs]


def converted(inputs: Sequence[Any], scalars: dict[int, np.dtype]) -> tuple[Any, ...]:
    return tuple([as_scalar(x, scalars[i]) if i in scalars else x for i, x in enumerate(inputs)])
