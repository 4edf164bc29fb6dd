"""Every compile and link option: the values that it takes, and each backend's spelling.

Validation, flags and cache keys all follow from this table. To add an option, add its row here
and its field in options.py.
"""

from __future__ import annotations

import functools
import operator
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import fields
from numbers import Real
from typing import Any, NamedTuple

from cuda.core._utils.checks import as_int, as_whole, is_bool
from cuda.core._utils.cuda_utils import UnsupportedError, warn
from cuda.core.typing import CompilerBackendType as Backend

# A kind checks a value, and returns one item for each flag that the value calls for.
Kind = Callable[[Any, str], list[Any]]
_PATH = str | bytes | os.PathLike


def switch(value: Any, name: str) -> list[bool]:
    """True or False, each of which is spelled out. Any other value counts by its truth."""
    # Text such as "no" is true, which cannot be what was meant.
    if isinstance(value, str) and value.lower() not in ("", "1", "true", "on", "yes"):
        raise TypeError(f"{name} must be a bool, got {value!r}")
    return [bool(value)]


def flag(value: Any, name: str) -> list[bool]:
    """True, or False for no flag."""
    return [on for on in switch(value, name) if on]


def number(value: Any, name: str) -> list[int]:
    """A whole number or its digits. True is refused, since it says nothing of how many."""
    if isinstance(value, str) and value.isdecimal():
        return [int(value)]
    return [as_int(value, name) if _is_true(value) else as_whole(value, name)]


def threads(value: Any, name: str) -> list[int]:
    """A number, or True for one on each core, which the backends spell as 0."""
    return [0] if _is_true(value) else number(value, name)


def _is_true(value: Any) -> bool:
    return is_bool(value) and bool(value)


def string(value: Any, name: str) -> list[str]:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, got {type(value).__name__}")
    if "\0" in value:
        raise ValueError(f"{name} has a NUL character in it")
    return [value]


def string_or_number(value: Any, name: str) -> list[Any]:
    if isinstance(value, str):
        return string(value, name)
    return [as_int(value, name, -(2**63), 2**64 - 1)]


def path(value: Any, name: str) -> list[str]:
    return string(os.fsdecode(value) if isinstance(value, bytes | os.PathLike) else value, name)


def path_or_flag(value: Any, name: str) -> list[str]:
    """A file to write to, or True for the backend's usual place."""
    return path(value, name) if isinstance(value, _PATH) else ["-" for _ in flag(value, name)]


def _is_group(value: Any) -> bool:
    is_scalar = isinstance(value, _PATH | bytearray | Mapping) or getattr(value, "ndim", 1) == 0
    return isinstance(value, Collection) and not is_scalar


def many(kind: Kind) -> Kind:
    def check(value: Any, name: str) -> list[Any]:
        items = value if _is_group(value) else [value]
        found = (checked for item in items for checked in kind(item, name))
        return [item for item in found if item != ""]  # NVRTC can abort on a flag with no value.

    return check


class MacroError(TypeError, RuntimeError):
    """A TypeError, and the RuntimeError that programs for NVIDIA's cuda.core catch."""


def _macro(value: Any, name: str) -> list[str]:
    if isinstance(value, str):
        return string(value, name)
    is_pair = isinstance(value, tuple | list) and len(value) == 2 and isinstance(value[0], str)
    if not is_pair or not isinstance(value[1], str | Real):
        raise MacroError(f"{name} takes a name or a (name, value) pair, got {value!r}")
    text = str(value[1]).lower() if isinstance(value[1], bool) else value[1]
    return string(f"{value[0]}={text}", name)


def macros(value: Any, name: str) -> list[str]:
    """A name, a (name, value) tuple, a list of either, or a dict."""
    if isinstance(value, dict):
        value = list(value.items())
    is_pair = isinstance(value, tuple) and len(value) == 2
    if is_pair and not any(isinstance(item, tuple) for item in value):
        return _macro(value, name)
    return many(_macro)(value, name)


def modules(value: Any, name: str) -> list[tuple[str, Any]]:
    """Pairs of a name and NVVM IR."""
    if not isinstance(value, Sequence) or isinstance(value, str):
        raise TypeError(f"{name} must be a sequence of (name, source), got {type(value).__name__}")
    for item in value:
        if not isinstance(item, list | tuple) or len(item) != 2:
            raise TypeError(f"each item of {name} must be (name, source), got {item!r}")
        string(item[0], f"each name in {name}")
        if not isinstance(item[1], str | bytes | bytearray):
            raise TypeError(f"each source in {name} must be str or bytes")
        if not item[1]:
            raise ValueError(f"the source of {item[0]!r} in {name} is empty")
    return [tuple(item) for item in value]


class Option(NamedTuple):
    """One row. A spelling is a format string, or a pair of them for (False, True).

    None means that the backend lacks the option, and NO_FLAG that it acts without a flag.
    """

    kind: Kind
    nvrtc: str | tuple[str, str] | None = None
    nvvm: str | tuple[str, str] | None = None
    nvjitlink: str | None = None
    driver: str | None = None
    essential: bool = False  # A backend that lacks it must refuse, not warn.
    needs_lto: bool = False  # A linker honours it only when it optimises LTO-IR.
    uncacheable: bool = False  # It writes or reads files that a cache would not see.

    def items(self, value: Any, name: str) -> list[Any]:
        """Check a value. False and "" leave most kinds of option unset."""
        is_off = (is_bool(value) or isinstance(value, str)) and not value
        if is_off and self.kind not in (switch, macros, modules):
            return []
        return self.kind(value, name)


NO_FLAG = ""
_STRINGS = many(string)
_PATHS = many(path)
_NUMBERS = many(number)

OPTIONS: dict[str, Option] = {
    # Code generation.
    "debug": Option(flag, "--device-debug", "-g", "-g", "GENERATE_DEBUG_INFO=1"),
    "lineinfo": Option(flag, "--generate-line-info", None, "-lineinfo", "GENERATE_LINE_INFO=1"),
    "max_register_count": Option(
        number, "--maxrregcount={}", None, "-maxrregcount={}", "MAX_REGISTERS={}"
    ),
    "optimization_level": Option(number, nvjitlink="-O{}", driver="OPTIMIZATION_LEVEL={}"),
    "device_code_optimize": Option(
        switch, ("--ptxas-options=-O0", "--dopt=on"), ("-opt=0", "-opt=3")
    ),
    "ptxas_options": Option(_STRINGS, "--ptxas-options={}", nvjitlink="-Xptxas={}"),
    "ftz": Option(switch, "--ftz={}", "-ftz={}", "-ftz={}", needs_lto=True),
    "prec_sqrt": Option(switch, "--prec-sqrt={}", "-prec-sqrt={}", "-prec-sqrt={}", needs_lto=True),
    "prec_div": Option(switch, "--prec-div={}", "-prec-div={}", "-prec-div={}", needs_lto=True),
    "fma": Option(switch, "--fmad={}", "-fma={}", "-fma={}", needs_lto=True),
    "use_fast_math": Option(flag, "--use_fast_math"),
    "extra_device_vectorization": Option(flag, "--extra-device-vectorization"),
    "restrict": Option(flag, "--restrict"),
    "frandom_seed": Option(string_or_number, "--frandom-seed={}"),
    "numba_debug": Option(flag, "--numba-debug", "-numba-debug"),
    # Linking.
    "relocatable_device_code": Option(switch, "--relocatable-device-code={}"),
    "extensible_whole_program": Option(flag, "--extensible-whole-program"),
    "link_time_optimization": Option(flag, "--dlink-time-opt", NO_FLAG, "-lto"),
    "gen_opt_lto": Option(flag, "--gen-opt-lto"),
    "ptx": Option(flag, nvjitlink="-ptx", essential=True),
    "incremental": Option(flag, nvjitlink="-r", essential=True),
    "kernels_used": Option(_STRINGS, nvjitlink="-kernels-used={}"),
    "variables_used": Option(_STRINGS, nvjitlink="-variables-used={}"),
    "optimize_unused_variables": Option(flag, nvjitlink="-optimize-unused-variables"),
    "extra_sources": Option(modules, nvvm=NO_FLAG, essential=True),
    "use_libdevice": Option(flag, nvvm=NO_FLAG),
    # The preprocessor.
    "define_macro": Option(macros, "--define-macro={}"),
    "undefine_macro": Option(_STRINGS, "--undefine-macro={}"),
    "include_path": Option(_PATHS, "--include-path={}"),
    "pre_include": Option(_PATHS, "--pre-include={}"),
    "no_source_include": Option(flag, "--no-source-include"),
    "use_bundled_headers": Option(flag, NO_FLAG),
    # The language.
    "std": Option(string, "--std={}"),
    "builtin_move_forward": Option(switch, "--builtin-move-forward={}"),
    "builtin_initializer_list": Option(switch, "--builtin-initializer-list={}"),
    "device_as_default_execution_space": Option(flag, "--device-as-default-execution-space"),
    "device_int128": Option(flag, "--device-int128"),
    "device_float128": Option(flag, "--device-float128"),
    "minimal": Option(flag, "--minimal"),
    # Diagnostics.
    "verbose": Option(flag, nvjitlink="-verbose", driver="LOG_VERBOSE=1"),
    "disable_warnings": Option(flag, "--disable-warnings"),
    "optimization_info": Option(string, "--optimization-info={}"),
    "no_display_error_number": Option(flag, "--no-display-error-number"),
    "diag_error": Option(_NUMBERS, "--diag-error={}"),
    "diag_suppress": Option(_NUMBERS, "--diag-suppress={}"),
    "diag_warn": Option(_NUMBERS, "--diag-warn={}"),
    "brief_diagnostics": Option(switch, "--brief-diagnostics={}"),
    "fdevice_syntax_only": Option(flag, "--fdevice-syntax-only"),
    "time": Option(path_or_flag, "--time={}", nvjitlink="-time", uncacheable=True),
    "fdevice_time_trace": Option(path, "--fdevice-time-trace={}", uncacheable=True),
    # Compile speed.
    "split_compile": Option(threads, "--split-compile={}", nvjitlink="-split-compile={}"),
    "split_compile_extended": Option(
        threads, nvjitlink="-split-compile-extended={}", needs_lto=True
    ),
    "ofast_compile": Option(string_or_number, "--Ofast-compile={}"),
    "no_cache": Option(flag, "--no-cache", nvjitlink="-no-cache"),
    "pch": Option(flag, "--pch", uncacheable=True),
    "create_pch": Option(path, "--create-pch={}", uncacheable=True),
    "use_pch": Option(path, "--use-pch={}", uncacheable=True),
    "pch_dir": Option(path, "--pch-dir={}"),
    "pch_verbose": Option(switch, "--pch-verbose={}"),
    "pch_messages": Option(switch, "--pch-messages={}"),
    "instantiate_templates_in_pch": Option(switch, "--instantiate-templates-in-pch={}"),
}

# The options that are set, each with its checked items.
Settings = dict[str, list[Any]]


@functools.cache
def _reader(kind: Any) -> tuple[list[str], Callable[[Any], tuple[Any, ...]]]:
    names = [field.name for field in fields(kind) if field.name not in ("name", "arch")]
    return names, operator.attrgetter(*names)


def settings_of(options: Any) -> Settings:
    """Check a ProgramOptions or LinkerOptions, and return what is set, apart from name and arch."""
    kind: Any = type(options)
    names, values_of = _reader(kind)
    checked = [
        (name, OPTIONS[name].items(value, name))
        for name, value in zip(names, values_of(options), strict=True)
        if value is not None
    ]
    return {name: items for name, items in checked if items}


def _spell(spelling: str | tuple[str, str], item: Any, backend: Backend) -> str:
    if isinstance(spelling, tuple):
        return spelling[item]
    if isinstance(item, bool):
        item = str(item).lower() if backend == Backend.NVRTC else int(item)
    return spelling.format(item)


def refuse_essentials(settings: Settings, backend: Backend) -> None:
    """Raise if the backend lacks a setting that cannot be ignored."""
    flags_for({name: x for name, x in settings.items() if OPTIONS[name].essential}, backend)


def flags_for(settings: Settings, backend: Backend, lto: bool = True) -> list[str]:
    """Spell the settings for a backend. One that it cannot honour warns or raises.

    `lto` is False for a link that optimises no LTO-IR.
    """
    flags = []
    for name, items in settings.items():
        option = OPTIONS[name]
        spelling = getattr(option, backend.name.lower())
        if spelling is None:
            problem = f"{name} is not supported by the {backend} backend"
            if option.essential or backend == Backend.NVVM:
                raise UnsupportedError(problem)
            warn(f"{problem}, and is ignored")
        elif option.needs_lto and not lto:
            warn(f"{name} is ignored: a linker applies it only to LTO-IR. Set it when compiling")
        elif spelling != NO_FLAG:
            flags += [_spell(spelling, item, backend) for item in items]
    return flags
