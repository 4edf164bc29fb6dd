# Written by tools/make_stubs.py. Do not edit.
"""What becomes of a launch while a framework traces the code around it."""

from collections.abc import Callable
from typing import Any

def dry_run(function: Callable[..., Any], /, *args: Any, **kwargs: object) -> Any:
    """Call a function with its launches left out. Their shapes and arguments are not looked at."""
