"""A compiler in Cython that reaches Program and Linker through their .pxd files alone."""

from cuda.core._linker cimport LinkerBase, link_backend, new_linker
from cuda.core._program cimport ProgramBase, new_program


def backend():
    return link_backend()


def build(list sources, target, dict options, cache=None):
    """Compile each source to `target` and link them. Return the cubin and the linker's log."""
    cdef bytes source
    cdef ProgramBase program
    relocatable = dict(options, relocatable_device_code=True)
    units = []
    for source in sources:
        program = new_program(source, len(source), "c++", relocatable)
        units.append(program.compile_to(target, (), None, cache))
    cdef LinkerBase linker = new_linker(units, dict(options, verbose=True))
    return linker.link_to("cubin", cache), linker.info_log


def program_of(const char* text, Py_ssize_t size, options):
    return new_program(text, size, "c++", options)


def compile_program(ProgramBase program not None, target):
    return program.compile_to(target)


def link(LinkerBase linker not None):
    return linker.link_to("cubin")
