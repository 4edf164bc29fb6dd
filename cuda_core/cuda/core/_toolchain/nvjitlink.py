"""Linking through nvJitLink."""

from __future__ import annotations

import functools
import re
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from cuda.bindings import nvjitlink

from cuda.core._handle import Handle
from cuda.core._toolchain import arch as architectures
from cuda.core._toolchain.images import Image, check, generated_header, is_executable, made_by
from cuda.core._toolchain.jobs import Inputs, Job, flags_of_release
from cuda.core._toolchain.option_table import Settings, flags_for
from cuda.core._utils import cuda12, libraries
from cuda.core._utils.cuda_utils import CUDAError, UnsupportedError, as_log, warn
from cuda.core.typing import CompilerBackendType as Backend
from cuda.core.typing import ObjectCodeFormatType as Format

_T = TypeVar("_T")

_LTO = "link_time_optimization"
_WHEEL = "nvidia-nvjitlink"
# Once it has refused some PTX, nvJitLink reports success for every link on that thread, and only
# logs a failure. From 12.6 it always goes on from a name that is defined twice.
_LOGGED_ERROR = re.compile(r"^error +: (?!Multiple definition)", re.MULTILINE)
# An older one prints these errors to stderr, and logs only this.
LOGS_ALL = libraries.Version(12, 9)
_PRINTED_ERROR = "ERROR 9:"
_ACCEPTS_EXECUTABLES = libraries.Version(12, 6)
_IS_FINISHED = (
    "is a finished cubin, which cannot be linked: compile it with relocatable_device_code=True."
)
_COMPRESSED = (Format.FATBIN, Format.OBJECT, Format.LIBRARY)  # So `made_by` cannot read them.
# What newer releases added.
_SINCE = {"incremental": libraries.Version(13, 2), Format.LTOIR: libraries.Version(13, 3)}


class LinkError(CUDAError, nvjitlink.nvJitLinkError):
    """nvJitLink failed. Code that catches the error of cuda-bindings catches this too."""

    __reduce__ = CUDAError.__reduce__


class RefusedLinkError(LinkError, UnsupportedError, RuntimeError):
    """A link that nvJitLink would fail, or crash on, so it is not asked."""


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except UnsupportedError as error:
        raise RefusedLinkError(error, status=nvjitlink.Result.ERROR_INVALID_INPUT) from None


def _fetch(state: int, what: str) -> bytearray:
    buffer = bytearray(getattr(nvjitlink, f"get_{what}_size")(state))
    if buffer:
        getattr(nvjitlink, f"get_{what}")(state, buffer)
    return buffer


class _Dropped:
    """The links of one thread that others have dropped, kept until it links again or ends.

    nvJitLink crashes in a thread's next link if another thread has destroyed one that it made.
    """

    def __init__(self) -> None:
        self.states: list[int] = []

    def destroy(self) -> None:
        while self.states:
            nvjitlink.destroy(self.states.pop())

    __del__ = destroy


_this_thread = threading.local()


def _destroy(makers: weakref.ref[_Dropped], state: int) -> None:
    dropped = makers()
    if dropped is None or dropped is getattr(_this_thread, "dropped", None):
        nvjitlink.destroy(state)
    else:
        dropped.states.append(state)


class NvJitLinkJob(Job):
    """Links images into a cubin, or LTO-IR into PTX or LTO-IR."""

    def __init__(
        self, images: Sequence[Image], arch: str | None, settings: Settings, target: Format
    ) -> None:
        super().__init__(dict(settings), target)
        self._library = libraries.load("nvJitLink")
        self._images = images
        with _refusing():
            self._settle()
        arch = architectures.or_current(arch)
        arch = architectures.respell(arch, "sm") if target == Format.CUBIN else arch
        self._arch = arch
        lto = _LTO in self.settings
        self._flags = [f"-arch={arch}", *flags_for(self.settings, Backend.NVJITLINK, lto)]

    def _settle(self) -> None:
        """Add the settings that the inputs and the target imply, and refuse a contradiction."""
        if self.target == Format.PTX:
            self.settings["ptx"] = [True]
        elif "ptx" in self.settings:
            raise UnsupportedError(f'ptx=True makes PTX, but "{self.target}" was asked for')
        if self.target != Format.CUBIN or any(x.format == Format.LTOIR for x in self._images):
            self.settings[_LTO] = [True]
        for image in self._images if self.target != Format.CUBIN else ():
            if image.format in (Format.PTX, Format.CUBIN):
                raise UnsupportedError(
                    f'"{self.target}" can be linked only from LTO-IR, but {image.name} is '
                    f'{image.format}: compile it to "ltoir", or ask for "cubin"'
                )
        for feature, version in _SINCE.items():
            if feature in (*self.settings, self.target) and self._library.version < version:
                raise UnsupportedError(f"{feature} needs nvJitLink {version}, not {self._library}")
        if self.target == Format.LTOIR and not hasattr(nvjitlink, "get_linked_ltoir"):
            raise UnsupportedError("linking to ltoir needs cuda-bindings 13.3 or newer")
        if self.settings.keys() >= {"incremental", _LTO}:
            self.settings["no_cache"] = [True]  # nvJitLink's cache mishandles this pair.

    def inputs(self) -> Inputs:
        images = [(image.format, image.code) for image in self._images]
        return Inputs([self._library.stamp, self._flags, images])

    def open(self) -> Any:
        flags = self._flags + self.spare_the_driver("-no-cache")
        flags = flags_of_release(flags, self._library.version)
        dropped = vars(_this_thread).setdefault("dropped", _Dropped())
        dropped.destroy()
        try:
            state = nvjitlink.create(len(flags), flags)
        except nvjitlink.nvJitLinkError as error:
            raise self._error(error, f"{self._library} refused the flags {flags}.") from None
        self.state = Handle(state, functools.partial(_destroy, weakref.ref(dropped)), parent=state)
        return state

    @contextmanager
    def _fed(self, images: Iterable[Image]) -> Iterator[int]:
        """Give a new link that has read `images`. The logs are fetched when the block ends."""
        with _refusing():
            for image in self._images:
                check(image)
        state, reading = self.open(), None
        try:
            for reading in images:
                code, kind, name = reading
                data = code + b"\0" if kind == Format.PTX else code
                spelled = getattr(nvjitlink.InputType, kind.name)
                nvjitlink.add_data(state, spelled, data, len(data), name)
            reading = None
            yield state
        except nvjitlink.nvJitLinkError as error:
            self._read_logs(state)
            raise self._error(error, self._cause(error.status, reading)) from None
        self._read_logs(state)

    def _on_a_sound_thread(self, work: Callable[[], _T]) -> _T:
        release = self._library.version
        if release >= LOGS_ALL:
            return work()
        from cuda.core._toolchain import link_thread

        # A thread that holds the lock cannot be replaced, so it is spared PTX that would mark it.
        for image in self._images if release < link_thread.FREES_ITS_LOCK else ():
            if image.format == Format.PTX and (made_by(image) or release) > release:
                error = nvjitlink.nvJitLinkError(nvjitlink.Result.ERROR_PTX_COMPILE)
                raise self._error(error, f"Unsupported .version: {self._newer([image])}")
        return link_thread.call(work, release)

    def vet(self) -> None:
        self._on_a_sound_thread(self._read_samples)

    def _read_samples(self) -> None:
        with self._fed(filter(None, map(self._sample, self._images))):
            pass

    def _sample(self, image: Image) -> Image | None:
        """To read PTX is to assemble it, so of a compiler's only a doubtful header is read."""
        if (header := generated_header(image)) is None:
            return image
        is_for_the_arch = f".target {self._arch}\n".encode() in header.code
        is_new = (made_by(header) or self._library.version) > self._library.version
        return header if is_new or not is_for_the_arch or "ptxas_options" in self.settings else None

    def run(self) -> bytes:
        code = self._on_a_sound_thread(self._link)
        for image in filter(is_executable, self._images):  # From 12.6, nvJitLink says nothing.
            warn(f"the link left out an input. {image.name} {_IS_FINISHED}", RuntimeWarning)
        return code

    def _link(self) -> bytes:
        with self._fed(self._images) as state:
            nvjitlink.complete(state)
            code = bytes(_fetch(state, f"linked_{self.target}"))
        if _LOGGED_ERROR.search(self.error_log):
            raise self._error(nvjitlink.nvJitLinkError(nvjitlink.Result.ERROR_INTERNAL), "")
        if not code:
            raise CUDAError(f"nvJitLink made no {self.target}", log=self.error_log)
        return code.rstrip(b"\0") if self.target == Format.PTX else code

    def _read_logs(self, state: int) -> None:
        self.log, self.error_log = (as_log(_fetch(state, x)) for x in ("info_log", "error_log"))

    def _error(self, error: Any, detail: str) -> LinkError:
        status = nvjitlink.Result(error.status)
        message = " ".join(filter(None, (f"NVJITLINK_{status.name}.", detail, self._library.blame)))
        return LinkError(message, status=status, log=self.error_log)

    @property
    def _upgrade(self) -> str:
        wheel = cuda12.WHEELS["nvjitlink"] if self._library.version < (13, 0) else _WHEEL
        return "" if self._library.blame else f" Upgrade it: pip install --upgrade {wheel}"

    def _cause(self, status: int, refused: Image | None) -> str:
        """Say what the log leaves out. `refused` is the input that could not be read, if any."""
        library = self._library
        if library.version < LOGS_ALL and _PRINTED_ERROR in self.error_log:
            return (
                f"{library} has printed the cause to stderr: most often a name that no input "
                f"defines, or that two do. From {LOGS_ALL} it is in the log.{self._upgrade}"
            )
        if refused and status == nvjitlink.Result.ERROR_INVALID_INPUT:
            if library.version < _ACCEPTS_EXECUTABLES and is_executable(refused):
                return f"{refused.name} {_IS_FINISHED}"
            if library.version < (13, 0) and refused.format in _COMPRESSED:
                return self._too_new(status) or (
                    f"{refused.name} may have no code for {self._arch}, or be from a toolkit "
                    f"newer than {library}.{self._upgrade}"
                )
        return self._too_new(status)

    def _newer(self, images: Iterable[Image]) -> str:
        library, cure = self._library, self._upgrade
        for image in images:
            if (release := made_by(image)) and release > library.version:
                return f"{image.name} is from CUDA {release}, newer than {library}.{cure}"
        return ""

    def _too_new(self, status: int) -> str:
        """Name an input that is newer than the library, which itself may say only "bad input"."""
        named = self._newer(self._images)
        if named or status != nvjitlink.Result.ERROR_OUTDATED_LIBRARY:
            return named
        # LTO-IR does not tell its release, but it most likely comes from the NVRTC at hand.
        try:
            compiler = f" NVRTC here is {libraries.load('NVRTC').version}."
        except CUDAError:
            compiler = ""
        return f"An input is newer than {self._library}.{compiler}{self._upgrade}"
