"""`compile` and its kin: code for others to link or load. None of it needs a GPU."""

from __future__ import annotations

import dataclasses
import warnings
from typing import TYPE_CHECKING, Any

from cuda.core.jit import config
from cuda.core.jit._compiler import Definition, LaunchFacts, compile_device
from cuda.core.jit._dispatch.decorator import python_function
from cuda.core.jit._dispatch.dispatcher import Dispatcher, const_signatures
from cuda.core.jit._dispatch.options import checked_options
from cuda.core.jit._refusals import UnsupportedValueError
from cuda.core.jit._targets.devices import get_current_device
from cuda.core.jit._targets.linking import read_inputs
from cuda.core.jit._typing.signatures import as_signature
from cuda.core.jit.types import Type

if TYPE_CHECKING:
    from cuda.core import ObjectCode
    from cuda.core.jit._targets.cuda.build import Build

_OUTPUTS = ("ptx", "ltoir", "cubin")


def _arch(cc: Any) -> str:
    match cc:
        case None:
            return _arch(config.CUDA_DEFAULT_PTX_CC)
        case (int(major), int(minor)) | (int(major), int(minor), "a" | "f" | ""):
            return f"sm_{major}{minor}{''.join(cc[2:])}"
    raise TypeError(f"cc is a compute capability such as (9, 0), got {cc!r}")


def _abi_name(abi_info: Any) -> str | None:
    if abi_info is None:
        return None
    if not isinstance(abi_info, dict) or abi_info.keys() - {"abi_name"}:
        raise TypeError(f'abi_info is {{"abi_name": name}}, got {abi_info!r}')
    return abi_info.get("abi_name")


def _content(code: ObjectCode) -> str | bytes:
    return code.code.decode() if code.code_type == "ptx" and type(code.code) is bytes else code.code


def _build(
    pyfunc: Any, sig: Any, cc: Any, abi: str, abi_info: Any, output: str, **given: Any
) -> tuple[Build, Type | None]:
    from cuda.core.jit._targets.cuda.build import Build, kernel_and_inputs, specific_arch

    decorated = pyfunc._options if isinstance(pyfunc, Dispatcher) else None
    options, py_func = checked_options(decorated, **given), python_function(pyfunc)
    if py_func is None:
        raise TypeError(f"expected a Python function, got {type(pyfunc).__name__}")
    if output not in _OUTPUTS:
        raise UnsupportedValueError(f"output must be one of {', '.join(_OUTPUTS)}, got {output!r}")
    if abi not in ("c", "numba"):
        raise UnsupportedValueError(f"abi is 'c' or 'numba', got {abi!r}")
    if given.get("shared_memory_carveout") is not None:
        warnings.warn(
            "code has no carveout until it is loaded, so shared_memory_carveout is ignored: "
            "set the Kernel's attributes.preferred_shared_memory_carveout",
            stacklevel=3,
        )
    arch = _arch(cc)
    facts = LaunchFacts(lambda: divmod(int(arch.strip("sm_af")), 10))
    definition = Definition(
        py_func, options.for_compiler(outermost=True), link=options.link, facts=facts
    )
    constants, name = const_signatures(py_func), _abi_name(abi_info)
    signature = constants.exact(sig) if constants else as_signature(sig)
    if options.device:
        compiled = compile_device(definition, signature, abi=abi, name=name)
        inputs = read_inputs(compiled.link)
        if any(item.uses_nrt for item in inputs):  # Its caller's kernel will hand over the heap.
            compiled = dataclasses.replace(compiled, needs_nrt=True)
    else:
        compiled, inputs = kernel_and_inputs(definition, signature)
    if "architecture" in compiled.assumes and arch[-1].isdigit():
        arch = specific_arch(arch, compiled, inputs)
    return Build(compiled, inputs, options, arch), compiled.signature.return_type


def compile(
    pyfunc: Any,
    sig: Any,
    debug: bool | None = None,
    lineinfo: bool = False,
    device: bool = True,
    fastmath: bool = False,
    cc: tuple[Any, ...] | None = None,
    opt: bool | None = None,
    abi: str = "c",
    abi_info: dict[str, str] | None = None,
    output: str = "ptx",
    **options: Any,
) -> tuple[Any, Any]:
    """Compile a function for one signature. Return its code and its result type.

    Args:
        pyfunc: The function.
        sig: Its signature, or a tuple of argument types.
        device: It is a device function, which CUDA C++ can declare as ``extern "C"`` and call.
            Otherwise it is a kernel, named ``NAME_kernel``.
        cc: The compute capability, such as ``(9, 0)``. By default,
            ``config.CUDA_DEFAULT_PTX_CC``, which is the oldest: ``(7, 5)``.
        abi: For a device function; see `declare_device`. If it raises, it returns 1 under "numba",
            and stops the kernel with a trap under "c".
        abi_info: ``{"abi_name": name}`` gives a device function another name.
        output: "ptx" gives a str; "ltoir" and "cubin" give bytes. Only a kernel's cubin includes
            what it links.

    The other options are those of `jit`. A decorated function keeps those that are not given.
    """
    options.update(debug=debug, lineinfo=lineinfo or None, fastmath=fastmath or None, opt=opt)
    build, result = _build(pyfunc, sig, cc, abi, abi_info, output, device=device, **options)
    code = build.linked() if output == "cubin" and not device else build.own(output, device)
    return _content(code), result


def compile_ptx(
    pyfunc: Any,
    sig: Any,
    debug: bool | None = None,
    lineinfo: bool = False,
    device: bool = False,
    fastmath: bool = False,
    cc: tuple[Any, ...] | None = None,
    opt: bool | None = None,
    abi: str = "numba",
    abi_info: dict[str, str] | None = None,
    **options: Any,
) -> tuple[str, Any]:
    """`compile` to PTX, by default of a kernel."""
    return compile(
        pyfunc, sig, debug, lineinfo, device, fastmath, cc, opt, abi, abi_info, "ptx", **options
    )


def compile_all(
    pyfunc: Any,
    sig: Any,
    *,
    device: bool = True,
    cc: tuple[Any, ...] | None = None,
    abi: str = "c",
    abi_info: dict[str, str] | None = None,
    output: str = "ltoir",
    **options: Any,
) -> tuple[list[Any], Any]:
    """`compile`, but return a list: the function's code, then all that must be linked with it."""
    build, result = _build(pyfunc, sig, cc, abi, abi_info, output, device=device, **options)
    return [_content(code) for code in (build.own(output, device), *build.others(output))], result


def _for_current_device(options: dict[str, Any]) -> dict[str, Any]:
    return options | {"cc": get_current_device().compute_capability}


def compile_for_current_device(pyfunc: Any, sig: Any, *args: Any, **options: Any) -> Any:
    """`compile` for the current device's compute capability."""
    return compile(pyfunc, sig, *args, **_for_current_device(options))


def compile_ptx_for_current_device(pyfunc: Any, sig: Any, *args: Any, **options: Any) -> Any:
    """`compile_ptx` for the current device's compute capability."""
    return compile_ptx(pyfunc, sig, *args, **_for_current_device(options))
