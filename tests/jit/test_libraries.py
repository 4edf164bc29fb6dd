"""random and libdevice."""

import math

import numpy as np
import pytest

from cuda.core import jit as cuda
from cuda.core.jit import libdevice, random

# What numba-cuda 0.30.4 gives for seed=1, subsequence_start=3.
NUMBA_STATES = [
    (4287641842676342503, 12987378992932203451),
    (1720621703753190264, 9457973938255393670),
    (1129611961570501949, 5235472948863713403),
]
NUMBA_DRAWS = {
    "uniform_float32": [0.9364807605743408, 0.9279626607894897, 0.8188914060592651],
    "uniform_float64": [0.936480755984957, 0.9279626462850302, 0.8188913843314223],
    "normal_float32": [0.3258066177368164, 0.13793563842773438, -0.42477908730506897],
    "normal_float64": [0.3258065761194501, 0.13793550976349273, -0.42477900745688435],
}


def test_states_are_numbas(target):
    assert random.create_xoroshiro128p_states(3, 1, 3).copy_to_host().tolist() == NUMBA_STATES
    many = random.create_xoroshiro128p_states(1000, seed=1).copy_to_host().tolist()
    assert many[3:6] == NUMBA_STATES
    assert random.create_xoroshiro128p_states(1, 1, 999).copy_to_host().tolist() == many[-1:]
    assert random.create_xoroshiro128p_states(0, -1).shape == (0,)


@pytest.mark.parametrize("name", NUMBA_DRAWS)
def test_draws_are_numbas(target, name):
    draw = getattr(random, f"xoroshiro128p_{name}")

    @cuda.jit(literals="weak")
    def kernel(states, out):
        for i in range(out.size):
            out[i] = draw(states, cuda.grid(1))

    kernel[1, 1](random.create_xoroshiro128p_states(1, 1, 3), out := np.zeros(3))
    tolerance = {"normal_float32": 1e-6, "normal_float64": 2e-7}.get(name, 0)
    np.testing.assert_allclose(out, NUMBA_DRAWS[name], rtol=tolerance)


def arguments(name):
    (signature,) = getattr(libdevice, name).overloads
    samples = {"f": [0.625, 1.75, -2.5], "i": [-1234567, 89, 0x4321]}
    values = [samples[t.kind][i] for i, t in enumerate(signature.args)]
    if name == "half2float":
        values = [0x3E00]
    elif name.removesuffix("f") in ("jn", "yn"):
        values[0] = 2
    elif name.startswith("acosh"):
        values = [1.75]
    return values, signature.return_type


def calling(names):
    """Return a kernel that stores each function's results in a row."""
    lines = ["def kernel(out):"]
    for row, name in enumerate(names):
        values, result = arguments(name)
        call = f"libdevice.{name}({', '.join(map(str, values))})"
        lines.append(f"    out[{row}, 0]{f', out[{row}, 1]' * hasattr(result, 'types')} = {call}")
    return cuda.from_source("\n".join(lines), namespace={"libdevice": libdevice})


def results(names):
    cuda.jit(calling(names))[1, 1](out := np.zeros((len(names), 2)))
    return dict(zip(names, out.tolist(), strict=True))


ON_BOTH = [name for name in dir(libdevice) if "#error" not in getattr(libdevice, name).source]


def test_libdevice_gives_known_values(target):
    found = results(ON_BOTH)
    for name in set(ON_BOTH) & {"sin", "erfc", "log1p", "atan2", "hypot", "fmod", "cbrt", "acosh"}:
        expected = getattr(math, name)(*arguments(name)[0])
        assert found[name][0] == pytest.approx(expected, rel=1e-14)
        assert found[f"{name}f"][0] == pytest.approx(expected, rel=1e-6)
    assert found["frexp"] == [0.625, 0]
    assert found["modff"] == [0.625, 0]
    assert found["sincospi"] == pytest.approx([f(0.625 * math.pi) for f in (math.sin, math.cos)])
    assert [found[name][0] for name in ("umax", "hadd", "half2float")] == [-1234567, -617239, 1.5]


def test_all_of_libdevice_compiles():
    assert len(dir(libdevice)) == 317
    assert cuda.compile(calling(dir(libdevice)), "(f8[:, :],)", device=False, output="cubin")[0]


@pytest.mark.gpu
def test_the_cpu_target_agrees_with_libdevice(monkeypatch):
    real = results(ON_BOTH)
    monkeypatch.setattr(cuda.config, "target", "cpu")
    stand_in = results(ON_BOTH)
    assert {name: pytest.approx(pair, 1e-5, nan_ok=True) for name, pair in real.items()} == stand_in


def test_what_the_cpu_target_lacks_is_named(cpu):
    with pytest.raises(RuntimeError, match=r"has no libdevice\.fadd_ru"):
        results(["fadd_ru"])


def test_a_kernel_can_seed_its_own_states(target):
    @cuda.jit
    def seed(states, value):
        i = cuda.grid(1)
        random.init_xoroshiro128p_state(states, i, value)
        for _ in range(3 + i):
            random.xoroshiro128p_jump(states, i)

    states = np.zeros(3, random.xoroshiro128p_dtype)
    seed[1, 3](states, 1)
    assert states.tolist() == NUMBA_STATES
