"""The functions that the outside calls: a kernel, or a device function for other CUDA C++."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from cuda.core.jit import types
from cuda.core.jit._compiler import ir, limits
from cuda.core.jit._compiler.cpp import abi
from cuda.core.jit._compiler.cpp.emitter import FunctionEmitter, Module
from cuda.core.jit._compiler.cpp.literals import CPP_KEYWORDS, c_type, identifier, string_literal
from cuda.core.jit._compiler.interface import Parameter
from cuda.core.jit._typing.compounds import foreign_items
from cuda.core.jit._typing.protocol import Leaf
from cuda.core.jit._typing.tensor_maps import MAP_ALIGNMENT, MAP_BYTES
from cuda.core.jit.types import Signature

#: The parameters that no argument gives: for each field, its type, its C++, and its first use.
_HIDDEN = {
    "error": (types.voidptr, "cc_error* error", ""),
    "error_tag": (types.uint64, "u64 error_tag", "cc_errors errors = {error, error_tag};"),
    "stack": (types.uint64, "u64 stack_room", "cc_watch_stack(stack_room);"),
    "heap": (types.uint64, "u64 heap", "cc_nrt_attach(heap);"),
}
_BY_VALUE = "const __grid_constant__ cc_tensor_map"


def _laid_out(leaves: list[Leaf]) -> list[Parameter]:
    parameters, end = [], 0
    for t, _, role, path, axis in leaves:
        size, alignment = (t.itemsize, t.alignment) if isinstance(t, types.Scalar) else (8, 8)
        if role in ("tensor_map", "made_map"):
            size, alignment = MAP_BYTES, MAP_ALIGNMENT
        offset = end + -end % alignment
        parameters.append(Parameter(role, path[0], path[1:], axis, t, offset, size))
        end = offset + size
    return parameters


def _device_functions(module: Module, functions: list[ir.Function]) -> list[str]:
    emitters = [FunctionEmitter(module, function) for function in functions]
    early = [e.prototype() + ";" for e in emitters if e.function.recursive]
    return early + [emitter.definition(emitter.prototype()) for emitter in emitters]


def cluster_of(entry: ir.Function) -> tuple[int, ...]:
    """Return the shape of a kernel's clusters, unless each is a single block."""
    return entry.options.cluster if math.prod(entry.options.cluster) > 1 else ()


def _launch_bounds(module: Module, entry: ir.Function, assumes: Mapping[str, Any]) -> list[int]:
    block = assumes.get("block")
    bounds = list(entry.options.launch_bounds or ([math.prod(block)] if block else []))
    # The assembler cannot see dynamic shared memory, and would save registers for a second block.
    is_alone = 2 * module.reserved_bytes > limits.shared_bytes(assumes.get("architecture"))
    return [*bounds, 1] if is_alone and len(bounds) == 1 else bounds


def kernel(
    module: Module,
    functions: list[ir.Function],
    leaves: list[Leaf],
    needs_nrt: bool,
    assumes: Mapping[str, Any],
    map_count: int,
) -> tuple[str, list[str], list[Parameter]]:
    """Return a kernel's name, definitions and parameters. ``leaves`` are those that it reads.

    ``assumes`` has what it takes as constants of its launch. The launcher makes ``map_count``
    tensor maps for it.
    """
    entry = functions[-1]
    hidden = ["error", "error_tag"] if entry.raises or entry.recurses else []
    hidden += [
        name for name, is_used in (("stack", entry.recurses), ("heap", needs_nrt)) if is_used
    ]
    emitter = FunctionEmitter(module, entry, is_kernel=True)
    rows = []  # For each parameter, its leaf, its C++ and its first use.
    for leaf, param, text in zip(leaves, entry.params, emitter.parameters, strict=True):
        if leaf.role == "tensor_map":
            whole = f"bytes_of_{emitter.slot(param)}"
            rows.append((leaf, f"{_BY_VALUE} {whole}", f"{text} = (void*)&{whole};"))
        else:
            rows.append((leaf, text, ""))
    rows += [(Leaf(_HIDDEN[n][0], "", n, (-1,)), *_HIDDEN[n][1:]) for n in hidden]
    for n in range(map_count):
        rows.append((Leaf(types.boolean, "", "has_map", (-1,), n), f"bool has_map{n}", ""))
    for n in range(map_count):
        use = f"const u64 map{n} = has_map{n} ? (u64)&made_map{n} : 0;"
        rows.append(
            (Leaf(types.voidptr, "", "made_map", (-1,), n), f"{_BY_VALUE} made_map{n}", use)
        )
    parameters = _laid_out([leaf for leaf, _, _ in rows])
    declared = ", ".join(text for _, text, _ in rows)
    prologue = " ".join(use for _, _, use in rows if use)
    name = f"{identifier(entry.source.name)}_kernel"
    bounds = ", ".join(str(int(n)) for n in _launch_bounds(module, entry, assumes))
    attributes = f"__launch_bounds__({bounds}) " if bounds else ""
    if cluster := cluster_of(entry):
        attributes += f"cc_cluster_dims{cluster} "
    definitions = _device_functions(module, functions[:-1])
    head = f'extern "C" __global__ void {attributes}{name}({declared})'
    return name, [*definitions, emitter.definition(head, prologue)], parameters


def device_function_name(given: str | None, own: str) -> str:
    """Return the name in C++: the given one, which is checked, or one made from its own."""
    if given is None:
        name = identifier(own)
        return f"{name}_" if name in CPP_KEYWORDS else name
    if identifier(given) != given or not given.isidentifier() or given in CPP_KEYWORDS:
        raise ValueError(f"the function's name in C++ must be an ASCII identifier, got {given!r}")
    return given


def device_function(
    module: Module,
    functions: list[ir.Function],
    all_params: list[ir.Slot],
    signature: Signature,
    kind: str,
    name: str,
) -> list[str]:
    """Return the definitions, the last of which C++ calls. It has no record to put an error in."""
    entry, result = functions[-1], signature.return_type
    assert result is not None
    passed = [arg for arg in signature.args if not isinstance(arg, types.Constant)]
    crossing = [t for arg in passed for t in foreign_items(arg)]
    declared = [f"{abi.c_type(t)} arg{i}" for i, t in enumerate(crossing)]
    parts = [part for i, t in enumerate(crossing) for part in abi.unpack(t, f"arg{i}")]
    given = dict(zip(all_params, parts, strict=True))
    definitions = _device_functions(module, functions)
    module.sources[abi.declare_tuple(result)] = None

    outputs = [f"out{i}" for i in range(len(entry.results))]
    lines = [f"{c_type(t)} {out} = {{}};" for t, out in zip(entry.results, outputs, strict=True)]
    if entry.raises:
        lines.append("cc_errors errors = {};")
    if entry.recurses:
        lines.append("cc_stack unwatched = {}, *stack = &unwatched;")
    message = string_literal(f"{entry.source.name} raised an exception\n")
    failure = "return 1;" if kind == "numba" else f"{{ printf({message}); __trap(); }}"
    lines.append(module.call(entry, [given[param] for param in entry.params], outputs, failure))
    if outputs:
        deliver = "*result =" if kind == "numba" else "return"
        lines.append(f"{deliver} {abi.pack(result, iter(outputs))};")
    c_result = abi.c_type(result)
    if kind == "numba":
        declared, c_result = [f"{c_result}* result", *declared], "int"
        lines.append("return 0;")
    body = "".join(f"  {line}\n" for line in lines)
    head = f'extern "C" __device__ {c_result} {name}({", ".join(declared)})'
    return [*definitions, f"{head} {{\n{body}}}"]
