import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from cuda.bindings import driver

from cuda.core import Context, CUDAError, Device, Event, Stream, launch, system
from cuda.core._device_properties import DeviceProperties
from cuda.core._utils.cuda12 import LATE_ATTRIBUTES
from cuda.core._utils.cuda_utils import handle_return
from cuda.core.utils import StridedMemoryView
from support import ONE_THREAD, fake_driver, in_child, kernel_from
from support.fake_driver import on_fake_driver
from support.kernels import SLOW_FILL, SUM
from support.releases import IS_CUDA_12

PROPERTIES = [name for name in vars(DeviceProperties) if not name.startswith("_")]


def current():
    return int(handle_return(driver.cuCtxGetCurrent()))


def on_new_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


@in_child(CUDA_VISIBLE_DEVICES="")
def test_no_driver_or_device_is_a_cuda_error():
    for _ in range(2):
        with pytest.raises(CUDAError, match=r"driver .* could not be loaded|NO_DEVICE"):
            Device()


@pytest.mark.parametrize("kind", [Context, Event, Stream])
def test_what_cannot_be_made_directly(kind):
    with pytest.raises(RuntimeError, match="cannot be made directly"):
        kind()


def attribute_of(name):
    return f"CU_DEVICE_ATTRIBUTE_{name.upper()}"


def test_every_property_is_a_driver_attribute():
    unknown = {x for x in PROPERTIES if not hasattr(driver.CUdevice_attribute, attribute_of(x))}
    assert unknown <= (LATE_ATTRIBUTES.keys() if IS_CUDA_12 else set())


@pytest.mark.gpu
def test_properties_match_the_driver(device):
    for name in PROPERTIES:
        attribute = getattr(driver.CUdevice_attribute, attribute_of(name), None)
        expected = handle_return(driver.cuDeviceGetAttribute(attribute, 0)) if attribute else 0
        assert getattr(device.properties, name) == expected, name
    assert device.properties.unified_addressing is True
    with pytest.raises(AttributeError):
        device.properties.warp_size = 64


@pytest.mark.gpu
def test_identity(device):
    assert device is Device() is Device(device) is pickle.loads(pickle.dumps(device))
    assert device is Device.get_all_devices()[0]
    assert len(Device.get_all_devices()) == system.get_num_devices()
    twin = on_new_thread(Device)
    assert (twin is device, twin, hash(twin)) == (False, device, hash(device))
    assert (int(device), device.device_id, device.can_access_peer(0)) == (0, 0, True)
    assert device.arch == f"{device.compute_capability.major}{device.compute_capability.minor}"
    assert re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", device.uuid)
    assert re.fullmatch(r"\w{4}:\w\w:\w\w\.\w", device.pci_bus_id)
    assert repr(device) == f"<Device 0 ({device.name})>"


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("value", "error"), [(-1, ValueError), (2**40, ValueError), ("0", TypeError), (0.5, TypeError)]
)
def test_a_bad_ordinal(value, error):
    with pytest.raises(error):
        Device(value)


@pytest.mark.gpu
def test_with_puts_back_what_was_current(device):
    def visit():
        with pytest.raises(KeyError), Device(0) as entered:
            assert current() == int(entered.context.handle)
            raise KeyError
        return current()

    assert on_new_thread(visit) == 0
    assert visit() == int(device.context.handle)


@pytest.mark.gpu
def test_contexts(device):
    context = device.context
    assert (context, hash(context)) == (device.context, hash(device.context))
    assert device.set_current(context) == context
    assert on_new_thread(lambda: Device(0).set_current(context)) is None
    with pytest.raises(RuntimeError, match=r"use Device\.create_stream"):
        context.create_stream()
    context.close()
    assert (context.is_closed, context.handle, device.context.is_closed) == (True, None, False)
    with pytest.raises(RuntimeError, match="closed"):
        device.set_current(context)


@pytest.mark.gpu
def test_work_on_a_thread_with_no_context_leaves_it_so(device):
    def work():
        stream = Device(0).create_stream()
        buffer = Device(0).allocate(4, stream=stream)
        launch(stream, ONE_THREAD, kernel_from(SLOW_FILL), buffer, 1, 7, 0)
        stream.record().sync()
        with pytest.raises(CUDAError, match="set_current"):
            Device(0).default_stream.sync()
        del buffer, stream
        return current()

    assert on_new_thread(work) == 0


@pytest.mark.gpu
def test_sync_waits_for_every_stream(device, stream):
    launch(stream, ONE_THREAD, kernel_from(SLOW_FILL), None, 0, 0, 100)
    done = stream.record()
    device.sync()
    assert done.is_done


@on_fake_driver
def test_the_default_stream_follows_the_current_device():
    stream = Device(0).default_stream
    Device(0).set_current()
    assert stream.device.device_id == 0
    with Device(1):
        assert stream.device.device_id == Device().device_id == 1
        assert stream.record().device.device_id == 1
    assert stream.device.device_id == 0


@on_fake_driver
def test_objects_keep_their_device_and_leave_the_context_alone():
    Device(0).set_current()
    before, other = current(), Device(1)
    stream = other.create_stream()
    made = [stream, stream.record(), other.create_event(), Stream.from_handle(stream.handle)]
    assert {thing.device for thing in made} == {other}
    Device(0).create_stream().wait(stream)
    assert pickle.loads(pickle.dumps(other)) is other
    assert other.allocate(8, stream=stream).device_id == 1
    del made, stream
    assert current() == before
    assert Device(0).set_current(other.context) == Device(0).context
    assert Device() is other


@on_fake_driver
def test_an_array_on_another_device_is_refused():
    Device(0).set_current()
    stream = Device(1).create_stream()
    array = StridedMemoryView.from_buffer(Device(1).allocate(4, stream=stream), (1,), dtype="i4")
    with pytest.raises(ValueError, match="on device 1, which device 0 cannot reach"):
        launch(Device(0).create_stream(), ONE_THREAD, kernel_from(SUM), None, array, 1)
    assert "cuLaunchKernelEx" not in fake_driver.take_calls()
