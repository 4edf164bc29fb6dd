# Whether is_left_out() or may_be_traced() may hold. It is all that a usual launch asks.
cdef bint is_watched() noexcept
cdef bint is_left_out() except -1  # Whether this is within dry_run().
# Whether a tool, such as torch.compile, is handed each Python frame that starts.
cdef bint may_be_traced() noexcept
# Returns an `operator.call` inside which torch.compile leaves Python code alone.
cdef object untraced()
