"""The hash that names and checks what the toolchain stores."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hashlib import _Hash

SHA256_BYTES = 32


def sha256(data: bytes = b"") -> _Hash:
    """Return ``hashlib.sha256(data)``. hashlib loads OpenSSL, which is too slow for an import."""
    import hashlib

    return hashlib.sha256(data)
