"""``kernel[grid, block](...)``. A launch with types that were seen before stays in C."""

cimport cython

from cuda.core._context cimport current_context, primary_context
from cuda.core._handle cimport enter, leave
from cuda.core._kernel cimport parse_carveout
from cuda.core._launch.config cimport read_dims, reset_geometry
from cuda.core._stream cimport PER_THREAD_STREAM, own_handle, stream_context
from cuda.core._tracking cimport remembered
from cuda.core._utils.cpython cimport (
    Py_TPFLAGS_HAVE_VECTORCALL,
    PyVectorcall_NARGS,
    TypeSlots,
    items_of,
    likely,
    unlikely,
)
from cuda.core._utils.driver cimport start
from cuda.core.jit._dispatch.arguments cimport (
    arguments_of,
    describe,
    free_call,
    new_call,
    read_arguments,
)
from cuda.core.jit._dispatch.binding cimport MAX_BOUND
from cuda.core.jit._dispatch.launch_plan cimport suits
from cuda.core.jit._dispatch.submission cimport (
    library_stream,
    submit,
    submit_plainly,
    submit_to_host,
    with_captured,
)
from cuda.core.jit._dispatch.tracing cimport is_left_out, is_watched, may_be_traced, untraced
from cuda.core.jit._runtime.ordering cimport active_context, given_stream
from cuda.core.jit._runtime.storage cimport ANY_DEVICE, CPU

import operator
import warnings
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

from cuda.core import CUDAWarning
from cuda.core.jit import _pickling, _warnings, config
from cuda.core.jit._compiler import SMALL_GRID
from cuda.core.jit._runtime.storage import WRITES_IMMUTABLE
from cuda.core.jit._targets.selection import current_target, target_of

#: While a launch compiles or runs its hooks, it and its arguments.
launch_under_way: ContextVar[Any] = ContextVar("launch_under_way", default=None)

cdef int64_t small_grid = SMALL_GRID
cdef bint warns_of_small_grids = False
cdef int any_device = ANY_DEVICE  # The current target's.
cdef uint64_t settings = 0  # Stands for all of config that a compiled kernel depends on.


def _follow_config() -> None:
    """Take note of the settings, so that a launch need not look them up."""
    global any_device, settings, warns_of_small_grids
    warns_of_small_grids = _warnings.warns_of_small_grids()
    any_device = current_target().any_device
    settings = config.CUDA_ENABLE_NRT | config.CHECK << 1


config._observe(_follow_config)


def checked_carveout(value: int | str) -> int:
    """Return a carveout as the object model reads it."""
    return parse_carveout(value)


cdef class Launcher:
    """The C half of a dispatcher. The Python half supplies the methods that it calls."""

    def __cinit__(self) -> None:
        self.plans, self.constants, self._readers = [], set(), ()

    def _forget_plans(self) -> None:
        self.plans, self.recent = [], None

    def _warn_of_immutable(self) -> None:
        if not self.has_warned:
            warnings.warn(f"{self.__name__} {WRITES_IMMUTABLE}", CUDAWarning)
            self.has_warned = True

    def __getitem__(self, given: Sequence[Any]) -> Launch:
        """Take (grid, block[, stream[, dynamic shared bytes]]), and return a callable launch."""
        if unlikely(is_watched()):
            if is_left_out():
                return shapeless(self, None)
            untraced()  # Before the launch's arguments are evaluated.
        if unlikely(type(given) is not tuple or not 2 <= len(<tuple>given) <= 4):
            given = checked_subscript(given)
        cdef Py_ssize_t count = len(<tuple>given)
        cdef PyObject** items = items_of(<tuple>given)
        cdef Launch launch = new_launch(self, <object>items[2] if count > 2 else None)
        if count > 3:
            read_shared(<object>items[3], &launch.geometry)
        read_dims(<object>items[0], "grid", launch.geometry.grid)
        read_dims(<object>items[1], "block", launch.geometry.block)
        if warns_of_small_grids:
            check_grid(self, launch.geometry.grid)
        return launch

    def forall(self, ntasks: int, tpb: int = 0, stream: Any = 0, sharedmem: int = 0) -> Launch:
        """Return a 1-D launch of at least `ntasks` threads, with `tpb` in a block.

        By default the block size is the one that fills the device best.
        """
        if is_left_out():
            return shapeless(self, None)
        if may_be_traced():
            untraced()
        cdef Launch launch = new_launch(self, stream)
        read_shared(sharedmem, &launch.geometry)
        if not 0 <= operator.index(ntasks) < 2**62:
            raise ValueError(f"forall needs a task count of 0 or more, got {ntasks}")
        launch.tasks = ntasks
        launch.geometry.block[0] = 0
        if tpb:
            read_dims(operator.index(tpb), "tpb", launch.geometry.block)
        return launch

    cdef Launch redirect(
        self, Launch launch, Call* call, int device, Handle context, Handle stream
    ):
        return launch

    cdef Plan plan_for(self, Launch launch, Call* call, int device):
        cdef Plan plan = self.recent
        call.keys[0] = first_key(device, call.is_large)
        if plan is not None and suits(plan, call, &launch.geometry):
            return plan
        for plan in self.plans:
            if suits(plan, call, &launch.geometry):
                break
        else:
            argtypes, places = describe(call, self._weak)
            args = arguments_of(call)
            plan = self._plan_launch(launch, args, argtypes, places, device, call.is_large)
            plan.serve(call, &launch.geometry)
            plan.waits &= not self._is_trial
            self.plans.append(plan)
        self.recent = plan
        return plan


cdef uint64_t first_key(int device, bint is_large) noexcept:
    """Return the key for all that a plan depends on besides the arguments' types."""
    return <uint64_t>(device - CPU) << 8 | is_large << 7 | settings


cdef tuple checked_subscript(object given):
    if isinstance(given, list):
        given = tuple(given)
    if not isinstance(given, tuple) or not 2 <= len(<tuple>given) <= 4:
        raise ValueError(
            f"expected kernel[grid, block], with a stream and a size of dynamic shared "
            f"memory if needed, got [{given!r}]"
        )
    return <tuple>given


cdef int read_shared(object shared, Geometry* geometry) except -1:
    if shared is not None:
        if not 0 <= operator.index(shared) <= 0x7FFFFFFF:
            raise ValueError(f"dynamic shared memory is a number of bytes, got {shared}")
        geometry.shmem_size = shared
    return 0


cdef int check_grid(Launcher launcher, const unsigned int* grid) except -1:
    """Warn of a small grid, once for each kernel and size."""
    cdef double blocks = <double>grid[0] * grid[1] * grid[2]
    if blocks < FULL_GRID and not launcher.has_warned_of_grid[<int>blocks]:
        untraced()(_warnings.warn_of_small_grid, <int>blocks)
        launcher.has_warned_of_grid[<int>blocks] = True
    return 0


cdef inline Launch new_launch(Launcher launcher, object stream):
    cdef Launch launch = Launch.__new__(Launch)
    launch.launcher = launcher
    launch.stream = stream
    launch.tasks, launch.entry = -1, <void*>vectorcall
    reset_geometry(&launch.geometry)
    return launch


cdef Launch shapeless(Launcher launcher, object stream):
    cdef Launch launch = new_launch(launcher, stream)
    launch.geometry.block[0] = 0
    return launch


cdef Launch same_launch(Launch launch, Launcher launcher):
    cdef Launch made = new_launch(launcher, launch.stream)
    made.geometry, made.tasks = launch.geometry, launch.tasks
    return made


@cython.final
@cython.freelist(16)
cdef class Launch:
    """A kernel with its grid, block, stream and shared memory. Call it with the arguments."""

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        if is_left_out():
            return
        if may_be_traced():
            untraced()(self._bind_and_run, args, kwargs)
        else:
            bind_and_run(self, args, kwargs)

    def _bind_and_run(self, tuple args not None: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        bind_and_run(self, args, kwargs)

    def _run(self, tuple args not None: tuple[Any, ...]) -> bool:
        """Launch, or return False if some argument must be staged first."""
        return run(self, items_of(args), len(args))

    @property
    def dispatcher(self) -> Any:
        """The kernel."""
        return self.launcher

    @property
    def griddim(self) -> tuple[int, int, int] | None:
        """The blocks along each axis; None for `forall`, which chooses as it launches."""
        return tuple(self.geometry.grid) if self.tasks < 0 else None

    @property
    def blockdim(self) -> tuple[int, int, int] | None:
        """The threads of a block along each axis; None if `forall` is to choose."""
        return tuple(self.geometry.block) if self.geometry.block[0] else None

    @property
    def sharedmem(self) -> int:
        """The bytes of dynamic shared memory."""
        return self.geometry.shmem_size

    @property
    def args(self) -> tuple[Any, ...] | None:
        """The arguments, while this thread compiles for the launch or runs its hooks; else None."""
        current = launch_under_way.get()
        return current.args if current and current.launch is self else None

    @property
    def pre_launch_callbacks(self) -> list[Callable[[Any, Launch], object]]:
        """Functions of (specialisation, launch) that run before each launch of this shape."""
        return self.launcher._own_hooks().callbacks.setdefault(self._shape, [])

    @property
    def _shape(self) -> tuple[Any, ...]:
        return self.tasks, self.griddim, self.blockdim, self.sharedmem

    def _of(self, Launcher launcher not None: Launcher) -> Launch:
        """Return the same launch of another kernel."""
        return same_launch(self, launcher)

    def _on(self, stream: Any) -> Launch:
        """Return the same launch on another stream."""
        cdef Launch launch = same_launch(self, self.launcher)
        launch.stream = stream
        return launch

    def __reduce__(self) -> tuple[Any, ...]:
        return _pickling.reduce_launch(self)


cdef tuple tuple_of(PyObject** items, Py_ssize_t count):
    return tuple([<object>items[index] for index in range(count)])


cdef dict named(PyObject** values, PyObject* names):
    keywords = () if names == NULL else <tuple>names
    return dict(zip(keywords, tuple_of(values, len(keywords))))


cdef object vectorcall(Launch launch, PyObject** args, size_t flagged_count, PyObject* names):
    """`Launch.__call__`, without the tuple and the dict."""
    cdef Py_ssize_t count = PyVectorcall_NARGS(flagged_count)
    if unlikely(
        names != NULL
        or count != launch.launcher._arity
        or launch.launcher._hooks is not None
        or is_watched()
    ):
        call_in_full(launch, args, count, names)
    elif unlikely(not run(launch, args, count)):
        launch.launcher._stage(launch, tuple_of(args, count))


cdef int call_in_full(Launch launch, PyObject** args, Py_ssize_t count, PyObject* names) except -1:
    """Launch under a tracer, with hooks, or with arguments that must be bound."""
    cdef Py_ssize_t total
    cdef PyObject* bound[MAX_BOUND]
    if is_left_out():
        return 0
    if may_be_traced():
        untraced()(launch._bind_and_run, tuple_of(args, count), named(args + count, names))
        return 0
    if names != NULL or count != launch.launcher._arity:
        binder = launch.launcher._binder
        if binder is None or (total := binder.bind(args, count, names, bound)) < 0:
            return bind_and_run(launch, tuple_of(args, count), named(args + count, names))
        args, count = bound, total
    if launch.launcher._hooks is not None:
        launch.launcher._hooks.launch(launch, tuple_of(args, count))
    elif not run(launch, args, count):
        launch.launcher._stage(launch, tuple_of(args, count))
    return 0


cdef void offer_vectorcall() except *:
    """Cython has no syntax for this protocol."""
    cdef Launch sample = Launch.__new__(Launch)
    cdef TypeSlots* slots = <TypeSlots*><PyObject*>Launch
    slots.tp_vectorcall_offset = <char*>&sample.entry - <char*><PyObject*>sample
    slots.tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL


offer_vectorcall()


cdef int bind_and_run(Launch launch, tuple args, dict kwargs) except -1:
    cdef Launcher launcher = launch.launcher
    if launcher is None:
        raise TypeError("a launch comes from kernel[grid, block]")
    if kwargs or len(args) != launcher._arity:
        args = launcher._bind(args, kwargs)
    if launcher._hooks is not None:
        launcher._hooks.launch(launch, args)
    elif not run(launch, items_of(args), len(args)):
        launcher._stage(launch, args)
    return 0


cdef bint run(Launch launch, PyObject** args, Py_ssize_t count) except -1:
    """Launch, or return False if some argument must be staged first."""
    if launch.tasks == 0:
        return True
    cdef tuple readers = launch.launcher._readers
    if unlikely(len(readers) != 0 and len(readers) != count):  # It has *args.
        readers = launch.launcher._readers_for(count)
    cdef Call* call = new_call()
    try:
        call.args, call.arg_count, call.device, call.types_only = args, count, any_device, False
        if not read_arguments(call, launch.launcher.constants, readers):
            return False
        if call.device == CPU:
            run_on_host(launch, call)
        else:
            run_on_gpu(launch, call)
        return True
    finally:
        free_call(call)


cdef inline int run_on_gpu(Launch launch, Call* call) except -1:
    cdef Handle context, stream = own_handle(launch.stream)
    cdef bint was_given = True
    if stream is None:
        if (stream := given_stream(launch.stream)) is None:
            start()
            stream, was_given = library_stream(call), False
        if call.has_own:
            stream = remembered(stream)
    if stream.raw > PER_THREAD_STREAM:
        context = stream_context(stream) if stream.context is None else stream.context
        if call.device != ANY_DEVICE and call.device != context.device:
            raise ValueError(
                f"the arrays are on device {call.device}, and the stream on {context.device}"
            )
    elif call.device == ANY_DEVICE:
        context = active_context()
    elif (context := current_context()) is None or context.device != call.device:
        return run_in(primary_context(call.device), launch, call, stream, was_given, True)
    if likely(run_again(launch, call, stream, context)):
        return 0
    return run_in(context, launch, call, stream, was_given, stream.raw > PER_THREAD_STREAM)


cdef inline bint run_again(Launch launch, Call* call, Handle stream, Handle context) except -1:
    """Launch with the last launch's plan if that is all there is to do, or else return False."""
    cdef Plan plan = launch.launcher.recent
    if plan is None or not plan.is_plain or launch.tasks > 0 or launch.launcher._is_trial:
        return False
    call.keys[0] = first_key(context.device, call.is_large or launch.geometry.grid[0] > small_grid)
    if not suits(plan, call, &launch.geometry):
        return False
    return submit_plainly(plan, call, stream, context, &launch.geometry)


cdef int run_in(
    Handle context, Launch launch, Call* call, Handle stream, bint was_given, bint must_enter
) except -1:
    cdef Geometry geometry
    cdef Plan plan
    cdef int pushed = must_enter and enter(context)
    try:
        launch = launch.launcher.redirect(launch, call, context.device, context, stream)
        plan = choose(launch, call, context.device, &geometry)
        if plan.captured:
            stream = remembered(with_captured(plan, call, stream, was_given))
        return submit(plan, call, stream, context, &geometry, writer(launch))
    finally:
        leave(pushed)


cdef int run_on_host(Launch launch, Call* call) except -1:
    cdef Geometry geometry
    if launch.stream:
        target_of(call.device).check_stream(launch.stream)
    launch = launch.launcher.redirect(launch, call, call.device, None, None)
    cdef Plan plan = choose(launch, call, call.device, &geometry)
    return submit_to_host(plan, call, call.device, &geometry, writer(launch))


cdef inline Launcher writer(Launch launch):
    """Return the kernel, unless libraries are to hear of no write."""
    return None if launch.launcher._is_trial else launch.launcher


cdef Plan choose(Launch launch, Call* call, int device, Geometry* shape):
    """Return the plan, and complete the geometry."""
    shape[0] = launch.geometry
    call.is_large |= shape.grid[0] > small_grid
    cdef Plan plan = launch.launcher.plan_for(launch, call, device)
    if plan.needs_maps and not plan.make_maps(<size_t>call.slots):
        call.is_large = True
        plan = launch.launcher.plan_for(launch, call, device)
    shape.is_cooperative = plan.is_cooperative
    if launch.tasks > 0:
        if shape.block[0] == 0:
            shape.block[0] = plan.best_block(shape.shmem_size)
        read_dims((launch.tasks - 1) // shape.block[0] + 1, "grid", shape.grid)
        if plan.cluster[0]:
            shape.grid[0] += (plan.cluster[0] - shape.grid[0] % plan.cluster[0]) % plan.cluster[0]
        if shape.grid[0] > small_grid and not call.is_large:
            call.is_large = True
            return choose(launch, call, device, shape)
    shape.shmem_size += plan.reserved_shared
    if plan.cluster[0]:
        plan.count_in_clusters(shape)
    return plan
