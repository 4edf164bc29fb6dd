"""Stores for compiled code: the interface, one in memory and one on disk."""

from __future__ import annotations

import contextlib
import os
import re
import struct
import threading
import time
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self, SupportsIndex

from cuda.core._toolchain.digests import SHA256_BYTES, sha256
from cuda.core._toolchain.folders import default_folder, expanded, is_private
from cuda.core._utils.checks import as_whole
from cuda.core._utils.pickling import reduce_to_fields

Key = bytes | str

# An entry on disk is the mark, the version, the SHA-256 of its name and payload, and the payload.
FORMAT_VERSION = 1
_PREFIX = b"cudacore" + struct.pack("<I", FORMAT_VERSION)
_HEADER_BYTES = len(_PREFIX) + SHA256_BYTES
_ENTRY = re.compile(r"[0-9a-f]{64}")
_DRAFT = re.compile(r"[0-9a-f]{16}\.draft")
_ABANDONED_SECONDS = 3600
# A full cache of many entries is cut to this share of its limit, so that scans stay rare.
_MANY_ENTRIES, _LOW_WATER = 100, 0.9


def _as_key(key: object) -> bytes:
    if isinstance(key, str):
        return key.encode()
    if isinstance(key, bytes | bytearray):
        return bytes(key)
    raise TypeError(f"a cache key must be bytes or str, got {type(key).__name__}")


def _as_payload(value: Any) -> bytes:
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if hasattr(value, "_image"):
        return value._image.code
    raise TypeError(f"a cache holds bytes or an ObjectCode, got {type(value).__name__}")


def _as_limit(size: int | None) -> int | None:
    return None if size is None else as_whole(size, "max_size_bytes", 1, 2**63 - 1)


class ProgramCacheResource(ABC):
    """Maps keys, bytes or str, to compiled bytes. Subclass it to bring your own store.

    There is no ``in``, since an entry may go between the test and the read. Use `get`.
    """

    @abstractmethod
    def __getitem__(self, key: Key) -> bytes: ...

    @abstractmethod
    def __setitem__(self, key: Key, value: Any) -> None: ...

    @abstractmethod
    def __delitem__(self, key: Key) -> None: ...

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def clear(self) -> None:
        """Remove every entry."""

    def get(self, key: Key, default: Any = None) -> Any:
        """Return the entry, or `default` if there is none."""
        try:
            return self[key]
        except KeyError:
            return default

    def update(self, items: Mapping[Key, Any] | Iterable[tuple[Key, Any]], /) -> None:
        """Store several entries."""
        for key, value in items.items() if isinstance(items, Mapping) else items:
            self[key] = value

    def close(self) -> None:  # noqa: B027 - most stores hold nothing open
        """Let go of what the store holds open. The entries stay."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class InMemoryProgramCache(ProgramCacheResource):
    """A store for one process. Past `max_size_bytes`, the least recently used entries go."""

    def __init__(self, *, max_size_bytes: int | None = None) -> None:
        self._limit = _as_limit(max_size_bytes)
        self._entries: OrderedDict[bytes, bytes] = OrderedDict()
        self._size = 0
        self._lock = threading.RLock()

    def __getitem__(self, key: Key) -> bytes:
        with self._lock:
            self._entries.move_to_end(_as_key(key))
            return self._entries[_as_key(key)]

    def __setitem__(self, key: Key, value: Any) -> None:
        name, payload = _as_key(key), _as_payload(value)
        with self._lock:
            self._size -= len(self._entries.pop(name, b""))
            if self._limit is not None and len(payload) > self._limit:
                return
            self._entries[name] = payload
            self._size += len(payload)
            while self._limit is not None and self._size > self._limit:
                self._size -= len(self._entries.popitem(last=False)[1])

    def __delitem__(self, key: Key) -> None:
        with self._lock:
            self._size -= len(self._entries.pop(_as_key(key)))

    def __len__(self) -> int:
        return len(self._entries)

    def clear(self) -> None:
        """Remove every entry."""
        with self._lock:
            self._entries.clear()
            self._size = 0


class FileStreamProgramCache(ProgramCacheResource):
    """A store on disk, which any number of processes may share.

    An entry appears whole or not at all, and a damaged one counts as missing. Past
    `max_size_bytes`, the least recently used entries go. Entries are code that will run, so they
    are kept in a subfolder of `path` that only this user can write to.

    Attributes:
        path: The folder; by default ``CUDA_CORE_CACHE_DIR``, or else one in the user's cache.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None = None, *, max_size_bytes: int | None = None
    ) -> None:
        self.path = (default_folder() if path is None else expanded(path)).absolute()
        self._limit = _as_limit(max_size_bytes)
        self._folder = self.path / f"programs-v{FORMAT_VERSION}"
        # Each write appends its size here, which tells when to evict without a scan.
        self._ledger = self._folder / "sizes"

    def _file(self, key: Key) -> Path:
        return self._folder / _name(key)

    def _check_private(self) -> None:
        if not is_private(self._folder):
            raise PermissionError(f"{self._folder} is not private to this user: remove it")

    def __getitem__(self, key: Key) -> bytes:
        name = _name(key)
        file = f"{self._folder}/{name}"  # A Path would take longer to make than the file to read.
        try:
            self._check_private()
            with open(file, "rb", buffering=0) as stream:
                entry = stream.readall()
        except OSError:
            raise KeyError(key) from None
        payload = entry[_HEADER_BYTES:]
        if entry[:_HEADER_BYTES] != _header(name, payload):
            raise KeyError(key)
        with contextlib.suppress(OSError):
            _touch(file)
        return payload

    def __setitem__(self, key: Key, value: Any) -> None:
        file, payload = self._file(key), _as_payload(value)
        if self._limit is not None and len(payload) > self._limit:
            file.unlink(missing_ok=True)
            return
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        self._check_private()
        self._write(file, _header(file.name, payload) + payload)
        with open(self._ledger, "ab", opener=_private) as ledger:
            ledger.write(struct.pack("<Q", len(payload)))
        if self._limit is not None and self._written() > self._limit:
            self._evict(self._limit)

    def _write(self, file: Path, content: bytes) -> None:
        draft = self._folder / f"{os.urandom(8).hex()}.draft"
        try:
            with open(draft, "xb", opener=_private) as stream:
                stream.write(content)
            _touch(draft)
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)

    def _written(self) -> float:
        """Return no less than the total size of the entries."""
        try:
            return sum(size for (size,) in struct.iter_unpack("<Q", self._ledger.read_bytes()))
        except (FileNotFoundError, struct.error):
            return float("inf")

    def _scan(self, kind: re.Pattern[str]) -> list[tuple[int, int, Path]]:
        """Return the last use, payload size and path of each such file, oldest first."""
        found = []
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            for file in filter(lambda file: kind.fullmatch(file.name), self._folder.iterdir()):
                with contextlib.suppress(FileNotFoundError):
                    status = file.stat()
                    found.append((status.st_mtime_ns, max(status.st_size - _HEADER_BYTES, 0), file))
        return sorted(found)

    def _evict(self, limit: int) -> None:
        # Writes from here on go to a new ledger, so none is lost; a few may count twice.
        self._ledger.unlink(missing_ok=True)
        entries = self._scan(_ENTRY)
        total = sum(size for _, size, _ in entries)
        goal = limit * _LOW_WATER if len(entries) > _MANY_ENTRIES else limit
        for _, size, file in entries:
            if total <= goal and limit:
                break
            file.unlink(missing_ok=True)
            total -= size
        for used, _, draft in self._scan(_DRAFT):
            if time.time() - used / 1e9 > _ABANDONED_SECONDS:
                draft.unlink(missing_ok=True)
        if total:
            with open(self._ledger, "ab", opener=_private) as ledger:
                ledger.write(struct.pack("<Q", total))

    def __delitem__(self, key: Key) -> None:
        try:
            self._file(key).unlink()
        except FileNotFoundError:
            raise KeyError(key) from None

    def __len__(self) -> int:
        return len(self._scan(_ENTRY))

    @property
    def size_bytes(self) -> int:
        """The total size of the entries, as `max_size_bytes` counts it."""
        return sum(size for _, size, _ in self._scan(_ENTRY))

    def clear(self) -> None:
        """Remove every entry, and nothing else in the folder."""
        self._evict(0)

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        if type(self) is not FileStreamProgramCache:  # Its __init__ may take other arguments.
            return super().__reduce_ex__(protocol)
        return reduce_to_fields(self, {"path": str(self.path), "max_size_bytes": self._limit})


def _name(key: Key) -> str:
    return sha256(_as_key(key)).hexdigest()


def _header(name: str, payload: bytes) -> bytes:
    checksum = sha256(name.encode())
    checksum.update(payload)
    return _PREFIX + checksum.digest()


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _touch(file: Path | str) -> None:
    # The file system's own clock is too coarse to order two uses.
    now = time.time_ns()
    os.utime(file, ns=(now, now))
