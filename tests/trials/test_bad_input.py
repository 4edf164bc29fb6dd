"""Every public callable gets wrong arguments, and every object is used closed and half made.

The process must survive, and no exception may show a fault in C or an unchecked argument.
"""

import contextlib
import copy
import enum
import faulthandler
import gc
import inspect
import itertools
import pickle
import re
import sys
import warnings
from operator import delitem, eq, getitem, ior, setitem, sub

import numpy as np
import pytest

from cuda.core import CUDAError, system
from cuda.core.jit._targets.cuda.disassembly import _find_nvdisasm
from support import fake_nvml, in_child
from support.fake_driver import on_fake_driver
from support.public_api import exports, members, parameters
from support.releases import IS_CUDA_12, fake_has_checkpoints, needs_cuda_13
from support.specimens import ARGUMENTS, ON_A_DEVICE, ON_THE_HOST, Specimens
from support.system_specimens import OF_A_CARD, OF_THE_FAKES, SystemSpecimens

NUMBERS = [-1, 0, 2**63, 2**70]
JUNK = [None, 1.5, float("nan"), "text", b"by\0tes", (), (None, -1), {"no": 1}, object(), int]
# These take raw addresses or descriptors, which nothing can check.
RAW = {"ptr", "dptr", "handle", "dst", "src", "user_data", "alloc_handle", "stream_ptr", "pointer"}
ENDINGS = ["end_building", "close", "destroy"]  # These are tried last.
OPERATORS = [repr, hash, bool, int, len, list, copy.copy, pickle.dumps, np.from_dlpack]
OPERATORS += [lambda x: x == x, lambda x: x - x, lambda x: x[0], lambda x: x.__cuda_stream__()]
BINARY_OPERATORS = [eq, sub, getitem, delitem, ior, lambda x, y: setitem(x, y, y)]
BINARY_OPERATORS += [
    lambda x, y: x.__dlpack__(max_version=y),
    lambda x, y: x.__dlpack__(dl_device=y),
]


def half_made():
    """Return an instance of each public class, made by __new__ alone."""
    made = []
    for _, kind in exports():
        if isinstance(kind, type) and not issubclass(kind, BaseException):
            with contextlib.suppress(Exception):
                made.append(kind.__new__(kind))
    return made


def closed(table):
    made = [getattr(Specimens(table), name) for name in table]
    shut = [thing for thing in made if any(hasattr(thing, name) for name in ENDINGS[1:])]
    for thing in shut:
        with contextlib.suppress(CUDAError):  # The driver will not destroy a node that allocates.
            (thing.close if hasattr(thing, "close") else thing.destroy)()
    return shut


def is_from_an_unchecked_argument(error, arguments):
    """Say whether the function looked up an attribute on junk that it was given."""
    if not isinstance(error, AttributeError) or error.name is None:
        return False
    return all(any(error.obj is each for each in group) for group in (arguments, JUNK + NUMBERS))


class Trial:
    """Counts the calls that raised, and notes which functions were tried, and which returned."""

    def __init__(self, bad):
        self.bad, self.errors = bad, 0
        self.tried, self.returned, self.unchecked = set(), set(), set()
        self.may_change_state = fake_nvml.is_loaded()

    def attempt(self, name, function, /, *args, **kwargs):
        print(name, [type(arg).__name__ for arg in (*args, *kwargs.values())], flush=True)
        try:
            function(*args, **kwargs)
        except SystemError:
            raise
        except Exception as error:
            self.errors += 1
            if is_from_an_unchecked_argument(error, [*args, *kwargs.values()]):
                self.unchecked.add(name)
        else:
            self.returned.add(name)

    def abuse(self, name, function, good):
        """Put each bad value in each position, with good values in the others."""
        self.attempt(name, function)
        if (given := parameters(function)) is None:
            for value, count in itertools.product(self.bad, (1, 2, 3)):
                self.attempt(name, function, *[value] * count)
        wanted = [p for p in given or () if p.kind != p.VAR_KEYWORD]
        usual = {
            p.name: good.argument(name, p.name) if is_needed(name, p) else p.default for p in wanted
        }
        for target in wanted:
            self.tried.add(name)
            is_raw = target.name in RAW or "dlpack" in name or target.kind == target.VAR_POSITIONAL
            for value in [usual[target.name], *self.bad, *([] if is_raw else NUMBERS)]:
                args, kwargs = [], {}
                for p in wanted:
                    if p.kind == p.KEYWORD_ONLY:
                        kwargs[p.name] = value if p is target else usual[p.name]
                    elif p is target or p.kind != p.VAR_POSITIONAL:
                        args.append(value if p is target else usual[p.name])
                self.attempt(name, function, *args, **kwargs)

    def abuse_object(self, thing, good):
        kind = type(thing)
        for operator in OPERATORS:
            self.attempt(kind.__name__, operator, thing)
        for operator, value in itertools.product(BINARY_OPERATORS, [*self.bad, *NUMBERS]):
            self.attempt(kind.__name__, operator, thing, value)
        names = members(kind)
        for name in [*(x for x in names if x not in ENDINGS), *(x for x in ENDINGS if x in names)]:
            label = f"{kind.__name__}.{name}"
            member = inspect.getattr_static(kind, name)
            is_safe = self.may_change_state or not getattr(member, "changes_state", False)
            if inspect.isdatadescriptor(member):
                self.attempt(label, getattr, thing, name)
                for value in [*JUNK, *NUMBERS] if is_safe else ():
                    self.attempt(label, setattr, thing, name, value)
            elif is_safe and callable(method := getattr(thing, name, None)):
                self.abuse(label, method, good)


def is_needed(function, parameter):
    return parameter.default is parameter.empty or f"{function} {parameter.name}" in ARGUMENTS


def run_trial(table, part, folder):
    faulthandler.enable()
    warnings.simplefilter("ignore")
    if "device" in table:
        Specimens(table).device.sync()
    # The last line of this file names the call that crashed.
    with open(folder / "calls.txt", "w") as sys.stdout, contextlib.chdir(folder):
        is_sound = part in ("functions", "open")
        trial = Trial([*JUNK, *half_made(), *closed(table)] if is_sound else JUNK)
        if part == "functions":
            for name, thing in exports():
                if callable(thing) and "HOST_COPY_FN" not in name:
                    trial.abuse(name.removeprefix("cuda.core."), thing, Specimens(table))
        elif part == "open":
            for name in table:
                good = Specimens(table)
                trial.abuse_object(getattr(good, name), good)
                del good
        else:
            for thing in half_made() if part == "half made" else closed(table):
                trial.abuse_object(thing, Specimens(table))
        gc.collect()
    sys.stdout = sys.__stdout__
    assert trial.errors > 50
    return trial


NEVER_SATISFIED = {
    "DeviceNDArray.reshape",
    "Dispatcher.compile",
    "Dispatcher.inspect_llvm",
    "GraphBuilder.join",
    "MemoryResource.allocate",
    "MemoryResource.deallocate",
    "StridedMemoryView.from_cuda_array_interface",
}
try:
    _find_nvdisasm()
except RuntimeError:
    NEVER_SATISFIED |= {"Dispatcher.inspect_sass", "Dispatcher.inspect_sass_cfg"}
UNCHECKED = {"Dispatcher.inspect_types"}  # Its file goes to print(), and fails as it does there.
DISCARDS = {
    "ManagedBuffer.discard",
    "ManagedBuffer.discard_prefetch",
    "utils.discard_batch",
    "utils.discard_prefetch_batch",
}
ONLY_IN_CUDA_13 = DISCARDS if IS_CUDA_12 else set()
PARTS = ["functions", "open", "closed", "half made"]


@pytest.mark.parametrize("part", PARTS)
@in_child(CUDA_VISIBLE_DEVICES="", CUDA_CORE_JIT_TARGET="cpu")
def test_with_no_device(part, tmp_path):
    assert run_trial(ON_THE_HOST, part, tmp_path).unchecked <= UNCHECKED


@pytest.mark.parametrize("part", PARTS)
@on_fake_driver
def test_on_a_driver_that_aborts_at_a_stale_handle(part, tmp_path):
    trial = run_trial(ON_A_DEVICE, part, tmp_path)
    assert trial.unchecked <= UNCHECKED, trial.unchecked
    # A function that refused every call may never have looked past its first argument.
    refused = trial.tried - trial.returned
    if part == "functions":
        ours = [name for name in refused if name.split(".")[-1].islower() and "jit." not in name]
        ours = [name for name in ours if not name.startswith("system.")]  # They need NVML.
        assert set(ours) <= ONLY_IN_CUDA_13, ours
    elif part == "open":
        assert refused <= NEVER_SATISFIED | ONLY_IN_CUDA_13, refused - NEVER_SATISFIED


@needs_cuda_13
@on_fake_driver
def test_each_public_class_has_a_specimen():
    made = [getattr(Specimens(ON_A_DEVICE), name) for name in ON_A_DEVICE]
    assert [
        name
        for name, kind in exports()
        if isinstance(kind, type) and name.split(".")[2] not in ("jit", "typing")
        if name.split(".")[2] not in ("system", "checkpoint")  # See system_specimens.py.
        if not issubclass(kind, BaseException | enum.Enum) and not name.endswith("Options")
        if not any(isinstance(thing, kind) for thing in made)
    ] == ["cuda.core.WorkqueueResource"]  # It needs CUDA 13.1.


@pytest.mark.gpu
@pytest.mark.parametrize("part", PARTS)
@in_child
def test_on_a_device(part, tmp_path):
    run_trial(ON_A_DEVICE, part, tmp_path)


def run_system_trial(table, trial):
    warnings.simplefilter("ignore")
    good = SystemSpecimens(table)
    for name, thing in exports():
        if name.startswith("cuda.core.system") and inspect.isfunction(thing):
            trial.abuse(name.removeprefix("cuda.core."), thing, good)
    for name in table:
        try:
            thing = getattr(good, name)
        except (system.NvmlError, ValueError, IndexError):  # This card has no such part.
            continue
        trial.abuse_object(thing, good)
    assert trial.errors > 50
    assert not trial.unchecked, trial.unchecked


def changes_made():
    return {
        call.split()[0]
        for call in fake_nvml.take_calls()
        if re.match("nvmlDevice(Set|Clear)", call)
    }


@fake_nvml.on_fake_nvml
def test_the_system_on_a_fake_nvml():
    trial = Trial([*JUNK, *half_made()])
    trial.may_change_state = False  # As on a real card.
    with contextlib.redirect_stdout(None):
        run_system_trial(OF_THE_FAKES, trial)
        assert not changes_made()
        assert not {"Process.lock", "Process.checkpoint"} & (trial.tried | trial.returned)
        trial.may_change_state = True
        run_system_trial(OF_THE_FAKES, trial)
    assert len(changes_made()) == 7
    refused = {"Process.restore"}  # It is never in the right state.
    if not fake_has_checkpoints():
        refused.add("Process.lock")
    assert trial.tried - trial.returned == refused


@pytest.mark.gpu
@fake_nvml.needs_bindings
@in_child
def test_the_system_on_a_card():
    trial = Trial(JUNK)
    assert not trial.may_change_state
    run_system_trial(OF_A_CARD, trial)
