"""The IR as text, for ``inspect_types`` and for tests."""

from __future__ import annotations

from cuda.core.jit._compiler import ir
from cuda.core.jit._typing.compounds import OWNER


def print_functions(functions: list[ir.Function]) -> str:
    """Return the functions as text, with each source line above the code made from it."""
    return "\n".join("\n".join(_Printer(function).lines) + "\n" for function in functions)


class _Printer:
    def __init__(self, function: ir.Function) -> None:
        self.function = function
        self.names: dict[object, str] = {}
        self.counts: dict[str, int] = {}
        self.line = 0
        params = ", ".join(map(self.declare, function.params))
        result = function.result_type if function.result_type is not None else "never"
        self.lines = [
            f"# {function.source.name}({', '.join(map(str, function.arg_types))}) -> {result}",
            f"def {function.source.name}({params}):",
        ]
        self.block(function.body, 1)
        if function.exit:
            self.lines.append("exit:")
            self.block(function.exit, 1)

    def name(self, thing: object, stem: str) -> str:
        if thing not in self.names:
            count = self.counts[stem] = self.counts.get(stem, 0) + 1
            numbered = stem in ("%", "L") or stem[0] == "@"
            self.names[thing] = f"{stem}{count}" if numbered else stem + "'" * (count - 1)
        return self.names[thing]

    def atom(self, atom: ir.Atom) -> str:
        if isinstance(atom, ir.Slot):
            return self.name(atom, atom.name or "%")
        if isinstance(atom.value, ir.Storage):
            return self.name(atom.value, "@" + atom.value.space)
        return "null" if atom.type is OWNER else repr(atom.value)

    def declare(self, slot: ir.Slot) -> str:
        return f"{self.atom(slot)}: {slot.type}{' narrow' * slot.narrow}"

    def block(self, block: ir.Block, depth: int) -> None:
        indent = "    " * depth
        for stmt in block:
            if stmt.line not in (0, self.line):
                self.line = stmt.line
                self.lines.append(f"{indent}# {self.function.source.frame(stmt.line)[3]}")
            self.lines.append(indent + self.head(stmt))
            for position, inner in enumerate(stmt.blocks):
                if position and inner:
                    self.lines.append(f"{indent}else:")
                self.block(inner, depth + 1)

    def head(self, stmt: ir.Stmt) -> str:
        args = ", ".join(map(self.atom, stmt.args))
        dests = ", ".join(map(self.declare, stmt.dests))
        assign = f"{dests} = " if dests else ""
        match stmt:
            case ir.Op():
                marks = " exact" * stmt.exact + " narrow" * stmt.narrow
                return f"{assign}{stmt.opcode.name}({args}){marks}"
            case ir.Call():
                return f"{assign}call {stmt.callee.source.name}({args})"
            case ir.If():
                return f"if {args}:"
            case ir.Loop():
                return f"{self.name(stmt, 'L')}: loop:"
            case ir.For():
                return f"{self.name(stmt, 'L')}: for {dests} in range({args}) {stmt.form}:"
            case ir.Jump():
                return f"{type(stmt).__name__.lower()} {self.name(stmt.target, 'L')}"
            case ir.Raise():
                return f"raise {stmt.site.exception.__name__}({args})"
        return f"return {args}".rstrip()
