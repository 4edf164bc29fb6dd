"""Finds the toolkit's headers, and the user's headers that a source can reach."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable
from pathlib import Path

from cuda.core._toolchain.text import clean
from cuda.core._utils.libraries import file_stamp

_TARGET = rb'"(?P<quoted>[^"\n]+)"|<(?P<angled>[^>\n]+)>'
_GAP = rb"(?:[ \t]|/\*.*?\*/|\\\n)*"
_INCLUDE = re.compile(
    rb"(?P<lead>#" + _GAP + rb"include(?P<next>_next)?" + _GAP + rb"|__has_include\s*\(\s*)"
    rb"(?:" + _TARGET + rb"|(?P<macro>[A-Za-z_]))"
)
_OLDEST_CUB = 200400  # That of CUDA 12.5, the first whose block headers NVRTC can compile.


def _has_crt(folder: str) -> bool:
    return os.path.isdir(os.path.join(folder, "crt"))


@functools.cache
def toolkit_folders() -> tuple[str, ...]:
    """Return the folders of the CUDA runtime's and CCCL's headers, from wheels or a toolkit."""
    import cuda.pathfinder as pathfinder

    found = (pathfinder.find_nvidia_header_directory(name) for name in ("cudart", "cccl"))
    folders = list(dict.fromkeys(folder for folder in found if folder))
    # The runtime's wheel lacks crt/, which a toolkit has beside its CCCL.
    parents = [os.path.dirname(folder) for folder in folders]
    folders += [x for x in parents if x not in folders and _has_crt(x)]
    if folders and not any(map(_has_crt, folders)):  # CUDA 12 has it in the compiler's wheel.
        folders += filter(None, [pathfinder.find_nvidia_header_directory("nvcc")])
    return tuple(folders)


def toolkit_stamp() -> list[object]:
    """Return something that changes when the toolkit's headers are replaced."""
    versioned = ("cuda_runtime_api.h", "cuda/std/__cccl/version.h")
    paths = (os.path.join(folder, name) for folder in toolkit_folders() for name in versioned)
    return [file_stamp(path) for path in paths if os.path.exists(path)]


def is_cub_too_old(folder: str) -> bool:
    """Say whether the CUB in `folder` is from before it supported NVRTC."""
    try:
        found = re.search(rb"#define CUB_VERSION (\d+)", Path(folder, "version.cuh").read_bytes())
    except OSError:
        return False
    return found is not None and int(found[1]) < _OLDEST_CUB


def includes_any(source: bytes) -> bool:
    """Say whether the source may include a header."""
    return b"include" in source


class Reach:
    """The user's headers that a source can reach.

    Conditions are not evaluated, so this may hold more than the compiler reads, but never less.

    Attributes:
        source: The source, with each header that was found named by its absolute path.
        headers: The headers by absolute path, cleaned and rewritten in the same way.
        pre_includes: The headers to include first, by absolute path where they were found.
        needs_cleaning: Whether the compiler would trip over some header as it is saved.
        is_complete: False if an include is computed by a macro, which cannot be followed.
    """

    def __init__(
        self,
        source: bytes,
        includer: str | None,
        folders: Iterable[str],
        pre_includes: Iterable[str],
    ) -> None:
        self._folders = [folder for folder in folders if folder not in toolkit_folders()]
        self._pending: list[str] = []
        self.headers: dict[str, bytes] = {}
        self.needs_cleaning = False
        self.is_complete = True
        self.pre_includes = [self._find(name, includer or ".") or name for name in pre_includes]
        self.source = self._rewrite(source, includer)
        while self._pending:
            path = self._pending.pop()
            saved = Path(path).read_bytes()
            text = clean(saved, path)
            self.needs_cleaning |= text != saved.replace(b"\r\n", b"\n")
            self.headers[path] = self._rewrite(text, os.path.dirname(path))

    def _find(self, name: str, includer: str | None) -> str | None:
        for folder in self._folders if includer is None else [includer, *self._folders]:
            path = os.path.join(folder, name)
            if os.path.isfile(path):
                path = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
                if path not in self.headers:
                    self.headers[path] = b""
                    self._pending.append(path)
                return path
        # An absolute name needs no folder.
        return self._find(name, "/") if os.path.isabs(name) and includer is None else None

    def _rewrite(self, text: bytes, includer: str | None) -> bytes:
        def absolute(include: re.Match[bytes]) -> bytes:
            if include["macro"] or include["next"]:
                line = text[text.rfind(b"\n", 0, include.start()) + 1 : include.start()]
                self.is_complete &= b"//" in line  # Prose in a comment is no include.
                return include[0]
            name = os.fsdecode(include["quoted"] or include["angled"])
            path = self._find(name, includer if include["quoted"] else None)
            return include[0] if path is None else b'%s"%s"' % (include["lead"], os.fsencode(path))

        return _INCLUDE.sub(absolute, text)
