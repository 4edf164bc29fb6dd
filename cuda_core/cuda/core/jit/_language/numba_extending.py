"""What ``numba.cuda.extending`` is once numba's is replaced, with or without numba installed."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from cuda.core.jit._language import overloads
from cuda.core.jit._language.overloads import BUILDS_LLVM, TARGETS, Overload
from cuda.core.jit.errors import TypingError

_Decorator = Callable[[Any], Any]


def _adding(key: Any, name: str | None, is_method: bool, **options: Any) -> _Decorator:
    options = {"target": "cuda", "prefer_literal": False, "strict": True, **options}

    def register(choose: Any) -> Any:
        if options["target"] in TARGETS:
            overloads.add(Overload(choose, key, name, is_method, options))
        return choose

    return register


def overload(
    func: Any,
    jit_options: Any = None,
    strict: bool = True,
    inline: Any = "never",
    prefer_literal: bool = False,
    target: str = "cuda",
    **kwargs: Any,
) -> _Decorator:
    """Give kernels an implementation of `func`, chosen by the types of its arguments."""
    return _adding(func, None, False, strict=strict, prefer_literal=prefer_literal, target=target)


def overload_method(typ: Any, attr: str, target: str = "cuda", **kwargs: Any) -> _Decorator:
    """Give a type a method."""
    return _adding(typ, attr, True, target=target, **kwargs)


def overload_attribute(typ: Any, attr: str, target: str = "cuda", **kwargs: Any) -> _Decorator:
    """Give a type an attribute."""
    return _adding(typ, attr, False, target=target, **kwargs)


def register_jitable(*args: Any, **kwargs: Any) -> Any:
    """Let kernels call a Python function, which they can do anyway unless it has an overload."""

    def register(function: Any) -> Any:
        _adding(function, None, False, strict=False)(lambda *_, **__: function)
        return function

    return register(*args) if args else register


def is_jitted(function: object) -> bool:
    """Say whether a ``jit`` decorator made the object."""
    return hasattr(function, "py_func")


# A package may define such things on import and never use them in a kernel, so that must work.


def intrinsic(*args: Any, **kwargs: Any) -> Any:
    """Return a function that kernels refuse to call."""

    def refused(define: Any) -> Any:
        @functools.wraps(define)
        def call(*args: Any, **kwargs: Any) -> Any:
            raise TypingError(f"numba's @intrinsic {define.__name__} {BUILDS_LLVM}")

        return type_callable(call)(call)

    return refused(*args) if args else refused


def type_callable(func: Any) -> _Decorator:
    """Have kernels refuse `func` where nothing else implements it."""
    if callable(func):
        _adding(func, None, False, target="generic")(overloads.lowered_by_hand(func))
    return lambda typer: typer


def _unused(*args: Any, **kwargs: Any) -> _Decorator:
    """Take a part of a lowering, which is never run."""
    return lambda function: function


lower_builtin = lower_cast = lower_getattr = lower_getattr_generic = _unused
lower_setattr = lower_setattr_generic = make_attribute_wrapper = register_model = _unused
box = unbox = reflect = overload_classmethod = _unused

#: What numba's CPU side has too, where it is installed.
_SHARED = ("models", "core_models", "typeof_impl", "as_numba_type", "NativeValue", "types")


def __getattr__(name: str) -> Any:
    if name in _SHARED:
        try:
            from numba.core import extending
        except ImportError:
            pass
        else:
            return getattr(extending, name.removeprefix("core_"))
    if name.startswith("__"):
        raise AttributeError(name)
    raise AttributeError(f"numba.cuda.extending.{name} is for code that {BUILDS_LLVM}")
