"""GraphBuilder: makes a graph by capturing a stream's work."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, NoReturn

from cuda.core._handle import Handle
from cuda.core._stream import Stream, new_stream, stream_context, stream_handle, wrap_stream
from cuda.core._utils.checks import as_whole, expect
from cuda.core._utils.cuda_utils import CUDAError, UnsupportedError
from cuda.core.graph import _capture, _work
from cuda.core.graph._bases import GraphSource
from cuda.core.graph._capture import Capture
from cuda.core.graph._condition import GraphCondition
from cuda.core.graph._definition import GraphDefinition
from cuda.core.graph._executable import Graph
from cuda.core.graph._options import GraphCompleteOptions, GraphDebugPrintOptions
from cuda.core.graph._tree import Level, Slot, Tree
from cuda.core.typing import GraphConditionalType

_MAX_SPLIT = 65_536


class GraphBuilder(GraphSource):
    """Records the work queued on it, as if it were a stream, into a graph.

    Make one with `Device.create_graph_builder` or `Stream.create_graph_builder`. The graph keeps
    alive the kernels, buffers, arrays and callbacks that it captured.
    """

    _stream: Stream | None = None  # None once closed.
    _queue: Handle  # The stream's, which stays open if a caller closes `stream`.
    _tree: Tree | None = None
    _level: Level | None = None  # A body has one from the start, a root once it begins.
    _capture: Capture | None = None
    _guard: Handle | None = None  # Ends the capture if the builder is dropped first.
    _is_fork = False

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise NotImplementedError(
            "a GraphBuilder cannot be made directly: use Device.create_graph_builder() or "
            "Stream.create_graph_builder()"
        )

    def _offshoot(self, level: Level) -> GraphBuilder:
        other = builder_on(new_stream(level.graph_context(), None))
        other._tree, other._level = self._tree, level
        return other

    def _building(self, action: str) -> Level:
        if not self.is_building or self._level is None:
            raise RuntimeError(
                f"cannot {action}: the graph builder is not building. Call begin_building() first"
            )
        return self._level

    def _open_capture(self) -> Capture | None:
        return self._capture if self._capture is not None and self._capture.is_open else None

    def _finished(self, kind: type[Exception] = RuntimeError) -> GraphDefinition:
        """Return the graph after `end_building`; before that, raise `kind`."""
        self._check_open()
        if self._is_fork:
            raise kind("a forked builder has no graph of its own: use the builder that was split")
        if self._tree is None or self._level is None or self._guard is not None:
            raise kind("the graph has not finished building: call end_building() first")
        self._tree.check(self._level)
        return GraphDefinition._view(self._tree, self._level)

    def _whole(self) -> Level:
        return self._finished(ValueError)._whole()

    def _check_open(self) -> Stream:
        if self._stream is None:
            raise RuntimeError("GraphBuilder has been closed")
        return self._stream

    def _append(self, work: _work.Work, action: str) -> tuple[Level, Slot]:
        level = self._building(action)
        slot = level.add(work, _capture.dependencies(self._queue))
        _capture.depend_on(self._queue, [slot.raw], _capture.SET_DEPENDENCIES)
        return level, slot

    def begin_building(self, mode: str = "relaxed") -> GraphBuilder:
        """Start to record, and return the builder.

        `mode` says whose unsafe calls, such as a ``cudaMalloc``, spoil the capture: those of any
        thread ("global"), of this one ("thread_local") or of none ("relaxed").
        """
        self._check_open()
        if self._capture is not None:
            raise RuntimeError(
                "the graph builder is already building"
                if self._capture.is_open
                else "building cannot resume after it has ended: make a new builder"
            )
        native_mode = _capture.capture_mode(mode)
        if self._tree is None or self._level is None:
            tree, capture = _capture.begin_root(self._queue, native_mode)
        else:
            tree = self._tree
            capture = _capture.begin_body(tree, self._level, self._queue, native_mode)
        self._tree, self._level, self._capture = tree, capture.level, capture
        self._guard = Handle(0, lambda _: _capture.end_dropped(tree, capture))
        self._guard.in_graph = True  # Or it would wait for the end of its own capture.
        return self

    def end_building(self) -> GraphBuilder:
        """Stop recording, and return the builder.

        If the capture was spoiled, this ends it and raises CUDAError; the graph is then lost.
        """
        self._check_open()
        if self._is_fork:
            raise RuntimeError("a forked builder is ended by GraphBuilder.join(), not on its own")
        if self._guard is None or self._tree is None or self._capture is None:
            raise RuntimeError("the graph builder is not building: call begin_building() first")
        try:
            _capture.end(self._tree, self._capture)
        finally:
            if not self._capture.is_open:
                self._guard = None
        return self

    def complete(self, options: GraphCompleteOptions | dict[str, Any] | None = None) -> Graph:
        """Return an executable graph of what was recorded. It may be called more than once."""
        return self._finished().instantiate(options)

    def debug_dot_print(
        self,
        path: str | os.PathLike[str],
        options: GraphDebugPrintOptions | dict[str, Any] | None = None,
    ) -> None:
        """Draw the finished graph into a Graphviz file."""
        self._finished().debug_dot_print(path, options or None)

    def close(self) -> None:
        """End any capture and let go of the graph. Graphs and definitions from it stay valid."""
        try:
            if self._guard is not None:
                self.end_building()
        finally:
            self._stream = self._tree = self._level = self._capture = self._guard = None
            self.__dict__.pop("_queue", None)

    def split(self, count: int) -> tuple[GraphBuilder, ...]:
        """Return `count` builders whose work runs side by side; the first is this one."""
        count = as_whole(count, "the split count", 2, _MAX_SPLIT)
        level = self._building("split")
        forks = [self._offshoot(level) for _ in range(count - 1)]
        for fork in forks:
            fork._capture, fork._is_fork = self._capture, True
            fork.stream.wait(self)
        return self, *forks

    @staticmethod
    def join(*graph_builders: GraphBuilder) -> GraphBuilder:
        """Return one builder whose later work follows that of them all, and close the others.

        It is the builder that was split, if that is among them, or else the first.
        """
        for builder in graph_builders:
            expect(builder, GraphBuilder, "each argument of join")
        if len(graph_builders) < 2:
            raise ValueError(f"join needs at least two graph builders, got {len(graph_builders)}")
        for builder in graph_builders:
            builder._check_open()
        root = min(graph_builders, key=lambda builder: builder._is_fork)
        others = [builder for builder in dict.fromkeys(graph_builders) if builder is not root]
        try:
            for builder in others:
                if builder._open_capture() is not root._open_capture():
                    raise UnsupportedError("only builders that were split from one can be joined")
                root._core_stream.wait(builder)
                builder.close()
        except BaseException as error:
            _close_after(error, others)
        return root

    def callback(self, fn: Callable[..., object], *, user_data: Any = None) -> None:
        """Record a host function. The arguments are those of `host_launch`."""
        self._append(_work.callback(fn, user_data), "add a callback")

    def embed(self, child: GraphBuilder) -> None:
        """Record a copy of a finished builder's graph, as one node."""
        self._check_open()
        source = expect(child, GraphBuilder, "child")._whole()
        if not self.is_building:
            raise ValueError("the parent graph is not being built: call begin_building() first")
        level, slot = self._append(_work.child(source.raw), "embed a graph")
        level.note_clone(slot, source)

    def create_condition(self, default_value: int | None = None) -> GraphCondition:
        """Make a condition. With a `default_value`, each launch starts by setting it to that."""
        level = self._building("create a condition")
        return GraphCondition._make(level, stream_context(self._queue), default_value)

    def _bodies(
        self, condition: GraphCondition, kind: GraphConditionalType, count: int
    ) -> tuple[GraphBuilder, ...]:
        self._check_open()
        _, slot = self._append(_work.conditional(condition, kind, count), "add a conditional node")
        return tuple(self._offshoot(body) for body in slot.inner)

    def if_then(self, condition: GraphCondition) -> GraphBuilder:
        """Return the builder of a body that runs if `condition` is not zero."""
        return self._bodies(condition, GraphConditionalType.IF, 1)[0]

    def if_else(self, condition: GraphCondition) -> tuple[GraphBuilder, GraphBuilder]:
        """Return the builders of two bodies: for `condition` not zero, and for zero."""
        then, otherwise = self._bodies(condition, GraphConditionalType.IF, 2)
        return then, otherwise

    def switch(self, condition: GraphCondition, count: int) -> tuple[GraphBuilder, ...]:
        """Return the builders of `count` bodies. The one that `condition` indexes runs, if any."""
        return self._bodies(condition, GraphConditionalType.SWITCH, count)

    def while_loop(self, condition: GraphCondition) -> GraphBuilder:
        """Return the builder of a body that repeats while `condition` is not zero."""
        return self._bodies(condition, GraphConditionalType.WHILE, 1)[0]

    @property
    def graph_definition(self) -> GraphDefinition:
        """The same graph, to inspect or extend. It stays valid after `close`.

        It can be had after `end_building`, and for a conditional's body also before building.
        """
        return self._finished()

    @property
    def stream(self) -> Stream:
        """The stream whose work is recorded."""
        return self._check_open()

    @property
    def _core_stream(self) -> Stream:
        self._check_open()
        return wrap_stream(self._queue)

    def __cuda_stream__(self) -> tuple[int, int]:
        return self._core_stream.__cuda_stream__()

    @property
    def is_building(self) -> bool:
        """Whether work is being recorded. Raises RuntimeError if the capture was spoiled."""
        self._check_open()
        if self._tree is None or self._capture is None:
            return False
        if not self._capture.is_open and self._guard is None:
            return False
        if not self._tree.is_usable(self._capture.level):
            raise RuntimeError(
                "the capture has been invalidated by a call that it forbids: end it with "
                "end_building() or close(), and start again with a new builder"
            )
        return True

    @property
    def is_join_required(self) -> bool:
        """Whether this came from `split`, and so must be joined before building ends."""
        return self._is_fork

    @property
    def is_closed(self) -> bool:
        """Whether the builder was closed, by `close` or by `join`."""
        return self._stream is None

    def __reduce__(self) -> NoReturn:
        raise TypeError("a GraphBuilder cannot be copied or pickled")


def _close_after(error: BaseException, builders: list[GraphBuilder]) -> NoReturn:
    for builder in builders:
        try:
            builder.close()
        except CUDAError as second:
            error.add_note(f"Closing a builder that was not joined failed too: {second}")
    raise error


def builder_on(stream: Stream) -> GraphBuilder:
    """Return a builder that captures `stream`."""
    builder = GraphBuilder.__new__(GraphBuilder)
    builder._stream, builder._queue = stream, stream_handle(stream)
    return builder
