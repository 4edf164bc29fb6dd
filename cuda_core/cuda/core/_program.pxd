# The C half of `Program`. Options, formats, results and errors are those of the Python class.
cdef class ProgramBase:
    cdef object _code  # None once closed.
    cdef object _language
    cdef object _name
    cdef object _file  # The name that the compiler's messages give.
    cdef object _arch
    cdef dict _settings
    cdef object _job  # Of the last compile.

    # `Program.compile`. Returns an ObjectCode. The compiler runs without the GIL.
    cdef object compile_to(self, target_type, name_expressions=*, logs=*, cache=*)

    # For this module alone.
    cdef int _read(self, code, code_type, options) except -1
    cdef int _vet(self) except -1
    cdef object _job_for(self, target_type, list expressions)


# Returns a `Program` of a copy of `size` bytes, which need no NUL after them.
cdef ProgramBase new_program(const char* code, Py_ssize_t size, code_type, options=*)
