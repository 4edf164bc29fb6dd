"""Whether a subclass behaves as the class that kernels model. If not, it is never taken for it."""

from __future__ import annotations

import functools

#: Special methods that have no part in what a kernel computes.
_HARMLESS = frozenset(
    f"__{name}__"
    for name in """new init del init_subclass class_getitem annotate annotate_func dict weakref dir
    repr str format hash sizeof copy deepcopy replace reduce reduce_ex getnewargs getnewargs_ex
    getstate setstate array_finalize array_wrap cuda_array_interface""".split()  # noqa: SIM905
)
#: Modules and classes whose methods are known: a rule models them, or they change no result.
_KNOWN = frozenset(
    """builtins enum torch.Size numpy.generic numpy.str_ numpy.bytes_ numpy.memmap numpy.record
    numpy.recarray numpy.rec.recarray""".split()  # noqa: SIM905
)


def _is_known(cls: type) -> bool:
    return cls.__module__ in _KNOWN or f"{cls.__module__}.{cls.__name__}" in _KNOWN


@functools.lru_cache(maxsize=256)
def overridden(cls: type, base: type) -> frozenset[str]:
    """Return the operators that ``cls`` defines, and the attributes of ``base`` that it hides."""
    inherited = {name for ancestor in base.__mro__ for name in vars(ancestor)}
    found = set()
    for ancestor in cls.__mro__:
        if ancestor in base.__mro__ or _is_known(ancestor):
            continue
        for name, member in vars(ancestor).items():
            if name.startswith("__"):
                is_method = callable(member) or hasattr(member, "__get__")
                changes = name not in _HARMLESS and (is_method or member is None)
            else:
                changes = name in inherited and not name.startswith("_")
            # An enumeration gets copies of the methods of its bases.
            if changes and name != "__doc__" and getattr(member, "__module__", "") != "enum":
                found.add(name)
    return frozenset(found)


def require_plain(cls: type, base: type, cure: str, only: frozenset[str] | None = None) -> None:
    """Raise TypeError unless an instance of ``cls`` computes as one of ``base`` does."""
    names = overridden(cls, base)
    if names := names if only is None else names & only:
        raise TypeError(
            f"{cls.__name__} is a subclass of {base.__name__} with its own {min(names)}, which "
            f"kernels do not run: {cure}"
        )
