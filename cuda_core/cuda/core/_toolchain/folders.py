"""Where the toolchain keeps files: compiled code, and sources for debuggers and profilers."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator
from pathlib import Path

from cuda.core._toolchain.digests import sha256

SOURCES = "sources-v1"
_NAME_BYTES = 200  # File systems take 255, and a mangled name can be longer.


def is_private(folder: Path) -> bool:
    """Say whether only this user can write to a folder."""
    status = folder.lstat()
    return status.st_uid == os.geteuid() and not status.st_mode & 0o022


@functools.cache
def _temporary_folder() -> Path:
    """Return a folder of this user's own, which later processes find again if they can."""
    import tempfile

    try:
        folder = Path(tempfile.gettempdir(), f"cuda-core-{os.geteuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder if is_private(folder) else Path(tempfile.mkdtemp(prefix="cuda-core-"))
    except OSError:  # Nothing can be written, which each attempt will report.
        return Path(os.devnull)


def expanded(path: str | os.PathLike[str]) -> Path:
    """Return `path` with a leading ``~`` as the home folder, or as a stand-in if there is none."""
    if isinstance(path, str) and not path.startswith("~"):
        return Path(path)
    first, *rest = Path(path).parts or (".",)
    home = os.path.expanduser(first)
    if first == "~" and (os.environ.get("HOME") == "" or home == "~" or not os.path.isdir(home)):
        return _temporary_folder().joinpath(*rest)
    return Path(home, *rest)


def default_folder() -> Path:
    """Return ``CUDA_CORE_CACHE_DIR``, or else a folder in the user's cache folder."""
    if chosen := os.environ.get("CUDA_CORE_CACHE_DIR"):
        return expanded(chosen)
    return expanded(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "cuda-core"


def _places() -> Iterator[Path]:
    yield default_folder().absolute()
    yield _temporary_folder()


def writable_folder(*names: str) -> Path:
    """Make a subfolder of the cache's, or where that cannot be written, of a temporary one."""
    for place in _places():
        folder = place.joinpath(*names)
        with contextlib.suppress(OSError):
            place.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    raise OSError(f"{default_folder()} cannot be written: set CUDA_CORE_CACHE_DIR to a folder")


def save_source(source: bytes, name: str) -> Path:
    """Return a file that holds `source`, and is called as `name` is.

    The same source gets the same path, so cached code names it too. It outlives the process,
    since a profile is read afterwards.
    """
    base = os.fsdecode(os.fsencode(Path(name).name)[-_NAME_BYTES:])
    folder = writable_folder(SOURCES, sha256(source).hexdigest()[:32])
    file = folder / (base if Path(base).suffix else f"{base}.cu")
    if not file.is_file() or file.read_bytes() != source:
        import tempfile

        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
            draft.write(source)
        os.replace(draft.name, file)
    return file
