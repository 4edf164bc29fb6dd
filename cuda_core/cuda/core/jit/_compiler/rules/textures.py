"""``texture.fetch``, ``surface.read`` and ``surface.write``. They load with the first texture."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cuda.core.jit import _language as cuda
from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import Hook, attempt, attribute, method, rule_of
from cuda.core.jit._compiler.lowering.values import NONE, Value, index, scalar, static
from cuda.core.jit._language.intrinsics import Intrinsic
from cuda.core.jit._typing.textures import ITEMS, ImageType, SurfaceType, TextureType
from cuda.core.jit.errors import TypingError

_SOURCE = Path(__file__).with_suffix(".h").read_text("ascii")
_AXES = ("width", "height", "depth")
#: By rank and whether there are layers, PTX's geometry and its coordinates. See textures.h.
_GEOMETRIES = {
    (1, False): ("1d", "%5"),
    (2, False): ("2d", "%5, %6"),
    (3, False): ("3d", "%5, %6, %7, %7"),
    (1, True): ("a1d", "%8, %5"),
    (2, True): ("a2d", "%8, %5, %6, %6"),
}
#: By the bytes of an element, how a surface moves it, and in which registers.
_WIDTHS = {
    1: ("b8", "low"),
    2: ("b16", "low"),
    4: ("b32", "%0"),
    8: ("v2.b32", "%0, %1"),
    16: ("v4.b32", "%0, %1, %2, %3"),
}
_OUTPUTS = "{out0}, {out1}, {out2}, {out3}"


def _item(image: Value, name: str) -> Value:
    return image.items[1 + ITEMS.index(name)]


def _extent(name: str, b: Builder, image: Value) -> Value:
    return b.integer(_item(image, name).atom)


for _owner in TextureType, SurfaceType:
    for _name in *_AXES, "layers":
        attribute(_owner, _name)(functools.partial(_extent, _name))


def _fetch_ptx(t: ImageType) -> str:
    geometry, place = _GEOMETRIES[t.rank, t.is_layered]
    result = {"f": "f32", "i": "s32", "u": "u32"}[t.dtype.kind]
    if t.kind == "linear":
        return f"tex.1d.v4.{result}.s32 {{%0, %1, %2, %3}}, [%4, {{%8}}];"
    name, level = ("tex.level", ", %9") if t.kind == "mipmapped_array" else ("tex", "")
    return f"{name}.{geometry}.v4.{result}.f32 {{%0, %1, %2, %3}}, [%4, {{{place}}}]{level};"


def _surface_ptx(t: ImageType, writes: bool) -> str:
    geometry, place = _GEOMETRIES[t.rank, t.is_layered]
    width, registers = _WIDTHS[t.dtype.itemsize * t.channels]
    form, data, where = f"b.{geometry}.{width}.zero", f"{{{registers}}}", f"[%4, {{{place}}}]"
    access = f"sust.{form} {where}, {data};" if writes else f"suld.{form} {data}, {where};"
    if registers != "low":
        return access
    steps = f"cvt.u16.u32 low, %0; {access}" if writes else f"{access} cvt.u32.u16 %0, low;"
    return f"{{ .reg .b16 low; {steps} }}"


@functools.cache
def _intrinsic(operation: str, ptx: str, element: Any, operands: tuple[Any, ...]) -> Intrinsic:
    """Return a macro of textures.h, as a function that gives or takes four channels."""
    writes = operation == "surface_write"
    passed = [f"{{{number}}}" for number in range(len(operands))]
    quoted = '"' + ptx.replace("{", "{{").replace("}", "}}") + '"'
    words = [quoted, element._format.c_name, *([] if writes else [_OUTPUTS]), *passed]
    spelling = f"cc_{operation}({', '.join(words)})"
    result = types.none if writes else types.UniTuple(element, 4)
    return Intrinsic(operation, {result(*operands): spelling}, "fetch" in operation, _SOURCE)


def _call(b: Builder, operation: str, ptx: str, element: Any, *operands: ir.Atom) -> Value:
    function = _intrinsic(operation, ptx, element, tuple(atom.type for atom in operands))
    return attempt(b, Hook.CALL, static(function), list(map(scalar, operands)), {})


def _element(b: Builder, t: ImageType, channels: Value) -> Value:
    """Return a number, or a vector with the fields x, y, z and w."""
    items = channels.items[: t.channels]
    number = types.float32 if t.dtype.kind == "f" else t.dtype  # No vector holds float16.
    if t.channels == 1:
        return b.convert(items[0], number)
    return rule_of(cuda.NAMES[f"{number}x{t.channels}"])(b, *items)


def _require_place(t: ImageType, action: str, point: Sequence[Value], layer: Value) -> None:
    if len(point) != t.rank:
        wanted = ", ".join("xyz"[: t.rank])
        raise TypingError(f"{action} of a {t} takes the coordinates ({wanted}), got {len(point)}")
    if t.is_layered and layer.type is types.none:
        raise TypingError(f"{action} of a {t} needs layer=")
    if not t.is_layered and layer.type is not types.none:
        raise TypingError(f"a {t} has no layers: leave layer= out")


def _real(b: Builder, value: Value, what: str) -> ir.Atom:
    if value.kind not in "iuf":
        raise TypingError(f"{what} must be a real number, got {value.type}")
    return b.number(value, types.float32)


def _is_within(b: Builder, at: ir.Atom, image: Value, extent: str) -> ir.Atom:
    return b.all(b.test(at, ">=", 0), b.test(at, "<", _item(image, extent).atom))


def _nearest_layer(b: Builder, texture: Value, layer: Value) -> ir.Atom:
    if layer.type is types.none:
        return index(0)
    number, last = b.as_index(layer, "a layer"), b.add(_item(texture, "layers").atom, index(-1))
    number = b.select(b.test(number, "<", 0), index(0), number)
    return b.select(b.test(number, ">", last), last, number)


@method(TextureType, "fetch")
def _fetch(
    b: Builder, texture: Value, /, *point: Value, layer: Value = NONE, level: Value = NONE
) -> Value:
    t, zero = texture.type, ir.Const(types.float32, 0.0)
    _require_place(t, "fetch", point, layer)
    if level.type is not types.none and t.kind != "mipmapped_array":
        raise TypingError(f"a {t} has no mip levels: leave level= out")
    mip = zero if level.type is types.none else _real(b, b.present(level), "a level")
    if t.kind == "linear":  # The index takes the layer's place. The hardware gives 0 for -1.
        at = b.as_index(point[0], f"the index of a {t}")
        coordinates, whole = [], b.select(_is_within(b, at, texture, "width"), at, index(-1))
    else:
        coordinates = [_real(b, x, "a coordinate") for x in point]
        whole = _nearest_layer(b, texture, layer)
    operands = mip, _item(texture, "handle").atom, *[*coordinates, zero, zero, zero][:3], whole
    return _element(b, t, _call(b, "texture_fetch", _fetch_ptx(t), t.dtype, *operands))


def _place(b: Builder, surface: Value, point: Sequence[Value], layer: Value) -> list[ir.Atom]:
    """Return whether the element exists, the handle, x in bytes, y, z and the layer."""
    t = surface.type
    given = dict(zip(_AXES, point, strict=False)) | ({"layers": layer} if t.is_layered else {})
    at = {axis: b.as_index(value, "a surface's coordinate") for axis, value in given.items()}
    is_inside = b.all(*(_is_within(b, atom, surface, axis) for axis, atom in at.items()))
    x = b.select(is_inside, at["width"], index(0))
    others = [at.get(axis, index(0)) for axis in ("height", "depth", "layers")]
    x_bytes = b.mul(x, index(t.dtype.itemsize * t.channels))
    return [is_inside, _item(surface, "handle").atom, x_bytes, *others]


@method(SurfaceType, "read")
def _read(b: Builder, surface: Value, /, *point: Value, layer: Value = NONE) -> Value:
    t = surface.type
    _require_place(t, "read", point, layer)
    place = _place(b, surface, point, layer)
    return _element(b, t, _call(b, "surface_read", _surface_ptx(t, False), t.dtype, *place))


@method(SurfaceType, "write")
def _write(
    b: Builder, surface: Value, value: Value, /, *point: Value, layer: Value = NONE
) -> Value:
    t = surface.type
    _require_place(t, "write(value, ...)", point, layer)
    items = value.items if isinstance(value.type, types.Tuple) else [value]
    if len(items) != t.channels or any(b.present(item).kind not in "biuf" for item in items):
        wanted = f"a tuple of {t.channels} real numbers" if t.channels > 1 else "a real number"
        raise TypingError(f"an element of a {t} is {wanted}, got {value.type}")
    channels = [b.number(b.present(item), t.dtype) for item in items] * (4 // t.channels)
    # The C++ ignores the memory, which is there so that the launcher knows what is written.
    operands = _item(surface, "memory").atom, *channels, *_place(b, surface, point, layer)
    return _call(b, "surface_write", _surface_ptx(t, True), t.dtype, *operands)
