"""Kernels in C++ sample textures, and read and write surfaces."""

import functools
import gc

import numpy as np
import pytest

from cuda.core import LaunchConfig, LegacyPinnedMemoryResource, launch
from cuda.core.texture import ResourceDescriptor, TextureObjectOptions
from cuda.core.typing import ArrayFormatType
from support import ROOT, download, kernel_from, run_python, upload
from support.texture_model import CASES, LINEAR, Case, sample_image

VECTORS = {"float32": "float4", "int32": "int4", "uint32": "uint4"}
SAMPLE = """
struct Probe { float x, y, z, layer, level; };
extern "C" __global__ void k(VECTOR* out, cudaTextureObject_t t, const Probe* probes) {
  Probe p = probes[threadIdx.x];
  out[threadIdx.x] = FETCH;
}
"""
INCREMENT = """
extern "C" __global__ void k(cudaSurfaceObject_t s) {
  int x = threadIdx.x * sizeof(int), y = threadIdx.y;
  surf2Dwrite(surf2Dread<int>(s, x, y) + 1, s, x, y);
}
"""
SLOW_FETCH = """
extern "C" __global__ void k(float* out, cudaTextureObject_t t) {
  for (long long start = clock64(); clock64() - start < 100000000;) {}
  out[threadIdx.x] = tex1Dfetch<float>(t, threadIdx.x + (clock64() < 0));
}
"""


def source_for(case, fetch=None):
    name = f"tex{case.rank}D{'Layered' if case.layers else ''}{'Lod' if case.num_levels else ''}"
    arguments = ["p.x", "p.y", "p.z"][: case.rank]
    arguments += ["(int)p.layer"] * bool(case.layers) + ["p.level"] * bool(case.num_levels)
    fetch = fetch or f"{name}<VECTOR>(t, {', '.join(arguments)})"
    return SAMPLE.replace("FETCH", fetch).replace("VECTOR", VECTORS[case.result])


compiled = functools.cache(kernel_from)


def fetched(stream, texture, case, probes, fetch=None):
    out = upload(np.zeros((len(probes), 4), case.result), stream)
    kernel, config = compiled(source_for(case, fetch)), LaunchConfig(1, block=len(probes))
    launch(stream, config, kernel, out, texture, upload(probes, stream))
    return download(out, case.result, stream).reshape(-1, 4)[:, : case.channels]


def texture_of(device, stream, case, levels):
    options = {"shape": case.shape, "format": case.dtype, "num_channels": case.channels}
    options["is_layered"] = bool(case.layers)
    if case.num_levels:
        mipmap = device.create_mipmapped_array({**options, "num_levels": case.num_levels})
        for number, level in enumerate(levels):
            mipmap.get_level(number).copy_from(level, stream=stream)
        resource = ResourceDescriptor.from_mipmapped_array(mipmap)
    else:
        array = device.create_opaque_array(options)
        array.copy_from(levels[0], stream=stream)
        resource = ResourceDescriptor.from_opaque_array(array)
    return device.create_texture_object(resource=resource, options=case.options)


@pytest.mark.parametrize(
    ("mode", "wanted"),
    [
        ("clamp", [10, 10, 17.5, 40, 40]),
        ("border", [0, 5, 17.5, 20, 0]),
        ("wrap", [30, 25, 17.5, 25, 20]),
        ("mirror", [20, 10, 17.5, 40, 30]),
    ],
)
def test_the_model_on_values_worked_by_hand(mode, wanted):
    options = TextureObjectOptions(mode, "linear", normalized_coords=True)
    points = np.array([[-1.5], [0], [1.25], [4], [5.5]]) / 4
    image = np.array([[10.0], [20], [30], [40]])
    assert sample_image(image, points, options)[:, 0].tolist() == wanted


@pytest.mark.gpu
@pytest.mark.parametrize("name", CASES)
def test_a_fetch_gives_what_the_model_does(name, device, stream):
    case = CASES[name]
    found = fetched(stream, texture_of(device, stream, case, case.levels()), case, case.probes())
    np.testing.assert_allclose(found, case.expected(), rtol=0, atol=case.hardware_error)


@pytest.mark.gpu
def test_weights_have_eight_bits(device, stream):
    case, ramp = Case((2,), given=LINEAR), np.array([[0], [256]], np.float32)
    probes = np.zeros((1000, 5), np.float32)
    probes[:, 0] = np.linspace(0.5, 1.5, len(probes))
    found = fetched(stream, texture_of(device, stream, case, [ramp]), case, probes)
    assert np.unique(found).tolist() == list(range(257))
    assert abs(found - sample_image(ramp, probes[:, :1], case.options)).max() <= 1


@pytest.mark.gpu
def test_a_pitched_buffer_is_filtered(device, stream):
    case = Case((4, 8), channels=2, given=LINEAR)
    padded = np.full((8, 32, 2), np.nan, np.float32)
    padded[:, :4] = case.levels()[0]
    resource = ResourceDescriptor.from_pitch2d(
        upload(padded, stream), format="float32", num_channels=2, width=4, height=8, pitch_bytes=256
    )
    texture = device.create_texture_object(resource=resource, options=case.options)
    found = fetched(stream, texture, case, case.probes())
    np.testing.assert_allclose(found, case.expected(), rtol=0, atol=case.hardware_error)


@pytest.mark.gpu
def test_a_linear_buffer_is_indexed_and_has_zeros_past_its_end(device, stream):
    values = np.arange(-16, 16, dtype=np.int16).reshape(-1, 2)
    resource = ResourceDescriptor.from_linear(
        upload(values, stream), format=np.int16, num_channels=2, size_bytes=48
    )
    probes = np.repeat(np.arange(16, dtype=np.float32), 5).reshape(-1, 5)
    texture, fetch = device.create_texture_object(resource=resource), "tex1Dfetch<int4>(t, p.x)"
    found = fetched(stream, texture, Case((12,), "int16", 2), probes, fetch)
    assert found.tolist() == values[:12].tolist() + [[0, 0]] * 4


@pytest.mark.gpu
@pytest.mark.parametrize("shape", [(7,), (7, 5), (7, 5, 3)])
def test_copies_keep_every_byte(shape, device, stream):
    for format in ArrayFormatType:
        array = device.create_opaque_array({"shape": shape, "format": format, "num_channels": 2})
        values = np.random.default_rng(0).integers(0, 256, array.size_bytes, np.uint8)
        pinned = LegacyPinnedMemoryResource().allocate(array.size_bytes)
        array.copy_from(upload(values, stream), stream=stream)
        host = array.copy_to(np.zeros(array.size_bytes + 1, np.uint8), stream=stream)
        array.copy_from(values[::-1].tobytes(), stream=stream)
        array.copy_to(pinned, stream=stream)
        assert download(pinned, np.uint8, stream).tolist() == values[::-1].tolist()
        assert host.tolist() == [*values, 0]


@pytest.mark.gpu
def test_a_graph_keeps_a_surface_of_a_mip_level_and_its_copies(device, stream):
    values = np.arange(8, dtype=np.int32)
    options = {"shape": (8, 4), "format": "int32", "num_channels": 1, "num_levels": 2}
    level = device.create_mipmapped_array({**options, "is_surface_load_store": True}).get_level(1)
    surface = device.create_surface_object(resource=ResourceDescriptor.from_opaque_array(level))
    buffer, kernel = upload(values, stream), compiled(INCREMENT)
    stream.sync()
    builder = device.create_graph_builder().begin_building()
    level.copy_from(buffer, stream=builder)
    launch(builder, LaunchConfig(1, block=(4, 2)), kernel, surface)
    level.copy_to(buffer, stream=builder)
    graph = builder.end_building().complete()
    del builder, level, surface
    gc.collect()
    for _ in range(3):
        graph.launch(stream)
    assert download(buffer, np.int32, stream).tolist() == (values + 3).tolist()


@pytest.mark.gpu
def test_a_texture_may_be_closed_while_its_kernel_runs(device, stream):
    values, other = np.arange(32, dtype=np.float32), device.create_stream()
    buffer, out = upload(values, other), upload(0 * values, stream)
    other.sync()
    resource = ResourceDescriptor.from_linear(buffer, format="float32", num_channels=1)
    with buffer, device.create_texture_object(resource=resource) as texture:
        launch(
            stream, LaunchConfig(1, block=32), compiled(SLOW_FETCH), out, np.uint64(texture.handle)
        )
    upload(-values, other)  # It would take the memory, if that were free.
    assert download(out, np.float32, stream).tolist() == values.tolist()


@pytest.mark.gpu
def test_the_example_rotates_an_image():
    assert "matches NumPy's" in run_python(ROOT / "examples" / "rotate_image.py").stdout
