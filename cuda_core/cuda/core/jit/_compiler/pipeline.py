"""Runs the front end and the passes, and puts the C++ together."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace

from cuda.core.jit import types
from cuda.core.jit._compiler import abi, ir, limits
from cuda.core.jit._compiler import opcodes as oc
from cuda.core.jit._compiler.emitter import FunctionEmitter, Module
from cuda.core.jit._compiler.frontend import promotion
from cuda.core.jit._compiler.frontend.unit import Unit
from cuda.core.jit._compiler.frontend.values import layout
from cuda.core.jit._compiler.interface import Compiled, Definition, Parameter, Widening
from cuda.core.jit._compiler.passes import (
    aliases,
    calls,
    dead_code,
    pointers,
    ranges,
    references,
    returned_locals,
)
from cuda.core.jit._compiler.prelude import prelude_for
from cuda.core.jit._compiler.printer import print_functions
from cuda.core.jit._compiler.rules import registry
from cuda.core.jit._compiler.spelling import CPP_KEYWORDS, identifier, string_literal
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Signature, Type

Pass = Callable[[list[ir.Function]], None]

#: Tests change these. Each observer is called with a stage's name and the functions after it.
observers: list[Callable[[str, list[ir.Function]], None]] = []
prune_counts = True

registry.load()


def _optimise(
    unit: Unit, entry: ir.Function, gets_references: bool
) -> tuple[list[ir.Function], bool]:
    """Run the passes. Return the functions that are left, and whether they count references."""
    functions = ir.call_order(entry)

    def run(*passes: Pass) -> None:
        for apply in passes:
            apply(functions)
            for observer in observers:
                observer(apply.__name__, functions)

    def front_end(functions: list[ir.Function]) -> None:
        pass

    def use_ranges(functions: list[ir.Function]) -> None:
        # The launcher vouches only for the arrays that it is given.
        others = unit.has_unmeasured_arrays or (owns and references.allocates(functions))
        ranges.use_ranges(functions, unit.small, unit.small and not others)

    calls.mark_recursion(functions)
    run(front_end, returned_locals.hoist_returned_locals)
    if unit.outlines:
        run(aliases.decide_aliasing)
    owns = gets_references or references.allocates(functions)
    if owns and prune_counts and not unit.needs_real_heap:
        run(references.make_small_arrays_local)
    run(use_ranges)
    functions = ir.call_order(entry)
    counts = owns and (gets_references or references.allocates(functions))
    if not counts:
        run(references.drop_counts)
    elif prune_counts:
        run(references.borrow_views, references.insert_counts)
        run(references.make_moves, references.drop_null_counts)
    else:
        run(references.insert_counts)
    run(dead_code.remove_dead_code, calls.limit_inlining)
    return functions, counts


class _Compilation:
    def __init__(
        self, unit: Unit, definition: Definition, signature: Signature, gets_references: bool
    ) -> None:
        self.unit = unit
        self.entry = self.unit.entry(definition, signature)
        self.declared = list(self.entry.params)
        self.functions, self.counts = _optimise(self.unit, self.entry, gets_references)
        self.statements = [(f, stmt) for f in self.functions for stmt in ir.walk(f.body)]
        self.ops = [(f, stmt) for f, stmt in self.statements if isinstance(stmt, ir.Op)]
        self.synchronising = {f for f, op in self.ops if op.opcode is oc.GRID_SYNC}
        self.pointers = pointers.summarise_all(self.functions)[self.entry]
        self._mark_callers()
        self.module = Module(self.functions, self.counts)

    def _mark_callers(self) -> None:
        """Find which functions may raise or recurse, themselves or in what they call."""
        recursive = [function for function in self.functions if function.recursive]
        raising = [f for f, stmt in self.statements if isinstance(stmt, ir.Raise)]
        if self.counts:
            raising += recursive  # when the stack runs out, the callers must free their arrays
        if raising or recursive:
            raising += self.synchronising  # a grid's barrier gives up if other threads have raised
        callers = ir.callers(self.functions) if raising or recursive else {}
        for mark, work in (("raises", raising), ("recurses", recursive)):
            while work:
                function = work.pop()
                if not getattr(function, mark):
                    setattr(function, mark, True)
                    work += callers[function]

    def device_functions(self, functions: list[ir.Function]) -> list[str]:
        emitters = [FunctionEmitter(self.module, function) for function in functions]
        early = [e.prototype() + ";" for e in emitters if e.function.recursive]
        return early + [emitter.definition(emitter.prototype()) for emitter in emitters]

    def fail(self, reason: str) -> TypingError:
        error = TypingError(reason)
        error.frames.append(self.entry.source.frame(self.entry.source.node.lineno))
        return error

    def finish(
        self,
        definitions: list[str],
        name: str,
        signature: Signature,
        needs_nrt: bool,
        parameters: list[Parameter],
        written: frozenset = frozenset(),
    ) -> Compiled:
        if self.module.shared_bytes > limits.STATIC_SHARED_BYTES:
            raise self.fail(
                f"the shared arrays take {self.module.shared_bytes} bytes, and the limit is "
                f"{limits.STATIC_SHARED_BYTES}: use shape 0, and give the size at launch"
            )
        self.unit.warn()
        code = "\n".join([*self.module.declarations(), *definitions, ""])
        externals = list({op.opcode.external: None for _, op in self.ops if op.opcode.external})
        link = [item for owner in (*self.functions, *externals) for item in owner.link]
        places = {f.source.frame(op.line): None for f, op in self.ops if op.opcode is oc.WIDEN}
        return Compiled(
            source=prelude_for(code) + code,
            entry=name,
            signature=signature,
            parameters=tuple(parameters),
            parameter_bytes=parameters[-1].offset + parameters[-1].size if parameters else 0,
            written=written,
            raises=tuple(self.module.sites),
            cooperative=bool(self.synchronising) or any(e.use_cooperative for e in externals),
            needs_nrt=needs_nrt,
            externals=tuple(externals),
            link=tuple({id(item): item for item in link}.values()),
            captured=tuple(self.unit.captured.values()),
            written_addresses=frozenset(x for x in self.pointers.written if isinstance(x, int)),
            static_shared_bytes=self.module.shared_bytes,
            widenings=tuple(Widening(file, line, text) for file, line, _, text in sorted(places)),
            dump=functools.partial(limits.with_room(print_functions), self.functions),
        )


def _fields(t: Type, path: tuple[int, ...]) -> Iterator[tuple[str, tuple[int, ...], int]]:
    """Yield the field, path and axis of each atom of an argument, in the order of ``layout``."""
    match t:
        case types.Tuple():
            for position, item in enumerate(t.types):
                yield from _fields(item, (*path, position))
        case types.Optional():
            yield "present", path, 0
            yield from _fields(t.type, path)
        case types.Array(owned=True):
            raise TypingError(f"a kernel cannot take an {t}")
        case types.Array():
            yield "data", path, 0
            for field in ("shape", "stride") if t.layout == "A" else ("shape",):
                yield from ((field, path, axis) for axis in range(t.ndim))
        case _ if layout(t):
            yield "data" if isinstance(t, types.Record) else "value", path, 0


@limits.with_room
def compile_kernel(
    definition: Definition,
    signature: Signature,
    small: bool,
    links_nrt: bool,
    seen: dict | None = None,
) -> Compiled:
    if signature.return_type not in (None, types.none):
        raise TypingError(f"a kernel returns nothing, but its signature is {signature}: use void")
    signature = Signature(types.none, signature.args)
    fields = [field for i, t in enumerate(signature.args) for field in _fields(t, (i,))]
    unit = Unit(small, seen)
    job = _Compilation(unit, definition, signature, gets_references=False)
    entry, needs_nrt = job.entry, job.counts or links_nrt
    if entry.recursive:
        raise job.fail("a kernel cannot call itself: move the recursion to a device function")
    meaning = dict(zip(job.declared, fields, strict=True))
    rows = [(*meaning[param], param.type) for param in entry.params]
    emitter = FunctionEmitter(job.module, entry, is_kernel=True)
    declared, prologue = list(emitter.parameters), ""
    if entry.raises or entry.recurses:
        rows += [("error", (-1,), 0, types.voidptr), ("error_tag", (-1,), 0, types.uint64)]
        declared += ["cc_error* error", "u64 error_tag"]
        prologue += "cc_errors errors = {error, error_tag};"
    if entry.recurses:
        rows.append(("stack", (-1,), 0, types.uint64))
        declared.append("u64 stack_room")
        prologue += " cc_watch_stack(stack_room);"
    if needs_nrt:
        rows.append(("heap", (-1,), 0, types.uint64))
        declared.append("u64 heap")
        prologue += " cc_nrt_attach(heap);"
    parameters, end = [], 0
    for field, path, axis, t in rows:
        size, alignment = (t.itemsize, t.alignment) if isinstance(t, types.Scalar) else (8, 8)
        offset = end + -end % alignment
        parameters.append(Parameter(field, path[0], path[1:], axis, t, offset, size))
        end = offset + size
    if end > limits.PARAMETER_BYTES:
        raise job.fail(f"the arguments take {end} bytes, and CUDA allows {limits.PARAMETER_BYTES}")
    bounds = ", ".join(str(int(n)) for n in entry.options.launch_bounds)
    name = f"{identifier(entry.source.name)}_kernel"
    head = f'extern "C" __global__ void {f"__launch_bounds__({bounds}) " * bool(bounds)}{name}'
    definitions = job.device_functions(job.functions[:-1])
    definitions.append(emitter.definition(f"{head}({', '.join(declared)})", prologue.strip()))
    arrays = {param: path for param, (field, path, _) in meaning.items() if field == "data"}
    written = frozenset(path for param, path in arrays.items() if param in job.pointers.written)

    def read_first() -> frozenset[tuple[int, ...]]:
        later = pointers.used_after_a_write(entry, job.pointers)
        return frozenset(path for param, path in arrays.items() if param not in later) - written

    compiled = job.finish(definitions, name, signature, needs_nrt, parameters, written)
    again = functools.partial(compile_kernel, definition, signature, False, links_nrt, unit.seen)
    return replace(compiled, read_first=read_first, for_any_launch=again if small else None)


@limits.with_room
def compile_device(
    definition: Definition, signature: Signature, kind: str, name: str | None
) -> Compiled:
    if kind not in ("c", "numba"):
        raise ValueError(f"abi is 'c' or 'numba', got {kind!r}")
    if name is not None and (
        identifier(name) != name or not name.isidentifier() or name in CPP_KEYWORDS
    ):
        raise ValueError(f"the function's name in C++ must be an ASCII identifier, got {name!r}")
    result = signature.return_type
    # Compiling again for the general type of the result does the conversion to it.
    if result is None:
        result = Unit().entry(definition, signature).result_type
    result = result.type if isinstance(result, types.Optional) else result
    result = types.none if result is None else promotion.declarable(result)
    # A result that is a view of an argument must share its owner.
    returns_array = any(isinstance(t, types.Array) for t in abi.flatten(result))
    args = tuple(_with_owner(t) if returns_array else t for t in signature.args)
    job = _Compilation(Unit(), definition, Signature(abi.general(result), args), returns_array)
    entry = job.entry
    if name is None:
        name = identifier(entry.source.name)
        name += "_" * (name in CPP_KEYWORDS)
    crossing = [t for arg in args for t in abi.flatten(arg)]
    declared = [f"{abi.c_type(t)} arg{i}" for i, t in enumerate(crossing)]
    parts = [part for i, t in enumerate(crossing) for part in abi.unpack(t, f"arg{i}")]
    given = dict(zip(job.declared, parts, strict=True))
    definitions = job.device_functions(job.functions)
    job.module.sources[abi.declare_tuple(result)] = None
    body = _call_from_c(job, [given[param] for param in entry.params], abi.general(result), kind)
    c_result = abi.c_type(result)
    if kind == "numba":
        declared, c_result = [f"{c_result}* result", *declared], "int"
    definitions.append(
        f'extern "C" __device__ {c_result} {name}({", ".join(declared)}) {{\n{body}}}'
    )
    return job.finish(definitions, name, Signature(result, signature.args), job.counts, [])


def _with_owner(t: Type) -> Type:
    if isinstance(t, types.Tuple):
        return types.Tuple(map(_with_owner, t.types), t.cls)
    return t.copy(owned=True) if isinstance(t, types.Array) else t


def _call_from_c(job: _Compilation, args: list[str], result: Type, kind: str) -> str:
    """Return the body of the function that C++ calls. It has no record to put an error in."""
    entry = job.entry
    outputs = [f"out{i}" for i in range(len(entry.results))]
    lines = [f"{oc.c_type(t)} {out} = {{}};" for t, out in zip(entry.results, outputs, strict=True)]
    lines += ["cc_errors errors = {};"] * entry.raises
    lines += ["cc_stack unwatched = {}, *stack = &unwatched;"] * entry.recurses
    message = string_literal(f"{entry.source.name} raised an exception\n")
    failure = "return 1;" if kind == "numba" else f"{{ printf({message}); __trap(); }}"
    lines.append(job.module.call(entry, args, outputs, failure))
    if outputs:
        lines.append(
            f"{'*result =' if kind == 'numba' else 'return'} {abi.pack(result, iter(outputs))};"
        )
    lines += ["return 0;"] * (kind == "numba")
    return "".join(f"  {line}\n" for line in lines)
