"""A stand-in for libcuda, for what one real GPU cannot show: a second device, and failures.

It has two devices, sm_90 and sm_80. Memory is host memory, and neither kernels nor graphs run.
It is of the same major release as the headers, unless FAKE_CUDA_VERSION names one, such as 12050.
"""

import ctypes
import functools
import struct
from pathlib import Path
from types import SimpleNamespace

from cuda.core._toolchain.headers import toolkit_folders
from support import build_library, in_child


def library():
    sources = sorted(Path(__file__).with_name("fake_cuda").glob("*.cpp"))
    flags = [f"-I{folder}" for folder in toolkit_folders()]
    return build_library("libcuda.so.1", *sources, flags=flags)


# Runs a test in a fresh process whose driver is the fake one.
on_fake_driver = in_child(LD_PRELOAD=library, CUDA_CORE_LINKER=None)


@functools.cache
def _loaded():
    loaded = ctypes.CDLL("libcuda.so.1")
    for function in (loaded.fake_take_calls, loaded.fake_live, loaded.fake_releases):
        function.restype = ctypes.c_char_p
    loaded.fake_take_journal.restype = ctypes.c_char_p
    loaded.fake_last_launch.restype = ctypes.c_char_p
    return loaded


def fail(name, status, skip=0):
    """Make one call of a function return `status`, after `skip` calls that succeed."""
    _loaded().fake_fail(name.encode(), status, skip)


def cancel_failures():
    """Undo each `fail` whose call has not come, and say whether there was one."""
    return bool(_loaded().fake_cancel_failures())


def releases():
    """Return the names of the functions that free. They do so even when they are made to fail."""
    return _loaded().fake_releases().decode().split()


def take_calls():
    """Return the names of the functions called since this was last asked."""
    return _loaded().fake_take_calls().decode().split()


def take_journal():
    """Return a line for each call about textures or graphics since this was last asked."""
    return _loaded().fake_take_journal().decode().splitlines()


def launch_made_by(launch, *args):
    """Call it, and return the kernel, the shape and the parameters that the driver got."""
    _loaded().fake_note_launches()
    launch(*args)
    kernel, shape, *parameters = map(bytes.fromhex, _loaded().fake_last_launch().decode().split())
    sizes = struct.unpack("10I", shape)
    return SimpleNamespace(
        kernel=int.from_bytes(kernel, "little"),
        grid=sizes[:3],
        block=sizes[3:6],
        shared=sizes[6],
        cluster=sizes[7:],
        parameters=parameters,
    )


def add_gl_objects():
    """Give OpenGL a context, with buffer 1 of 64 bytes, and image 2 of 8 x 4 RGBA8 in 2 levels."""
    _loaded().fake_gl_buffer(1, 64)
    _loaded().fake_gl_image(2, 8, 4, 0, 1, 4, 0, 2)


def live():
    """Return the kind of each resource that exists. Freeing one twice aborts the process."""
    return sorted(_loaded().fake_live().decode().split())


def unrestored():
    """Return what this thread has changed for the length of a call, and not changed back."""
    mode = ["capture mode"] if _loaded().fake_capture_mode() else []
    return ["pushed context"] * _loaded().fake_pushed_contexts() + mode
