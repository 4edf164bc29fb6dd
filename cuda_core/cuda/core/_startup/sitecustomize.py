"""Python runs this as it starts. It replaces numba's CUDA side when numba is first imported.

Any Python that the program starts comes here, so this is cheap, and needs no cuda.core until then.
"""

from __future__ import annotations

import importlib
import os
import sys

_PER_THREAD = "CUDA_PER_THREAD_DEFAULT_STREAM"


class _Trigger:
    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        if name != "numba":
            return None
        sys.meta_path.remove(self)  # type: ignore[arg-type]
        if os.environ.get(f"NUMBA_{_PER_THREAD}", "").strip() not in ("", "0"):
            os.environ.setdefault(f"CUDA_PYTHON_{_PER_THREAD}", "1")  # It is read at import.
        try:
            replace_numba = importlib.import_module("cuda.core.jit").replace_numba
        except ModuleNotFoundError as error:
            print(f"numba.cuda is not replaced in {sys.executable}: {error}", file=sys.stderr)
        else:
            replace_numba()
        return importlib.import_module("importlib.util").find_spec(name)


def _run_the_one_that_this_hides() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    ours = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _Trigger())  # type: ignore[arg-type]
    _run_the_one_that_this_hides()
    if "numba" in sys.modules:  # A .pth file has imported it.
        importlib.import_module("cuda.core.jit").replace_numba()
