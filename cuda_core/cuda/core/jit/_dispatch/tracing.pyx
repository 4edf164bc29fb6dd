"""What becomes of a launch while a framework traces the code around it."""

from cpython.pystate cimport PyInterpreterState

import operator
import sys
from collections.abc import Callable
from typing import Any

from cuda.core.jit._arrays.allocation import is_dry_run


cdef extern from "Python.h":
    PyInterpreterState* PyInterpreterState_Get()
    void* evaluator_of "(void*)_PyInterpreterState_GetEvalFrameFunc"(PyInterpreterState*)
    void* DEFAULT_EVALUATOR "(void*)_PyEval_EvalFrameDefault"

cdef PyInterpreterState* interpreter = PyInterpreterState_Get()
cdef object untraced_call = None
cdef int dry_runs = 0  # In all threads, so that other launches need not ask.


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


cdef bint is_watched() noexcept:
    return dry_runs != 0 or may_be_traced()


cdef bint is_left_out() except -1:
    return dry_runs != 0 and is_dry_run.get()


cdef bint may_be_traced() noexcept:
    return evaluator_of(interpreter) != DEFAULT_EVALUATOR


cdef object untraced():
    global untraced_call
    if untraced_call is None and may_be_traced() and "torch._dynamo" in sys.modules:
        untraced_call = sys.modules["torch"].compiler.disable(operator.call)
        # For the calls around a launch, such as as_cuda_array. This API is not public.
        if skip := getattr(sys.modules.get("torch._dynamo.trace_rules"), "add", None):
            untraced_call(skip, "cuda.core")
    return untraced_call or operator.call
