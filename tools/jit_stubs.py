"""The stubs of the JIT's modules whose names are made at run time or loaded on first use."""

import ast
import functools
import importlib
import inspect
import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import jit_signatures as table

from cuda.core import jit
from cuda.core.jit import _language, types
from cuda.core.jit._language.intrinsics import Intrinsic

MODULES = ("", ".types", ".libdevice", ".bf16", ".fp8", ".cudadrv", ".tiles")
STUBBED = [jit.__name__ + suffix for suffix in MODULES]
#: What a module needs besides its exports.
PREAMBLES = {
    "fp8": ["import enum", "from typing import NamedTuple"],
    "tiles": [table.TILES_PREAMBLE],
    "types": ["from cuda.core.jit._typing.compounds import MAX_DIMENSIONS as MAX_DIMENSIONS"],
}
LANGUAGE = "cuda.core.jit._language.typed"
PYTHON_TYPES = {"b": "bool", "i": "int", "u": "int", "f": "float", "c": "complex"}
# A checker takes a bool for an int and an int for a float, so overloads by dtype overlap.
# A vector's operators are not those of the tuple that it is.
LENIENT = '# mypy: disable-error-code="overload-overlap, override, misc"'


def look_up(rows: dict[str, str], name: str) -> str:
    for pattern, text in rows.items():
        if re.fullmatch(pattern, name):
            return text
    raise SystemExit(f"{name} has no type: add it to tools/jit_signatures.py")


def quoted(doc: str | None) -> str:
    return '"""{}"""'.format(inspect.cleandoc(doc or "").replace("\\", "\\\\"))


def indented(lines: list[str]) -> str:
    return textwrap.indent("\n".join(lines), "    ")


def function(name: str, signatures: str, doc: str | None, decorator: str = "") -> str:
    forms = [form.strip() for form in signatures.strip().splitlines()]
    decorators = ("@overload\n" if len(forms) > 1 else "") + decorator
    return "\n".join(f"{decorators}def {name}{form}:\n{indented([quoted(doc)])}" for form in forms)


# The kernel language


def members_of(name: _language.Name) -> list[_language.Name]:
    return [value for value in vars(name).values() if isinstance(value, _language.Name)]


def doc_of(name: _language.Name) -> str | None:
    for pattern, doc in table.MEMBER_DOCS.items():
        if match := re.fullmatch(pattern, name.__name__):
            return doc.format(match[1])
    return name.__doc__


def declare(name: _language.Name) -> str:
    owner, _, own = name.__name__.rpartition(".")
    doc = doc_of(name)
    if name in _language.VECTORS:
        return declare_vector(name)
    if members := members_of(name):
        body = indented([quoted(doc), *map(declare, members)])
        return f"class _{own}:\n{body}\n{own}: _{own}\n{quoted(doc)}"
    typed = look_up(table.LANGUAGE, name.__name__)
    if typed.strip().startswith("("):
        return function(own, typed, doc, "@staticmethod\n" if owner else "")
    if owner:
        return function(own, f"(self) -> {typed}", doc, "@property\n")
    return f"{own}: {typed}\n{quoted(doc)}"


def vector_base(count: int) -> str:
    fields = "xyzw"[:count]
    numbers = ", ".join(f"{field}: _Real" for field in fields)
    body = [
        f"@overload\ndef __new__(cls, {numbers}, /) -> Self: ...",
        "@overload\ndef __new__(cls, first: tuple[_Real, ...], /, *rest: _Part) -> Self: ...",
        "@overload\ndef __new__(cls, x: _Real, y: tuple[_Real, ...], /, *rest: _Part) -> Self: ...",
        "@overload\ndef __new__(cls, x: _Real, y: _Real, z: tuple[_Real, ...], /) -> Self: ...",
        *(f"@property\ndef {field}(self) -> _T: ..." for field in fields),
    ]
    return f"class _Vector{count}(_Vector, tuple[{', '.join(['_T'] * count)}]):\n{indented(body)}"


def declare_vector(name: _language.Name) -> str:
    element, count = _language.VECTORS[name]
    base = f"_Vector{count}[{PYTHON_TYPES[getattr(types, element).kind]}]"
    return f"class {name.__name__}({base}):\n    {quoted(name.__doc__)}"


def language_stub() -> str:
    lines = [LENIENT, table.PREAMBLE, *map(vector_base, range(1, 5))]
    for key, name in _language.NAMES.items():
        lines.append(declare(name) if key == name.__name__ else f"{key} = {name.__name__}")
    return "\n".join(lines)


# Modules


@functools.cache
def statements_of(module: ModuleType) -> list[ast.stmt]:
    path = Path(module.__file__ or "")
    return ast.parse(path.read_text()).body if path.suffix == ".py" else []


def defined_names(module: ModuleType) -> Iterator[str]:
    """Yield the names that a module defines in its text, other than as aliases."""
    for node in statements_of(module):
        match node:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                yield name
            case ast.AnnAssign(target=ast.Name(id=name)):
                yield name
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Call()):
                yield name


@functools.cache
def origins() -> dict[int, tuple[str, str]]:
    """Return where each object is defined. Its ``__module__`` names a public module instead."""
    for name in STUBBED:
        module = importlib.import_module(name)
        for exported in module.__all__:
            getattr(module, exported)
    return {
        id(vars(module)[name]): (path, name)
        for path, module in sorted(sys.modules.items())
        if path.startswith("cuda.core.") and path not in STUBBED and "__file__" in vars(module)
        for name in defined_names(module)
        if name in vars(module)
    }


def python_type(t: Any) -> str:
    if isinstance(t, types.Tuple):
        return f"tuple[{', '.join(map(python_type, t.types))}]"
    return PYTHON_TYPES[t.kind]


def intrinsic_signature(made: Intrinsic) -> str:
    (signature,) = made.overloads
    parameters = [f"{x}: {python_type(t)}" for x, t in zip("abc", signature.args, strict=False)]
    return f"({', '.join(parameters)}, /) -> {python_type(signature.return_type)}"


def narrow_signature(name: str, made: Any) -> str:
    number = "bfloat16_raw" if name.startswith("cvt_bfloat16raw") else "float"
    known = {"saturate": "saturation_t", "fp8_interpretation": "fp8_interpretation_t"}
    known["rounding"] = "int"
    parameters = [f"{p}: {known.get(p, number)}" for p in inspect.signature(made).parameters]
    return f"({', '.join(parameters)}) -> {look_up(table.NARROW_RESULTS, name)}"


def namespace_class(name: str, namespace: Any) -> str:
    imports, body = [], []
    for key, value in vars(namespace).items():
        if key.startswith("_"):
            continue
        if isinstance(value, SimpleNamespace):
            imports.append(namespace_class(f"{name}_{key}", value))
            body.append(f"{key}: _{name}_{key}")
        elif inspect.ismethod(value):
            body.append(f"@staticmethod\ndef {key}() -> {value.__annotations__['return']}: ...")
        else:
            path, own = origins()[id(value)]
            imports.append(f"from {path} import {own} as _{own}")
            is_function = inspect.isfunction(value)
            body.append(f"{key} = staticmethod(_{own})" if is_function else f"{key} = _{own}")
    return "\n".join([*imports, f"class _{name}:", indented(body)])


def export(module: ModuleType, name: str) -> str:
    """Return the lines that give a module one of its names."""
    value = getattr(module, name)
    own_classes = {n.name: n for n in statements_of(module) if isinstance(n, ast.ClassDef)}
    if name in own_classes:
        return ast.unparse(own_classes[name]).replace(": Any", ": int")
    if isinstance(value, _language.Name):
        return f"from {LANGUAGE} import {name} as {name}"
    if isinstance(value, types.Type) and module is types:
        doc = f"The type {value}."
        if isinstance(value, types.Scalar):
            doc += " Call it to cast, or index it for the type of an array."
        return f"{name}: {type(value).__name__}\n{quoted(doc)}"
    if isinstance(value, types.Type):
        own = name if name in types.__all__ else value.name
        return f"from cuda.core.jit.types import {own} as {name}"
    if module is jit.tiles:
        return function(name, look_up(table.TILES, name), value.__doc__)
    if isinstance(value, Intrinsic):
        doc = f"libdevice's ``__nv_{name}``, with the signature ``{value.__doc__}``."
        return function(name, intrinsic_signature(value), doc)
    if isinstance(value, ModuleType) and "__file__" in vars(value):
        package, _, own = value.__name__.rpartition(".")
        return f"from {package} import {own} as {name}"
    if isinstance(value, ModuleType | SimpleNamespace):
        return f"{namespace_class(name, value)}\n{name}: _{name}"
    if id(value) not in origins() and inspect.isfunction(value):
        return function(name, narrow_signature(name, value), value.__doc__)
    path, own = origins()[id(value)]
    return f"from {path} import {own} as {name}"


def module_stub(module: ModuleType) -> str:
    names = sorted({*module.__all__, *(_language.NAMES if module is jit else ())})
    lines = "\n".join(export(module, name) for name in names).splitlines()
    imports = sorted({line for line in lines if line.startswith("from ")})
    rest = [line for line in lines if not line.startswith("from ")]
    head = [quoted(module.__doc__), *PREAMBLES.get(module.__name__.rpartition(".")[2], ())]
    return "\n".join([*head, *imports, *rest, f"__all__ = {names}"])


def stubs() -> dict[str, str]:
    """Return the text of each stub, by its path in ``cuda.core``."""
    origins()
    found = {"jit/_language/typed.pyi": language_stub()}
    for module in map(importlib.import_module, STUBBED):
        path = Path(module.__file__).relative_to(Path(jit.__file__).parents[1])
        found[f"{path}i"] = module_stub(module)
    return found
