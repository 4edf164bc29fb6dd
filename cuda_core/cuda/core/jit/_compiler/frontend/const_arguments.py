"""The arguments of Const parameters, on both sides of a call."""

from __future__ import annotations

from collections.abc import Sequence

from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.frontend.callee import Callee
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.constants import checked, constant
from cuda.core.jit._compiler.lowering.values import NotConstant, Value, make_tuple, python_object
from cuda.core.jit._typing.const_parameters import ConstParameter
from cuda.core.jit._typing.const_signatures import ConstSignatures
from cuda.core.jit._typing.protocol import Aggregate
from cuda.core.jit.types import Signature


def inside(b: Builder, argument: Value) -> Value:
    """Return a Const argument as the function sees it. A launch gives the value in the type."""
    if isinstance(argument.type, types.Constant):
        return constant(b, argument.type.value)
    if isinstance(argument.type, types.Tuple) and not argument.atoms:  # Those of *args.
        return make_tuple([inside(b, item) for item in argument.items], argument.type.cls)
    return argument


def _is_known_struct(argument: Value) -> bool:
    is_struct = isinstance(argument.type, Aggregate) and not argument.type._is_internal
    return is_struct and all(isinstance(atom, ir.Const) for atom in argument.atoms)


def _type_of(parameter: ConstParameter, argument: Value, is_star: bool) -> types.Type:
    if is_star:
        return types.Tuple(_type_of(parameter, item, False) for item in argument.items)
    if isinstance(argument.type, types.Constant) and parameter.takes(argument.type.value):
        return argument.type
    try:
        return checked(parameter.type_of, python_object(argument))
    except KeyError:
        if _is_known_struct(argument):
            return argument.type
        raise NotConstant(
            f"{parameter}, and this {argument.type} is not known until the kernel runs: pass a "
            "literal, a global, a Const parameter, or the variable of a loop over "
            "cuda.literal_unroll(range(...))"
        ) from None


def require_known(callee: Callee, args: Sequence[Value]) -> list[types.Type]:
    """Check a call's Const arguments. Return the types that a launch would have for them all."""
    found, star = [arg.type for arg in args], getattr(callee.source.node.args.vararg, "arg", None)
    for position, name in enumerate(callee.flow.parameters):
        # An inner function's code is in its type, whatever it captures.
        is_inner = isinstance(getattr(found[position], "tag", None), Callee)
        if (parameter := callee.constants.get(name)) and not (is_inner and parameter.takes(len)):
            found[position] = _type_of(parameter, args[position], name == star)
    return found


def signature_for(callee: Callee, args: list[Value]) -> tuple[list[Value], Signature]:
    """Choose among the declared signatures. Return the arguments for that one too."""
    given, declared = tuple(require_known(callee, args)), callee.definition.signatures
    choose = ConstSignatures(callee.py_func, callee.constants).choose
    values, signature = checked(choose, callee.name, given, declared, is_launch=False)
    pairs = zip(values, args, strict=True)
    return [Value(t) if isinstance(t, types.Constant) else arg for t, arg in pairs], signature
