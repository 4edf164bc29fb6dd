"""What each of numba-cuda's modules is made of here, and what to use in place of the rest.

A path that starts with "numba.cuda" is in this table, and one that starts with "numba" is otherwise
the installed numba's. Any other continues "cuda.core.jit".
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple


class Contents(NamedTuple):
    """A module's names are `names`, then its submodules, then those of its sources."""

    sources: tuple[str, ...] = ()
    names: Mapping[str, str] = {}
    #: What a name of a source may also be spelled with, at its start.
    prefix: str = ""


def _of(*sources: str, **names: str) -> Contents:
    return Contents(sources, names)


def _from(path: str, names: str) -> dict[str, str]:
    return {name: f"{path}:{name}" for name in names.split()}


_EXTRAS = "._replacement.extras"
_DISPATCHER = "._dispatch.dispatcher:Dispatcher"
_API = _of("")
_CONFIG = "._replacement.settings:numbas_config"
_ERRORS = _of(".errors", "numba.core.errors", **_from(_EXTRAS, "KernelRuntimeError"))
_TYPES = _of("numba.core.types", ".types")
_EXTENDING = _of("._language.numba_extending")
_NUMPY_SUPPORT = _of("numba.np.numpy_support", **_from(_EXTRAS, "as_dtype from_dtype"))
_LINKABLE = "Archive Cubin CUSource Fatbin LinkableCode LTOIR Object PTXSource"
_COMPILING = "compile compile_all compile_for_current_device compile_ptx"
_NRT = _of(**_from("", "rtsys"), **_from(_EXTRAS, "get_include"))

_IN_NUMBA_CUDA: dict[str, Contents | str] = {
    "": _of(
        "",
        bool=":boolean",
        devices="numba.cuda.cudadrv.devices",
        driver="numba.cuda.cudadrv.driver",
        **_from(_EXTRAS, "HAS_NUMBA KernelRuntimeError implementation __version__"),
        **_from(_EXTRAS, "prepare_shape_strides_dtype"),
    ),
    "_internal": _of(),
    "_internal.cuda_bf16": Contents((".bf16",), prefix="__"),
    "_internal.cuda_fp16": Contents((":fp16",), prefix="__"),
    "_internal.cuda_fp8": Contents((".fp8",), prefix="__"),
    "api": _API,
    "api_util": _of(**_from(_EXTRAS, "prepare_shape_strides_dtype")),
    "args": _of(ArgHint=":InOut", **_from("", "In InOut Out"), **_from(_EXTRAS, "wrap_arg")),
    "bf16": ".bf16",
    "cache_hints": _API,
    "cg": _of(":cg"),
    "compiler": _of(
        Dispatcher=_DISPATCHER,
        ExternFunction="._language.declared:ExternalFunction",
        **_from("", f"{_COMPILING} compile_ptx_for_current_device"),
    ),
    "config": _CONFIG,
    "core": _of(),
    "core.config": _CONFIG,
    "core.errors": _ERRORS,
    "cudadrv": _of(),
    "cudadrv.devicearray": _of(
        ".devicearray", **_from("", "IpcArrayHandle"), from_array_like=":device_array_like"
    ),
    "cudadrv.devices": _of(".cudadrv:devices"),
    "cudadrv.driver": _of(
        ".cudadrv:driver",
        NumbaCUDAMemoryManager="._replacement.managers:DriverMemoryManager",
        **_from("", "event_elapsed_time profile_start profile_stop profiling"),
        **_from(_EXTRAS, "USE_NV_BINDING _raise_driver_not_found"),
    ),
    "cudadrv.error": _of(".cudadrv:error", CudaRuntimeError=":CudaSupportError"),
    "cudadrv.linkable_code": _of(**_from("", _LINKABLE)),
    "cudadrv.runtime": _of(".cudadrv:runtime"),
    "decorators": _of(**_from("", "declare_device jit")),
    "device_init": _API,
    "dispatcher": _of(CUDADispatcher=_DISPATCHER, Dispatcher=_DISPATCHER),
    "errors": _ERRORS,
    "extending": _EXTENDING,
    "fp16": _of(":fp16"),
    "fp8": ".fp8",
    "intrinsics": _API,
    "kernels": _of(),
    "kernels.reduction": _of(**_from("", "Reduce")),
    "kernels.transpose": _of(**_from(_EXTRAS, "transpose")),
    "launchconfig": ".launchconfig",
    "libdevice": ".libdevice",
    "memory_management": _NRT,
    "memory_management.nrt": _NRT,
    "misc": _of(),
    "misc.special": _of(**_from("", "literal_unroll")),
    "np": _of(),
    "np.numpy_support": _NUMPY_SUPPORT,
    "random": ".random",
    "stubs": _API,
    "testing": "._replacement.testing",
    "types": _TYPES,
    "vector_types": _API,
    # numba's own vectorize and guvectorize look here for target="cuda".
    "vectorizers": _of(**_from("._replacement.ufuncs", "CUDAGUFuncVectorize CUDAVectorize")),
}
#: A str is a module of ours that serves as it is.
MODULES = {f"numba.cuda.{name}".rstrip("."): made for name, made in _IN_NUMBA_CUDA.items()}

#: What stands in for numba itself, where that is not installed.
WITHOUT_NUMBA: dict[str, Contents | str] = {
    "numba": _of(
        ".types",
        __version__=f"{_EXTRAS}:STAND_IN_VERSION",
        bool=":boolean",
        **_from("", "TypingError carray farray literal_unroll typeof"),
        **_from(".errors", "NumbaPerformanceWarning NumbaWarning"),
        **_from("._replacement.ufuncs", "guvectorize vectorize"),
    ),
    "numba.config": _CONFIG,
    "numba.core": _of(),
    "numba.core.config": _CONFIG,
    "numba.core.errors": _ERRORS,
    "numba.core.extending": _EXTENDING,
    "numba.core.types": _TYPES,
    "numba.extending": _EXTENDING,
    "numba.np": _of(),
    "numba.np.numpy_support": _NUMPY_SUPPORT,
    "numba.types": _TYPES,
}
#: The names in numba by which programs compile for the CPU.
CPU_SIDE = ("cfunc", "experimental", "jit", "njit", "objmode", "prange", "stencil", "typed")

_EXTEND = "To add functions, types and operators, use cuda.core.jit.extending"
_CODE = "Use cuda.compile for PTX, LTO-IR or a cubin, and kernel.inspect_cpp() for the source"
_TOOLS = "Use cuda.core.Program and cuda.core.Linker"
#: For names that are not offered. The longest that a name starts with counts.
_ALTERNATIVES = {
    **dict.fromkeys(
        """cgutils core cpython cudadecl cudaimpl cudamath datamodel descriptor extending
        libdevicedecl libdevicefuncs libdeviceimpl lowering mathimpl models np nvvmutils printimpl
        target typeconv types typing""".split(),  # noqa: SIM905
        _EXTEND,
    ),
    **dict.fromkeys(["codegen", "compiler", "debuginfo", "dispatcher", "flags"], _CODE),
    **dict.fromkeys(["cudadrv.nvrtc", "cudadrv.nvvm", "nvvm"], _TOOLS),
    **dict.fromkeys(["cuda_paths", "cudadrv.libs"], "Use cuda.pathfinder to find CUDA's files"),
    **dict.fromkeys(["deviceufunc", "vectorizers"], "Use cuda.vectorize and cuda.guvectorize"),
    "cudadrv": "Use cuda.core's Device, Buffer, Program and Linker, or cuda.bindings",
    "cloudpickle": "Use the cloudpickle package",
    "serialize": "Kernels pickle as they are",
    "simulator": "Set NUMBA_ENABLE_CUDASIM=1, and numba.cuda itself runs kernels on the host",
    "tests": "Use numba.cuda.testing",
}


def not_offered(name: str) -> str:
    """Return the message for a module or attribute that is not here."""
    if not name.startswith("numba.cuda."):
        return (
            f"{name} needs numba, which is not installed. cuda.core stands in only for numba.cuda, "
            'the types, and the ufuncs of target="cuda": pip install numba'
        )
    parts = name.split(".")[2:]
    starts = (".".join(parts[:count]) for count in range(len(parts), 0, -1))
    alternative = next(
        (_ALTERNATIVES[start] for start in starts if start in _ALTERNATIVES),
        "The manual's page on porting from numba-cuda lists what is",
    )
    return f"{name} is not offered by cuda.core, which has replaced numba.cuda. {alternative}"
