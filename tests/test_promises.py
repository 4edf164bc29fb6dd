"""What a release offered or stored must go on working. Never edit or remove a file in stored/,
apart from adding lines to public_api.txt.
"""

import contextlib
import copyreg
import dataclasses
import pickle
import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from cuda.core import (
    Device,
    GraphMemoryResource,
    Host,
    LaunchConfig,
    Linker,
    LinkerOptions,
    ProgramOptions,
    jit,
)
from cuda.core._toolchain import caching
from cuda.core._utils import libraries
from cuda.core.utils import FileStreamProgramCache
from support import TESTS
from support.backends import force
from support.fake_driver import on_fake_driver
from support.public_api import exports
from support.releases import needs_cuda_13
from support.specimens import ON_A_DEVICE, Specimens
from support.surface import surface

STORED = TESTS / "stored"


@needs_cuda_13
@on_fake_driver
def test_the_public_api_is_what_was_promised():
    """A line may gain optional parameters at its end. support/surface.py explains the marks."""
    promised, offered = set((STORED / "public_api.txt").read_text().splitlines()), surface()
    assert not promised - offered, "\n".join(["Gone or changed:", *sorted(promised - offered)])
    assert not offered - promised, "\n".join(["Add, or make private:", *sorted(offered - promised)])


def load(name):
    return pickle.loads((STORED / name).read_bytes())


def test_stored_object_code_opens(monkeypatch):
    force(monkeypatch, "nvjitlink")
    code = load("object_code.v1.pickle")
    assert (code.name, code.code_type) == ("sample", "ptx")
    assert code.symbol_mapping == {"k<7>": b"_Z1kILi7EEvPi"}
    if libraries.load("nvJitLink").version < (13, 0):
        pytest.skip("the sample is PTX of CUDA 13")
    assert b"_Z1kILi7EEvPi" in Linker(code, options={"arch": "sm_90"}).link("cubin").code


def test_stored_options_open():
    assert load("options.v1.pickle") == [
        ProgramOptions(arch="sm_90", define_macro=("N", 4)),
        LinkerOptions(arch="sm_90", max_register_count=32),
        LaunchConfig(grid=(2, 3), block=64, shared_memory_carveout="MaxShared"),
    ]


def test_every_class_of_options_pickles_with_a_version():
    required = {"resources": (), "box_dim": (2,)}
    required |= {"shape": (2,), "format": "uint8", "num_channels": 1, "num_levels": 1}
    kinds = [x for name, x in exports() if name.endswith("Options")]
    assert len(kinds) > 10
    for kind in kinds:
        names = {field.name for field in dataclasses.fields(kind)}
        options = kind(**{name: required[name] for name in names & required.keys()})
        assert pickle.loads(pickle.dumps(options)) == options
        restore, (version, *state) = options.__reduce__()
        with pytest.raises(ValueError, match="upgrade"):
            restore(version + 1, *state)


@pytest.mark.parametrize("version", [0, 1])
@on_fake_driver
def test_stored_devices_hosts_and_events_open(version):
    """Version 0 is the format that had no number."""
    assert load(f"device.v{version}.pickle") is Device(1)
    assert load(f"hosts.v{version}.pickle") == [Host(), Host(3), Host.numa_current()]
    event, descriptor = load(f"event.v{version}.pickle")
    assert event.is_blocking_sync and event.ipc_descriptor == descriptor


def test_a_stored_cache_object_opens():
    cache = load("file_cache.v1.pickle")
    assert (str(cache.path), cache._limit) == ("/var/cache/kernels", 1 << 20)


@on_fake_driver
def test_a_later_format_is_refused():
    event = Device(0).create_stream().record(options={"ipc_enabled": True})
    for thing in (Device(0), Host(), event.ipc_descriptor, FileStreamProgramCache()):
        restore, (version, *state) = thing.__reduce_ex__(pickle.DEFAULT_PROTOCOL)
        with pytest.raises(ValueError, match="upgrade"):
            restore(version + 1, *state)


@on_fake_driver
def test_no_public_object_pickles_its_private_state():
    public = tuple(kind for _, kind in exports() if isinstance(kind, type))
    unversioned = []
    for name in ON_A_DEVICE:
        thing = getattr(Specimens(ON_A_DEVICE), name)
        with contextlib.suppress(TypeError, RuntimeError):
            pickle.dumps(thing)
            restore, _, state, *_ = *thing.__reduce_ex__(pickle.DEFAULT_PROTOCOL), None
            if restore is copyreg.__newobj__ and state and type(thing) in public:
                unversioned.append(name)
    assert unversioned == []
    assert pickle.loads(pickle.dumps(GraphMemoryResource(1))) is GraphMemoryResource(1)


def test_a_stored_kernel_opens_and_runs(monkeypatch):
    monkeypatch.setattr(jit.config, "target", "cpu")
    kernel = load("kernel.v1.py{}{}.pickle".format(*sys.version_info))
    values = np.arange(4.0)
    kernel[1, 4](values)
    assert values.tolist() == [10, 13, 16, 19]
    assert [report.carveout for report in kernel.report()] == [100]


def test_a_stored_cache_entry_opens(tmp_path):
    shutil.copytree(STORED / "cache", tmp_path / "cache")
    (tmp_path / "cache" / "programs-v1").chmod(0o700)
    assert FileStreamProgramCache(tmp_path / "cache")["sample"] == b"stored by 1.0.0"


def test_a_job_has_the_key_that_the_first_release_gave_it():
    key = caching.key_for(SimpleNamespace(target="ptx"), SimpleNamespace(values=["a", b"b"]))
    assert key.hex() == "c6392b34e463c6ad125cf83bd11da2280adf79f3aba440012cfb3d9c7189a8a1"
