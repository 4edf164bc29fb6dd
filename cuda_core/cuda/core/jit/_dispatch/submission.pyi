# Written by tools/make_stubs.py. Do not edit.
"""Puts a launch in order with the other uses of its arrays, and hands it to the target."""

from contextvars import ContextVar
from typing import Any

kept_by_graphs: ContextVar[Any] = ContextVar("kept_by_graphs", default=None)
