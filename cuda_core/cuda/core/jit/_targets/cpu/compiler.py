"""From C++ to a loaded library, through the host's compiler and the disk cache."""

from __future__ import annotations

import ctypes
import functools
import hashlib
import itertools
import os
import platform
import re
import shlex
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

from cuda.core import CUDAWarning
from cuda.core.jit._targets import nrt
from cuda.core.utils import ProgramCacheResource

_HERE = Path(__file__).parent
_KEY_VERSION = 1
# Results should not depend on the host: no fused multiply-add, and memory may change its type.
_FLAGS = "-std=c++17 -shared -fPIC -pipe -w -ffp-contract=off -fno-strict-aliasing -fno-exceptions"
_INCLUDES = (f"-I{_HERE}", f"-I{nrt.INCLUDE_DIR}")
_MISSING_HEADER = re.compile(r"fatal error: .*(No such file|file not found)")
_NO_HEADERS = (
    "The CPU target has none of CUDA's headers: put what needs one under #ifndef CC_CPU, with "
    "plain C++ under #else"
)

_numbers = itertools.count()


def _run(command: Sequence[str]) -> bytes:
    try:
        done = subprocess.run(command, capture_output=True)
    except OSError as error:
        raise RuntimeError(
            f"the CPU target needs a C++ compiler, and {command[0]} did not start: {error}. "
            "Install g++ or clang++, or name one in CXX"
        ) from None
    if done.returncode:
        log = done.stderr.decode(errors="replace")
        hint = _NO_HEADERS if _MISSING_HEADER.search(log) else ""
        raise RuntimeError(f"the host compiler failed on this kernel:\n{log[-4000:]}{hint}")
    return done.stdout


@functools.cache
def _own_headers() -> bytes:
    return b"".join(path.read_bytes() for path in sorted(_HERE.rglob("*.h")))


def _key(
    sources: Sequence[str], compiler: Sequence[str], command: Sequence[str], folder: str
) -> bytes:
    """Return a digest of the text with every header in it, the flags, and the programs."""
    # To preprocess a small kernel takes as long as to compile it.
    if any("include" in source for source in sources):
        text = _run([*command, "-E"]).replace(os.fsencode(folder), b"")
    else:
        text = _own_headers() + ascii(sources).encode()
    programs = [os.stat(path) for path in map(shutil.which, compiler) if path]
    facts = (
        _KEY_VERSION,
        platform.machine(),
        platform.libc_ver(),
        [(status.st_size, status.st_mtime_ns) for status in programs],
        [word.replace(folder, "") for word in command],
    )
    return b"host library " + hashlib.sha256(ascii(facts).encode() + text).digest()


def _store(cache: ProgramCacheResource, key: bytes, library: Path) -> None:
    try:
        cache[key] = library.read_bytes()
    except OSError as error:
        reason = error.strerror or error
        warnings.warn(f"compiled code could not be cached: {reason}", CUDAWarning, 2)


def symbols_folder() -> Path | None:
    """Return where libraries are to stay, for a debugger or a profiler that reads them later."""
    folder = os.environ.get("CUDA_CORE_CPU_SYMBOLS")
    return Path(folder).absolute() if folder else None


def _kept(library: Path, start: Path) -> Path:
    try:
        start.parent.mkdir(parents=True, exist_ok=True)
        descriptor, path = tempfile.mkstemp(".so", f"{start.name}-", start.parent)
        with open(descriptor, "wb") as file:
            file.write(library.read_bytes())
    except OSError as error:
        raise RuntimeError(
            f"CUDA_CORE_CPU_SYMBOLS must name a folder that can be written: {error}"
        ) from None
    return Path(path)


def load(
    sources: Sequence[str],
    flags: Sequence[str],
    cache: ProgramCacheResource | None,
    mode: int = ctypes.RTLD_LOCAL,
    name: str = "runtime",
) -> ctypes.CDLL:
    """Return the sources as one library, which no other call returns. `name` is for its file."""
    compiler = shlex.split(os.environ.get("CXX", "")) or [shutil.which("c++") or "g++"]
    extra = shlex.split(os.environ.get("CUDA_CORE_CPU_FLAGS", ""))
    with tempfile.TemporaryDirectory(prefix="cuda-core-") as folder:
        files = [Path(folder, f"source{i}.cpp") for i in range(len(sources))]
        for file, text in zip(files, sources, strict=True):
            file.write_text(text, "utf-8")
        # The loader knows a library by its path, so none may be used twice.
        library = Path(folder, f"library{next(_numbers)}.so")
        command = [*compiler, *_FLAGS.split(), *_INCLUDES, *map(str, files), *flags, *extra]
        key_now = functools.partial(_key, sources, compiler, command, folder)
        # The user's flags may name what no key sees, such as an archive or this very processor.
        if cache is None or extra:
            _run([*command, "-o", str(library)])
        elif known := cache.get(key := key_now()):
            library.write_bytes(known)
        else:
            _run([*command, "-o", str(library)])
            if key_now() == key:  # A header may have been saved meanwhile.
                _store(cache, key, library)
        if kept_in := symbols_folder():
            library = _kept(library, kept_in / name)
        try:
            return ctypes.CDLL(str(library), mode)
        except OSError as error:
            reason = str(error).removeprefix(f"{library}: ")
            raise RuntimeError(
                f"the kernel did not link: {reason}. Name its .cu file in link="
            ) from None
