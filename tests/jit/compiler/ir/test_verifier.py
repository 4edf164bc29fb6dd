"""Each check of the verifier fails on IR that breaks its rule, and on nothing close to that."""

import gc
import re

import pytest

from cuda.core.jit import types
from cuda.core.jit._compiler import ir, pipeline
from cuda.core.jit._compiler.cpp.spellings import SPELLINGS
from cuda.core.jit._compiler.interface import Options, RaiseSite, RunTimeValue
from cuda.core.jit._compiler.ir import opcode_types, verifier
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.ir.opcodes import COMPLEX, REAL
from cuda.core.jit._typing.compounds import OWNER
from cuda.core.jit.types import boolean, complex64, float16, float32, float64, int32, int64, uint64
from support.language import generated

SOURCE = ir.SourceText("f", "f.py", [], 0, 1)
RINT = oc.real_function("rint")
ONE = ir.Const(int64, 1)
TO_INT64 = types.CPointer(int64)


class Sketch:
    """Writes IR by hand. ``x`` is a temporary, ``v`` a variable, and ``owner`` a temporary too."""

    def __init__(self):
        self.test, self.n = ir.Slot(boolean, "test"), ir.Slot(int64, "n")
        self.borrowed = ir.Slot(OWNER, "borrowed")
        self.x, self.v, self.owner = ir.Slot(int64), ir.Slot(int64, "v"), ir.Slot(OWNER)

    def function(self, *body, end=True, **fields):
        params = [self.test, self.n, self.borrowed]
        body = [*body, ir.Return(1)] if end else list(body)
        return ir.Function(SOURCE, Options(), (), params, types.none, body=body, **fields)

    def when(self, then, otherwise=()):
        return ir.If(1, [], [self.test], (list(then), list(otherwise)))

    def loop(self, body):
        loop = ir.Loop(1, blocks=([],))
        loop.blocks[0].extend(body(loop))
        return loop

    def count(self, body, otherwise=lambda loop: []):
        loop = ir.For(1, [ir.Slot(int64)], [ONE, self.n, ONE], ([], []))
        loop.blocks[0].extend(body(loop))
        loop.blocks[1].extend(otherwise(loop))
        return loop


def op(opcode, dests, *args, **marks):
    return ir.Op(1, dests, list(args), opcode=opcode, **marks)


def put(slot):
    return op(oc.ALLOCATE, [slot], ONE) if slot.type is OWNER else op(oc.COPY, [slot], ONE)


def use(slot):
    return op(oc.COPY, [ir.Slot(slot.type)], slot)


def release(slot):
    return op(oc.RELEASE, [], slot)


def leave(loop):
    return ir.Break(1, target=loop)


def again(loop):
    return ir.Continue(1, target=loop)


def throw(*args, numbers=0):
    site = RaiseSite(ValueError, ([RunTimeValue("i")] * numbers,), "f.py", 1, "f", "")
    return ir.Raise(1, [], list(args), site=site)


def carried(slot):
    slot.carried = True
    return slot


def verify(*functions):
    verifier.verify_all("a test", list(functions))


UNASSIGNED = "reads a temporary int64, which some path does not assign"
NOT_CARRIED = "reads the slot v, which a loop assigns and does not carry"
GIVEN_UP = "reads a temporary owner, which some path has given up"

#: The error, the body that is wrong, and the nearest that is right.
FLOWS = {
    "never assigned": (UNASSIGNED, lambda s: [use(s.x)], lambda s: [use(s.v), use(s.owner)]),
    "assigned later": (UNASSIGNED, lambda s: [use(s.x), put(s.x)], lambda s: [put(s.x), use(s.x)]),
    "read by its own operation": (
        UNASSIGNED,
        lambda s: [op(oc.ADD, [s.x], s.x, ONE)],
        lambda s: [op(oc.ADD, [s.v], s.v, ONE)],
    ),
    "assigned in one arm": (
        UNASSIGNED,
        lambda s: [s.when([put(s.x)]), use(s.x)],
        lambda s: [s.when([put(s.x)], [put(s.x)]), use(s.x)],
    ),
    "assigned in the other arm": (
        UNASSIGNED,
        lambda s: [s.when([put(s.x)], [use(s.x)])],
        lambda s: [put(s.x), s.when([put(s.x)], [use(s.x)])],
    ),
    "assigned in the arm that leaves": (
        UNASSIGNED,
        lambda s: [s.when([put(s.x), throw()]), use(s.x)],
        lambda s: [s.when([put(s.x)], [throw()]), use(s.x)],
    ),
    "assigned in a loop that may have no round": (
        UNASSIGNED,
        lambda s: [s.count(lambda _: [put(s.x)]), use(s.x)],
        lambda s: [s.loop(lambda loop: [put(s.x), s.when([leave(loop)])]), use(s.x)],
    ),
    "assigned in the round before": (
        UNASSIGNED,
        lambda s: [s.count(lambda _: [use(s.x), put(s.x)])],
        lambda s: [put(s.x), s.count(lambda _: [use(s.x), put(s.x)])],
    ),
    "assigned after a break": (
        UNASSIGNED,
        lambda s: [s.loop(lambda o: [s.when([leave(o)]), put(s.x), leave(o)]), use(s.x)],
        lambda s: [s.loop(lambda o: [s.when([again(o)]), put(s.x), leave(o)]), use(s.x)],
    ),
    "assigned after a break from an inner loop": (
        UNASSIGNED,
        lambda s: [s.loop(lambda o: [s.count(lambda _: [leave(o)]), put(s.x), leave(o)]), use(s.x)],
        lambda s: [s.loop(lambda o: [s.count(lambda i: [leave(i)]), put(s.x), leave(o)]), use(s.x)],
    ),
    "assigned in an else that a break skips": (
        UNASSIGNED,
        lambda s: [s.count(lambda o: [s.when([leave(o)])], lambda _: [put(s.x)]), use(s.x)],
        lambda s: [s.count(lambda o: [put(s.x), leave(o)], lambda _: [put(s.x)]), use(s.x)],
    ),
    "a counter in the else": (
        UNASSIGNED,
        lambda s: [s.count(lambda _: [], lambda loop: [use(loop.dests[0])])],
        lambda s: [s.count(lambda loop: [use(loop.dests[0])])],
    ),
    "a variable from the round before": (
        NOT_CARRIED,
        lambda s: [s.count(lambda _: [use(s.v), put(s.v)])],
        lambda s: [s.count(lambda _: [use(carried(s.v)), put(s.v)])],
    ),
    "a variable that a continue takes round": (
        NOT_CARRIED,
        lambda s: [s.loop(lambda o: [use(s.v), s.when([put(s.v), again(o)]), leave(o)])],
        lambda s: [s.loop(lambda o: [use(s.v), s.when([put(s.v)]), leave(o)])],
    ),
    "an owner that was released": (
        GIVEN_UP,
        lambda s: [put(s.owner), s.when([release(s.owner)]), use(s.owner)],
        lambda s: [put(s.owner), s.when([release(s.owner)]), release(s.owner)],
    ),
    "an owner that has moved": (
        GIVEN_UP,
        lambda s: [put(s.owner), op(oc.FORGET, [], s.owner), use(s.owner)],
        lambda s: [op(oc.FORGET, [], s.owner), put(s.owner), use(s.owner)],
    ),
    "an owner that the round before released": (
        GIVEN_UP,
        lambda s: [put(carried(s.owner)), s.count(lambda _: [use(s.owner), release(s.owner)])],
        lambda s: [s.count(lambda _: [use(carried(s.owner)), release(s.owner), put(s.owner)])],
    ),
    "a parameter that is released": (
        "gives up a parameter",
        lambda s: [release(s.borrowed)],
        lambda s: [op(oc.RETAIN, [], s.borrowed)],
    ),
    "a parameter that is assigned": (
        "assigns a parameter",
        lambda s: [put(s.n)],
        lambda s: [use(s.n)],
    ),
    "a jump after its loop": (
        "is outside its loop",
        lambda s: [loop := s.count(lambda _: []), s.when([leave(loop)])],
        lambda s: [s.count(lambda loop: [s.when([leave(loop)])])],
    ),
    "a jump in the else of its loop": (
        "is outside its loop",
        lambda s: [s.count(lambda _: [], lambda loop: [again(loop)])],
        lambda s: [s.count(lambda outer: [s.count(lambda _: [], lambda _: [again(outer)])])],
    ),
    "a statement after a raise": (
        "is not the last of its block",
        lambda s: [s.when([throw(), put(s.v)])],
        lambda s: [s.when([put(s.v), throw()])],
    ),
    "a body that assigns the counter": (
        "assigns its counter",
        lambda s: [s.count(lambda loop: [put(loop.dests[0])])],
        lambda s: [s.count(lambda _: [put(s.v)])],
    ),
    "a body that assigns the stop": (
        "its stop or its step",
        lambda s: [ir.For(1, [s.x], [ONE, carried(s.v), ONE], ([put(s.v)], []))],
        lambda s: [ir.For(1, [s.x], [carried(s.v), ONE, ONE], ([put(s.v)], []))],
    ),
    "a statement in two places": (
        "appears twice",
        lambda s: [put(s.v)] * 2,
        lambda s: [put(s.v), put(s.v)],
    ),
}


@pytest.mark.parametrize("case", FLOWS)
def test_flow(case):
    error, wrong, right = FLOWS[case]
    sketch = Sketch()
    with pytest.raises(verifier.InvalidIR, match=error):
        verify(sketch.function(*wrong(sketch)))
    sketch = Sketch()
    verify(sketch.function(*right(sketch)))


def typed(opcode, given, made, **marks):
    """Return an operation on variables of these types."""
    return op(opcode, [ir.Slot(t) for t in made], *(ir.Slot(t, "v") for t in given), **marks)


#: An opcode, types that it must not have, and the nearest that it can.
TYPES = [
    (oc.ADD, ([int64], [int64]), ([int64, int64], [int64])),
    (oc.ADD, ([int64, int64], []), ([int64, int64], [int64])),
    (oc.ADD, ([int64, uint64], [int64]), ([uint64, uint64], [uint64])),
    (oc.ADD, ([int32, int32], [int64]), ([int32, int32], [int32])),
    (oc.ADD, ([float16, float16], [float16]), ([float32, float32], [float32])),
    (oc.ADD, ([types.int8, types.int8], [types.int8]), ([complex64, complex64], [complex64])),
    (oc.AND, ([float32, float32], [float32]), ([boolean, boolean], [boolean])),
    (oc.DIV, ([int64, int64], [int64]), ([float64, float64], [float64])),
    (oc.LT, ([complex64, complex64], [boolean]), ([float32, float32], [boolean])),
    (oc.EQ, ([int64, int64], [int64]), ([complex64, complex64], [boolean])),
    (oc.SELECT, ([int64, int64, int64], [int64]), ([boolean, int64, int64], [int64])),
    (oc.CAST, ([TO_INT64], [float64]), ([TO_INT64], [uint64])),
    (oc.BITCAST, ([float32], [int64]), ([float32], [int32])),
    (oc.LOAD, ([TO_INT64, int64], [int32]), ([TO_INT64, int64], [int64])),
    (oc.LOAD, ([int64, int64], [int64]), ([TO_INT64, int64], [int64])),
    (oc.STORE, ([TO_INT64, int32, int64], []), ([TO_INT64, int64, int64], [])),
    (oc.OFFSET, ([TO_INT64, int64], [types.voidptr]), ([TO_INT64, int64], [TO_INT64])),
    (oc.RETAIN, ([TO_INT64], []), ([OWNER], [])),
    (oc.COPY, ([types.weak_int], [types.weak_int]), ([int64], [int64])),
    (COMPLEX, ([float64, float64], [complex64]), ([float32, float32], [complex64])),
    (REAL, ([float32], [float32]), ([complex64], [float32])),
    (RINT, ([int64], [int64]), ([float64], [float64])),
    (ir.Opcode("own", ((int32,), ())), ([int64], []), ([int32], [])),
]


@pytest.mark.parametrize(("opcode", "wrong", "right"), TYPES, ids=lambda x: getattr(x, "name", ""))
def test_types_of_operations(opcode, wrong, right):
    with pytest.raises(verifier.InvalidIR, match=f"{opcode.name} in f .*has the types"):
        verify(Sketch().function(typed(opcode, *wrong)))
    verify(Sketch().function(typed(opcode, *right)))


PAIR = ir.Opcode("pair", "-> int64 int64")
STATEMENTS = {
    "declares no signature": lambda s: op(ir.Opcode("bare", ""), []),
    "If in f .* must have 'boolean ->'": lambda s: ir.If(1, [], [s.n], ([], [])),
    "has 1 blocks": lambda s: ir.If(1, [], [s.test], ([],)),
    "For in f .* has the types": lambda s: ir.For(1, [ir.Slot(int32)], [ONE] * 3, ([], [])),
    "has the form 'left'": lambda s: ir.For(1, [s.x], [ONE] * 3, ([], []), "left"),
    "Loop in f .* has the types": lambda s: ir.Loop(1, [], [s.test], ([],)),
    "Return in f .* has the types 'int64 ->'": lambda s: s.when([ir.Return(1, [], [ONE])]),
    "Raise in f .* must have '->'": lambda s: s.when([throw(ir.Const(uint64, 1))]),
    "Raise in f .* must have 'uint64 ->'": lambda s: s.when([throw(ONE, numbers=1)]),
    "constant -1, which is no uint64": lambda s: use(ir.Const(uint64, -1)),
    "constant 1.0, which is no int64": lambda s: use(ir.Const(int64, 1.0)),
    "constant 2, which is no bool": lambda s: use(ir.Const(boolean, 2)),
    "constant 8, which is no owner": lambda s: use(ir.Const(OWNER, 8)),
    "constant None": lambda s: use(ir.Const(TO_INT64, None)),
    "copy in f .* a slot of its own": lambda s: op(oc.COPY, [ONE], ONE),
    "pair in f .* a slot of its own": lambda s: op(PAIR, [s.x, s.x]),
    "narrow slot of float64": lambda s: use(ir.Slot(float64, "v", narrow=True)),
    "is narrow, and has no": lambda s: typed(oc.NEG, [float64], [float64], narrow=True),
}


@pytest.mark.parametrize("error", STATEMENTS)
def test_malformed_statements(error):
    sketch = Sketch()
    with pytest.raises(verifier.InvalidIR, match=error):
        verify(sketch.function(STATEMENTS[error](sketch)))


def test_every_path_ends_in_a_return_or_a_raise():
    s = Sketch()
    verify(s.function(s.when([ir.Return(1)], [throw()]), end=False))
    verify(s.function(s.loop(lambda _: []), end=False))
    with pytest.raises(verifier.InvalidIR, match="can reach its end without a return"):
        verify(s.function(s.when([ir.Return(1)]), end=False))


def test_parameters_are_distinct_machine_values():
    for extra, error in ((None, "parameter twice"), (ir.Slot(types.none), "no machine type")):
        function = Sketch().function()
        function.params.append(extra or function.params[0])
        with pytest.raises(verifier.InvalidIR, match=error):
            verify(function)


def call(callee, sketch, dests=()):
    return ir.Call(1, list(dests), [sketch.test, sketch.n, ir.NULL], callee=callee)


@pytest.mark.parametrize("way", ["return", "raise", "call", "barrier"])
def test_the_exit_block_has_only_what_each_way_to_it_has(way):
    s, callee = Sketch(), Sketch().function()
    early = {
        "return": s.when([ir.Return(1)]),
        "raise": s.when([throw()]),
        "call": call(callee, s),
        "barrier": op(oc.GRID_SYNC, []),
    }[way]
    verify(callee, s.function(put(s.x), early, exit=[use(s.x), release(s.owner)]))
    with pytest.raises(verifier.InvalidIR, match=UNASSIGNED):
        verify(callee, s.function(early, put(s.x), exit=[use(s.x)]))
    with pytest.raises(verifier.InvalidIR, match="holds only operations"):
        verify(callee, s.function(exit=[ir.Return(1)]))


def test_calls():
    s, callee = Sketch(), Sketch().function()
    caller = s.function(call(callee, s))
    verify(callee, caller)
    for functions in ((caller, callee), (caller,)):
        with pytest.raises(verifier.InvalidIR, match="comes before its callee"):
            verify(*functions)
    callee.recursive = True
    verify(caller, callee)
    with pytest.raises(verifier.InvalidIR, match=r"Call in f .* has the types"):
        verify(callee, s.function(call(callee, s, [s.x])))
    del callee.params[1]
    with pytest.raises(verifier.InvalidIR, match=r"Call in f .* has the types"):
        verify(callee, caller)


def test_control_does_not_go_on_from_a_call_that_never_returns():
    s, callee = Sketch(), Sketch().function(throw(), end=False)
    caller = s.function(s.when([put(s.x)], [call(callee, s)]), use(s.x))
    with pytest.raises(verifier.InvalidIR, match=UNASSIGNED):
        verify(callee, caller)
    callee.result_type = None
    verify(callee, caller)


def test_a_slot_belongs_to_one_function():
    first, second = Sketch(), Sketch()
    with pytest.raises(verifier.InvalidIR, match="shares the slot v"):
        verify(first.function(put(first.v)), second.function(use(first.v)))


def test_deep_nests_of_loops_take_few_walks(monkeypatch):
    s, body = Sketch(), []
    for _ in range(40):
        body = [s.count(lambda _, inner=body: [put(ir.Slot(int64, "v")), *inner])]
    walks, flow = [], verifier._Checker.flow
    monkeypatch.setattr(verifier._Checker, "flow", lambda *args: walks.append(1) or flow(*args))
    verify(s.function(*body))
    assert len(walks) < 2 * 40**2


def test_the_template_of_each_opcode_names_only_the_operands_of_its_signature():
    opcodes = [found for found in gc.get_objects() if type(found) is ir.Opcode]
    ours = [o for o in opcodes if o.family or o in vars(oc).values()]
    assert [o.name for o in ours if (o.family or o) not in SPELLINGS] == ["may_alias"]
    patterned = [o for o in ours if isinstance(o.signature, str)]
    assert {oc.ADD, COMPLEX, RINT} < set(patterned)
    for opcode in patterned:
        for pattern in opcode.signature.split("|"):
            given, made = (side.split() for side in pattern.split("->"))
            for word in (*given, *made):
                name = word.lstrip("*")
                assert name.removesuffix("2") in opcode_types._CLASSES or hasattr(types, name)
            if isinstance(template := SPELLINGS.get(opcode), str):
                used = set(re.findall(r"\{(\d+)\}", template))
                assert used <= set(map(str, range(len(given)))), opcode.name


def test_it_runs_after_every_pass(monkeypatch):
    source = "def f(a, n): a[0] = (np.ones(n) + np.ones(2)[0]).sum()"
    stages = []
    monkeypatch.setattr(pipeline, "observers", [lambda stage, _: stages.append(stage)])
    generated(source, "(f4[::1], i8)")
    assert len(stages) > 8
    for broken in stages:

        def break_it(stage, functions, broken=broken):
            if stage == broken:
                functions[-1].body.insert(0, use(ir.Slot(int64)))

        monkeypatch.setattr(pipeline, "observers", [break_it, verifier.verify_all])
        with pytest.raises(verifier.InvalidIR, match=f"after {broken}, copy in f .*{UNASSIGNED}"):
            generated(source, "(f4[::1], i8)")
