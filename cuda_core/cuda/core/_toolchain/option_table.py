"""Every compile and link option: the values that it takes, and each backend's spelling.

Validation, flags and cache keys all follow from this table. To add an option, add its row here
and its field in options.py.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

from cuda.core._utils.checks import as_int
from cuda.core._utils.cuda_utils import UnsupportedError, warn
from cuda.core.typing import CompilerBackendType as Backend

# A kind checks a value, and returns one item for each flag that the value calls for.
Kind = Callable[[Any, str], list[Any]]


def switch(value: Any, name: str) -> list[bool]:
    """True or False, each of which is spelled out."""
    if isinstance(value, str) or value not in (True, False):
        raise TypeError(f"{name} must be a bool, got {value!r}")
    return [bool(value)]


def flag(value: Any, name: str) -> list[bool]:
    """True, or False for no flag."""
    return [on for on in switch(value, name) if on]


def number(value: Any, name: str) -> list[int]:
    return [as_int(value, name)]


def word(value: Any, name: str) -> list[str]:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, got {type(value).__name__}")
    if "\0" in value:
        raise ValueError(f"{name} has a NUL character in it")
    return [value]


def word_or_number(value: Any, name: str) -> list[Any]:
    return word(value, name) if isinstance(value, str) else number(value, name)


def path(value: Any, name: str) -> list[str]:
    return word(os.fsdecode(value) if isinstance(value, bytes | os.PathLike) else value, name)


def path_or_flag(value: Any, name: str) -> list[str]:
    """A file to write to, or True for the backend's usual place."""
    return ["-"] * value if isinstance(value, bool) else path(value, name)


def many(kind: Kind) -> Kind:
    def check(value: Any, name: str) -> list[Any]:
        items = value if isinstance(value, list | tuple) else [value]
        return [checked for item in items for checked in kind(item, name)]

    return check


def _macro(value: Any, name: str) -> list[str]:
    if not isinstance(value, tuple | list):
        return word(value, name)
    if len(value) != 2 or not isinstance(value[1], str | int | float):
        raise TypeError(f"{name} takes a name or a (name, value) pair, got {value!r}")
    text = str(value[1]).lower() if isinstance(value[1], bool) else value[1]
    return word(f"{word(value[0], name)[0]}={text}", name)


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
    if not isinstance(value, list | tuple):
        raise TypeError(f"{name} must be a sequence of (name, source), got {type(value).__name__}")
    for item in value:
        if not isinstance(item, list | tuple) or len(item) != 2:
            raise TypeError(f"each item of {name} must be (name, source), got {item!r}")
        word(item[0], f"each name in {name}")
        if not isinstance(item[1], str | bytes | bytearray):
            raise TypeError(f"each source in {name} must be str or bytes")
        if not item[1]:
            raise ValueError(f"the source of {item[0]!r} in {name} is empty")
    return [tuple(item) for item in value]


@dataclass(frozen=True)
class Option:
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


NO_FLAG = ""
_WORDS = many(word)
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
    "ptxas_options": Option(_WORDS, "--ptxas-options={}", nvjitlink="-Xptxas={}"),
    "ftz": Option(switch, "--ftz={}", "-ftz={}", "-ftz={}", needs_lto=True),
    "prec_sqrt": Option(switch, "--prec-sqrt={}", "-prec-sqrt={}", "-prec-sqrt={}", needs_lto=True),
    "prec_div": Option(switch, "--prec-div={}", "-prec-div={}", "-prec-div={}", needs_lto=True),
    "fma": Option(switch, "--fmad={}", "-fma={}", "-fma={}", needs_lto=True),
    "use_fast_math": Option(flag, "--use_fast_math"),
    "extra_device_vectorization": Option(flag, "--extra-device-vectorization"),
    "restrict": Option(flag, "--restrict"),
    "frandom_seed": Option(word_or_number, "--frandom-seed={}"),
    "numba_debug": Option(flag, "--numba-debug", "-numba-debug"),
    # Linking.
    "relocatable_device_code": Option(switch, "--relocatable-device-code={}"),
    "extensible_whole_program": Option(flag, "--extensible-whole-program"),
    "link_time_optimization": Option(flag, "--dlink-time-opt", NO_FLAG, "-lto"),
    "gen_opt_lto": Option(flag, "--gen-opt-lto"),
    "ptx": Option(flag, nvjitlink="-ptx", essential=True),
    "incremental": Option(flag, nvjitlink="-r", essential=True),
    "kernels_used": Option(_WORDS, nvjitlink="-kernels-used={}"),
    "variables_used": Option(_WORDS, nvjitlink="-variables-used={}"),
    "optimize_unused_variables": Option(flag, nvjitlink="-optimize-unused-variables"),
    "extra_sources": Option(modules, nvvm=NO_FLAG, essential=True),
    "use_libdevice": Option(flag, nvvm=NO_FLAG),
    # The preprocessor.
    "define_macro": Option(macros, "--define-macro={}"),
    "undefine_macro": Option(_WORDS, "--undefine-macro={}"),
    "include_path": Option(_PATHS, "--include-path={}"),
    "pre_include": Option(_PATHS, "--pre-include={}"),
    "no_source_include": Option(flag, "--no-source-include"),
    "use_bundled_headers": Option(flag, NO_FLAG),
    # The language.
    "std": Option(word, "--std={}"),
    "builtin_move_forward": Option(switch, "--builtin-move-forward={}"),
    "builtin_initializer_list": Option(switch, "--builtin-initializer-list={}"),
    "device_as_default_execution_space": Option(flag, "--device-as-default-execution-space"),
    "device_int128": Option(flag, "--device-int128"),
    "device_float128": Option(flag, "--device-float128"),
    "minimal": Option(flag, "--minimal"),
    # Diagnostics.
    "verbose": Option(flag, nvjitlink="-verbose", driver="LOG_VERBOSE=1"),
    "disable_warnings": Option(flag, "--disable-warnings"),
    "optimization_info": Option(word, "--optimization-info={}"),
    "no_display_error_number": Option(flag, "--no-display-error-number"),
    "diag_error": Option(_NUMBERS, "--diag-error={}"),
    "diag_suppress": Option(_NUMBERS, "--diag-suppress={}"),
    "diag_warn": Option(_NUMBERS, "--diag-warn={}"),
    "brief_diagnostics": Option(switch, "--brief-diagnostics={}"),
    "fdevice_syntax_only": Option(flag, "--fdevice-syntax-only"),
    "time": Option(path_or_flag, "--time={}", nvjitlink="-time", uncacheable=True),
    "fdevice_time_trace": Option(path, "--fdevice-time-trace={}", uncacheable=True),
    # Compile speed.
    "split_compile": Option(number, "--split-compile={}", nvjitlink="-split-compile={}"),
    "split_compile_extended": Option(
        number, nvjitlink="-split-compile-extended={}", needs_lto=True
    ),
    "ofast_compile": Option(word_or_number, "--Ofast-compile={}"),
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


def settings_of(options: Any) -> Settings:
    """Check a ProgramOptions or LinkerOptions, and return what is set, apart from name and arch."""
    given = ((field.name, getattr(options, field.name)) for field in fields(options))
    checked = (
        (name, OPTIONS[name].kind(value, name))
        for name, value in given
        if value is not None and name not in ("name", "arch")
    )
    return {name: items for name, items in checked if items}


def _spell(spelling: str | tuple[str, str], item: Any, backend: Backend) -> str:
    if isinstance(spelling, tuple):
        return spelling[item]
    if isinstance(item, bool):
        item = str(item).lower() if backend == Backend.NVRTC else int(item)
    return spelling.format(item)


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
