"""Runs the front end and the passes, and puts the C++ together."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from dataclasses import replace

from cuda.core.jit import types
from cuda.core.jit._compiler import ir, limits, rules
from cuda.core.jit._compiler.cpp import entry_points
from cuda.core.jit._compiler.cpp.emitter import Module
from cuda.core.jit._compiler.cpp.prelude import prelude_for
from cuda.core.jit._compiler.frontend.program import Program
from cuda.core.jit._compiler.interface import Compiled, Definition, Parameter, Widening
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.ir.printer import print_functions
from cuda.core.jit._compiler.lowering.structs import without_references
from cuda.core.jit._compiler.lowering.unit import Unit
from cuda.core.jit._compiler.passes import (
    aliases,
    calls,
    dead_code,
    instrument,
    pointers,
    ranges,
    references,
    returned_locals,
    shared_memory,
    spaces,
)
from cuda.core.jit._typing.compounds import OWNER, as_foreign, declarable, foreign_items
from cuda.core.jit._typing.protocol import layout, map_items
from cuda.core.jit._typing.tensor_maps import Tiling
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Signature, Type

Pass = Callable[[list[ir.Function]], None]

#: Tests change these. Each observer is called with a stage's name and the functions after it.
observers: list[Callable[[str, list[ir.Function]], None]] = []
prune_counts = True

rules.load()
# The newest rule is tried first, so those that build on the others must be added after them.
importlib.import_module("cuda.core.jit._compiler.frontend.constructors")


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
    run(front_end)
    if unit.has_objects:
        from cuda.core.jit._compiler.passes import objects

        run(objects.flatten_objects)
    for needed in unit.passes:
        run(functools.wraps(needed)(functools.partial(needed, unit)))
    run(returned_locals.hoist_returned_locals)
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
        self, unit: Program, definition: Definition, signature: Signature, gets_references: bool
    ) -> None:
        self.unit = unit
        self.entry = self.unit.entry(definition, signature)
        self.declared = list(self.entry.params)
        if unit.labels is not None:
            instrument.declare_arguments(unit, self.entry)
        self.functions, self.counts = _optimise(self.unit, self.entry, gets_references)
        self.statements = [(f, stmt) for f in self.functions for stmt in ir.walk(f.body)]
        self.ops = [(f, stmt) for f, stmt in self.statements if isinstance(stmt, ir.Op)]
        self.synchronising = {f for f, op in self.ops if op.opcode is oc.GRID_SYNC}
        self.summaries = summaries = pointers.summarise_all(self.functions)
        self.pointers = summaries[self.entry]
        self._mark_callers()
        self.maps = self._number_maps()
        self.probes = None
        if unit.labels is not None:
            self.probes = instrument.instrument(self.functions, [label for _, label in unit.labels])
        self.module = Module(self.functions, self.counts)
        self.module.sources.update(dict.fromkeys(unit.sources))
        self.module.has_wide_access = any(op.opcode.family == "wide" for _, op in self.ops)
        self.module.reserved, self.module.reserved_bytes = shared_memory.reserve(
            self.statements, unit.architecture, self.module.has_wide_access
        )
        self.module.escaping = pointers.locals_among_other_memory(summaries)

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

    def _number_maps(self) -> list[tuple[ir.Slot, Tiling]]:
        """Return the launcher's tensor maps, and put its number in each use of one."""
        numbers: dict[tuple[ir.Slot, Tiling], int] = {}
        for _, op in self.ops:
            if op.opcode.family == "made_map":
                number = numbers.setdefault(op.opcode.detail, len(numbers))
                op.opcode = replace(op.opcode, detail=number)
        return list(numbers)

    def fail(self, reason: str) -> TypingError:
        error = TypingError(reason)
        error.frames.append(self.entry.source.frame())
        return error

    def check_clusters(self, is_cooperative: bool) -> None:
        if is_cooperative:
            raise self.fail("a kernel with clusters cannot synchronise the grid: launch it twice")
        if (cc := self.unit.architecture()) and cc < (9, 0):
            raise self.fail(
                f"clusters need compute capability 9.0, and this is for {cc[0]}.{cc[1]}: "
                "give cluster=1 there"
            )

    def finish(
        self,
        definitions: list[str],
        name: str,
        signature: Signature,
        needs_nrt: bool,
        parameters: list[Parameter],
        written: frozenset = frozenset(),
    ) -> Compiled:
        end = parameters[-1].offset + parameters[-1].size if parameters else 0
        if end > limits.PARAMETER_BYTES:
            most = limits.PARAMETER_BYTES
            raise self.fail(f"the arguments take {end} bytes, and CUDA allows {most}")
        self.unit.warn()
        code = "\n".join([*definitions, ""])
        code = "\n".join([*self.module.declarations(code), code])
        externals = list({op.opcode.external: None for _, op in self.ops if op.opcode.external})
        link = [item for owner in (*self.functions, *externals) for item in owner.link]
        places = {f.source.frame(op.line): None for f, op in self.ops if op.opcode is oc.WIDEN}
        return Compiled(
            source=prelude_for(code) + code,
            entry=name,
            signature=signature,
            parameters=tuple(parameters),
            parameter_bytes=end,
            written=written,
            raises=tuple(self.module.sites),
            cooperative=bool(self.synchronising) or any(e.use_cooperative for e in externals),
            needs_nrt=needs_nrt,
            externals=tuple(externals),
            link=tuple({id(item): item for item in link}.values()),
            captured=tuple(self.unit.captured.values()),
            written_addresses=frozenset(x for x in self.pointers.written if isinstance(x, int)),
            static_shared_bytes=self.module.shared_bytes,
            reserved_shared_bytes=self.module.reserved_bytes,
            assumes=self.unit.assumes,
            widenings=tuple(Widening(file, line, text) for file, line, _, text in sorted(places)),
            functions=self.functions,
            dump=functools.partial(limits.with_room(print_functions), self.functions),
        )


@limits.with_room
def compile_kernel(
    definition: Definition,
    signature: Signature,
    small: bool,
    links_nrt: bool,
    seen: dict | None = None,
    is_checked: bool = False,
    shows_variables: bool = False,
) -> Compiled:
    if signature.return_type not in (None, types.none):
        raise TypingError(f"a kernel returns nothing, but its signature is {signature}: use void")
    signature = Signature(types.none, signature.args)
    leaves = [
        leaf._replace(path=(position, *leaf.path))
        for position, t in enumerate(signature.args)
        for leaf in layout(t)
    ]
    if any(leaf.type is OWNER for leaf in leaves):
        raise TypingError(f"a kernel cannot take an owned array, and its signature is {signature}")
    if any(getattr(leaf.type, "addrspace", None) not in (None, "global") for leaf in leaves):
        raise TypingError(
            f"a kernel's pointers are to global memory, and it takes {signature.args}"
        )
    unit = Program(small, seen, is_checked)
    unit.shows_variables = shows_variables
    job = _Compilation(unit, definition, signature, gets_references=False)
    entry, needs_nrt = job.entry, job.counts or links_nrt
    if entry.recursive:
        raise job.fail("a kernel cannot call itself: move the recursion to a device function")
    spaces.check_spaces(job.statements, job.summaries, job.declared)
    meaning = dict(zip(job.declared, leaves, strict=True))
    read = [meaning[param] for param in entry.params]
    name, definitions, parameters = entry_points.kernel(
        job.module, job.functions, read, needs_nrt, unit.assumes, len(job.maps)
    )
    arrays = {param: meaning[param].path for param in pointers.pointers_among(job.declared)}
    written = frozenset(path for param, path in arrays.items() if param in job.pointers.written)

    def read_first() -> frozenset[tuple[int, ...]]:
        later = pointers.used_after_a_write(entry, job.pointers)
        return frozenset(path for param, path in arrays.items() if param not in later) - written

    compiled = job.finish(definitions, name, signature, needs_nrt, parameters, written)
    if cluster := entry_points.cluster_of(entry):
        job.check_clusters(compiled.cooperative)
    again = functools.partial(compile_kernel, definition, signature, False, links_nrt, unit.seen)
    seen_through = written if unit.ravels else frozenset()
    return replace(
        compiled,
        read_first=read_first,
        sees_layout=frozenset(arrays.values()) if unit.reads_layout else seen_through,
        for_any_launch=again if small else None,
        with_probes=functools.partial(again, True),
        for_debugger=functools.partial(again, shows_variables=True),
        probes=job.probes,
        cluster=cluster,
        maps=tuple((meaning[data].path, tiling) for data, tiling in job.maps),
        needs_maps=unit.needs_maps and bool(job.maps),
    )


@limits.with_room
def compile_device(
    definition: Definition, signature: Signature, kind: str, name: str | None
) -> Compiled:
    if kind not in ("c", "numba"):
        raise ValueError(f"abi is 'c' or 'numba', got {kind!r}")
    result = signature.return_type
    # Compiling again for the general type of the result does the conversion to it.
    if result is None:
        result = Program().entry(definition, signature).result_type
    result = result.type if isinstance(result, types.Optional) else result
    result = types.none if result is None else declarable(without_references(result))
    # A result that is a view of an argument must share its owner.
    returns_array = any(isinstance(t, types.Array) for t in foreign_items(result))
    args = tuple(map_items(t, _with_owner) if returns_array else t for t in signature.args)
    crossing = Signature(as_foreign(result), args)
    job = _Compilation(Program(), definition, crossing, returns_array)
    spaces.check_spaces(job.statements, job.summaries, ())
    if job.maps:
        raise job.fail("only a kernel can have a tensor map made for it: pass device=False")
    if job.module.reserved:
        raise job.fail(
            f"its shared arrays take {job.module.reserved_bytes} bytes, which only a kernel can "
            "ask for: let the caller pass them"
        )
    name = entry_points.device_function_name(name, job.entry.source.name)
    definitions = entry_points.device_function(
        job.module, job.functions, job.declared, crossing, kind, name
    )
    return job.finish(definitions, name, Signature(result, signature.args), job.counts, [])


def _with_owner(t: Type) -> Type:
    return t.copy(owned=True) if isinstance(t, types.Array) else t
