"""What ``@cuda.jit`` returns: a function that is compiled for the types that it is given."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import inspect
import math
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import IO, TYPE_CHECKING, Any, NoReturn

from cuda.core import Kernel
from cuda.core.jit import _pickling, config, types
from cuda.core.jit._compiler import Compiled, Definition, LaunchFacts
from cuda.core.jit._compiler.frontend import source
from cuda.core.jit._compiler.limits import NeedsLaunch
from cuda.core.jit._dispatch import hooks, staging
from cuda.core.jit._dispatch.arguments import argument_types
from cuda.core.jit._dispatch.binding import Binder, ConstReader
from cuda.core.jit._dispatch.facts import facts_for
from cuda.core.jit._dispatch.launch_plan import Plan
from cuda.core.jit._dispatch.launcher import Launch, Launcher
from cuda.core.jit._dispatch.plans import Callee, Code, Places, make_plan
from cuda.core.jit._refusals import DeviceFunctionError
from cuda.core.jit._targets import module_callbacks
from cuda.core.jit._targets.options import JitOptions
from cuda.core.jit._targets.selection import current_target, refuse_if_disabled, target_of
from cuda.core.jit._typing import ranking
from cuda.core.jit._typing.annotations import signature_of
from cuda.core.jit._typing.const_parameters import const_parameters
from cuda.core.jit._typing.const_signatures import ConstSignatures
from cuda.core.jit._typing.signatures import as_signature
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Signature, Type

if TYPE_CHECKING:
    from cuda.core.jit._dispatch.report import Reports
    from cuda.core.jit._dispatch.specialization import Specialization

Types = tuple[Type, ...]


def kernel_signature(given: Any) -> Signature:
    """Return a user's signature for a kernel, which has no result."""
    signature = as_signature(given)
    if signature.return_type not in (None, types.none):
        raise TypeError(
            f"a kernel must have a void return type, got {signature}: "
            "for a device function, pass device=True"
        )
    return signature


def const_signatures(py_func: Callable[..., Any]) -> ConstSignatures | None:
    """Return what reads the function's signatures, if it has Const parameters."""
    constants = const_parameters(py_func)
    return ConstSignatures(py_func, constants) if constants else None


def bound_arguments(
    name: str, signature: inspect.Signature, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Any, ...]:
    """Return the arguments in the order of the parameters, defaults included."""
    try:
        bound = signature.bind(*args, **kwargs)
    except TypeError as error:
        raise TypeError(
            f"{name}{signature} takes {len(signature.parameters)} "
            f"arguments, and was given {len(args) + len(kwargs)}: {error}"
        ) from None
    bound.apply_defaults()
    return (*bound.args, *bound.kwargs.values())


def _for_each(get: Callable[[Specialization], Any], what: str, is_figure: bool = True) -> Any:
    def method(self: Dispatcher, signature: Any = None) -> Any:
        if signature is not None:
            return get(self._overload(signature))
        if is_figure and self.specialized and any(self._declared_exactly()):
            return get(self._overload(self._declared[0]))
        if self._options.device:  # Its declared signatures are not compiled until now.
            for declared in self._declared:
                self._overload(declared)
        return {argtypes: get(overload) for argtypes, overload in self.overloads.items()}

    method.__doc__ = f"Return {what} for a signature, or a dict of it for all that are compiled."
    return method


class Dispatcher(Launcher):
    """A kernel or device function. Launch it with ``kernel[grid, block](*arguments)``.

    Attributes:
        py_func: The Python function.
        specialized: Whether it has exactly one signature, not in a list, or came from `specialize`.
    """

    __name__: str
    _hooks: hooks.Hooks | None

    def __init__(
        self,
        py_func: Callable[..., Any],
        signatures: tuple[Signature, ...],
        options: JitOptions,
        specialized: bool = False,
    ) -> None:
        functools.update_wrapper(self, py_func, updated=())
        source.remember(py_func)
        self.py_func, self.specialized = py_func, specialized
        self._constants = constants = const_signatures(py_func)
        self._declared = tuple(map(constants.read, signatures)) if constants else signatures
        self._options = options
        self._specializations: dict[tuple[Types, bool | None], list[Specialization]] = {}
        self._overloads: dict[Types, Specialization] = {}
        self._built_on: set[int] = set()
        self._lock = threading.RLock()
        self._weak = options.literals == "weak"
        code = py_func.__code__
        has_star = bool(code.co_flags & inspect.CO_VARARGS)
        self._arity = -1 if has_star or code.co_kwonlyargcount else code.co_argcount
        self._binder = Binder(py_func)
        self._readers_by_count: dict[int, tuple[ConstReader | None, ...]] = {}
        self._readers = self._readers_for(code.co_argcount + has_star + code.co_kwonlyargcount)

    def _readers_for(self, count: int) -> tuple[ConstReader | None, ...]:
        """Return what the C half reads the Const arguments with, among that many."""
        if count not in self._readers_by_count:
            found = self._constants.by_position(count) if self._constants else ()
            self._readers_by_count[count] = tuple(c and ConstReader(c.type_of) for c in found)
        return self._readers_by_count[count]

    def _argument_types(self, args: tuple[Any, ...]) -> Types:
        if not self._constants:
            return argument_types(args, self._weak)
        pairs = list(zip(self._constants.by_position(len(args)), args, strict=True))
        found = argument_types(tuple(None if c else arg for c, arg in pairs), self._weak)
        return tuple(c.type_of(arg) if c else t for (c, arg), t in zip(pairs, found, strict=True))

    def _read(self, signature: Any) -> Signature:
        return self._constants.exact(signature) if self._constants else as_signature(signature)

    def _declared_exactly(self) -> Iterator[Signature]:
        """Yield the declared signatures, less those that leave the value of a Const open."""
        for signature in self._declared:
            if self._constants is None:
                yield signature
                continue
            with contextlib.suppress(LookupError):
                yield Signature(None, self._constants.with_defaults(signature.args))

    @property
    def _jit_definition(self) -> Definition:
        """What a call compiles. It is no attribute, which ``functools.wraps`` would copy."""
        options = self._options.for_compiler(outermost=False)
        # numba puts such a body in its caller before it types either, so nothing is converted.
        signatures = () if self._options.inline == "always" else self._declared
        return Definition(self.py_func, options, signatures, self._options.link)

    def _compile_declared(self) -> None:
        """Check the declared signatures, and read globals, now. This never starts the driver."""
        for signature in self._declared_exactly():
            with contextlib.suppress(NeedsLaunch):  # Then its first launch compiles it.
                self._specialization(signature.args, may_start=False)
                self._overloads[signature.args] = self._usual(signature, may_start=False)
        if self._declared:
            for device in current_target().devices_to_build_for(may_start=False):
                self._build_all(device)

    def _compile(self, definition: Definition, argtypes: Types) -> Specialization:
        from cuda.core.jit._dispatch.specialization import Specialization  # It loads the toolchain.

        return Specialization(definition, argtypes, self._options)

    def _specialization(self, argtypes: Types, may_start: bool = True) -> Specialization:
        options, facts = self._options.for_compiler(outermost=True), facts_for(self, may_start)
        with self._lock:
            known = self._specializations.get(key := (argtypes, options.nrt), [])
            found = next((each for each in reversed(known) if each._suits(facts)), None)
            if found is None:
                hooks.note_compile(self)
                definition = Definition(self.py_func, options, link=self._options.link, facts=facts)
                found = self._compile(definition, argtypes)
                found.launch_config_sensitive = bool(self._hooks and self._hooks.by_shape)
                self._specializations[key] = [*known, found]
            return found

    def _usual(self, signature: Signature, may_start: bool = True) -> Specialization:
        try:
            return self._specialization(tuple(map(ranking.contiguous, signature.args)), may_start)
        except TypingError:
            return self._specialization(signature.args, may_start)

    def _build_all(self, device: int) -> None:
        target = target_of(device)
        facts = facts_for(self)._replace(block=None)
        suitable = (found for found in self.overloads.values() if found._suits(facts))
        target.load_all([found._on(target) for found in suitable], device)
        self._built_on.add(device)

    def _resolve(self, argtypes: Types) -> Specialization:
        """Return what a launch with arguments of these types runs."""
        if self._options.device:
            raise DeviceFunctionError(
                f"{self.__name__} is a device function, which is compiled with each kernel that "
                "calls it. For its code alone, use cuda.compile"
            )
        if not self._declared:
            found = self._overloads[argtypes] = self._specialization(argtypes)
            return found
        if self._constants:
            argtypes, signature = self._constants.choose(
                self.__name__, argtypes, self._declared, is_launch=True
            )
        else:
            signature = ranking.best_fit(self.__name__, argtypes, self._declared)
        self._overloads[signature.args] = self._usual(signature)
        usual = self._overloads[signature.args].argument_types
        chosen = usual if ranking.fits(argtypes, usual) else signature.args
        return self._specialization(tuple(map(ranking.with_alignment, chosen, argtypes)))

    @functools.cached_property
    def _signature(self) -> inspect.Signature:
        return signature_of(self.py_func, follow_wrapped=False)

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        return bound_arguments(self.__name__, self._signature, args, kwargs)

    def _stage(self, launch: Launch, args: tuple[Any, ...]) -> None:
        with hooks.under_way(launch, args):
            if self._constants:  # As types, which staging leaves alone.
                pairs = zip(self._constants.by_position(len(args)), args, strict=True)
                args = tuple(c.type_of(arg) if c else arg for c, arg in pairs)
            staging.launch_with_copies(launch, args, self._compiled_for)

    def _compiled_for(self, args: tuple[Any, ...]) -> Compiled:
        compiled = self._resolve_for_launch(self._argument_types(args))._compiled
        # A declared signature says which layout the kernel is to see.
        return (
            dataclasses.replace(compiled, sees_layout=frozenset()) if self._declared else compiled
        )

    def _resolve_for_launch(self, argtypes: Types) -> Specialization:
        """`_resolve`, and run the callbacks that the compile adds, too late for Hooks."""
        launch = hooks.ensure_current_launch_config()
        has_called_back = self._hooks is not None and bool(launch.pre_launch_callbacks)
        found = self._resolve(argtypes)
        if self._hooks is not None and not has_called_back:
            self._hooks.call_back(launch, found)
        return found

    def _plan_launch(self, launch: Launch, args: tuple[Any, ...], *case: Any) -> Plan:
        """Compile if need be, and say how to launch. The C half asks once for each case."""
        refuse_if_disabled()
        with hooks.under_way(launch, args):
            return self._plan(*case)

    def _plan(self, argtypes: Types, places: Places, device: int, is_large: bool) -> Plan:
        found = self._resolve_for_launch(argtypes)
        if any(item.callbacks for item in found._inputs):
            module_callbacks.dependents.add(self)
        target = target_of(device)
        found = found._for_launch(target, is_large)
        if len(self._declared) > 1 and device not in self._built_on:
            self._build_all(device)
        names = self.py_func.__code__.co_varnames[: self.py_func.__code__.co_argcount]
        callee = Callee(self.__name__, names, bool(self._options.debug))
        code = Code(found._compiled, found._on(target), found._error_tag)
        return make_plan(callee, code, argtypes, places, device)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._options.device:
            if config._simulates:
                return self.py_func(*args, **kwargs)
            raise DeviceFunctionError(
                f"{self.__name__} is a device function, which only a kernel can call. "
                "To run it in Python, call its py_func"
            )
        raise ValueError(
            f"Kernel launch configuration was not specified: write "
            f"{self.__name__}[blocks, threads](...) or {self.__name__}.forall(tasks)(...)"
        )

    def __repr__(self) -> str:
        return f"<{'device function' if self._options.device else 'kernel'} {self.__name__}>"

    # Otherwise Python would iterate by calling __getitem__ with 0, 1, ...
    __iter__ = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _pickling.reduce_dispatcher(self)

    def __deepcopy__(self, memo: object = None) -> Dispatcher:
        return self  # As a function is copied.

    __copy__ = __deepcopy__

    def configure(self, griddim: Any, blockdim: Any, stream: Any = 0, sharedmem: int = 0) -> Launch:
        """The same as ``kernel[griddim, blockdim, stream, sharedmem]``."""
        return self[griddim, blockdim, stream, sharedmem]

    def _own_hooks(self) -> hooks.Hooks:
        with self._lock:
            if self._hooks is None:
                self._hooks = hooks.Hooks()
            return self._hooks

    @property
    def extensions(self) -> list[Any]:
        """Objects whose ``prepare_args(ty, val, stream, retr)`` gives each argument's new pair.

        The last runs first. Functions that they append to ``retr`` run after the launch.
        """
        return self._own_hooks().extensions

    def mark_launch_config_sensitive(self) -> None:
        """From now on, compile again for each grid, block and size of dynamic shared memory.

        Call it from code that runs during a compile and reads `launchconfig`.
        """
        own, launch = self._own_hooks(), hooks.current_launch_config()
        if own.by_shape is None:
            is_own_launch = launch is not None and launch.dispatcher is self
            own.by_shape = {launch._shape: None} if launch and is_own_launch else {}

    def _twin(self) -> Dispatcher:
        """Return a dispatcher for the same function and hooks, which has compiled nothing."""
        twin = Dispatcher(self.py_func, self._declared, self._options, self.specialized)
        own, theirs = self._own_hooks(), twin._own_hooks()
        theirs.extensions, theirs.callbacks = own.extensions, own.callbacks
        return twin

    def _types_of(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Types:
        return self._argument_types(self._bind(args, kwargs))

    def specialize(self, *args: Any, **kwargs: Any) -> Dispatcher:
        """Return a kernel that is compiled for the types of these arguments, and only those."""
        argtypes = self._types_of(args, kwargs)
        try:
            signature = self._resolve(argtypes).signature
        except NeedsLaunch:
            signature = Signature(types.none, argtypes)
        made = Dispatcher(self.py_func, (signature,), self._options, specialized=True)
        made._specializations = self._specializations
        made._lock = self._lock
        if self._hooks is not None:
            made.extensions.extend(self.extensions)
        made._compile_declared()
        return made

    def get_kernel(self, *args: Any, **kwargs: Any) -> Kernel:
        """Return the Kernel that a launch with these argument types runs on the current device.

        It has 32-bit indices. A launch too large for those compiles and runs another.
        """
        return self._resolve(self._types_of(args, kwargs)).kernel

    def compile(self, sig: Any) -> Any:
        """Compile for a signature, and return the result; or for a list of them, in parallel."""
        signatures = map(self._read, sig if isinstance(sig, list) else [sig])
        found = [self._resolve(kernel_signature(signature).args) for signature in signatures]
        for device in current_target().devices_to_build_for(may_start=True):
            self._build_all(device)
        return found if isinstance(sig, list) else found[0]

    def recompile(self) -> None:
        """Forget what was compiled, so that globals and linked files are read again."""
        with self._lock:
            self._specializations, self._overloads, self._built_on = {}, {}, set()
            self._forget_plans()
            if self._hooks is not None:
                self._hooks.by_shape = None
            if not self._options.device:
                self._compile_declared()

    @property
    def overloads(self) -> dict[Types, Specialization]:
        """What is compiled, by argument types."""
        return dict(self._overloads)

    @property
    def signatures(self) -> list[Types]:
        """The argument types that are declared, or else those that have been compiled for."""
        return [signature.args for signature in self._declared] or list(self._overloads)

    @property
    def targetoptions(self) -> dict[str, Any]:
        """The decorator's options."""
        return dict(vars(self._options))

    def _overload(self, signature: Any) -> Specialization:
        argtypes = self._read(signature).args
        if self._options.device and argtypes not in self._overloads:
            self._overloads[argtypes] = self._specialization(argtypes)
        found = self._overloads.get(argtypes)
        if found and (self._options.device or found._suits(facts_for(self))):
            return found
        return self._resolve(argtypes)

    def _selected(self, signature: Any) -> Iterable[Specialization]:
        return self.overloads.values() if signature is None else [self._overload(signature)]

    def report(
        self,
        signature: Any = None,
        *,
        block_size: int | None = None,
        sharedmem: int = 0,
        cc: tuple[int, int] | None = None,
    ) -> Reports:
        """Return registers, spills, shared memory, carveout, occupancy and the costly lines.

        Occupancy is for `block_size`, by default the best one, with that much dynamic memory.
        With `cc`, such as (9, 0), all is for that compute capability, and needs no GPU.
        """
        from cuda.core.jit._dispatch.report import Reports, checked_capability

        if cc is None:
            return Reports(each.report(block_size, sharedmem) for each in self._selected(signature))
        cc = checked_capability(cc)
        found = self._selected_for(signature, cc, block_size)
        return Reports(each._report_for(cc, block_size, sharedmem) for each in found)

    def _selected_for(
        self, signature: Any, cc: tuple[int, int], block_size: int | None
    ) -> Iterator[Specialization]:
        """`_selected` for any architecture. What this compiles is not kept for launches."""
        known, declared = self.overloads, [each.args for each in self._declared_exactly()]
        wanted = [*declared, *known] if signature is None else [self._read(signature).args]
        options = self._options.for_compiler(outermost=True)
        for argtypes in dict.fromkeys(wanted):
            found = known.get(argtypes)
            block = found._compiled.assumes.get("block") if found else None
            if block_size and math.prod(block or ()) != block_size:
                block = (block_size, 1, 1)
            facts = LaunchFacts(lambda: cc, block)
            if found is None or not found._suits(facts):
                definition = Definition(self.py_func, options, link=self._options.link, facts=facts)
                argtypes = found.argument_types if found else argtypes
                found = self._compile(definition, argtypes)
            yield found

    def inspect_types(self, file: IO[str] | None = None, signature: Any = None) -> None:
        """Print the typed IR of each specialisation."""
        for found in self._selected(signature):
            print(f"{self.__name__} {found.argument_types}\n{found._compiled.dump()}", file=file)

    def inspect_llvm(self, signature: Any = None) -> NoReturn:
        """Raise NotImplementedError: no LLVM IR is made."""
        raise NotImplementedError(
            "inspect_llvm has nothing to show, since kernels are compiled through CUDA C++: "
            "use inspect_cpp, inspect_types or inspect_asm"
        )

    inspect_cpp = _for_each(lambda found: found._compiled.source, "the CUDA C++", is_figure=False)
    inspect_asm = _for_each(lambda f: f.inspect_asm(), "the PTX", is_figure=False)
    inspect_lto_ptx = _for_each(lambda f: f.inspect_lto_ptx(), "the linked PTX", is_figure=False)
    inspect_sass = _for_each(lambda f: f.inspect_sass(), "the SASS", is_figure=False)
    inspect_sass_cfg = _for_each(lambda f: f.inspect_sass_cfg(), "the SASS graph", is_figure=False)
    get_regs_per_thread = _for_each(lambda found: found.regs_per_thread, "the register count")
    get_const_mem_size = _for_each(lambda found: found.const_mem_size, "the constant memory")
    get_local_mem_per_thread = _for_each(lambda f: f.local_mem_per_thread, "the local memory")
    get_shared_mem_per_block = _for_each(lambda f: f.shared_mem_per_block, "the shared memory")
    get_max_threads_per_block = _for_each(lambda f: f.max_threads_per_block, "the largest block")


_pickling.register(Dispatcher)
