# The C half of `Linker`. Options, formats, results and errors are those of the Python class.
cdef class LinkerBase:
    cdef list _images  # None once closed.
    cdef object _name
    cdef object _arch
    cdef dict _settings
    cdef object _job  # Of the last link, as are the logs.
    cdef str info_log
    cdef str error_log

    # `Linker.link`. Returns an ObjectCode. The linker runs without the GIL.
    cdef object link_to(self, target_type, cache=*)

    # For this module alone.
    cdef int _read(self, tuple object_codes, options) except -1
    cdef object _job_for(self, target)


# Returns a `Linker` of an iterable of ObjectCodes.
cdef LinkerBase new_linker(object_codes, options=*)
# `Linker.which_backend`.
cdef object link_backend()
