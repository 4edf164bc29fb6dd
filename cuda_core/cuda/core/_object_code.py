"""ObjectCode: compiled code, loaded when it is first needed."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias, cast

from cuda.core._context import context_on, device_ordinal
from cuda.core._handle import Handle, Scope
from cuda.core._kernel import Kernel, new_kernel, owning_libraries
from cuda.core._memory.buffer import Buffer
from cuda.core._toolchain import arch as architectures
from cuda.core._toolchain import images, linking, text
from cuda.core._toolchain.images import Image
from cuda.core._toolchain.option_table import string
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import expect
from cuda.core._utils.cuda_utils import CUDAError, driver_error
from cuda.core._utils.pickling import check_version
from cuda.core.typing import ObjectCodeFormatType as Format

Module: TypeAlias = bytes | bytearray | memoryview | str | os.PathLike[str]
Symbols: TypeAlias = Mapping[Any, str | bytes] | None

PICKLE_VERSION = 1
_NOT_FOUND = 500


def _unload(given_away: set[int], library: int) -> None:
    if library not in given_away:
        cu.cuLibraryUnload(library)


class _Loader:
    """Loads an image, once for each architecture that it has to be linked for.

    Kernels hold this and not the ObjectCode, which holds them; so there is no cycle.
    """

    def __init__(self, image: Image) -> None:
        self._image = image
        self._libraries: dict[str | None, Handle] = {}
        self._parameter_bytes: dict[int, int | None] = {}  # By the kernel's raw handle.
        self._lock = threading.RLock()
        self.needs_link = images.needs_link(image)
        self.given_away: set[int] = set()

    def _link(self, arch: str) -> bytes:
        try:
            return linking.link_job([self._image], arch, {}, Format.CUBIN).run()
        except CUDAError as error:
            # Code that uses one architecture's own instructions links only for "sm_90a" and kin.
            try:
                return linking.link_job([self._image], f"{arch}a", {}, Format.CUBIN).run()
            except CUDAError:
                raise error from None

    def library(self, device: int) -> Handle:
        arch = architectures.of_device(device) if self.needs_link else None
        with self._lock:
            if arch not in self._libraries:
                code = images.check(self._image).code if arch is None else self._link(arch)
                with Scope():
                    raw = cu.cuLibraryLoadData(code, None, None, 0, None, None, 0)
                unload = functools.partial(_unload, self.given_away)
                self._libraries[arch] = Handle(int(raw), unload, parent=code)
            return self._libraries[arch]

    def not_found(self, what: str, symbol: bytes) -> CUDAError:
        return driver_error(
            _NOT_FOUND,
            f"{self._image.name or 'The code'} has no {what} {symbol.decode(errors='replace')!r}. "
            'Declare it extern "C", or list it in name_expressions.',
        )

    def kernel(self, symbol: bytes, device: int) -> tuple[Handle, int | None]:
        library = self.library(device)
        try:
            raw = int(cu.cuLibraryGetKernel(library.raw, symbol))
        except CUDAError as error:
            if error.status != _NOT_FOUND:
                raise
            raise self.not_found("kernel", symbol) from None
        owning_libraries[raw] = library
        if raw not in self._parameter_bytes:
            self._parameter_bytes[raw] = images.parameter_bytes(cast(bytes, library.parent), symbol)
        return Handle(raw, parent=library), self._parameter_bytes[raw]


def _constructor(kind: Format, what: str) -> Any:
    def make(module: Module, *, name: str = "", symbol_mapping: Symbols = None) -> ObjectCode:
        return ObjectCode._from_user(module, kind, name, symbol_mapping)

    make.__name__ = make.__qualname__ = f"from_{kind}"
    make.__doc__ = f"Take {what}, as bytes or as the path of a file."
    return staticmethod(make)


class ObjectCode:
    """Compiled code, from `Program.compile`, `Linker.link` or one of the ``from_`` methods.

    It needs no driver until a kernel or variable is asked for. PTX and LTO-IR are then linked by
    `Linker.which_backend()`. `symbol_mapping` maps the names that users give to mangled ones.
    """

    _image: Image
    _code_type: str  # What the code was called, which `_image` corrects.
    _given: bytes | str
    _symbols: dict[Any, str | bytes]
    _loader: _Loader
    _kernels: dict[bytes, Kernel]

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError(
            "an ObjectCode cannot be made directly: use Program.compile() or from_cubin()"
        )

    @classmethod
    def _make(cls, code: bytes, kind: Format, name: str, symbols: Symbols = None) -> ObjectCode:
        self = cls.__new__(cls)
        self._image = Image(code, images.true_format(code, kind), name)
        self._code_type = kind.value
        self._given = code
        self._symbols = dict(symbols or {})
        self._loader = _Loader(self._image)
        self._kernels = {}
        return self

    @classmethod
    def _from_user(cls, module: Module, kind: Format, name: str, symbols: Symbols) -> ObjectCode:
        string(name or "", "name")
        if symbols is not None:
            expect(symbols, Mapping, "symbol_mapping")  # type: ignore[type-abstract]
        given: bytes | str
        if isinstance(module, bytes | bytearray | memoryview):
            given = content = bytes(module)
        elif (
            isinstance(module, str)
            and kind == Format.PTX
            and ".version" in module
            and "\n" in module
        ):
            given, content = module, text.clean(module, name or "the PTX")
        elif isinstance(module, str | os.PathLike):
            given = os.fsdecode(module)
            content = Path(given).read_bytes()
        else:
            raise TypeError(f"module must be bytes or a path, got {type(module).__name__}")
        if images.true_format(content, kind) == Format.PTX:
            content = text.clean(content, name or "the PTX")
        self = cls._make(content, kind, name or "", symbols)
        self._given = given
        return self

    from_cubin = _constructor(Format.CUBIN, "a cubin")
    from_ptx = _constructor(Format.PTX, "PTX")
    from_ltoir = _constructor(Format.LTOIR, "LTO-IR")
    from_fatbin = _constructor(Format.FATBIN, "a fatbin")
    from_object = _constructor(Format.OBJECT, "a host object file that holds device code")
    from_library = _constructor(Format.LIBRARY, "a static library that holds device code")

    def _symbol(self, name: str | bytes) -> bytes:
        spelled = string(name.decode() if isinstance(name, bytes) else name, "name")[0]
        symbol = self._symbols.get(spelled) or self._symbols.get(spelled.encode()) or spelled
        return symbol.encode() if isinstance(symbol, str) else expect(symbol, bytes, "a symbol")

    def get_kernel(self, name: str | bytes) -> Kernel:
        """Return a kernel by its ``extern "C"`` name, mangled name or name expression.

        The same name gives the same object, so an attribute that was set stays set.
        """
        symbol = self._symbol(name)
        if symbol not in self._kernels:
            find = functools.partial(self._loader.kernel, symbol)
            if not self._loader.needs_link:
                find(device_ordinal(None))
            elif self._image.format == Format.PTX and not images.ptx_defines_kernel(
                images.check(self._image).code, symbol
            ):
                raise self._loader.not_found("kernel", symbol)
            self._kernels.setdefault(symbol, new_kernel(find, symbol.decode()))
        return self._kernels[symbol]

    def get_global(self, name: str | bytes) -> Buffer:
        """Return the memory of a ``__device__`` or ``__constant__`` variable on this device."""
        symbol, device = self._symbol(name), device_ordinal(None)
        library = self._loader.library(device)
        try:
            with Scope(context_on(device)):
                address, size = cu.cuLibraryGetGlobal(library.raw, symbol)
        except CUDAError as error:
            if error.status != _NOT_FOUND:
                raise
            raise self._loader.not_found("variable", symbol) from None
        return Buffer.from_handle(address, size, owner=library)

    def get_module(self) -> Any:
        """Return the ``CUmodule`` in the current context, for driver calls that need one."""
        device = device_ordinal(None)
        library = self._loader.library(device)
        with Scope(context_on(device)):
            return cu.cuLibraryGetModule(library.raw)

    @property
    def handle(self) -> Any:
        """The ``CUlibrary``. Asking loads the code, and leaves it to the caller to unload.

        numba-cuda unloads this handle itself, and a second unload would crash.
        """
        library = self._loader.library(device_ordinal(None)).raw
        self._loader.given_away.add(library)
        return cu.CUlibrary(library)

    @property
    def code(self) -> bytes | str:
        """The code, or the path if one was given."""
        return self._given

    @property
    def code_type(self) -> str:
        """The format, such as "cubin"."""
        return self._code_type

    @property
    def name(self) -> str:
        """The name for messages."""
        return self._image.name

    @property
    def symbol_mapping(self) -> dict[Any, str | bytes]:
        """A copy of the map from names to mangled names."""
        return dict(self._symbols)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ObjectCode):
            return NotImplemented
        return (self._image[:2], self._symbols) == (other._image[:2], other._symbols)

    def __hash__(self) -> int:
        return hash(self._image[:2])

    def __reduce__(self) -> tuple[Any, ...]:
        code, _, name = self._image
        return _unpickle, (PICKLE_VERSION, code, self._code_type, name, self._symbols)

    def __repr__(self) -> str:
        code, _, name = self._image
        return f"<ObjectCode {name!r} code_type='{self._code_type}' size={len(code)}>"


def _unpickle(version: int, *state: Any) -> ObjectCode:
    """Stored pickles name this function, so it must keep its name and module."""
    check_version(version, PICKLE_VERSION, "ObjectCode")
    code, kind, name, symbols = state
    return ObjectCode._make(code, Format(kind), name, symbols)
