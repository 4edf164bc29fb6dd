"""`export_library`. It needs the compilers, and no GPU."""

from __future__ import annotations

import contextlib
import inspect
import itertools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from cuda.core import __version__
from cuda.core.jit._compiler import Compiled, Definition, LaunchFacts
from cuda.core.jit._compiler.limits import NeedsLaunch
from cuda.core.jit._dispatch.dispatcher import Dispatcher, Types, kernel_signature
from cuda.core.jit._dispatch.launcher import Launcher
from cuda.core.jit._libraries import container, facts
from cuda.core.jit._libraries.portable import (
    Named,
    constant_label,
    encode_type,
    encode_value,
    portable,
)
from cuda.core.jit._targets.cuda.build import Build, kernel_and_inputs, specific_arch
from cuda.core.jit._targets.linking import Input
from cuda.core.jit._typing import ranking
from cuda.core.jit._typing.const_parameters import const_parameters
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Signature

Block = tuple[int, ...]

_ARCH = re.compile(r"sm_(\d{2,3})a?")
#: For a kernel that takes its block as a constant, and does not say which.
_USUAL_BLOCKS = (128, 256)
#: If all the code needs the features of one architecture, the PTX is for this one.
_PORTABLE_ARCH = 80


class _Variant(NamedTuple):
    """C++ that is still to be built."""

    compiled: Compiled
    inputs: list[Input]
    arch: str
    is_large: bool  # It serves any launch.
    has_cubin: bool = True

    @property
    def is_specific(self) -> bool:
        return self.arch.endswith("a")


def export_library(
    path: str | os.PathLike[str],
    kernels: Mapping[Any, Sequence[Any] | None],
    archs: Sequence[str] = ("sm_80", "sm_90"),
    *,
    blocks: Mapping[Any, Sequence[Any]] | None = None,
) -> None:
    """Compile kernels into one file for `load_library`. No GPU is needed.

    Args:
        path: The file, which is replaced only once all has compiled.
        kernels: For each kernel, or pair of a name and a kernel, a list of signatures. None stands
            for those that it declares, or else has been compiled for.
        archs: The architectures to make machine code for. Newer cards run from PTX.
        blocks: For each kernel that takes its block as a constant, as those with tiles do, a list
            of blocks. By default, its launch bound, or else 128 and 256 threads.
    """
    file, numbers = container.as_path(path), _arch_numbers(archs)
    if not isinstance(kernels, Mapping) or not kernels:
        raise TypeError(f"expected a dict of kernels and their signatures, got {kernels!r:.80}")
    blocks = {} if blocks is None else blocks
    if not isinstance(blocks, Mapping) or not blocks.keys() <= kernels.keys():
        raise TypeError(f"blocks is a dict with keys from among the kernels', got {blocks!r:.80}")
    if file.is_dir() or not file.parent.is_dir():
        raise FileNotFoundError(f"expected a file in a folder that exists, got {file}")
    index: dict[str, Any] = {}
    jobs: list[tuple[dict[str, Any], _Variant, Dispatcher]] = []
    for key, signatures in kernels.items():
        name, kernel = _named(key)
        if name in index:
            raise ValueError(f"two kernels are called {name}: give one as (another_name, kernel)")
        index[name] = _Exporter(name, kernel, numbers, blocks.get(key), jobs).describe(signatures)
    images: dict[bytes, int] = {}
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))  # Compilers free the GIL.
    try:
        built = pool.map(lambda job: _build(*job[1:]), jobs)
        for (entry, _, _), (cubin, modules, frames) in zip(jobs, built, strict=True):
            entry["cubin"] = cubin and images.setdefault(cubin, len(images))
            entry["ptx"] = [images.setdefault(module, len(images)) for module in modules]
            entry["frames"] = frames
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    container.write(file, {"release": __version__, "kernels": index}, list(images))


def _arch_numbers(archs: Any) -> list[int]:
    names = [archs] if isinstance(archs, str) else archs
    is_list = isinstance(names, list | tuple | set) and names
    found = [_ARCH.fullmatch(str(name)) for name in names] if is_list else [None]
    if not all(found):
        raise ValueError(f'archs is a list such as ["sm_80", "sm_90"], got {archs!r:.80}')
    return sorted({int(match[1]) for match in found if match})


def _named(key: Any) -> tuple[str, Dispatcher]:
    is_pair = isinstance(key, tuple) and len(key) == 2
    name, kernel = key if is_pair else (getattr(key, "__name__", ""), key)
    if not isinstance(kernel, Dispatcher):
        is_tuned = isinstance(kernel, Launcher) and hasattr(kernel, "searches")
        cure = "export its .kernel, with the chosen values in each signature"
        raise TypeError(
            f"expected a kernel, got {kernel!r:.80}: {cure if is_tuned else 'use @cuda.jit'}"
        )
    if kernel._options.device:
        raise TypeError(f"{name} is a device function: export a kernel that calls it")
    if kernel._hooks is not None and (kernel.extensions or kernel._hooks.by_shape is not None):
        raise TypeError(f"{name} has hooks, which are Python that a library cannot hold")
    if not isinstance(name, str) or not name.isidentifier():
        raise ValueError(
            f"a kernel's name must be an identifier, got {name!r}: give (name, kernel)"
        )
    return name, kernel


def _as_block(given: Any) -> Block:
    extents = tuple(given) if isinstance(given, tuple | list) else (given,)
    if not 1 <= len(extents) <= 3 or not all(type(n) is int and n > 0 for n in extents):
        raise ValueError(f"a block is up to three positive integers, got {given!r}")
    return (*extents, 1, 1)[:3]


class _Exporter:
    """Describes one kernel, and adds a job for each variant that is to be built."""

    def __init__(
        self, name: str, kernel: Dispatcher, archs: list[int], blocks: Any, jobs: list[Any]
    ) -> None:
        self.name, self.kernel, self.archs, self.jobs = name, kernel, archs, jobs
        if blocks is not None and not (isinstance(blocks, list) and blocks):
            raise TypeError(f"expected a list of blocks for {name}, got {blocks!r}")
        blocks = blocks or kernel._options.launch_bounds[:1]
        self.blocks = list(dict.fromkeys(map(_as_block, blocks or _USUAL_BLOCKS)))
        self.needs_every_block = bool(blocks)

    def describe(self, given: Any) -> dict[str, Any]:
        options, signatures = self.kernel._options, {}
        for argtypes in self._signatures(given):
            named = tuple(portable(t, is_export=True) for t in argtypes)
            if named in signatures:
                raise ValueError(
                    f"two signatures of {self.name} are both {Signature(None, named)} in a "
                    "library: leave one out, or give the functions in them different names"
                )
            signatures[named] = {
                "arguments": list(map(encode_type, named)),
                "variants": self._entries(argtypes),
            }
        constants = const_parameters(self.kernel.py_func)
        parameters = self.kernel._signature.parameters.values()
        return {
            "doc": self.kernel.py_func.__doc__,
            "parameters": [self._parameter(p, p.name in constants) for p in parameters],
            "weak_literals": self.kernel._weak,
            "debug": bool(options.debug),
            "carveout": options.shared_memory_carveout,
            "max_registers": options.max_registers,
            "signatures": list(signatures.values()),
        }

    def _signatures(self, given: Any) -> list[Types]:
        kernel = self.kernel
        if given is None:
            given = [s.args for s in kernel._declared_exactly()] or list(kernel.overloads)
        if isinstance(given, str | Signature):
            given = [given]
        if not isinstance(given, list) or not given:
            raise TypeError(
                f"expected a list of signatures for {self.name}, such as "
                f'["void(float32[:], int64)"], got {given!r:.80}'
            )
        return list(dict.fromkeys(kernel_signature(kernel._read(each)).args for each in given))

    def _parameter(self, p: inspect.Parameter, is_constant: bool) -> dict[str, Any]:
        found = {"name": p.name, "kind": p.kind.name, "constant": is_constant}
        if p.default is not p.empty:
            is_named = is_constant and p.default is not None
            with self._noting(f"the default of {p.name}"):
                value = Named(constant_label(p.default, True)) if is_named else p.default
                found["default"] = encode_value(value)
        return found

    @contextlib.contextmanager
    def _noting(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            error.add_note(f"This was in exporting {self.name}: {what}.")
            raise

    def _entries(self, argtypes: Types) -> list[dict[str, Any]]:
        variants = []
        for arch in self.archs:
            with self._noting(f"{Signature(None, argtypes)} for sm_{arch}"):
                variants += self._variants(argtypes, arch)
        if all(variant.is_specific for variant in variants):
            with contextlib.suppress(TypingError):  # It has no form for other cards.
                others = self._variants(argtypes, _PORTABLE_ARCH)
                variants += [other._replace(has_cubin=False) for other in others]
        entries = []
        for variant in variants:
            seen = (portable(t, is_export=True) for t in variant.compiled.signature.args)
            entry = {"arguments": list(map(encode_type, seen)), "arch": variant.arch}
            with self._noting("its exceptions"):
                entries.append(entry | {"large": variant.is_large} | facts.encode(variant.compiled))
            self.jobs.append((entries[-1], variant, self.kernel))
        return entries

    def _variants(self, argtypes: Types, arch: int) -> list[_Variant]:
        """As for a declared signature, contiguous arrays get code of their own."""
        found: list[_Variant] = []
        if (usual := tuple(map(ranking.contiguous, argtypes))) != argtypes:
            with contextlib.suppress(TypingError):
                found += self._for_each_block(usual, arch)
        return found + self._for_each_block(argtypes, arch)

    def _for_each_block(self, argtypes: Types, arch: int) -> list[_Variant]:
        with contextlib.suppress(NeedsLaunch):
            return self._small_and_large(argtypes, arch, None)
        found, errors = [], []
        for block in self.blocks:
            try:
                found += self._small_and_large(argtypes, arch, block)
            except TypingError as error:
                errors.append(error)
        if errors and (self.needs_every_block or not found):
            errors[0].add_note(f"The blocks were {self.blocks}. Give others with blocks=.")
            raise errors[0]
        return found

    def _small_and_large(self, argtypes: Types, arch: int, block: Block | None) -> list[_Variant]:
        options = self.kernel._options
        definition = Definition(
            self.kernel.py_func,
            options.for_compiler(outermost=True),
            link=options.link,
            facts=LaunchFacts(lambda: divmod(arch, 10), block),
        )
        small, inputs = kernel_and_inputs(definition, Signature(None, argtypes), True)
        if small.captured:
            raise TypeError(
                f"{self.name} names a device array as a global, whose address means nothing in "
                "another process: pass it as an argument"
            )
        if any(item.callbacks for item in inputs):
            raise TypeError(
                f"{self.name} links code with a setup or teardown callback, which is Python that a "
                "library cannot hold: pass what it sets up as an argument"
            )
        large = small.for_any_launch() if small.for_any_launch else small
        codes = [large] if large.source == small.source else [small, large]
        return [
            _Variant(code, inputs, specific_arch(f"sm_{arch}", code, inputs), code is large)
            for code in codes
        ]


def _build(variant: _Variant, kernel: Dispatcher) -> tuple[Any, list[bytes], Any]:
    """Return the cubin, the modules of PTX, and the stack frames if it has recursion."""
    build = Build(variant.compiled, variant.inputs, kernel._options, variant.arch)
    recurses = any(p.field == "stack" for p in variant.compiled.parameters)
    cubin = build.linked().code if variant.has_cubin else None
    modules = [] if variant.is_specific else _ptx(build, variant.inputs)
    return cubin, modules, build.stack_frames() if recurses else None


def _ptx(build: Build, inputs: list[Input]) -> list[Any]:
    """Return what the driver can link for a newer card: nothing, if an input is machine code."""
    kinds = {item.kind for item in inputs}
    if kinds <= {"cu", "ptx"}:
        made = (code.code for code in build.others("ptx"))
        pairs = itertools.zip_longest(inputs, made)  # The last may be NRT.
        others = [item.data if item and item.kind == "ptx" else code for item, code in pairs]
        return [build.own("ptx").code, *others]
    return [build.linked("ptx").code] if kinds <= {"cu", "ltoir"} else []


export_library.__module__ = "cuda.core.jit"
