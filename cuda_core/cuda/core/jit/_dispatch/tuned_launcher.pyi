# Written by tools/make_stubs.py. Do not edit.
"""The launch of a tuned kernel, which stays in C once its values have been chosen."""

from typing import Any, Final

from cuda.core.jit._dispatch.choices import Choices
from cuda.core.jit._dispatch.launcher import Launch, Launcher

class TunedLauncher(Launcher):
    """The C half of a tuned kernel, which hands each launch on with the values that it chose."""

    kernel: Final[Launcher]
    _choices: Choices

    def __init__(self, kernel: Launcher, has_shape: bool) -> None: ...
    def __call__(self, *args: Any, **kwargs: object) -> None: ...
    def on(self, stream: Any) -> Launch:
        """Return a launch on a stream, in the shape that the ``launch`` function gives."""
