"""`guvectorize`: a function of arrays, applied along the axes that come before theirs."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._algorithms.ufuncs import base, casting, kernels, layouts
from cuda.core.jit._algorithms.ufuncs.elementwise import vectorize
from cuda.core.jit._algorithms.ufuncs.operands import (
    Operands,
    element_type,
    is_on_device,
    is_scalar,
    overlap,
    shape_of,
)
from cuda.core.jit._algorithms.ufuncs.shortcuts import Shortcut
from cuda.core.jit._arrays.shapes import Ints
from cuda.core.jit._dispatch.dispatcher import Dispatcher
from cuda.core.jit.types import Signature
from cuda.core.utils.strides import broadcast, dense_strides

#: The names, or the fixed sizes, of the axes that the function sees of one operand.
Core = tuple[str, ...]

_CORE = r"\((?:\w+(?:,\w+)*,?)?\)"
_CORES = rf"{_CORE}(?:,{_CORE})*"
_LAYOUT = re.compile(rf"({_CORES})(?:->({_CORES})?)?")


def _parse(layout: Any) -> tuple[list[Core], list[Core]]:
    """Return the cores of the inputs and those of the outputs."""
    text = re.sub(r"(?<!\w)\s+|\s+(?!\w)", "", layout) if isinstance(layout, str) else ""
    if not (found := _LAYOUT.fullmatch(text)):
        raise ValueError(f'expected a layout such as "(m,n),(n)->(m)", got {layout!r:.200}')
    inputs, outputs = (re.findall(_CORE, side or "") for side in found.groups())
    return [_names(core) for core in inputs], [_names(core) for core in outputs]


def _names(core: str) -> Core:
    return tuple(re.findall(r"\w+", core))


def _element(t: Any) -> Any:
    return t.dtype if isinstance(t, types.Array) else t


@functools.cache
def _converter() -> Any:
    return vectorize(lambda x: x)


class GUFunc(base.BaseUFunc):
    """What `guvectorize` returns. Call it as ``f(*inputs, out=None, stream=0)``.

    Attributes:
        signature: Its layout, such as ``"(m,n),(n)->(m)"``.
        nin: The number of its inputs.
        nout: The number of its outputs.
    """

    max_blocksize = 128  # A thread does more, so there are fewer to spread over the GPU.

    def __init__(
        self, func: Any, signatures: tuple[Signature, ...], layout: str, options: dict[str, Any]
    ) -> None:
        super().__init__(func, options, kernels.generalised, freezes=bool(signatures))
        inputs, outputs = _parse(layout)
        self.signature, self.nin, self.nout = layout, len(inputs), len(outputs)
        self._cores, self._signatures = [*inputs, *outputs], signatures
        self._declared = list(map(self._checked, signatures))
        self._functions: dict[tuple[Any, ...], Dispatcher] = {}
        self._choices: dict[object, tuple[Any, ...]] = {}
        for args in self._declared:
            self._function_for(args)

    def _checked(self, signature: Signature) -> tuple[Any, ...]:
        """Return the types of the parameters. An array can have any strides."""
        if signature.return_type not in (None, types.none):
            raise TypeError(
                f"guvectorized functions store their results in their last arguments, and "
                f"{signature} returns {signature.return_type}: use void"
            )
        if len(signature.args) != len(self._cores):
            raise TypeError(f"{signature} does not have the operands of {self.signature}")
        for position, (t, core) in enumerate(zip(signature.args, self._cores, strict=True)):
            is_value = hasattr(t, "itemsize") and not core and position < self.nin
            if not is_value and getattr(t, "ndim", None) != (len(core) or 1):
                raise TypeError(
                    f"for {self.signature}, parameter {position} of {self.__name__} is an array "
                    f"of {len(core) or 1} dimensions, got {t}"
                )
        return tuple(
            types.Array(t.dtype, t.ndim, "A") if isinstance(t, types.Array) else t
            for t in signature.args
        )

    def _function_for(self, args: tuple[Any, ...]) -> Dispatcher:
        if args not in self._functions:
            self._functions[args] = self._typed(Signature(types.none, args), converts=True)[0]
        return self._functions[args]

    def _types_for(self, call: Operands) -> tuple[Any, ...]:
        """Return the types of the parameters, for this call."""
        outputs = tuple(None if out is None else element_type(out) for out in call.outputs)
        if (key := (call.given, outputs)) not in self._choices:
            choose = self._choose if self._declared else self._infer
            self._choices[key] = choose(call.given, outputs)
        return self._choices[key]

    def _choose(self, given: Any, outputs: tuple[Any, ...]) -> tuple[Any, ...]:
        def other_outputs(args: tuple[Any, ...]) -> int:
            pairs = zip(outputs, args[self.nin :], strict=True)
            return sum(out not in (None, t.dtype) for out, t in pairs)

        ordered = sorted(self._declared, key=other_outputs)
        wanted = [list(map(_element, args[: self.nin])) for args in ordered]
        return ordered[casting.choose(self.__name__, given, wanted, narrows=True)]

    def _infer(self, given: Any, outputs: tuple[Any, ...]) -> tuple[Any, ...]:
        inputs = [getattr(each.type, "strong", each.type) for each in given]
        if None in outputs:
            arrays = [t for t, each in zip(inputs, given, strict=True) if each.place != "scalar"]
            common: Any = types.from_dtype(np.result_type(*(t.dtype for t in arrays or inputs)))
            if getattr(common, "kind", "") not in ("f", "c"):
                raise TypeError(
                    f"{self.__name__} has no signature, and results of {common} might lose "
                    "digits: pass the outputs, or give guvectorize a signature"
                )
            outputs = tuple(common if t is None else t for t in outputs)
        return tuple(
            types.Array(t, len(core) or 1, "A") if core or position >= self.nin else t
            for position, (t, core) in enumerate(zip([*inputs, *outputs], self._cores, strict=True))
        )

    def _shapes(self, operands: list[Any]) -> tuple[Ints, list[Ints]]:
        """Return the shape of the loop, and that of each operand's core."""
        sizes = {name: int(name) for core in self._cores for name in core if name.isdecimal()}
        loops = []
        for position, (operand, core) in enumerate(zip(operands, self._cores, strict=True)):
            if operand is None:
                continue
            shape = shape_of(operand)
            outer = len(shape) - len(core)
            found = list(zip(core, shape[outer:], strict=False))
            if outer < 0 or any(sizes.setdefault(name, size) != size for name, size in found):
                wanted = ", ".join(str(sizes.get(name, name)) for name in core)
                raise ValueError(
                    f"for {self.signature}, argument {position} of {self.__name__} has a shape "
                    f"that ends in ({wanted}), got {shape}"
                )
            loops.append(shape[:outer])
        if unknown := {name for core in self._cores for name in core} - sizes.keys():
            raise ValueError(
                f"no input of {self.__name__} gives the size {min(unknown)} of {self.signature}: "
                "pass the outputs"
            )
        loop = layouts.common_shape(self.__name__, loops)
        return loop, [tuple(sizes[name] for name in core) for core in self._cores]

    def _apply(self, inputs: Any, outputs: Any, stream: Any, key: object) -> list[Any]:
        if len(inputs) < self.nin or len(outputs) not in (0, self.nout):
            raise self._wrong_count(len(inputs) + len(outputs), self.nin, self.nout)
        call = Operands(self.__name__, inputs, outputs, stream)
        call.expect(self.nout)
        parameters = self._types_for(call)
        loop, cores = self._shapes([*call.inputs, *call.outputs])
        columns = call.outputs, parameters[self.nin :], cores[self.nin :]
        targets = [
            self._target(call, o, t, loop, core) for o, t, core in zip(*columns, strict=True)
        ]
        call.require_distinct(targets)
        pairs = zip(call.inputs, parameters, strict=False)
        sources = [_source(call, operand, t, targets) for operand, t in pairs]
        if tasks := math.prod(loop):
            views, shape = _arrange([*sources, *targets], parameters, loop, cores)
            modes = tuple(kernels.VALUE if is_scalar(x) else kernels.ARRAY for x in views)
            rest = shape, (self._function_for(parameters), modes)
            self._launch(tasks, stream)(views[: self.nin], views[self.nin :], *rest)
            used = zip([*call.inputs, *call.outputs], [*sources, *targets], strict=True)
            is_in_place = all(given is None or given is x or is_scalar(x) for given, x in used)
            if key and call.is_all_on_device and is_in_place:
                scalars = {i: x.dtype for i, x in enumerate(sources) if is_scalar(x)}
                self._remember(key, Shortcut(call, targets, views, scalars, tasks, rest))
        for target, given in zip(targets, call.outputs, strict=True):
            if is_on_device(given) and given is not target:
                _converter()(target, out=given, stream=stream)
        return call.results(targets)

    def _target(self, call: Operands, out: Any, t: Any, loop: Ints, core: Ints) -> Any:
        """Return the device array that the function is to fill, for one output."""
        shape, dtype = (*loop, *core), t.dtype.dtype
        if out is None:
            return call.new(shape, dense_strides(shape, dtype.itemsize), dtype)
        if (1,) * (len(shape) - out.ndim) + out.shape != shape:
            raise ValueError(f"{self.__name__} needs an output of shape {shape}, got {out.shape}")
        if not casting.is_same_kind(t.dtype, element_type(out)):
            raise TypeError(
                f"{self.__name__} gives {t.dtype}, which is not stored in an output of "
                f"{out.dtype}: add a signature"
            )
        if out.dtype == dtype:  # The function may read it, or leave a part of it alone.
            return call.uploaded(out)
        return call.new(out.shape, dense_strides(out.shape, dtype.itemsize), dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reduce_as(guvectorize, list(self._signatures), self.signature)


def _source(call: Operands, operand: Any, t: Any, targets: list[Any]) -> Any:
    """Return an input in the type that the function takes, and apart from every output."""
    dtype, is_value = _element(t).dtype, not isinstance(t, types.Array)
    if is_scalar(operand):
        operand = casting.as_scalar(operand, dtype)
        return operand if is_value else call.uploaded(np.asarray(operand))
    operand = call.uploaded(operand, dtype)
    if operand.dtype != dtype:
        converted = call.new(operand.shape, dense_strides(operand.shape, dtype.itemsize), dtype)
        return _converter()(operand, out=converted, stream=call.stream)
    return call.copied(operand) if any(overlap(operand, x) for x in targets) else operand


def _arrange(
    operands: list[Any], parameters: tuple[Any, ...], loop: Ints, cores: list[Ints]
) -> tuple[tuple[Any, ...], Ints]:
    """Return the kernel's operands, which all begin with the same few axes, and those axes."""
    whole = [
        () if is_scalar(x) else broadcast(x.shape, x.strides, (*loop, *core))
        for x, core in zip(operands, cores, strict=True)
    ]
    outer = tuple(strides[: len(loop)] or (0,) * len(loop) for strides in whole)
    shape, collapsed = layouts.collapse(loop, outer)
    views = []
    for x, t, core, old, new in zip(operands, parameters, cores, whole, collapsed, strict=True):
        inner = old[len(loop) :]
        if isinstance(t, types.Array) and not core:  # One number, as an array that holds it.
            core, inner = (1,), (x.dtype.itemsize,)
        views.append(x if is_scalar(x) else x._view(0, (*shape, *core), (*new, *inner)))
    return tuple(views), shape


def guvectorize(
    ftylist: Any, signature: str | None = None, target: str = "cuda", **options: Any
) -> Callable[[Callable[..., object]], GUFunc]:
    """Make a function that fills output arrays into one that loops over leading axes.

    Args:
        ftylist: A signature such as ``"void(f4[:], f4[:])"``, or a list of them. If it is left
            out, the function is compiled for the types that each call has.
        signature: The layout, such as ``"(m,n),(n)->(m)"``, which names the axes that the function
            sees. An output of ``()`` comes as an array of one element.
        target: Only "cuda".

    The other options are those of `jit`.
    """
    options = base.checked_keywords(target, options)
    specs, layout = (None, ftylist) if signature is None else (ftylist, signature)
    _parse(layout)
    signatures = base.as_signatures(specs)
    return functools.partial(GUFunc, signatures=signatures, layout=layout, options=options)


guvectorize.__module__ = "cuda.core.jit"  # For pickles.
