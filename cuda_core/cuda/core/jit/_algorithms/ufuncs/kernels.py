"""The kernels that apply a function. Each operand comes with a mode, which says how to read it."""

from __future__ import annotations

from typing import Any

from cuda.core.jit._language import grid, literal_unroll, load_vector, store_vector
from cuda.core.jit._typing.const_parameters import Const

VALUE = 0  # A number.
ARRAY = 1  # An array with every axis.
ROWS = 2  # An array with all but the last, along which it is the same.
DENSE = 3  # An array in C order, whose axes are to be taken as one.


def _position(task: Any, extents: Any) -> Any:
    """Return the indices of a task, in C order. Only the first can be out of range."""
    if len(extents) == 1:
        return (task,)
    extent = max(extents[-1], 1)  # It is, and knowing that makes the division a plain one.
    return (*_position(task // extent, extents[:-1]), task % extent)


def _item(operand: Any, mode: Const[int], at: Any) -> Any:
    if mode == VALUE:
        return operand
    return operand[at[:-1]] if mode == ROWS else operand[at]


def _run(operand: Any, mode: Const[int], at: Any, length: Const[int]) -> Any:
    if mode in (VALUE, ROWS):
        return (_item(operand, mode, at),) * length
    # The run is inside, but without a fill the kernel would carry the code to raise.
    return load_vector(operand, at, length, operand.dtype(0))


def _results(function: Any, args: Any) -> Any:
    found = function(*args)
    return found if isinstance(found, tuple) else (found,)


def _apply_to_one(function: Any, sources: Any, modes: Const[tuple], targets: Any, at: Any) -> None:
    found = _results(function, [_item(sources[i], modes[i], at) for i in range(len(sources))])
    for j in literal_unroll(range(len(targets))):
        targets[j][at] = found[j]


def elementwise(inputs: Any, outputs: Any, plan: Const[tuple]) -> None:
    """Each thread takes a run of neighbours along the last axis."""
    function, modes, length = plan
    count = len(inputs)
    sources = [inputs[i].ravel() if modes[i] == DENSE else inputs[i] for i in range(count)]
    targets = [x.ravel() if modes[-1] == DENSE else x for x in outputs]
    *outer, width = targets[0].shape
    *row, run = _position(grid(1), (*outer, (width + length - 1) // length))
    at = (*row, run * length)
    for axis in literal_unroll(range(len(at))):  # Range analysis learns each index's bounds here.
        if at[axis] < 0 or at[axis] >= targets[0].shape[axis]:
            return
    if length == 1:
        _apply_to_one(function, sources, modes, targets, at)
    elif at[-1] + length <= width:
        runs = [_run(sources[i], modes[i], at, length) for i in range(count)]
        found = [_results(function, [x[k] for x in runs]) for k in range(length)]
        for j in literal_unroll(range(len(targets))):
            store_vector(targets[j], at, [each[j] for each in found], clip=True)
    else:
        for last in range(at[-1], width):
            _apply_to_one(function, sources, modes, targets, (*at[:-1], last))


def generalised(inputs: Any, outputs: Any, shape: Any, plan: Const[tuple]) -> None:
    """Each thread makes one call, with views of the axes that follow those of the loop."""
    function, modes = plan
    operands = inputs + outputs
    at = _position(grid(1), shape)
    if at[0] < shape[0]:
        function(*[_item(operands[i], modes[i], at) for i in range(len(operands))])
