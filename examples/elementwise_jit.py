"""A small JIT of your own: it compiles "a * x + sigmoid(y)" into one kernel over float32 arrays."""

import ast
import functools

import numpy as np

from cuda.core import (
    Buffer,
    Device,
    Kernel,
    LaunchConfig,
    Linker,
    ObjectCode,
    Program,
    Stream,
    launch,
)
from cuda.core.typing import CompilerBackendType
from cuda.core.utils import FileStreamProgramCache

CACHE = FileStreamProgramCache(max_size_bytes=2**28)
BLOCK = 256
OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}

# The language's run-time library. It is compiled apart, and linked into each kernel.
FUNCTIONS = {"sigmoid": "1 / (1 + expf(-x))", "relu": "fmaxf(x, 0)"}
LIBRARY = "".join(
    f"__device__ float {name}(float x) {{ return {body}; }}\n" for name, body in FUNCTIONS.items()
)
KERNEL = """
{declarations}
extern "C" __global__ void elementwise(float* out, size_t count, {parameters}) {{
  size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < count) out[i] = {expression};
}}
"""


def to_cpp(node: ast.expr, operands: dict[str, str]) -> str:
    match node:
        case ast.Constant(value=int() | float() as number):
            return f"{float(number)!r}f"
        case ast.Name(id=name) if name in operands:
            return operands[name]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return f"(-{to_cpp(operand, operands)})"
        case ast.BinOp(left=left, op=op, right=right) if type(op) in OPERATORS:
            return f"({to_cpp(left, operands)} {OPERATORS[type(op)]} {to_cpp(right, operands)})"
        case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]) if name in FUNCTIONS:
            return f"{name}({to_cpp(argument, operands)})"
    raise ValueError(f"cannot compile {ast.unparse(node)!r}")


def compile_unit(source: str, arch: str) -> ObjectCode:
    # LTO-IR lets the linker inline the library, but only nvJitLink reads it.
    kind = "ltoir" if Linker.which_backend() == CompilerBackendType.NVJITLINK else "ptx"
    options = {"arch": arch, "relocatable_device_code": True}
    return Program(source, "c++", options).compile(kind, cache=CACHE)


@functools.cache
def build(expression: str, is_array: tuple[tuple[str, bool], ...], arch: str) -> ObjectCode:
    """Compile and link one specialisation. This needs no GPU under nvJitLink."""
    parameters, operands = [], {}
    for n, (name, array) in enumerate(is_array):
        parameters.append(f"const float* p{n}" if array else f"float p{n}")
        operands[name] = f"p{n}[i]" if array else f"p{n}"
    source = KERNEL.format(
        declarations="".join(f"extern __device__ float {name}(float);\n" for name in FUNCTIONS),
        parameters=", ".join(parameters),
        expression=to_cpp(ast.parse(expression, mode="eval").body, operands),
    )
    units = compile_unit(source, arch), compile_unit(LIBRARY, arch)
    return Linker(*units, options={"arch": arch}).link("cubin", cache=CACHE)


@functools.cache
def load(code: ObjectCode) -> Kernel:
    kernel = code.get_kernel("elementwise")
    kernel.attributes.preferred_shared_memory_carveout = "MaxL1"  # It uses no shared memory.
    return kernel


def evaluate(expression: str, stream: Stream, **operands: Buffer | float) -> Buffer:
    """Queue the expression on `stream`. Each operand is a number or a Buffer of float32."""
    sizes = {value.size for value in operands.values() if isinstance(value, Buffer)}
    if len(sizes) != 1:
        raise ValueError(f"expected Buffers of one size, got sizes {sorted(sizes)}")
    device, count = stream.device, sizes.pop() // 4
    is_array = tuple((name, isinstance(value, Buffer)) for name, value in operands.items())
    kernel = load(build(expression, is_array, f"sm_{device.arch}"))
    values = [x if isinstance(x, Buffer) else float(x) for x in operands.values()]
    out = device.allocate(4 * count, stream=stream)
    launch(stream, LaunchConfig(grid=count // BLOCK + 1, block=BLOCK), kernel, out, count, *values)
    return out


def main() -> None:
    device = Device()
    device.set_current()
    stream = device.create_stream()
    x, y = np.random.default_rng(0).standard_normal((2, 1_000_000), np.float32)
    on_device = {}
    for name, array in {"x": x, "y": y}.items():
        on_device[name] = device.allocate(array.nbytes, stream=stream)
        on_device[name].copy_from(array, stream=stream)

    out = evaluate("a * relu(x) - sigmoid(-y) / 2", stream, a=3, **on_device)
    result = out.copy_to(np.empty_like(x), stream=stream)
    stream.sync()
    np.testing.assert_allclose(result, 3 * np.maximum(x, 0) - 0.5 / (1 + np.exp(y)), atol=1e-5)
    print(f"The expression matches NumPy's, linked by {Linker.which_backend()}.")


if __name__ == "__main__":
    main()
