"""Makes the JIT decompile each function, as if none had source.

``TEST_DECOMPILED=1`` does so for a whole run of the tests or of the fuzzer.
"""

import os

import pytest

from cuda.core.jit._compiler.frontend import source

IS_ON = os.environ.get("TEST_DECOMPILED") == "1"
_written_source = source.written_source

needs_source = pytest.mark.skipif(IS_ON, reason="it is about the text of a function")


def _only_if_rewritten(func):
    """pytest's assertions are calls of pytest, so a function that has any needs its text."""
    return _written_source(func) if source.has_rewritten_assertions(func.__code__) else None


def hide_source(assign=setattr):
    assign(source, "written_source", _only_if_rewritten)


def follow_environment():
    if IS_ON:
        hide_source()
