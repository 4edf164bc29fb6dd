"""``python -m cuda.core``: describes the installation or the disk cache, or runs a program."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
import warnings
from collections.abc import Iterator
from importlib import metadata

import cuda.core
from cuda.core import CUDAError, Device, _startup
from cuda.core._device_state import state_rows
from cuda.core._toolchain import folders, headers
from cuda.core._toolchain.probe import probe
from cuda.core._utils import cuda12, libraries
from cuda.core._utils.bindings import cu
from cuda.core._utils.libraries import Version
from cuda.core._version import RELEASE
from cuda.core.utils import FileStreamProgramCache

Row = tuple[str, object]

_COMPILERS = ("nvrtc", "nvjitlink", "nvvm")
# cuda-pathfinder takes these before CUDA 12's, which have other names and so do not replace them.
_CUDA_13_WHEELS = (
    "cuda-toolkit nvidia-cuda-nvrtc nvidia-nvjitlink nvidia-nvvm nvidia-cuda-runtime "
    "nvidia-cuda-crt nvidia-cuda-cccl"
)


def _driver_rows(versions: dict[str, Version]) -> Iterator[Row]:
    try:
        versions["driver"] = libraries.driver_version()
        yield "driver", f"CUDA {versions['driver']} ({libraries.driver_path()})"
        for device in Device.get_all_devices():
            gib = cu.cuDeviceTotalMem(device.device_id) / 2**30
            yield f"device {device.device_id}", f"{device.name}, sm_{device.arch}, {gib:.1f} GiB"
            yield from state_rows(device)
    except CUDAError as error:
        yield "devices" if "driver" in versions else "driver", f"none: {error}"


def _library_rows(versions: dict[str, Version]) -> Iterator[Row]:
    for name in libraries.LIBRARIES:
        try:
            library = libraries.load(name)
        except CUDAError as error:
            yield name, f"none: {error}"
        else:
            versions[name] = library.version
            yield name, f"{library.version} ({library.path})"
    missing = f"none. {libraries.cure('cudart', 'crt', 'cccl')}"
    yield "headers", ", ".join(headers.toolkit_folders()) or missing


def _backend() -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            backend, reason = probe()
    except (CUDAError, ValueError) as error:
        return f"none: {error}"
    return f"{backend}, because {reason}"


def mismatches(versions: dict[str, Version]) -> Iterator[str]:
    """Describe each pair of versions that do not work together, with the cure."""
    driver, compiler, linker = map(versions.get, ("driver", "NVRTC", "nvJitLink"))
    if compiler and linker and linker < compiler:
        wheel = "nvidia-nvjitlink" if compiler.major > 12 else cuda12.WHEELS["nvjitlink"]
        yield (
            f"nvJitLink {linker} is older than NVRTC {compiler}, so it cannot link what NVRTC "
            f"makes. Cure: pip install '{wheel}=={compiler}.*'"
        )
    if driver is None:
        return
    if driver < Version.from_number(cuda12.OLDEST_DRIVER):
        yield cuda12.too_old(*driver)
    elif newer := [name for name, version in versions.items() if version.major > driver.major]:
        yield (
            f"the driver supports CUDA {driver}, which is too old for {' and '.join(newer)}. Cure: "
            f"install driver 580+, or pip uninstall {_CUDA_13_WHEELS}, and install the cu12 extra"
        )
    elif compiler and driver < compiler:
        yield (
            f"driver {driver} is older than NVRTC {compiler}, so it cannot read NVRTC's PTX; "
            "cubins, and PTX linked by nvJitLink, still run. Cure: upgrade the driver, or "
            + libraries.pip_command(*_COMPILERS, release=driver)
        )


def _info(arguments: argparse.Namespace) -> Iterator[Row]:
    versions = {"cuda-bindings": Version(libraries.cuda_major(), 0)}
    folder = os.path.dirname(cuda.core.__file__)
    yield "cuda.core", f"{RELEASE}, independent implementation ({folder})"
    yield "API level", f"that of NVIDIA's {cuda.core.__version__}"
    yield "Python", sys.version.split()[0]
    for package in ("cuda-bindings", "cuda-pathfinder"):
        yield package, metadata.version(package)
    yield from _driver_rows(versions)
    yield from _library_rows(versions)
    yield "link backend", _backend()
    for mismatch in list(mismatches(versions)) or ["none"]:
        yield "mismatch", mismatch


def _cache(arguments: argparse.Namespace) -> Iterator[Row]:
    cache = FileStreamProgramCache()
    yield "folder", cache.path
    if arguments.action == "clear":
        count = len(cache)
        cache.clear()
        shutil.rmtree(cache.path / folders.SOURCES, ignore_errors=True)
        yield "removed", count
    yield "entries", len(cache)
    yield "size", f"{cache.size_bytes / 2**20:.1f} MiB"


def main() -> None:
    if sys.argv[1:2] == ["run"]:  # All that follows is the program's, so argparse must not see it.
        _startup.run(sys.argv[2:])
    parser = argparse.ArgumentParser(prog="python -m cuda.core")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    about = "show the driver, devices, libraries and link backend"
    commands.add_parser("info", help=about).set_defaults(rows=_info)
    cache = commands.add_parser("cache", help="show or clear the cache of compiled code")
    cache.add_argument("action", nargs="?", choices=("show", "clear"), default="show")
    cache.set_defaults(rows=_cache)
    commands.add_parser("run", help="run a program, unedited, with this JIT as numba.cuda")
    arguments = parser.parse_args()
    try:
        for label, text in arguments.rows(arguments):
            print(f"{label + ':':<17}{text}")
    except OSError as error:
        raise SystemExit(f"error: {error}") from None


if __name__ == "__main__":
    main()
