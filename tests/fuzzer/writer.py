"""Derives text from the grammar, and knows which variables and helpers it may name."""

from __future__ import annotations

import contextlib
import dataclasses
import random
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from fuzzer import grammar, kinds
from fuzzer.grammar import Production, Unavailable
from fuzzer.kinds import Kind

_HOLE = re.compile(r"\{([^{}]+)\}")
_NAMED_KINDS = {kind.name: kind for kind in (*kinds.VALUES, kinds.FUNCTION, kinds.FUNCTIONS)}

EXPRESSION_DEPTH = 2
BLOCK_DEPTH = 2
#: A program with more characters than this takes only leaves from there on.
SIZE = 900


@dataclass(frozen=True)
class Variable:
    name: str
    kind: Kind
    assignable: bool = True


@dataclass(frozen=True)
class Helper:
    name: str
    parameters: tuple[Variable, ...]
    result: Kind


@dataclass
class Place:
    """Where in the program the text goes."""

    variables: list[Variable] = field(default_factory=list)
    result: Kind = kinds.INT
    depth: int = EXPRESSION_DEPTH
    blocks: int = BLOCK_DEPTH
    in_loop: bool = False
    in_entry: bool = False
    in_comprehension: bool = False  # or in a lambda
    #: The functions that call each other, if this is one of them.
    cycle: tuple[Helper, ...] = ()


class Writer:
    def __init__(self, rng: random.Random, prefix: str, topics: Iterable[str]) -> None:
        self.rng, self.prefix = rng, prefix
        self.topics = {grammar.CORE, *topics}
        self.place = Place()
        self.helpers: list[Helper] = []
        self.definitions: list[str] = []
        self.used: set[Production] = set()
        self.size = 0
        self._names = 0

    def fresh(self, stem: str) -> str:
        self._names += 1
        return f"{stem}{self._names}"

    @contextlib.contextmanager
    def at(self, **changes: Any) -> Iterator[None]:
        """Write in another place. What is declared there is forgotten afterwards."""
        outer = self.place
        self.place = dataclasses.replace(outer, **{"variables": list(outer.variables), **changes})
        try:
            yield
        finally:
            self.place = outer

    def declare(self, variable: Variable) -> str:
        others = [v for v in self.place.variables if v.name != variable.name]
        self.place.variables = [*others, variable]
        return variable.name

    def variable(self, kind: Kind, to_assign: bool = False) -> str:
        """Return a variable that has such a value, or else one that can be given it."""
        if to_assign:
            found = [v for v in self.place.variables if v.assignable and v.kind == kind]
        else:
            found = [v for v in self.place.variables if v.kind.satisfies(kind)]
        return self.recent(found).name

    def recent(self, variables: Sequence[Variable]) -> Variable:
        """Choose a variable. Later ones are likelier, or the many parameters would drown them."""
        if not variables:
            raise Unavailable
        return self.rng.choices(variables, range(1, len(variables) + 1))[0]

    def derive(self, symbol: str, subject: Kind, leaf: bool, generic: bool = False) -> Any:
        """Apply one of the symbol's productions."""
        entries = grammar.PRODUCTIONS[symbol] + (
            grammar.PRODUCTIONS[grammar.ANY] if generic else []
        )
        entries = [e for e in entries if e.topic in self.topics and (e.leaf or not leaf)]
        while entries:
            entry = self.rng.choices(entries, [e.weight for e in entries])[0]
            variables, size = self.place.variables, self.size
            try:
                about = entry.about(self) if entry.about else subject
                is_template = isinstance(entry.rule, str)
                found = self.fill(entry.rule, about) if is_template else entry.rule(self, about)
            except Unavailable:
                self.place.variables, self.size = variables, size
                entries.remove(entry)
            else:
                self.used.add(entry)
                return found
        raise Unavailable

    def fill(self, template: str, subject: Kind = kinds.INT) -> str:
        filled: dict[str, str] = {}

        def text_for(match: re.Match[str]) -> str:
            name = match[1]
            if " " in name:
                return self.rng.choice(name.split())
            if name in _NAMED_KINDS:
                return self.expression(_NAMED_KINDS[name])
            if name not in grammar.HOLES:
                assert grammar.PRODUCTIONS[name], f"{template!r} has an unknown hole"
                return self.derive(name, subject, self.must_end(self.place.depth))
            if name not in filled or not grammar.HOLES[name].repeats:
                filled[name] = grammar.HOLES[name].fill(self, subject)
            return filled[name]

        self.size += len(template) // 2
        return _HOLE.sub(text_for, template)

    def must_end(self, depth: int) -> bool:
        return depth <= 0 or self.size > SIZE

    def expression(self, kind: Kind) -> str:
        place = self.place
        leaf = self.must_end(place.depth) or self.rng.random() < 0.2
        place.depth -= 1
        try:
            return self.derive(kind.name, kind, leaf, generic=kind.joins)
        finally:
            place.depth += 1

    def kind(self) -> Kind:
        return self.derive(grammar.KIND, kinds.INT, leaf=False)

    def statements(self, least: int, most: int) -> list[str]:
        count = self.rng.randint(least, most) if self.size <= SIZE else min(least, 1)
        return [
            self.derive(grammar.STATEMENT, kinds.INT, self.must_end(self.place.blocks))
            for _ in range(count)
        ]

    def block(self, *new: Variable, **changes: Any) -> str:
        """Return an indented block, which logs the variables that end with it."""
        known = set(self.place.variables)
        with self.at(blocks=self.place.blocks - 1, **changes):
            for variable in new:
                self.declare(variable)
            lines = self.statements(1, 2)
            return indent([*lines, *observations(self.place.variables, known)])


def observations(variables: Iterable[Variable], but: Iterable[Variable] = ()) -> list[str]:
    return [v.kind.observer.format(v.name) for v in variables if v not in but]


def indent(statements: Iterable[str]) -> str:
    return textwrap.indent("\n".join(statements), "    ")
