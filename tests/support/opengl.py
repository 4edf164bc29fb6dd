"""OpenGL with no window, through EGL and ctypes."""

import contextlib
import ctypes
from ctypes import byref, c_char_p, c_int, c_ssize_t, c_uint, c_void_p

import numpy as np
import pytest

ARRAY_BUFFER, TEXTURE_2D, RENDERBUFFER = 0x8892, 0x0DE1, 0x8D41
_VENDOR, _DYNAMIC_DRAW, _RGBA = 0x1F00, 0x88E8, 0x1908
# By dtype, the internal format with four channels and the type of a channel.
_FORMATS = {"uint8": (0x8058, 0x1401), "float32": (0x8814, 0x1406)}
_PLATFORM_DEVICE, _OPENGL_API = 0x313F, 0x30A2
# EGL_SURFACE_TYPE is EGL_PBUFFER_BIT, and EGL_RENDERABLE_TYPE is EGL_OPENGL_BIT.
_CONFIG = (c_int * 5)(0x3033, 0x1, 0x3040, 0x8, 0x3038)


class OpenGL:
    """The calls that the tests need, in the context that is current."""

    def __init__(self):
        self._look_up = ctypes.CDLL("libEGL.so.1").eglGetProcAddress
        self._look_up.restype = c_void_p

    def call(self, name, *args, result=c_uint):
        address = self._look_up(name.encode())
        return ctypes.CFUNCTYPE(result)(address)(*args) if address else None

    def _checked(self, name, *args):
        self.call(name, *args)
        assert self.call("glGetError") == 0, name

    def _new(self, kind, target):
        name = c_uint()
        self._checked(f"glGen{kind}s", 1, byref(name))
        self._checked(f"glBind{kind}", target, name)
        return name.value

    def new_buffer(self, values):
        name = self._new("Buffer", ARRAY_BUFFER)
        size, address = c_ssize_t(values.nbytes), c_void_p(values.ctypes.data)
        self._checked("glBufferData", ARRAY_BUFFER, size, address, _DYNAMIC_DRAW)
        return name

    def read_buffer(self, name, like):
        out = np.zeros_like(like)
        self._checked("glBindBuffer", ARRAY_BUFFER, name)
        span = c_ssize_t(0), c_ssize_t(out.nbytes)
        self._checked("glGetBufferSubData", ARRAY_BUFFER, *span, c_void_p(out.ctypes.data))
        return out

    def new_texture(self, levels):
        """Each level has the shape (height, width, 4)."""
        name, (internal, channel) = self._new("Texture", TEXTURE_2D), _FORMATS[levels[0].dtype.name]
        self._checked("glTexStorage2D", TEXTURE_2D, len(levels), internal, *levels[0].shape[1::-1])
        for number, level in enumerate(levels):
            pixels = _RGBA, channel, c_void_p(level.ctypes.data)
            self._checked("glTexSubImage2D", TEXTURE_2D, number, 0, 0, *level.shape[1::-1], *pixels)
        return name

    def read_texture(self, name, level, like):
        out = np.zeros_like(like)
        self._checked("glBindTexture", TEXTURE_2D, name)
        pixels = _RGBA, _FORMATS[out.dtype.name][1], c_void_p(out.ctypes.data)
        self._checked("glGetTexImage", TEXTURE_2D, level, *pixels)
        return out


@contextlib.contextmanager
def _context_on(gl, device):
    """Yield the vendor of the context that is then current, or nothing if there is none."""
    arguments = _PLATFORM_DEVICE, c_void_p(device), None
    display = c_void_p(gl.call("eglGetPlatformDisplayEXT", *arguments, result=c_void_p))
    config, count = c_void_p(), c_int()
    if not gl.call("eglInitialize", display, None, None):
        yield ""
        return
    gl.call("eglBindAPI", _OPENGL_API)
    gl.call("eglChooseConfig", display, _CONFIG, byref(config), 1, byref(count))
    context = c_void_p(gl.call("eglCreateContext", display, config, None, None, result=c_void_p))
    try:
        is_current = context and gl.call("eglMakeCurrent", display, None, None, context)
        yield gl.call("glGetString", _VENDOR, result=c_char_p).decode() if is_current else ""
    finally:
        gl.call("eglMakeCurrent", display, None, None, None)
        gl.call("eglDestroyContext", display, context)


@contextlib.contextmanager
def headless(vendor):
    """Make a context of this vendor current, or skip the test."""
    try:
        gl = OpenGL()
    except OSError:
        pytest.skip("needs libEGL")
    devices, count = (c_void_p * 16)(), c_int()
    gl.call("eglQueryDevicesEXT", len(devices), devices, byref(count))
    for device in devices[: count.value]:
        with _context_on(gl, device) as found:
            if found and vendor in found:
                yield gl
                return
    pytest.skip(f"needs an EGL device of {vendor}")
