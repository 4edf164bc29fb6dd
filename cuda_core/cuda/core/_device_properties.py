"""A device's properties, as one table."""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, TypeVar

from cuda.core._utils.bindings import cu
from cuda.core._utils.cuda12 import LATE_ATTRIBUTES
from cuda.core._utils.cuda_utils import INVALID_VALUE, CUDAError

T = TypeVar("T")


class _Property(Generic[T]):
    """The ``CU_DEVICE_ATTRIBUTE_`` of the same name. It is read once, unless it can change."""

    def __init__(self, kind: Callable[[int], T], can_change: bool = False) -> None:
        self._kind, self._can_change = kind, can_change

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name
        self._attribute = f"CU_DEVICE_ATTRIBUTE_{name.upper()}"
        self.__doc__ = f"``{self._attribute}``"

    def __get__(self, properties: DeviceProperties | None, owner: type | None = None) -> T:
        if properties is None:
            return self  # type: ignore[return-value]
        known = properties._known
        if self._can_change or self._name not in known:
            known[self._name] = self._ask(properties)
        return self._kind(known[self._name])

    def _ask(self, properties: DeviceProperties) -> int:
        attribute = getattr(cu.CUdevice_attribute, self._attribute, None)
        try:
            if attribute is not None:
                return cu.cuDeviceGetAttribute(attribute, properties._device)
        except CUDAError as error:
            if error.status != INVALID_VALUE or self._name not in LATE_ATTRIBUTES:
                raise
        older = LATE_ATTRIBUTES[self._name]
        return getattr(properties, older) if older else 0

    def __set__(self, properties: DeviceProperties, value: T) -> None:
        raise AttributeError(f"{self._name} is read-only")


class DeviceProperties:
    """The limits and features of a device. Each is a ``CU_DEVICE_ATTRIBUTE_``, in lower case."""

    def __init__(self, device: int) -> None:
        self._device = device
        self._known: dict[str, int] = {}

    async_engine_count = _Property(int)
    can_flush_remote_writes = _Property(bool)
    can_map_host_memory = _Property(bool)
    can_tex2d_gather = _Property(bool)
    can_use_64_bit_stream_mem_ops = _Property(bool)
    can_use_host_pointer_for_registered_mem = _Property(bool)
    can_use_stream_wait_value_nor = _Property(bool)
    clock_rate = _Property(int, can_change=True)
    cluster_launch = _Property(bool)
    compute_capability_major = _Property(int)
    compute_capability_minor = _Property(int)
    compute_mode = _Property(int, can_change=True)
    compute_preemption_supported = _Property(bool)
    concurrent_kernels = _Property(bool)
    concurrent_managed_access = _Property(bool)
    cooperative_launch = _Property(bool)
    d3d12_cig_supported = _Property(bool)
    deferred_mapping_cuda_array_supported = _Property(bool)
    direct_managed_mem_access_from_host = _Property(bool)
    dma_buf_supported = _Property(bool)
    ecc_enabled = _Property(bool)
    generic_compression_supported = _Property(bool)
    global_l1_cache_supported = _Property(bool)
    global_memory_bus_width = _Property(int)
    gpu_direct_rdma_flush_writes_options = _Property(int)
    gpu_direct_rdma_supported = _Property(bool)
    gpu_direct_rdma_with_cuda_vmm_supported = _Property(bool)
    gpu_direct_rdma_writes_ordering = _Property(int)
    gpu_overlap = _Property(bool)
    gpu_pci_device_id = _Property(int)
    gpu_pci_subsystem_id = _Property(int)
    handle_type_fabric_supported = _Property(bool)
    handle_type_posix_file_descriptor_supported = _Property(bool)
    handle_type_win32_handle_supported = _Property(bool)
    handle_type_win32_kmt_handle_supported = _Property(bool)
    host_alloc_dma_buf_supported = _Property(bool)
    host_memory_pools_supported = _Property(bool)
    host_native_atomic_supported = _Property(bool)
    host_numa_id = _Property(int)
    host_numa_memory_pools_supported = _Property(bool)
    host_numa_multinode_ipc_supported = _Property(bool)
    host_numa_virtual_memory_management_supported = _Property(bool)
    host_register_supported = _Property(bool)
    host_virtual_memory_management_supported = _Property(bool)
    integrated = _Property(bool)
    ipc_event_supported = _Property(bool)
    kernel_exec_timeout = _Property(bool, can_change=True)
    l2_cache_size = _Property(int)
    local_l1_cache_supported = _Property(bool)
    managed_memory = _Property(bool)
    max_access_policy_window_size = _Property(int)
    max_block_dim_x = _Property(int)
    max_block_dim_y = _Property(int)
    max_block_dim_z = _Property(int)
    max_blocks_per_multiprocessor = _Property(int)
    max_grid_dim_x = _Property(int)
    max_grid_dim_y = _Property(int)
    max_grid_dim_z = _Property(int)
    max_persisting_l2_cache_size = _Property(int)
    max_pitch = _Property(int)
    max_registers_per_block = _Property(int)
    max_registers_per_multiprocessor = _Property(int)
    max_shared_memory_per_block = _Property(int)
    max_shared_memory_per_block_optin = _Property(int)
    max_shared_memory_per_multiprocessor = _Property(int)
    max_threads_per_block = _Property(int)
    max_threads_per_multiprocessor = _Property(int)
    maximum_surface1d_layered_layers = _Property(int)
    maximum_surface1d_layered_width = _Property(int)
    maximum_surface1d_width = _Property(int)
    maximum_surface2d_height = _Property(int)
    maximum_surface2d_layered_height = _Property(int)
    maximum_surface2d_layered_layers = _Property(int)
    maximum_surface2d_layered_width = _Property(int)
    maximum_surface2d_width = _Property(int)
    maximum_surface3d_depth = _Property(int)
    maximum_surface3d_height = _Property(int)
    maximum_surface3d_width = _Property(int)
    maximum_surfacecubemap_layered_layers = _Property(int)
    maximum_surfacecubemap_layered_width = _Property(int)
    maximum_surfacecubemap_width = _Property(int)
    maximum_texture1d_layered_layers = _Property(int)
    maximum_texture1d_layered_width = _Property(int)
    maximum_texture1d_linear_width = _Property(int)
    maximum_texture1d_mipmapped_width = _Property(int)
    maximum_texture1d_width = _Property(int)
    maximum_texture2d_gather_height = _Property(int)
    maximum_texture2d_gather_width = _Property(int)
    maximum_texture2d_height = _Property(int)
    maximum_texture2d_layered_height = _Property(int)
    maximum_texture2d_layered_layers = _Property(int)
    maximum_texture2d_layered_width = _Property(int)
    maximum_texture2d_linear_height = _Property(int)
    maximum_texture2d_linear_pitch = _Property(int)
    maximum_texture2d_linear_width = _Property(int)
    maximum_texture2d_mipmapped_height = _Property(int)
    maximum_texture2d_mipmapped_width = _Property(int)
    maximum_texture2d_width = _Property(int)
    maximum_texture3d_depth = _Property(int)
    maximum_texture3d_depth_alternate = _Property(int)
    maximum_texture3d_height = _Property(int)
    maximum_texture3d_height_alternate = _Property(int)
    maximum_texture3d_width = _Property(int)
    maximum_texture3d_width_alternate = _Property(int)
    maximum_texturecubemap_layered_layers = _Property(int)
    maximum_texturecubemap_layered_width = _Property(int)
    maximum_texturecubemap_width = _Property(int)
    mem_decompress_algorithm_mask = _Property(int)
    mem_decompress_maximum_length = _Property(int)
    mem_sync_domain_count = _Property(int)
    memory_clock_rate = _Property(int, can_change=True)
    memory_pools_supported = _Property(bool)
    mempool_supported_handle_types = _Property(int)
    mps_enabled = _Property(bool)
    multi_gpu_board = _Property(bool)
    multi_gpu_board_group_id = _Property(int)
    multicast_supported = _Property(bool)
    multiprocessor_count = _Property(int)
    numa_config = _Property(int)
    numa_id = _Property(int)
    only_partial_host_native_atomic_supported = _Property(bool)
    pageable_memory_access = _Property(bool)
    pageable_memory_access_uses_host_page_tables = _Property(bool)
    pci_bus_id = _Property(int)
    pci_device_id = _Property(int)
    pci_domain_id = _Property(int)
    read_only_host_register_supported = _Property(bool)
    reserved_shared_memory_per_block = _Property(int)
    single_to_double_precision_perf_ratio = _Property(int, can_change=True)
    sparse_cuda_array_supported = _Property(bool)
    stream_priorities_supported = _Property(bool)
    surface_alignment = _Property(int)
    tcc_driver = _Property(bool)
    tensor_map_access_supported = _Property(bool)
    texture_alignment = _Property(int)
    texture_pitch_alignment = _Property(int)
    timeline_semaphore_interop_supported = _Property(bool)
    total_constant_memory = _Property(int)
    unified_addressing = _Property(bool)
    unified_function_pointers = _Property(bool)
    virtual_memory_management_supported = _Property(bool)
    vulkan_cig_supported = _Property(bool)
    warp_size = _Property(int)
