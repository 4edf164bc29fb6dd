"""Kernels fetch from textures, and read and write surfaces, as the NumPy model does."""

import gc
import itertools
import pickle

import numpy as np
import pytest

from cuda.core import Device
from cuda.core import jit as cuda
from cuda.core.texture import ResourceDescriptor
from cuda.core.typing import ArrayFormatType
from support import fake_driver, run_python, upload
from support.fake_driver import on_fake_driver
from support.texture_model import CASES, LINEAR, Case


def texture_of(case):
    levels = [level if case.channels > 1 else level[..., 0] for level in case.levels()]
    source = levels if case.num_levels else levels[0]
    return cuda.to_texture(source, channels=case.channels, layered=bool(case.layers), **case.given)


def fetch_of(case, name):
    arguments = [f"p[{axis}]" for axis in range(case.rank)]
    arguments += ["layer=int(p[3])"] * bool(case.layers) + ["level=p[4]"] * bool(case.num_levels)
    return f"{name}.fetch({', '.join(arguments)})"


def kernel_of(lines):
    return cuda.jit(cuda.from_source("\n    ".join(lines), namespace={"cuda": cuda}))


def fetch_all(cases, textures):
    """Return what one kernel fetches from each texture, at its case's probes."""
    lines = ["def kernel(out, probes, textures):", "i = cuda.grid(1)"]
    for n, case in enumerate(cases):
        lines += [f"p = probes[{n}, i]", f"got{n} = {fetch_of(case, f'textures[{n}]')}"]
        parts = [f".{field}" for field in "xyzw"[: case.channels]] if case.channels > 1 else [""]
        lines += [f"out[{n}, i, {c}] = got{n}{part}" for c, part in enumerate(parts)]
    probes = np.stack([case.probes() for case in cases])
    out = np.zeros((*probes.shape[:2], 4))
    kernel_of(lines)[len(out[0]) // 64, 64](out, probes, tuple(textures))
    return [found[:, : case.channels] for found, case in zip(out, cases, strict=True)]


def test_a_fetch_gives_what_the_model_does(target):
    cases, wrong = list(CASES.values()), {}
    results = fetch_all(cases, map(texture_of, cases))
    for (name, case), found in zip(CASES.items(), results, strict=True):
        error = abs(found - case.expected()).max()
        if not error <= (case.hardware_error if target == "cuda" else 1e-6):
            wrong[name] = error
    assert wrong == {}


def test_coordinates_anywhere_give_an_element_or_the_border(target):
    @cuda.jit
    def kernel(out, textures, xs):
        i = cuda.grid(1)
        for n in range(len(textures)):
            out[n, i] = textures[n].fetch(xs[i], layer=(i - 2) << 40)

    image = np.array([[1, 2], [3, 4]], np.float32)
    modes = ("clamp", "border")
    textures = tuple(cuda.to_texture(image, layered=True, address_mode=mode) for mode in modes)
    kernel[1, 4](out := np.zeros((2, 4)), textures, np.array([-1e30, 1, np.inf, 1e300]))
    assert out.tolist() == [[1, 2, 2, 4], [0, 2, 0, 0]]


def test_surfaces_of_each_element_and_geometry(target):
    geometries = [((5,), False), ((3, 5), False), ((2, 3, 5), False), ((3, 5), True)]
    geometries = itertools.cycle([*geometries, ((2, 3, 5), True)])
    lines = ["def kernel(surfaces, outside):", "x, y, z = cuda.grid(3)", "x, y, z = x-1, y-1, z-1"]
    images, surfaces = [], []
    for n, (dtype, channels) in enumerate(itertools.product(ArrayFormatType, (1, 2, 4))):
        shape, layered = next(geometries)
        image = np.random.default_rng(n).integers(-99, 99, (*shape, channels)).astype(dtype)
        images.append(image if channels > 1 else image[..., 0])
        surfaces.append(cuda.to_surface(images[-1], channels=channels, layered=layered))
        *axes, last = "xyz"[: len(shape)]
        place = ", ".join([*axes, f"layer={last}" if layered else last])
        parts = [f"got{n}[{c}]" for c in range(channels)] if channels > 1 else [f"got{n}"]
        lines += [
            f"if {' == '.join(['0', *'xyz'[len(shape) :], '0'])}:",
            f"    got{n} = surfaces[{n}].read({place})",
            f"    surfaces[{n}].write(({', '.join(f'{x} + 1' for x in parts[::-1])}), {place})",
            f"    if x < 0 or x >= surfaces[{n}].width:",
            f"        cuda.atomic.add(outside, 0, {parts[-1]} != 0)",
        ]
    kernel_of(lines)[1, (7, 5, 4)](tuple(surfaces), outside := np.zeros(1, np.int32))
    assert outside[0] == 0
    for image, surface, channels in zip(images, surfaces, itertools.cycle((1, 2, 4))):
        wanted = (image[..., ::-1] if channels > 1 else image) + 1
        np.testing.assert_array_equal(surface.copy_to_host(), wanted, strict=True)


def test_a_texture_of_a_surface_sees_its_writes_from_any_stream(target):
    @cuda.jit(device=True)
    def between(texture, x, y):
        return texture.fetch(x + 1, y + 0.5)

    @cuda.jit
    def blur(surface, texture):
        x, y = cuda.grid(2)
        surface.write(between(texture, x, y), x, y)

    image = np.random.default_rng(0).integers(0, 256, (16, 32)).astype(np.float32)
    surfaces = [cuda.to_surface(image * 0), cuda.to_surface(cuda.to_device(image).T.T)]
    textures = [cuda.to_texture(x, filter_mode="linear") for x in surfaces]
    surfaces[0].copy_to_device(cuda.to_device(image.T.copy()).T, cuda.stream())
    for step in range(6):
        blur[(2, 1), (16, 16), cuda.stream()](surfaces[1 - step % 2], textures[step % 2])
        image = (image + np.column_stack([image[:, 1:], image[:, -1]])) / 2
    np.testing.assert_allclose(surfaces[0].copy_to_host(), image, atol=1e-3)


def test_a_texture_is_a_value_like_any_other(target):
    first = cuda.to_texture(np.arange(6, dtype=np.int8).reshape(2, 3))
    second = cuda.to_texture(-np.ones((4, 5), np.int16))

    @cuda.jit
    def kernel(out, given):
        i = cuda.grid(1)
        texture = given if i else first
        out[i] = texture.fetch(2, 1), texture.width, texture.height, texture.depth, texture.layers

    kernel[1, 2](out := np.zeros((2, 5), np.int64), second)
    assert out.tolist() == [[5, 3, 2, 1, 1], [-1, 5, 4, 1, 1]]
    assert str(cuda.typeof(second)) == "texture(int32, 2d)"
    with pytest.raises(TypeError, match="cannot take a texture"):
        pickle.dumps(second)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("t.fetch(1)", r"takes the coordinates \(x, y\), got 1"),
        ("t.fetch(1, 2j)", "a coordinate must be a real number"),
        ("t.fetch(1, 2, level=1)", "has no mip levels"),
        ("t.fetch(1, 2, layer=1)", "has no layers"),
        ("t.write(1, 2, 3)", "write"),
        ("t[0]", "texture"),
        ("print(t)", "texture"),
        ("a, b = t", "texture"),
        ("(t if cuda.grid(1) else s).width", "texture"),
        ("s.read(0)", "needs layer="),
        ("s.read(0.5, layer=0)", "integer"),
        ("s.write(1, 0, layer=0)", "a tuple of 2 real numbers"),
    ],
)
def test_what_a_kernel_cannot_do(line, message, cpu):
    image = np.zeros((2, 2, 2), np.float32)
    arguments = cuda.to_texture(image[0]), cuda.to_surface(image, channels=2, layered=True)
    with pytest.raises(cuda.TypingError, match=message) as refusal:
        kernel_of(["def kernel(t, s):", line])[1, 1](*arguments)
    assert line in str(refusal.value)


BYTES = np.zeros((4, 6), np.uint8)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (np.zeros(4), {}, "float64"),
        (BYTES[:0], {}, "must be >= 1"),
        (np.zeros((4, 4, 3), np.uint8), {"channels": 3}, "add a fourth channel"),
        (BYTES, {"channels": 4}, "the last axis"),
        (BYTES[0], {"layered": True}, "layered"),
        ([], {}, "at least one"),
        ([BYTES, BYTES], {}, r"mip level 1 must be uint8 of shape \(2, 3\)"),
        ([BYTES] * 4, {}, "at most 3 mip levels"),
        ([BYTES], {"normalized_coords": False}, "normalized_coords=True"),
        (BYTES, {"filter_mode": "linear"}, "read_mode='normalized_float'"),
        (BYTES, {"address_mode": "border", "border_color": (1, 1, 1, 1)}, "border_color"),
        (BYTES, {"srgb": True}, "4 channels"),
    ],
)
def test_what_cannot_be_a_texture(source, options, message, cpu):
    with pytest.raises(ValueError, match=message):
        cuda.to_texture(source, **options)


def test_nothing_of_textures_loads_before_one_is_seen():
    script = "import sys, cuda.core.jit; print([x for x in sys.modules if 'texture' in x])"
    assert run_python("-c", script).stdout == "[]\n"


@cuda.jit
def copy_row(surface, texture):
    x = cuda.grid(1)
    surface.write(texture.fetch(x - 1), x)


def object_model_pair(device, stream):
    """Return an array of 6 int16, its surface, and a linear texture of 1, 2, 3, 4."""
    options = {"shape": (6,), "format": "int16", "num_channels": 1, "is_surface_load_store": True}
    array, buffer = device.create_opaque_array(options), upload(np.arange(1, 5, dtype="i2"), stream)
    linear = ResourceDescriptor.from_linear(buffer, format="int16", num_channels=1)
    surface = device.create_surface_object(resource=ResourceDescriptor.from_opaque_array(array))
    return array, surface, device.create_texture_object(resource=linear)


@pytest.mark.gpu
def test_the_object_model_s_objects_are_arguments(device, stream):
    array, surface, texture = object_model_pair(device, stream)
    copy_row[1, 6, stream](surface, texture)
    found = array.copy_to(np.zeros(6, np.int16), stream=stream)
    stream.sync()
    assert found.tolist() == [0, 1, 2, 3, 4, 0]


@pytest.mark.gpu
def test_a_pitched_texture_of_the_object_model(device, stream):
    case = Case((16, 8), given=LINEAR)
    rows = {"width": 16, "height": 8, "pitch_bytes": 64, "format": "float32", "num_channels": 1}
    resource = ResourceDescriptor.from_pitch2d(upload(case.levels()[0], stream), **rows)
    stream.sync()
    (found,) = fetch_all([case], [device.create_texture_object(resource=resource, options=LINEAR)])
    np.testing.assert_allclose(found, case.expected(), atol=case.hardware_error)


@on_fake_driver
def test_a_graph_keeps_objects_that_were_closed():
    device = Device(0)
    device.set_current()
    _, surface, texture = object_model_pair(device, device.create_stream())
    builder = device.create_graph_builder().begin_building()
    copy_row[1, 6, builder](surface, texture)
    graph = builder.end_building().complete()
    texture.close()
    surface.close()
    with pytest.raises(RuntimeError, match="SurfaceObject has been closed"):
        copy_row[1, 6](surface, texture)
    gc.collect()
    assert {"texture", "surface"} <= set(fake_driver.live())
    del builder, graph
    gc.collect()
    gc.collect()
    assert not {"texture", "surface"} & set(fake_driver.live())


@on_fake_driver
def test_launches_are_ordered_and_stay_on_the_device():
    values, streams = np.arange(6, dtype=np.int16), [cuda.stream() for _ in range(3)]
    source, *targets = (cuda.to_surface(values) for _ in range(3))
    texture = cuda.to_texture(source)
    assert source.copy_to_host().tolist() == values.tolist()

    def waits(stream, *arguments):
        fake_driver.take_calls()
        copy_row[1, 6, stream](*arguments)
        return fake_driver.take_calls().count("cuStreamWaitEvent")

    for _ in range(2):  # The first time, each waits for the upload.
        readers = [waits(streams[n], targets[n], texture) for n in range(2)]
    assert readers == [0, 0]
    other = cuda.to_texture(values, stream=streams[2])
    assert waits(streams[2], source, other) >= 2
    with pytest.raises(ValueError, match="devices 0 and 1"):
        copy_row[1, 6](source, cuda.to_texture(values, stream=Device(1).create_stream()))
    cuda.config.target = "cpu"
    with pytest.raises(TypeError, match="cannot reach"):
        copy_row[1, 6](cuda.to_surface(values), texture)
