"""Runs a job through a cache."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from cuda.core._toolchain.cache import ProgramCacheResource
from cuda.core._toolchain.digests import sha256
from cuda.core._toolchain.images import Image, check
from cuda.core._toolchain.jobs import Inputs, Job
from cuda.core._utils.cuda_utils import CUDAWarning, warn

# This number, and not the API level or the release, says when stored entries no longer apply.
KEY_VERSION = 1
_SEQUENCES = (list, tuple)


def _feed(digest: Any, value: object) -> None:
    """Add a value with its length, so that no two different values feed the same bytes."""
    if isinstance(value, _SEQUENCES):
        digest.update(b"L%d:" % len(value))
        for item in value:
            _feed(digest, item)
    else:
        data = value if isinstance(value, bytes) else str(value).encode(errors="surrogateescape")
        digest.update(b"B%d:" % len(data))
        digest.update(data)


def key_for(job: Job, inputs: Inputs, extra: bytes | None = None) -> bytes:
    """Return the key of a job's result."""
    digest = sha256()
    _feed(digest, [KEY_VERSION, type(job).__name__, job.target, inputs.values, extra])
    return digest.digest()


def _unpack(job: Job, entry: bytes, expressions: Collection[str]) -> bytes:
    """Raise ValueError for a damaged entry: a user's own store may have no checksum."""
    if expressions:
        import json

        line, _, entry = entry.partition(b"\n")
        table = json.loads(line)
        for name in expressions:
            if not isinstance(table, dict) or not isinstance(table.get(name), str):
                raise ValueError(f"the entry has no symbol for {name}")
            job.symbols[name] = table[name].encode()
    return check(Image(entry, job.target, "")).code


def _pack(job: Job, code: bytes) -> bytes:
    if not job.symbols:
        return code
    import json

    table = {name: symbol.decode() for name, symbol in job.symbols.items()}
    return json.dumps(table).encode() + b"\n" + code


def run(job: Job, cache: ProgramCacheResource | None, expressions: Collection[str] = ()) -> bytes:
    """Return the job's code, from `cache` if it is there. A cache that fails only costs time."""
    if cache is not None and not isinstance(cache, ProgramCacheResource):
        raise TypeError(f"cache must be a ProgramCacheResource, got {type(cache).__name__}")
    if cache is None or job.uncacheable or not (inputs := job.inputs()).is_complete:
        return job.run()
    # An entry with symbols is not bare code, so it must not answer to the public key.
    key = key_for(job, inputs, b"with symbols" if expressions else None)
    try:
        return _unpack(job, bytes(cache[key]), expressions)
    except (KeyError, OSError, ValueError):
        job.symbols = {}
    code = job.run()
    try:
        if job.inputs() == inputs:  # A header may have been saved while the compiler ran.
            cache[key] = _pack(job, code)
    except OSError as error:
        warn(f"compiled code could not be cached: {error.strerror or error}", CUDAWarning)
    return code
