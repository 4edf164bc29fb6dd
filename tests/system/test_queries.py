"""Every query, on the fake NVML. NVIDIA's cuda.core 1.3.1 gives the same, but where noted."""

import copy
import os
import pickle
import re
import warnings
from unittest import mock

import pytest

import cuda.core
from cuda.core import system
from cuda.core.system import typing as enums
from support import TESTS, fake_nvml
from support.fake_nvml import on_fake_nvml
from support.public_api import members
from support.system_specimens import OF_THE_FAKES, SystemSpecimens, returned_classes

UUID = "01010101-0101-0101-0101-010101010101"
GIB = 2**30
Reason, Event = enums.ClocksEventReasons, enums.EventType

# For an object, as an expression over `gpu` and `split`: what each member gives.
EXPECTED = {
    "system": {
        "get_driver_branch()": "r580_00",
        "get_kernel_mode_driver_version()": (580, 65, 6),
        "get_nvml_version()": (13, 580, 65, 7),
        "get_user_mode_driver_version()": (13, 2),
        "get_process_name(77)": "/bin/job77",
        "get_topology_common_ancestor(gpu, split)": enums.GpuTopologyLevel.HOSTBRIDGE,
        "get_p2p_status(gpu, split, 'nvlink')": enums.GpuP2PStatus.GPU_NOT_SUPPORTED,
    },
    "gpu": {
        "name": "Fake 0",
        "brand": "NVIDIA",
        "arch": enums.DeviceArch.HOPPER,
        "cuda_compute_capability": (9, 0),
        "uuid": f"GPU-{UUID}",
        "uuid_without_prefix": UUID,
        "serial": "serial-0",
        "module_id": 110,
        "minor_number": 120,
        "numa_node_id": 130,
        "pci_bus_id": "00000001:3A:04.0",
        "is_persistence_mode_enabled": True,
        "is_display_connected": True,
        "is_display_active": False,
        "is_c2c_enabled": False,
        "is_auto_boosted_clocks_enabled": (True, False),
        "addressing_mode": enums.AddressingMode.HMM,
        "performance_state": 2,
        "supported_pstates": [0, 4, 8],
        "current_clock_event_reasons": [Reason.SW_POWER_CAP, Reason.SW_THERMAL_SLOWDOWN],
        "supported_clock_event_reasons": list(Reason)[1:10],
        "num_fans": 2,
        "get_device_count()": 2,
        "get_nvlink_count()": 3,
        "get_cpu_affinity()": [4, 5],
        "get_cpu_affinity('socket')": [5, 6],
        "get_memory_affinity('socket')": [2],
        "get_supported_event_types()": [
            Event.PSTATE,
            Event.XID_CRITICAL_ERROR,
            Event.CLOCK,
            Event.MIG_CONFIG_CHANGE,
        ],
        "to_cuda_device().device_id": 0,
    },
    "split": {"index": 1, "is_c2c_enabled": True, "current_clock_event_reasons": []},
    "next(gpu.get_all_devices())": {"index": 0},
    "next(gpu.get_all_devices_with_cpu_affinity(0))": {"index": 1},
    "next(gpu.get_topology_nearest_gpus('node'))": {"index": 1},
    "gpu.attributes": {
        "multiprocessor_count": 141,
        "shared_copy_engine_count": 142,
        "shared_decoder_count": 143,
        "shared_encoder_count": 144,
        "shared_jpeg_count": 145,
        "shared_ofa_count": 146,
        "gpu_instance_slice_count": 147,
        "compute_instance_slice_count": 148,
        "memory_size_mb": 149,
    },
    "gpu.memory_info": {"total": 80 * GIB, "reserved": GIB, "free": 74 * GIB, "used": 5 * GIB},
    "gpu.bar1_memory_info": {"total": 2**37, "free": 161, "used": 162},
    "gpu.utilization": {"gpu": 71, "memory": 31},
    "gpu.repair_status": {"channel_repair_pending": True, "tpc_repair_pending": False},
    "next(split.mig.get_all_devices()).compute_running_processes[1]": {
        "pid": 4002,
        "used_gpu_memory": 6 * GIB,
        "gpu_instance_id": 12,
        "compute_instance_id": 22,
    },
    "gpu.get_clock('memory')": {
        "get_current_mhz()": 1200,
        "get_current_mhz('customer_boost_max')": 1230,
        "get_max_mhz()": 2200,
        "get_max_customer_boost_mhz()": 2250,
        "get_min_max_clock_of_pstate_mhz(8)": (248, 3048),
    },
    "gpu.get_clock('sm').get_offsets(3)": {
        "clock_offset_mhz": 43,
        "min_offset_mhz": -501,
        "max_offset_mhz": 600,
    },
    "gpu.dynamic_pstates_info[7]": {
        "is_present": False,
        "percentage": 17,
        "inc_threshold": 87,
        "dec_threshold": 57,
    },
    "gpu.temperature": {"get_sensor()": 61, "margin": -7, "get_threshold('acoustic_max')": 96},
    "gpu.temperature.get_thermal_settings('all')[1]": {
        "controller": enums.ThermalController.LM99,
        "target": enums.ThermalTarget.BOARD,
        "default_min_temp": -30,
        "default_max_temp": 117,
        "current_temp": 45,
    },
    "gpu.cooler": {
        "signal_type": enums.CoolerControl.VARIABLE,
        "target": [enums.CoolerTarget.GPU, enums.CoolerTarget.MEMORY],
    },
    "gpu.get_fan(1)": {
        "speed": 34,
        "target_speed": 44,
        "speed_rpm": 1701,
        "min_max_speed": (23, 99),
        "control_policy": enums.FanControlPolicy.MANUAL,
    },
    "gpu.inforom": {
        "get_version('power')": "object-2",
        "image_version": "image-0",
        "board_part_number": "part-0",
        "configuration_checksum": 0xFEDCBA98,
        "bbx_flush_time": (2**40, 171),
        "validate()": None,
    },
    "gpu.pci_info": {
        "bus_id": "00000001:3A:04.0",
        "domain": 1,
        "bus": 0x3A,
        "device": 4,
        "vendor_id": 0x10DE,
        "device_id": 0x2330,
        "subsystem_id": 0x16C110DE,
        "base_class": 3,
        "sub_class": 2,
        "link_generation": 181,
        "max_link_generation": 182,
        "max_link_width": 183,
        "current_link_generation": 184,
        "current_link_width": 185,
        "replay_counter": 186,
        "tx_throughput": 187,
        "rx_throughput": 188,
    },
    "gpu.get_nvlink(1)": {"state": False, "version": (4, 0)},
    "list(gpu.get_nvlinks())[2]": {"state": True, "version": (5, 0)},
    "split.mig": {"mode": True, "pending_mode": False, "is_mig_device": False, "device_count": 3},
    "split.mig.get_device_by_index(2)": {
        "mig.is_mig_device": True,
        "mig.parent.index": 1,
        "uuid_without_prefix": UUID.replace("1", "4"),
    },
    "gpu.get_field_values([(8, 3)])[0]": {
        "field_id": enums.FieldId.DEV_ECC_DBE_VOL_L1,
        "scope_id": 3,
        "timestamp": 2**50 + 8,
        "latency_usec": 15,
        "value": 2**31 + 803,
    },
    # One of each type. NVIDIA's cuts the second, an unsigned long, to 32 bits.
    "gpu.get_field_values(range(1, 8))": {
        "get_all_values()": [
            2**31 + 100,
            2**40 + 200,
            2**63 + 300,
            -(2**40) - 400,
            -500,
            2**15 + 600,
            700.5,
        ],
        "validate()": None,
    },
    "split.register_events('clock').wait()": {
        "event_type": Event.XID_CRITICAL_ERROR,
        "event_data": 79,
        "gpu_instance_id": 191,
        "compute_instance_id": 192,
        "device.index": 1,  # NVIDIA's raises AttributeError.
    },
    "system.register_events('bind').wait(5, 3)[1]": {
        "event_type": enums.SystemEventType.BIND,
        "gpu_id": 0x13B04,
        "device.index": 1,
    },
}
CASES = {f"{x}.{member}": value for x, rows in EXPECTED.items() for member, value in rows.items()}
TESTED_BELOW_OR_AS_CHANGES = {
    *("get_num_devices", "max_links", "CUDA_BINDINGS_NVML_IS_COMPATIBLE", "Device", "NvlinkInfo"),
    *("clear_cpu_affinity", "clear_field_values", "set_cpu_affinity", "set_default_speed"),
}

# The function of NVML, an expression, and what that gives for each of the function's answers.
CONVERSIONS = [
    (
        "nvmlDeviceGetBrand",
        "gpu.brand",
        {0: "Unknown", 2: "Tesla", 19: "NVIDIA NPU", 20: "Unknown"},
    ),
    ("nvmlDeviceGetArchitecture", "gpu.arch.name", {10: "BLACKWELL", 99: "UNKNOWN"}),
    ("nvmlDeviceGetAddressingMode", "gpu.addressing_mode", {0: None, 2: "ats"}),
    ("nvmlDeviceGetPerformanceState", "gpu.performance_state", {0: 0, 15: 15, 32: None}),
    ("nvmlDeviceGetCoolerInfo", "gpu.cooler.signal_type", {0: None, 1: "toggle"}),
    ("nvmlDeviceGetP2PStatus", "system.get_p2p_status(gpu, gpu, 'pci')", {0: "ok", 9: "unknown"}),
    ("nvmlDeviceGetNvLinkVersion", "gpu.get_nvlink(0).version", {1: (1, 0), 3: (2, 2), 8: (6, 0)}),
    ("nvmlDeviceGetComputeRunningProcesses_v3", "len(gpu.compute_running_processes)", {0: 0, 1: 1}),
    (
        "nvmlDeviceGetThermalSettings",
        "gpu.temperature.get_thermal_settings('gpu')[0].controller",
        {0: "unknown", -1: "unknown", 17: "adt7473s"},
    ),
]


def names():
    return {"system": system, "gpu": system.Device(index=0), "split": system.Device(index=1)}


@on_fake_nvml
def test_each_query_gives_its_own_value_and_type():
    known = names()
    found = {text: repr(eval(text, known)) for text in CASES}
    assert found == {text: repr(value) for text, value in CASES.items()}


def test_the_table_has_every_name():
    kinds = [system.Device, system.NvlinkInfo, *returned_classes()]
    offered = {name for kind in kinds for name in members(kind)}
    offered |= {name for name in system.__all__ if not name.endswith("Error")}
    assert offered - set(re.findall(r"\w+", " ".join(CASES))) == TESTED_BELOW_OR_AS_CHANGES


@on_fake_nvml
def test_each_status_of_each_call_raises_its_class():
    from cuda.bindings import nvml

    classes = {
        status: getattr(system, status.name[6:].title().replace("_", "") + "Error")
        for status in nvml.Return.__members__.values()
        if status
    }
    assert {*classes.values(), system.NvmlError} == {
        getattr(system, name) for name in system.exceptions.__all__
    }
    known = names()
    # These statuses mean something else to these calls, or are of no use to the caller.
    absorbed = re.compile(
        r"PciInfoExt 2$|MigDeviceHandleByIndex 6$|(Topology\w*Gpu\w*|Processes_v3) 7$|SetFree"
        r"|get_process_name.* nvmlDevice"
    )
    for text in CASES:
        code = compile(text, text, "eval")
        fake_nvml.take_calls()
        eval(code, known)
        for function in {call.split()[0] for call in fake_nvml.take_calls()}:
            for status, kind in classes.items():
                if not absorbed.search(f"{text} {function} {int(status)}"):
                    fake_nvml.fail(function, int(status))
                    with pytest.raises(kind) as raised:
                        eval(code, known)
                    assert raised.value.status == status
            fake_nvml.reset()


@on_fake_nvml
def test_numbers_that_are_rare_or_unknown():
    known = names()
    for function, text, results in CONVERSIONS:
        for answer, expected in results.items():
            fake_nvml.answer(function, answer)
            assert eval(text, known) == expected, (text, answer)
        fake_nvml.reset()
    gpu = known["gpu"]
    fake_nvml.answer("nvmlDeviceGetCurrentClocksEventReasons", 2**20 + 1)
    with pytest.warns(UserWarning, match="0x100000"):
        assert gpu.current_clock_event_reasons == ["gpu_idle"]
    fake_nvml.answer("nvmlDeviceGetNvLinkVersion", 0)
    with pytest.raises(RuntimeError, match="no known version"):
        _ = gpu.get_nvlink(0).version
    fake_nvml.answer("nvmlDeviceGetCpuAffinityWithinScope", 2**63 + 1)
    with mock.patch.object(os, "cpu_count", return_value=65):
        assert gpu.get_cpu_affinity() == [4, 5, 64, 127]
    assert gpu.get_field_values([9999])[0].field_id == 9999


@on_fake_nvml
def test_what_is_refused():
    known = {**names(), "Device": system.Device}
    for text, kind, words in [
        ("Device()", ValueError, "exactly one"),
        ("Device(index=0, uuid='x')", ValueError, "exactly one"),
        ("Device(index=-1)", OverflowError, "index must be from 0"),
        ("Device(index=2)", system.InvalidArgumentError, ""),
        ("Device(uuid='GPU-1')", system.NotFoundError, ""),
        ("Device(uuid=gpu.uuid + '\\0x')", ValueError, "NUL"),
        ("Device(pci_bus_id=3)", TypeError, "pci_bus_id"),
        ("gpu.get_clock('fast')", ValueError, "'graphics', 'sm'"),
        ("gpu.get_clock('sm').get_offsets(16)", ValueError, "0 to 15"),
        ("gpu.get_fan(2)", ValueError, "no fan 2: this device has 2"),
        ("gpu.get_nvlink(3)", ValueError, "no link 3"),
        ("gpu.get_field_values(1)", TypeError, "list of FieldId"),
        ("gpu.get_field_values([(1, 2, 3)])", ValueError, "scope"),
        ("gpu.get_field_values([1, 13]).validate()", system.NotSupportedError, ""),
        ("gpu.get_field_values([1, 14])[1].value", system.NotSupportedError, ""),
        ("gpu.get_field_values([14])[0].value", system.NotSupportedError, ""),
        ("gpu.get_field_values([1])[1]", IndexError, ""),
        ("gpu.compute_running_processes[0].gpu_instance_id", system.NotSupportedError, ""),
        ("gpu.register_events('bind')", ValueError, "events must be one of"),
        ("split.mig.get_device_by_index(1)", system.NotFoundError, ""),
        ("split.mig.get_device_by_index(0).to_cuda_device()", RuntimeError, "MIG"),
        ("system.get_p2p_status(gpu, 1, 'read')", TypeError, "device2"),
        ("system.register_events('bind').wait(1, 0)", ValueError, "buffer_size"),
        ("setattr(gpu, 'name', 'x')", AttributeError, "Device.name is read-only"),
    ]:
        with pytest.raises(kind, match=words or None):
            eval(text, known)
    fake_nvml.fail("nvmlDeviceGetPciInfoExt", 2)
    with pytest.raises(RuntimeError, match=r"mig\.parent"):
        _ = known["gpu"].pci_bus_id


@on_fake_nvml
def test_fields_mig_devices_batches_of_events_and_deprecations():
    gpu, split = system.Device.get_all_devices()
    fake_nvml.take_calls()
    good, bad = gpu.get_field_values([1, (13, 2)])
    assert len(gpu.get_field_values([])) == 0
    assert fake_nvml.take_calls() == ["nvmlDeviceGetFieldValues device0 1:0,13:2"]
    assert (good.value, bad.field_id) == (2**31 + 100, 13)
    assert [part.index for part in split.mig.get_all_devices()] == [2, 3]
    events = system.register_events("bind")
    assert [len(events.wait(1, room)) for room in (1, 2, 2**31 - 1)] == [1, 2, 2]
    with pytest.raises(system.TimeoutError):
        events.wait()
    assert len(gpu.temperature.get_thermal_settings("all")) == 2
    with pytest.warns(DeprecationWarning, match="SHUTDOWN_TLIMIT"):
        assert gpu.temperature.get_threshold("shutdown") == 90
    with pytest.warns(DeprecationWarning, match="get_nvlink_count"):
        assert system.NvlinkInfo.max_links == 18
    with warnings.catch_warnings(action="error"):
        assert split.temperature.get_threshold("shutdown") == 90  # It is older than Ada.


@on_fake_nvml
def test_every_way_to_a_device_finds_the_same():
    gpu = system.Device(index=1)
    stored = pickle.loads((TESTS / "stored" / "system_device.v1.pickle").read_bytes())
    assert {gpu} == {
        system.Device(uuid=gpu.uuid),
        system.Device(uuid=gpu.uuid.encode()),
        system.Device(pci_bus_id=gpu.pci_bus_id),
        cuda.core.Device(1).to_system_device(),
        pickle.loads(pickle.dumps(gpu)),
        copy.deepcopy(gpu),
        stored,
    }
    assert gpu != system.Device(index=0)
    assert gpu.to_cuda_device() is cuda.core.Device(1)
    assert repr(gpu.utilization) == "Utilization(gpu=72, memory=32)"
    specimens = SystemSpecimens(OF_THE_FAKES)
    made = [getattr(specimens, name) for name in OF_THE_FAKES]
    assert returned_classes() <= set(map(type, made))
    for thing in made:
        if type(thing) in returned_classes():
            with pytest.raises(TypeError, match="cannot be pickled"):
                pickle.dumps(thing)


@on_fake_nvml
def test_a_set_of_events_is_freed_once_and_only_by_its_process():
    gpu = system.Device(index=0)
    fake_nvml.take_calls()
    events = gpu.register_events(["clock", Event.PSTATE, "clock"])
    twin = copy.copy(events)
    fake_nvml.answer("nvmlEventSetWait_v2", 16)
    with pytest.raises(ValueError, match="only an Xid error"):
        _ = twin.wait(250).event_data
    if (child := os.fork()) == 0:
        del events, twin
        os._exit("nvmlEventSetFree" in fake_nvml.take_calls())
    assert os.waitpid(child, 0)[1] == 0
    del events, twin
    fake_nvml.fail("nvmlSystemRegisterEvents", 3)
    with pytest.raises(system.NotSupportedError):
        system.register_events(["bind", "unbind"])
    assert fake_nvml.take_calls() == [
        "nvmlEventSetCreate",
        "nvmlDeviceRegisterEvents device0 20",
        "nvmlEventSetWait_v2 250",
        "nvmlEventSetFree",
        "nvmlSystemEventSetCreate",
        "nvmlSystemRegisterEvents 3",
        "nvmlSystemEventSetFree",
    ]
