"""What the launcher must know of one compiled variant, to and from JSON."""

from __future__ import annotations

import builtins
import functools
import os
import sys
from typing import Any

from cuda.core.jit import types
from cuda.core.jit._compiler import Compiled, Parameter, RaiseSite
from cuda.core.jit._libraries.portable import decode_type, decode_value, encode_type, encode_value
from cuda.core.jit._typing.tensor_maps import Tiling

#: The fields of Compiled that are JSON as they are.
_PLAIN = ["entry", "parameter_bytes", "cooperative", "needs_nrt"]
_PLAIN += ["static_shared_bytes", "reserved_shared_bytes", "needs_maps"]


def _encode_parameter(p: Parameter) -> list[Any]:
    scalar = encode_type(p.type) if isinstance(p.type, types.Scalar) else None
    return [p.field, p.argument, p.path, p.axis, scalar, p.offset, p.size]


def _decode_parameter(data: list[Any]) -> Parameter:
    field, argument, path, axis, scalar, offset, size = data
    kind = decode_type(scalar) if scalar else types.voidptr
    return Parameter(field, argument, tuple(path), axis, kind, offset, size)


def _encode_site(site: RaiseSite) -> dict[str, Any]:
    cls = site.exception
    bases = [base.__name__ for base in cls.__mro__ if base.__module__ == "builtins"]
    return {
        "class": [cls.__module__, cls.__qualname__, bases[0]],
        "arguments": list(map(encode_value, site.args)),
        "place": [os.path.basename(site.file), site.line, site.function, site.text],
    }


def _as_exception(found: Any) -> type[BaseException] | None:
    return found if isinstance(found, type) and issubclass(found, BaseException) else None


@functools.cache
def _stand_in(module: str, name: str, base: str) -> type[BaseException]:
    bases = (_as_exception(getattr(builtins, base, None)) or Exception,)
    return type(name.rpartition(".")[2], bases, {"__module__": module, "__qualname__": name})


def _new_exception(module: str, name: str, base: str, *args: Any) -> BaseException:
    """Use the class itself if its module is loaded by now. A library imports nothing."""
    found: Any = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, part, None)
    return (_as_exception(found) or _stand_in(module, name, base))(*args)


def _decode_site(data: dict[str, Any]) -> RaiseSite:
    make: Any = functools.partial(_new_exception, *data["class"])
    return RaiseSite(make, tuple(map(decode_value, data["arguments"])), *data["place"])


def encode(compiled: Compiled) -> dict[str, Any]:
    """Return the facts of a kernel that names no device array as a global."""
    return {name: getattr(compiled, name) for name in _PLAIN} | {
        "parameters": list(map(_encode_parameter, compiled.parameters)),
        "written": sorted(compiled.written),
        "read_first": sorted(compiled.read_first()),
        "raises": list(map(_encode_site, compiled.raises)),
        "block": compiled.assumes.get("block"),
        "cluster": compiled.cluster,
        "maps": [
            [path, encode_type(tiling.element), *tiling[1:]] for path, tiling in compiled.maps
        ],
    }


def decode(data: dict[str, Any], argtypes: tuple[types.Type, ...]) -> Compiled:
    """Return a Compiled that has no source."""
    read_first = frozenset(map(tuple, data["read_first"]))
    return Compiled(
        **{name: data[name] for name in _PLAIN},
        signature=types.Signature(types.none, argtypes),
        parameters=tuple(map(_decode_parameter, data["parameters"])),
        written=frozenset(map(tuple, data["written"])),
        read_first=lambda: read_first,
        raises=tuple(map(_decode_site, data["raises"])),
        assumes={"block": tuple(data["block"])} if data["block"] else {},
        cluster=tuple(data["cluster"]),
        maps=tuple(
            (tuple(path), Tiling(decode_type(element), tuple(box), *rest))
            for path, element, box, *rest in data["maps"]
        ),
        source="",
        dump=str,
        externals=(),
        link=(),
        captured=(),
        written_addresses=frozenset(),
        widenings=(),
    )
