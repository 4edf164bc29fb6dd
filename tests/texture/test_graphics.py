"""Kernels write what OpenGL reads. The fake driver shows the order of the calls."""

import gc

import numpy as np
import pytest

from cuda.core import Buffer, CUDAError, Device, GraphicsResource, LaunchConfig, Stream, launch
from cuda.core._utils.bindings import cu
from cuda.core.texture import OpaqueArray, ResourceDescriptor
from cuda.core.utils import StridedMemoryView
from support import ONE_THREAD, fake_driver, in_child, kernel_from, opengl
from support.fake_driver import on_fake_driver
from support.faults import fail_each_call

DOUBLE = 'extern "C" __global__ void k(float* x) { x[threadIdx.x] *= 2; }'
ADD_POSITION = """
extern "C" __global__ void k(cudaSurfaceObject_t s) {
  int x = threadIdx.x, y = threadIdx.y;
  PIXEL pixel = surf2Dread<PIXEL>(s, x * sizeof pixel, y);
  pixel.x += x, pixel.y += y;
  surf2Dwrite(pixel, s, x * sizeof pixel, y);
}
"""


@pytest.fixture
def gl(device):
    with opengl.headless("NVIDIA") as context:
        yield context


def two_levels(dtype):
    random = np.random.default_rng(0)
    return [random.integers(0, 200, (*extents, 4)).astype(dtype) for extents in ((8, 16), (4, 8))]


def test_the_opengl_of_these_tests_reads_what_it_wrote():
    values, levels = np.arange(8, dtype=np.float32), two_levels("uint8")
    with opengl.headless("") as gl:
        assert gl.read_buffer(gl.new_buffer(values), values).tolist() == values.tolist()
        assert gl.read_texture(gl.new_texture(levels), 1, levels[1]).tolist() == levels[1].tolist()


@pytest.mark.gpu
def test_a_kernel_writes_a_buffer_frame_after_frame(gl, stream):
    values, kernel = np.arange(256, dtype=np.float32), kernel_from(DOUBLE)
    name = gl.new_buffer(values)
    with GraphicsResource.from_gl_buffer(name) as resource:
        for frame in 1, 2:
            with resource.map(stream=stream) as buffer:
                assert buffer.size == values.nbytes
                launch(stream, LaunchConfig(1, block=256), kernel, buffer)
            assert gl.read_buffer(name, values).tolist() == (values * 2**frame).tolist()
        with pytest.raises(RuntimeError, match="closed"):
            launch(stream, ONE_THREAD, kernel, buffer)


@pytest.mark.gpu
@pytest.mark.parametrize("level", [0, 1])
@pytest.mark.parametrize(("dtype", "pixel"), [("uint8", "uchar4"), ("float32", "float4")])
def test_a_kernel_writes_an_image(dtype, pixel, level, gl, device, stream):
    levels, kernel = two_levels(dtype), kernel_from(ADD_POSITION.replace("PIXEL", pixel))
    name, wanted = gl.new_texture(levels), levels[level].copy()
    wanted[..., :2] += np.indices(wanted.shape[1::-1], dtype).T
    flags = "surface_load_store"
    with GraphicsResource.from_gl_image(name, opengl.TEXTURE_2D, flags=flags) as resource:
        array = resource.map(stream=stream, level=level)
        assert (array.shape, array.format, array.num_channels) == (wanted.shape[1::-1], dtype, 4)
        surface = device.create_surface_object(resource=ResourceDescriptor.from_opaque_array(array))
        launch(stream, LaunchConfig(1, block=array.shape), kernel, surface)
        copied = array.copy_to(np.zeros_like(wanted), stream=stream)
        resource.unmap()
        assert gl.read_texture(name, level, wanted).tolist() == wanted.tolist()
        stream.sync()
        assert copied.tolist() == wanted.tolist()


@pytest.mark.gpu
def test_an_object_that_opengl_does_not_have(gl):
    with pytest.raises(CUDAError, match="OpenGL"):
        GraphicsResource.from_gl_buffer(12345)


@pytest.mark.gpu
@in_child
def test_registering_with_no_opengl_context():
    Device(0).set_current()
    with pytest.raises(CUDAError, match="needs an OpenGL context"):
        GraphicsResource.from_gl_buffer(1)


def start():
    Device(0).set_current()
    fake_driver.add_gl_objects()
    return Device(0), Device(0).create_stream()


def calls(**streams):
    text = "; ".join(fake_driver.take_journal()).replace("cuGraphics", "").replace("Resources", "")
    for name, stream in streams.items():
        text = text.replace(hex(int(stream.handle)), name)
    return text


@on_fake_driver
def test_registering_says_what_it_needs():
    with pytest.raises(CUDAError, match="set_current"):
        GraphicsResource.from_gl_buffer(1)
    Device(0).set_current()
    with pytest.raises(CUDAError, match=r"INVALID_GRAPHICS_CONTEXT.*needs an OpenGL context"):
        GraphicsResource.from_gl_buffer(1)
    start()
    with pytest.raises(CUDAError, match="buffer 9 must exist"):
        GraphicsResource.from_gl_buffer(9)
    with pytest.raises(ValueError, match=r"'readonly'.*read_only"):
        GraphicsResource.from_gl_buffer(1, flags="readonly")
    calls()
    GraphicsResource.from_gl_image(2, 3553, flags=["surface_load_store", "texture_gather"])
    assert calls() == "GLRegisterImage 2 3553 12; UnregisterResource"


@on_fake_driver
def test_each_way_to_unmap_uses_its_stream():
    device, first = start()
    second, resource = device.create_stream(), GraphicsResource.from_gl_buffer(1)
    calls()
    for unmap, stream in [
        (lambda _: resource.unmap(), "first"),
        (lambda _: resource.unmap(stream=second), "second"),
        (lambda buffer: buffer.close(second), "second"),
        (lambda buffer: buffer.set_deallocation_stream(second) or buffer.close(), "second"),
        (lambda _: resource.close(second), "second; UnregisterResource"),
    ]:
        buffer = resource.map(stream=first)
        assert resource.is_mapped
        unmap(buffer)
        assert (resource.is_mapped, buffer.is_closed) == (False, True)
        assert calls(first=first, second=second) == f"Map first; Unmap {stream}"


@on_fake_driver
def test_a_mapping_outlives_its_resource_and_its_stream():
    _, stream = start()
    buffer = GraphicsResource.from_gl_buffer(1).map(stream=stream)
    stream.close()
    gc.collect()
    assert fake_driver.live() == ["graphics", "memory", "stream"]
    del buffer
    assert fake_driver.live() == []


@on_fake_driver
def test_nothing_can_be_used_after_unmapping():
    device, stream = start()
    kernel = kernel_from(DOUBLE)
    with GraphicsResource.from_gl_buffer(1, stream=stream) as buffer:
        assert isinstance(buffer, Buffer)
        view = StridedMemoryView.from_buffer(buffer, (16,), dtype="f4")
        launch(stream, ONE_THREAD, kernel, view)
        linear = ResourceDescriptor.from_linear(buffer, format="float32", num_channels=1)
        texture = device.create_texture_object(resource=linear)
    with GraphicsResource.from_gl_image(2, 3553, flags="surface_load_store") as image:
        array = image.map(stream=stream, level=1)
        assert isinstance(array, OpaqueArray) and (array.shape, array.size_bytes) == ((4, 2), 32)
        resource = ResourceDescriptor.from_opaque_array(array)
        surface = device.create_surface_object(resource=resource)
    assert not {"graphics", "texture", "surface"} & set(fake_driver.live())
    for use in [
        *(lambda x=x: launch(stream, ONE_THREAD, kernel, x) for x in (view, texture, surface)),
        lambda: view.copy_to(StridedMemoryView(np.zeros(16, "f4")), stream),
        lambda: view.__dlpack__(),
        lambda: array.copy_to(bytearray(32), stream=stream),
        lambda: device.create_texture_object(resource=resource),
    ]:
        with pytest.raises(RuntimeError, match="unmapped"):
            use()
    with pytest.raises(RuntimeError, match="closed"):
        launch(stream, ONE_THREAD, kernel, buffer)


@on_fake_driver
def test_a_refusal_changes_nothing():
    device, stream = start()
    image, builder = GraphicsResource.from_gl_image(2, 3553), device.create_graph_builder()
    with pytest.raises(ValueError, match="no level 2"):
        image.map(stream=stream, level=2)
    with pytest.raises(RuntimeError, match="not mapped"):
        image.unmap()
    with pytest.raises(RuntimeError, match="building a graph"):
        image.map(stream=builder.begin_building())
    array = image.map(stream=stream)
    with pytest.raises(RuntimeError, match="already mapped"):
        image.map(stream=stream)
    with pytest.raises(RuntimeError, match="building a graph"):
        image.unmap(stream=builder)
    builder.end_building().complete()
    with pytest.raises(ValueError, match="flags='surface_load_store'"):
        device.create_surface_object(resource=ResourceDescriptor.from_opaque_array(array))
    fake_driver.fail("cuGraphicsUnmapResources", 219)
    with pytest.raises(CUDAError, match="INVALID_GRAPHICS_CONTEXT"):
        image.unmap()
    calls()
    image.unmap()
    assert calls(stream=stream) == "Unmap stream"


@on_fake_driver
def test_a_stream_that_may_be_gone_is_not_named_again():
    start()
    foreign = cu.cuStreamCreateWithPriority(0, 0)
    buffer = GraphicsResource.from_gl_buffer(1).map(stream=Stream.from_handle(int(foreign)))
    cu.cuStreamDestroy(foreign)
    buffer.close()
    assert calls().endswith("Unmap 0x1; UnregisterResource")


@on_fake_driver
def test_each_driver_call_can_fail():
    _, stream = start()

    def job():
        with GraphicsResource.from_gl_buffer(1, stream=stream):
            pass
        with GraphicsResource.from_gl_image(2, 3553) as image:
            image.map(stream=stream)

    assert "cuGraphicsUnmapResources" in fail_each_call(job)
