"""Keeps what a test adds to the kernel language from other tests."""

import copy

import pytest

from cuda.core.jit._compiler import pipeline  # noqa: F401 - it loads the built-in rules
from cuda.core.jit._compiler.lowering import registry
from cuda.core.jit._language import overloads


@pytest.fixture(autouse=True)
def private_registries(monkeypatch):
    overloads.read_numbas()
    known = {number: (key, len(found)) for number, (key, found) in registry.RULES.items()}
    for table in ("FUNCTIONS", "MEMBERS"):
        monkeypatch.setattr(overloads, table, copy.copy(getattr(overloads, table)))
    yield
    overloads.read_numbas()
    # Topics of the package that were first loaded meanwhile keep their rules.
    for number, (_, entries) in list(registry.RULES.items()):
        added = len(entries) - known.get(number, (None, 0))[1]
        entries[:added] = [entry for entry in entries[:added] if _is_built_in(entry.rule)]
        if not entries:
            del registry.RULES[number]
    registry._candidates.clear()


def _is_built_in(rule):
    module = getattr(rule, "func", rule).__module__
    return module.startswith("cuda.") and type(rule).__name__ != "_Rule"
