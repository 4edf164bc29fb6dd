"""Rewrites a kernel's C++ so that a debugger or a profiler shows Python's lines and names."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from cuda.core.jit._compiler.cpp.literals import CPP_KEYWORDS

_LINE = re.compile(r'#line (\d+)( ".*")?$')
_STRING = re.compile(r'"(\\.|[^"\\])*"')
_IDENTIFIER = re.compile(r"(?<![\w.])(?<!->)[A-Za-z_]\w*")
_TOKEN = re.compile(f"{_STRING.pattern}|{_IDENTIFIER.pattern}")
_FUNCTION_START = re.compile(
    r'^(?=#line \d+ ".*"\n(?:static __device__|extern "C" __global__))', re.M
)
_MACRO = re.compile(r"#\s*define\s+(\w+)")
_TARGET_HEADER = Path(__file__).with_name("target.h")
_SHOWN = re.compile(r"cc_show\(([^()]+), (\w+)\)")
#: The starts of names that may be the compiler's or ours, and the words that macros expand to.
_RESERVED = re.compile(r"\d|cc_|_[_A-Z]")
_EXPANDED = {"i64", "u32", "u64", "uint3", "stack", "watched", "tanhf"}
_POSITIONS = {
    "threadIdx": "thread",
    "blockIdx": "block",
    "blockDim": "block_size",
    "gridDim": "grid_size",
}
# The compiler records no place for this line, so inlined code counts for the line that called it.
_NO_LINE = "#line 0"


def with_python_symbols(source: str, with_positions: bool) -> str:
    """Return the same program. `with_positions` makes threadIdx and its kin local variables."""
    prelude, *functions = _FUNCTION_START.split(source)
    lines, positions = list(_unplaced(prelude.splitlines())), ""
    if with_positions:
        lines += [f"#undef {name}" for name in _POSITIONS]
        positions = "".join(f" uint3 {name} = cc_cpu->{x};" for name, x in _POSITIONS.items())
    macros = set(_MACRO.findall(prelude + _TARGET_HEADER.read_text()))
    for function in functions:
        place, head, body = _renamed(function, macros).split("\n", 2)
        lines += _placed([place, head + positions, *body.splitlines()])
    return "\n".join([*lines, _NO_LINE, ""])


def _unplaced(lines: list[str]) -> Iterator[str]:
    is_continued = False
    for line in lines:
        if not is_continued:
            yield _NO_LINE
        yield line
        is_continued = line.endswith("\\")


def _placed(lines: list[str]) -> Iterator[str]:
    """Keep declarations and closing braces from taking the numbers of the lines after them."""
    number = step = 0
    for line in lines:
        if found := _LINE.match(line):
            number, step = int(found[1]), 0 if found[2] else 1
        else:
            yield _NO_LINE if line.strip() in ("}", "} else {") else f"#line {number}"
            number += step
        yield line


def _renamed(function: str, macros: set[str]) -> str:
    """Give a function's variables Python's names, and declare those that it shows."""
    place, head, body = function.split("\n", 2)
    code = _STRING.sub("", _SHOWN.sub("", head + body))
    used = set(_IDENTIFIER.findall(code))
    types = _IDENTIFIER.findall(" ".join(t for t, _ in _SHOWN.findall(body)))
    taken = {*used, *types, *macros} | set(CPP_KEYWORDS) | _EXPANDED | _POSITIONS.keys()

    def claim(name: str) -> str:
        free = f"py_{name}" if _RESERVED.match(name) else name
        while free in taken:
            free += "_"
        taken.add(free)
        return free

    shown = dict.fromkeys(_SHOWN.findall(body), "")
    parameters, declared = set(_IDENTIFIER.findall(head)), ""
    for t, name in shown:
        shown[t, name] = claim(name)
        is_parameter = f"v_{name}" in parameters and f"{t} v_{name}" in head
        declared += f" {t} {shown[t, name]}{{{f'v_{name}' if is_parameter else ''}}};"
    body = _SHOWN.sub(lambda found: shown[found[1], found[2]], body)
    others = {x for x in used if x.startswith("v_")} - {f"v_{name}" for _, name in shown}
    names = {name: claim(name.removeprefix("v_")) for name in sorted(others)}
    code = _TOKEN.sub(lambda found: names.get(found[0], found[0]), f"{head}{declared}\n{body}")
    return f"{place}\n{code}"
