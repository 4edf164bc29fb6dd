"""``kernel[grid, block](...)``. A launch with types that were seen before stays in C."""

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.pystate cimport PyInterpreterState
from cpython.ref cimport PyObject
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcmp, memcpy

from cuda.core._capture cimport keep_in_capture
from cuda.core._context cimport current_context, primary_context
from cuda.core._exchange.arrays cimport NO_STREAM, note_write
from cuda.core._exchange.pytorch cimport bump_version
from cuda.core._handle cimport Handle, enter, is_building_graph, is_capturing, leave, new_handle
from cuda.core._kernel cimport Kernel, parse_carveout
from cuda.core._launch.config cimport Geometry, read_dims, reset_geometry
from cuda.core._launch.launch cimport can_take_turns, launch_in_turn, launch_packed
from cuda.core._stream cimport (
    PER_THREAD_STREAM,
    default_stream,
    own_handle,
    raw_stream,
    stream_context,
    wrap_stream,
)
from cuda.core._tracking cimport mark_progress, remember, remembered
from cuda.core._utils.driver cimport start
from cuda.core._wait cimport wait_for_stream
from cuda.core.jit._dispatch.arguments cimport (
    ERROR,
    ERROR_TAG,
    HEAP,
    MAX_SLOTS,
    STACK,
    Call,
    Conversion,
    convert,
    describe,
    free_call,
    items_of,
    new_call,
    note_producer_of,
    read_arguments,
)
from cuda.core.jit._dispatch.binding cimport MAX_BOUND, Binder
from cuda.core.jit._dispatch.choices cimport Choice, Choices
from cuda.core.jit._runtime.ordering cimport active_context, give_over, given_stream, take_over
from cuda.core.jit._runtime.storage cimport ANY_DEVICE, CPU, Memory, Strided, use_again

import operator
import sys
import warnings
from collections.abc import Callable, Collection, Sequence
from contextvars import ContextVar
from typing import Any

from cuda.core import CUDAWarning
from cuda.core.jit import _pickling, _warnings, config
from cuda.core.jit._arrays.allocation import is_dry_run
from cuda.core.jit._arrays.device import wrap
from cuda.core.jit._compiler import SMALL_GRID
from cuda.core.jit._dispatch.recoding import recoder
from cuda.core.jit._runtime import faults
from cuda.core.jit._runtime.storage import WRITES_IMMUTABLE
from cuda.core.jit._targets.selection import current_target, target_of


cdef extern from "Python.h":
    ctypedef struct TypeSlots "PyTypeObject":
        Py_ssize_t tp_vectorcall_offset
        unsigned long tp_flags
    const unsigned long Py_TPFLAGS_HAVE_VECTORCALL
    Py_ssize_t PyVectorcall_NARGS(size_t)
    PyInterpreterState* PyInterpreterState_Get()
    void* evaluator_of "(void*)_PyInterpreterState_GetEvalFrameFunc"(PyInterpreterState*)
    void* DEFAULT_EVALUATOR "(void*)_PyEval_EvalFrameDefault"

cdef enum:
    FULL_GRID = 128  # As in _warnings.

#: While a launch compiles or runs its hooks, it and its arguments.
launch_under_way: ContextVar[Any] = ContextVar("launch_under_way", default=None)
#: If set, it is given the arguments of a launch that is captured, and returns what the graph keeps.
kept_by_graphs: ContextVar[Any] = ContextVar("kept_by_graphs", default=None)

cdef int64_t small_grid = SMALL_GRID
cdef bint warns_of_small_grids = False
cdef int any_device = ANY_DEVICE  # The current target's.
cdef uint64_t settings = 0  # Stands for all of config that a compiled kernel depends on.
cdef uint64_t launch_count = 0  # Of those that can raise.
cdef Handle DEFAULT = default_stream()._h
cdef object per_thread = faults.per_thread
cdef PyInterpreterState* interpreter = PyInterpreterState_Get()
cdef object untraced_call = None
cdef int dry_runs = 0  # In all threads, so that other launches need not ask.


def _follow_config() -> None:
    """Take note of the settings, so that a launch need not look them up."""
    global any_device, settings, warns_of_small_grids
    warns_of_small_grids = _warnings.warns_of_small_grids()
    any_device = current_target().any_device
    settings = config.CUDA_ENABLE_NRT | config.CHECK << 1


config._observe(_follow_config)


def dry_run(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a function with its launches left out. Their shapes and arguments are not looked at."""
    global dry_runs
    token = is_dry_run.set(True)
    dry_runs += 1
    try:
        return function(*args, **kwargs)
    finally:
        dry_runs -= 1
        is_dry_run.reset(token)


cdef inline bint is_left_out() except -1:
    return dry_runs != 0 and is_dry_run.get()


cdef inline bint may_be_traced() noexcept:
    """Say whether a tool, such as torch.compile, is handed each Python frame that starts."""
    return evaluator_of(interpreter) != DEFAULT_EVALUATOR


cdef object untraced():
    """Return an `operator.call` inside which torch.compile leaves Python code alone."""
    global untraced_call
    if untraced_call is None and may_be_traced() and "torch._dynamo" in sys.modules:
        untraced_call = sys.modules["torch"].compiler.disable(operator.call)
        # For the calls around a launch, such as as_cuda_array. This API is not public.
        if skip := getattr(sys.modules.get("torch._dynamo.trace_rules"), "add", None):
            untraced_call(skip, "cuda.core")
    return untraced_call or operator.call


def checked_carveout(value: int | str) -> int:
    """Return a carveout as the object model reads it."""
    return parse_carveout(value)


cdef tuple as_captured(object given, object written_addresses):
    """Return a device array for a kernel's global, and whether the kernel may write to it."""
    cdef Strided array = given if isinstance(given, Strided) else wrap(given)
    return array, any([array.low <= address < array.high for address in written_addresses])


@cython.final
cdef class Plan:
    """How to launch one specialisation on one device, for one list of argument types.

    Args:
        code: From `Executable.load`.
        parameters: For each, its slot in the launch, and its offset and size.
        parameter_bytes: The size of the parameter block.
        conversions: For each scalar of another type than declared, its slot, both dtypes, and
            the message for a value that does not fit.
        written: For each array, None if it is only read, else the message for a read-only one.
        captured: Device arrays, of any library, that the kernel names as globals.
        written_addresses: An address in each of those that it may write to.
        error_tag: From `faults.register`; 0 if the kernel cannot raise.
        heap: Returns the heap's handle; None if the kernel does not allocate.
        stack: Returns the room for recursion; None if the kernel has no recursion.
        best_block: Returns the block size for `forall`, given the dynamic shared memory.
        is_for_one_block: Whether the code takes the shape of a block as a constant.
        reserved_shared: The dynamic shared memory that the code itself needs.
        make_maps: The kernel's `MapMakers`; None if it has no tensor maps.
        cluster: The blocks of a cluster along each axis, or zeros.
        waits: Whether a launch waits, to raise the kernel's error at once.
        held: What the keys and the code refer to.
    """

    cdef object code, heap, stack, best_block, make_maps, held
    cdef list captured, conversion_messages, recoders, written
    cdef uint64_t error_tag
    cdef bint is_cooperative, is_for_one_block, needs_maps, waits
    cdef unsigned int block[3]  # Of the launch that it was made for.
    cdef unsigned int cluster[3]
    cdef unsigned int reserved_shared
    cdef bytes keys
    cdef list parameters
    cdef Py_ssize_t parameter_bytes
    cdef int* slots
    cdef Conversion* conversions

    def __init__(
        self,
        *,
        code: Any,
        parameters: Sequence[tuple[int, int, int]],
        parameter_bytes: int,
        conversions: Sequence[tuple[int, Any, Any, str]],
        written: Sequence[str | None],
        captured: Sequence[Any],
        written_addresses: Collection[int],
        error_tag: int,
        heap: Callable[[], int] | None,
        stack: Callable[[], int] | None,
        best_block: Callable[[int], int],
        is_for_one_block: bool,
        reserved_shared: int,
        make_maps: Any,
        cluster: Sequence[int],
        is_cooperative: bool,
        waits: bool,
        held: object,
    ) -> None:
        self.code, self.heap, self.best_block, self.held = code, heap, best_block, held
        self.stack, self.make_maps, self.cluster = stack, make_maps, cluster
        self.needs_maps = make_maps is not None and make_maps.are_needed
        self.is_for_one_block, self.reserved_shared = is_for_one_block, reserved_shared
        self.error_tag, self.is_cooperative, self.waits = error_tag, is_cooperative, waits
        self.parameters, self.written = list(parameters), list(written)
        self.parameter_bytes = parameter_bytes
        self.captured = [as_captured(array, written_addresses) for array in captured]
        self.recoders = [(c[0], recode) for c in conversions if (recode := recoder(*c[1:]))]
        conversions = [c for c in conversions if not recoder(*c[1:])]
        self.conversion_messages = [conversion[3] for conversion in conversions]
        self.slots = <int*>PyMem_Calloc(len(parameters), sizeof(int))
        self.conversions = <Conversion*>PyMem_Calloc(len(conversions), sizeof(Conversion))
        if self.slots == NULL or self.conversions == NULL or len(parameters) > MAX_SLOTS:
            raise MemoryError
        for index, parameter in enumerate(parameters):
            self.slots[index] = parameter[0]
        for index, (slot, given, wanted, _) in enumerate(conversions):
            self.conversions[index] = Conversion(
                slot, ord(given.kind), ord(wanted.kind), given.itemsize, wanted.itemsize
            )

    def __dealloc__(self):
        PyMem_Free(self.slots)
        PyMem_Free(self.conversions)


cdef class Launcher:
    """The C half of a dispatcher. The Python half supplies the methods that it calls."""

    cdef list plans
    cdef Plan recent
    cdef set constants  # The types of strings and functions among the arguments.
    cdef public Py_ssize_t _arity  # Of a call that needs no binding; -1 if all do.
    cdef public Binder _binder
    cdef public tuple _readers  # For each parameter, its ConstReader or None; or empty.
    cdef public bint _weak
    cdef public object _hooks  # If it is not None, it runs every launch.
    cdef public bint _is_trial  # Its launches will be undone, so libraries hear of no write.
    cdef bint has_warned, is_tuned
    cdef char has_warned_of_grid[FULL_GRID]

    def __cinit__(self) -> None:
        self.plans, self.constants, self._readers = [], set(), ()

    def _forget_plans(self) -> None:
        self.plans, self.recent = [], None

    def __getitem__(self, given: Sequence[Any]) -> Launch:
        """Take (grid, block[, stream[, dynamic shared bytes]]), and return a callable launch."""
        if is_left_out():
            return shapeless(self, None)
        if may_be_traced():
            untraced()  # Before the launch's arguments are evaluated.
        if isinstance(given, list):
            given = tuple(given)
        if not isinstance(given, tuple) or not 2 <= len(<tuple>given) <= 4:
            raise ValueError(
                f"expected kernel[grid, block], with a stream and a size of dynamic shared "
                f"memory if needed, got [{given!r}]"
            )
        cdef tuple items = <tuple>given
        cdef Launch launch = new_launch(
            self, items[2] if len(items) > 2 else None, items[3] if len(items) > 3 else None
        )
        read_dims(items[0], "grid", launch.geometry.grid)
        read_dims(items[1], "block", launch.geometry.block)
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
        cdef Launch launch = new_launch(self, stream, sharedmem)
        if not 0 <= operator.index(ntasks) < 2**62:
            raise ValueError(f"forall needs a task count of 0 or more, got {ntasks}")
        launch.tasks = ntasks
        launch.geometry.block[0] = 0
        if tpb:
            read_dims(operator.index(tpb), "tpb", launch.geometry.block)
        return launch

    cdef Plan plan_for(self, Launch launch, Call* call, int device):
        cdef Py_ssize_t size = call.key_count * sizeof(uint64_t)
        cdef Plan plan = self.recent
        call.keys[0] = <uint64_t>(device - CPU) << 8 | call.is_large << 7 | settings
        if plan is not None and suits(plan, launch, call, size):
            return plan
        for plan in self.plans:
            if suits(plan, launch, call, size):
                break
        else:
            argtypes, places = describe(call, self._weak)
            args = tuple_of(call.args, call.arg_count)
            plan = self._plan_launch(launch, args, argtypes, places, device, call.is_large)
            plan.keys = (<char*>call.keys)[:size]
            plan.block = launch.geometry.block
            plan.waits &= not self._is_trial
            self.plans.append(plan)
        self.recent = plan
        return plan


cdef class TunedLauncher(Launcher):
    """The C half of a tuned kernel, which hands each launch on with the values that it chose."""

    cdef readonly Launcher kernel
    cdef public Choices _choices
    cdef Launch shaped  # If a function gives the shape, the launch on the default stream.

    def __init__(self, Launcher kernel not None: Launcher, has_shape: bool) -> None:
        self.kernel, self._choices, self.is_tuned = kernel, Choices(), True
        self.shaped = shapeless(self, None) if has_shape else None

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        if self.shaped is None:
            self._refuse_call()
        elif kwargs:
            self.shaped(*args, **kwargs)
        else:
            vectorcall(self.shaped, items_of(args), len(args), NULL)

    def on(self, stream: Any) -> Launch:
        """Return a launch on a stream, in the shape that the ``launch`` function gives."""
        if self.shaped is None:
            self._refuse_call()
        return shapeless(self, stream)


cdef inline Launch shapeless(Launcher launcher, object stream):
    cdef Launch launch = new_launch(launcher, stream, None)
    launch.geometry.block[0] = 0
    return launch


cdef Launch tuned(Launch launch, Call* call, int device, Handle context, Handle stream):
    """Return the launch of the kernel itself, and put the chosen values among the keys."""
    cdef TunedLauncher tuner = <TunedLauncher>launch.launcher
    cdef Choices choices = tuner._choices
    cdef int index
    call.keys[0] = <uint64_t>(device - CPU) << 8 | settings
    cdef Choice choice = choices.find(call, &launch.geometry, launch.tasks)
    if choice is None:
        for index in range(0 if stream is None else call.producer_count):
            take_over(context, stream, call.producers[index])
        decision = tuner._decide(
            launch,
            tuple_of(call.args, call.arg_count),
            *describe(call, tuner._weak),
            [call.slots[index] for index in range(call.slot_count)],
            [owner_of(call, index) for index in range(call.array_count)],
            device,
            call.is_large,
            None if stream is None else wrap_stream(stream),
            stream is not None and (is_building_graph() or is_capturing(raw_stream(stream))),
        )
        choice = choices.add(call, &launch.geometry, launch.tasks, decision)
    memcpy(call.keys, <char*>choice.keys, len(choice.keys))
    return same_launch(launch, tuner.kernel) if choice.launch is None else <Launch>choice.launch


cdef tuple owner_of(Call* call, int index):
    """Return an argument's array if it is one of ours, and whether it is read-only."""
    cdef PyObject* own = call.arrays[index].own
    return None if own == NULL else <object>own, call.arrays[index].readonly


cdef inline Launch same_launch(Launch launch, Launcher launcher):
    cdef Launch made = new_launch(launcher, launch.stream, None)
    made.geometry, made.tasks = launch.geometry, launch.tasks
    return made


cdef int check_grid(Launcher launcher, const unsigned int* grid) except -1:
    """Warn of a small grid, once for each kernel and size."""
    cdef double blocks = <double>grid[0] * grid[1] * grid[2]
    if blocks < FULL_GRID and not launcher.has_warned_of_grid[<int>blocks]:
        untraced()(_warnings.warn_of_small_grid, <int>blocks)
        launcher.has_warned_of_grid[<int>blocks] = True
    return 0


cdef inline bint suits(Plan plan, Launch launch, Call* call, Py_ssize_t size) noexcept:
    if plan.is_for_one_block and memcmp(plan.block, launch.geometry.block, sizeof(plan.block)):
        return False
    return len(plan.keys) == size and memcmp(<char*>plan.keys, call.keys, size) == 0


cdef Launch new_launch(Launcher launcher, object stream, object shared):
    cdef Launch launch = Launch.__new__(Launch)
    launch.launcher, launch.stream, launch.tasks = launcher, stream, -1
    launch.entry = <void*>vectorcall
    reset_geometry(&launch.geometry)
    if shared is not None:
        if not 0 <= operator.index(shared) <= 0x7FFFFFFF:
            raise ValueError(f"dynamic shared memory is a number of bytes, got {shared}")
        launch.geometry.shmem_size = shared
    return launch


@cython.final
@cython.freelist(16)
cdef class Launch:
    """A kernel with its grid, block, stream and shared memory. Call it with the arguments."""

    cdef Launcher launcher
    cdef Geometry geometry
    cdef int64_t tasks  # For `forall`; otherwise -1.
    cdef readonly object stream
    cdef void* entry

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
    cdef Py_ssize_t total, count = PyVectorcall_NARGS(flagged_count)
    cdef PyObject* bound[MAX_BOUND]
    if is_left_out():
        return None
    if may_be_traced():
        untraced()(launch._bind_and_run, tuple_of(args, count), named(args + count, names))
        return None
    if names != NULL or count != launch.launcher._arity:
        binder = launch.launcher._binder
        if binder is None or (total := binder.bind(args, count, names, bound)) < 0:
            bind_and_run(launch, tuple_of(args, count), named(args + count, names))
            return None
        args, count = bound, total
    if launch.launcher._hooks is not None:
        launch.launcher._hooks.launch(launch, tuple_of(args, count))
    elif not run(launch, args, count):
        launch.launcher._stage(launch, tuple_of(args, count))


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
    if readers and len(readers) != count:  # It has *args.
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


cdef Handle library_stream(Call* call):
    """Return the current stream of the arguments' library, or else the default stream."""
    if call.current == NO_STREAM or call.current == DEFAULT.raw:
        return DEFAULT
    return remember(call.current, None) if call.has_own else new_handle(call.current, NULL, None)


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
        count_in_clusters(shape, plan)
    return plan


cdef int count_in_clusters(Geometry* shape, Plan plan) except -1:
    cdef int axis
    for axis in range(3):
        if shape.grid[axis] % plan.cluster[axis]:
            raise ValueError(
                f"the grid must be whole clusters of {tuple(plan.cluster)} blocks, "
                f"got {tuple(shape.grid)}"
            )
    for axis in range(3):
        shape.grid[axis] //= plan.cluster[axis]
    shape.cluster = plan.cluster
    return 0


cdef inline int complete(Plan plan, Call* call, Handle stream) except -1:
    """Check and complete the slots."""
    global launch_count
    cdef int index
    for index in range(len(plan.conversion_messages)):
        if not convert(plan.conversions + index, call.slots):
            raise OverflowError(plan.conversion_messages[index])
    for index, recode in plan.recoders:
        data = recode((<char*>(call.slots + index))[:16])
        memcpy(call.slots + index, <const char*>data, len(data))
    for index in range(call.array_count):
        if call.arrays[index].readonly and plan.written[index] is not None:
            raise TypeError(plan.written[index])
    if plan.heap is not None:
        call.slots[HEAP] = <int64_t><uint64_t>plan.heap()
    if plan.stack is not None:
        call.slots[STACK] = plan.stack()
    if plan.make_maps is not None and not plan.needs_maps:
        plan.make_maps(<size_t>call.slots)
    if plan.error_tag:
        call.slots[ERROR_TAG] = plan.error_tag
        if stream is None or not is_capturing(raw_stream(stream)):  # See faults.
            launch_count = launch_count % 0xFFFFFFFFU + 1
            call.slots[ERROR_TAG] |= launch_count << 32
    return 0


cdef inline bint use(
    Launcher launcher, Strided array, Handle stream, bint writes, object record
) except -1:
    cdef Memory memory = array._memory
    if writes and memory.source is not None and not launcher._is_trial:
        if not note_write(memory.source):
            warn_once(launcher)
    if not use_again(memory, stream, array.low, array.high, writes):
        memory.use(stream, array.low, array.high, writes)
    if writes and record is not None:
        memory.record = record
    return memory.borrowed_producer is not None and memory.needs_host_wait(stream)


cdef int warn_once(Launcher launcher) except -1:
    if not launcher.has_warned:
        warnings.warn(f"{launcher.__name__} {WRITES_IMMUTABLE}", CUDAWarning)
        launcher.has_warned = True
    return 0


cdef object new_record(int device):
    return faults.new_record(device, target_of(device).allocate_record)


cdef inline bint prepare(
    Launcher launcher, Plan plan, Call* call, Handle stream, int device
) except -1:
    """Order `stream` after earlier users. Return whether the host must wait for the launch."""
    cdef int index
    cdef bint writes, must_wait = False
    record = None
    if plan.error_tag:
        record = per_thread.records.get(device) or new_record(device)
        call.slots[ERROR] = record.address
    for index in range(call.array_count):
        writes = plan.written[index] is not None
        if call.arrays[index].own != NULL:
            must_wait |= use(launcher, <Strided>call.arrays[index].own, stream, writes, record)
        elif writes and call.arrays[index].tensor != NULL and not launcher._is_trial:
            bump_version(<object>call.arrays[index].tensor)
    if plan.captured:
        for array, writes in plan.captured:
            must_wait |= use(launcher, array, stream, writes, record)
    return must_wait


cdef Handle with_captured(Plan plan, Call* call, Handle stream, bint was_given):
    """Treat the arrays that a kernel names as globals as arguments, and return the stream."""
    call.has_own = True
    for array, _ in plan.captured:
        note_producer_of(call, (<Strided>array)._memory)
    return stream if was_given else library_stream(call)


cdef inline bint submit(
    Plan plan, Call* call, Handle stream, Handle context, const Geometry* geometry, bint in_turn
) except -1:
    """Launch, and order other libraries' streams after that. Return whether it was captured."""
    cdef int index
    for index in range(len(plan.parameters)):
        call.parameters[index] = call.slots + plan.slots[index]
    if in_turn:
        launch_in_turn(
            stream, context, geometry, <Kernel>plan.code, call.parameters, call.producers[0]
        )
        return False
    captured = launch_packed(stream, context, geometry, <Kernel>plan.code, call.parameters, None)
    if captured:
        args = tuple_of(call.args, call.arg_count)
        fields = None if call.held == NULL else <object>call.held  # A struct may get others later.
        select = kept_by_graphs.get()
        kept = [args, fields] if select is None else select([args, fields])
        keep_in_capture(raw_stream(stream), (kept, plan, plan.heap and plan.heap()))
        for index in range(call.array_count):
            if call.arrays[index].own != NULL:
                (<Strided>call.arrays[index].own)._memory.is_movable = False
    for index in range(call.producer_count):
        give_over(context, stream, captured, call.producers[index])
    return captured


cdef int run_on_gpu(Launch launch, Call* call) except -1:
    cdef Handle context, stream = own_handle(launch.stream)
    cdef Geometry geometry
    cdef Plan plan
    cdef int index, pushed = False
    cdef bint must_wait, in_turn = False, was_given = True
    if stream is None and (stream := given_stream(launch.stream)) is None:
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
        pushed = enter(context)
    elif call.device == ANY_DEVICE:
        context = active_context()
    elif (context := current_context()) is None or context.device != call.device:
        context = primary_context(call.device)
        pushed = enter(context)
    try:
        if launch.launcher.is_tuned:
            launch = tuned(launch, call, context.device, context, stream)
        plan = choose(launch, call, context.device, &geometry)
        if plan.captured:
            stream = remembered(with_captured(plan, call, stream, was_given))
        complete(plan, call, stream)
        if call.producer_count == 1 and call.producers[0] == stream.raw:
            call.producer_count = 0
        elif call.producer_count == 1:
            in_turn = can_take_turns(stream, context, call.producers[0])
        for index in range(0 if in_turn else call.producer_count):
            take_over(context, stream, call.producers[index])
        must_wait = prepare(launch.launcher, plan, call, stream, context.device)
        captured = submit(plan, call, stream, context, &geometry, in_turn)
        if stream.is_borrowed:
            mark_progress(stream)
        if (must_wait or plan.waits) and not captured:
            wait_for_stream(raw_stream(stream))
            if plan.waits:
                faults.deliver()
    finally:
        leave(pushed)
    return 0


cdef int run_on_host(Launch launch, Call* call) except -1:
    """Hand the parameter block to code that the host calls, with no stream to order."""
    cdef Geometry geometry
    cdef Py_ssize_t slot, offset, size
    if launch.stream:
        target_of(call.device).check_stream(launch.stream)
    if launch.launcher.is_tuned:
        launch = tuned(launch, call, call.device, None, None)
    cdef Plan plan = choose(launch, call, call.device, &geometry)
    complete(plan, call, None)
    prepare(launch.launcher, plan, call, None, call.device)
    cdef bytearray block = bytearray(plan.parameter_bytes)
    for slot, offset, size in plan.parameters:
        memcpy(<char*>block + offset, call.slots + slot, size)
    plan.code(tuple(geometry.grid), tuple(geometry.block), geometry.shmem_size, block)
    if plan.waits:
        faults.deliver()
    return 0
