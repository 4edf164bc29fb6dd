"""The table of productions, which the modules in ``productions/`` fill.

A production is a template, or a function of the Writer and the subject that returns text. The
subject is the kind that is wanted, or the one that ``about`` chooses. A template has holes:

- ``{int}``, ``{pair}``, ``{divisor}``: text for that kind, or for that symbol of the grammar.
- ``{+ - *}``: one of those words.
- ``{same}``, ``{name}``, ``{block}`` and the rest of HOLES: what its function returns.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fuzzer.kinds import Kind

if TYPE_CHECKING:
    from fuzzer.writer import Writer

Rule = Callable[["Writer", Kind], Any]
Chooser = Callable[["Writer"], Kind]

#: The topic that every program has. It draws a few of the others.
CORE = "core"
STATEMENT = "statement"
#: Its productions give a Kind: that of a new variable, a parameter or a result.
KIND = "kind"
#: Its productions serve every kind that joins.
ANY = "any"


class Unavailable(Exception):
    """The production does not apply here, so the writer tries another."""


@dataclass(frozen=True, eq=False)
class Production:
    rule: str | Rule
    topic: str
    weight: float
    leaf: bool = False  # it may be used where expressions or blocks may nest no deeper
    about: Chooser | None = None


@dataclass(frozen=True)
class Hole:
    fill: Rule
    repeats: bool  # each use in one template gives the same text


PRODUCTIONS: dict[str, list[Production]] = defaultdict(list)
HOLES: dict[str, Hole] = {}


def add(
    symbol: str | Kind,
    topic: str,
    rules: Mapping[Any, float],
    leaf: bool = False,
    about: Chooser | None = None,
) -> None:
    """Add productions, each with its weight."""
    name = symbol.name if isinstance(symbol, Kind) else symbol
    PRODUCTIONS[name] += [
        Production(rule, topic, weight, leaf, about) for rule, weight in rules.items()
    ]


def production(
    symbol: str | Kind, topic: str, weight: float, leaf: bool = False, about: Chooser | None = None
) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        add(symbol, topic, {rule: weight}, leaf, about)
        return rule

    return register


def hole(name: str, repeats: bool = False) -> Callable[[Rule], Rule]:
    def register(fill: Rule) -> Rule:
        HOLES[name] = Hole(fill, repeats)
        return fill

    return register


def always(kind: Kind) -> Callable[..., Kind]:
    return lambda *_: kind


def topics() -> list[str]:
    found = {entry.topic for entries in PRODUCTIONS.values() for entry in entries}
    return sorted(found - {CORE})
