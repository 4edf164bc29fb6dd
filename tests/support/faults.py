"""Makes each driver call of a job fail in turn. For tests that run `on_fake_driver`."""

import collections
import gc
import os
import sys
import warnings

from cuda.core import CUDAError, CUDAWarning
from cuda.core._handle import release_quarantines
from support import fake_driver

UNKNOWN = 999
# These only ask or restore state, and cannot fail where the calls around them succeed.
UNCHECKED = {
    "cuCtxPopCurrent",
    "cuGetErrorString",
    "cuStreamIsCapturing",
    "cuThreadExchangeStreamCaptureMode",
    "cuUserObjectRelease",
}
# A destructor that cannot reach its context warns, and has to leave its resource.
BEFORE_A_RELEASE = {"cuCtxGetCurrent", "cuCtxPushCurrent"}


def _in_use():
    files = ["file"] * len(os.listdir("/proc/self/fd"))
    return collections.Counter(fake_driver.live() + fake_driver.unrestored() + files)


def _outcome(job):
    """Return how a job reported a failure, and what it left behind."""
    before, reports = _in_use(), []
    hook, sys.unraisablehook = sys.unraisablehook, lambda lost: reports.append(repr(lost.exc_value))
    with warnings.catch_warnings(record=True, action="always") as caught:
        # Memory that was lent goes after a wait for the device, which may itself be what fails.
        for step in job, release_quarantines, release_quarantines:
            try:
                step()
            except Exception as error:
                is_faithful = isinstance(error, CUDAError) and error.status == UNKNOWN
                reports.append("raised" if is_faithful else repr(error))
        # What a graph keeps is dropped by the collection after the one that destroys the graph.
        for _ in range(2):
            gc.collect()
    sys.unraisablehook = hook
    reports += ["warned" if each.category is CUDAWarning else str(each.message) for each in caught]
    return reports, sorted((_in_use() - before).elements())


def _is_sound(name, reports, left, before_a_release):
    if name in fake_driver.releases():
        return reports in (["warned"], ["raised"]) and not left
    if name in before_a_release and reports == ["warned"]:
        return len(left) <= 1 or "graph" in left  # That one keeps all its operands.
    return reports == ["raised"] and not left


def fail_each_call(job, *, harmless=(), before_a_release=()):
    """Run `job()` once for each driver call that it makes, with that call failing.

    The job must raise the driver's error, or warn if the call was a destructor's, and leave no
    resource behind. The fake driver aborts on a double free. The first run may fill caches.

    Args:
        job: Makes the same calls each time, and keeps nothing.
        harmless: Calls whose failure the job may get round, and so not report.
        before_a_release: More calls that a destructor makes before it can free.

    Returns:
        How many times the job makes each call.
    """
    _outcome(job)
    gc.freeze()  # Or each collection would walk all the modules.
    gc.disable()  # Or destructors would run at other points in each run.
    try:
        fake_driver.take_calls()
        assert (outcome := _outcome(job)) == ([], []), outcome
        counts, problems = collections.Counter(fake_driver.take_calls()), []
        for name in sorted(counts.keys() - UNCHECKED):
            for skip in range(counts[name]):
                fake_driver.fail(name, UNKNOWN, skip)
                reports, left = _outcome(job)
                if fake_driver.cancel_failures():
                    problems.append(f"{name} #{skip} was not reached")
                elif name in harmless and not reports and not left:
                    continue
                elif not _is_sound(name, reports, left, {*BEFORE_A_RELEASE, *before_a_release}):
                    problems.append(f"{name} #{skip} gave {reports}, and left {set(left)}")
    finally:
        gc.enable()
        gc.unfreeze()
    assert not problems, "\n".join(problems[:10])  # One leak can cause many.
    return counts
