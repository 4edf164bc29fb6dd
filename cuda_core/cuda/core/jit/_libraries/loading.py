"""`load_library`, and the kernels that it gives."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NoReturn

from cuda.core import Device
from cuda.core.jit import types
from cuda.core.jit._dispatch import staging
from cuda.core.jit._dispatch.arguments import argument_types
from cuda.core.jit._dispatch.binding import Binder, ConstReader
from cuda.core.jit._dispatch.dispatcher import Types, bound_arguments
from cuda.core.jit._dispatch.launch_plan import Plan
from cuda.core.jit._dispatch.launcher import Launch, Launcher
from cuda.core.jit._dispatch.plans import Callee, Places, make_plan
from cuda.core.jit._libraries import container
from cuda.core.jit._libraries.portable import (
    Named,
    constant_label,
    decode_type,
    decode_value,
    portable,
)
from cuda.core.jit._libraries.stored import Variant
from cuda.core.jit._runtime.storage import CPU_TARGET
from cuda.core.jit._targets.cuda.preloading import preloader
from cuda.core.jit._targets.options import JitOptions
from cuda.core.jit._targets.selection import refuse_if_disabled
from cuda.core.jit._typing import ranking
from cuda.core.jit._typing.const_signatures import spread
from cuda.core.jit.types import Signature, Type

_P = inspect.Parameter
_POSITIONAL = _P.POSITIONAL_ONLY, _P.POSITIONAL_OR_KEYWORD


def load_library(path: str | os.PathLike[str]) -> Library:
    """Read a file that `export_library` wrote. Launch with ``library.name[grid, block](...)``.

    This needs no GPU, and a launch needs only the driver. A damaged file is a ValueError.
    """
    preloader.cancel()  # The program may have defined kernels that it never compiles.
    file = container.as_path(path)
    index, images = container.read(file)
    try:
        kernels = {n: LoadedKernel(n, data, images, file) for n, data in index["kernels"].items()}
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise container.damaged(file, f"its index cannot be read ({error!r})") from None
    return Library(file, kernels)


load_library.__module__ = "cuda.core.jit"


class Library:
    """Kernels by name, as attributes and as items. Iterating gives the names. Print it."""

    def __init__(self, path: Path, kernels: dict[str, LoadedKernel]) -> None:
        vars(self).update(kernels)
        self.__path, self.__kernels = path, kernels

    def __missing(self, name: str) -> str:
        return f"{self.__path} has no kernel {name!r}. It has: {', '.join(self)}"

    def __getattr__(self, name: str) -> LoadedKernel:
        raise AttributeError(name if name.startswith("_") else self.__missing(name))

    def __getitem__(self, name: str) -> LoadedKernel:
        if name not in self.__kernels:
            raise KeyError(self.__missing(name))
        return self.__kernels[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.__kernels)

    def __len__(self) -> int:
        return len(self.__kernels)

    def __repr__(self) -> str:
        contents = (kernel._contents() for kernel in self.__kernels.values())
        return "\n".join([f"<library {self.__path}>", *contents])

    def __reduce__(self) -> NoReturn:
        raise TypeError("a library cannot be pickled: call load_library in the other process")


def _constant_type(given: Any) -> Type:
    if given is None or given is types.none:
        return types.none
    return given if isinstance(given, Named) else Named(constant_label(given, False))


def _parameter(data: dict[str, Any]) -> inspect.Parameter:
    default = decode_value(data["default"]) if "default" in data else _P.empty
    return _P(data["name"], getattr(_P, data["kind"]), default=default)


def _outline(parameters: list[inspect.Parameter]) -> Any:
    """Return what a Binder reads of a function."""
    kinds = [p.kind for p in parameters]
    code = SimpleNamespace(
        co_varnames=[p.name for p in parameters if p.kind is not _P.VAR_POSITIONAL],
        co_argcount=sum(map(kinds.count, _POSITIONAL)),
        co_posonlyargcount=kinds.count(_P.POSITIONAL_ONLY),
        co_kwonlyargcount=kinds.count(_P.KEYWORD_ONLY),
        co_flags=inspect.CO_VARARGS if _P.VAR_POSITIONAL in kinds else 0,
    )
    defaults = {p.name: p.default for p in parameters if p.default is not _P.empty}
    return SimpleNamespace(__code__=code, __defaults__=(), __kwdefaults__=defaults)


def _takes(declared: Types, given: Types) -> bool:
    """Say whether code for these types can take those, whose alignment the ranking ignores."""
    return ranking.fits(given, declared) and all(map(_is_aligned_for, declared, given))


def _is_aligned_for(declared: Type, given: Type) -> bool:
    match declared:
        case types.Optional():
            return _is_aligned_for(declared.type, given)
        case types.Array() | types.Record():
            return getattr(given, "aligned", True) or not declared.aligned
    return all(map(_is_aligned_for, getattr(declared, "types", ()), getattr(given, "types", ())))


def _listed(items: Iterable[Any]) -> str:
    return ", ".join(dict.fromkeys(map(str, items)))


def _archs(variants: list[Variant]) -> str:
    cubins = [variant.arch_name for variant in variants if variant.cubin]
    oldest = min((variant.arch for variant in variants if variant.ptx), default=None)
    return _listed([*cubins, f"PTX for sm_{oldest} and later" if oldest else "no PTX"])


def _blocks(variants: list[Variant]) -> str:
    return _listed(filter(None, (variant.compiled.assumes.get("block") for variant in variants)))


class LoadedKernel(Launcher):
    """A kernel of a library. It launches as one with declared signatures does."""

    __iter__ = None

    def __init__(self, name: str, data: dict[str, Any], images: list[bytes], path: Path) -> None:
        self.__name__, self.__doc__, self._path = name, data["doc"], path
        self._parameters = list(map(_parameter, data["parameters"]))
        self._signature = inspect.Signature(self._parameters)
        self._constants = {each["name"] for each in data["parameters"] if each["constant"]}
        options = JitOptions(
            shared_memory_carveout=data["carveout"], max_registers=data["max_registers"]
        )
        self._variants = {
            Signature(None, tuple(map(decode_type, each["arguments"]))): [
                Variant(variant, images, options) for variant in each["variants"]
            ]
            for each in data["signatures"]
        }
        positional = [p.name for p in self._parameters if p.kind in _POSITIONAL]
        self._callee = Callee(name, positional, data["debug"])
        self._arity = len(positional) if len(positional) == len(self._parameters) else -1
        self._binder, self._weak = Binder(_outline(self._parameters)), data["weak_literals"]
        self._readers_for = functools.cache(self._new_readers)
        self._readers = self._readers_for(len(self._parameters))

    def _are_constant(self, count: int) -> list[bool]:
        return [p.name in self._constants for p in spread(self._parameters, count)]

    def _new_readers(self, count: int) -> tuple[ConstReader | None, ...]:
        found = self._are_constant(count) if self._constants else ()
        return tuple(ConstReader(_constant_type) if is_constant else None for is_constant in found)

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        return bound_arguments(self.__name__, self._signature, args, kwargs)

    def _stage(self, launch: Launch, args: tuple[Any, ...]) -> None:
        def compiled_for(staged: tuple[Any, ...]) -> Any:
            pairs = [(arg, isinstance(arg, Named)) for arg in staged]
            found = argument_types(tuple(None if named else x for x, named in pairs), self._weak)
            argtypes = [x if named else t for (x, named), t in zip(pairs, found, strict=True)]
            safe = frozenset.intersection(*(v.compiled.read_first() for v in self._for(argtypes)))
            return SimpleNamespace(read_first=lambda: safe, sees_layout=frozenset())

        pairs = zip(self._are_constant(len(args)), args, strict=True)
        args = tuple(_constant_type(x) if named and x is not None else x for named, x in pairs)
        staging.launch_with_copies(launch, args, compiled_for)

    def _for(self, argtypes: Iterable[Type]) -> list[Variant]:
        """Return the variants that take these types, of the signature that fits them best."""
        given = tuple(map(portable, argtypes))
        best = ranking.mildest(given, [s for s in self._variants if _takes(s.args, given)])
        if best is None:
            raise TypeError(
                f"No matching definition for argument type(s) {', '.join(map(str, given))}. "
                f"Convert the arguments, or export that signature too. {self._path} has:\n"
                f"{self._contents()}"
            )
        return [v for v in self._variants[best] if _takes(v.compiled.signature.args, given)]

    def _plan_launch(
        self, launch: Launch, _: Any, argtypes: Types, places: Places, device: int, is_large: bool
    ) -> Plan:
        refuse_if_disabled()
        variants = self._for(argtypes)
        if device == CPU_TARGET:
            raise RuntimeError(
                f"{self._path} has code for GPUs only ({_archs(variants)}), and this is the CPU "
                f"target: launch {self.__name__} from its source"
            )
        arch = int(Device(device).arch)
        runnable = [variant for variant in variants if variant.runs_on(arch)]
        if not runnable:
            raise RuntimeError(
                f"{self._path} has no code of {self.__name__} for this card, which is sm_{arch}. "
                f"It has {_archs(variants)}. Export it with sm_{arch} among the archs"
            )
        wanted = launch.blockdim  # None leaves it to `forall`.
        shaped = [
            v for v in runnable if not wanted or v.compiled.assumes.get("block", wanted) == wanted
        ]
        if not shaped:
            raise ValueError(
                f"{self._path} has {self.__name__} for the blocks {_blocks(runnable)}, and got "
                f"{wanted}. Launch with one of those, or export it with blocks="
            )
        # Of equals the first wins, and that is the one for contiguous arrays and small launches.
        chosen = max(
            (variant for variant in shaped if variant.is_large or not is_large),
            key=lambda variant: (variant.has_cubin_for(arch), variant.arch),
        )
        return make_plan(self._callee, chosen.code, argtypes, places, device)

    def _contents(self) -> str:
        lines = []
        for signature, variants in self._variants.items():
            blocks = f"; blocks {_blocks(variants)}" if _blocks(variants) else ""
            lines.append(f"  {self.__name__}{signature}: {_archs(variants)}{blocks}")
        return "\n".join(lines)

    @property
    def signatures(self) -> list[Types]:
        """The argument types that it was exported for."""
        return [signature.args for signature in self._variants]

    def configure(self, griddim: Any, blockdim: Any, stream: Any = 0, sharedmem: int = 0) -> Launch:
        """The same as ``kernel[griddim, blockdim, stream, sharedmem]``."""
        return self[griddim, blockdim, stream, sharedmem]

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise ValueError(
            f"Kernel launch configuration was not specified: write "
            f"{self.__name__}[blocks, threads](...)"
        )

    def __repr__(self) -> str:
        return f"<kernel {self.__name__} of {self._path}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a library's kernel cannot be pickled: call load_library in each process")
