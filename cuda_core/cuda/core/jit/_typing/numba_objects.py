"""What numba's objects say, read without importing numba."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

#: The classes that decide the equality of types and signatures. numba-cuda has copies of its own.
_COMPARED = {
    "numba.core.types.abstract": "Type",
    "numba.core.typing.templates": "Signature",
    "numba.cuda.types.abstract": "Type",
    "numba.cuda.typing.templates": "Signature",
}


def is_numba_object(obj: object) -> bool:
    """Say whether numba defines the class of ``obj``."""
    return any(str(cls.__module__).partition(".")[0] == "numba" for cls in type(obj).__mro__)


def is_signature(obj: object) -> bool:
    return type(obj).__name__ == "Signature" and is_numba_object(obj)


def element_name(dtype: Any) -> str:
    """Return numba's name for the type of an array's element, by which it hashes a record."""
    if dtype.shape:
        return f"nestedarray({element_name(dtype.base)}, {dtype.shape})"
    if not dtype.names:
        texts = {"S": f"[char x {dtype.itemsize}]", "U": f"[unichr x {dtype.itemsize // 4}]"}
        return texts.get(dtype.kind, dtype.name)
    fields = [
        f"{name}[type={element_name(inner)};offset={offset}{''.join(f';title={t}' for t in title)}]"
        for name, (inner, offset, *title) in sorted(dtype.fields.items(), key=_place)
    ]
    return f"Record({','.join(fields)};{dtype.itemsize};{dtype.isalignedstruct})"


def _place(field: tuple[str, tuple]) -> tuple[int, str]:
    return field[1][1], field[0]


class _Comparisons:
    """Makes numba's classes leave a comparison with one of ours to us, as Python's own would.

    They answer False to whatever they do not know. numba may be imported before us or after, so
    this is a finder of modules, which finds none and only learns when.
    """

    def __init__(self, ours: tuple[type, ...], counterparts: dict[str, type]) -> None:
        self._ours, self._waiting, self._counterparts = ours, dict(_COMPARED), counterparts

    def find_spec(self, name: str, *_: object) -> None:
        if name.startswith("numba."):
            self.amend()

    def amend(self) -> None:
        for module, name in list(self._waiting.items()):
            cls = getattr(sys.modules.get(module), name, None)
            if cls is not None and self._waiting.pop(module, ""):
                cls.__eq__ = self._deferring(cls.__eq__)
        if self._counterparts and hasattr(theirs := sys.modules.get("numba.core.types"), "int64"):
            counterparts, self._counterparts = self._counterparts, {}
            for name, cls in counterparts.items():
                getattr(theirs, name).register(cls)

    def _deferring(self, equals: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        ours = self._ours

        def __eq__(self: Any, other: Any) -> Any:
            return NotImplemented if isinstance(other, ours) else equals(self, other)

        return __eq__


def compare_with(*ours: type, **counterparts: type) -> None:
    """Let numba's types and signatures equal objects of these classes, from either side.

    An object of one of the ``counterparts`` counts as an instance of numba's class of that name.
    """
    comparisons = _Comparisons(ours, counterparts)
    comparisons.amend()
    sys.meta_path.insert(0, comparisons)


def dispatcher_of(obj: Any) -> Any:
    """Return the dispatcher, which has a ``py_func``, of a jitted function or a ufunc; or None."""
    if not is_numba_object(obj):
        return None
    dispatcher = getattr(obj, "_dispatcher", obj)
    return dispatcher if hasattr(dispatcher, "py_func") else None


def declared_signatures(obj: Any) -> list[Any]:
    """Return the only signatures that a jitted function or a ufunc takes; none if it takes any."""
    dispatcher = dispatcher_of(obj)
    if dispatcher is None or (
        getattr(obj, "_can_compile", True) and not getattr(obj, "_frozen", 0)
    ):
        return []
    return [compiled.signature for compiled in dispatcher.overloads.values()]


def declared_locals(obj: Any) -> dict[str, Any]:
    """Return the types that ``locals=`` gives the variables of a jitted function or a ufunc."""
    return dict(getattr(dispatcher_of(obj), "locals", None) or {})


def is_intrinsic(obj: object) -> bool:
    """Say whether numba's ``@intrinsic`` made the object."""
    return type(obj).__name__ == "_Intrinsic" and is_numba_object(obj)
