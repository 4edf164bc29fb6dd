"""Lists all that programs can rely on, as the lines of stored/public_api.txt. It needs a driver.

A line is a name, then its parameters: "=" marks a default, "@" a keyword-only parameter and "/" a
positional-only one. "<kernel>" is an object that we return, and "$" marks an environment variable.
"""

import ast
import enum
import functools
import inspect
import pkgutil
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from cuda.core import jit, utils
from cuda.core.jit._language import NAMES
from cuda.core.jit._tuning.timings import Search, Timing
from support import TESTS
from support.public_api import exports, members, parameters
from support.specimens import ON_A_DEVICE, Specimens
from support.system_specimens import returned_classes

SOURCES = TESTS.parent / "cuda_core" / "cuda" / "core"
VARIABLE = re.compile(r'"(CUDA_(?:CORE|PYTHON)_\w+|CXX|XDG_\w+)"')
PROTOCOLS = {
    f"__{name}__"
    for name in """call enter exit getitem setitem delitem len iter contains int index array dlpack
    dlpack_device dlpack_c_exchange_api cuda_array_interface cuda_stream""".split()  # noqa: SIM905
}
MARKS = {
    inspect.Parameter.POSITIONAL_ONLY: "/",
    inspect.Parameter.VAR_POSITIONAL: "*",
    inspect.Parameter.VAR_KEYWORD: "**",
    inspect.Parameter.KEYWORD_ONLY: "@",
}


def _jit_kernel(_):
    @jit.jit("void(float32[::1])")
    def scale(x):
        x[0] *= 0.1

    return scale


def _allocation_stats(_):
    jit.rtsys.memsys_enable_stats()
    return jit.rtsys.get_allocation_stats()


RETURNED = {
    **ON_A_DEVICE,
    "properties": lambda s: s.device.properties,
    "graph_mr_attributes": lambda s: s.graph_mr.attributes,
    "event_descriptor": lambda s: s.shared_event.ipc_descriptor,
    "buffer_descriptor": lambda s: s.buffer.ipc_descriptor,
    "allocation_handle": lambda s: s.mr.allocation_handle,
    "dispatcher": _jit_kernel,
    "configured_kernel": lambda s: s.dispatcher[1, 1],
    "specialization": lambda s: next(iter(s.dispatcher.overloads.values())),
    "report": lambda s: s.dispatcher.report()[0],
    "source_line": lambda s: s.report.float64_lines[0],
    "widening": lambda s: s.report.widenings[0],
    "search": lambda _: Search("", (Timing({}, 1.0, None),), False),
    "timing": lambda s: s.search.timings[0],
    "intrinsic": lambda _: jit.intrinsic("same", {"f4(f4)": "{0}"}),
    "declared_function": lambda _: jit.declare_device("same", "f4(f4)"),
    "linkable_code": lambda _: jit.CUSource(""),
    "typing_error": lambda _: jit.TypingError("a reason"),
    "gpu_data": lambda s: s.ary.gpu_data,
    "record": lambda _: jit.to_device(np.zeros(1, "f4,f4")[0]),
    "mapped_array": lambda _: jit.mapped_array(1),
    "jit_stream": lambda _: jit.stream(),
    "jit_event": lambda _: jit.event(),
    "address": lambda s: s.jit_stream.handle,
    "jit_device": lambda _: jit.get_current_device(),
    "jit_context": lambda _: jit.current_context(),
    "allocation_stats": _allocation_stats,
    "scalar_type": lambda _: jit.int32,
    "array_type": lambda _: jit.int32[:],
    "tuple_type": lambda _: jit.types.UniTuple(jit.int32, 2),
    "pointer_type": lambda _: jit.types.voidptr,
    "optional_type": lambda _: jit.optional(jit.int32),
    "signature": lambda _: jit.void(),
}


def _is_ours(thing):
    return str(getattr(thing, "__module__", "")).startswith("cuda.core")


@functools.cache
def _stub_constructors(module):
    """Cython gives a constructor no signature, so return a function like each in the stub."""
    stub = Path(sys.modules[module].__file__).with_name(module.rpartition(".")[2] + ".pyi")
    found = {}
    for kind in ast.parse(stub.read_text()).body if stub.exists() else ():
        for method in kind.body if isinstance(kind, ast.ClassDef) else ():
            if getattr(method, "name", "") in ("__init__", "__new__"):
                for node in ast.walk(arguments := method.args):
                    node.annotation = None
                arguments.defaults = [ast.Constant(0) for _ in arguments.defaults]
                arguments.kw_defaults = [x and ast.Constant(0) for x in arguments.kw_defaults]
                found[kind.name] = eval(f"lambda {ast.unparse(arguments)}: None")
    return found


def _constructor(kind):
    if issubclass(kind, enum.Enum) or vars(kind).get("_is_protocol"):
        return None
    for base in filter(_is_ours, kind.__mro__):
        made = vars(base).get("__init__") or vars(base).get("__new__")
        if inspect.ismethoddescriptor(made) or inspect.isbuiltin(made):
            made = _stub_constructors(base.__module__).get(base.__name__, made)
        if _is_ours(made) or inspect.isfunction(getattr(made, "__func__", made)):
            return made
    return None


def _line(name, value):
    if isinstance(value, type):
        code = _constructor(value)
    else:
        code = getattr(value, "py_func", value) if callable(value) else value
        code = code if inspect.isroutine(code) and _is_ours(code) else None
    given = [p for p in (code and parameters(code)) or () if p.name not in ("self", "cls", "_cls")]
    words = [MARKS.get(p.kind, "") + p.name + ("" if p.default is p.empty else "=") for p in given]
    # A class that takes anything is one that refuses to be called.
    is_sealed = isinstance(value, type) and words == ["*args", "**kwargs"]
    return name if is_sealed else " ".join([name, *words])


def _class_lines(name, kind):
    defined = {key for base in filter(_is_ours, kind.__mro__) for key in vars(base)}
    for member in members(kind):
        yield _line(f"{name}.{member}", getattr(kind, member, None))
    for key in defined & PROTOCOLS:
        if (method := getattr(kind, key)) is not None:
            yield _line(f"{name}.{key}", method if key in ("__call__", "__dlpack__") else None)


def _attributes(thing):
    return {key: value for key, value in getattr(thing, "__dict__", {}).items() if key[0] != "_"}


def _lines(name, thing, seen):
    """Yield the lines of a public name and of all under it. `seen` names each class that was."""
    yield _line(name, thing)
    inside = {}
    if isinstance(thing, type):
        seen.setdefault(thing, name)
        yield from _class_lines(name, thing)
    elif inspect.ismodule(thing):
        if vars(thing)["__name__"] == name:
            keys = vars(thing).get("__all__") or _attributes(thing)
            inside = {key: getattr(thing, key) for key in keys}
    elif isinstance(thing, SimpleNamespace | type(jit.atomic)):
        inside = _attributes(thing)
    elif thing is jit.rtsys or thing is jit.gpus:
        yield from _class_lines(name, type(thing))
    for key, value in inside.items():
        yield from _lines(f"{name}.{key}", value, seen)


def surface(sources=SOURCES):
    """Return the set of lines."""
    seen, lines = {}, set()
    for name, thing in exports():
        lines.update(_lines(name, thing, seen))
    for _, name, _ in pkgutil.iter_modules(utils.__path__, "cuda.core.utils."):
        lines.update(_lines(name, pkgutil.resolve_name(name), seen))
    # The vector types are not in __all__.
    lines.update(f"cuda.core.jit.{name}" for name in NAMES if hasattr(jit, name))
    for kind in returned_classes():
        lines.update(_class_lines(f"<system.{kind.__name__}>", kind))
    specimens = Specimens(RETURNED)
    for label in RETURNED:
        thing = getattr(specimens, label)
        if type(thing) not in seen:
            seen[type(thing)] = f"<{label}>"
            lines.update(_class_lines(f"<{label}>", type(thing)))
        named = _attributes(thing).keys() - set(members(type(thing)))
        lines.update(f"{seen[type(thing)]}.{key}" for key in named)
    for path in (*sources.rglob("*.py"), *sources.rglob("*.pyx")):
        lines.update(f"${name}" for name in VARIABLE.findall(path.read_text()))
    return lines
