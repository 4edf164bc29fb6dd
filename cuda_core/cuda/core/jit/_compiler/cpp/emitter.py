"""Writes the IR as C++."""

from __future__ import annotations

import functools
import re
import struct
from collections import Counter, defaultdict
from dataclasses import dataclass

from cuda.core.jit import types
from cuda.core.jit._compiler import ir, limits
from cuda.core.jit._compiler.cpp import foreign, spellings
from cuda.core.jit._compiler.cpp.literals import c_type, identifier, number_literal, string_literal
from cuda.core.jit._compiler.interface import RaiseSite
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._typing.compounds import OWNER
from cuda.core.jit._typing.formats import FORMATS

#: A temporary that is used once is written where it is used, up to this many characters.
_LONGEST_EXPRESSION = 120
_SIMPLE = re.compile(r"[\w.]+(\([^()]*\))?|\{0\}(\.\w+|\[\{1\}\])")
_LONGEST_LINE = 240
_TOO_DEEP = (
    "the recursion is too deep for a thread's stack: use a loop, or on a GPU raise the context's "
    "limit with cuCtxSetLimit(CU_LIMIT_STACK_SIZE, bytes)"
)

_WIDE = frozenset({types.int64, types.uint64})


@dataclass(eq=False, slots=True, repr=False)
class _Code:
    text: str
    simple: bool = True  # it needs no parentheses around it
    narrow: bool = False  # its type is 64 bits wide, but in C++ it is an int


@functools.lru_cache(maxsize=4096)
def _analyse(template: str) -> tuple[Counter[int], set[int], bool]:
    """Return how often each operand appears, which ones need parentheses, and if the whole does."""
    found = list(re.finditer(r"(?<!\{)\{(\d+)\}|(?<=\{\{)\{(\d+)\}", template))
    counts: Counter[int] = Counter(int(match[1] or match[2]) for match in found)
    bare = {
        int(match[1] or match[2])
        for match in found
        if not template[: match.start()].endswith(("(", "[", ", ", "= ", "{{"))
        or template[: match.start()].endswith(("== ", "!= ", "<= ", ">= "))
        or template[match.end() : match.end() + 1] not in ("", ")", "]", ",", "}")
    }
    return counts, bare, bool(_SIMPLE.fullmatch(template.replace("{f}", "")))


class Module:
    """What the functions of one compilation share."""

    def __init__(self, functions: list[ir.Function], has_runtime: bool) -> None:
        # NRT has a copy that is already compiled, which saves a fifth of the time.
        self.raiser = "cc_nrt_raise" if has_runtime else "cc_raise"
        self.names = {f: f"f{i}_{identifier(f.source.name)}" for i, f in enumerate(functions)}
        self.sites: list[RaiseSite] = []
        #: What each outlined function raises. Every call adds these to the sites, at its own line.
        self.borrowed_sites: dict[ir.Function, list[RaiseSite]] = defaultdict(list)
        self.sources: dict[str, None] = {}
        self.tables: dict[ir.Storage, str] = {}
        self.escaping: set[ir.Storage] = set()  # local arrays that need cc_escape
        self.has_wide_access = False  # Then each array that is long enough is aligned for one.
        self.shared_bytes = self.table_bytes = 0
        self.dynamic_alignment = 0  # the greatest of any dynamic shared array
        #: The offsets of the shared arrays that are not static, and the bytes of them all.
        self.reserved: dict[ir.Storage, int] = {}
        self.reserved_bytes = 0

    def call(self, callee: ir.Function, args: list[str], dests: list[str], failure: str) -> str:
        """Return the statement that calls a function, and runs ``failure`` if that raises."""
        direct = returns_directly(callee)
        hidden = ["errors"] * callee.raises + ["stack"] * callee.recurses
        text = f"{self.names[callee]}({', '.join(args + dests * (not direct) + hidden)})"
        if callee.raises:
            return f"if (!{text}) {failure}"
        return f"{dests[0]} = {text};" if direct else f"{text};"

    def declarations(self, code: str) -> list[str]:
        """Return what must come before the functions, given the code of all of them."""
        formats = [row.source for row in FORMATS.values() if row.source and row.c_name in code]
        found = [*formats, *filter(None, self.sources)]
        if self.dynamic_alignment:  # Under two names, NVRTC would take it for two arrays.
            found.append(f"cc_declare_dynamic_shared({self.dynamic_alignment})")
        return found

    def table(self, storage: ir.Storage) -> str:
        """Define a captured array by its bytes, which keeps every bit of every type."""
        if storage not in self.tables:
            self.table_bytes += storage.size
            if self.table_bytes > limits.CONSTANT_BYTES:
                error = limits.LimitError(
                    f"the arrays captured from the host take {self.table_bytes} bytes, and the "
                    f"limit is {limits.CONSTANT_BYTES}: pass large ones as arguments"
                )
                error.frames.append(storage.place)
                raise error
            name = self.tables[storage] = f"table{len(self.tables)}"
            data = storage.data + bytes(-len(storage.data) % 8 if storage.data else 8)
            numbers = [f"{bits:#x}" for (bits,) in struct.iter_unpack("<Q", data)]
            rows = ",\n".join(", ".join(numbers[i : i + 8]) for i in range(0, len(numbers), 8))
            space = "__constant__" if storage.space == "constant" else "__device__"
            self.sources[f"alignas(16) static {space} const u64 {name}[] = {{\n{rows}}};"] = None
        return self.tables[storage]


def returns_directly(function: ir.Function) -> bool:
    """Say whether the result is the C++ result. Otherwise it goes through references."""
    return len(function.results) == 1 and not function.raises and not function.exit


def _slot_type(slot: ir.Slot) -> str:
    return "i32" if slot.narrow else c_type(slot.type)


class FunctionEmitter:
    def __init__(self, module: Module, function: ir.Function, is_kernel: bool = False) -> None:
        self.module, self.function = module, function
        self.has_status = function.raises and not is_kernel
        self.names: dict[object, str] = {}
        self.taken: defaultdict[str, int] = defaultdict(int)
        self.declarations: list[str] = []
        self.lines: list[tuple[int, str]] = []  # with the Python line that each comes from
        self.depth, self.line = 1, 0
        self.pending: dict[ir.Atom, _Code] = {}
        self.loops: list[ir.Stmt] = []
        self.labels: dict[tuple[type, ir.Stmt], str] = {}
        statements = list(ir.walk(function.body))
        self.reads: Counter[ir.Atom] = Counter([arg for s in statements for arg in s.args])
        self.writes: Counter[ir.Atom] = Counter([dest for s in statements for dest in s.dests])
        self.parameters = [f"{_slot_type(p)} {self.fresh(p, p.name)}" for p in function.params]

    def prototype(self) -> str:
        function, parameters = self.function, list(self.parameters)
        if function.is_outlined and function.raises:
            parameters.append("u32 sites")
        result = "bool" if function.raises else "void"
        if returns_directly(function):
            result = c_type(function.results[0])
        else:
            parameters += [f"{c_type(t)}& result{i}" for i, t in enumerate(function.results)]
        parameters += ["cc_errors errors"] * function.raises
        parameters += ["cc_stack* stack"] * function.recurses
        inline = {True: "__forceinline__ ", False: "__noinline__ "}.get(function.options.inline, "")  # type: ignore[arg-type]
        inline = "" if function.recursive and function.options.inline else inline
        name = self.module.names[function]
        return f"static __device__ {inline}{result} {name}({', '.join(parameters)})"

    def definition(self, head: str, prologue: str = "") -> str:
        function = self.function
        if self.has_status and function.exit:
            self.declarations.append("bool ok = true;")
        if function.recursive:
            self.check_stack()
        self.block(function.body)
        if function.exit:
            self.write("done:")
            self.block(function.exit)
            if self.has_status:
                self.write("return ok;")
        source = function.source
        first = source.first_line
        text = [f"#line {first + source.offset} {string_literal(source.file)}", head + " {"]
        text += [f"  {line}" for line in (*self.declarations, prologue) if line]
        previous = expected = None
        for line, code in self.lines:
            joins = line == previous and text[-1][-1] == ";" and code[-1] == ";"
            if joins and len(text[-1]) < _LONGEST_LINE:
                text[-1] += " " + code.lstrip()
                continue
            if line and line != expected:
                text.append(f"#line {line + source.offset}")
                expected = line
            text.append(code)
            previous, expected = line or None, expected and expected + 1
        return "\n".join([*text, "}"])

    def check_stack(self) -> None:
        source = self.function.source
        site = RaiseSite(RecursionError, (_TOO_DEEP,), *source.frame())
        self.module.sites.append(site)
        report = f"{self.module.raiser}(stack->errors, {len(self.module.sites)});"
        leave = self.failure() if self.function.raises else "cc_exit(stack)"
        self.write(f"if (cc_stack_pointer() < stack->floor) {{ {report} {leave} }}")

    # Names and operands

    def fresh(self, thing: object, name: str | None, prefix: str = "v_") -> str:
        """Name a thing. The prefixes keep users' names apart from keywords, macros and ours."""
        stem = prefix + identifier(name) if name else "t"
        self.taken[stem] += 1
        count = self.taken[stem]
        self.names[thing] = f"t{count}" if not name else stem if count == 1 else f"v{count}_{stem}"
        return self.names[thing]

    def slot(self, slot: ir.Slot) -> str:
        if slot not in self.names:
            start = " = {}" if slot.name or slot.type is OWNER else ""
            self.declarations.append(f"{_slot_type(slot)} {self.fresh(slot, slot.name)}{start};")
        return self.names[slot]

    def storage(self, storage: ir.Storage) -> str:
        if storage.space in ("global", "constant"):
            return self.module.table(storage)
        if storage not in self.names:
            name = self.names[storage] = f"{storage.space}{len(self.declarations)}"
            t, count, aligned = c_type(storage.element), max(storage.count, 1), storage.alignment
            if self.module.has_wide_access:
                aligned = max(aligned, min(1 << max(storage.size.bit_length() - 1, 0), oc.WIDEST))
            if storage.space == "local":
                text = f"alignas({aligned}) {t} {name}[{count}];"
                if storage in self.module.escaping:
                    text += f" cc_escape({name});"
            elif storage.space == "dynamic" or storage in self.module.reserved:
                self.module.dynamic_alignment = max(self.module.dynamic_alignment, aligned, 16)
                start = self.module.reserved.get(storage, self.module.reserved_bytes)
                address = f"(cc_dynamic_shared + {start})" if start else "cc_dynamic_shared"
                text = f"{t}* {name} = ({t}*){address};"
            else:
                start = self.module.shared_bytes + -self.module.shared_bytes % aligned
                self.module.shared_bytes = start + storage.size
                text = f"cc_shared({t}, {name}, {count}, {aligned}, {start});"
            self.declarations.append(text)
        return self.names[storage]

    def code(self, atom: ir.Atom, narrow: bool | None = False) -> _Code:
        """Return C++ for an atom. A 64-bit one is an int if ``narrow``; None takes it as it is."""
        t = atom.type
        wide = t in _WIDE
        if isinstance(atom, ir.Slot):
            code = self.pending.pop(atom, None) or _Code(self.slot(atom), narrow=atom.narrow)
            if not wide or narrow in (None, code.narrow):
                return code
            text = code.text if code.simple else f"({code.text})"
            return _Code(f"({'i32' if narrow else c_type(t)}){text}", narrow=bool(narrow))
        if isinstance(t, types.Scalar):
            narrow = wide and narrow is not False and -(2**31) <= atom.value < 2**31
            text = number_literal(types.int32 if narrow else t, atom.value)
            return _Code(text, text[0] != "-", narrow)
        if not isinstance(atom.value, ir.Storage):
            return _Code(f"(({c_type(t)}){atom.value:#x}ULL)")
        name = self.storage(atom.value)
        return _Code(f"(({c_type(t)}){name})" if atom.value in self.module.tables else name)

    def operands(self, atoms: list[ir.Atom]) -> list[str]:
        return [self.code(atom).text for atom in atoms]

    # Statements

    def put(self, text: str) -> None:
        self.lines.append((self.line if text[0] != "}" else 0, "  " * min(self.depth, 32) + text))

    def write(self, text: str) -> None:
        """Write a statement, after any waiting temporary whose value it might change."""
        self.flush()
        self.put(text)

    def flush(self) -> None:
        for slot, code in self.pending.items():
            self.put(f"{self.slot(slot)} = {code.text};")  # type: ignore[arg-type]
        self.pending.clear()

    def block(self, block: ir.Block) -> None:
        for stmt in block:
            self.line = stmt.line
            getattr(self, "_" + type(stmt).__name__)(stmt)
        self.flush()

    def nested(self, head: str, block: ir.Block) -> None:
        self.write(head)
        self.depth += 1
        self.block(block)
        self.depth -= 1

    def _Op(self, op: ir.Op) -> None:
        opcode = op.opcode
        if opcode is oc.GRID_SYNC and self.function.raises:
            return self.write(f"if (!cc_grid_sync(errors.record)) {self.failure()}")
        if opcode.family:
            self.module.sources.update(dict.fromkeys(foreign.declarations(opcode)))
        template = spellings.template(op)
        if opcode is oc.DYNAMIC_SHARED_BYTES and self.module.reserved_bytes:
            template += f" - {self.module.reserved_bytes}"
        dest = op.dests[0] if op.dests else None
        narrow = op.narrow and dest is not None and dest.type in _WIDE
        if opcode is oc.CAST and narrow and op.args[0].type in (types.int32, types.int64):
            template = "{0}"
        counts, bare, simple = _analyse(template)
        args = []
        for position, arg in enumerate(op.args):
            if counts[position] != 1 and arg in self.pending:
                self.put(f"{self.slot(arg)} = {self.pending.pop(arg).text};")  # type: ignore[arg-type]
            is_offset = position == 1 and opcode in (oc.LOAD, oc.STORE, oc.OFFSET)
            code = self.code(arg, None if is_offset or opcode is oc.COPY else op.narrow)
            enclose = position in bare and not code.simple and template != "{0}"
            args.append(f"({code.text})" if enclose else code.text)
        if template == "{0}":
            simple, narrow = code.simple, code.narrow or (narrow and opcode is oc.CAST)
            return self.deliver(op, dest, _Code(args[0], simple, narrow))
        t = "i32" if narrow else c_type(dest.type) if dest else ""
        is_float32 = op.args and op.args[0].type is types.float32
        fields = {"T": t, "U": "u" + t[1:], "f": "f" if is_float32 else ""}
        if "{out0}" in template:
            fields.update({f"out{i}": self.slot(slot) for i, slot in enumerate(op.dests)})
            dest = None
        text = template.format(*args, **fields)
        self.deliver(op, dest, _Code(text, simple, narrow))

    def deliver(self, op: ir.Op, dest: ir.Slot | None, code: _Code) -> None:
        """Write an operation's code, or keep it to write where its one reader needs it."""
        text = code.text
        if dest is None or (not self.reads[dest] and dest.type is not OWNER):
            return self.write(text + ";")
        once = dest.name is None and self.writes[dest] == 1 and dest.type is not OWNER
        if not once or op.opcode.effect is ir.Effect.WRITE:
            self.write(f"{self.slot(dest)} = {text};")
        elif self.reads[dest] == 1 and len(text) < _LONGEST_EXPRESSION:
            self.pending[dest] = code
        else:
            self.put(f"{self.slot(dest)} = {text};")

    def failure(self) -> str:
        if not self.function.exit:
            return "return false;" if self.has_status else "return;"
        return "{ ok = false; goto done; }" if self.has_status else "goto done;"

    def _Call(self, call: ir.Call) -> None:
        passed = zip(call.args, call.callee.params, strict=True)
        args = [self.code(arg, param.narrow).text for arg, param in passed]
        dests = [self.slot(dest) for dest in call.dests]
        if sites := self.module.borrowed_sites.get(call.callee):
            args.append(str(len(self.module.sites)))
            place = self.function.source.frame(call.line)
            self.module.sites += [RaiseSite(site.exception, site.args, *place) for site in sites]
        self.write(self.module.call(call.callee, args, dests, self.failure()))

    def _Return(self, stmt: ir.Return) -> None:
        values = self.operands(stmt.args)
        if returns_directly(self.function):
            return self.write(f"return {values[0]};")
        for position, value in enumerate(values):
            self.write(f"result{position} = {value};")
        leave = (
            "goto done;" if self.function.exit else "return true;" if self.has_status else "return;"
        )
        if stmt is not self.function.body[-1] or leave == "return true;":
            self.write(leave)

    def _Raise(self, stmt: ir.Raise) -> None:
        module, function = self.module, self.function
        sites = module.borrowed_sites[function] if function.is_outlined else module.sites
        sites.append(stmt.site)
        number = f"sites + {len(sites)}" if function.is_outlined else str(len(sites))
        args = ["errors", number, *self.operands(stmt.args)]
        self.write(f"{self.module.raiser}({', '.join(args)}); {self.failure()}")

    def _If(self, stmt: ir.If) -> None:
        (then, otherwise), test = stmt.blocks, self.code(stmt.args[0])
        if then:
            self.nested(f"if ({test.text}) {{", then)
        if otherwise:
            negated = test.text if test.simple else f"({test.text})"
            self.nested("} else {" if then else f"if (!{negated}) {{", otherwise)
        if then or otherwise:
            self.write("}")

    def _Loop(self, loop: ir.Loop | ir.For, head: str = "while (true) {") -> None:
        self.loops.append(loop)
        if getattr(loop, "is_rare", False):
            head = f'_Pragma("unroll 1") {head}'
        elif getattr(loop, "is_unrolled", False):
            head = f'_Pragma("unroll") {head}'
        self.nested(head, loop.blocks[0])
        self.loops.pop()
        self.label(ir.Continue, loop)
        self.write("}")
        for block in loop.blocks[1:]:
            self.block(block)
        self.label(ir.Break, loop)

    def _For(self, loop: ir.For) -> None:
        counter = loop.dests[0]
        start = self.code(loop.args[0], counter.narrow).text
        self.flush()  # the stop and the step are read in each round
        stop, step = (self.code(arg, counter.narrow).text for arg in loop.args[1:])
        i = self.slot(counter)
        if loop.form == "counted":
            t = types.uint32 if counter.narrow else types.uint64
            rounds = self.slot(ir.Slot(t))
            start += f", {rounds} = cc_rounds<{c_type(t)}>({i}, {stop}, {step})"
            advance = f"{i} += {step}" if counter.narrow else f"{i} = cc_add({i}, {step})"
            return self._Loop(loop, f"for ({i} = {start}; {rounds}; {rounds}--, {advance}) {{")
        test, advance = {
            "up": (f"{i} < {stop}", f"{i} += {step}"),
            "down": (f"{i} > {stop}", f"{i} += {step}"),
            "any": (
                f"{step} > 0 ? {i} < {stop} : {i} > {stop}",
                f"{i} = cc_advance({i}, {stop}, {step})",
            ),
        }[loop.form]
        self._Loop(loop, f"for ({i} = {start}; {test}; {advance}) {{")

    def _Break(self, jump: ir.Jump) -> None:
        loop, kind = jump.target, type(jump)
        skips_else = kind is ir.Break and any(loop.blocks[1:])
        if self.loops and loop is self.loops[-1] and not skips_else:
            return self.write(f"{kind.__name__.lower()};")
        self.write(f"goto {self.labels.setdefault((kind, loop), f'label{len(self.labels)}')};")

    _Continue = _Break

    def label(self, kind: type, loop: ir.Stmt) -> None:
        if (kind, loop) in self.labels:
            self.write(f"{self.labels[kind, loop]}:;")
