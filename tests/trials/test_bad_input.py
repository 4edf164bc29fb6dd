"""Every public callable gets wrong arguments, and every object is used closed and half made.

Any exception will do, apart from those that show a fault in C. The process must survive.
"""

import contextlib
import copy
import faulthandler
import gc
import inspect
import pickle
import sys
import warnings

import numpy as np
import pytest

import cuda.core as cc
from cuda.core import graph, jit
from cuda.core.utils import InMemoryProgramCache, StridedMemoryView
from support import in_child
from support.kernels import ARCH, EMPTY
from support.public_api import exports, members, parameters

NUMBERS = [-1, 0, 2**63, 2**70]
JUNK = [None, 1.5, float("nan"), "text", b"by\0tes", (), (None, -1), {"no": 1}, object(), int]
# These take raw addresses or descriptors, which nothing can check.
RAW = {"ptr", "dptr", "handle", "dst", "src", "user_data", "alloc_handle", "stream_ptr", "pointer"}
OPERATORS = [repr, hash, bool, int, len, list, copy.copy, pickle.dumps, np.from_dlpack]
OPERATORS += [lambda x: x == x, lambda x: x - x, lambda x: x[0], lambda x: x.__cuda_stream__()]


def attempt(function, *args, **kwargs):
    name = getattr(function, "__qualname__", type(function))
    print(name, [type(arg).__name__ for arg in (*args, *kwargs.values())], flush=True)
    try:
        function(*args, **kwargs)
    except SystemError:
        raise
    except Exception:
        return 1
    return 0


def half_made():
    """Return an instance of each public class, made by __new__ alone."""
    made = []
    for _, kind in exports():
        if isinstance(kind, type) and not issubclass(kind, BaseException):
            with contextlib.suppress(Exception):
                made.append(kind.__new__(kind))
    return made


def host_objects():
    code = cc.Program(EMPTY, "c++", ARCH).compile("ptx")
    return {
        "program": cc.Program(EMPTY, "c++", ARCH),
        "mod": code,
        "kernel": code.get_kernel("k"),
        "linker": cc.Linker(code, options=ARCH),
        "config": cc.LaunchConfig(grid=1, block=1),
        "other": StridedMemoryView(np.zeros(8, "u1")),
        "cache": InMemoryProgramCache(),
        "dispatcher": jit.jit(lambda x: None),
    }


def device_objects():
    device = cc.Device()
    device.set_current()
    stream, definition = device.create_stream(), graph.GraphDefinition()
    objects = host_objects()
    node = definition.launch(objects["config"], objects["kernel"])
    return {
        **objects,
        "device": device,
        "stream": stream,
        "ctx": device.context,
        "event": stream.record(),
        "buffer": device.allocate(8, stream=stream),
        "mr": cc.DeviceMemoryResource(0, {"max_size": 2**21}),
        "pinned": cc.LegacyPinnedMemoryResource(),
        "attributes": objects["kernel"].attributes,
        "occupancy": objects["kernel"].occupancy,
        "child": definition,
        "node": node,
        "graph": definition.instantiate(),
        "builder": device.create_graph_builder(),
        "ary": jit.to_device(np.zeros(4)),
    }


def closed(objects):
    shut = [thing for thing in objects.values() if hasattr(thing, "close")]
    for thing in shut:
        thing.close()
    return shut


def abuse(function, good, bad):
    """Put each bad value in each position, with good values in the others. Count the errors."""
    wanted = [p for p in parameters(function) or () if p.kind != p.VAR_KEYWORD]
    errors = attempt(function)
    if not wanted and parameters(function) is None:
        return errors + sum(attempt(function, *[x] * n) for x in bad for n in (1, 2, 3))
    for target in wanted:
        is_raw = target.name in RAW or "dlpack" in getattr(function, "__name__", "")
        for value in bad if is_raw or target.kind == target.VAR_POSITIONAL else [*bad, *NUMBERS]:
            args, kwargs = [], {}
            for p in wanted:
                usual = good.get(p.name, None if p.name in RAW else 1)
                given = value if p is target else usual if p.default is p.empty else p.default
                if p.kind == p.KEYWORD_ONLY:
                    kwargs[p.name] = given
                elif p is target or p.kind != p.VAR_POSITIONAL:
                    args.append(given)
            errors += attempt(function, *args, **kwargs)
    return errors


def abuse_object(thing, good, bad):
    errors = sum(attempt(operator, thing) for operator in OPERATORS)
    # What ends an object's life goes last.
    for name in sorted(members(type(thing)), key=lambda name: name in ("close", "destroy")):
        if inspect.isdatadescriptor(inspect.getattr_static(type(thing), name)):
            errors += attempt(getattr, thing, name)
            errors += sum(attempt(setattr, thing, name, x) for x in [*JUNK, *NUMBERS])
        elif callable(method := getattr(thing, name, None)):
            errors += abuse(method, good, bad)
    return errors


def run_trial(make_objects, part, folder):
    faulthandler.enable()
    warnings.simplefilter("ignore")
    bad = [*JUNK, *half_made(), *closed(make_objects())]
    # The last line of this file names the call that crashed.
    with open(folder / "calls.txt", "w") as sys.stdout, contextlib.chdir(folder):
        if part == "functions":
            good = make_objects()
            functions = [x for name, x in exports() if callable(x) and "HOST_COPY_FN" not in name]
            errors = sum(abuse(function, good, bad) for function in functions)
        elif part == "open":
            errors = 0
            for name in make_objects():
                good = make_objects()
                errors += abuse_object(good[name], good, bad)
        else:
            things = half_made() if part == "half made" else closed(make_objects())
            good = make_objects()
            errors = sum(abuse_object(thing, good, JUNK) for thing in things)
        del good
        gc.collect()
    sys.stdout = sys.__stdout__
    assert errors > 50


PARTS = ["functions", "open", "closed", "half made"]


@pytest.mark.parametrize("part", PARTS)
@in_child(CUDA_VISIBLE_DEVICES="", CUDA_CORE_JIT_TARGET="cpu")
def test_with_no_device(part, tmp_path):
    run_trial(host_objects, part, tmp_path)


@pytest.mark.gpu
@pytest.mark.parametrize("part", PARTS)
@in_child
def test_on_a_device(part, tmp_path):
    run_trial(device_objects, part, tmp_path)
