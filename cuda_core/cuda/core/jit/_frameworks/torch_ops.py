"""`torch_op`: a function that launches kernels, as a custom operator of PyTorch."""

from __future__ import annotations

import ast
import functools
import importlib
import inspect
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from cuda.core.jit._compiler.frontend.source import function_source
from cuda.core.jit._dispatch.submission import kept_by_graphs
from cuda.core.jit._dispatch.tracing import dry_run
from cuda.core.jit._frameworks.gradients import Gradient, holds_tensors
from cuda.core.jit._frameworks.writes import Effects, effects_of
from cuda.core.jit._typing.typeof import unpacked

Function = Callable[..., Any]

_NAMESPACE = "cuda_core"
_NAME = re.compile(r"[A-Za-z_]\w*::[A-Za-z_]\w*", re.ASCII)
_given_names: set[str] = set()


def torch_op(
    function: Function | str | None = None,
    /,
    *,
    name: str | None = None,
    mutates_args: Iterable[str] | None = None,
    fake: Function | None = None,
    backward: Function | None = None,
) -> Any:
    """Make a function that launches kernels into a ``torch.library.custom_op``, and return that.

    It is a decorator too, with or without arguments.

    Args:
        function: Takes tensors and plain values, and returns new tensors or None. Or the name.
        name: ``"namespace::name"``. By default the namespace is ``cuda_core``.
        mutates_args: The parameters that it writes. By default they are read off its text.
        fake: Returns empty results of the right shapes. By default this is the function itself,
            with its launches left out.
        backward: Takes the gradient of each result, then the function's arguments, and returns
            the gradient of each tensor among them, or None for it. It may launch kernels.
    """
    if isinstance(function, str) and name is None:
        function, name = None, function
    if name is not None and not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise ValueError(f"an operator's name is like 'namespace::name', got {name!r}")
    for role, given in ("fake", fake), ("backward", backward):
        if given is not None and not callable(given):
            raise TypeError(f"{role} must be a function, got {type(given).__name__}")
    written = None if mutates_args is None else _names(mutates_args)
    if function is None:
        return functools.partial(
            torch_op, name=name, mutates_args=written, fake=fake, backward=backward
        )
    if not inspect.isfunction(function):
        raise TypeError(
            f"torch_op takes a Python function that launches kernels on tensors, got {function!r}"
        )
    torch = importlib.import_module("torch")
    signature = _signature(torch, function)
    is_unsure = False
    if written is None:
        effects = effects_of(inspect.unwrap(function))
        written, is_unsure = _written(torch, function, signature, effects), effects.is_partial
    if backward is not None and written:
        raise TypeError(
            f"{function.__name__} writes to {', '.join(written)}, and PyTorch takes a backward "
            "only for an operator that writes no argument: write to a clone, and return that. If "
            "it writes none, give mutates_args=()"
        )
    name = name or _new_name(function.__name__)
    operator = _define(torch, name, function, signature, written, fake, is_unsure)
    if backward is not None:
        gradient = Gradient(torch, signature, backward)
        if gradient.launches:
            gradient.enclose(functools.partial(_define, torch, f"{name}_backward"))
        operator.register_autograd(gradient.compute, setup_context=gradient.save)
    return operator


def _names(given: Any) -> tuple[str, ...]:
    names = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"mutates_args takes names of parameters, such as ['out'], got {given!r}")
    return names


def _new_name(own: str) -> str:
    """PyTorch lets an operator replace its namesake, such as another of the same factory's."""
    stem = f"{_NAMESPACE}::{re.sub(r'[^A-Za-z0-9_]', '_', own)}"
    names = (f"{stem}_{n}" if n > 1 else stem for n in itertools.count(1))
    name = next(name for name in names if not {name, f"{name}_backward"} & _given_names)
    _given_names.add(name)
    return name


def _signature(torch: Any, function: Function) -> inspect.Signature:
    """Return the signature, with an annotation wherever it lacks one."""
    signature = inspect.signature(function, eval_str=True)

    def annotation(p: inspect.Parameter) -> Any:
        if p.annotation is not p.empty:
            return p.annotation
        if p.default is None:
            return torch.Tensor | None
        return torch.Tensor if p.default is p.empty else type(p.default)

    parameters = [p.replace(annotation=annotation(p)) for p in signature.parameters.values()]
    result = signature.return_annotation
    if result is signature.empty:
        result = _result_annotation(torch, function)
    return signature.replace(parameters=parameters, return_annotation=result)


def _returned(node: ast.AST) -> Iterator[ast.expr]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Return) and child.value is not None:
            yield child.value
        elif not isinstance(child, ast.FunctionDef | ast.ClassDef | ast.expr):
            yield from _returned(child)


def _result_annotation(torch: Any, function: Function) -> Any:
    node = function_source(inspect.unwrap(function)).node
    values = [node.body] if isinstance(node, ast.Lambda) else list(_returned(node))
    values = [v for v in values if not (isinstance(v, ast.Constant) and v.value is None)]
    for value in values:
        if isinstance(value, ast.Tuple):
            return tuple.__class_getitem__((torch.Tensor,) * len(value.elts))
    return torch.Tensor if values else None


def _written(
    torch: Any, function: Function, signature: inspect.Signature, effects: Effects
) -> tuple[str, ...]:
    written = tuple(
        name
        for name, p in signature.parameters.items()
        if name in effects.written and holds_tensors(torch, p.annotation)
    )
    # torch.compile would drop its calls, so no check of a call could tell.
    if signature.return_annotation is None and (effects.is_partial or not written):
        raise TypeError(
            f"{function.__name__} returns nothing, and its text does not show all that it writes: "
            "name those parameters, as in torch_op(mutates_args=['out'])"
        )
    return written


def _tensors(torch: Any, value: Any) -> Iterator[Any]:
    for item in value if isinstance(value, list | tuple) else (value,):
        if isinstance(item, torch.Tensor) and not item.is_inference():  # Those have no version.
            yield item


def _with_version(torch: Any, value: Any) -> Any:
    """Return, for a tensor that was made in inference mode, an ordinary one over its memory."""
    if isinstance(value, list):
        return [_with_version(torch, item) for item in value]
    if not isinstance(value, torch.Tensor) or not value.is_inference():
        return value
    with torch.inference_mode(False):
        alias = torch.empty(0, dtype=value.dtype, device=value.device)
        layout = value.storage_offset(), value.shape, value.stride()
        return alias.set_(value.untyped_storage(), *layout)


def _without_tensors(torch: Any, value: Any) -> Any:
    """Return the value itself if it holds no tensor, and else its other parts.

    torch.compile plans the memory of its CUDA graphs, and refuses one that keeps a tensor alive.
    """
    if isinstance(getattr(value, "_viewed_array", value), torch.Tensor):
        return None
    if not isinstance(items := unpacked(value), list | tuple):
        return value
    kept = [_without_tensors(torch, item) for item in items]
    return value if all(new is old for new, old in zip(kept, items, strict=True)) else kept


def _define(
    torch: Any,
    name: str,
    function: Function,
    signature: inspect.Signature,
    written: tuple[str, ...] = (),
    fake: Function | None = None,
    is_unsure: bool = False,
) -> Any:
    _given_names.add(name)
    names, select = list(signature.parameters), functools.partial(_without_tensors, torch)

    @functools.wraps(function)
    def checked(*args: Any, **kwargs: Any) -> Any:
        if is_unsure:
            args = tuple(_with_version(torch, arg) for arg in args)
        given = [(n, t) for n, arg in zip(names, args, strict=False) for t in _tensors(torch, arg)]
        versions = [tensor._version for _, tensor in given]
        token = kept_by_graphs.set(select)
        try:
            result = function(*args, **kwargs)
        finally:
            kept_by_graphs.reset(token)
        for (parameter, tensor), version in zip(given, versions, strict=True):
            if tensor._version != version and parameter not in written:
                storage = tensor.untyped_storage()
                if not any(n in written and t.untyped_storage() is storage for n, t in given):
                    raise RuntimeError(
                        f"{name} wrote to {parameter}, and PyTorch was not told that it does: "
                        f"give torch_op mutates_args={[*written, parameter]}, or write to a clone"
                    )
        return result

    def without_launches(*args: Any, **kwargs: Any) -> Any:
        try:
            return dry_run(function, *args, **kwargs)
        except Exception as error:
            error.add_note(
                f"{name} ran on fake tensors, which hold no values, to find the shapes of its "
                "results. If it cannot, give torch_op a fake= function that returns empty results"
            )
            raise

    checked.__signature__ = signature  # type: ignore[attr-defined]
    operator = torch.library.custom_op(name, checked, mutates_args=written)
    if fake is None and signature.return_annotation is None:
        operator.register_fake(lambda *args, **kwargs: None)
    else:
        operator.register_fake(fake or without_launches)
    return operator


torch_op.__module__ = "cuda.core.jit"  # For pickles.
