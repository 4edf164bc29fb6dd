"""A sound object of each public class, and a sound value for each public parameter."""

import functools

import numpy as np

import cuda.core as cc
from cuda.core import graph, jit, texture, utils
from support import TESTS, fake_driver
from support.kernels import ARCH, EMPTY
from support.releases import IS_CUDA_12, PlainManagedResource


@functools.cache
def _compiled(target, on_a_device=False):
    source = f"__device__ int variable; {EMPTY}"
    return cc.Program(source, "c++", None if on_a_device else ARCH).compile(target).code


def _current(device):
    device.set_current()
    return device


def _tensor_map(specimens):
    has_them = specimens.device.compute_capability >= (9, 0)
    return specimens.tensor.as_tensor_map((16,)) if has_them else None


def _with_gl(name):
    """Only the fake driver has an OpenGL of its own."""
    if cc.Device().name.startswith("Fake"):
        fake_driver.add_gl_objects()
        return name
    return None


def _graphics(_):
    return _with_gl(1) and cc.GraphicsResource.from_gl_buffer(1)


_IMAGE = {"shape": (4, 4), "format": "uint8", "num_channels": 1, "is_surface_load_store": True}

# Each takes the Specimens that it may ask for others. Most are named for a parameter they suit.
ON_THE_HOST = {
    "program": lambda _: cc.Program(EMPTY, "c++", ARCH),
    "mod": lambda _: cc.ObjectCode.from_ptx(_compiled("ptx")),
    "kernel": lambda s: s.mod.get_kernel("k"),
    "linker": lambda _: cc.Linker(cc.ObjectCode.from_ptx(_compiled("ptx")), options=ARCH),
    "program_options": lambda _: cc.ProgramOptions(**ARCH),
    "linker_options": lambda _: cc.LinkerOptions(**ARCH),
    "config": lambda _: cc.LaunchConfig(grid=1, block=1),
    "other": lambda _: utils.StridedMemoryView(np.zeros(64, "u1")),
    "cache": lambda _: utils.InMemoryProgramCache(),
    "file_cache": lambda _: utils.FileStreamProgramCache("cache"),
    "location": lambda _: cc.Host(),
    "abstract_mr": lambda _: cc.MemoryResource(),
    "dispatcher": lambda _: jit.jit(lambda x: None),
    "library": lambda _: jit.load_library(TESTS / "stored" / "library.v1.culib"),
    "loaded_kernel": lambda s: s.library["fill"],
    "tuned_kernel": lambda _: jit.autotune({"n": [1]}, launch=lambda n: (1, n))(
        jit.jit(lambda x: None)
    ),
}
ON_A_DEVICE = {
    **ON_THE_HOST,
    "device": lambda _: _current(cc.Device()),
    "mod": lambda _: cc.ObjectCode.from_cubin(_compiled("cubin", True)),
    "stream": lambda s: s.device.create_stream(),
    "event": lambda s: s.stream.record(),
    "shared_event": lambda s: s.stream.record(options={"ipc_enabled": True}),
    "ctx": lambda s: s.device.context,
    "device_resources": lambda s: s.device.resources,
    "sm": lambda s: s.device.resources.sm,
    "green": lambda s: s.device.create_context({"resources": s.sm.split({"count": 8})[0]}),
    "attributes": lambda s: s.kernel.attributes,
    "occupancy": lambda s: s.kernel.occupancy,
    "ary": lambda _: jit.to_device(np.zeros(4)),
    # Memory.
    "mr": lambda _: cc.DeviceMemoryResource(0, {"max_size": 2**21, "ipc_enabled": True}),
    "pool_attributes": lambda s: s.mr.attributes,
    "peers": lambda s: s.mr.peer_accessible_by,
    "pinned_mr": lambda _: cc.PinnedMemoryResource({"ipc_enabled": True}),
    "legacy_mr": lambda _: cc.LegacyPinnedMemoryResource(),
    "managed_mr": lambda _: cc.ManagedMemoryResource({}),
    "virtual_mr": lambda _: cc.VirtualMemoryResource(0),
    "graph_mr": lambda _: cc.GraphMemoryResource(0),
    "buffer": lambda s: s.mr.allocate(64, stream=s.stream),
    "src": lambda s: s.device.allocate(64, stream=s.stream),
    "managed": lambda s: s.managed_mr.allocate(64, stream=s.stream),
    "accessors": lambda s: s.managed.accessed_by,
    "buf": lambda s: s.virtual_mr.allocate(64),
    "tensor": lambda s: utils.StridedMemoryView.from_buffer(s.src, (64,), dtype="u1"),
    "tensor_map": _tensor_map,
    # Textures.
    "array": lambda s: s.device.create_opaque_array(_IMAGE),
    "mipmapped_array": lambda s: s.device.create_mipmapped_array({**_IMAGE, "num_levels": 2}),
    "resource": lambda s: texture.ResourceDescriptor.from_opaque_array(s.array),
    "texture": lambda s: s.device.create_texture_object(resource=s.resource),
    "surface": lambda s: s.device.create_surface_object(resource=s.resource),
    "jit_surface": lambda _: jit.to_surface(np.zeros(4, "f4")),
    "graphics": _graphics,
    # Graphs.
    "builder": lambda s: s.device.create_graph_builder(),
    "building": lambda s: s.device.create_graph_builder().begin_building(),
    "built": lambda s: s.device.create_graph_builder().begin_building().end_building(),
    "child": lambda _: graph.GraphDefinition(),
    "source": lambda _: graph.GraphDefinition(),
    "graph": lambda s: s.source.instantiate(),
    "condition": lambda s: s.source.create_condition(),
    "empty_node": lambda s: s.source.empty(),
    "successors": lambda s: s.empty_node.succ,
    "kernel_node": lambda s: s.source.launch(s.config, s.kernel),
    "memcpy_node": lambda s: s.source.memcpy(s.buffer, s.src, 64),
    "memset_node": lambda s: s.source.memset(s.buffer, 0, 64),
    "callback_node": lambda s: s.source.callback(int),
    "record_node": lambda s: s.source.record(s.event),
    "wait_node": lambda s: s.source.wait(s.event),
    "child_node": lambda s: s.source.embed(s.child),
    "alloc_node": lambda s: s.source.allocate(64),
    "free_node": lambda s: s.alloc_node.deallocate(s.alloc_node.dptr),
    "if_node": lambda s: s.source.if_then(s.source.create_condition()),
    "if_else_node": lambda s: s.source.if_else(s.source.create_condition()),
    "while_node": lambda s: s.source.while_loop(s.source.create_condition()),
    "switch_node": lambda s: s.source.switch(s.source.create_condition(), 2),
}


def _executable(node, specimens):
    made = getattr(specimens, node)
    return specimens.graph[made]


for _kind in ("kernel", "memcpy", "memset", "callback", "record", "wait", "child"):
    ON_A_DEVICE[f"executable_{_kind}"] = functools.partial(_executable, f"{_kind}_node")
if IS_CUDA_12:
    del ON_A_DEVICE["managed_mr"]
    ON_A_DEVICE["managed"] = lambda _: PlainManagedResource().allocate(64)

# More values for parameters, by name or by "Class.method parameter". Any other gets a 1.
ARGUMENTS = {
    **dict.fromkeys(["ptr", "stream_ptr", "options"], lambda _: None),
    **dict.fromkeys(["device_id", "peer"], lambda _: 0),
    **dict.fromkeys(["args", "arg_indices", "items"], lambda _: ()),
    **dict.fromkeys(["key", "name", "path"], lambda _: "k"),
    "count": lambda _: 2,
    "dst": lambda s: s.buffer,
    "object_codes": lambda s: s.mod,
    "fn": lambda _: int,
    "code": lambda _: EMPTY,
    "code_type": lambda _: "c++",
    "target_type": lambda _: "cubin",
    "backend": lambda _: "nvrtc",
    "module": lambda _: _compiled("cubin"),
    "obj": lambda _: np.zeros(4),
    "shape": lambda _: (8,),
    "box_dim": lambda _: (16,),
    "event_or_stream": lambda s: s.event,
    "dptr": lambda s: s.alloc_node.dptr,
    "dsts": lambda s: [s.buffer],
    "srcs": lambda s: [s.src],
    "buffers": lambda s: [s.managed],
    "locations": lambda s: s.location,
    "uuid": lambda s: s.mr.uuid,
    "alloc_handle": lambda s: s.mr.allocation_handle,
    "ipc_descriptor": lambda s: s.buffer.ipc_descriptor,
    # It trusts its addresses, so it gets no element to copy when those are junk.
    "utils.copy_strided dst": lambda s: int(s.buffer.handle),
    "utils.copy_strided src": lambda s: int(s.src.handle),
    "utils.copy_strided shape": lambda _: (0,),
    "dst_strides": lambda _: (0,),
    "src_strides": lambda _: (0,),
    "utils.elf_sections code": lambda _: _compiled("cubin"),
    "pack_host_copy_args dst": lambda _: bytearray(8),
    "pack_host_copy_args src": lambda _: bytes(8),
    "AdjacencySetProxy.add value": lambda s: s.kernel_node,
    "Device.create_context options": lambda s: {"resources": [s.sm]},
    "DeviceMemoryResource.from_registry uuid": lambda s: s.mr.register(s.mr.uuid).uuid,
    "Event.from_ipc_descriptor ipc_descriptor": lambda s: s.shared_event.ipc_descriptor,
    "Device.create_opaque_array options": lambda _: _IMAGE,
    "Device.create_mipmapped_array options": lambda _: {**_IMAGE, "num_levels": 2},
    **dict.fromkeys(
        ["jit.to_texture source", "jit.to_surface source", "Surface.copy_to_device ary"],
        lambda _: np.zeros(4, "f4"),
    ),
    "format": lambda _: "uint8",
    "GraphicsResource.from_gl_image image": lambda _: 2,
    "GraphBuilder.embed child": lambda s: s.built,
    "GraphMemoryResource.allocate stream": lambda s: s.building,
    "Kernel.from_handle handle": lambda s: int(s.kernel.handle),
    "ObjectCode.from_ptx module": lambda _: _compiled("ptx"),
    "ObjectCode.get_global name": lambda _: "variable",
    "PinnedMemoryResource.from_registry uuid": lambda s: (
        s.pinned_mr.register(s.pinned_mr.uuid).uuid
    ),
    "PinnedMemoryResource.register uuid": lambda s: s.pinned_mr.uuid,
    "Stream.from_handle handle": lambda s: int(s.stream.handle),
    "StridedMemoryView.as_tensor_map box_dim": lambda _: (16,),
    "VirtualMemoryBuffer.copy_from src": lambda s: s.virtual_mr.allocate(64),
    **{
        f"GraphBuilder.{method} condition": lambda s: s.building.create_condition()
        for method in ("if_then", "if_else", "switch", "while_loop")
    },
}


class Specimens:
    """Makes each object of a table when it is first asked for, as an attribute."""

    def __init__(self, table):
        self._table = table

    def __getattr__(self, name):
        if name not in self._table:
            raise AttributeError(name)
        made = vars(self)[name] = self._table[name](self)
        return made

    def argument(self, function, parameter):
        """Return a value for a parameter. It is 1 where the table has nothing that suits."""
        make = ARGUMENTS.get(f"{function} {parameter}") or ARGUMENTS.get(parameter)
        try:
            return make(self) if make else getattr(self, parameter, 1)
        except (AttributeError, cc.CUDAError):  # It needs a device.
            return 1
