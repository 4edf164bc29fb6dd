"""`autotune`, and the kernel that it returns."""

from __future__ import annotations

import contextlib
import functools
import inspect
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NoReturn

from cuda.core import CUDAWarning
from cuda.core.jit import _pickling, _warnings, config
from cuda.core.jit._dispatch import hooks, staging
from cuda.core.jit._dispatch.binding import Binder, ConstReader
from cuda.core.jit._dispatch.choices import Choices
from cuda.core.jit._dispatch.dispatcher import Dispatcher
from cuda.core.jit._dispatch.launcher import Launch
from cuda.core.jit._dispatch.tuned_launcher import TunedLauncher
from cuda.core.jit._targets.selection import refuse_if_disabled, target_of
from cuda.core.jit._tuning import search, space, store
from cuda.core.jit._tuning.case import Case, Decision, Variant
from cuda.core.jit._tuning.space import ByName, Configuration, configurations
from cuda.core.jit._tuning.timings import Search, Searches, Timing
from cuda.core.jit._typing.const_parameters import ConstParameter, const_parameters
from cuda.core.jit._typing.const_signatures import ANY, spread
from cuda.core.jit.types import Signature, Type

Function = Callable[..., Any]
Space = Mapping[str, Sequence[Any]]

_DEVICE_ATTRIBUTES = "COMPUTE_CAPABILITY_MAJOR", "COMPUTE_CAPABILITY_MINOR", "MULTIPROCESSOR_COUNT"


def autotune(
    space: Space | Sequence[Space],
    *,
    launch: Function | None = None,
    where: Function | None = None,
    key: Sequence[str] | Function | None = None,
    restore: Function | None = None,
    verbose: bool = False,
) -> Callable[[Any], TunedKernel]:
    """Time a kernel with each value of its `Const` parameters, and launch the fastest from then on.

    Write it above ``@cuda.jit``. Each function here is called with those of the kernel's arguments
    and of the searched values that it has parameters for.

    Args:
        space: The values to try for each name, in every combination; or a list of such dicts.
        launch: Returns (grid, block) or (grid, block, shared bytes). Then call the kernel with no
            brackets. `space` may have names that only this function takes.
        where: Says whether a combination is to be tried.
        key: What the best values depend on, in place of the sizes of all the arrays: a list of
            parameters, whose sizes count, or a function that returns numbers or strings.
        restore: Returns a list of more arrays to restore, which the kernel reaches by address.
        verbose: Print the timings of each search.
    """
    options = dict(launch=launch, where=where, key=key, restore=restore, verbose=verbose)  # noqa: C408
    return functools.partial(TunedKernel, tried=configurations(space), options=options)


autotune.__module__ = "cuda.core.jit"  # Pickles name it.


def _type_of(constant: ConstParameter, given: Any) -> Type:
    return ANY if given is ANY else constant.type_of(given)


class TunedKernel(TunedLauncher):
    """What `autotune` returns. A searched parameter that is given a value keeps that value.

    Attributes:
        kernel: The kernel that it launches, whose other attributes it has too.
    """

    __name__: str
    kernel: Any  # type: ignore[misc]
    _hooks: hooks.Hooks | None
    __iter__ = None

    def __init__(self, kernel: Any, tried: list[Configuration], options: dict[str, Any]) -> None:
        if not isinstance(kernel, Dispatcher) or kernel._options.device:
            raise TypeError(f"autotune takes a kernel: write it above @cuda.jit. Got {kernel!r}")
        super().__init__(kernel, options["launch"] is not None)
        functools.update_wrapper(self, kernel.py_func, updated=())
        self._given, self._searched = options, list(tried[0])
        self._parameters = kernel._signature.parameters
        self._read_functions(options)
        self._tried = self._checked(tried)
        self._leave_open()
        self._lock = threading.RLock()
        self._forget()

    def _read_functions(self, options: dict[str, Any]) -> None:
        fixed = [name for name in self._parameters if name not in self._searched]
        known = dict.fromkeys(("launch", "where"), (*fixed, *self._searched))
        self._sized = None
        if isinstance(options["key"], list | tuple):
            self._sized = space.checked_names("key", options["key"], fixed)
            options = options | {"key": None}
        self._functions = {
            role: ByName(role, options[role], known.get(role, fixed))
            for role in ("launch", "where", "key", "restore")
            if options[role] is not None
        }

    def _checked(self, tried: list[Configuration]) -> list[Configuration]:
        """Return the configurations, with those first that agree with the kernel's defaults."""
        constants, shaper = const_parameters(self.kernel.py_func), self._functions.get("launch")
        defaults = {}
        for name in self._searched:
            found = self._parameters.get(name)
            if found and name in constants and found.kind is not found.VAR_POSITIONAL:
                for configuration in tried:
                    constants[name].type_of(configuration[name])
                defaults[name] = repr(found.default)
            elif found is not None:
                raise TypeError(
                    f"autotune searches Const parameters: annotate {name} of {self.__name__}, as "
                    f"in {name}: cuda.Const[int]"
                )
            elif shaper is None or name not in shaper.names:
                raise TypeError(
                    f"{name} is a parameter neither of {self.__name__} nor of a launch= function. "
                    f"Its Const parameters are: {', '.join(constants) or 'none'}"
                )
        return sorted(tried, key=lambda each: sum(repr(each[n]) != v for n, v in defaults.items()))

    def _leave_open(self) -> None:
        """Make ANY the default of each searched parameter, for the C half and for `_bind`."""
        kernel = self.kernel
        defaults = {n: p.default for n, p in self._parameters.items() if p.default is not p.empty}
        self._defaults = defaults | {n: ANY for n in self._searched if n in self._parameters}
        code = kernel.py_func.__code__
        outline: Any = SimpleNamespace(
            __code__=code, __defaults__=(), __kwdefaults__=self._defaults
        )
        self._binder, self._arity, self._weak = Binder(outline), kernel._arity, kernel._weak
        self._readers_for = functools.cache(self._new_readers)
        self._readers = self._readers_for(len(kernel._readers))
        if kernel._hooks is not None and kernel.extensions:
            self._own_hooks()

    def _constants_for(self, count: int) -> tuple[ConstParameter | None, ...]:
        return self.kernel._constants.by_position(count) if self.kernel._constants else ()

    def _new_readers(self, count: int) -> tuple[ConstReader | None, ...]:
        constants = self._constants_for(count)
        return tuple(c and ConstReader(functools.partial(_type_of, c)) for c in constants)

    def _forget(self) -> None:
        self._choices, self._trial_kernel = Choices(), search.TrialKernel(self.kernel)
        self._searches: dict[object, tuple[Search, int]] = {}

    # What the C half calls.

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        left_out = {}
        for at, (name, p) in enumerate(self._parameters.items()):
            if self._defaults.get(name) is ANY and (at >= len(args) or p.kind is p.KEYWORD_ONLY):
                left_out[name] = ANY
        return self.kernel._bind(args, left_out | kwargs)

    def _stage(self, launch: Launch, args: tuple[Any, ...]) -> None:
        # No variant is chosen yet, so the copies must suit any: they overlap as on the host.
        def any_variant(staged: tuple[Any, ...]) -> Any:
            return SimpleNamespace(read_first=frozenset, sees_layout=_Every(not self._declared))

        with hooks.under_way(launch, args):
            if constants := self._constants_for(len(args)):
                pairs = zip(constants, args, strict=True)
                args = tuple(_type_of(c, arg) if c else arg for c, arg in pairs)
            staging.launch_with_copies(launch, args, any_variant)

    def _own_hooks(self) -> hooks.Hooks:
        if self._hooks is None:
            self._hooks = hooks.Hooks()
            self._hooks.extensions = self.kernel.extensions
        return self._hooks

    def _refuse_call(self) -> NoReturn:
        raise ValueError(
            f"Kernel launch configuration was not specified: write "
            f"{self.__name__}[blocks, threads](...), or give autotune a launch= function"
        )

    def _decide(self, *facts: Any) -> Decision:
        """Choose for a launch whose types or sizes are new, with a search if there must be one."""
        refuse_if_disabled()
        case = Case(*facts)
        if "launch" in self._functions and (case.launch.blockdim or not case.launch.griddim):
            raise TypeError(
                f"the launch= function gives {self.__name__} its shape: write {self.__name__}(...) "
                f"or {self.__name__}.on(stream)(...). For another shape, use its .kernel"
            )
        with hooks.under_way(case.launch, case.args):
            values = self._by_name(case.launch.args)
            named = [name for function in self._functions.values() for name in function.names]
            by_class = self._size_slots(case)
            sizes = tuple(space.size_class(case.slots[slot]) for slot in by_class)
            if "key" in self._functions:
                sizes = (self._functions["key"](values),)
            variant, is_final = self._choose(case, values, sizes)
        by_value = case.values(self._positions(named, case))
        shaped = None
        if variant.shape is not None:
            shaped = variant.launch_of(self.kernel, case._replace(stream=None))
        pairs = zip(case.argtypes, variant.argtypes, strict=True)
        return Decision(
            constants=tuple(chosen for given, chosen in pairs if given is ANY),
            launch=shaped,
            by_class=sorted(set(by_class).difference(by_value)),
            by_value=by_value,
            is_final=is_final,
            held=case.argtypes,
        )

    # Choosing.

    def _names_by_position(self, count: int) -> list[str]:
        return [p.name for p in spread(self._parameters.values(), count)]

    def _positions(self, names: Sequence[str], case: Case) -> list[int]:
        return [at for at, n in enumerate(self._names_by_position(len(case.args))) if n in names]

    def _by_name(self, args: Any) -> dict[str, Any]:
        """Return the arguments that the user gave, with a tuple for ``*args``."""
        found: dict[str, Any] = dict.fromkeys(self._parameters, ())
        for name, arg in zip(self._names_by_position(len(args)), args, strict=True):
            value = arg.value if isinstance(arg, staging.InOut) else arg
            is_star = self._parameters[name].kind is inspect.Parameter.VAR_POSITIONAL
            found[name] = (*found[name], value) if is_star else value
        return {name: value for name, value in found.items() if value is not ANY}

    def _size_slots(self, case: Case) -> list[int]:
        if "key" in self._functions:
            return []
        if self._sized is not None:
            positions = self._positions(self._sized, case)
            return case.extents(positions) + case.integers(positions)
        # Most integers are offsets, seeds or steps, but not one that decides the launch's shape.
        shaping = self._functions["launch"].names if "launch" in self._functions else []
        return case.extents(range(len(case.args))) + case.integers(self._positions(shaping, case))

    def _allowed(self, values: dict[str, Any]) -> list[Configuration]:
        """Return the configurations that `where` accepts, with the values that the user gave."""
        tried, where = self._tried, self._functions.get("where")
        if given := {name: values[name] for name in self._searched if name in values}:
            tried = [each for each in tried if given.items() <= each.items()] or tried
            tried = list({store.key_for(each | given): each | given for each in tried}.values())
        allowed = [each for each in tried if where is None or where(values | each)]
        if not allowed:
            raise ValueError(
                f"the where= function accepts none of the {len(tried)} variants of {self.__name__}"
            )
        return allowed

    def _variant(self, case: Case, values: dict[str, Any], chosen: Configuration) -> Variant:
        args, argtypes = list(case.args), list(case.argtypes)
        for at, constant in enumerate(self._constants_for(len(args))):
            if constant and argtypes[at] is ANY:
                args[at] = argtypes[at] = constant.type_of(chosen[constant.name])
        shape = None
        if "launch" in self._functions:
            shape = self._functions["launch"](values | chosen)
            if not isinstance(shape, tuple | list) or len(shape) not in (2, 3):
                raise TypeError(
                    "the launch= function must return (grid, block) or (grid, block, shared "
                    f"bytes), got {shape!r:.80}"
                )
            shape = (*shape, 0)[:3]
        return Variant(chosen, tuple(args), tuple(argtypes), shape)

    def _choose(self, case: Case, values: dict[str, Any], sizes: Any) -> tuple[Variant, bool]:
        """Return the variant, and whether it is more than a guess."""
        allowed = self._allowed(values)
        variant = functools.partial(self._variant, case, values)
        shape = case.shape_class() if self._sized is None and "key" not in self._functions else ()
        conditions = case.argtypes, sizes, shape or case.launch._shape[2:], config.CHECK
        # `where` may accept others at another size in the same class.
        identity = case.device, conditions, tuple(map(space.describe, allowed))
        if identity not in self._searches:
            variants = [variant(each) for each in allowed]
            title = self._title(case, sizes)
            with contextlib.nullcontext() if case.is_captured else self._lock:
                if identity not in self._searches:
                    key = self._disk_key(case, conditions, allowed)
                    stored = self._stored(case, variants, key)
                    if stored is None and case.is_captured:
                        return self._guess(case, variants), False
                    timings = stored or self._search(case, values, variants, key)
                    self._note(identity, title, timings, was_stored=stored is not None)
        return variant(allowed[self._searches[identity][1]]), True

    def _device(self, case: Case) -> tuple[Any, ...]:
        target = target_of(case.device)
        device = max(case.device, 0)
        figures = [target.device_attribute(device, name) for name in _DEVICE_ATTRIBUTES]
        return target.device_name(device), *figures

    def _title(self, case: Case, sizes: Any) -> str:
        signature = Signature(None, tuple(t for t in case.argtypes if t is not ANY))
        what = f"key {sizes[0]!r}" if "key" in self._functions else f"sizes up to {list(sizes)}"
        return f"{self.__name__}{signature} on {self._device(case)[0]}, {what}"

    def _disk_key(self, case: Case, conditions: Any, allowed: list[Configuration]) -> str | None:
        if not self.kernel._options.cache:
            return None
        shaper, options = self._given["launch"], vars(self.kernel._options) | {"link": ()}
        return store.key_for(self.kernel, options, shaper, allowed, self._device(case), conditions)

    def _digest(self, case: Case, variant: Variant) -> str:
        return store.digest_of(search.lowered(variant.launch_of(self.kernel, case), variant))

    def _stored(self, case: Case, variants: list[Variant], key: str | None) -> list[Timing] | None:
        if key and (entry := store.load(key, [variant.configuration for variant in variants])):
            code, timings = entry
            with contextlib.suppress(*search.REFUSALS):
                if code == self._digest(case, variants[_fastest(timings)]):
                    return timings
        return None

    def _search(
        self, case: Case, values: dict[str, Any], variants: list[Variant], key: str | None
    ) -> list[Timing]:
        others = self._functions["restore"](values) if "restore" in self._functions else None
        if "restore" in self._functions and not isinstance(others, list | tuple):
            raise TypeError(f"restore must return a list of arrays, got {type(others).__name__}")
        timings = search.search(self._trial_kernel, case, variants, others)
        if key:
            store.save(key, self._digest(case, variants[_fastest(timings)]), timings)
        return timings

    def _guess(self, case: Case, variants: list[Variant]) -> Variant:
        """Return the first variant that compiles, and that is not too large."""
        errors: dict[int, Exception] = {}
        for index, variant in enumerate(variants):
            try:
                launch = variant.launch_of(self.kernel, case)
                search.build(launch, search.lowered(launch, variant), case)
            except search.REFUSALS as error:
                errors[index] = error
                continue
            if len(variants) > 1:
                _warnings.warn(
                    f"{self.__name__} is not tuned for these arguments, and a capture allows no "
                    f"search, so it runs with {space.describe(variant.configuration)}. Launch it "
                    "once before the capture",
                    CUDAWarning,
                )
            return variant
        raise search.none_works(variants, errors)

    def _note(self, identity: object, title: str, timings: list[Timing], was_stored: bool) -> None:
        found = Search(title, tuple(sorted(timings, key=_rank)), was_stored)
        self._searches[identity] = found, _fastest(timings)
        if self._given["verbose"]:
            print(found)

    # For users.

    @property
    def searches(self) -> Searches:
        """The timings for each device, list of types and size class so far. Print it."""
        return Searches(found for found, _ in list(self._searches.values()))

    @property
    def best(self) -> dict[str, Any] | None:
        """The values that the latest search chose; None before the first."""
        return self.searches[-1].best if self._searches else None

    @property
    def extensions(self) -> list[Any]:
        """Those of the kernel. They run once for each launch, and not for its trials."""
        return self._own_hooks().extensions

    def configure(self, griddim: Any, blockdim: Any, stream: Any = 0, sharedmem: int = 0) -> Launch:
        """The same as ``kernel[griddim, blockdim, stream, sharedmem]``."""
        return self[griddim, blockdim, stream, sharedmem]

    def recompile(self) -> None:
        """Forget what was compiled and chosen. Stored timings still serve code that is the same."""
        with self._lock:
            self.kernel.recompile()
            self._forget()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "_jit_definition" or self.kernel is None:
            raise AttributeError(f"a tuned kernel has no attribute {name!r}")
        return getattr(self.kernel, name)

    def __repr__(self) -> str:
        return f"<tuned kernel {self.__name__}>"

    def __reduce__(self) -> tuple[Any, ...]:
        tried = [{name: [value] for name, value in each.items()} for each in self._tried]
        state = (
            _pickling.TUNED_FORMAT_VERSION,
            autotune,
            self._given | {"space": tried},
            self.kernel,
        )
        # Inside a kernel's own kind of pickle, where the user's functions go by value too.
        return _pickling.reduce_dispatcher(_Recipe(state))

    def __deepcopy__(self, memo: object = None) -> TunedKernel:
        return self

    __copy__ = __deepcopy__


class _Recipe:
    def __init__(self, state: tuple[Any, ...]) -> None:
        self._state = state

    def __reduce__(self) -> tuple[Any, ...]:
        return _pickling._unpickle_tuned, self._state


class _Every:
    """A set of all paths, or of none."""

    def __init__(self, has_all: bool) -> None:
        self._has_all = has_all

    def __contains__(self, path: object) -> bool:
        return self._has_all


def _rank(timing: Timing) -> float:
    return math.inf if timing.seconds is None else timing.seconds


def _fastest(timings: list[Timing]) -> int:
    return min(range(len(timings)), key=lambda index: _rank(timings[index]))
