"""Runs contenders for run.py, in a process that has either this project or NVIDIA's cuda.core."""

from __future__ import annotations

import importlib.util
import json
import os
import sys
import traceback
from collections.abc import Iterator

from harness import ROWS, Measure, load_suites


def identify(wants_ours: bool) -> str:
    """Return the file of the cuda.core that this process has, if it is the one that it should."""
    if not wants_ours and importlib.util.find_spec("cuda.core") is None:
        return "no cuda.core"
    import cuda.core

    if hasattr(cuda.core, "_INDEPENDENT") != wants_ours:
        raise ImportError(f"the wrong cuda.core was imported: {cuda.core.__file__}")
    return f"cuda.core {cuda.core.__version__} from {cuda.core.__file__}"


def main() -> None:
    # Replies get a descriptor of their own, since libraries print.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    load_suites()
    running: dict[str, tuple[Iterator[Measure], Measure]] = {}
    for line in sys.stdin:
        verb, row, name = json.loads(line)
        reply: dict[str, object] = {}
        try:
            if verb == "identify":
                reply["value"] = identify(name == "ours")
            elif verb == "start":
                steps = ROWS[row].contenders[name][1]()
                running[name] = steps, next(steps)
            elif verb == "measure":
                reply["value"] = running[name][1]()
            else:
                next(running.pop(name)[0], None)
        except ImportError as error:
            reply["absent"] = str(error)
        except Exception:
            reply["error"] = traceback.format_exc()
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
