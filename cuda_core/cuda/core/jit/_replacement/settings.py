"""Carries numba's environment variables, and what programs set on its config, into ours."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable
from types import ModuleType
from typing import Any

from cuda.core.jit import _warnings, config, errors

_WARNINGS = ("CUDA_LOW_OCCUPANCY_WARNINGS", "CUDA_WARN_ON_IMPLICIT_COPY")
#: numba's default for each setting that means something here. Only another value is carried over.
_DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(_WARNINGS, 1),
    "BOUNDSCHECK": None,
    "CACHE_DIR": "",
    "CUDA_DEBUGINFO_DEFAULT": 0,
    "CUDA_DEFAULT_PTX_CC": (5, 0),
    "CUDA_ENABLE_NRT": None,
    "CUDA_MEMORY_MANAGER": "default",
    "CUDA_NRT_STATS": None,
    "CUDA_NVRTC_EXTRA_SEARCH_PATHS": "",
    "CUDA_PER_THREAD_DEFAULT_STREAM": 0,
    "DISABLE_CUDA": 0,
    "DISABLE_PERFORMANCE_WARNINGS": 0,
    "ENABLE_CUDASIM": 0,
    "OPT": 3,
}
_VARIABLES = {name: f"NUMBA_{name}" for name in _DEFAULTS}
_VARIABLES["CUDA_DEBUGINFO_DEFAULT"] = "NUMBA_CUDA_DEBUGINFO"
_TEXTS = ("CACHE_DIR", "CUDA_DEFAULT_PTX_CC", "CUDA_NVRTC_EXTRA_SEARCH_PATHS")
#: What programs read, and which changes nothing here.
_WITHOUT_EFFECT = {"CUDA_ARRAY_INTERFACE_SYNC": 1, "CUDA_USE_NVIDIA_BINDING": 0, "DISABLE_JIT": 0}

_seen: dict[str, str] = {}  # The variables, as they were last read.
_given: dict[str, Any] = {}  # The values that were carried over.
_followed: ModuleType | None = None
_target_before_simulating = config.target


def _simulate(value: Any) -> None:
    global _target_before_simulating
    if config._flag(value) == config._simulates:
        return
    config._simulates = not config._simulates
    if config._simulates:
        _target_before_simulating, config.target = config.target, "cpu"
    else:
        config.target = _target_before_simulating


def _use_manager(module_name: Any) -> None:
    if module_name != "default":
        from cuda.core.jit._targets import devices

        def make(context: Any) -> Any:  # The module imports numba.cuda, so it cannot load yet.
            return importlib.import_module(module_name)._numba_memory_manager(context=context)

        devices.use_manager_class(make)


def _use_cache_folder(folder: Any) -> None:
    if folder:
        os.environ.setdefault("CUDA_CORE_CACHE_DIR", os.path.join(folder, "cuda-core"))


def _check_default_stream(value: Any) -> None:
    if config._flag(value) and config.target == "cuda" and not _is_per_thread():
        _warnings.warn(
            "the default stream was chosen when cuda.core was imported, and stays the legacy one. "
            "Set CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM=1, or use python -m cuda.core run",
            errors.NumbaInvalidConfigWarning,
        )


def _is_per_thread() -> bool:
    return os.environ.get("CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM", "").strip() not in ("", "0")


#: The rest have a namesake among our settings.
_ACTIONS: dict[str, Callable[[Any], None]] = {
    "CACHE_DIR": _use_cache_folder,
    "CUDA_MEMORY_MANAGER": _use_manager,
    "CUDA_PER_THREAD_DEFAULT_STREAM": _check_default_stream,
    "ENABLE_CUDASIM": _simulate,
    "OPT": lambda level: setattr(config, "_optimises", level != 0),
}


def _carry_over(name: str, value: Any, source: str) -> None:
    if name not in _ACTIONS:
        config._set(name, value, source)
    else:
        try:
            _ACTIONS[name](value)
        except ValueError as error:
            raise ValueError(f"{source} must be {error}, got {value!r}") from None
    _given[name] = value


def start() -> None:
    """Turn the performance warnings on, unless our own variables speak of them."""
    for name in _WARNINGS:
        if not os.environ.get(config._SETTINGS[name][0], "").strip():
            setattr(config, name, True)
    read_environment()


def read_environment() -> None:
    """Carry over the variables that have changed since this was last called."""
    for name, variable in _VARIABLES.items():
        text = os.environ.get(variable, "").strip()
        if text and text != _seen.get(name):
            value = int(text) if text.isdecimal() and name not in _TEXTS else text
            _carry_over(name, value, variable)
            _seen[name] = text
            if _followed is not None and ("CUDA" in name or _is_stand_in(_followed)):
                vars(_followed)[name] = _current(name)


def _current(name: str) -> Any:
    return _given.get(name, _DEFAULTS[name]) if name in _ACTIONS else getattr(config, name)


class _Followed(ModuleType):
    """numba's config module, which tells us when one of its settings is assigned."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _DEFAULTS:
            _carry_over(name, value, f"numba.config.{name}")
        elif name in config._SETTINGS:
            setattr(config, name, value)
        super().__setattr__(name, value)


def follow(numbas: ModuleType) -> None:
    """Carry over what is set on numba's config, now and from now on."""
    global _followed
    values = vars(numbas)
    for name, default in _DEFAULTS.items():
        if name in values and (values[name] != default or name in _seen):
            _carry_over(name, values[name], f"numba.config.{name}")
        values.setdefault(name, _current(name))
    for name, value in _WITHOUT_EFFECT.items():
        values.setdefault(name, value)
    numbas.__class__, _followed = _Followed, numbas


def _is_stand_in(module: ModuleType) -> bool:
    return module.__spec__ is None


def __getattr__(name: str) -> ModuleType:
    """Give ``numbas_config``: that of the installed numba, or else a stand-in."""
    if name != "numbas_config":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if _followed is None:
        follow(ModuleType("numba.core.config"))
    assert _followed is not None
    return _followed
