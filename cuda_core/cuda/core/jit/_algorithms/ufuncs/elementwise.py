"""`vectorize`: a function of numbers, applied to each element of arrays."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, overload

from cuda.core.jit import types
from cuda.core.jit._algorithms.ufuncs import base, casting, kernels, layouts, reducing
from cuda.core.jit._algorithms.ufuncs.casting import Given
from cuda.core.jit._algorithms.ufuncs.operands import (
    Operands,
    element_type,
    is_on_device,
    is_scalar,
    overlap,
    shape_of,
)
from cuda.core.jit._algorithms.ufuncs.shortcuts import Shortcut, converted
from cuda.core.jit._arrays import shapes
from cuda.core.jit._arrays.shapes import Ints
from cuda.core.jit._compiler import Definition
from cuda.core.jit._dispatch.decorator import python_function
from cuda.core.jit._dispatch.dispatcher import Dispatcher
from cuda.core.jit.types import Signature
from cuda.core.utils.strides import broadcast


class Loop(NamedTuple):
    """The function for one list of element types."""

    function: Dispatcher
    inputs: tuple[Any, ...]
    outputs: tuple[Any, ...]


class UFunc(base.BaseUFunc):
    """What `vectorize` returns. Call it as ``f(*inputs, out=None, stream=0)``.

    Attributes:
        nin: The number of its inputs.
        identity: What `reduce` gives for no elements; None if it has none.
    """

    def __init__(
        self, func: Any, signatures: tuple[Signature, ...], identity: Any, options: dict[str, Any]
    ) -> None:
        super().__init__(func, options, kernels.elementwise, freezes=bool(signatures))
        self.nin, self.identity = self._function.py_func.__code__.co_argcount, identity
        self._signatures = signatures
        self._declared = [self._loop(signature, converts=True) for signature in signatures]
        self.nin = len(signatures[0].args) if signatures else self.nin
        self._loops: dict[tuple[Given, ...], Loop] = {}
        self._folders: dict[Loop, Any] = {}

    def _loop(self, signature: Signature, converts: bool) -> Loop:
        if not all(hasattr(t, "itemsize") for t in signature.args):
            raise TypeError(
                f"vectorize takes the types of single elements, got {signature}: for a function "
                "of arrays, use guvectorize"
            )
        function, result = self._typed(signature, converts)
        outputs = result.types if isinstance(result, types.Tuple) else (result,)
        if not outputs or not all(hasattr(t, "itemsize") for t in outputs):
            raise TypeError(
                f"{self.__name__} must return a number or a tuple of them, got {result}"
            )
        return Loop(function, signature.args, outputs)

    def _loop_for(self, given: tuple[Given, ...]) -> Loop:
        if given not in self._loops:
            if self._declared:
                wanted = [loop.inputs for loop in self._declared]
                loop = self._declared[casting.choose(self.__name__, given, wanted)]
            else:
                args = tuple(each.type for each in given)
                known = (loop for loop in list(self._loops.values()) if loop.inputs == args)
                loop = next(known, None) or self._loop(Signature(None, args), converts=False)
            self._loops[given] = loop
        return self._loops[given]

    @property
    def _jit_definition(self) -> Definition:
        """In a kernel it is a device function."""
        return self._function._jit_definition._replace(signatures=self._signatures)

    def _apply(self, inputs: Any, outputs: Any, stream: Any, key: object) -> list[Any]:
        if len(inputs) < self.nin:
            count = len(self._declared[0].outputs) if self._declared else 1
            raise self._wrong_count(len(inputs), self.nin, count)
        call = Operands(self.__name__, inputs, outputs, stream)
        loop = self._loop_for(call.given)
        if len(outputs) not in (0, len(loop.outputs)):
            raise self._wrong_count(len(inputs) + len(outputs), self.nin, len(loop.outputs))
        call.expect(len(loop.outputs))
        shape = self._shape(call)
        scalars = {
            position: t.dtype
            for position, t in enumerate(loop.inputs)
            if self._declared and call.given[position].place == "scalar"
        }
        sources = [x if is_scalar(x) else call.uploaded(x) for x in converted(call.inputs, scalars)]
        targets = [
            self._target(call, out, t, shape, sources)
            for out, t in zip(call.outputs, loop.outputs, strict=True)
        ]
        call.require_distinct(targets)
        if math.prod(shape):
            apart = [call.copied(x) if _is_overwritten(x, targets) else x for x in sources]
            views, modes, length, tasks = _arrange(apart, targets)
            arrays = [x for x in (*sources, *targets) if not is_scalar(x)]
            is_repeatable = key and call.is_all_on_device and apart == sources
            is_dense = all(x.shape == shape and shapes.is_dense(x, "C") for x in arrays)
            if is_direct := bool(is_repeatable and is_dense and shape):  # It needs no views.
                dense = kernels.DENSE if len(shape) > 1 else kernels.ARRAY
                views, modes = (*sources, *targets), tuple(mode and dense for mode in modes)
            plan = loop.function, modes, length
            self._launch(tasks, stream)(views[: self.nin], views[self.nin :], plan)
            if is_repeatable:
                made = Shortcut(
                    call, targets, None if is_direct else views, scalars, tasks, (plan,)
                )
                self._remember(key, made)
        results = call.results(targets)
        if not (shape or outputs or call.is_on_device):  # The first is numba-cuda's way.
            has_array = not all(map(is_scalar, inputs))
            results = [x[()] if has_array else x.reshape(1) for x in results]
        return results

    def _shape(self, call: Operands) -> Ints:
        given = [out for out in call.outputs if out is not None]
        shape = layouts.common_shape(self.__name__, list(map(shape_of, (*call.inputs, *given))))
        for out in given:
            if out.shape != shape:
                raise ValueError(
                    f"{self.__name__} needs an output of shape {shape}, got {out.shape}"
                )
        return shape

    def _target(self, call: Operands, out: Any, t: Any, shape: Ints, sources: list[Any]) -> Any:
        """Return the device array that the kernel is to fill, for one output."""
        if out is not None:
            # An inferred integer is 64 bits wide, and its sign says little.
            allows = casting.is_same_kind if self._declared else casting.keeps_kind
            if not allows(t, wanted := element_type(out)):
                raise TypeError(
                    f"{self.__name__} gives {t}, which is not stored in an output of {wanted}: "
                    "convert the result in the function"
                )
            t = wanted
        if is_on_device(out):
            return out
        return call.new(shape, layouts.strides_of_result(shape, t.itemsize, sources), t.dtype)

    def reduce(self, arg: Any, stream: Any = 0, *, axis: int | None = 0) -> Any:
        """Combine the elements along an axis, or all of them for None, in any order.

        A single value comes back as a NumPy scalar.
        """
        return reducing.reduce(self, arg, stream, axis)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reduce_as(vectorize, list(self._signatures), identity=self.identity)


def _is_overwritten(source: Any, targets: Sequence[Any]) -> bool:
    """Say whether one thread may write what another has yet to read."""

    def is_in_step(target: Any) -> bool:
        strides = broadcast(source.shape, source.strides, target.shape)
        axes = zip(target.shape, strides, target.strides, strict=True)
        is_same = (source._ptr, source.dtype.itemsize) == (target._ptr, target.dtype.itemsize)
        return is_same and all(extent == 1 or a == b for extent, a, b in axes)

    return not is_scalar(source) and any(overlap(source, x) and not is_in_step(x) for x in targets)


def _arrange(sources: list[Any], targets: list[Any]) -> tuple[tuple[Any, ...], Ints, int, int]:
    """Return the kernel's operands, their modes, the length of a run, and the number of runs."""
    arrays, shape = [x for x in (*sources, *targets) if not is_scalar(x)], targets[0].shape
    shape, strides = layouts.collapse(
        shape, tuple(broadcast(x.shape, x.strides, shape) for x in arrays)
    )
    remaining, views, modes = iter(strides), [], []
    for position, operand in enumerate((*sources, *targets)):
        if is_scalar(operand):
            view, mode = operand, kernels.VALUE
        elif (own := next(remaining))[-1] or position >= len(sources):
            view, mode = operand._view(0, shape, own), kernels.ARRAY
        else:
            view, mode = operand._view(0, shape[:-1], own[:-1]), kernels.ROWS
        views.append(view)
        modes.append(mode)
    length = layouts.run_length(
        [x for x, m in zip(views, modes, strict=True) if m == kernels.ARRAY]
    )
    return tuple(views), tuple(modes), length, math.prod(shape[:-1]) * -(-shape[-1] // length)


@overload
def vectorize(
    ftylist_or_function: Callable[..., object],
    target: str = "cuda",
    *,
    identity: object = None,
    **options: Any,
) -> UFunc: ...
@overload
def vectorize(
    ftylist_or_function: types.Signature | str | Sequence[object] | None = (),
    target: str = "cuda",
    *,
    identity: object = None,
    **options: Any,
) -> Callable[[Callable[..., object]], UFunc]: ...
def vectorize(
    ftylist_or_function: Any = (), target: str = "cuda", *, identity: Any = None, **options: Any
) -> Any:
    """Make a function of numbers into one that takes arrays, and broadcasts them as NumPy does.

    Args:
        ftylist_or_function: The function; or a signature such as ``"f4(f4, f4)"``, or a list of
            them. With none, it is compiled for the types that each call has.
        target: Only "cuda".
        identity: What ``reduce`` gives for no elements.

    The other options are those of `jit`.
    """
    if options.get("nopython"):
        warnings.warn(
            "nopython is redundant on a GPU, and is ignored", RuntimeWarning, stacklevel=2
        )
    options = base.checked_keywords(target, options)
    is_bare = python_function(ftylist_or_function) is not None
    signatures = () if is_bare else base.as_signatures(ftylist_or_function)
    identity = None if isinstance(identity, str) and identity == "reorderable" else identity
    decorate = functools.partial(UFunc, signatures=signatures, identity=identity, options=options)
    return decorate(ftylist_or_function) if is_bare else decorate


vectorize.__module__ = "cuda.core.jit"  # For pickles.
