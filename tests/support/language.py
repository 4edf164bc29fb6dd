"""Fixtures and helpers for tests of the kernel language."""

import math

import numpy as np
import pytest

from cuda.core import Program
from cuda.core import jit as cuda
from cuda.core.jit import types
from cuda.core.jit._compiler import Definition, Options, compile_kernel, pipeline
from cuda.core.jit._compiler.frontend.program import Program as Compilation
from cuda.core.jit._compiler.ir import verifier
from cuda.core.jit._typing.signatures import as_signature


def cubin(compiled):
    """Compile for an H100, which needs no GPU."""
    links = bool(compiled.needs_nrt or compiled.externals)
    options = {"arch": "sm_90", "std": "c++17", "minimal": True, "relocatable_device_code": links}
    return Program(compiled.source, "c++", options).compile("cubin").code


@pytest.fixture(autouse=True)
def verified(monkeypatch):
    """Run the verifier after every pass."""
    monkeypatch.setattr(pipeline, "observers", [verifier.verify_all])


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def target(request, monkeypatch):
    """Run the test on each target. On the CPU, NVRTC must accept the same C++ too."""
    monkeypatch.setattr(cuda.config, "target", request.param)
    if request.param == "cpu":
        generate = pipeline.compile_kernel

        def generate_and_check(*args):
            compiled = generate(*args)
            if not compiled.probes:
                cubin(compiled)
            return compiled

        monkeypatch.setattr(pipeline, "compile_kernel", generate_and_check)
    return request.param


def generated(func, signature="()", small=False, **options):
    """Return what the compiler makes of a kernel, without building it."""
    func = cuda.from_source(func, namespace=NAMESPACE) if isinstance(func, str) else func
    return compile_kernel(Definition(func, Options(**options)), as_signature(signature), small)


def result_type(func, *args, **options):
    signature = as_signature(args)
    return Compilation().entry(Definition(func, Options(**options)), signature).result_type


def launch(kernel, grid, block, *args, shared=0):
    """Launch and wait. A NumPy view keeps its strides, where a launch would pack it."""
    args, bases = list(args), []
    for position, arg in enumerate(args):
        if isinstance(arg, np.ndarray) and not arg.flags.forc:
            whole = cuda.to_device(arg.base)
            interface = {
                **whole.__cuda_array_interface__,
                "shape": arg.shape,
                "strides": arg.strides,
            }
            interface["data"] = interface["data"][0] + arg.ctypes.data - arg.base.ctypes.data, False
            args[position] = cuda.from_cuda_array_interface(interface, whole)
            bases.append((whole, arg.base))
    kernel[grid, block, 0, shared](*args)
    cuda.synchronize()
    for whole, base in bases:
        whole.copy_to_host(base)


def _leaves(t, path):
    if isinstance(t, types.Tuple):
        return [leaf for i, item in enumerate(t.types) for leaf in _leaves(item, f"{path}[{i}]")]
    return [] if t is types.none else [(t, path)]


def _rebuild(t, values):
    if isinstance(t, types.Tuple):
        return tuple(_rebuild(item, values) for item in t.types)
    return None if t is types.none else next(values)


def on_device(func, **options):
    """Return a function that runs ``func`` in one thread, and gives its result as NumPy scalars."""
    kernels = {}

    def call(*args):
        key = tuple(cuda.typeof(arg, weak=options.get("literals") == "weak") for arg in args)
        if key not in kernels:
            t = result_type(func, *key, **options)
            leaves = _leaves(t, "result")
            names = [f"arg{i}" for i in range(len(args))]
            outputs = [f"out{i}" for i in range(len(leaves))]
            lines = [
                f"def run({', '.join(names + outputs)}):",
                f"result = func({', '.join(names)})",
            ]
            lines += [f"out{i}[0] = {path}" for i, (_, path) in enumerate(leaves)]
            run = cuda.from_source("\n    ".join(lines), namespace={"func": func})
            kernels[key] = cuda.jit(run, **options), t, leaves
        kernel, t, leaves = kernels[key]
        outputs = [np.zeros(1, leaf.dtype) for leaf, _ in leaves]
        launch(kernel, 1, 1, *args, *outputs)
        return _rebuild(t, (out[0] for out in outputs))

    return call


def assert_same(got, expected, rtol=0):
    if isinstance(expected, tuple | list):
        assert len(got) == len(expected)
        for position, pair in enumerate(zip(got, expected, strict=True)):
            try:
                assert_same(*pair, rtol)
            except AssertionError as error:
                error.add_note(f"in item {position}")
                raise
    elif rtol and expected is not None:
        np.testing.assert_allclose(got, expected, rtol=rtol)
    else:
        np.testing.assert_array_equal(got, expected)


def _copy(arg):
    """Copy an array with its strides."""
    if isinstance(arg, np.ndarray) and arg.base is not None and not arg.flags.forc:
        start = arg.ctypes.data - arg.base.ctypes.data
        return np.ndarray(arg.shape, arg.dtype, arg.base.copy(), start, arg.strides)
    return arg.copy("K") if isinstance(arg, np.ndarray) else arg


def like_python(*cases, rtol=0, **options):
    """Decorate a function to check at once that, for each case, it returns what it does in Python
    and leaves the same in its arrays."""

    def check(func):
        compiled = on_device(func, **options)
        for case in cases or [()]:
            case = case if isinstance(case, tuple) else (case,)
            ours, theirs = [_copy(arg) for arg in case], [_copy(arg) for arg in case]
            try:
                with np.errstate(all="ignore"):
                    assert_same(compiled(*ours), func(*theirs), rtol)
                for mine, other in zip(ours, theirs, strict=True):
                    if isinstance(mine, np.ndarray):
                        assert_same(mine, other, rtol)
            except AssertionError as error:
                error.add_note(f"with the arguments {case}")
                raise

    return check


NAMESPACE = {"cuda": cuda, "np": np, "math": math, "types": types}
