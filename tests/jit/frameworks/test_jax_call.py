"""jax_call. On the CPU target, JAX runs on XLA's CPU backend."""

import dataclasses
import functools
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from cuda.core import jit as cuda
from support import run_python

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
jax = pytest.importorskip("jax")
jnp = jax.numpy
assert_close = functools.partial(np.testing.assert_allclose, rtol=1e-5, atol=1e-6)


@pytest.fixture(autouse=True)
def placed(target):
    with jax.default_device(jax.devices(target)[0]):
        yield


def ramp(*shape):
    return jnp.linspace(-1, 2, np.prod(shape)).reshape(shape)


@cuda.jit
def axpy(a, x, y, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = a * x[i] + y[i]


@cuda.jit
def count(bins, x):
    i = cuda.grid(1)
    if i < x.size:
        if x[i] >= bins.size:
            raise IndexError("there is no such bin")
        cuda.atomic.add(bins, x[i], 1)


def call_axpy(a, x, y):
    return cuda.jax_call(axpy.forall(x.size), a, x, y, cuda.Out(x))


def histogram(bins, x):
    return cuda.jax_call(count.forall(x.size), cuda.InOut(bins), x)


@pytest.mark.parametrize("size", [0, 1, 1000])
def test_a_call_between_other_operations(size):
    x = ramp(size, 2)

    def function(a, x):
        return call_axpy(a, jnp.sin(x[:, 0]), x[::-1, 1]) * 2

    expected = (3 * jnp.sin(x[:, 0]) + x[::-1, 1]) * 2
    for variant in function, jax.jit(function), jax.jit(function, static_argnums=0):
        assert_close(variant(3.0, x), expected)


def test_constants_that_compare_equal_are_kept_apart():
    @cuda.jit
    def show(out, value):
        out[0], out[1] = np.copysign(1.0, value), isinstance(value, float)

    out = jax.ShapeDtypeStruct((2,), np.int32)
    found = [cuda.jax_call(show[1, 1], out, value).tolist() for value in (0.0, -0.0, 0)]
    assert found == [[1, 1], [-1, 1], [1, 0]]


@dataclasses.dataclass
class Line:
    slope: object
    offset: float


def test_outputs_keywords_constants_structs_and_layouts():
    @cuda.jit
    def evaluate(outs, x, line, table, power: cuda.Const[int] = 1, kind="plain"):
        i, j = cuda.grid(2)
        outs[0][i, j] = line.slope[j] * x[i, j] ** power + line.offset + table[i]
        outs[1][j, i] = x[i, j] > 0 if kind == "signs" else False

    table = cuda.to_device(np.arange(3.0))

    @jax.jit
    def function(x, slope):
        outs = jax.ShapeDtypeStruct((3, 4), jnp.bfloat16), jax.ShapeDtypeStruct((4, 3), bool)
        launch = evaluate[1, (3, 4)]
        return cuda.jax_call(launch, outs, x.T, Line(slope, 0.5), table, kind="signs", power=2)

    x = ramp(4, 3)
    values, signs = function(x, np.arange(4.0))
    expected = np.arange(4.0) * x.T**2 + 0.5 + np.arange(3.0)[:, None]
    np.testing.assert_allclose(values.astype(np.float32), expected, rtol=2**-7)
    np.testing.assert_array_equal(signs, x > 0)


def test_an_update_leaves_its_input_alone_and_uses_a_donated_one():
    bins, x = jnp.ones(3, jnp.int32), jnp.array([0, 2, 2])
    assert histogram(bins, x).tolist() == jax.jit(histogram)(bins, x).tolist() == [2, 1, 3]
    assert bins.tolist() == [1, 1, 1]
    assert jax.jit(lambda x: histogram(x, x))(x).tolist() == [1, 2, 4]
    fresh = bins + 0
    address = fresh.unsafe_buffer_pointer()
    assert jax.jit(histogram, donate_argnums=0)(fresh, x).unsafe_buffer_pointer() == address


def test_vmap():
    a, x, y = ramp(3), ramp(5, 2), ramp(5)
    inner = jax.vmap(call_axpy, (None, 1, None))
    nested = jax.jit(jax.vmap(inner, (0, None, None)))
    assert_close(nested(a, x, y), a[:, None, None] * x.T + y)
    assert inner(2.0, ramp(5, 0), y).shape == (0, 5)
    counts = jax.vmap(histogram, (None, 0))(jnp.zeros(2, jnp.int32), jnp.array([[0, 0], [1, 0]]))
    assert counts.tolist() == [[2, 0], [1, 1]]


def test_custom_vjp_under_vmap_and_scan():
    @jax.custom_vjp
    def ours(x, y):
        return call_axpy(3.0, x, y)

    ours.defvjp(lambda x, y: (ours(x, y), None), lambda _, g: (call_axpy(2.0, g, g), g))

    def gradient(function):
        def loss(x):
            return jax.lax.scan(lambda y, _: (jnp.sin(function(x, y)), None), x, length=3)[0].sum()

        return jax.jit(jax.vmap(jax.grad(loss)))(ramp(2, 6))

    np.testing.assert_allclose(gradient(ours), gradient(lambda x, y: 3 * x + y), atol=1e-4)


def test_a_result_varies_over_a_mesh_as_the_operands_do(target):
    mesh, split = jax.sharding.Mesh(jax.devices(target)[:1], "a"), jax.sharding.PartitionSpec("a")

    def twice(x):
        return jax.lax.fori_loop(0, 2, lambda _, y: call_axpy(2.0, x, y), x)

    function = jax.shard_map(twice, mesh=mesh, in_specs=split, out_specs=split)
    assert_close(jax.jit(function)(ramp(8)), 5 * ramp(8))


def test_a_tuned_kernel():
    @cuda.autotune({"threads": [32, 64]}, launch=lambda x, threads: (len(x) // threads, threads))
    @cuda.jit
    def increment(x):
        x[cuda.grid(1)] += 1

    x = ramp(128)
    assert_close(jax.jit(lambda x: cuda.jax_call(increment, cuda.InOut(x)))(x), x + 1)
    with pytest.raises(Exception, match="read-only"):
        tuned = cuda.autotune({"n": [1]}, launch=lambda n: (1, n))(axpy)
        cuda.jax_call(tuned, 1, x, cuda.Out(x), x).block_until_ready()


def test_threads(target):
    function, x = jax.jit(call_axpy), ramp(300)

    def work(a):
        with jax.default_device(jax.devices(target)[0]):
            return functools.reduce(lambda y, _: function(a, x, y), range(20), x)

    with ThreadPoolExecutor(4) as pool:
        for a, found in enumerate(pool.map(work, map(float, range(4)))):
            np.testing.assert_allclose(found, (20 * a + 1) * x, atol=1e-3)


def test_a_kernels_exception_is_heard_once(target):
    function, bins = jax.jit(histogram), jnp.zeros(2, jnp.int32)
    with pytest.raises(Exception, match="there is no such bin"):
        function(bins, jnp.array([5])).block_until_ready()
        cuda.synchronize()
    assert function(bins, jnp.array([1])).tolist() == [0, 1]


def test_mistakes_are_refused_while_tracing():
    @cuda.jit
    def fill(out, n: cuda.Const[int]):
        out[0] = out[n, n]

    x, launch = ramp(4), axpy[1, 4]
    out = cuda.Out(x)
    for message, *args in [
        (r"kernel\[grid, block\]", axpy, 1, x, x, out),
        ("XLA's stream", axpy[1, 4, cuda.stream()], 1, x, x, out),
        ("has no output", launch, 1, x, x, x),
        (r"writes to argument 3 \(out\)", launch, 1, x, out, x),
        ("takes 4 arguments", launch, x, out),
        ("InOut takes an array", launch, 1, x, x, cuda.InOut(jax.ShapeDtypeStruct((4,), "f4"))),
        ("cannot have the shape", launch, 1, x, x, jax.ShapeDtypeStruct((-1,), "f4")),
        ("static_argnums", fill[1, 1], out, jnp.array(1)),
        (r"out\[n, n\]", fill[1, 1], out, 1),
    ]:
        with pytest.raises((TypeError, ValueError, cuda.TypingError), match=message):
            jax.eval_shape(lambda args=args: cuda.jax_call(*args))


def test_the_other_target_is_refused(target, monkeypatch):
    function, x = jax.jit(call_axpy), ramp(7)
    function(1.0, x, x).block_until_ready()
    with monkeypatch.context() as patch, pytest.raises(Exception, match=f"set it to '{target}'"):
        patch.setattr(cuda.config, "target", "cpu" if target == "cuda" else "cuda")
        function(1.0, x, x).block_until_ready()


UNFINISHED = """
import jax, jax.numpy as jnp
from cuda.core import jit as cuda

@cuda.jit
def increment(x):
    x[0, 0] += 1

def step(_, x):
    return cuda.jax_call(increment[1, 1], cuda.InOut(x * 0.5))

function = jax.jit(lambda x, n: jax.lax.fori_loop(0, n, step, x))
print(function(jnp.zeros((300, 300)), 1)[0, 0])

class Interrupting:
    def prepare_args(self, kind, value, stream, retr):
        raise KeyboardInterrupt

interrupted = cuda.jit(extensions=[Interrupting()])(increment.py_func)
try:
    cuda.jax_call(interrupted[1, 1], cuda.InOut(jnp.zeros((1, 1)))).block_until_ready()
except KeyboardInterrupt:
    print("interrupted")
function(jnp.zeros((300, 300)), 3000)
"""


def test_ctrl_c_and_an_exit_with_calls_under_way(target, tmp_path):
    (tmp_path / "unfinished.py").write_text(UNFINISHED)
    env = {"CUDA_CORE_JIT_TARGET": target, "JAX_PLATFORMS": target}
    assert run_python(tmp_path / "unfinished.py", env=env).stdout == "1.0\ninterrupted\n"
