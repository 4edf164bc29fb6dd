# Written by tools/make_stubs.py. Do not edit.
"""What a tuned kernel has chosen, by its arguments' types and sizes. A look-up calls no Python."""

from typing import final

@final
class Choice:
    """The values of the tuned parameters for some sizes."""

@final
class Watch:
    """The choices for one list of argument types, and the slots that select among them."""

@final
class Choices:
    """All those of one kernel."""

    def __init__(self) -> None: ...
