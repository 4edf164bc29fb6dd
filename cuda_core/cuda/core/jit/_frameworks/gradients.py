"""Hands autograd the ``backward`` function of a `torch_op`."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable
from typing import Any, get_args, get_origin

from cuda.core.jit._frameworks.writes import effects_of


def holds_tensors(torch: Any, annotation: Any) -> bool:
    """Say whether a parameter is a tensor, an optional one, or a list of those."""
    inner = get_args(annotation)
    return annotation is torch.Tensor or any(holds_tensors(torch, item) for item in inner)


def _items(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _like(value: Any, items: Any) -> Any:
    """Take as many from an iterator as `_items` gave for `value`."""
    return [next(items) for _ in value] if isinstance(value, list | tuple) else next(items)


class Gradient:
    """Saves an operator's arguments, and calls ``backward(*gradients, *arguments)``."""

    def __init__(self, torch: Any, signature: inspect.Signature, backward: Any) -> None:
        self.torch, self.signature, self.backward = torch, signature, backward
        self.name = getattr(backward, "__name__", "backward")
        self.positional = [p for p in signature.parameters.values() if p.kind < p.KEYWORD_ONLY]
        self.tensors = [
            at for at, p in enumerate(self.positional) if holds_tensors(torch, p.annotation)
        ]
        result = signature.return_annotation
        self.results = get_args(result) if get_origin(result) is tuple else (result,)
        self.launches = inspect.isfunction(backward) and effects_of(backward).launches
        self.call = self._flat_gradients
        if inspect.isfunction(backward):
            self._check_parameters()

    def _check_parameters(self) -> None:
        gradients = ["gradient"] * len(self.results)
        positional = [p.name for p in self.positional]
        keywords = {name: name for name in self.signature.parameters if name not in positional}
        try:
            inspect.signature(self.backward).bind(*gradients, *positional, **keywords)
        except TypeError as error:
            wanted = ", ".join([*gradients, *self.signature.parameters])
            raise TypeError(f"{self.name} must take ({wanted}): {error}") from None

    def enclose(self, define: Callable[..., Any]) -> None:
        """Make the function an operator too, since torch.compile cannot trace its launches."""
        torch, kind = self.torch, inspect.Parameter.POSITIONAL_OR_KEYWORD
        gradients = [
            inspect.Parameter(f"gradient_of_result_{at}", kind, annotation=annotation)
            for at, annotation in enumerate(self.results)
        ]
        signature = inspect.Signature(
            [*gradients, *self.signature.parameters.values()],
            return_annotation=list.__class_getitem__(torch.Tensor),
        )

        def backward(*args: Any, **kwargs: Any) -> list[Any]:
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()  # PyTorch leaves out what has its default value.
            given = [x for arg in args for x in _items(arg) if isinstance(x, torch.Tensor)]
            taken, found = [tensor.untyped_storage() for tensor in given], []
            # An operator returns neither None nor the same memory twice. No gradient is a bool.
            for tensor in self._flat_gradients(*bound.args, **bound.kwargs):
                if tensor is None:
                    tensor = given[0].new_empty(0, dtype=torch.bool)
                elif any(tensor.untyped_storage() is storage for storage in taken):
                    tensor = tensor.clone()
                taken.append(tensor.untyped_storage())
                found.append(tensor)
            return found

        operator = define(backward, signature)
        self.call = lambda *args, **kwargs: [
            None if tensor.dtype is torch.bool else tensor for tensor in operator(*args, **kwargs)
        ]

    def _flat_gradients(self, *args: Any, **kwargs: Any) -> list[Any]:
        """Return a gradient or None for each item of each parameter that holds tensors."""
        inputs, found = args[len(self.results) :], self.backward(*args, **kwargs)
        is_one_list = len(self.tensors) == 1 and isinstance(inputs[self.tensors[0]], list | tuple)
        if not isinstance(found, tuple if is_one_list else list | tuple):
            found = (found,)
        if len(found) == len(inputs):
            found = [found[at] for at in self.tensors]
        if len(found) != len(self.tensors):
            names = ", ".join(self.positional[at].name for at in self.tensors)
            raise TypeError(
                f"{self.name} must return a gradient, or None, for each of ({names}), and "
                f"returned {len(found)}"
            )
        flat = []
        for at, gradient in zip(self.tensors, found, strict=True):
            given = _items(inputs[at])
            items = [None] * len(given) if gradient is None else _items(gradient)
            if len(items) != len(given):
                raise TypeError(
                    f"{self.name} returned {len(items)} gradients for "
                    f"{self.positional[at].name}, which has {len(given)} tensors"
                )
            flat += [None if x is None else item for x, item in zip(given, items, strict=True)]
        return flat

    def save(self, ctx: Any, inputs: Any, output: Any, keyword_only_inputs: Any = None) -> None:
        """Keep the arguments. Tensors go where autograd can see that one has changed."""
        ctx.save_for_backward(*(x for at in self.tensors for x in _items(inputs[at])))
        ctx.keywords, ctx.inputs = keyword_only_inputs or {}, list(inputs)
        for at in self.tensors:
            ctx.inputs[at] = _like(inputs[at], itertools.repeat(None))

    def compute(self, ctx: Any, *gradients: Any) -> tuple[Any, ...]:
        """Return a gradient or None for each positional argument."""
        saved, inputs = iter(ctx.saved_tensors), list(ctx.inputs)
        for at in self.tensors:
            inputs[at] = _like(inputs[at], saved)
        flat = iter(self.call(*gradients, *inputs, **ctx.keywords))
        found = [_like(x, flat) if at in self.tensors else None for at, x in enumerate(inputs)]
        return tuple(found[: len(ctx.needs_input_grad)])  # PyTorch drops trailing defaults.
