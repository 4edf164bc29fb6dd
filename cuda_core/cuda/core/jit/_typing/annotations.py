"""Since Python 3.14 annotations are evaluated late, and may name what only a type checker has."""

from __future__ import annotations

import inspect
import sys
from typing import Any


def signature_of(function: Any, follow_wrapped: bool = True) -> inspect.Signature:
    """Return ``inspect.signature(function)``, with annotations as text if they have no value."""
    if sys.version_info >= (3, 14):
        try:
            return inspect.signature(function, follow_wrapped=follow_wrapped)
        except NameError:
            from annotationlib import Format

            return inspect.signature(
                function, follow_wrapped=follow_wrapped, annotation_format=Format.STRING
            )
    return inspect.signature(function, follow_wrapped=follow_wrapped)


def make_readable(function: Any) -> None:
    """Replace annotations that have no value with their text, for cloudpickle to read."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format, get_annotations

        try:
            get_annotations(function)
        except NameError:
            function.__annotations__ = get_annotations(function, format=Format.STRING)
