"""Beginning and ending a stream capture, also one that was spoiled."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from cuda.core._capture import keep_in_graph
from cuda.core._handle import Handle, hold_destruction, resume_destruction
from cuda.core._stream import stream_context
from cuda.core._utils.bindings import cu
from cuda.core._utils.cuda_utils import CUDAError, driver_error
from cuda.core._wait import open_bodies
from cuda.core.graph._tree import Level, Tree, listed

_MODES = ("global", "thread_local", "relaxed")  # In the order of CUstreamCaptureMode.
_NONE, _ACTIVE = 0, 1  # CUstreamCaptureStatus.
ADD_DEPENDENCIES, SET_DEPENDENCIES = 0, 1
_INVALIDATED = 901
_LOST = (
    "A call that a capture forbids, such as a wait for the stream or the device, was made while "
    "the graph was being built. Its work is lost: start again with a new builder."
)
_STRANDED = (
    " A conditional body was spoiled along with the graph around it, whose capture the driver "
    "cannot end: its stream, and Device.sync(), are unusable until the process restarts."
)

# Streams whose capture the driver cannot end, or not without crashing. Destroying one would end it.
_stranded: list[Handle] = []


class Capture:
    """One capture, from the stream that began it into one graph of a tree."""

    def __init__(self, stream: Handle, level: Level) -> None:
        self.stream = stream
        self.level = level
        self.is_open = True

    @property
    def status(self) -> int:
        return int(cu.cuStreamIsCapturing(self.stream.raw))

    @property
    def is_spoiled(self) -> bool:
        return self.is_open and self.status != _ACTIVE


def capture_mode(mode: object) -> Any:
    if mode not in _MODES:
        raise ValueError(f"mode must be one of {', '.join(map(repr, _MODES))}, got {mode!r}")
    return cu.CUstreamCaptureMode(_MODES.index(mode))


def dependencies(stream: Handle) -> list[int]:
    """Return the nodes that the stream's next captured work would follow."""
    return [int(node) for node in cu.cuStreamGetCaptureInfo(stream.raw)[3]]


def depend_on(stream: Handle, nodes: list[int], how: int) -> None:
    sources = [cu.CUgraphNode(raw) for raw in nodes]
    cu.cuStreamUpdateCaptureDependencies(stream.raw, sources, None, len(sources), how)


@contextlib.contextmanager
def _beginning() -> Iterator[None]:
    """Hold destruction from before a capture begins, or another thread's could join it."""
    hold_destruction()
    try:
        yield
    except BaseException:
        resume_destruction()
        raise


def begin_root(stream: Handle, mode: Any) -> tuple[Tree, Capture]:
    context = stream_context(stream)
    with _beginning():
        cu.cuStreamBeginCapture(stream.raw, mode)
        try:
            tree = Tree(Level(int(cu.cuStreamGetCaptureInfo(stream.raw)[2]), None, context))
            keep_in_graph(tree.root.raw, context)
        except BaseException:
            with contextlib.suppress(CUDAError):  # No builder will know to end it.
                cu.cuGraphDestroy(cu.cuStreamEndCapture(stream.raw))
            raise
    return tree, _opened(tree, Capture(stream, tree.root))


def begin_body(tree: Tree, level: Level, stream: Handle, mode: Any) -> Capture:
    tree.check(level)
    # The body may have been begun through its definition: captured work follows what is there.
    last = [cu.CUgraphNode(raw) for raw in _leaves(level)]
    edges = [cu.CUgraphEdgeData() for _ in last]  # cuda-bindings 13.0 refuses None.
    with _beginning():
        cu.cuStreamBeginCaptureToGraph(stream.raw, level.raw, last, edges, len(last), mode)
    capture = _opened(tree, Capture(stream, level))
    open_bodies[capture] = stream.device
    return capture


def _opened(tree: Tree, capture: Capture) -> Capture:
    tree.captures.append(capture)
    return capture


def _leaves(level: Level) -> list[int]:
    (nodes,) = listed(cu.cuGraphGetNodes, level.raw)
    sources = set(listed(cu.cuGraphGetEdges, level.raw)[0])
    return [node for node in nodes if node not in sources]


def end(tree: Tree, capture: Capture) -> None:
    """End a capture. If it or another of its tree was spoiled, end them all and raise."""
    if capture.is_open and not any(each.is_spoiled for each in tree.captures):
        _finish(tree, capture)
        return
    stranded = len(_stranded)
    _abandon(tree)
    raise driver_error(_INVALIDATED, _LOST + (_STRANDED if len(_stranded) > stranded else ""))


def end_dropped(tree: Tree, capture: Capture) -> None:
    """End the capture of a builder that was dropped. Raise only if it cannot be ended."""
    try:
        if capture.is_open:
            end(tree, capture)
    except CUDAError:
        if capture.is_open:  # Nobody can try again, and all destruction would wait for ever.
            tree.root.invalidate()
            _strand(tree, capture)
            raise


def _finish(tree: Tree, capture: Capture) -> None:
    # The driver destroys the graph of a capture that ends with work unjoined. Other graphs of
    # the tree would be left pointing at it, so there the loose ends are joined first.
    if capture.level is not tree.root or len(tree.captures) > 1:
        joined = dependencies(capture.stream)
        if loose := [node for node in _leaves(capture.level) if node not in joined]:
            depend_on(capture.stream, loose, ADD_DEPENDENCIES)
    try:
        cu.cuStreamEndCapture(capture.stream.raw)
    except CUDAError:
        if capture.status == _NONE:
            tree.root.invalidate()
            _closed(tree, capture)
        raise
    if capture.level is tree.root:
        tree.take_ownership()
    _closed(tree, capture)


def _closed(tree: Tree, capture: Capture) -> None:
    capture.is_open = False
    tree.captures.remove(capture)
    open_bodies.pop(capture, None)
    resume_destruction()


def _strand(tree: Tree, capture: Capture) -> None:
    _stranded.append(capture.stream)
    _closed(tree, capture)


def _abandon(tree: Tree) -> None:
    """End every capture of a tree in which one is spoiled.

    Ending a spoiled capture frees its graph, with those inside it, but the graph around it still
    points there. So the sound captures end first, and a graph that has lost a body is never freed:
    not by us, and not by ending its own spoiled capture.
    """
    for capture in [each for each in tree.captures if not each.is_spoiled]:
        with contextlib.suppress(CUDAError):
            _finish(tree, capture)
    tree.root.invalidate()
    spoiled = tree.captures.copy()
    for capture in spoiled:
        if any(other is not capture and capture.level.encloses(other.level) for other in spoiled):
            _strand(tree, capture)
            continue
        with contextlib.suppress(CUDAError):
            cu.cuStreamEndCapture(capture.stream.raw)
        if capture.status == _NONE:
            _closed(tree, capture)
