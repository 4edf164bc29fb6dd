"""The options with which one function is compiled and built."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

from cuda.core import utils
from cuda.core.jit import config
from cuda.core.jit._compiler import Options

_OF_THE_COMPILER = tuple(field.name for field in fields(Options))


@dataclass(frozen=True)
class JitOptions:
    """The options of one function. None leaves one to the caller, or to the default."""

    device: bool = False
    #: True only forces inlining. With "always", calls also pass over the declared signatures.
    inline: bool | str | None = None
    link: tuple[Any, ...] = ()
    debug: bool | None = None
    opt: bool | None = None
    lineinfo: bool = False
    cache: bool = True
    launch_bounds: tuple[int, ...] = ()
    lto: bool | None = None
    shared_memory_carveout: int | None = None
    fastmath: bool | None = None
    max_registers: int | None = None
    boundscheck: bool | None = None
    nrt: bool | None = None
    literals: Any = None
    cluster: tuple[int, ...] = ()

    def for_compiler(self, outermost: bool) -> Options:
        """Return the options that change the C++. Only the outermost function reads `config`."""
        given = {name: getattr(self, name) for name in _OF_THE_COMPILER}
        given["inline"] = self.inline and True
        if outermost and self.nrt is None:
            given["nrt"] = config.CUDA_ENABLE_NRT
        return Options(**given)


def disk_cache() -> utils.FileStreamProgramCache | None:
    """Return the store for machine code, unless the settings turn it off."""
    size = config.CACHE_SIZE
    return utils.FileStreamProgramCache(max_size_bytes=size) if size else None


def search_paths() -> list[str]:
    """Return the folders that the settings add to those of headers."""
    return [folder for folder in config.CUDA_NVRTC_EXTRA_SEARCH_PATHS.split(":") if folder]
