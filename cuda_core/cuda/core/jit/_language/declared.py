"""Device functions that are defined in linked code."""

from __future__ import annotations

from typing import Any

from cuda.core.jit._typing.signatures import as_signature


class ExternalFunction:
    """A device function that is defined in linked code. ``declare_device`` makes these."""

    def __init__(
        self,
        name: str,
        sig: Any,
        link: tuple = (),
        use_cooperative: bool = False,
        abi: str = "numba",
    ) -> None:
        if not (isinstance(name, str) and name.isascii() and name.isidentifier()):
            raise ValueError(f"the name of a device function is a C identifier, got {name!r}")
        if abi not in ("numba", "c"):
            raise ValueError(f"abi is 'numba' or 'c', got {abi!r}")
        self.sig = as_signature(sig)
        if self.sig.return_type is None:
            raise TypeError(f"the signature of {name} needs a result type, as in 'int32(int32)'")
        self.name = self.__name__ = name
        self.link, self.use_cooperative, self.abi = tuple(link), use_cooperative, abi

    def __repr__(self) -> str:
        return f"<device function {self.name}: {self.sig}>"

    def __call__(self, *args: object) -> Any:
        raise TypeError(f"{self.name} is a device function: only a kernel can call it")
