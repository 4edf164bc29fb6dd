"""``python -m cuda.core run``: starts a program, and its children, with numba.cuda replaced.

This folder goes on PYTHONPATH, so it must hold no module but ``sitecustomize``.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from typing import NoReturn

USAGE = "python -m cuda.core run (SCRIPT | -m MODULE | -c CODE) [ARGUMENT ...]"


def _interpreter_options(command: Sequence[str]) -> list[str]:
    """Return what came between "python" and "-m cuda.core run"."""
    before = sys.orig_argv[1 : -len(command) - 1]
    if before[-1:] == ["cuda.core"]:
        before.pop()
    # The "m" may end a group of letters, and may have the module's name joined to it.
    letters = before.pop().partition("m")[0] if before else "-"
    return before if letters == "-" else [*before, letters]


def run(command: Sequence[str]) -> NoReturn:
    """Become ``python COMMAND``, so that arguments, signals and the exit status are its own."""
    if not command or command[0] in ("-h", "--help"):
        print(f"usage: {USAGE}", file=sys.stdout if command else sys.stderr)
        raise SystemExit(0 if command else 2)
    if sys.flags.ignore_environment or sys.flags.no_site or command[0] in ("-E", "-I", "-S"):
        raise SystemExit(
            "error: run works through PYTHONPATH and sitecustomize, which -E, -I and -S turn off. "
            "Leave the option out, or call cuda.core.jit.replace_numba() in the program"
        )
    folder, earlier = os.path.dirname(__file__), os.environ.get("PYTHONPATH")
    os.environ["PYTHONPATH"] = os.pathsep.join([folder, earlier] if earlier else [folder])
    os.execv(sys.executable, [sys.executable, *_interpreter_options(command), *command])
