"""Green contexts, each of which runs on a part of a device."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from cuda.core._context import Context, owned_contexts, primary_context, wrap_context
from cuda.core._device_resources import SMResource, WorkqueueResource, green_of
from cuda.core._handle import Handle, Scope
from cuda.core._stream import Stream, StreamOptions, new_stream
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import ArgumentError, as_options
from cuda.core._utils.cuda_utils import UnsupportedError
from cuda.core._utils.pickling import Options
from cuda.core.typing import DeviceResourcesType


@dataclass
class ContextOptions(Options):
    """How to make a green context.

    Attributes:
        resources: `SMResource` objects from one split, and at most one `WorkqueueResource`.
    """

    resources: DeviceResourcesType


def create_green_stream(context: Handle, options: StreamOptions | dict[str, Any] | None) -> Stream:
    """Make a stream in a green context."""
    if not green_of(context):
        raise RuntimeError(
            "Context.create_stream() is only for green contexts: use Device.create_stream()"
        )
    if not as_options(StreamOptions, options).nonblocking:
        raise ValueError("a green context's streams must be non-blocking: leave nonblocking=True")
    return new_stream(context, options)


def _checked_resources(device_id: int, options: object) -> list[Any]:
    given = None if options is None else as_options(ContextOptions, options).resources
    if isinstance(given, SMResource | WorkqueueResource):
        given = [given]
    if not given:
        raise ArgumentError(
            "a green context needs at least one resource: pass ContextOptions(resources=[group]) "
            "with a group from Device.resources.sm.split()"
        )
    resources = list(given)
    for resource in resources:
        if not isinstance(resource, SMResource | WorkqueueResource):
            raise TypeError(
                f"expected an SMResource or a WorkqueueResource, got {type(resource).__name__}"
            )
        if resource._device != device_id:
            raise UnsupportedError(
                f"a resource of device {resource._device} cannot make a context on {device_id}"
            )
        if isinstance(resource, SMResource) and resource._is_dry_run:
            raise ValueError("a dry-run SMResource cannot make a context: split without dry_run")
        if isinstance(resource, SMResource) and resource.sm_count == 0:
            raise UnsupportedError("this SMResource has no multiprocessors: the split left none")
    return [resource._raw for resource in resources]


def create_context(device_id: int, options: ContextOptions | dict[str, Any] | None) -> Context:
    """Make a green context. It is not made current."""
    resources = _checked_resources(device_id, options)
    flags = int(cu.CUgreenCtxCreate_flags.CU_GREEN_CTX_DEFAULT_STREAM)
    # Retained first, or the driver would start and stop the primary context with each green one.
    with Scope(primary_context(device_id)):
        description = cu.cuDevResourceGenerateDesc(resources, len(resources))
        green = Handle(
            int(cu.cuGreenCtxCreate(description, device_id, flags)), cu.cuGreenCtxDestroy
        )
        context = Handle(int(cu.cuCtxFromGreenCtx(green.raw)), parent=green)
    context.device = device_id
    owned_contexts[context.raw] = context
    return wrap_context(context)
