"""A spawned process that runs functions for a test. They live here so that it can import them."""

import multiprocessing
import pickle
import traceback

import numpy as np

from cuda.core import Buffer, Device, DeviceMemoryResource, PinnedMemoryResource
from support import download

_TIMEOUT = 40
_kept = []


def _serve(connection, arguments):
    _kept.extend(arguments)
    Device().set_current()
    while True:
        try:
            function, *given = connection.recv()
            connection.send((True, function(*given)))
            del given
        except EOFError:
            return
        except Exception as error:
            connection.send((False, (type(error), traceback.format_exc())))


class OtherProcess:
    """`call` runs a function there, and returns its result or raises its type of error."""

    def __init__(self, *arguments):
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, arguments), daemon=True)
        self._process.start()
        theirs.close()

    def call(self, function, *arguments):
        self._connection.send((function, *arguments))
        assert self._connection.poll(_TIMEOUT), "the other process did not answer"
        succeeded, result = self._connection.recv()
        if not succeeded:
            raise result[0](result[1])
        return result

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._connection.close()
        self._process.join(_TIMEOUT)
        self._process.kill()
        assert self._process.exitcode == 0


def swap(buffer, value, event=None):
    """Fill a mapped buffer with a value, and return the values that it held."""
    assert buffer.is_mapped
    stream = Device().create_stream()
    if event is not None:
        stream.wait(event)
    before = np.unique(download(buffer, np.uint8, stream)).tolist()
    buffer.fill(value, stream=stream)
    buffer.close(stream)
    stream.sync()
    return before


def swap_arguments(value):
    *buffers, event = _kept
    return [swap(buffer, value, event) for buffer in buffers]


def swap_by_hand(kind, handle, descriptor, value):
    arguments = {DeviceMemoryResource: [0], PinnedMemoryResource: []}[kind]
    pool = kind.from_allocation_handle(*arguments, int(handle))
    handle.close()
    assert pool.is_mapped and pool.is_handle_owned and pool.uuid is None
    return swap(Buffer.from_ipc_descriptor(pool, descriptor, stream=Device().default_stream), value)


def swap_pickled(pool, pickled, value):
    assert pool is None or type(pool).from_registry(pool.uuid) is pool
    return swap(pickle.loads(pickled), value)


def swap_after_closing_a_twin(pool, descriptor, value):
    stream = Device().default_stream
    first, second = (Buffer.from_ipc_descriptor(pool, descriptor, stream=stream) for _ in range(2))
    first.close()
    stream.sync()
    return swap(second, value)


def swap_after_growing(buffer, value):
    return swap(buffer.memory_resource.modify_allocation(buffer, buffer.size), value)


def keep_and_return(thing):
    _kept[:] = [thing]
    return thing


def forget():
    _kept.clear()
    Device().sync()


def allocate_from(pool):
    pool.allocate(8, stream=Device().default_stream)


def export(buffer):
    return buffer.ipc_descriptor
