"""torch_op, and plain launches under torch.compile. On the CPU target the tensors are the CPU's."""

import math

import pytest

from cuda.core import jit as cuda
from cuda.core.jit._dispatch.submission import kept_by_graphs
from support import run_python

torch = pytest.importorskip("torch")
Tensor = torch.Tensor


@pytest.fixture
def randn(target):
    torch.compiler.reset()
    torch.manual_seed(0)
    return lambda *shape, **options: torch.randn(shape, device=target, **options)


def compiled(function, **options):
    return torch.compile(function, **{"backend": "aot_eager", "fullgraph": True} | options)


@cuda.jit
def axpy(a, x, y, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = a * x[i] + y[i]


@cuda.jit
def multiply(x, y, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = x[i] * y[i]


@cuda.jit
def add_to(total, x):
    i = cuda.grid(1)
    if i < x.size:
        cuda.atomic.add(total, i, x[i])


@cuda.torch_op(backward=lambda upstream, x, y, a: (a * upstream, upstream))
def scaled_sum(x: Tensor, y: Tensor, a: float = 2.0) -> Tensor:
    out = torch.empty_like(x)
    axpy[math.ceil(x.numel() / 32), 32](a, x, y, out)
    return out


def product_gradients(upstream, x, y):
    for_x, for_y = torch.empty_like(x), torch.empty_like(y)
    multiply.forall(x.numel())(upstream, y, for_x)
    multiply.forall(x.numel())(upstream, x, for_y)
    return for_x, for_y


@cuda.torch_op(backward=product_gradients)
def product(x, y):
    out = torch.empty_like(x)
    multiply.forall(x.numel())(x, y, out)
    return out


@cuda.torch_op("cuda_core_tests::accumulate")
def accumulate(total: Tensor, x: Tensor) -> None:
    add_to.forall(x.numel())(total.view(-1), x.reshape(-1))


def test_the_schemas_are_worked_out():
    ours = torch.ops.cuda_core
    assert str(ours.product.default._schema) == "cuda_core::product(Tensor x, Tensor y) -> Tensor"
    schema = torch.ops.cuda_core_tests.accumulate.default._schema
    assert [argument.is_write for argument in schema.arguments] == [True, False]


def test_opcheck(randn):
    x, y = randn(40, requires_grad=True), randn(40, 2, requires_grad=True)[:, 0].detach()
    torch.library.opcheck(scaled_sum, (x, y, 0.5))
    torch.library.opcheck(product, (x, y))
    torch.library.opcheck(accumulate, (randn(4, 5), randn(5, 4).T))


@pytest.mark.parametrize("size", [0, 1, 70])
def test_results_and_gradients_are_pytorchs(randn, size):
    x, y = randn(size, requires_grad=True), randn(size, requires_grad=True)
    ours = compiled(lambda x, y: product(x.sin(), y).exp().sum())(x, y)
    theirs = (x.sin() * y).exp().sum()
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(z, (x, y)) for z in (ours, theirs)))


def test_a_backward_in_pytorchs_own_operations_can_be_differentiated(randn):
    x, y = (randn(5, dtype=torch.float64, requires_grad=True) for _ in range(2))
    assert torch.autograd.gradcheck(scaled_sum, (x, y))
    assert torch.autograd.gradgradcheck(scaled_sum, (x, y, 3.0))


def test_a_grid_that_is_computed_from_a_size_does_not_fix_that_size(randn):
    function = compiled(lambda x: product(scaled_sum(x, x), x), dynamic=True)
    function(randn(10))
    with torch.compiler.set_stance("fail_on_recompile"):
        for size in 33, 500:
            torch.testing.assert_close(function(x := randn(size)), 3 * x * x)


def test_a_write_is_kept_and_ordered(randn):
    def function(total, x):
        before = total * 1
        accumulate(total[1], x)
        accumulate(total[0], total[1])
        return before, total.sum()

    total, x = randn(2, 6), randn(6)
    first = total.clone()
    before, after = compiled(function)(total, x)
    torch.testing.assert_close(total, torch.stack([first.sum(0) + x, first[1] + x]))
    torch.testing.assert_close((before, after), (first, total.sum()))
    accumulate(x, x)  # The same memory as a written argument and as another.


def test_lists_options_keywords_and_several_results(randn):
    def backward(first, second, xs, bias, times, *, scale):
        gradient = torch.empty_like(first)
        axpy.forall(len(first))(scale * times, first, second, gradient)
        return [gradient, first], None if bias is None else second

    @cuda.torch_op(backward=backward)
    def mix(
        xs: list[Tensor], bias: Tensor | None, times: int = 1, *, scale: float = 2.0
    ) -> tuple[Tensor, Tensor]:
        out = torch.empty_like(xs[0])
        axpy.forall(out.numel())(scale * times, *xs, out)
        return out, xs[0] + (0 if bias is None else bias)

    x, y, bias = (randn(3, dtype=torch.float64, requires_grad=True) for _ in range(3))
    assert torch.autograd.gradcheck(lambda x, y: mix([x, y], None), (x, y))
    assert torch.autograd.gradcheck(lambda x, y, b: mix([x, y], b, 2, scale=0.5), (x, y, bias))
    torch.library.opcheck(mix, ([x, y], None, 3), {"scale": 0.25})


def test_const_parameters_tuned_kernels_and_launches_made_beforehand(randn):
    @cuda.autotune({"step": [1, 2]}, launch=lambda x, step: (-(-len(x) // step), 1))
    @cuda.jit
    def power(x, out, n: cuda.Const[int], step: cuda.Const[int]):
        for i in range(cuda.grid(1) * step, min((cuda.grid(1) + 1) * step, len(x))):
            out[i] = x[i] ** n

    ready = add_to[1, 32]

    @cuda.torch_op
    def polynomial(x: Tensor, n: int) -> Tensor:
        out = torch.empty_like(x)
        power(x, out, n=n)
        ready(cuda.as_cuda_array(out), x)
        return out

    x = randn(9)
    for n in 2, 3:
        torch.testing.assert_close(compiled(lambda x, n: polynomial(x, n))(x, n), x**n + x)


def test_a_graph_would_keep_every_argument_but_the_tensors(randn):
    own, pair, seen = cuda.device_array(3), (1.0, cuda.device_array(3)), []

    @cuda.torch_op
    def observe(x: Tensor) -> Tensor:
        seen.extend(kept_by_graphs.get()([x, own, pair, (cuda.as_cuda_array(x), own)]))
        return x + 1

    observe(randn(3))
    assert seen[0] is None and seen[1] is own and seen[2] is pair
    assert seen[3][0] is None and seen[3][1] is own
    assert kept_by_graphs.get() is None


def test_operators_from_one_factory_stay_apart(randn):
    def make(a):
        return cuda.torch_op(lambda x: scaled_sum(x, x, a))

    first, second, x = make(1.0), make(5.0), randn(3)
    torch.testing.assert_close((first(x), second(x)), (2 * x, 6 * x))


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_a_write_that_the_text_does_not_show_is_an_error(randn, mode):
    def function(total: Tensor, x: Tensor) -> Tensor:
        globals()["add_to"][1, 32](total.view(-1), x)
        return x + 1

    with mode(), pytest.raises(RuntimeError, match=r"wrote to total.*mutates_args=\['total'\]"):
        cuda.torch_op(function)(randn(3), randn(3))
    torch.library.opcheck(cuda.torch_op(function, mutates_args="total"), (randn(3), randn(3)))


def test_a_function_that_needs_values_is_given_a_fake(randn):
    def function(x: Tensor) -> Tensor:
        return scaled_sum(x, x, float(x.cpu().numpy()[0]))

    x = randn(4)
    with pytest.raises(Exception) as caught:
        cuda.torch_op(function)(x.to("meta"))
    assert "fake=" in "".join(caught.value.__notes__)
    operator = cuda.torch_op(function, fake=torch.empty_like)
    torch.testing.assert_close(compiled(lambda x: operator(x))(x), x[0] * x + x)


def writes_and_returns(x: Tensor) -> Tensor:
    add_to[1, 1](x, x)
    return x + 1


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (axpy, {}, "takes a Python function"),
        (lambda x: x, {"name": "plain"}, "namespace::name"),
        (lambda x: x, {"fake": 1}, "fake must be a function"),
        (lambda x: x, {"mutates_args": [0]}, "names of parameters"),
        (lambda x: x, {"mutates_args": ["y"]}, "not found"),
        (lambda x: None, {}, "returns nothing"),
        (lambda x: x, {"backward": lambda x: x}, r"must take \(gradient, x\)"),
        (writes_and_returns, {"backward": lambda g, x: g}, "writes to x"),
    ],
)
def test_what_cannot_be_an_operator_is_refused(function, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        cuda.torch_op(function, **options)


def test_too_few_gradients_are_refused(randn):
    operator = cuda.torch_op(lambda x, y: x + y, backward=lambda upstream, x, y: upstream)
    with pytest.raises(TypeError, match=r"for each of \(x, y\), and returned 1"):
        operator(randn(2, requires_grad=True), randn(2)).sum().backward()


PLAIN_LAUNCHES = """
import sys
import torch
from torch._dynamo import convert_frame
from torch._dynamo.symbolic_convert import InliningInstructionTranslator
from cuda.core import jit as cuda

seen, convert = [], convert_frame._compile
def spy(code, *args, **kwargs):
    seen.append(code.co_filename)
    return convert(code, *args, **kwargs)
convert_frame._compile = spy

inline = InliningInstructionTranslator.__init__
def spy_on_calls(self, parent, code, *args, **kwargs):
    seen.append(code.co_filename)
    inline(self, parent, code, *args, **kwargs)
InliningInstructionTranslator.__init__ = spy_on_calls

@cuda.jit
def add(x, out, k: cuda.Const[int] = 1):
    i = cuda.grid(1)
    if i < x.size:
        if x[i] > 1e9:
            raise ValueError
        out[i] += k * x[i]

@torch.compile(backend="aot_eager")
def function(x):
    y, out = x.sin(), torch.zeros_like(x)
    add[(len(x) + 31) // 32, 32](y, out)
    out = out * 2
    add.forall(x.numel())(y, out=out, k=3)
    add[3, 32](cuda.as_cuda_array(x), out)
    cuda.synchronize()
    return out + 1

for size in 5, 40, 70:
    x = torch.randn(size, device=sys.argv[1])
    torch.testing.assert_close(function(x), 5 * x.sin() + x + 1)
print(__file__ in seen, [name for name in seen if "/cuda/core/" in name])
"""


def test_a_plain_launch_is_right_and_is_not_traced(target, tmp_path):
    (tmp_path / "plain.py").write_text(PLAIN_LAUNCHES)
    env = {"CUDA_CORE_JIT_TARGET": target}
    assert run_python(tmp_path / "plain.py", target, env=env).stdout == "True []\n"


@pytest.mark.gpu
@pytest.mark.parametrize("target", ["cuda"], indirect=True)
class TestCudaGraphs:
    def test_in_a_capture_on_another_stream(self, randn):
        x, total, graph = randn(100), randn(100), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            accumulate(total, product(x, x))
        total.zero_()
        for value in 2.0, 3.0:
            x.fill_(value)
            graph.replay()
        assert total.tolist() == [13.0] * 100

    def test_training_with_inductors_graphs(self, randn):
        from torch._dynamo.utils import counters

        counters.clear()
        function = torch.compile(
            lambda x, w: product(x.sin(), w).sum(), fullgraph=True, mode="reduce-overhead"
        )
        w = randn(1000, requires_grad=True)
        for _ in range(5):
            x, w.grad = randn(1000), None
            function(x, w).backward()
            torch.testing.assert_close(w.grad, x.sin())
        assert not counters["inductor"]["cudagraph_skips"]
