"""The bytes of a library: a header, an index in JSON, and the images that the index numbers."""

from __future__ import annotations

import hashlib
import itertools
import json
import os
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any

#: It also covers what stored code assumes of this package: the error record, the heap's layout,
#: and the limits of a small launch.
FORMAT_VERSION = 1

_MARK = b"\x89CUCORE\n"
_START = len(_MARK) + hashlib.sha256().digest_size  # Of what the checksum covers.
_HEADER = struct.Struct("<IQ")  # The version, and the bytes of the index.


def as_path(path: Any) -> Path:
    """Return a user's path."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"expected the path of a library, got {type(path).__name__}")
    return Path(os.fsdecode(path)).expanduser()


def write(path: Path, index: dict[str, Any], images: Sequence[bytes]) -> None:
    """Replace the file at once, so that a failure leaves the old one."""
    text = json.dumps(index | {"images": list(map(len, images))}, allow_nan=False).encode()
    body = b"".join([_HEADER.pack(FORMAT_VERSION, len(text)), text, *images])
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        draft.write_bytes(_MARK + hashlib.sha256(body).digest() + body)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def damaged(path: Path, reason: object) -> ValueError:
    """Return the error for a library that cannot be used."""
    return ValueError(f"{path} is damaged: {reason}. Install or export it again")


def read(path: Path) -> tuple[dict[str, Any], list[bytes]]:
    """Return the index and the images, once every byte is known to be as it was written."""
    with open(path, "rb") as file:
        start = file.read(_START)
        if not start.startswith(_MARK):
            raise ValueError(
                f"{path} is damaged, or is no library of kernels: it starts with "
                f"{start[: len(_MARK)]!r}, and export_library writes {_MARK!r}"
            )
        body = file.read()
    if len(body) < _HEADER.size or hashlib.sha256(body).digest() != start[len(_MARK) :]:
        raise damaged(path, "its checksum is wrong")
    version, size = _HEADER.unpack_from(body)
    if version != FORMAT_VERSION:
        raise ValueError(
            f"{path} has format {version}, and this release reads format {FORMAT_VERSION}: "
            "upgrade cuda-core"
        )
    end = _HEADER.size + size
    try:
        index = json.loads(body[_HEADER.size : end])
        bounds = list(itertools.accumulate(index["images"], initial=end))
    except (ValueError, TypeError, LookupError, RecursionError) as error:
        raise damaged(path, f"its index cannot be read ({error})") from None
    if bounds[-1] != len(body):
        raise damaged(path, "its index does not account for its size")
    return index, [body[low:high] for low, high in itertools.pairwise(bounds)]
