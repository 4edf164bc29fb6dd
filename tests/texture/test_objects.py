"""What reaches the driver, what is refused before it, and the order of destruction."""

import gc
import pickle

import numpy as np
import pytest

from cuda.core import Buffer, CUDAError, Device, Program, launch
from cuda.core.graph import GraphDefinition
from cuda.core.texture import (
    MipmappedArrayOptions,
    OpaqueArrayOptions,
    ResourceDescriptor,
    TextureObjectOptions,
)
from support import ONE_THREAD, TESTS, fake_driver
from support.fake_driver import on_fake_driver

IMAGE = {"shape": (4, 3), "format": "float32", "num_channels": 2, "is_surface_load_store": True}
KINDS = {"array", "mipmap", "texture", "surface", "memory"}


def start():
    Device(0).set_current()
    return Device(0), Device(0).create_stream()


def of_array(device, **changes):
    return ResourceDescriptor.from_opaque_array(device.create_opaque_array(IMAGE | changes))


def takes_a_handle():
    source = 'extern "C" __global__ void k(cudaTextureObject_t t) {}'
    return Program(source, "c++").compile("cubin").get_kernel("k")


def live():
    for _ in range(2):  # What a graph keeps goes in the collection after the graph's own.
        gc.collect()
    return [kind for kind in fake_driver.live() if kind in KINDS]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"shape": ()}, "rank"),
        ({"shape": (1, 2, 3, 4)}, "rank"),
        ({"shape": 4}, "tuple of ints"),
        ({"shape": (4, 0)}, r"shape\[1\]"),
        ({"shape": (2.5,)}, "integer"),
        ({"shape": (4,), "is_layered": True}, "layers"),
        ({"format": np.float64}, "float64"),
        ({"format": np.dtype(">f4")}, ">f4"),
        ({"format": None}, "NoneType"),
        ({"num_channels": 3}, "fourth channel"),
        ({"num_channels": True}, "1, 2, or 4"),
        ({"num_levels": 0}, "num_levels"),
    ],
)
def test_bad_options_are_refused_with_no_driver(changes, message):
    with pytest.raises(ValueError, match=message):
        MipmappedArrayOptions(**{**IMAGE, "num_levels": 1, **changes})


def test_stored_options_open():
    assert pickle.loads((TESTS / "stored" / "texture_options.v1.pickle").read_bytes()) == [
        OpaqueArrayOptions([4, 3], np.uint8, 4, is_layered=True),
        MipmappedArrayOptions((8,), "float16", 1, 3),
        TextureObjectOptions(("wrap", "border"), "linear", border_color=(1, 2, 3, 4)),
    ]


@on_fake_driver
def test_the_structs_are_those_that_nvidia_s_package_passes():
    device, stream = start()
    resource, buffer = of_array(device), device.allocate(512, stream=stream)
    resource.source.copy_from(bytes(100), stream=stream)
    resource.source.copy_to(buffer, stream=stream)
    device.create_surface_object(resource=resource)
    options = TextureObjectOptions(("wrap", "border"), "linear", "normalized_float", True, True)
    options.max_anisotropy, options.border_color, options.mipmap_level_bias = 4, [1, 2, 3, 4], 0.5
    assert device.create_texture_object(resource=resource, options=options).options is options
    mipmap = device.create_mipmapped_array(MipmappedArrayOptions((8, 4, 2), "int16", 1, 3))
    device.create_texture_object(
        resource=ResourceDescriptor.from_mipmapped_array(mipmap),
        options={"mipmap_filter_mode": "linear", "max_mipmap_level_clamp": 2},
    )
    elements = {"format": "uint16", "num_channels": 2}
    for made in (
        ResourceDescriptor.from_linear(buffer, **elements, size_bytes=64),
        ResourceDescriptor.from_pitch2d(buffer, **elements, width=5, height=6, pitch_bytes=64),
    ):
        device.create_texture_object(resource=made)
    usual = "cuTexObjectCreate 1 1 1 0 1 0 0 0 0 0 0 0 0 0"
    assert fake_driver.take_journal() == [
        "cuArray3DCreate 4 3 0 32 2 2",
        "cuMemcpy3DAsync 1 32 3 3 0 0 32 3 1",
        "cuMemcpy3DAsync 3 0 0 2 32 3 32 3 1",
        *["cuSurfObjectCreate", "array"],
        *["cuTexObjectCreate 0 3 3 1 18 4 0 0.5 0 0 1 2 3 4", "array"],
        "cuMipmappedArrayCreate 8 4 2 9 1 0 3",
        *["cuTexObjectCreate 1 1 1 0 1 0 1 0 0 2 0 0 0 0", "mipmap"],
        *[usual, "linear 2 2 64", usual, "pitch2d 2 2 5 6 64"],
    ]


@on_fake_driver
def test_a_row_has_no_border_above_it():
    device, _ = start()
    resource = of_array(device, shape=(4,))
    device.create_texture_object(resource=resource, options={"address_mode": "border"})
    assert fake_driver.take_journal()[1].startswith("cuTexObjectCreate 3 1 1 ")


@on_fake_driver
def test_layers_are_the_driver_s_depth_and_keep_their_number_in_each_level():
    device, stream = start()
    options = MipmappedArrayOptions((8, 5), "uint8", 1, 4, is_layered=True)
    level = device.create_mipmapped_array(options).get_level(2)
    level.copy_from(bytes(range(10)), stream=stream)
    assert (level.shape, level.is_layered) == ((2, 5), True)
    assert list(level.copy_to(bytearray(10), stream=stream)) == list(range(10))
    assert fake_driver.take_journal()[:2] == [
        "cuMipmappedArrayCreate 8 0 5 1 1 1 4",
        "cuMemcpy3DAsync 1 2 1 3 0 0 2 1 5",
    ]


@on_fake_driver
def test_what_the_driver_would_refuse_does_not_reach_it():
    device, stream = start()
    plain, far = of_array(device, is_surface_load_store=False), of_array(Device(1))
    buffer, array = device.allocate(1 << 17, stream=stream), plain.source
    mipmap = device.create_mipmapped_array({**IMAGE, "num_levels": 3})
    pageable = np.zeros(64, np.uint8)

    def texture(resource, **options):
        return device.create_texture_object(resource=resource, options=options)

    def linear(memory=buffer, format="uint8", **size):
        return ResourceDescriptor.from_linear(memory, format=format, num_channels=1, **size)

    def pitched(width, height, pitch):
        return ResourceDescriptor.from_pitch2d(
            buffer, format="uint16", num_channels=1, width=width, height=height, pitch_bytes=pitch
        )

    fake_driver.take_journal()
    for message, attempt in {
        r"at most \(1024, 1024\)": lambda: of_array(device, shape=(4, 1025)),
        "at most 3": lambda: device.create_mipmapped_array({**IMAGE, "num_levels": 4}),
        "level must be from 0 to 2": lambda: mipmap.get_level(3),
        "95 bytes": lambda: array.copy_from(bytes(95), stream=stream),
        "contiguous": lambda: array.copy_from(np.zeros(400)[::2], stream=stream),
        "read-only": lambda: array.copy_to(bytes(96), stream=stream),
        "exceeds buffer.size": lambda: linear(size_bytes=1 << 18),
        "multiple of element size": lambda: linear(format="int32", size_bytes=6),
        "at least one element": lambda: linear(size_bytes=0),
        "at most 65536 elements": lambda: texture(linear()),
        "cannot reach": lambda: texture(linear(Buffer.from_handle(pageable.ctypes.data, 64))),
        "8 bytes of a row": lambda: pitched(4, 4, 6),
        r"pitch_bytes \* height": lambda: pitched(4, 1 << 17, 32),
        "pad each row to 64": lambda: texture(pitched(4, 4, 40)),
        r"\(width, height, pitch_bytes\) can be at most": lambda: texture(pitched(4, 1025, 32)),
        "belongs to device 1": lambda: texture(far),
        r"address_mode\[1\]": lambda: texture(plain, address_mode=("wrap", "repeat")),
        "1-3 entries": lambda: texture(plain, address_mode=()),
        "4 elements": lambda: texture(plain, border_color=(0, 0, 0)),
        "max_anisotropy": lambda: texture(plain, max_anisotropy=-1),
        "is_surface_load_store=True": lambda: device.create_surface_object(resource=plain),
        "array-backed": lambda: device.create_surface_object(resource=linear()),
    }.items():
        with pytest.raises(ValueError, match=message):
            attempt()
    assert fake_driver.take_journal() == []
    with pytest.raises(CUDAError, match="address must be a multiple of 256"):
        texture(linear(Buffer.from_handle(buffer.handle + 4, 64)))


@on_fake_driver
def test_only_an_open_texture_of_the_device_is_an_argument():
    device, stream = start()
    kernel, resource = takes_a_handle(), of_array(device)
    far = Device(1).create_texture_object(resource=of_array(Device(1)))
    with device.create_texture_object(resource=resource) as closed:
        launch(stream, ONE_THREAD, kernel, closed)
    assert (closed.handle, closed.resource) == (0, None)
    for given, error, message in [
        (closed, RuntimeError, "TextureObject has been closed"),
        (far, ValueError, "on device 1, and the launch on 0"),
        (resource.source, TypeError, "create_texture_object"),
    ]:
        with pytest.raises(error, match=f"argument 0 .*{message}"):
            launch(stream, ONE_THREAD, kernel, given)


@on_fake_driver
def test_a_texture_keeps_its_memory_and_waits_for_kernels_before_it_goes():
    device, stream = start()
    mipmap = device.create_mipmapped_array({**IMAGE, "num_levels": 1})
    resource = ResourceDescriptor.from_opaque_array(mipmap.get_level(0))
    surface = device.create_surface_object(resource=resource)
    with device.memory_resource.allocate(64, stream=stream) as buffer:
        linear = ResourceDescriptor.from_linear(buffer, format="uint8", num_channels=1)
        texture = device.create_texture_object(resource=linear)
    mipmap.close()
    resource.source.close()
    assert live() == ["array", "memory", "mipmap", "surface", "texture"]
    fake_driver.take_calls()
    surface.close()
    texture.close()
    # Freeing plain memory is the wait.
    releases = [name for name in fake_driver.take_calls() if name in fake_driver.releases()]
    assert releases[:6] == [
        *["cuMemFree", "cuSurfObjectDestroy"],
        *["cuMemFree", "cuMipmappedArrayDestroy"],
        *["cuMemFree", "cuTexObjectDestroy"],
    ]


@on_fake_driver
def test_graphs_keep_what_they_use():
    device, _ = start()
    kernel, builder = takes_a_handle(), device.create_graph_builder().begin_building()
    launch(builder, ONE_THREAD, kernel, device.create_texture_object(resource=of_array(device)))
    of_array(device).source.copy_from(host := bytearray(96), stream=builder)
    captured, definition = builder.end_building().complete(), GraphDefinition()
    definition.launch(ONE_THREAD, kernel, device.create_surface_object(resource=of_array(device)))
    defined = definition.instantiate()
    del builder, definition
    assert live() == ["array"] * 3 + ["surface", "texture"]
    with pytest.raises(BufferError):
        host.clear()
    del captured, defined
    assert live() == []


@on_fake_driver
def test_a_failure_to_create_leaves_nothing():
    device, stream = start()

    def job():
        resource = of_array(device)
        resource.source.copy_from(bytes(96), stream=stream)
        device.create_texture_object(resource=resource)
        level = device.create_mipmapped_array({**IMAGE, "num_levels": 2}).get_level(1)
        device.create_surface_object(resource=ResourceDescriptor.from_opaque_array(level))

    for name in ("Array3D", "MipmappedArray", "TexObject", "SurfObject"):
        fake_driver.fail(f"cu{name}Create", 2)
        with pytest.raises(MemoryError):
            job()
        assert live() == []
