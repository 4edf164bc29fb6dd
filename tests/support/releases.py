"""What tests need in order to run under CUDA 12 as well as 13."""

import re
from pathlib import Path

import pytest

from cuda.core import Device, ManagedBuffer, MemoryResource
from cuda.core._toolchain.headers import toolkit_folders
from cuda.core._utils import cuda12, libraries
from cuda.core.utils import driver

IS_CUDA_12 = cuda12.is_in_use()
needs_cuda_13 = pytest.mark.skipif(IS_CUDA_12, reason="needs CUDA 13")
_REFUSAL = re.compile(r"MissingFeatureError\W+(.* needs CUDA 13\.0)")


def is_before(library, *release):
    """Say whether "NVRTC" or "nvJitLink" is older than a release."""
    return libraries.load(library).version < release


def skip_before(library, *release):
    if is_before(library, *release):
        pytest.skip(f"needs {library} {libraries.Version(*release)}")


def _header(name):
    files = (Path(folder, name) for folder in toolkit_folders())
    return next(x for x in files if x.exists()).read_bytes()


def has_cub_of_12_4():
    return b"#define CUB_VERSION 2003" in _header("cub/version.cuh")


def fake_has_checkpoints():
    """The fake driver is built from the headers at hand, which have them from 12.8."""
    return b"cuCheckpointProcessLock" in _header("cuda.h")


def assert_names_the_undefined(words, error, capfd):
    """nvJitLink before 12.9 prints an undefined name, and the error must then say so."""
    if "ERROR 9" in error.log and is_before("nvJitLink", 12, 9):
        assert "printed the cause to stderr" in str(error)
        assert words in capfd.readouterr().err
    else:
        assert words in error.log
        assert words in str(error)


def refusal_by_cuda_12(error):
    """Return the feature that CUDA 12 refused, here or in a child whose output `error` holds."""
    found = IS_CUDA_12 and _REFUSAL.search(f"{type(error).__name__}: {error}")
    return found[1] if found else None


class PlainManagedResource(MemoryResource):
    """Managed memory from no pool, which is the only kind that CUDA 12 has."""

    is_device_accessible = is_host_accessible = is_managed = True
    device_id = -1

    def allocate(self, size, *, stream=None):
        Device().set_current()
        everywhere = int(driver.CUmemAttach_flags.CU_MEM_ATTACH_GLOBAL)
        return ManagedBuffer.from_handle(driver.cuMemAllocManaged(size, everywhere), size, self)

    def deallocate(self, ptr, size, *, stream=None):
        driver.cuMemFree(ptr)
