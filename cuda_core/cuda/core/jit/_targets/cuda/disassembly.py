"""The machine instructions of a cubin, from the toolkit's nvdisasm."""

from __future__ import annotations

import functools
import os
import shutil
import subprocess
import tempfile

from cuda.core import ObjectCode


def _find_nvdisasm() -> str:
    from cuda import pathfinder

    # Older releases of pathfinder find only libraries.
    search = getattr(pathfinder, "find_nvidia_binary_utility", shutil.which)
    toolkit = os.path.join(os.environ.get("CUDA_HOME") or "/usr/local/cuda", "bin")
    found = shutil.which("nvdisasm") or search("nvdisasm") or shutil.which("nvdisasm", path=toolkit)
    if found is None:
        raise RuntimeError(
            "reading SASS needs nvdisasm, which was not found: pip install nvidia-cuda-nvdisasm, "
            "or put the CUDA toolkit's bin folder on PATH"
        )
    return found


def disassemble(cubin: ObjectCode, flag: str) -> str:
    """Return what nvdisasm prints with this flag."""
    return _run(_find_nvdisasm(), flag, bytes(cubin.code))  # type: ignore[arg-type]


@functools.lru_cache(maxsize=16)  # It takes half a second, even for an empty kernel.
def _run(program: str, flag: str, code: bytes) -> str:
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(code)
        file.flush()
        result = subprocess.run([program, flag, file.name], capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(
            f"{program} failed, and may be of another release than NVRTC: {result.stderr}"
        )
    return result.stdout
