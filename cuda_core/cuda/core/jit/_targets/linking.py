"""What ``link=`` takes: files, ObjectCode, and code in memory."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from cuda import core
from cuda.core.jit._refusals import LinkFormatError, MissingLinkError
from cuda.core.jit._typing.numba_objects import is_numba_object

if TYPE_CHECKING:
    from pathlib import Path  # It is slow to import, and most programs link nothing.

_KINDS = {
    ".cu": "cu",
    ".ptx": "ptx",
    ".cubin": "cubin",
    ".ltoir": "ltoir",
    ".fatbin": "fatbin",
    ".o": "object",
    ".a": "library",
}
_QUOTED_INCLUDE = rb'#\s*include\s*"([^"\n]+)"'

Callback = Callable[["core.ObjectCode"], object]


class LinkableCode:
    """Code in memory, for ``link=``: text, bytes, or a ``StringIO`` that is read when linking.

    `nrt` says that it allocates arrays, where that cannot be seen from the code.
    `setup_callback` gets the ObjectCode of each kernel that links this, once it is loaded on a
    device. `teardown_callback` gets it when the kernel dies or the device is reset.
    """

    kind: ClassVar[str]

    def __init__(
        self,
        data: Any,
        name: str | None = None,
        setup_callback: Callback | None = None,
        teardown_callback: Callback | None = None,
        nrt: bool = False,
    ) -> None:
        if type(self) is LinkableCode:
            raise TypeError("use the subclass for the format, such as CUSource")
        if not isinstance(data, str | bytes | bytearray) and not hasattr(data, "getvalue"):
            raise TypeError(f"expected code as str or bytes, got {type(data).__name__}")
        if not isinstance(name, str | None):
            raise TypeError(f"the name of linked code is a str, got {type(name).__name__}")
        for callback in (setup_callback, teardown_callback):
            if callback is not None and not callable(callback):
                raise TypeError(f"a module callback is a function, got {type(callback).__name__}")
        self._data, self.name, self.nrt = data, name or f"<unnamed {self.kind}>", nrt
        self.setup_callback, self.teardown_callback = setup_callback, teardown_callback

    @property
    def data(self) -> str | bytes:
        """The code, as it is now."""
        return self._data.getvalue() if hasattr(self._data, "getvalue") else self._data


class CUSource(LinkableCode):
    """CUDA C++ in memory."""

    kind = "cu"


class PTXSource(LinkableCode):
    """PTX in memory."""

    kind = "ptx"


class Cubin(LinkableCode):
    """A cubin in memory."""

    kind = "cubin"


class LTOIR(LinkableCode):
    """LTO-IR in memory."""

    kind = "ltoir"


class Fatbin(LinkableCode):
    """A fatbin in memory."""

    kind = "fatbin"


class Object(LinkableCode):
    """A host object file with device code, in memory."""

    kind = "object"


class Archive(LinkableCode):
    """A static library with device code, in memory."""

    kind = "library"


_CLASSES = {cls.__name__: cls for cls in LinkableCode.__subclasses__()}


def checked_links(given: Any) -> tuple[Any, ...]:
    """Return the items of a ``link=`` argument. Files are not read yet."""
    items = given if isinstance(given, list | tuple | set) else [] if given is None else [given]
    return tuple(map(_checked, items))


def _callbacks(item: Any) -> tuple[Callback | None, Callback | None]:
    return getattr(item, "setup_callback", None), getattr(item, "teardown_callback", None)


def _checked(item: Any) -> Path | core.ObjectCode | LinkableCode:
    from pathlib import Path

    if isinstance(item, core.ObjectCode | LinkableCode):
        return item
    if is_numba_object(item) and type(item).__name__ in _CLASSES:
        return _CLASSES[type(item).__name__](item.data, item.name, *_callbacks(item), item.nrt)
    if not isinstance(item, str | os.PathLike):
        raise TypeError(f"link takes paths, ObjectCode and CUSource, got {type(item).__name__}")
    if Path(item).suffix not in _KINDS:
        raise LinkFormatError(
            f"cannot tell what {str(item)[:200]!r} holds: a linked file ends in one of "
            f"{', '.join(_KINDS)}. For source text, use CUSource(text)"
        )
    return Path(item).absolute()


def _uses_nrt(code: bytes, folder: Path | None, seen: set[str]) -> bool:
    """Say whether code refers to the runtime. For C++, `folder` is where its headers are.

    LTO-IR is compressed, so this cannot see into it. There the declaration tells: a function that
    returns an array brings the runtime with it.
    """
    if b"cc_nrt_" in code or b"cuda_core_nrt.h" in code:
        return True
    if folder is None:
        return False
    for name in re.findall(_QUOTED_INCLUDE, code):
        header = folder / os.fsdecode(name)
        if os.path.isfile(header) and (real := os.path.realpath(header)) not in seen:
            seen.add(real)
            if _uses_nrt(header.read_bytes(), header.parent, seen):
                return True
    return False


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError as cause:
        error = MissingLinkError(f"link= names {path}, which does not exist")
        error.errno, error.strerror, error.filename = cause.errno, cause.strerror, cause.filename
        raise error from None


class Input:
    """One item of ``link=``, read."""

    def __init__(self, item: Path | core.ObjectCode | LinkableCode) -> None:
        from pathlib import Path

        self._item = item
        data: str | bytes
        if isinstance(item, Path):
            self.kind, self.name, data = _KINDS[item.suffix], str(item), _read(item)
        elif isinstance(item, core.ObjectCode):
            self.kind, self.name = item.code_type, item.name
            is_file = isinstance(item.code, str) and os.path.isfile(item.code)
            data = Path(os.fsdecode(item.code)).read_bytes() if is_file else item.code
        else:
            self.kind, self.name, data = item.kind, item.name, item.data
        self.data = data.encode() if isinstance(data, str) else bytes(data)
        folder = Path(self.name).parent if self.kind == "cu" else None
        self.uses_nrt = getattr(item, "nrt", False) or _uses_nrt(self.data, folder, set())
        self.callbacks = [_callbacks(item)] if any(_callbacks(item)) else []

    def object_code(self) -> core.ObjectCode:
        """Return it for the linker. It must not be C++."""
        if isinstance(self._item, core.ObjectCode):
            return self._item
        return getattr(core.ObjectCode, f"from_{self.kind}")(self.data, name=self.name)


def read_inputs(items: tuple[Any, ...]) -> list[Input]:
    """Read the items, leaving out repeats, which would define their functions twice."""
    distinct: dict[bytes, Input] = {}
    for found in map(Input, items):
        earlier = distinct[found.data].callbacks if found.data in distinct else []
        found.callbacks = earlier + [pair for pair in found.callbacks if pair not in earlier]
        distinct[found.data] = found
    return list(distinct.values())
