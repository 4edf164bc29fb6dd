"""The parts that need neither framework: what is read off a function's text, and dry runs."""

import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from cuda.core import jit as cuda
from cuda.core.jit import tiles
from cuda.core.jit._dispatch.submission import kept_by_graphs
from cuda.core.jit._dispatch.tracing import dry_run
from cuda.core.jit._frameworks.writes import effects_of
from support import run_python
from support.fake_driver import on_fake_driver


@cuda.jit(device=True)
def put(value, row):
    value += 1
    row[0] = value


@cuda.jit
def copies(a, b, c):
    total = a[0, 0]
    total += c[0, 0]
    b[0, 0] = total


@cuda.jit
def through_views(a, b, c):
    first, second = a[0], c.T
    for row in second:
        row[0] = first[0]


@cuda.jit
def through_calls(a, b, c):
    put(a[0, 0], row=b[0])
    cuda.atomic.add(c, (0, 0), a[0, 0])


@cuda.jit
def through_pairs(a, b, c):
    for source, target in zip(a, b):  # noqa: B905
        cuda.stcg(target, 0, source[0])
    cuda.local.array(2, a.dtype)[0] = c.shape[0]


@cuda.jit
def through_tiles(a, b, c):
    tiles.store(a, (0, 0), tiles.load(b, (0, 0), (16, 16)))


@pytest.mark.parametrize("kernel", [copies, through_views, through_calls, through_pairs])
def test_the_text_agrees_with_the_compiler(cpu, kernel):
    written = kernel.compile((cuda.float32[:, ::1],) * 3)._compiled.written
    assert effects_of(kernel.py_func).written == {"abc"[at] for (at,) in written} != set()


TABLE = {"one": copies, "other": through_tiles}


def cloned(x, y):
    x = x.clone()
    copies[1, 1](y, x, y)


def perhaps_cloned(x, y, keep):
    if keep:
        x = x.clone()
    y = y.contiguous()
    through_calls.forall(1)(x, y.view(1, -1), c=cuda.as_cuda_array(x)[:1])


def chosen(x, y, z):
    launch = TABLE["one"][1, 1]
    launch(x, y, z)


def spread(xs, y):
    through_views[1, 1](*xs, y)


def in_place(x, y, z, w):
    x[0].zero_()
    np.add(w, w, out=y)
    z += w


def unknown(x, make):
    make()[1, 1](x)


@pytest.mark.parametrize(
    ("function", "written", "launches", "is_partial"),
    [
        (cloned, "", True, False),
        (perhaps_cloned, "x y", True, False),
        (chosen, "x y", True, False),
        (spread, "y", True, False),
        (in_place, "x y z", False, False),
        (unknown, "", True, True),
    ],
)
def test_a_function_that_launches(function, written, launches, is_partial):
    found = effects_of(function)
    assert sorted(found.written) == written.split()
    assert (found.launches, found.is_partial) == (launches, is_partial)


def test_a_dry_run_leaves_out_only_its_own_threads_launches(cpu):
    a, ours, theirs = np.ones((1, 1)), np.zeros((1, 1)), np.zeros((1, 1))
    ready = copies[1, 1]

    def function():
        copies["any", object()](a, ours, a)
        copies.forall(None)(a, ours, c=a)
        ready(a, ours, a)
        with ThreadPoolExecutor(1) as pool:
            pool.submit(ready, a, theirs, a).result()
        raise KeyError

    with pytest.raises(KeyError):
        dry_run(function)
    assert (ours, theirs) == (0, 2)
    ready(a, ours, a)
    assert ours == 2


@on_fake_driver
def test_a_graph_keeps_only_the_arguments_that_are_selected():
    cuda.config.target = "cuda"
    arrays = [cuda.device_array((1, 1)) for _ in range(3)]
    alive = [weakref.ref(array) for array in arrays]
    builder = cuda.stream().create_graph_builder().begin_building()
    kept_by_graphs.set(lambda held: held[0][1])
    copies[1, 1, builder](*arrays)
    del arrays
    assert [array() is not None for array in alive] == [False, True, False]
    builder.end_building()


def test_neither_framework_is_imported_until_it_is_used(tmp_path):
    for name in "torch", "jax":
        (tmp_path / f"{name}.py").write_text("raise SystemExit('imported')")
    script = "from cuda.core.jit import *; torch_op(name='a::b'); print(jax_call.__name__)"
    assert run_python("-c", script, cwd=tmp_path).stdout == "jax_call\n"
