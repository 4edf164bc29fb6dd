"""Random programs over arrays, streams, threads and libraries, each step mirrored in NumPy.

The steps are issued one at a time and never wait, so the GPU is free to run them in any order that
the package has failed to rule out. The model runs them in sequence.
"""

import collections
import contextlib
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cupy
import cupyx
import numpy as np
import torch

from cuda import core
from cuda.core import jit as cuda
from support import kernel_from
from support.foreign import RawStream

SIZES = 64, 32768  # The pool keeps blocks of the first size for reuse, and frees the second.
WIDTH = 32  # Of the part of an array that one step uses.
MAX_ARRAYS = 12
STEPS_BETWEEN_CHECKS = 250
CYCLES_IN_A_NAP = 100_000
WARP = core.LaunchConfig(grid=1, block=WIDTH)
MIX = """extern "C" __global__ void k(int* to, const volatile int* from, int add, int naps) {
    for (int i = 0; i < naps; i++) __nanosleep(50000);
    to[threadIdx.x] = (3 * from[threadIdx.x] + add) % 1000003; }"""


@cuda.jit("void(i4[::1], i4[::1], i8, i8)")
def mix(to, source, add, naps):
    for _ in range(naps):
        cuda.nanosleep(50_000)
    to[cuda.grid(1)] = (3 * source[cuda.grid(1)] + add) % 1000003


@cuda.jit("void(i4[::1], i4[::1])")
def touch(to, source):
    to[0] += 0 * source[0]


def mixed(values, add):
    return (3 * values + add) % 1000003


class Torch:
    """One of PyTorch's streams, and what the library does there."""

    takes = torch.from_dlpack, lambda array: torch.as_tensor(array, device="cuda")

    def __init__(self, stream):
        self.stream = stream

    def current(self):
        return torch.cuda.stream(self.stream)

    def full(self, size, value):
        return torch.full((size,), value, dtype=torch.int32, device="cuda")

    def nap(self, naps):
        torch.cuda._sleep(naps * CYCLES_IN_A_NAP)

    def pinned(self, size):
        return torch.empty(size, dtype=torch.int32, pin_memory=True).numpy()


class CuPy:
    """One of CuPy's streams, and what the library does there."""

    takes = cupy.from_dlpack, cupy.asarray
    sleep = cupy.RawKernel(
        'extern "C" __global__ void k(int n) { while (n--) __nanosleep(50000); }', "k"
    )

    def __init__(self, stream):
        self.stream = stream

    def current(self):
        return self.stream

    def full(self, size, value):
        return cupy.full(size, value, "i4")

    def nap(self, naps):
        self.sleep((1,), (1,), (np.int32(naps),))

    def pinned(self, size):
        return cupyx.empty_pinned(size, "i4")


@dataclass
class Entry:
    """An array, the values that it should have, and its library's stream if it is not ours."""

    array: object
    values: np.ndarray
    producer: Torch | CuPy | None = None

    @property
    def is_ours(self):
        return cuda.devicearray.is_cuda_ndarray(self.array)


class Program:
    def __init__(self, seed, threads):
        self.random, self.device = random.Random(seed), core.Device(0)
        self.device.set_current()
        self.kernel = kernel_from(MIX)
        self.entries, self.observed, self.counts = [], [], collections.Counter()
        self.workers = [self.new_worker() for _ in range(threads)]
        self.streams = [self.new_stream() for _ in range(5)]
        self.producers = [Torch(torch.cuda.default_stream()), CuPy(cupy.cuda.Stream.null)]
        self.producers += [Torch(torch.cuda.Stream()), CuPy(cupy.cuda.Stream(non_blocking=True))]
        self.recent = collections.deque(maxlen=2 * STEPS_BETWEEN_CHECKS)

    def new_worker(self):
        return ThreadPoolExecutor(1, initializer=self.device.set_current)

    def new_stream(self):
        makers = self.device.create_stream, cuda.stream, RawStream, RawStream
        return self.random.choice(makers)()

    def on_any_thread(self, step):
        worker = self.random.choice([None, *self.workers])
        return step() if worker is None else worker.submit(step).result()

    def stream(self):
        """Return a `stream=` argument."""
        defaults = 0, 0, core.PER_THREAD_DEFAULT_STREAM, core.LEGACY_DEFAULT_STREAM
        return self.random.choice([*defaults, *self.streams, self.producers[2].stream])

    def naps(self):
        return self.random.choice([0, 0, 4, 10, 30])

    def number(self):
        return self.random.randrange(1000)

    def pick(self, wanted=lambda entry: True):
        """Return an array that passes the test, which is made if there is none."""
        while not (fitting := [entry for entry in self.entries if wanted(entry)]):
            self.random.choice([self.allocate, self.allocate_in_library])()
        return self.random.choice(fitting)

    def part(self, entry):
        start = self.random.choice([0, WIDTH, len(entry.values) - WIDTH])
        where = slice(start, start + WIDTH)
        return Entry(entry.array[where], entry.values[where], entry.producer)

    def pair(self, wanted=lambda entry: True):
        """Return two parts. A library's user must not mix arrays of its different streams."""
        to = self.pick(wanted)

        def goes_with(entry):
            return wanted(entry) and (
                entry.producer is to.producer or type(entry.producer) is not type(to.producer)
            )

        return self.part(to), self.part(self.pick(goes_with))

    @contextlib.contextmanager
    def at_home(self, *entries):
        with contextlib.ExitStack() as stack:
            for producer in dict.fromkeys(entry.producer for entry in entries if entry.producer):
                stack.enter_context(producer.current())
            yield

    def allocate(self):
        size, stream = self.random.choice(SIZES), self.stream()
        values = np.arange(size, dtype="i4") + self.number()
        library = self.random.choice([None, *self.producers])
        host = np.empty_like(values) if library is None else library.pinned(size)
        host[:] = values
        self.entries.append(Entry(cuda.to_device(host, stream), values))
        del host
        if library is not None:
            library.pinned(size)[:] = -1  # It gets the same block, if that was let go.

    def allocate_in_library(self):
        producer, size, value = (
            self.random.choice(self.producers),
            self.random.choice(SIZES),
            self.number(),
        )
        with producer.current():
            self.entries.append(
                Entry(producer.full(size, value), np.full(size, value, "i4"), producer)
            )

    def launch(self):
        (to, source), add = self.pair(), self.number()
        with self.at_home(to, source):
            mix[1, WIDTH, self.stream()](to.array, source.array, add, self.naps())
        to.values[:] = mixed(source.values, add)

    def launch_cpp(self):
        (to, source), add = self.pair(), self.number()
        stream = self.stream() or self.device.default_stream
        with self.at_home(to, source):
            core.launch(stream, WARP, self.kernel, to.array, source.array, add, self.naps())
        to.values[:] = mixed(source.values, add)

    def launch_on_wrapped_stream(self):
        """The library's current stream is one that it does not own."""
        part, address = self.part(self.pick(is_own)), self.address(self.random.choice(self.streams))
        wrapped = Torch(torch.cuda.ExternalStream(address))
        out = self.producers[0].full(WIDTH, 0)
        torch.cuda.default_stream().synchronize()
        with wrapped.current():
            mix[1, WIDTH](out, part.array, 1, self.naps())
        self.observe_later(out, mixed(part.values, 1))

    def address(self, stream):
        return stream.__cuda_stream__()[1]

    def copy(self):
        to, source = self.pair()
        with self.at_home(to, source):
            cuda.as_cuda_array(to.array).copy_to_device(source.array, self.stream())
        to.values[:] = source.values

    def write_in_library(self):
        part, add = self.part(self.pick(lambda entry: not entry.is_ours)), self.number()
        with part.producer.current():
            part.producer.nap(self.naps())
            part.array += add
        part.values += add

    def lend(self):
        """Through DLPack, the consumer's stream is known, so the array can be used again."""
        part, producer, add = (
            self.part(self.pick(is_own)),
            self.random.choice(self.producers),
            self.number(),
        )
        with producer.current():
            theirs = producer.takes[0](part.array)
            producer.nap(self.naps())
            theirs += add
            part.values += add
            self.observe_later(theirs + 0, part.values)

    def lend_and_drop(self):
        """The consumer reads on a stream that it never names."""
        entry = self.pick(is_own)
        self.entries = [other for other in self.entries if other is not entry]
        named, hidden = self.random.choice([self.producers[0::2], self.producers[1::2]])
        part = self.part(entry)
        with named.current():
            theirs = self.random.choice(named.takes)(part.array.bind(cuda.legacy_default_stream()))
            named.stream.synchronize()
        with hidden.current():
            hidden.nap(self.naps())
            self.observe_later(theirs + 0, part.values)

    def borrow(self):
        entry = self.pick(lambda entry: not entry.is_ours)
        with entry.producer.current():
            self.entries.append(
                Entry(cuda.as_cuda_array(entry.array), entry.values, entry.producer)
            )

    def observe_later(self, array, values):
        self.observed.append((array, values.tolist(), self.counts.total()))

    def observe(self):
        part, stream = self.part(self.pick()), self.stream()
        out = cuda.device_array(WIDTH, "i4", stream=stream)
        with self.at_home(part):
            mix[1, WIDTH, stream](out, part.array, 0, self.naps())
        self.observe_later(out, mixed(part.values, 0))

    def read_back(self):
        """With no stream given, on the one that the array was made on, which may be gone."""
        part = self.part(self.pick())
        with self.at_home(part):
            self.observe_later(np.array(as_list(part.array)), part.values)

    def drop(self):
        if self.entries:
            del self.entries[self.random.randrange(len(self.entries))]

    def close(self):
        index = self.random.randrange(len(self.streams))
        self.streams[index].close()
        self.streams[index] = self.new_stream()

    def end_thread(self):
        if self.workers:
            self.workers.pop(0).shutdown()
            self.workers.append(self.new_worker())

    @contextlib.contextmanager
    def our_capture(self, replays):
        builder = self.random.choice([self.device.create_stream, cuda.stream])()
        builder = builder.create_graph_builder().begin_building()
        yield builder
        replays.append(builder.end_building().complete().launch)

    @contextlib.contextmanager
    def torch_capture(self, replays):
        graph, stream = torch.cuda.CUDAGraph(), self.producers[2].stream
        with torch.cuda.stream(stream):
            graph.capture_begin()
            yield stream
            graph.capture_end()

        def replay(stream):
            with torch.cuda.stream(torch.cuda.ExternalStream(self.address(stream))):
                graph.replay()

        replays.append(replay)

    def capture(self):
        """Arrays are dropped meanwhile, on any thread."""
        (to, source), add, replays = self.pair(is_own), self.number(), []
        with self.random.choice([self.our_capture, self.torch_capture])(replays) as stream:
            mix[1, WIDTH, stream](to.array, source.array, add, self.naps())
            for _ in range(3):
                self.on_any_thread(self.drop)
        # A replay is not tracked, so a launch on either side of it stands for it.
        stream = self.random.choice(self.streams)
        touch[1, 1, stream](to.array, source.array)
        replays[0](stream)
        touch[1, 1, stream](to.array, source.array)
        to.values[:] = mixed(source.values, add)
        self.observed.append((None, replays, 0))

    def check(self):
        cuda.synchronize()
        observed, self.observed = self.observed, []
        observed += [(e.array, e.values.tolist(), self.counts.total()) for e in self.entries]
        for array, expected, step in observed:
            steps = [name for number, name in self.recent if step - 12 < number <= step]
            assert array is None or as_list(array) == expected, f"at step {step}, after {steps}"

    def run(self, count):
        anywhere = {
            self.allocate: 8,
            self.allocate_in_library: 3,
            self.launch: 22,
            self.launch_cpp: 8,
            self.launch_on_wrapped_stream: 1,
            self.copy: 8,
            self.write_in_library: 5,
            self.lend: 6,
            self.lend_and_drop: 2,
            self.borrow: 2,
            self.observe: 14,
            self.read_back: 1,
            self.drop: 8,
            self.close: 2,
        }
        weights = anywhere | {self.capture: 1, self.end_thread: 1}
        for number, step in enumerate(
            self.random.choices([*weights], weights.values(), k=count), 1
        ):
            self.counts[step.__name__] += 1
            self.recent.append((number, step.__name__))
            if step in anywhere:
                self.on_any_thread(step)
            else:
                step()
            while len(self.entries) > MAX_ARRAYS:
                self.drop()
            if number % STEPS_BETWEEN_CHECKS == 0:
                self.check()
        self.check()
        return self.counts


def is_own(entry):
    return entry.producer is None


def as_list(array):
    return (array.copy_to_host() if cuda.devicearray.is_cuda_ndarray(array) else array).tolist()
